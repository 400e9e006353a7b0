//! What a checkpoint holds beside its model, so that training can go on exactly where it was.

use std::collections::BTreeMap;

use ndarray::{Array2, s};

use super::{product::Product, step_size::StepSize};
use crate::support::ranks::Ranks;

/// What a method keeps beside the learner's own chains.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NegativePhaseState {
    pub(crate) chains: Array2<f32>,
    /// Such as its temperatures and running means.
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
    pub(crate) step_size: Option<StepSize>,
    /// The finest fixed-point scale that chains may still use. It only ever falls, so a run does not flit between two.
    pub(crate) scale: Option<f32>,
    pub(crate) negative_phase: NegativePhaseState,
}

impl LearnerState {
    /// The state before the first update, with the units' means taken over some training rows.
    pub(crate) fn new(product: &Product, moments: usize, examples: &Array2<f32>) -> Self {
        let mut sums = vec![0.0; product.sums_len()];
        product.add_sums(examples.view(), &vec![1.0 / examples.nrows() as f32; examples.nrows()], &mut sums);
        Self {
            moments: Array2::zeros((moments, product.parameters().len())),
            unit_means: product.unit_activities(&sums).collect(),
            step_size: None,
            scale: Some(FINEST_SCALE),
            negative_phase: NegativePhaseState::default(),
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

/// For each set of options, the held-out gain on the independent model, its standard error, and the width of log Z's
/// interval. A run that failed has none.
pub(crate) type Trials = BTreeMap<String, Option<[f64; 3]>>;

/// What a checkpoint holds beside its model.
pub(crate) struct CheckpointState {
    /// One for each product, or none while the settings are still being chosen.
    pub(crate) learners: Vec<LearnerState>,
    /// Until then, how the settings that were tried have done.
    pub(crate) trials: Option<Trials>,
    /// The fingerprint of the training data.
    pub(crate) data: u64,
}

/// Weights are first rounded to one part in this many. The scale is then halved whenever a sum could overflow.
pub(crate) const FINEST_SCALE: f32 = 2048.0;
