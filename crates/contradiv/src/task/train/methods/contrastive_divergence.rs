//! Contrastive divergence (Hinton 2002): the chains start at the batch's rows.

use super::negative_phase::{NegativePhase, NegativePhaseInputs};
use crate::engine::backend::learner::{Batch, Learner};

pub(super) struct ContrastiveDivergence;

impl NegativePhase for ContrastiveDivergence {
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, inputs: NegativePhaseInputs) {
        learner.backend().set_chains(batch.data, batch.rows, inputs.data_key);
        learner.backend().sweep(inputs.steps, inputs.key);
    }
}
