//! The observer on a task's worker thread. It sends everything to the calling thread, which alone speaks to Python.

use std::{
    ops::ControlFlow,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Sender},
    },
};

use contradiv::{Epoch, Observer, Progress};

pub(crate) enum Message {
    Note(String),
    Warning(String),
    /// With a way to answer whether to stop.
    Epoch([usize; 2], Box<contradiv::Model>, Sender<bool>),
}

/// State that both threads poll, since only its latest value matters.
#[derive(Default)]
pub(crate) struct Status {
    pub(crate) progress: Mutex<Option<Progress>>,
    pub(crate) stop: AtomicBool,
}

pub(crate) struct ChannelObserver<'a> {
    pub(crate) status: &'a Status,
    pub(crate) messages: Sender<Message>,
    pub(crate) wants_epochs: bool,
}

fn break_if(stops: bool) -> ControlFlow<()> {
    if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

// The receiver outlives the task, so no message is lost.
impl Observer for ChannelObserver<'_> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if let Ok(mut latest) = self.status.progress.try_lock() {
            *latest = Some(*progress);
        }
        break_if(self.status.stop.load(Relaxed))
    }

    fn epoch(&mut self, epoch: &Epoch<'_>) -> ControlFlow<()> {
        let Some(Ok(model)) = self.wants_epochs.then(|| epoch.model()) else { return break_if(false) };
        let (answer, stops) = mpsc::channel();
        let _ = self.messages.send(Message::Epoch([epoch.done, epoch.total], Box::new(model), answer));
        break_if(stops.recv().unwrap_or(true))
    }

    fn note(&mut self, message: &str) {
        let _ = self.messages.send(Message::Note(message.into()));
    }

    fn warn(&mut self, message: &str) {
        let _ = self.messages.send(Message::Warning(message.into()));
    }
}
