//! Abilities that serve the gradient and the update.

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
