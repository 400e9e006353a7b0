//! Every choice that shapes a training run, as a model's history records it.

pub(crate) mod effort;
pub(crate) mod hardware;
pub(crate) mod method;
pub(crate) mod optimizer;
pub(crate) mod sampler;
pub(crate) mod steps;

use std::{f64::consts::PI, fmt};

use contradiv_kernels::{Rule, Step};
use serde::{Deserialize, Serialize};

use self::{
    hardware::Precision,
    method::Method,
    optimizer::{Optimizer, Schedule},
    sampler::Sampler,
    steps::Steps,
};
use crate::{
    model::expert::spec::ExpertSpec,
    support::error::{Error, Result},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) experts: Vec<ExpertSpec>,
    pub(crate) method: Method,
    pub(crate) sampler: Sampler,
    pub(crate) steps: Steps,
    pub(crate) batch: usize,
    pub(crate) chains: usize,
    pub(crate) epochs: usize,
    pub(crate) optimizer: Optimizer,
    pub(crate) rate: f64,
    pub(crate) schedule: Schedule,
    pub(crate) centering: bool,
    pub(crate) l1: f64,
    pub(crate) l2: f64,
    #[serde(default)]
    pub(crate) sparsity: f64,
    pub(crate) precision: Precision,
    pub(crate) seed: u64,
    /// The options that shaped the columns, as they would be typed.
    pub(crate) column_options: Vec<String>,
}

impl Settings {
    pub(crate) fn updates(&self, rows: usize) -> usize {
        match self.method {
            Method::Boost => self.experts.iter().map(ExpertSpec::count).sum(),
            _ => self.epochs.saturating_mul(rows.div_ceil(self.batch)),
        }
    }

    pub(crate) fn step_at(&self, update: usize, updates: usize) -> Step {
        let done = update as f64 / updates as f64;
        let share = match self.schedule {
            Schedule::Constant => 1.0,
            Schedule::Linear => 1.0 - done,
            Schedule::Cosine => (1.0 + (PI * done).cos()) / 2.0,
        };
        let rule = match self.optimizer {
            Optimizer::Sgd => Rule::Sgd,
            Optimizer::Momentum => Rule::Momentum,
            Optimizer::Adam => Rule::Adam { updates: update as u64 },
        };
        Step { rule, rate: (self.rate * share) as f32, l1: self.l1 as f32, l2: self.l2 as f32 }
    }

    /// The options that repeat the run, each with its value.
    pub(crate) fn options(&self) -> Vec<String> {
        let mut options = self.column_options.clone();
        options.extend(self.experts.iter().map(|spec| format!("--experts {spec}")));
        let mut add = |applies: bool, name: &str, value: &dyn fmt::Display| {
            options.extend(applies.then(|| format!("--{name} {value}").trim_end().to_owned()));
        };
        add(true, "method", &self.method);
        let (has_chains, has_steps) = (self.method.has_chains(), self.method != Method::Em);
        add(has_chains, "sampler", &self.sampler);
        add(has_chains, "steps", &self.steps);
        add(has_steps, "batch", &self.batch);
        add(has_chains && !self.method.starts_at_rows(), "chains", &self.chains);
        add(self.method != Method::Boost, "epochs", &self.epochs);
        add(has_steps, "optimizer", &self.optimizer);
        add(has_steps, "rate", &self.rate);
        add(has_steps, "schedule", &self.schedule);
        add(!self.centering, "no-centering", &"");
        add(self.l1 > 0.0, "l1", &self.l1);
        add(self.l2 > 0.0, "l2", &self.l2);
        add(self.sparsity > 0.0, "sparsity", &self.sparsity);
        add(self.precision != Precision::Auto, "precision", &self.precision);
        add(true, "seed", &self.seed);
        options
    }

    /// Refuses values that are out of range, whether they came from the user or from a file.
    pub(crate) fn check(&self) -> Result<()> {
        const MOST_CHAINS: usize = 1_000_000;
        let is_penalty = |penalty: f64| penalty.is_finite() && penalty >= 0.0;
        let faults = [
            (self.batch == 0, "--batch must be at least 1"),
            (!(1..=MOST_CHAINS).contains(&self.chains), "--chains must be from 1 to 1000000"),
            (!self.steps.is_valid(), "--steps must be at least 1, and a range must rise"),
            (!(self.rate.is_finite() && self.rate > 0.0), "--rate must be a positive number"),
            (
                ![self.l1, self.l2, self.sparsity].into_iter().all(is_penalty),
                "--l1, --l2 and --sparsity must be zero or positive",
            ),
        ];
        faults.into_iter().find(|(is_fault, _)| *is_fault).map_or(Ok(()), |(_, message)| Err(Error::options(message)))
    }
}

/// A stretch of training under one set of settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub(crate) settings: Settings,
    pub(crate) rows: usize,
    /// The updates made since training began, when the stage ended.
    pub(crate) updates: usize,
    pub(crate) planned: usize,
}
