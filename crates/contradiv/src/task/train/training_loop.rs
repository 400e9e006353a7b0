//! The one loop of updates, which serves `train`, the search's trials and `Trainer::learn`.
//!
//! Every rank must take these steps in this order, since several of them sum over the ranks.

use std::ops::ControlFlow;

use super::{
    methods::{gradient_ascent::GradientAscent, negative_phase::NegativePhaseInputs, procedure::Procedure},
    outcome::Stop,
};
use crate::{
    engine::context::Context,
    support::{busy_wait::BusyWait, error::Result},
};

/// A product gets this many updates in a row, while its weights are in the cache.
const CONSECUTIVE_UPDATES: usize = 16;

/// Makes updates until every product has had those that were planned, or something ends the run.
pub(super) fn run_updates<Run: TrainingRun>(run: &mut Run, context: &mut Context<'_>) -> Result<LoopExit> {
    let mut busy_wait = BusyWait::default();
    while let Some(product) = least_trained(run.procedures()) {
        if let Some(stop) = run.report_progress(context)? {
            return Ok(LoopExit::Stopped(stop));
        }
        busy_wait.keep();
        run.extend_learning_curve();

        let procedure = &mut run.procedures()[product];
        match procedure {
            Procedure::GradientAscent(ascent) => gradient_update(ascent)?,
            Procedure::Boosting(boosting) => boosting.add_expert()?,
        }
        if Run::CHECKS_FOR_OVERFLOW && procedure.has_overflowed() {
            return Ok(LoopExit::Overflowed);
        }

        let is_finished = run.procedures().iter().all(Procedure::is_finished);
        if is_finished {
            run.extend_learning_curve();
        }
        if run.report_epoch(context).is_break() && !is_finished {
            return Ok(LoopExit::Stopped(Stop::Interrupted));
        }
        run.save_checkpoint_if_due(context);
    }
    Ok(LoopExit::Finished)
}

/// Picks a batch, moves the chains, and steps up the gradient of the batch's `log f` less the chains'.
fn gradient_update(ascent: &mut GradientAscent) -> Result<()> {
    ascent.check_sampler()?;
    let (update, planned) = (ascent.done, ascent.planned());
    let GradientAscent { rows, order, buffers, settings, learner, negative_phase, .. } = ascent;
    let inputs = NegativePhaseInputs::new(settings, update, planned);

    let picked = order.pick(update, rows.total(), settings);
    let mut batch = rows.batch(picked, settings, buffers);

    rows.assign_chain_ids(&mut **learner, &batch, settings);
    negative_phase.move_chains(learner, &mut batch, inputs);

    let mut step = settings.step_at(update, planned);
    step.rate *= negative_phase.rate_factor();
    learner.learn(&batch, step, inputs.data_key);

    buffers.weights = [batch.row_weights, batch.chain_weights];
    ascent.done += 1;
    Ok(())
}

/// The unfinished product that lags furthest, so that a run cut short leaves them all equally trained.
fn least_trained(procedures: &[Procedure]) -> Option<usize> {
    let progress = |procedure: &Procedure| (procedure.done() / CONSECUTIVE_UPDATES) as f64 / procedure.planned() as f64;
    let unfinished = procedures.iter().enumerate().filter(|(_, procedure)| !procedure.is_finished());
    unfinished.min_by(|(_, a), (_, b)| progress(a).total_cmp(&progress(b))).map(|(index, _)| index)
}

/// All that differs among the loop's callers: which products it trains, and what is reported and saved on the way.
pub(super) trait TrainingRun {
    /// Whether the loop checks the parameters now and then, so that a run that has overflowed ends early.
    const CHECKS_FOR_OVERFLOW: bool = true;

    /// One for each product.
    fn procedures(&mut self) -> &mut [Procedure];

    /// Tells the observer of the progress, and says why the run must stop now, if it must.
    fn report_progress(&mut self, context: &mut Context<'_>) -> Result<Option<Stop>>;

    /// Adds a point to the curve, if one is due.
    fn extend_learning_curve(&mut self) {}

    /// Tells the observer if the last update ended an epoch, and breaks if the observer does.
    fn report_epoch(&mut self, _context: &mut Context<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn save_checkpoint_if_due(&mut self, _context: &mut Context<'_>) {}
}

/// Why the loop ended.
pub(super) enum LoopExit {
    Finished,
    /// By the observer or the time limit.
    Stopped(Stop),
    /// The parameters of a product are no longer finite.
    Overflowed,
}
