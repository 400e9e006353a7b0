//! The traits that a family of experts implements. [`crate::expert`] publishes them.

pub(crate) mod capabilities;
pub(crate) mod linear_units;
pub(crate) mod spec;

use std::{any::Any, fmt::Debug};

use ndarray::{ArrayView2, ArrayViewMut2};

use self::{capabilities::Capabilities, linear_units::LinearUnits};
use crate::{data::layout::Layout, model::field::Field, support::random::Random};

/// A bank of experts from one family.
///
/// A bank holds only its shape. Its `parameters` are one flat slice: each of its [`blocks`](Self::blocks) in turn,
/// row-major. `rows` has one `f32` for each slot of the [`Layout`], and never a missing cell. What a method gives
/// for a row must not depend on the other rows.
pub trait Expert: Any + Debug + Send + Sync {
    /// The names and shapes of the parameters.
    fn blocks(&self) -> Vec<Block>;

    /// How fast `log f` can grow as real columns go to infinity.
    fn tail(&self) -> Tail;

    /// Sets the parameters, all zero until now, from which training starts. `examples` are some training rows.
    fn initialize(&self, parameters: &mut [f32], examples: ArrayView2<'_, f32>, random: &mut Random);

    /// Adds `log f(row, beta)` to each row's total.
    ///
    /// `beta` tempers the bank: at 1 it is itself, and at 0 it must be the same for every row.
    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]);

    /// Adds each row's weight times the gradient of `log f(row, 1)` in the parameters. Weights may be negative.
    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]);

    /// Brings the parameters back within their limits after an update.
    fn constrain(&self, _parameters: &mut [f32]) {}

    /// The bank's hidden states, if it has any that make it a [`Field`]. They allow Gibbs sampling.
    fn hidden(&self) -> Option<&dyn Hidden> {
        None
    }

    /// The gradient of `log f` in the real columns, if the bank has one. It allows Hamiltonian Monte Carlo.
    fn smooth(&self) -> Option<&dyn Smooth> {
        None
    }

    /// The bank as a layer of linear units, if it is one. That lets it run on the fast backend.
    fn linear_units(&self) -> Option<&dyn LinearUnits> {
        None
    }

    #[doc(hidden)]
    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities::default()
    }
}

/// Hidden states, given which a bank is independent over columns. They allow block Gibbs sampling.
pub trait Hidden {
    /// Draws each row's hidden state from its posterior under `f(row, beta)`, with that row's stream, and adds the
    /// natural parameters that the state gives the row.
    fn add_draw(
        &self,
        parameters: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    );

    /// How many numbers [`Self::expect`] gives for a row.
    fn features(&self) -> usize;

    /// Writes each row's expected hidden state.
    fn expect(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, features: ArrayViewMut2<'_, f32>);
}

/// A bank that is differentiable in the real columns.
pub trait Smooth {
    /// Adds the gradient of `log f(row, beta)` in the row. `slopes` has a column for each real slot.
    fn add_slopes(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>);
}

/// How fast an expert's `log f` can grow with the size of a row. It decides the base of the real columns, and whether
/// a product has a finite Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tail {
    /// It has an upper bound, and `f` alone has a finite integral over the real columns, whatever the parameters.
    Integrable,
    /// It has an upper bound, and the real columns must be confined to a box around the training rows.
    Boxed,
    /// It has an upper bound.
    Bounded,
    /// No faster than the logarithm of the size.
    Logarithmic,
    /// No faster than the size.
    Linear,
    /// As the square of the size, which can outgrow a Gaussian.
    Quadratic,
}

/// A named array of parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
    pub(crate) role: BlockRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockRole {
    Plain,
    /// Penalised, with a last axis over slots.
    Weights,
    /// Added to the projections on the block before it, which lets the pair be centred.
    Bias,
    /// Penalised, with one for each pair of slots.
    Couplings,
    /// Points among the real slots, which can be drawn as pictures.
    Means,
}

impl BlockRole {
    pub(crate) fn is_penalized(self) -> bool {
        matches!(self, Self::Weights | Self::Couplings)
    }
}

impl Block {
    /// Parameters that get no special treatment.
    pub fn new(name: impl Into<String>, shape: impl Into<Vec<usize>>) -> Self {
        Self { name: name.into(), shape: shape.into(), role: BlockRole::Plain }
    }

    /// `count` rows of one weight for each slot. The L1 and L2 penalties apply, and they can be drawn as filters.
    pub fn weights(name: impl Into<String>, count: usize, layout: &Layout) -> Self {
        Self { role: BlockRole::Weights, ..Self::new(name, [count, layout.slots()]) }
    }

    /// The `b` of each `w . v + b`. Placed straight after the [`weights`](Self::weights), it has the pair centred.
    pub fn bias(name: impl Into<String>, count: usize) -> Self {
        Self { role: BlockRole::Bias, ..Self::new(name, [count]) }
    }

    /// Saturates, so that an absurd shape fails the limit on size and not the multiplication.
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().fold(1, |length, &axis| length.saturating_mul(axis))
    }
}

/// The range of a learned log precision: widths from a hundredth of a column's spread to a hundred times it.
/// Without a floor on the width, a column with repeated values has an infinite likelihood.
pub(crate) const LOG_PRECISION_LIMIT: f32 = 9.21;
