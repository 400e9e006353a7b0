//! log Z, and how far to trust it.

mod anneal;
mod gaps;
mod ladder;
mod pilot;

use serde::Serialize;

pub(crate) use self::{
    anneal::{Direction, log_mean_weight, log_sum_at_bottom, walk},
    gaps::Gaps,
    ladder::Ladder,
};
use crate::{
    data::Dataset,
    error::{Error, Result},
    exact::Exact,
    field::Independent,
    host::{Context, Device},
    numeric::Estimate,
    options::{choices, options},
    plan::{Needs, Plan},
    product::Product,
    random::{Purpose, Random},
};

const DEFAULT_CHAINS: usize = 100;
/// The widest gap, in nats, at which the two directions still agree.
const WIDEST_GAP: f64 = 1.0;
/// With fewer effective chains, the forward estimate's error is itself unknown.
const FEWEST_EFFECTIVE_CHAINS: f64 = 10.0;

choices! {
    /// How log Z is found.
    pub enum LogZMethod {
        /// In closed form, or by listing every state of the smaller layer.
        Exact,
        /// By quadrature over one or two real columns, refined until it moves by less than 0.001.
        Quadrature,
        /// By annealed importance sampling, checked by annealing in reverse.
        Ais,
    }
}

options! {
    /// How to find log Z. By default it is exact if that takes seconds, and otherwise annealed.
    pub struct LogZOptions {
        /// Forces a method.
        method: LogZMethod,
        /// The rungs between the independent model and the product. By default a short pilot run decides.
        temperatures: usize,
        /// The chains in each direction: 100 by default.
        chains: usize,
        /// Where the chains run: on the CPU by default.
        device: Device,
    }
}

/// What annealing found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Annealing {
    /// log Z from the independent model upwards. When wrong it is too low, which flatters the likelihood.
    pub forward: f64,
    /// log Z from rows of the data downwards. It tends to be too high.
    pub reverse: f64,
    /// How many equally weighted chains the forward ones are worth.
    pub effective_chains: f64,
    /// The chains in each direction.
    pub chains: usize,
    /// The rungs of the ladder.
    pub temperatures: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct LogZ {
    pub(crate) method: LogZMethod,
    pub(crate) estimate: Estimate,
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) annealing: Option<Annealing>,
}

impl LogZ {
    /// The reverse chains start at rows of `data`. They decide the interval and the verdict, but not the value.
    pub(crate) fn find(
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let is_in =
            |value: Option<usize>, low: usize, high: usize| value.is_none_or(|value| (low..=high).contains(&value));
        if !is_in(options.temperatures, 1, 10_000_000) || !is_in(options.chains, 2, 100_000) {
            return Err(Error::options("--temperatures must be from 1 to 10000000, and --chains from 2 to 100000"));
        }
        let plan = Plan::new(product, Needs::default())?.on(options.device, context)?;
        let sum = match options.method {
            None => Exact::whole(product),
            Some(LogZMethod::Ais) => None,
            Some(LogZMethod::Exact) => Some(Exact::whole(product).ok_or_else(|| {
                Error::options("the model has no closed form, and too many states for an exact log Z; use --log-z ais")
            })?),
            Some(LogZMethod::Quadrature) => Some(Exact::whole_by_quadrature(product).ok_or_else(|| {
                Error::options(
                    "quadrature needs one or two real columns and few others, and must settle; use --log-z ais",
                )
            })?),
        };
        let Some(sum) = sum else { return Self::anneal(&plan, product, reference, data, options, context) };
        if plan.is_accelerated() {
            context.note("log Z needs no annealing, so the GPU is not used");
        }
        let (value, error) = (sum.log_sum(), sum.quadrature_error());
        let method = if error.is_some() { LogZMethod::Quadrature } else { LogZMethod::Exact };
        let error = error.unwrap_or(0.0);
        Ok(Self {
            method,
            estimate: Estimate { value, error },
            low: value - error,
            high: value + error,
            annealing: None,
        })
    }

    fn anneal(
        plan: &Plan,
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let key = Purpose::Partition.key(context.chosen_seed());
        let (mut backend, chains) = (plan.backend(product, reference), options.chains.unwrap_or(DEFAULT_CHAINS));
        let ladder =
            pilot::fit_ladder(&mut *backend, plan.step_work(product), options.temperatures, key.at(0), context)?;
        let rungs = ladder.rungs;
        backend.draw_chains(chains, key.at(1));
        let report = |done| context.progress("annealing", done, 2 * rungs);
        let up = walk(&mut *backend, chains, ladder.rises(Direction::Up, key.at(2)), report)?;

        let mut random = Random::new(key.at(3));
        let rows: Vec<usize> = (0..chains).map(|_| random.below(data.len())).collect();
        let starts = Gaps::new(product, reference, context.chosen_seed())?.completed(data, &rows, context)?;
        backend.set_chains(&starts, &(0..chains).collect::<Vec<_>>(), key.at(4));
        let report = |done| context.progress("annealing", rungs + done, 2 * rungs);
        let down = walk(&mut *backend, chains, ladder.rises(Direction::Down, key.at(5)), report)?;

        let bottom = log_sum_at_bottom(product, reference, None);
        let (forward, reverse) = (log_mean_weight(&up), Estimate::mean(&down));
        let forward = Estimate { value: bottom + forward.value, ..forward };
        // The mean of the logs, since a mean of the weights would drown the rows in a mode that annealing missed.
        let reverse = Estimate { value: bottom - reverse.value, ..reverse };
        let ends = |sign: f64| [forward, reverse].map(|end| end.value + sign * 2.0 * end.error).into_iter();
        Ok(Self {
            method: LogZMethod::Ais,
            estimate: forward,
            low: ends(-1.0).fold(f64::INFINITY, f64::min),
            high: ends(1.0).fold(f64::NEG_INFINITY, f64::max),
            annealing: Some(Annealing {
                forward: forward.value,
                reverse: reverse.value,
                effective_chains: anneal::effective_chains(&up),
                chains,
                temperatures: rungs,
            }),
        })
    }

    /// Why the value cannot be trusted, and what to try, if it cannot.
    pub(crate) fn doubt(&self) -> Option<String> {
        let Annealing { forward, reverse, effective_chains, chains, temperatures } = self.annealing.clone()?;
        let (gap, more) = ((reverse - forward).abs(), 10 * temperatures);
        if gap <= WIDEST_GAP && effective_chains >= FEWEST_EFFECTIVE_CHAINS {
            None
        } else if gap <= WIDEST_GAP {
            Some(format!(
                "log Z is not reliable: its {chains} chains are worth only {effective_chains:.1}; \
                 try --temperatures {more}, or more --chains"
            ))
        } else {
            Some(format!(
                "log Z is not reliable: annealing gives {forward:.2} forwards and {reverse:.2} in reverse; try \
                 --temperatures {more}, and if the gap stays, the model has modes that its chains cannot cross"
            ))
        }
    }
}
