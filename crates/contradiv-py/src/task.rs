//! Running a task without the GIL, while the calling thread handles signals and passes on what the task says.

use std::{
    sync::{
        atomic::Ordering::Relaxed,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use contradiv::{Context, Ranks, internal};
use pyo3::prelude::*;

use crate::{
    errors::to_exception,
    observer::{ChannelObserver, Message, Status},
    ranks::to_ranks,
    spelling::as_argument,
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A `contradiv._task.Task`.
pub(crate) type Task<'py> = Bound<'py, PyAny>;

/// Takes the epochs done, the epochs planned and the model so far, and answers whether to stop.
pub(crate) type OnEpoch<'a> = &'a dyn Fn(usize, usize, contradiv::Model) -> PyResult<bool>;

fn deliver(task: &Task<'_>, on_epoch: Option<OnEpoch<'_>>, message: Option<Message>, status: &Status) -> PyResult<()> {
    task.py().check_signals()?;
    match message {
        Some(Message::Note(text)) => _ = task.call_method1("note", (text,))?,
        Some(Message::Warning(text)) => _ = task.call_method1("warn", (text,))?,
        Some(Message::Epoch([done, total], model, answer)) => {
            _ = answer.send(on_epoch.map_or(Ok(false), |on_epoch| on_epoch(done, total, *model))?)
        }
        None => {}
    }
    match status.progress.lock().ok().and_then(|mut latest| latest.take()) {
        Some(progress) => task.call_method1("progress", (progress.stage, progress.done, progress.total)).map(drop),
        None => Ok(()),
    }
}

/// What the work gave, and the exception that asked it to stop, if one did.
pub(crate) fn run_until_stopped<T: Send>(
    task: &Task<'_>,
    on_epoch: Option<OnEpoch<'_>>,
    work: impl FnOnce(&mut Context<'_>) -> contradiv::Result<T> + Send,
) -> PyResult<(contradiv::Result<T>, Option<PyErr>)> {
    let (seed, threads): (Option<u64>, Option<usize>) =
        (task.getattr("seed")?.extract()?, task.getattr("threads")?.extract()?);
    let ranks = task.getattr("ranks")?;
    let ranks = if ranks.is_none() { Ranks::default() } else { to_ranks(&ranks)? };
    let (status, (messages, mut inbox)) = (&Status::default(), mpsc::channel());
    let mut observer = ChannelObserver { status, messages, wants_epochs: on_epoch.is_some() };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
            let context = Context::new().seed(seed).threads(threads).ranks(ranks).observer(&mut observer);
            work(&mut internal::spelling_options(context, as_argument))
        })?;
        let (mut exception, inbox) = (None, &mut inbox);
        loop {
            let inbox = &mut *inbox;
            let message = match task.py().detach(move || inbox.recv_timeout(POLL_INTERVAL)) {
                Err(RecvTimeoutError::Disconnected) => break,
                received => received.ok(),
            };
            if let Err(cause) = deliver(task, on_epoch, message, status) {
                status.stop.store(true, Relaxed);
                exception.get_or_insert(cause);
            }
        }
        Ok((worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), exception))
    })
}

pub(crate) fn run<T: Send>(
    task: &Task<'_>,
    work: impl FnOnce(&mut Context<'_>) -> contradiv::Result<T> + Send,
) -> PyResult<T> {
    let (outcome, exception) = run_until_stopped(task, None, work)?;
    exception.map_or_else(|| outcome.map_err(to_exception), Err)
}

/// For short work that says nothing.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> contradiv::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(to_exception)
}
