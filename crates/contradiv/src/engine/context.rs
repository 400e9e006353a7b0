//! What a task needs from the program that runs it: a seed, threads, and someone to report to.

use super::{
    backend::gpu::Accelerator,
    observer::{Epoch, Observer, Progress},
};
use crate::{
    model::settings::hardware::Device,
    support::{
        error::{Error, ErrorKind, Result},
        flags::as_flag,
        message::{Message, Spelling, message},
        ranks::{Event, Ranks},
    },
};

/// The seed, thread count and observer of a task. The default is seed 0, all cores and silence.
#[derive(Default)]
#[must_use]
pub struct Context<'a> {
    seed: Option<u64>,
    threads: Option<usize>,
    observer: Option<&'a mut dyn Observer>,
    is_silenced: bool,
    /// How the observer hears options, if not as the command's flags.
    spelling: Option<Spelling>,
    pub(crate) ranks: Ranks,
    /// The GPU, once the running task has asked for it.
    pub(crate) accelerator: Option<Accelerator>,
}

impl<'a> Context<'a> {
    /// The default context.
    pub fn new() -> Self {
        Self::default()
    }

    /// The seed of every random choice.
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// How many threads to use. Results do not depend on it.
    pub fn threads(self, threads: impl Into<Option<usize>>) -> Self {
        Self { threads: threads.into(), ..self }
    }

    /// Who hears of progress, choices and doubts.
    pub fn observer(self, observer: &'a mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The processes that share the task.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    pub(crate) fn spelling(self, spelling: Spelling) -> Self {
        Self { spelling: Some(spelling), ..self }
    }

    /// Runs a task on a pool of its own. A global pool would not survive a fork.
    pub(crate) fn run<T: Send>(&mut self, task: impl FnOnce(&mut Self) -> Result<T> + Send) -> Result<T> {
        let outcome = self.pool()?.install(|| task(self));
        // A fault of the GPU or the network is the true cause of whatever came after it.
        self.accelerator.take().as_ref().map_or(Ok(()), Accelerator::check).and(self.ranks.check()).and(outcome)
    }

    /// Opens the GPU for the running task, and says which it is.
    #[cfg_attr(not(feature = "gpu"), allow(unreachable_code, reason = "no GPU can then be opened"))]
    pub(crate) fn accelerator(&mut self) -> Result<Accelerator> {
        if let Some(open) = &self.accelerator {
            return Ok(open.clone());
        }
        if !self.ranks.is_alone() {
            return Err(Error::options(message!(
                "several ranks cannot share a GPU's work; leave out {}, or use {}",
                [Mpi],
                [Device = Device::Cpu]
            )));
        }
        let opened = Accelerator::open()?;
        match (opened.name(), opened.is_software()) {
            (name, true) => self.warn(message!(
                "the only GPU found is {name}, a software adapter that runs on the CPU; {} is far faster",
                [Device = Device::Cpu]
            )),
            (name, false) => self.note(format!("the GPU is {name}")),
        }
        Ok(self.accelerator.insert(opened).clone())
    }

    pub(crate) fn pool(&self) -> Result<rayon::ThreadPool> {
        const MOST_THREADS: usize = 1024;
        let threads = self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        if self.threads.is_some() && !(1..=MOST_THREADS).contains(&threads) {
            return Err(Error::options(message!("{} must be from 1 to {MOST_THREADS}", [Threads])));
        }
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| {
            Error::from_message(
                ErrorKind::Failed,
                message!("cannot start {threads} threads ({cause}); lower {}", [Threads]),
            )
        })
    }

    pub(crate) fn given_seed(&self) -> Option<u64> {
        self.seed
    }

    pub(crate) fn seed_unless_given(&mut self, seed: u64) {
        self.seed.get_or_insert(seed);
    }

    pub(crate) fn chosen_seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    /// Reports progress, and fails with [`ErrorKind::Interrupted`] if the observer asks for a stop. It also
    /// fails once the GPU or the network has.
    pub(crate) fn progress(&mut self, stage: &'static str, done: usize, total: usize) -> Result<()> {
        self.accelerator.iter().try_for_each(Accelerator::check)?;
        self.ranks.check()?;
        let progress = Progress { stage, done: done as u64, total: total as u64 };
        let is_wanted = self.observer.as_mut().is_some_and(|observer| observer.progress(&progress).is_break());
        if self.ranks.agree(Event::Interrupt, is_wanted) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Returns whether the observer, on any rank, asks for a stop.
    pub(crate) fn end_epoch(&mut self, epoch: &Epoch<'_>) -> bool {
        self.ranks.any(self.observer.as_mut().is_some_and(|observer| observer.epoch(epoch).is_break()))
    }

    /// Runs work whose notes and warnings concern nothing that the user will see. Its progress can still stop it.
    pub(crate) fn silenced<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_silenced = std::mem::replace(&mut self.is_silenced, true);
        let outcome = work(self);
        self.is_silenced = was_silenced;
        outcome
    }

    pub(crate) fn note(&mut self, message: impl Into<Message>) {
        if let Some(observer) = self.observer.as_mut().filter(|_| !self.is_silenced) {
            observer.note(&message.into().spelled(self.spelling.unwrap_or(as_flag)));
        }
    }

    pub(crate) fn warn(&mut self, message: impl Into<Message>) {
        if let Some(observer) = self.observer.as_mut().filter(|_| !self.is_silenced) {
            observer.warn(&message.into().spelled(self.spelling.unwrap_or(as_flag)));
        }
    }
}
