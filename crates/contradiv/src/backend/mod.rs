//! Where parameters and chains live. Training, sampling and annealing are each written once, over these traits.

mod general;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod lines;
mod optimizer;
mod packed;
mod states;
mod trail;

use std::sync::Arc;

use contradiv_kernels::Step;
use ndarray::{Array2, s};

pub(crate) use self::{
    general::{General, GeneralLearner, ModelTerm, Samplers},
    gpu::Accelerator,
    lines::{Lines, LinesLearner, draw_lengths},
    optimizer::Optimizer,
    packed::{Packed, PackedLearner},
    states::States,
    trail::{STEPS_A_RUNG, Trail},
};
use crate::{data::Dataset, options::choices, product::Product, random::Key, ranks::Ranks, sampler::Stride};

choices! {
    /// The arithmetic of an RBM's chains on the CPU. Parameters, scores and likelihoods are always those of f32 weights.
    pub enum Precision {
        /// 16-bit fixed point wherever no sum can overflow and the rounding is harmless, and otherwise f32.
        Auto,
        /// Always f32.
        F32,
    }
}

/// A product, its reference distribution and a set of chains.
///
/// Every random number comes from the `key` of the call and the chain's id, never from a thread.
pub(crate) trait Backend: Send {
    /// Gives ids to the chains, and to any that replace them.
    fn set_ids(&mut self, ids: Ids);

    /// Replaces the chains by `count` draws from the reference.
    fn draw_chains(&mut self, count: usize, key: Key);

    /// Replaces the chains by rows of the data. Missing cells are drawn given the others.
    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key);

    /// Moves every chain `steps` steps under the product itself.
    fn sweep(&mut self, steps: usize, key: Key);

    /// For each rise in turn, adds to each chain's weight what its `log f` gains, then steps on the new rung.
    fn anneal(&mut self, rises: &[Rise], log_weights: &mut [f64]);

    /// What each chain's `log f` gains between two rungs. No chain moves.
    fn weigh(&mut self, from: f32, to: f32) -> Vec<f64>;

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
    fn dwell(&mut self, beta: f32, steps: usize, key: Key) {
        if beta == 1.0 {
            return self.sweep(steps, key);
        }
        let rises: Vec<Rise> = (0..steps as u64).map(|step| Rise { from: beta, to: beta, key: key.at(step) }).collect();
        self.anneal(&rises, &mut vec![0.0; self.states().len()]);
    }
}

/// What the random numbers of each chain or row are addressed by: the place that it would have in one process.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ids(Option<Arc<[usize]>>);

impl Ids {
    pub(crate) fn new(places: impl IntoIterator<Item = usize>) -> Self {
        Self(Some(places.into_iter().collect()))
    }

    fn of(&self, index: usize) -> u64 {
        *self.0.as_ref().and_then(|places| places.get(index)).unwrap_or(&index) as u64
    }
}

/// A move from one rung to another, in either direction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rise {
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
pub(crate) struct Shaping {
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
    pub(crate) ids: Ids,
    pub(crate) row_weights: Vec<f32>,
    pub(crate) chain_weights: Vec<f32>,
    pub(crate) ranks: Ranks,
    /// The number of rows on all the ranks, and their weight.
    pub(crate) total_rows: usize,
    pub(crate) total_weight: f32,
}

/// What a tempering method keeps beside the learner's own chains.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TemperingState {
    pub(crate) chains: Array2<f32>,
    /// Its temperatures and running means.
    pub(crate) numbers: Vec<f32>,
}

/// All that a learner needs, beside the product, to go on exactly where it was. It is the same on every backend.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LearnerState {
    /// A row for each moment that the optimiser keeps, in the order of the parameters.
    pub(crate) moments: Array2<f32>,
    /// The running mean of each centred unit.
    pub(crate) unit_means: Vec<f32>,
    pub(crate) chains: Array2<f32>,
    /// The chains' hidden states where a backend has drawn them ahead; otherwise no rows.
    pub(crate) hidden: Array2<f32>,
    /// If the chains move by HMC.
    pub(crate) stride: Option<Stride>,
    /// The finest fixed-point scale that chains may still use. It only ever falls, so a run does not flit between two.
    pub(crate) scale: Option<f32>,
    pub(crate) tempering: TemperingState,
}

impl LearnerState {
    /// The state before the first update, with the units' means taken over some training rows.
    pub(crate) fn new(product: &Product, moments: usize, examples: &Array2<f32>) -> Self {
        let mut sums = vec![0.0; product.sums_len()];
        product.add_sums(examples.view(), &vec![1.0 / examples.nrows() as f32; examples.nrows()], &mut sums);
        Self {
            moments: Array2::zeros((moments, product.parameters().len())),
            unit_means: product.unit_activities(&sums).collect(),
            stride: None,
            scale: Some(packed::FINEST_SCALE),
            tempering: TemperingState::default(),
            chains: Array2::zeros((0, product.layout().slots())),
            hidden: Array2::zeros((0, 0)),
        }
    }

    /// The state with only this rank's share of the chains.
    pub(crate) fn divided(self, ranks: &Ranks) -> Self {
        let own = |rows: Array2<f32>| rows.slice(s![ranks.share(rows.nrows()), ..]).to_owned();
        Self { chains: own(self.chains), hidden: own(self.hidden), ..self }
    }

    /// The state with every rank's chains.
    pub(crate) fn gathered(self, ranks: &Ranks) -> Self {
        Self { chains: ranks.stack(self.chains), hidden: ranks.stack(self.hidden), ..self }
    }
}

/// The share of a unit's running mean that each batch replaces.
///
/// Centring (Melchior, Fischer and Wiskott 2016) steps as if each energy were `(v - mu) . w (h - lambda)`, with `mu`
/// the data's mean and `lambda` this running mean. The stored parameters stay uncentred: a change `dw` of the weights
/// moves the visible biases by `-dw . lambda` and the hidden ones by `-dw . mu`.
const CENTERING_SLIDE: f32 = 0.01;
