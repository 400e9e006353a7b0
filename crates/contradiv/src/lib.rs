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

#[cfg_attr(not(feature = "io"), allow(dead_code, reason = "some ways to build a table serve only the readers"))]
mod data;
mod engine;
pub mod expert;
#[doc(hidden)]
pub mod internal;
#[cfg(feature = "io")]
pub mod io;
mod model;
mod support;
mod task;
#[cfg(test)]
mod tests;

pub use ndarray;

pub use crate::{
    data::{
        ingest::{options::ColumnOptions, split::SplitRule},
        schema::{
            column::{Binarize, ColumnKind},
            transforms::Returns,
        },
        table::{Table, cell::Cell},
    },
    engine::{
        context::Context,
        inference::log_z::{Annealing, LogZMethod, LogZOptions},
        observer::{Epoch, Observer, Progress},
    },
    model::{
        Model,
        expert::spec::ExpertSpec,
        settings::{
            effort::Effort,
            hardware::{Device, Precision},
            method::Method,
            optimizer::{Optimizer, Schedule},
            sampler::Sampler,
            steps::Steps,
        },
    },
    support::{
        error::{Error, ErrorKind, Result},
        ranks::Ranks,
    },
    task::{
        conformance::check_expert,
        describe::{ColumnSummary, Description, StageSummary},
        evaluate::Evaluation,
        predict::Predictions,
        report::{
            Report, ReportOptions,
            verdict::{Fault, Finding, Verdict},
        },
        sample::options::SampleOptions,
        score::Scores,
        split::{Split, SplitOptions, split},
        train::{
            options::TrainOptions,
            outcome::{Stop, Trained},
            train,
            trainer::Trainer,
        },
    },
};
