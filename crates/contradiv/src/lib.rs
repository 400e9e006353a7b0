//! Probability models of high-dimensional data as products of experts, trained by contrastive divergence.
//!
//! [`train`](train()) fits a [`Model`] to a [`Table`]. The model then [evaluates](Model::evaluate) rows, with a verdict
//! on whether to trust the figure, [samples](Model::sample) new ones, and gives their [features](Model::features).
//!
//! ```
//! use contradiv::{Context, LogZOptions, SampleOptions, Table, TrainOptions};
//!
//! // Eight binary columns that copy two hidden bits.
//! let rows = contradiv::ndarray::Array2::from_shape_fn((400, 8), |(row, column)| (row >> (column / 4)) as u8 & 1);
//! let table = Table::from_array(rows.view());
//!
//! let context = &mut Context::new().seed(1);
//! let options = TrainOptions::new().experts("bernoulli:8".parse()?).epochs(200);
//! let model = contradiv::train(&table, &options, context)?.model;
//!
//! let fit = model.evaluate(&table, &LogZOptions::new(), context)?;
//! assert!(fit.reliable && fit.log_likelihood > fit.independent_log_likelihood + 3.0);
//! assert_eq!(model.sample(10, &SampleOptions::new(), context)?.height(), 10);
//! # Ok::<(), contradiv::Error>(())
//! ```
//!
//! One seed gives the same results with any number of threads. To add a family of your own, see [`expert`].

mod awake;
mod backend;
mod conformance;
#[cfg_attr(not(feature = "io"), allow(dead_code, reason = "some ways to build a table serve only the readers"))]
mod data;
mod dense;
mod error;
mod exact;
pub mod expert;
mod field;
mod head;
mod host;
#[doc(hidden)]
pub mod internal;
#[cfg(feature = "io")]
pub mod io;
mod memory;
mod model;
mod numeric;
mod options;
mod partition;
mod plan;
mod poisson;
mod product;
mod random;
mod ranks;
mod report;
mod sampler;
mod settings;
mod store;
mod task;
#[cfg(test)]
mod tests;
mod train;

pub use ndarray;

pub use crate::{
    backend::Precision,
    conformance::check_expert,
    data::{Binarize, Cell, ColumnKind, ColumnOptions, Returns, SplitRule, Table},
    error::{Error, ErrorKind, Result},
    expert::ExpertSpec,
    host::{Context, Device, Epoch, Observer, Progress},
    model::Model,
    partition::{Annealing, LogZMethod, LogZOptions},
    ranks::Ranks,
    report::{Fault, Finding, Report, ReportOptions, Verdict},
    sampler::Sampler,
    settings::{Effort, Method, Optimizer, Schedule, Steps},
    task::{
        ColumnSummary, Description, Evaluation, Predictions, SampleOptions, Scores, Split, SplitOptions, StageSummary,
        split,
    },
    train::{Stop, TrainOptions, Trained, Trainer, train},
};
