//! What training asks of a backend: one update at a time, from a batch of rows.

use contradiv_kernels::{Key, Step};

use super::{Backend, stream_ids::StreamIds};
use crate::{
    data::dataset::Dataset,
    model::{checkpoint::LearnerState, product::Product},
    support::ranks::Ranks,
};

/// A backend with an optimiser's memory.
pub(crate) trait Learner: Send {
    fn backend(&mut self) -> &mut dyn Backend;

    /// Takes one step up the gradient of the batch's `log f` less the chains'. Given the key that
    /// [`Backend::set_chains`] had, it completes gappy rows as that did.
    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key);

    fn is_finite(&self) -> bool;

    fn product(&self) -> Product;

    fn state(&self) -> LearnerState;
}

/// What shapes every update of a run, beside its [`Step`].
#[derive(Clone, Debug, Default)]
pub(crate) struct UpdateOptions {
    /// The data's mean of each slot, if updates are centred.
    pub(crate) slot_means: Option<Vec<f32>>,
    /// The penalty on each unit's squared L1 norm.
    pub(crate) sparsity: f32,
    /// The penalty on the norm of the couplings of each pair of columns.
    pub(crate) group_lasso: f32,
}

/// This rank's rows of one update, and the weights of both terms of its gradient, which over all ranks have equal sums.
pub(crate) struct Batch<'a> {
    pub(crate) data: &'a Dataset,
    /// There is at least one, though it may have no weight.
    pub(crate) rows: &'a [usize],
    pub(crate) ids: StreamIds,
    pub(crate) row_weights: Vec<f32>,
    pub(crate) chain_weights: Vec<f32>,
    pub(crate) ranks: Ranks,
    /// The number of rows on all the ranks, and their weight.
    pub(crate) total_rows: usize,
    pub(crate) total_weight: f32,
}

/// The share of a unit's running mean that each batch replaces.
///
/// Centring (Melchior, Fischer and Wiskott 2016) steps as if each energy were `(v - mu) . w (h - lambda)`, with `mu`
/// the data's mean and `lambda` this running mean. The stored parameters stay uncentred: a change `dw` of the weights
/// moves the visible biases by `-dw . lambda` and the hidden ones by `-dw . mu`. Pair terms are centred in the same way,
/// with `mu` on both sides.
pub(super) const CENTERING_SLIDE: f32 = 0.01;
