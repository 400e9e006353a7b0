//! Tools that know nothing of tables or models: errors, budgets, random keys, dense arrays, memory, threads and ranks.

pub(crate) mod atomic_file;
pub(crate) mod bits;
pub(crate) mod budgets;
pub(crate) mod busy_wait;
pub(crate) mod dense;
pub(crate) mod error;
pub(crate) mod estimate;
pub(crate) mod flags;
pub(crate) mod lbfgs;
pub(crate) mod memory;
pub(crate) mod mention;
pub(crate) mod message;
pub(crate) mod numeric;
pub(crate) mod options;
pub(crate) mod parallel;
pub(crate) mod random;
pub(crate) mod ranks;
pub(crate) mod spare_threads;
