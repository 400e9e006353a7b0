//! Where parameters and chains live. Training, sampling and annealing are each written once, over these traits.

pub(crate) mod general;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
pub(crate) mod gpu;
pub(crate) mod packed;
pub(crate) mod states;
pub(crate) mod text;
pub(crate) mod trajectory;
pub(crate) mod updater;

use std::sync::Arc;

use contradiv_kernels::{Key, Step};
use ndarray::Array2;

use self::states::States;
use crate::{
    data::dataset::Dataset,
    model::{checkpoint::LearnerState, product::Product},
    support::ranks::Ranks,
};

/// A product, its reference distribution and a set of chains.
///
/// Every random number comes from the `key` of the call and the chain's id, never from a thread.
pub(crate) trait Backend: Send {
    /// Gives ids to the chains, and to any that replace them.
    fn set_ids(&mut self, ids: StreamIds);

    /// Replaces the chains by `count` draws from the reference.
    fn draw_chains(&mut self, count: usize, key: Key);

    /// Replaces the chains by rows of the data. Missing cells are drawn given the others.
    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key);

    /// Moves every chain `steps` steps under the product itself.
    fn sweep(&mut self, steps: usize, key: Key);

    /// For each rise in turn, adds to each chain's weight what its `log f` gains, then steps on the new rung.
    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]);

    /// What each chain's `log f` gains between two rungs. No chain moves.
    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64>;

    /// How many steps are best taken between two looks at the result: enough to hide the cost of a look, and few enough
    /// to stop promptly.
    fn steps_at_once(&self) -> usize {
        10
    }

    /// The chains, as slots.
    fn chains(&self) -> Array2<f32>;

    fn states(&self) -> States {
        States::from_rows(&self.chains())
    }

    fn set_states(&mut self, states: &States);

    /// Moves every chain `steps` steps on one rung.
    fn sweep_at(&mut self, beta: f32, steps: usize, key: Key) {
        if beta == 1.0 {
            return self.sweep(steps, key);
        }
        let steps: Vec<AnnealStep> =
            (0..steps as u64).map(|step| AnnealStep { from: beta, to: beta, key: key.at(step) }).collect();
        self.anneal(&steps, &mut vec![0.0; self.states().len()]);
    }
}

/// What the random numbers of each chain or row are addressed by: the place that it would have in one process.
#[derive(Clone, Debug, Default)]
pub(crate) struct StreamIds(Option<Arc<[usize]>>);

impl StreamIds {
    pub(crate) fn new(places: impl IntoIterator<Item = usize>) -> Self {
        Self(Some(places.into_iter().collect()))
    }

    fn of(&self, index: usize) -> u64 {
        *self.0.as_ref().and_then(|places| places.get(index)).unwrap_or(&index) as u64
    }
}

/// A move from one rung to another, in either direction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AnnealStep {
    pub(crate) from: f32,
    pub(crate) to: f32,
    pub(crate) key: Key,
}

/// A backend that can look at its chains one by one. That takes a single pass, so it is left to the CPU.
pub(crate) trait Scorer: Backend {
    /// The unnormalised log density of each chain.
    fn log_f(&self) -> Vec<f64>;

    /// The expected hidden states of each chain.
    fn features(&self) -> Array2<f32>;
}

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
/// moves the visible biases by `-dw . lambda` and the hidden ones by `-dw . mu`.
const CENTERING_SLIDE: f32 = 0.01;
