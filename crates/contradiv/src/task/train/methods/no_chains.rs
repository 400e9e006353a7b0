//! The exact gradient, EM and pseudo-likelihood, which have no chains to move: the learner computes the model's side itself.

use super::negative_phase::{NegativePhase, NegativePhaseInputs};
use crate::engine::backend::learner::{Batch, Learner};

pub(super) struct NoChains;

impl NegativePhase for NoChains {
    fn move_chains(&mut self, _learner: &mut Box<dyn Learner>, _batch: &mut Batch<'_>, _inputs: NegativePhaseInputs) {}
}
