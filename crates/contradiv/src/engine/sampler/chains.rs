//! The rows that a sampler moves together.

use ndarray::Array2;

use crate::support::random::Random;

/// The most chains that take a step together: enough to keep a matrix product busy, and few enough to give a usual
/// batch two groups. Any further threads take pieces of those.
pub(crate) const GROUP_ROWS: usize = 64;

/// Rows that move together, each with its own stream.
pub(crate) struct Chains<'a> {
    pub(crate) rows: &'a mut Array2<f32>,
    /// Cells that are not NaN here are clamped.
    pub(crate) given: Option<&'a Array2<f32>>,
    pub(crate) random: &'a mut [Random],
}
