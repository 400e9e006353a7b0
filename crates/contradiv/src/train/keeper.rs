//! Keeping a checkpoint of a run: only ever a sound one.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use super::job::Job;
use crate::{
    error::Result,
    model::{Model, Unfinished},
    store,
};

pub(super) struct Keeper<'a> {
    path: Option<&'a Path>,
    every: Duration,
    last_attempt: Instant,
    fingerprint: Option<u64>,
    /// The update at which the file was written, if it belongs to this run.
    kept: Option<usize>,
}

impl<'a> Keeper<'a> {
    pub(super) fn new(path: Option<&'a Path>, every: Option<Duration>, kept: Option<usize>) -> Self {
        Self {
            path,
            every: every.unwrap_or(Duration::from_secs(30)),
            last_attempt: Instant::now(),
            fingerprint: None,
            kept,
        }
    }

    pub(super) fn is_due(&self) -> bool {
        self.path.is_some() && self.last_attempt.elapsed() >= self.every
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

    pub(super) fn keep_search(&mut self, best: &Model, unfinished: &Unfinished) -> Result<()> {
        self.last_attempt = Instant::now();
        self.path.map_or(Ok(()), |path| store::save(path, best, Some(unfinished)))
    }

    pub(super) fn keep(&mut self, job: &Job<'_>, model: &Model) -> Result<()> {
        let Some(path) = self.path else { return Ok(()) };
        let fingerprint = *self.fingerprint.get_or_insert_with(|| job.ground.shares.all.fingerprint());
        store::save(path, model, Some(&job.unfinished(fingerprint)?))?;
        self.kept = Some(job.done());
        Ok(())
    }
}
