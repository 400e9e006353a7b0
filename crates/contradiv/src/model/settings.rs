//! Every choice that shapes a training run, as a model's history records it.

use std::{f64::consts::PI, fmt, str::FromStr};

use contradiv_kernels::{Rule, Step};
use serde::{Deserialize, Serialize};

use super::expert::spec::ExpertSpec;
use crate::support::{
    error::{Error, Result, quoted},
    options::choices,
};

choices! {
    /// Where the model's side of the gradient comes from.
    pub enum Method {
        /// Contrastive divergence: chains start at each batch's rows.
        Cd,
        /// Persistent contrastive divergence: chains run on from update to update.
        Pcd,
        /// Parallel tempering: persistent chains swap with hotter ones, on a ladder that adapts.
        Pt,
        /// Trajectory tempering: persistent chains swap with samples of an earlier checkpoint. The model keeps those
        /// checkpoints, and its samples and log Z then follow them.
        Ptt,
        /// Unbiased contrastive divergence: pairs of coupled chains run until they meet.
        UnbiasedCd,
        /// The exact gradient: in closed form, by listing every state of the smaller layer, or by quadrature.
        Exact,
        /// Expectation maximisation, for one mixture or hidden Markov model alone. Each epoch is one iteration.
        Em,
        /// Boosting: adds one expert at a time and leaves the earlier ones as they are, until the held-out likelihood stops
        /// rising or the bank has its count.
        Boost,
    }
}

choices! {
    /// How a gradient becomes a step.
    pub enum Optimizer {
        /// The rate times the gradient.
        Sgd,
        /// The rate times a velocity, which keeps 0.9 of itself and adds the gradient.
        Momentum,
        /// Adam, with decays of 0.9 and 0.999.
        Adam,
    }
}

choices! {
    /// How the rate changes over a run.
    pub enum Schedule {
        /// It stays as it is.
        Constant,
        /// It falls to zero in a straight line.
        Linear,
        /// It falls to zero along half a cosine wave.
        Cosine,
    }
}

choices! {
    /// How much work goes into the settings that were left open. It is counted in operations, so that runs repeat.
    pub enum Effort {
        /// A sixth of the normal work.
        Quick,
        /// Up to about three minutes on two cores.
        Normal,
        /// Five times the normal work.
        Thorough,
    }
}

impl Method {
    pub(crate) fn model_term(self) -> ModelTerm {
        match self {
            Self::Cd | Self::Pcd | Self::Pt | Self::Ptt | Self::UnbiasedCd | Self::Boost => ModelTerm::Chains,
            Self::Exact => ModelTerm::Exact,
            Self::Em => ModelTerm::Maximized,
        }
    }

    pub(crate) fn starts_at_rows(self) -> bool {
        matches!(self, Self::Cd | Self::UnbiasedCd)
    }

    pub(crate) fn has_chains(self) -> bool {
        self.model_term() == ModelTerm::Chains
    }
}

impl Optimizer {
    /// How many numbers it keeps for each parameter.
    pub(crate) fn moments(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Momentum => 1,
            Self::Adam => 2,
        }
    }
}

/// The sampler's steps for each update: fixed, as in `5`, or rising evenly over the run, as in `1..25`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Steps {
    first: u32,
    last: u32,
}

impl Steps {
    /// The same number for every update.
    pub fn fixed(steps: u32) -> Self {
        Self::rising(steps, steps)
    }

    /// From `first` at the start of the run to `last` at its end.
    pub fn rising(first: u32, last: u32) -> Self {
        Self { first, last }
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.first == self.last
    }

    /// Fixed at the number that a run ends with.
    pub(crate) fn last(self) -> Self {
        Self::fixed(self.last)
    }

    pub(crate) fn is_valid(self) -> bool {
        1 <= self.first && self.first <= self.last
    }

    /// Each count gets an equal share of the run.
    pub(crate) fn at(self, update: usize, updates: usize) -> usize {
        let counts = u128::from(self.last - self.first) + 1;
        self.first as usize + (counts * update as u128 / updates as u128) as usize
    }
}

impl FromStr for Steps {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let steps = first.parse().and_then(|first| Ok(Self { first, last: last.parse()? }));
        steps.ok().filter(|steps| steps.is_valid()).ok_or_else(|| {
            Error::options(format_args!(
                "{} is not a number of steps such as 5, or a rising range such as 1..25",
                quoted(text)
            ))
        })
    }
}

impl fmt::Display for Steps {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.first)?;
        if self.is_fixed() { Ok(()) } else { write!(formatter, "..{}", self.last) }
    }
}

impl From<Steps> for String {
    fn from(steps: Steps) -> Self {
        steps.to_string()
    }
}

impl TryFrom<String> for Steps {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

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

choices! {
    /// How chains move.
    pub enum Sampler {
        /// Draws all hidden states, then all columns. Every expert must have hidden states.
        Gibbs,
        /// Proposes a change to each column in turn. It suits any expert, but evaluates them all for each column.
        Metropolis,
        /// Hamiltonian Monte Carlo over the real columns, which tunes its own step size. Any others are then drawn
        /// by Gibbs or Metropolis.
        Hmc,
        /// Every expert draws a row on its own, until all agree. It is exact, but only a few experts over a few binary
        /// or categorical columns ever do.
        Agreement,
    }
}

choices! {
    /// The arithmetic of an RBM's chains on the CPU. Parameters, scores and likelihoods are always those of f32 weights.
    pub enum Precision {
        /// 16-bit fixed point wherever no sum can overflow and the rounding is harmless, and otherwise f32.
        Auto,
        /// Always f32.
        F32,
    }
}

/// Where the model's expectation in the gradient comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ModelTerm {
    #[default]
    Chains,
    /// Missing cells are then summed out exactly too, where that is affordable.
    Exact,
    /// There is none: the data's sums give the next parameters in closed form, as in EM.
    Maximized,
}

choices! {
    /// Where chains and updates run.
    pub enum Device {
        /// On the machine's own cores.
        Cpu,
        /// On its most capable GPU, which takes RBMs on binary and categorical columns. The environment variable
        /// `WGPU_ADAPTER_NAME` picks another, by part of its name.
        Gpu,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rising_steps_give_each_count_an_equal_share() {
        let steps: Steps = "2..4".parse().unwrap();
        assert_eq!((0..6).map(|update| steps.at(update, 6)).collect::<Vec<_>>(), [2, 2, 3, 3, 4, 4]);
        assert_eq!(Steps::fixed(7).at(5, 6), 7);
        assert!(["0", "5..2", "1..", "many"].iter().all(|text| text.parse::<Steps>().is_err()));
    }
}
