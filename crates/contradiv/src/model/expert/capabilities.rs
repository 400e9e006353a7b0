//! What the built-in families offer beyond [`Expert`](super::Expert). None of it is yet open to other crates.

use contradiv_kernels::HmmShape;
use ndarray::{Array2, ArrayView2};

use crate::{
    data::layout::Layout,
    model::field::{Field, FieldMoments},
    support::{dense::Scratch, random::Random},
};

pub trait Capabilities {
    fn derived(&self) -> Option<&dyn DerivedParameters> {
        None
    }

    fn enumerable(&self) -> Option<&dyn Enumerable> {
        None
    }

    fn binary_units(&self) -> Option<&dyn BinaryUnits> {
        None
    }

    fn normalized(&self) -> Option<&dyn Normalized> {
        None
    }

    fn maximizer(&self) -> Option<&dyn Maximizer> {
        None
    }

    /// If the bank is made of hidden Markov models, and so can read lines of any length.
    fn markov(&self) -> Option<HmmShape> {
        None
    }

    /// Each expert as a distribution of its own over binary and categorical columns.
    fn standalone_experts(&self, _form: &[f32], _layout: &Layout) -> Option<Vec<StandaloneExpert>> {
        None
    }

    /// Whether `f` ignores the discrete columns.
    fn is_real_only(&self) -> bool {
        false
    }

    /// Whether the bank needs the layout's whitening. Its hidden states then couple the real columns.
    fn is_whitened(&self) -> bool {
        false
    }

    /// Whether `initialize` gives the best fit that the bank can have alone.
    fn starts_fitted(&self) -> bool {
        false
    }

    /// Takes back part of a step that has just been made, so that each mean moves in units of its width to this power.
    fn shorten_step(&self, _parameters: &mut [f32], _changes: &[f32], _power: f32) {}

    /// What `features` gives in place of hidden states.
    fn outputs(&self) -> Option<&dyn Outputs> {
        None
    }
}

pub(super) struct NoCapabilities;

impl Capabilities for NoCapabilities {}

/// The parameters as arithmetic wants them, worked out once for each update and not for each group of rows.
///
/// A bank that has a form is given that in place of its parameters, except to initialise or constrain them. What it
/// adds as a gradient is any sum over rows from which [`Self::pull_back`] can get the real one.
pub trait DerivedParameters {
    fn length(&self) -> usize;

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]);

    /// Adds the gradient in the parameters. `sums` may be left in any state.
    fn pull_back(&self, parameters: &[f32], derived: &[f32], sums: &mut [f32], gradient: &mut [f32]);
}

/// Finitely many hidden states `h`, with `f(v) = sum_h exp(constant(h)) * field(h)(v)`. `states` has a row for each
/// `h` and a column for each variable.
pub trait Enumerable {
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

/// A bank of binary hidden states, in the stages that let a chain's gradient and its next Gibbs step share their logits.
pub trait BinaryUnits {
    fn count(&self) -> usize;

    fn logits(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch;

    /// The gradient, from each switch's probability.
    fn add_sums(&self, on: Scratch, rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]);

    /// `states` are beta where a switch is on, and otherwise 0.
    fn add_to_field(&self, derived: &[f32], states: ArrayView2<'_, f32>, field: &mut Field);
}

/// A bank whose integral over the real slots has a closed form.
pub trait Normalized {
    fn log_integral(&self, derived: &[f32]) -> f64;

    /// Adds `weight` times the gradient of [`Self::log_integral`].
    fn add_integral_gradient(&self, derived: &[f32], weight: f32, gradient: &mut [f32]);

    /// An exact draw of the real slots for each stream.
    fn draw(&self, derived: &[f32], random: &mut [Random]) -> Array2<f32>;
}

/// A bank that is a normalised density with a closed-form M step.
pub trait Maximizer {
    /// `sums` is what `add_gradient` gave for `rows` rows, with weights that sum to 1.
    fn maximize(&self, sums: &[f32], rows: usize, parameters: &mut [f32]);
}

/// The outputs of a bank's linear filters.
pub trait Outputs {
    fn count(&self) -> usize;

    /// A row for each output, over all of the user's real columns and in their units.
    fn filters(&self, parameters: &[f32], derived: &[f32]) -> Array2<f64>;

    fn of(&self, parameters: &[f32], derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch;
}

/// One expert, normalised: it picks a state, and then draws each column from that state's means.
pub struct StandaloneExpert {
    pub(crate) start: Vec<f32>,
    /// For each state, the probabilities of the next column's. If there are none, the state lasts the whole row.
    pub(crate) transitions: Vec<Vec<f32>>,
    pub(crate) means: Vec<Vec<f32>>,
}
