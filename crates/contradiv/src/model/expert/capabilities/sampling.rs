//! Abilities that particular samplers need.

use ndarray::ArrayView2;

use crate::{data::layout::Layout, model::field::Field, support::dense::Scratch};

/// A bank of binary hidden units, in the stages that let a chain's gradient and its next Gibbs step share their logits.
pub trait BinaryUnits {
    fn count(&self) -> usize;

    fn logits(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch;

    /// The gradient, from each unit's probability of being on.
    fn add_sums(&self, on: Scratch, rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]);

    /// `states` are beta where a unit is on, and otherwise 0.
    fn add_to_field(&self, derived: &[f32], states: ArrayView2<'_, f32>, field: &mut Field);
}

/// A bank with `log f = -beta * sum_j alpha_j energy(w_j . v + b_j)` over the real slots, in the parts from which HMC
/// makes a faster step than [`Smooth`](crate::model::expert::Smooth) allows.
pub(crate) trait FilterBank {
    fn parameters<'a>(&self, derived: &'a [f32]) -> FilterParameters<'a>;

    /// Replaces outputs of the sources by the derivative of their energy, which must lie between -1 and 1.
    fn energy_slopes(&self, outputs: &mut [f32]);

    /// Adds `log f` of the rows to the first totals, and to the second that of the rows when they are stretched about
    /// the whitening's mean. Outputs stretch with their rows, so one matrix product serves both.
    fn add_log_f_and_stretched(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        scales: &[f32],
        beta: f32,
        totals: [&mut [f64]; 2],
    );
}

pub(crate) struct FilterParameters<'a> {
    /// A row for each filter.
    pub(crate) weights: ArrayView2<'a, f32>,
    /// Each filter's output at the whitening's mean.
    pub(crate) at_mean: &'a [f32],
    /// Those of the first filters, the *sources*. The others have alpha 1 and the energy `u^2 / 2`.
    pub(crate) alphas: &'a [f32],
}

/// A bank whose experts can each be normalised and sampled alone, as agreement sampling needs.
pub(crate) trait Standalone {
    /// Each expert as a distribution of its own over binary and categorical columns.
    fn standalone_experts(&self, derived: &[f32], layout: &Layout) -> Vec<StandaloneExpert>;
}

/// One expert, normalised: it picks a state, and then draws each column from that state's means.
pub(crate) struct StandaloneExpert {
    pub(crate) start: Vec<f32>,
    /// For each state, the probabilities of the next column's. If there are none, the state lasts the whole row.
    pub(crate) transitions: Vec<Vec<f32>>,
    pub(crate) means: Vec<Vec<f32>>,
}
