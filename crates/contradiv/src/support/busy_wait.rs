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
const LONGEST_SPIN: Duration = Duration::from_millis(1);
/// Waking threads that find nothing to do is not tried more often than this.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct BusyWait {
    spinning: Arc<AtomicUsize>,
    last_call: Option<Instant>,
}

impl BusyWait {
    /// Has the pool's other threads watch for work, unless some still do. They yield to any other process that wants
    /// their cores.
    pub(crate) fn keep(&mut self) {
        let (caller, others) = (rayon::current_thread_index(), rayon::current_num_threads() - 1);
        let is_too_soon = || self.last_call.is_some_and(|call| call.elapsed() < RETRY_INTERVAL);
        if caller.is_none() || others == 0 || self.spinning.load(Relaxed) > 0 || is_too_soon() {
            return;
        }
        self.last_call = Some(Instant::now());
        self.spinning.store(others, Relaxed);
        let spinning = self.spinning.clone();
        rayon::spawn_broadcast(move |thread| {
            if Some(thread.index()) == caller {
                return;
            }
            let mut last_work = Instant::now();
            while last_work.elapsed() < LONGEST_SPIN {
                match rayon::yield_now() {
                    Some(rayon::Yield::Executed) => last_work = Instant::now(),
                    _ => std::thread::yield_now(),
                }
            }
            spinning.fetch_sub(1, Relaxed);
        });
    }
}
