//! Keeping a pool's threads awake through a loop of short parallel phases.
//!
//! An idle rayon thread sleeps within some tens of microseconds, and waking it takes as long again, which is a large
//! share of an update.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

/// A thread that has found no work for this long goes back to sleep.
const PATIENCE: Duration = Duration::from_millis(1);
/// Waking threads that find nothing to do is not tried more often than this.
const REST: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct BusyWait {
    watching: Arc<AtomicUsize>,
    last_call: Option<Instant>,
}

impl BusyWait {
    /// Has the pool's other threads watch for work, unless some still do. They yield to any other process that wants
    /// their cores.
    pub(crate) fn keep(&mut self) {
        let (caller, others) = (rayon::current_thread_index(), rayon::current_num_threads() - 1);
        let is_resting = || self.last_call.is_some_and(|call| call.elapsed() < REST);
        if caller.is_none() || others == 0 || self.watching.load(Relaxed) > 0 || is_resting() {
            return;
        }
        self.last_call = Some(Instant::now());
        self.watching.store(others, Relaxed);
        let watching = self.watching.clone();
        rayon::spawn_broadcast(move |thread| {
            if Some(thread.index()) == caller {
                return;
            }
            let mut last_work = Instant::now();
            while last_work.elapsed() < PATIENCE {
                match rayon::yield_now() {
                    Some(rayon::Yield::Executed) => last_work = Instant::now(),
                    _ => std::thread::yield_now(),
                }
            }
            watching.fetch_sub(1, Relaxed);
        });
    }
}
