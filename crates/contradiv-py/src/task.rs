//! Running a task without the GIL, while the calling thread handles signals and passes on what the task says.

use std::{
    ops::ControlFlow,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use contradiv::{Context, Epoch, Error, ErrorKind, Observer, Progress, Ranks};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::model::Model;

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// A `contradiv._task.Task`.
pub(crate) type Task<'py> = Bound<'py, PyAny>;

/// The exception that Python's users expect, with the options spelled as they are there.
pub(crate) fn raised(error: Error) -> PyErr {
    let exception = Python::attach(|py| {
        let arguments = (format!("{:?}", error.kind()), error.to_string());
        py.import("contradiv._messages")?.call_method1("exception", arguments).map(PyErr::from_value)
    });
    exception.unwrap_or_else(|failure| failure)
}

/// From a `contradiv._mpi.Ranks`.
pub(crate) fn ranks(ranks: &Bound<'_, PyAny>) -> PyResult<Ranks> {
    let (rank, count, own) =
        (ranks.getattr("rank")?.extract()?, ranks.getattr("count")?.extract()?, ranks.clone().unbind());
    let sum = move |values: &mut [f32]| {
        let summed = Python::attach(|py| {
            let array = PyArray1::from_slice(py, values);
            own.call_method1(py, "sum", (&array,))?;
            values.copy_from_slice(array.readonly().as_slice()?);
            PyResult::Ok(())
        });
        summed.map_err(|cause| {
            Error::new(ErrorKind::Failed, format_args!("the ranks lost touch ({cause}); start them again, and resume"))
        })
    };
    Ranks::new(rank, count, sum).map_err(raised)
}

enum Message {
    Note(String),
    Warning(String),
    /// With a way to answer whether to stop.
    Epoch([usize; 2], Box<contradiv::Model>, Sender<bool>),
}

#[derive(Default)]
struct Shared {
    progress: Mutex<Option<Progress>>,
    stop: AtomicBool,
}

struct Relay<'a> {
    shared: &'a Shared,
    messages: Sender<Message>,
    wants_epochs: bool,
}

fn flow(stops: bool) -> ControlFlow<()> {
    if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

// The receiver outlives the task, so no message is lost.
impl Observer for Relay<'_> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if let Ok(mut latest) = self.shared.progress.try_lock() {
            *latest = Some(*progress);
        }
        flow(self.shared.stop.load(Relaxed))
    }

    fn epoch(&mut self, epoch: &Epoch<'_>) -> ControlFlow<()> {
        let Some(Ok(model)) = self.wants_epochs.then(|| epoch.model()) else { return flow(false) };
        let (answer, stops) = mpsc::channel();
        let _ = self.messages.send(Message::Epoch([epoch.done, epoch.total], Box::new(model), answer));
        flow(stops.recv().unwrap_or(true))
    }

    fn note(&mut self, message: &str) {
        let _ = self.messages.send(Message::Note(message.into()));
    }

    fn warn(&mut self, message: &str) {
        let _ = self.messages.send(Message::Warning(message.into()));
    }
}

fn deliver(task: &Task<'_>, message: Option<Message>, shared: &Shared) -> PyResult<()> {
    task.py().check_signals()?;
    match message {
        Some(Message::Note(text)) => _ = task.call_method1("note", (text,))?,
        Some(Message::Warning(text)) => _ = task.call_method1("warn", (text,))?,
        Some(Message::Epoch([done, total], model, answer)) => {
            _ = answer.send(task.call_method1("epoch", (done, total, Model(*model)))?.is_truthy()?)
        }
        None => {}
    }
    match shared.progress.lock().ok().and_then(|mut latest| latest.take()) {
        Some(progress) => task.call_method1("progress", (progress.stage, progress.done, progress.total)).map(drop),
        None => Ok(()),
    }
}

/// What the work gave, and the exception that asked it to stop, if one did.
pub(crate) fn run_until_stopped<T: Send>(
    task: &Task<'_>,
    work: impl FnOnce(&mut Context<'_>) -> contradiv::Result<T> + Send,
) -> PyResult<(contradiv::Result<T>, Option<PyErr>)> {
    let (seed, threads): (Option<u64>, Option<usize>) =
        (task.getattr("seed")?.extract()?, task.getattr("threads")?.extract()?);
    let peers = task.getattr("ranks")?;
    let peers = if peers.is_none() { Ranks::default() } else { ranks(&peers)? };
    let (shared, (messages, mut inbox)) = (&Shared::default(), mpsc::channel());
    let mut relay = Relay { shared, messages, wants_epochs: task.getattr("wants_epochs")?.is_truthy()? };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
            work(&mut Context::new().seed(seed).threads(threads).ranks(peers).observer(&mut relay))
        })?;
        let (mut exception, inbox) = (None, &mut inbox);
        loop {
            let inbox = &mut *inbox;
            let message = match task.py().detach(move || inbox.recv_timeout(LOOK_EVERY)) {
                Err(RecvTimeoutError::Disconnected) => break,
                received => received.ok(),
            };
            if let Err(raised) = deliver(task, message, shared) {
                shared.stop.store(true, Relaxed);
                exception.get_or_insert(raised);
            }
        }
        Ok((worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), exception))
    })
}

pub(crate) fn run<T: Send>(
    task: &Task<'_>,
    work: impl FnOnce(&mut Context<'_>) -> contradiv::Result<T> + Send,
) -> PyResult<T> {
    let (outcome, exception) = run_until_stopped(task, work)?;
    exception.map_or_else(|| outcome.map_err(raised), Err)
}

/// For short work that says nothing.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> contradiv::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(raised)
}

pub(crate) fn json(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("results are plain data")
}
