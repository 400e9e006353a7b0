//! A call to `train`: its options, and the clock of its time limit.

use std::time::Instant;

use super::{
    options::TrainOptions,
    outcome::{Stop, unless_interrupted},
};
use crate::{
    engine::context::Context,
    support::{error::Result, ranks::Event},
};

/// What a user has asked for, and when.
#[derive(Clone, Copy)]
pub(super) struct TrainRequest<'a> {
    pub(super) options: &'a TrainOptions,
    pub(super) started: Instant,
}

impl TrainRequest<'_> {
    /// Tells the observer of the progress, and says why the work must stop now, if it must.
    pub(super) fn report_progress(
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
