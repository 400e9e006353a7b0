//! Keeping a checkpoint of a run: only ever a sound one.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use super::{model_run::Job, options::TrainOptions};
use crate::{
    model::{Model, checkpoint::CheckpointState, file},
    support::{
        error::Result,
        ranks::{Event, Ranks},
    },
};

pub(super) struct Checkpointer<'a> {
    path: Option<&'a Path>,
    every: Duration,
    last_attempt: Instant,
    ranks: Ranks,
    /// The update at which the file was written, if it belongs to this run.
    kept: Option<usize>,
}

impl<'a> Checkpointer<'a> {
    pub(super) fn new(options: &'a TrainOptions, ranks: &Ranks, kept: Option<usize>) -> Self {
        let (path, every) =
            (options.checkpoint.as_deref(), options.checkpoint_every.unwrap_or(Duration::from_secs(30)));
        Self { path, every, last_attempt: Instant::now(), ranks: ranks.clone(), kept }
    }

    pub(super) fn is_due(&self) -> bool {
        self.path.is_some() && self.ranks.agree(Event::Checkpoint, self.last_attempt.elapsed() >= self.every)
    }

    /// The file and the update that it holds.
    pub(super) fn kept(&self) -> Option<(&'a Path, usize)> {
        self.path.zip(self.kept)
    }

    /// Writes a checkpoint now, unless the model is ruined: the one before must then stay.
    pub(super) fn keep_if_sound(&mut self, job: &Job<'_>) -> Result<()> {
        let outcome = job.model()?.map_or(Ok(()), |model| self.keep(job, &model));
        self.last_attempt = Instant::now();
        outcome
    }

    pub(super) fn keep_search(&mut self, best: &Model, checkpoint_state: &CheckpointState) -> Result<()> {
        self.last_attempt = Instant::now();
        self.write(best, checkpoint_state)
    }

    pub(super) fn keep(&mut self, job: &Job<'_>, model: &Model) -> Result<()> {
        if self.path.is_some() {
            self.write(model, &job.checkpoint_state()?)?;
            self.kept = Some(job.done());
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
