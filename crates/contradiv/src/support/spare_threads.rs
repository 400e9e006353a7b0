//! Threads beyond one for each task, which a task may use for work whose result cannot depend on how it is cut.
//!
//! The tasks of a sum are fixed by the size of the batch, so a small batch has few. Each is lent a share of the pool,
//! and cuts its matrix products and its chains' moves into pieces for those threads.

use std::cell::Cell;

/// A smaller piece, in rough processor cycles, would not repay handing it to another core.
const LEAST_PIECE_WORK: f64 = 2e4;

thread_local! {
    static LENT: Cell<usize> = const { Cell::new(1) };
}

/// Runs one of so many tasks that run side by side, with its share of the pool.
pub(crate) fn share_among<T>(tasks: usize, task: impl FnOnce() -> T) -> T {
    lend((rayon::current_num_threads() / tasks.max(1)).max(1), task)
}

/// Runs a piece, or the wait for some. It cuts nothing further, and neither does work that the thread steals meanwhile.
pub(crate) fn without<T>(piece: impl FnOnce() -> T) -> T {
    lend(1, piece)
}

/// How many pieces the current task should make of this much work.
pub(crate) fn pieces(work: f64) -> usize {
    ((work / LEAST_PIECE_WORK) as usize).clamp(1, LENT.get())
}

fn lend<T>(threads: usize, task: impl FnOnce() -> T) -> T {
    let before = LENT.replace(threads);
    let result = task();
    LENT.set(before);
    result
}
