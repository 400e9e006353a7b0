//! The one loop of updates, and the ways in which it ends.

use std::time::Instant;

use serde::Serialize;

use super::{checkpointer::Checkpointer, model_run::Job, options::TrainOptions, training_data::TrainingData};
use crate::{
    engine::{context::Context, inference::LogZOptions, observer::Epoch},
    model::{
        Model,
        settings::{Device, Settings},
    },
    support::{
        busy_wait::BusyWait,
        error::{Error, ErrorKind, Result},
        ranks::Event,
    },
    task::evaluate::{Evaluation, evaluate_rows},
};

/// What training gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model as it was when training stopped.
    pub model: Model,
    /// Why it stopped.
    pub stop: Stop,
    /// The model's likelihood on the held-out rows, if there were any and the run was not interrupted.
    pub valid: Option<Evaluation>,
}

/// Why training stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// Every planned update was made.
    Finished,
    /// The time limit cut the run short.
    TimeLimit,
    /// The observer cut the run short.
    Interrupted,
}

/// What a user has asked for, and when.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) options: &'a TrainOptions,
    pub(super) started: Instant,
}

impl Request<'_> {
    /// Reports progress, and says why the work must stop now, if it must.
    pub(super) fn watch(
        self,
        stage: &'static str,
        [done, total]: [usize; 2],
        context: &mut Context<'_>,
    ) -> Result<Option<Stop>> {
        if unless_interrupted(context.progress(stage, done, total))?.is_none() {
            return Ok(Some(Stop::Interrupted));
        }
        let is_late = self.options.time_limit.is_some_and(|limit| self.started.elapsed() >= limit);
        Ok(context.ranks.agree(Event::TimeLimit, is_late).then_some(Stop::TimeLimit))
    }
}

/// Runs the updates. The inner error is what ruined the model.
pub(super) fn drive(
    mut job: Job<'_>,
    checkpointer: &mut Checkpointer<'_>,
    request: Request<'_>,
    context: &mut Context<'_>,
) -> Result<std::result::Result<Trained, String>> {
    let (training, mut busy_wait) = (job.training, BusyWait::default());
    announce(training, &job.settings, context);
    let stop = loop {
        let stop = request.watch("training", [job.done(), job.planned()], context)?;
        if let Some(stop) = if job.done() >= job.planned() { Some(Stop::Finished) } else { stop } {
            break stop;
        }
        busy_wait.keep();
        let [before, _] = job.epochs();
        if job.update()? {
            break Stop::Finished;
        }
        if let [done, total] = job.epochs()
            && done > before
        {
            let epoch = Epoch { done, total, model: &|| job.snapshot() };
            if context.end_epoch(&epoch) && job.done() < job.planned() {
                break Stop::Interrupted;
            }
        }
        if checkpointer.is_due()
            && let Err(error) = checkpointer.keep_if_sound(&job)
        {
            context.warn(format!("{error}; training goes on without a new checkpoint"));
        }
    };
    let model = match job.model()? {
        Ok(model) => model,
        Err(ruin) => return Ok(Err(format!("by update {}, {ruin}", job.done()))),
    };
    job.doubt().iter().for_each(|doubt| context.warn(doubt));
    match stop {
        Stop::Finished => {}
        Stop::Interrupted => checkpointer.keep(&job, &model)?,
        // The model is smaller than its checkpoint, and may still find room.
        Stop::TimeLimit => checkpointer.keep(&job, &model).unwrap_or_else(|error| context.warn(error.to_string())),
    }
    drop(job);
    conclude(model, stop, training, context).map(Ok)
}

pub(super) fn announce(training: &TrainingData, settings: &Settings, context: &mut Context<'_>) {
    let device = if training.device == Some(Device::Gpu) { " --device gpu" } else { "" };
    context.note(format!("options: {}{}{device}", training.schema.read_settings.typed(), settings.options().join(" ")));
}

pub(super) fn conclude(
    model: Model,
    stop: Stop,
    training: &TrainingData,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let (rows, options) =
        (training.valid.as_ref().filter(|_| stop != Stop::Interrupted), LogZOptions::new().device(training.device));
    let valid = rows.map(|data| unless_interrupted(evaluate_rows(&model, data, &options, context)));
    Ok(Trained { stop, valid: valid.transpose()?.flatten(), model })
}

fn unless_interrupted<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn diverged(ruin: &str, settings: &Settings, checkpointer: &Checkpointer<'_>) -> Error {
    let kept = checkpointer
        .kept()
        .map(|(path, update)| format!("; the last good checkpoint, of update {update}, is {}", path.display()));
    let (rate, kept) = (settings.rate, kept.unwrap_or_default());
    Error::new(ErrorKind::Diverged, format_args!("the model diverged: {ruin}; use a --rate well below {rate:e}{kept}"))
}
