//! What gradient ascent on one product keeps from update to update. The update itself is in `training_loop`.

use super::negative_phase::NegativePhase;
use crate::{
    engine::{backend::learner::Learner, plan::Plan},
    model::{checkpoint::LearnerState, field::factorial::Independent, product::Product, settings::Settings},
    support::{
        error::{Error, Result},
        message::message,
        random::Purpose,
        ranks::Ranks,
    },
    task::train::{
        batch_order::BatchOrder,
        rank_shard::{BatchBuffers, RankShard},
    },
};

/// The updates between two checks of the parameters, in multiples of the steps that the backend takes at once.
const CHECK_INTERVAL: usize = 6;

/// The procedure in which each update moves all the parameters.
pub(crate) struct GradientAscent {
    pub(crate) rows: RankShard,
    pub(crate) order: BatchOrder,
    pub(crate) buffers: BatchBuffers,
    pub(crate) settings: Settings,
    pub(super) plan: Plan,
    pub(crate) learner: Box<dyn Learner>,
    pub(crate) negative_phase: Box<dyn NegativePhase>,
    /// The updates that the product has had, in this run and any before.
    pub(crate) done: usize,
}

impl GradientAscent {
    pub(crate) fn planned(&self) -> usize {
        self.order.planned(self.rows.total(), &self.settings)
    }

    /// Fails if the product is seen to have become too hard for its sampler.
    pub(crate) fn check_sampler(&mut self) -> Result<()> {
        if self.is_check_due() {
            self.plan.require_feasible(|| self.learner.product())?;
        }
        Ok(())
    }

    pub(super) fn has_overflowed(&mut self) -> bool {
        self.is_check_due() && self.rows.ranks.any(!self.learner.is_finite())
    }

    /// The parameters are not checked after every update, since that reads them all, and waits for a GPU.
    fn is_check_due(&mut self) -> bool {
        self.done.is_multiple_of(CHECK_INTERVAL * self.learner.backend().steps_at_once())
    }

    pub(super) fn state(&self) -> Result<LearnerState> {
        let ranks = &self.rows.ranks;
        let state =
            LearnerState { negative_phase: self.negative_phase.state(ranks), ..self.learner.state().gathered(ranks) };
        self.plan.check().and(ranks.check()).map(|()| state)
    }
}

/// A learner with this rank's share of any persistent chains. They are drawn, unless `state` holds those of all the ranks.
pub(super) fn start_learner(
    product: &Product,
    reference: &Independent,
    state: LearnerState,
    settings: &Settings,
    plan: &Plan,
    ranks: &Ranks,
) -> Result<Box<dyn Learner>> {
    let is_persistent = settings.method.has_chains() && !settings.method.starts_at_rows();
    if is_persistent && settings.chains < ranks.count() {
        let count = ranks.count();
        return Err(Error::options(message!("{count} ranks need a chain each; raise {}", [Chains])));
    }
    let needs_chains = is_persistent && state.chains.nrows() != settings.chains;
    let mut learner = plan.learner(product, reference, settings.centering, state.divided(ranks));
    if needs_chains {
        let backend = learner.backend();
        backend.draw_chains(settings.chains, Purpose::Chains.key(settings.seed));
        if !ranks.is_alone() {
            backend.set_states(&backend.states().select(&Vec::from_iter(ranks.share(settings.chains))));
        }
    }
    Ok(learner)
}
