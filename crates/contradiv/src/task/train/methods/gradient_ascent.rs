//! The updates that train one product.

use super::{NegativePhase, Turn};
use crate::{
    engine::{
        backend::{learner::Learner, stream_ids::StreamIds},
        plan::Plan,
    },
    model::{FittedProduct, checkpoint::LearnerState, product::Product, settings::Settings},
    support::{
        error::{Error, Result},
        random::{Purpose, Random},
    },
    task::train::{
        methods,
        rank_shard::{RankShard, Spare},
    },
};

const STRETCHES_BETWEEN_CHECKS: usize = 6;

/// How one product is trained: a sequence of updates, which can be put down and picked up at any one of them.
pub(crate) trait Procedure: Send {
    fn done(&self) -> usize;

    /// It may fall, if the course finds that it can end early.
    fn planned(&self) -> usize;

    fn update(&mut self) -> Result<()>;

    /// Whether the parameters are seen to have overflowed.
    fn has_overflowed(&mut self) -> bool;

    fn product(&self) -> Product;

    fn state(&self) -> Result<LearnerState>;

    /// See [`FittedProduct::trajectory`].
    fn trajectory(&self) -> &[Product] {
        &[]
    }

    /// Why the updates so far should be doubted, if they should.
    fn doubt(&self) -> Option<String> {
        None
    }
}

/// Gradient steps on all the parameters together.
pub(crate) struct Run {
    rows: RankShard,
    settings: Settings,
    plan: Plan,
    learner: Box<dyn Learner>,
    phase: Box<dyn NegativePhase>,
    done: usize,
    /// The rows in the order of the present epoch, or none before its first update.
    order: Vec<usize>,
    spare: Spare,
}

impl Run {
    /// `state` holds the chains of all the ranks.
    pub(crate) fn new(
        rows: RankShard,
        member: &FittedProduct,
        mut state: LearnerState,
        settings: Settings,
        plan: Plan,
    ) -> Result<Self> {
        let (ranks, is_persistent) = (&rows.ranks, settings.method.has_chains() && !settings.method.starts_at_rows());
        if is_persistent && settings.chains < ranks.count() {
            return Err(Error::options(format_args!("{} ranks need a chain each; raise --chains", ranks.count())));
        }
        let (needs_chains, tempering) =
            (is_persistent && state.chains.nrows() != settings.chains, std::mem::take(&mut state.tempering));
        let reference = member.reference_for(&rows.data).into_owned();
        let mut learner = plan.learner(&member.product, &reference, settings.centering, state.divided(ranks));
        if needs_chains {
            let backend = learner.backend();
            backend.draw_chains(settings.chains, Purpose::Chains.key(settings.seed));
            if !ranks.is_alone() {
                backend.set_states(&backend.states().select(&Vec::from_iter(ranks.share(settings.chains))));
            }
        }
        let phase = methods::new(&settings, &plan, member, &reference, &mut *learner, &tempering, ranks)?;
        Ok(Self {
            rows,
            plan,
            settings,
            learner,
            phase,
            done: member.updates,
            order: Vec::new(),
            spare: Spare::default(),
        })
    }

    /// Makes one update from these of the product's rows, in a run of `planned`.
    pub(crate) fn learn(&mut self, picked: &[usize], planned: usize) -> Result<()> {
        if self.is_check_due() {
            self.plan.require_feasible(|| self.learner.product())?;
        }
        let Self { rows, settings, learner, phase, done, spare, .. } = self;
        let mut batch = rows.batch(picked, settings, spare);
        if !rows.ranks.is_alone() {
            let persistent = || StreamIds::new(rows.ranks.share(settings.chains));
            learner.backend().set_ids(if settings.method.starts_at_rows() { batch.ids.clone() } else { persistent() });
        }
        let key = Purpose::Update.key(settings.seed).at(*done as u64);
        let turn =
            Turn { update: *done, steps: settings.steps.at(*done, planned), data_key: key.at(0), key: key.at(1) };
        phase.run(learner, &mut batch, turn);
        let mut step = settings.step_at(*done, planned);
        step.rate *= phase.brake();
        learner.learn(&batch, step, turn.data_key);
        spare.weights = [batch.row_weights, batch.chain_weights];
        *done += 1;
        Ok(())
    }

    /// The parameters are not looked at after every update, since that reads them all, and waits for a GPU.
    fn is_check_due(&mut self) -> bool {
        self.done.is_multiple_of(STRETCHES_BETWEEN_CHECKS * self.learner.backend().steps_at_once())
    }
}

impl Procedure for Run {
    fn done(&self) -> usize {
        self.done
    }

    fn planned(&self) -> usize {
        self.settings.updates(self.rows.total())
    }

    fn update(&mut self) -> Result<()> {
        let (mut order, batch) = (std::mem::take(&mut self.order), self.settings.batch);
        let batches = self.rows.total().div_ceil(batch);
        let (epoch, index) = (self.done / batches, self.done % batches);
        if index == 0 || order.is_empty() {
            order.resize(self.rows.total(), 0);
            Random::new(Purpose::Shuffle.key(self.settings.seed).at(epoch as u64)).permute(&mut order);
        }
        let outcome = self
            .learn(order.chunks(batch).nth(index).expect("the index is below the number of batches"), self.planned());
        self.order = order;
        outcome
    }

    fn has_overflowed(&mut self) -> bool {
        self.is_check_due() && self.rows.ranks.any(!self.learner.is_finite())
    }

    fn product(&self) -> Product {
        self.learner.product()
    }

    fn state(&self) -> Result<LearnerState> {
        let ranks = &self.rows.ranks;
        let state = LearnerState { tempering: self.phase.state(ranks), ..self.learner.state().gathered(ranks) };
        self.plan.check().and(ranks.check()).map(|()| state)
    }

    fn trajectory(&self) -> &[Product] {
        self.phase.trajectory()
    }

    fn doubt(&self) -> Option<String> {
        self.phase.doubt()
    }
}
