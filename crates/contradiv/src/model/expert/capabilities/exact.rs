//! Abilities that give exact sums over rows: log Z, its gradient, and samples.

use ndarray::{Array2, ArrayView2};

use crate::{
    model::field::{Field, FieldMoments},
    support::{dense::Scratch, random::Random},
};

/// Finitely many hidden states `h`, with `f(v) = sum_h exp(constant(h)) * field(h)(v)`. `states` has a row for each
/// `h` and a column for each variable.
pub(crate) trait Enumerable {
    /// How many values each hidden variable takes.
    fn radices(&self) -> Vec<usize>;

    /// Adds each state's field and constant.
    fn add_states(&self, derived: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, constants: &mut [f64]);

    /// Adds each state's weight times the mean gradient of its term, over rows with the given moments.
    fn add_state_gradient(
        &self,
        derived: &[f32],
        states: ArrayView2<'_, usize>,
        moments: &FieldMoments,
        weights: &[f32],
        gradient: &mut [f32],
    );
}

/// A bank that sees the discrete slots only through inputs that are linear in them.
pub(crate) trait LinearInputs: Sync {
    /// Each row's inputs.
    fn inputs(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch;

    /// For each input, what each slot adds to it. Those of real slots mean nothing.
    fn input_weights<'a>(&self, derived: &'a [f32]) -> ArrayView2<'a, f32>;

    /// Adds the `log f` of the rows that have these inputs.
    fn add_log_f_of_inputs(&self, derived: &[f32], inputs: Scratch, totals: &mut [f64]);
}

/// A bank whose integral over the real slots has a closed form.
pub(crate) trait Normalized {
    fn log_integral(&self, derived: &[f32]) -> f64;

    /// Adds `weight` times the gradient of [`Self::log_integral`].
    fn add_integral_gradient(&self, derived: &[f32], weight: f32, gradient: &mut [f32]);

    /// An exact draw of the real slots for each stream.
    fn draw(&self, derived: &[f32], random: &mut [Random]) -> Array2<f32>;
}
