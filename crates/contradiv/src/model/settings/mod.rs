//! Every choice that shapes a training run, as a model's history records it.

pub(crate) mod effort;
pub(crate) mod hardware;
pub(crate) mod method;
pub(crate) mod optimizer;
pub(crate) mod sampler;
pub(crate) mod steps;

use std::f64::consts::PI;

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
    data::table::read_settings::ReadSettings,
    model::expert::spec::ExpertSpec,
    support::{
        error::{Error, Result},
        flags::parse_column_flag,
        mention::{Mention, OptionName},
        message::{Message, message},
    },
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) group_lasso: f64,
    /// Whether binary columns that exclude each other are one categorical column.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) merge_exclusive: bool,
    pub(crate) precision: Precision,
    pub(crate) seed: u64,
    /// The options that shaped the columns, as the command's flags.
    pub(crate) column_options: Vec<String>,
}

/// A setting that format 1 lacks is written only where it is used.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
    pub(crate) fn options(&self) -> Message {
        let of_columns = self.column_options.iter();
        let mut options: Vec<Message> =
            of_columns.map(|flag| parse_column_flag(flag).map_or_else(|| flag.as_str().into(), Into::into)).collect();
        options.extend(self.merge_exclusive.then(|| OptionName::MergeExclusive.with(true).into()));
        options.extend(self.experts.iter().map(|spec| OptionName::Experts.with(&spec.to_string()).into()));
        let mut add = |applies: bool, option: Mention| options.extend(applies.then(|| option.into()));
        add(true, OptionName::Method.with(self.method));
        let (has_chains, has_steps) = (self.method.has_chains(), self.method != Method::Em);
        add(has_chains, OptionName::Sampler.with(self.sampler));
        add(has_chains, OptionName::Steps.with(self.steps));
        add(has_steps, OptionName::Batch.with(self.batch));
        add(has_chains && !self.method.starts_at_rows(), OptionName::Chains.with(self.chains));
        add(self.method != Method::Boost, OptionName::Epochs.with(self.epochs));
        add(has_steps, OptionName::Optimizer.with(self.optimizer));
        add(has_steps, OptionName::Rate.with(self.rate));
        add(has_steps, OptionName::Schedule.with(self.schedule));
        add(!self.centering, OptionName::NoCentering.into());
        add(self.l1 > 0.0, OptionName::L1.with(self.l1));
        add(self.l2 > 0.0, OptionName::L2.with(self.l2));
        add(self.sparsity > 0.0, OptionName::Sparsity.with(self.sparsity));
        add(self.group_lasso > 0.0, OptionName::GroupLasso.with(self.group_lasso));
        add(self.precision != Precision::Auto, OptionName::Precision.with(self.precision));
        add(true, OptionName::Seed.with(self.seed));
        Message::joined(options)
    }

    /// The command's flags that repeat the run, from the reading of its file on.
    pub(crate) fn flags(&self, read_settings: &ReadSettings) -> String {
        Message::joined(read_settings.given().map(Message::from).chain([self.options()])).with_flags()
    }

    /// Refuses values that are out of range, whether they came from the user or from a file.
    pub(crate) fn check(&self) -> Result<()> {
        const MOST_CHAINS: usize = 1_000_000;
        let is_penalty = |penalty: f64| penalty.is_finite() && penalty >= 0.0;
        let faults = [
            (self.batch == 0, message!("{} must be at least 1", [Batch])),
            (!(1..=MOST_CHAINS).contains(&self.chains), message!("{} must be from 1 to 1000000", [Chains])),
            (!self.steps.is_valid(), message!("{} must be at least 1, and a range must rise", [Steps])),
            (!(self.rate.is_finite() && self.rate > 0.0), message!("{} must be a positive number", [Rate])),
            (
                ![self.l1, self.l2, self.sparsity].into_iter().all(is_penalty),
                message!("{}, {} and {} must be zero or positive", [L1], [L2], [Sparsity]),
            ),
            (!is_penalty(self.group_lasso), message!("{} must be zero or positive", [GroupLasso])),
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
