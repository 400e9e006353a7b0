//! Where parameters and chains live. Training, sampling and annealing are each written once, over these traits.

pub(crate) mod factory;
pub(crate) mod general;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
pub(crate) mod gpu;
pub(crate) mod learner;
pub(crate) mod packed;
pub(crate) mod states;
pub(crate) mod stream_ids;
pub(crate) mod text;
pub(crate) mod trajectory;
pub(crate) mod updater;

use contradiv_kernels::Key;
use ndarray::Array2;

use self::{states::States, stream_ids::StreamIds};
use crate::{
    data::dataset::Dataset,
    support::random::{Random, resample},
};

/// Clamped chains forget their start within a few steps, since the given cells pin the hidden states.
const COMPLETION_STEPS: usize = 10;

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

    /// For each step in turn, adds the change in each chain's `log f` to its log weight, then moves it on the new rung.
    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]);

    /// The change in each chain's `log f` between two rungs. No chain moves.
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

    /// Replaces the chains by draws from among them, in proportion to their weights. Returns false, and leaves them, if their
    /// weights cannot be compared.
    fn resample(&mut self, log_weights: &[f64], key: Key) -> bool {
        self.set_states(&self.states().select(&resample(log_weights, &mut Random::new(key))));
        true
    }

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

/// A backend whose chains may have clamped cells.
pub(crate) trait Clampable: Scorer + Sync {
    /// Starts a chain for each row of `given`, clamped where that is not NaN and drawn from the reference elsewhere.
    /// `ids` address the chains' random numbers.
    fn clamp_chains(&mut self, given: &Array2<f32>, ids: &[u64], key: Key);

    /// A copy that keeps any tuning of the sampler.
    fn duplicate(&self) -> Box<dyn Clampable>;
}
