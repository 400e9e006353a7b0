//! How a bank's filters follow from its parameters.

use std::fmt::Debug;

use ndarray::Array2;

use super::shape::{FilterParts, FilterShape};
use crate::{model::expert::Block, support::random::Random};

pub(crate) trait Parameterization: Debug + Send + Sync + 'static {
    fn blocks(&self, shape: &FilterShape) -> Vec<Block>;

    fn initialize(&self, shape: &FilterShape, parameters: &mut [f32], random: &mut Random);

    fn constrain(&self, shape: &FilterShape, parameters: &mut [f32]);

    /// The offsets are those of rows less their mean, and the parts start at zero.
    fn prepare(&self, shape: &FilterShape, parameters: &[f32], derived: FilterParts<'_>);

    fn pull_back(&self, shape: &FilterShape, parameters: &[f32], slopes: FilterParts<'_>, gradient: &mut [f32]);

    /// How many outputs are of interest to a user.
    fn shown(&self, shape: &FilterShape) -> usize;

    /// Each of those as a combination of the filters' outputs.
    fn combinations(&self, shape: &FilterShape, _parameters: &[f32]) -> Array2<f32> {
        Array2::from_shape_fn((self.shown(shape), shape.filters), |(row, filter)| f32::from(row == filter))
    }
}
