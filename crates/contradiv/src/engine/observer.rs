//! How a front end hears what a task is doing, and stops it.

use std::ops::ControlFlow;

use crate::{model::Model, support::error::Result};

/// Hears what a task is doing, and may stop it. The library itself prints nothing and handles no signals.
pub trait Observer: Send {
    /// Called often during long work. Return `Break` to stop: training then keeps what it has learned.
    fn progress(&mut self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called after each pass of training over the rows, once the settings are chosen. Return `Break` to stop.
    fn epoch(&mut self, _epoch: &Epoch<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Something that was inferred or chosen on the user's behalf.
    fn note(&mut self, _message: &str) {}

    /// A reason to doubt the result.
    fn warn(&mut self, _message: &str) {}
}

/// How far one stage of a task has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, in a few words.
    pub stage: &'static str,
    /// The units of work finished.
    pub done: u64,
    /// The units of work in the stage.
    pub total: u64,
}

/// The end of one pass of training over the rows.
pub struct Epoch<'a> {
    /// The passes made so far.
    pub done: usize,
    /// The passes planned.
    pub total: usize,
    pub(crate) model: &'a dyn Fn() -> Result<Model>,
}

impl Epoch<'_> {
    /// A copy of the model as it is now.
    pub fn model(&self) -> Result<Model> {
        (self.model)()
    }
}
