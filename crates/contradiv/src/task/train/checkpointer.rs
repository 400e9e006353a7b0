//! Saving the checkpoints of a run, but never one whose model has diverged.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use super::{model_in_training::ModelInTraining, options::TrainOptions};
use crate::{
    model::{Model, checkpoint::CheckpointState, file},
    support::{
        error::Result,
        ranks::{Event, Ranks},
    },
};

/// Saves checkpoints when they are due, but never one whose model has diverged.
pub(super) struct Checkpointer<'a> {
    path: Option<&'a Path>,
    every: Duration,
    last_attempt: Instant,
    ranks: Ranks,
    /// The update at which the file was written, if it belongs to this run.
    saved_update: Option<usize>,
}

impl<'a> Checkpointer<'a> {
    pub(super) fn new(options: &'a TrainOptions, ranks: &Ranks, saved_update: Option<usize>) -> Self {
        let (path, every) =
            (options.checkpoint.as_deref(), options.checkpoint_every.unwrap_or(Duration::from_secs(30)));
        Self { path, every, last_attempt: Instant::now(), ranks: ranks.clone(), saved_update }
    }

    pub(super) fn is_due(&self) -> bool {
        self.path.is_some() && self.ranks.agree(Event::Checkpoint, self.last_attempt.elapsed() >= self.every)
    }

    /// The file and the update that it holds.
    pub(super) fn last_saved(&self) -> Option<(&'a Path, usize)> {
        self.path.zip(self.saved_update)
    }

    /// Writes a checkpoint now, unless the model has diverged: the one before must then stay.
    pub(super) fn save_unless_diverged(&mut self, in_training: &ModelInTraining<'_>) -> Result<()> {
        let outcome = in_training.checked_model()?.map_or(Ok(()), |model| self.save(in_training, &model));
        self.last_attempt = Instant::now();
        outcome
    }

    pub(super) fn save_search(&mut self, best: &Model, checkpoint_state: &CheckpointState) -> Result<()> {
        self.last_attempt = Instant::now();
        self.write(best, checkpoint_state)
    }

    pub(super) fn save(&mut self, in_training: &ModelInTraining<'_>, model: &Model) -> Result<()> {
        if self.path.is_some() {
            self.write(model, &in_training.checkpoint_state()?)?;
            self.saved_update = Some(in_training.done());
        }
        Ok(())
    }

    fn write(&self, model: &Model, checkpoint_state: &CheckpointState) -> Result<()> {
        self.ranks.check()?;
        let path = self.path.filter(|_| self.ranks.is_first());
        let outcome = path.map_or(Ok(()), |path| file::save(path, model, Some(checkpoint_state)));
        // A rank that left now could end the job in the middle of the write.
        self.ranks.wait();
        outcome
    }
}
