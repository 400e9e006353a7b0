//! Abilities that serve the gradient and the update.

use ndarray::{Array2, ArrayView2};

use crate::data::{dataset::Dataset, layout::sites::Sites};

/// Values that follow from the parameters and suit the arithmetic better, such as filters with the whitening multiplied in.
/// They are worked out once for each update, and not for each group of rows.
///
/// Such a bank is given them in place of its parameters, except to initialise or constrain those. What it adds as a
/// gradient is any sufficient statistics from which [`Self::pull_back`] can get the real one.
pub(crate) trait DerivedParameters {
    fn length(&self) -> usize;

    /// How many of the sums, from the first on, the bank adds to.
    fn sums_length(&self) -> usize {
        self.length()
    }

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]);

    /// Adds the gradient in the parameters. `sums` may be left in any state.
    fn pull_back(&self, parameters: &[f32], derived: &[f32], sums: &mut [f32], gradient: &mut [f32]);
}

/// A bank whose means have learned precisions, so that one learning rate cannot suit them all.
pub(crate) trait StepScaling {
    /// Takes back part of a step that has just been made, so that each mean moves in units of its width to this power.
    fn shorten_step(&self, parameters: &mut [f32], changes: &[f32], power: f32);
}

/// A bank that is a normalised density with a closed-form M step, so that EM can fit it.
pub(crate) trait Maximizer {
    /// `sums` is what `add_gradient` gave for `rows` rows, with weights that sum to 1.
    fn maximize(&self, sums: &[f32], rows: usize, parameters: &mut [f32]);
}

/// A bank that starts from a fit to all the training rows.
pub(crate) trait DataStart {
    /// `biases` are the base's, which begin as those of the independent model and may be changed too.
    fn fit(&self, data: &Dataset, parameters: &mut [f32], biases: &mut [f32]);
}

/// A bank whose part in each slot's log odds, given the rest of the row, has a closed form. That speeds up pseudo-likelihood.
///
/// The log odds of a category are against the row's own.
pub(crate) trait Conditionals {
    fn add_log_odds(&self, derived: &[f32], sites: &Sites, rows: ArrayView2<'_, f32>, logits: &mut Array2<f32>);

    /// Adds the gradient of each slot's log odds times its residual.
    fn add_log_odds_gradient(
        &self,
        derived: &[f32],
        sites: &Sites,
        rows: ArrayView2<'_, f32>,
        residuals: &Array2<f32>,
        sums: &mut [f32],
    );
}
