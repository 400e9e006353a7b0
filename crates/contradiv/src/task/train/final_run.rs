//! The run whose model the user gets. Unlike the search's trials, it reports its epochs and saves checkpoints.

use std::ops::ControlFlow;

use super::{
    checkpointer::Checkpointer,
    defaults,
    divergence::Divergence,
    initial_product::InitialProduct,
    methods::procedure::Procedure,
    model_in_training::ModelInTraining,
    outcome::{Stop, Trained, evaluate_trained},
    remarks,
    request::TrainRequest,
    training_data::TrainingData,
    training_loop::{LoopExit, TrainingRun, run_updates},
};
use crate::{
    engine::{context::Context, observer::Epoch},
    model::settings::{Settings, method::Method},
    support::{
        error::{Error, ErrorKind, Result},
        message::message,
    },
};

/// How often a run starts again at a lower rate, if the rate was not the user's.
const MOST_RESTARTS: usize = 3;

/// Trains from the initial products, and again at a lower rate if the model diverges.
pub(super) fn run_with_restarts(
    training: &TrainingData,
    initial_products: &[InitialProduct],
    mut settings: Settings,
    request: TrainRequest<'_>,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let mut checkpointer = Checkpointer::new(request.options, &training.ranks, None);
    let mut restarts = if request.options.rate.is_none() && settings.method != Method::Em { MOST_RESTARTS } else { 0 };
    loop {
        let in_training = ModelInTraining::start(training, initial_products, settings.clone(), context)?;
        let divergence = match FinalRun::new(in_training, &mut checkpointer, request).run(context)? {
            Ok(trained) => return Ok(trained),
            Err(divergence) => divergence,
        };
        if restarts == 0 {
            if training.ranks.any(checkpointer.last_saved().is_none()) {
                let untrained = ModelInTraining::start(training, initial_products, settings.clone(), context)?;
                checkpointer.save_unless_diverged(&untrained)?;
            }
            return Err(divergence_error(&divergence, &settings, &checkpointer));
        }
        // From the beginning, so that the printed options still repeat the run.
        context.warn(format!("the model diverged: {divergence}; starting again at a quarter of the rate"));
        (settings.rate, restarts) = (defaults::two_digits(settings.rate / 4.0), restarts - 1);
    }
}

/// Goes on from a checkpoint that was saved at this update.
pub(super) fn run_resumed(
    in_training: ModelInTraining<'_>,
    saved_update: usize,
    request: TrainRequest<'_>,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let settings = in_training.settings.clone();
    let mut checkpointer = Checkpointer::new(request.options, &in_training.training.ranks, Some(saved_update));
    let outcome = FinalRun::new(in_training, &mut checkpointer, request).run(context)?;
    outcome.map_err(|divergence| divergence_error(&divergence, &settings, &checkpointer))
}

/// One attempt at the run whose model the user gets.
struct FinalRun<'a, 'b> {
    in_training: ModelInTraining<'a>,
    checkpointer: &'a mut Checkpointer<'b>,
    request: TrainRequest<'a>,
    /// The epochs that were complete before the last update.
    epochs_done: usize,
}

impl<'a, 'b> FinalRun<'a, 'b> {
    fn new(
        in_training: ModelInTraining<'a>,
        checkpointer: &'a mut Checkpointer<'b>,
        request: TrainRequest<'a>,
    ) -> Self {
        let [epochs_done, _] = in_training.epochs();
        Self { in_training, checkpointer, request, epochs_done }
    }

    fn run(mut self, context: &mut Context<'_>) -> Result<std::result::Result<Trained, Divergence>> {
        let training = self.in_training.training;
        remarks::note_options(training, &self.in_training.settings, context);
        let stop = match run_updates(&mut self, context)? {
            // The observer hears that the work is complete, though it is too late to stop it.
            LoopExit::Finished => self.report_progress(context).map(|_| Stop::Finished)?,
            LoopExit::Stopped(stop) => stop,
            // The check of the model finds this too, and words it.
            LoopExit::Overflowed => Stop::Finished,
        };
        let Self { in_training, checkpointer, .. } = self;
        let model = match in_training.checked_model()? {
            Ok(model) => model,
            Err(divergence) => return Ok(Err(format!("by update {}, {divergence}", in_training.done()))),
        };
        in_training.warning().into_iter().for_each(|warning| context.warn(warning));
        match stop {
            Stop::Finished => {}
            Stop::Interrupted => checkpointer.save(&in_training, &model)?,
            // The model is smaller than its checkpoint, and may still find room.
            Stop::TimeLimit => {
                checkpointer.save(&in_training, &model).unwrap_or_else(|error| context.warn(error.to_string()))
            }
        }
        drop(in_training);
        evaluate_trained(model, stop, training, context).map(Ok)
    }
}

impl TrainingRun for FinalRun<'_, '_> {
    fn procedures(&mut self) -> &mut [Procedure] {
        &mut self.in_training.procedures
    }

    fn report_progress(&mut self, context: &mut Context<'_>) -> Result<Option<Stop>> {
        self.request.report_progress("training", [self.in_training.done(), self.in_training.planned()], context)
    }

    fn extend_learning_curve(&mut self) {
        self.in_training.extend_learning_curve();
    }

    fn report_epoch(&mut self, context: &mut Context<'_>) -> ControlFlow<()> {
        let [done, total] = self.in_training.epochs();
        let has_ended = done > std::mem::replace(&mut self.epochs_done, done);
        let epoch = Epoch { done, total, model: &|| self.in_training.unchecked_model() };
        if has_ended && context.end_epoch(&epoch) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn save_checkpoint_if_due(&mut self, context: &mut Context<'_>) {
        if self.checkpointer.is_due()
            && let Err(error) = self.checkpointer.save_unless_diverged(&self.in_training)
        {
            context.warn(format!("{error}; training goes on without a new checkpoint"));
        }
    }
}

fn divergence_error(divergence: &str, settings: &Settings, checkpointer: &Checkpointer<'_>) -> Error {
    let saved = checkpointer
        .last_saved()
        .map(|(path, update)| format!("; the last good checkpoint, of update {update}, is {}", path.display()));
    let (rate, saved) = (settings.rate, saved.unwrap_or_default());
    Error::from_message(
        ErrorKind::Diverged,
        message!("the model diverged: {divergence}; use a {} well below {rate:e}{saved}", [Rate]),
    )
}
