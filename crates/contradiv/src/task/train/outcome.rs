//! What training gives back, and why it stopped.

use serde::Serialize;

use super::training_data::TrainingData;
use crate::{
    engine::{context::Context, inference::log_z::LogZOptions},
    model::Model,
    support::error::{ErrorKind, Result},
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

/// Evaluates the model on the held-out rows, unless the run was interrupted.
pub(super) fn evaluate_trained(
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

pub(super) fn unless_interrupted<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
        other => other.map(Some),
    }
}
