//! How much work each part of a task may take.
//!
//! Choices rest on counted work and never on a clock, so that one seed gives the same result on a slow machine as on a
//! fast one. A budget's name ends in its unit. `WORK` is in rough processor cycles, as `Product::row_work` and
//! `Plan::step_work` count them, and one core does about three billion of those in a second.

// Reading data.

/// Comparing every pair of rows cell by cell, to weigh down similar ones: a few minutes. A larger table is refused.
pub(crate) const ROW_IDENTITY_COMPARISONS: f64 = 1e13;

/// Estimating the covariance of columns with missing cells by EM: a few seconds, since it only serves for whitening.
pub(crate) const COVARIANCE_EM_MULTIPLICATIONS: f64 = 2e10;

/// Comparing every pair of states row by row, to choose a forest: about a second. It sets how many rows are used.
pub(crate) const FOREST_COMPARISONS: f64 = 1e11;

// Exact sums.

/// A sum over all rows, such as Z: a few seconds, which is enough for a layer of 20 units facing a few thousand.
pub(crate) const EXACT_SUM_WORK: f64 = 1.7e10;

/// The same sum where it is only a convenience, and so must take no more than a moment.
pub(crate) const CHEAP_EXACT_SUM_WORK: f64 = 1e8;

/// A sum over the missing cells of one row: about what annealing that row would cost instead.
pub(crate) const EXACT_ROW_SUM_WORK: f64 = 2e7;

/// Annealing a row evaluates the product at least this many times, so for a large product a sum may cost as much.
pub(crate) const ANNEALED_ROW_EVALUATIONS: f64 = 800.0;

/// A forward and backward pass over the joint states of all the HMMs: a few seconds. Beyond it they are annealed.
pub(crate) const JOINT_STATES_MULTIPLICATIONS: usize = 1 << 32;

// Inference by chains.

/// Each direction of an annealing, unless the user sets the rungs: about 15 seconds of one core.
pub(crate) const ANNEALING_WORK: f64 = 4e10;

/// Where one step of one chain costs more than this, an annealing may have fewer rungs than the usual least, which
/// would take many times [`ANNEALING_WORK`].
pub(crate) const EXPENSIVE_ANNEALING_STEP_WORK: f64 = 4e6;

/// One step of all the chains that average over a row's missing cells, so that a small model gets more of them.
pub(crate) const ROW_AVERAGING_STEP_WORK: f64 = 1e5;

// Training.

/// A run whose length the user left open, at normal effort: under a minute of one core.
pub(crate) const TRAINING_WORK: f64 = 1.2e11;

/// All the trials of a search together, in runs of the longest trial's length, so that choosing the settings costs only
/// a few times what training with them does.
pub(crate) const SEARCH_RUNS: f64 = 4.8;

// Using a model.

/// The chains of all the samples that were asked for: about a minute of two cores. If they have not mixed, a longer run
/// is tried only while it fits in this.
pub(crate) const SAMPLING_WORK: f64 = 4e11;

/// The couplings of all pairs of columns: about ten seconds of two cores. It sets how many rows they are averaged over.
pub(crate) const COUPLINGS_WORK: f64 = 6e10;

/// One step of all the chains that draw a report's samples, so that a small model gets more samples.
pub(crate) const REPORT_SAMPLES_STEP_WORK: f64 = 1.5e7;

/// The chains whose autocorrelation a report measures: about a second of two cores, since it is one figure among many.
pub(crate) const AUTOCORRELATION_WORK: f64 = 6e9;
