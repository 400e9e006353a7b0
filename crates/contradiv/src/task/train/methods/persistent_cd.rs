//! Persistent contrastive divergence (Tieleman 2008): the chains run on from update to update.

use super::{
    chain_watch::ChainWatch,
    negative_phase::{NegativePhase, NegativePhaseInputs},
};
use crate::{
    engine::backend::learner::{Batch, Learner},
    model::checkpoint::NegativePhaseState,
    support::{message::Message, ranks::Ranks},
};

#[derive(Default)]
pub(super) struct PersistentCd {
    watch: Option<ChainWatch>,
}

impl PersistentCd {
    pub(super) fn watched(watch: ChainWatch) -> Self {
        Self { watch: Some(watch) }
    }
}

impl NegativePhase for PersistentCd {
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, inputs: NegativePhaseInputs) {
        if let Some(watch) = &mut self.watch {
            watch.restart_if_stuck(learner.backend(), batch, inputs);
        }
        learner.backend().sweep(inputs.steps, inputs.key);
    }

    fn state(&self, ranks: &Ranks) -> NegativePhaseState {
        self.watch.as_ref().map(|watch| watch.state(ranks)).unwrap_or_default()
    }

    fn warning(&self) -> Option<Message> {
        self.watch.as_ref()?.warning()
    }
}
