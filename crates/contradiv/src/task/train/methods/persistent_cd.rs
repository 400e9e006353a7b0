//! Persistent contrastive divergence (Tieleman 2008): the chains run on from update to update.

use super::negative_phase::{NegativePhase, NegativePhaseInputs};
use crate::engine::backend::learner::{Batch, Learner};

pub(super) struct PersistentCd;

impl NegativePhase for PersistentCd {
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, _batch: &mut Batch<'_>, inputs: NegativePhaseInputs) {
        learner.backend().sweep(inputs.steps, inputs.key);
    }
}
