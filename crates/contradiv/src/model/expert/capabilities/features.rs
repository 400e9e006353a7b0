//! Abilities that show a user what a bank has learned.

use ndarray::{Array2, ArrayView2};

use crate::support::dense::Scratch;

/// A bank of linear filters, whose outputs are its features in place of expected hidden states.
pub(crate) trait LinearFilters {
    fn count(&self) -> usize;

    /// A row for each output, over all of the user's real columns and in their units.
    fn filters(&self, parameters: &[f32], derived: &[f32]) -> Array2<f64>;

    fn outputs(&self, parameters: &[f32], derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch;
}
