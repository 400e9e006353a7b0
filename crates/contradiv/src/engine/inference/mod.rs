//! log Z, and how far to trust it.

pub(crate) mod anneal;
pub(crate) mod completer;
pub(crate) mod ladder;
mod lengths;
mod line_completer;
mod pilot;
pub(crate) mod row_completer;

use contradiv_kernels::Key;
use serde::Serialize;

use self::{
    anneal::{Direction, effective_chains, log_mean_weight, log_sum_at_bottom},
    row_completer::RowCompleter,
};
use crate::{
    data::dataset::Dataset,
    engine::{
        backend::Backend,
        context::Context,
        exact::Exact,
        plan::{Plan, needs::Needs},
    },
    model::{
        field::factorial::Independent,
        product::Product,
        settings::{Device, Precision},
    },
    support::{
        error::{Error, Result},
        estimate::Estimate,
        options::{choices, options},
        random::{Purpose, Random},
    },
};

const DEFAULT_CHAINS: usize = 100;
/// The widest interval, in nats, at which the two directions still agree.
const WIDEST_INTERVAL: f64 = 1.0;
/// A doubtful annealing is tried again with this many times the rungs, up to `MOST_GROWTH` times the usual work.
const GROWTH: usize = 3;
const MOST_GROWTH: usize = 4;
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
        /// The arithmetic of an RBM's chains.
        precision: Precision,
        /// Where the chains run: on the CPU by default.
        device: Device,
    } and {
        share: Option<f64>,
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

/// What annealing leads to, from where, and through which earlier products.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) product: &'a Product,
    pub(crate) reference: &'a Independent,
    pub(crate) trajectory: &'a [Product],
}

/// What one annealing may cost.
#[derive(Clone, Copy)]
struct Budget {
    /// That of one step of one chain.
    step_work: f64,
    /// Its share of what a product usually gets.
    share: f64,
    /// Whether a doubtful result may be followed by a longer try.
    may_grow: bool,
}

impl LogZOptions {
    /// The same, with this share of the usual work.
    pub(crate) fn scaled(&self, share: f64) -> Self {
        Self { share: Some(share * self.share()), ..self.clone() }
    }

    fn share(&self) -> f64 {
        self.share.unwrap_or(1.0)
    }
}

impl LogZ {
    /// log Z for each row of `data`, which differs only between lines of different lengths, and its mean over the rows.
    ///
    /// The reverse chains start at `starts`, some of the rows. They decide the interval and the verdict, but not the value.
    pub(crate) fn find(
        target: Target<'_>,
        data: &Dataset,
        starts: &[usize],
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<(Vec<f64>, Self)> {
        let Target { product, reference, .. } = target;
        let is_in =
            |value: Option<usize>, low: usize, high: usize| value.is_none_or(|value| (low..=high).contains(&value));
        if !is_in(options.temperatures, 1, 10_000_000) || !is_in(options.chains, 2, 100_000) {
            return Err(Error::options("--temperatures must be from 1 to 10000000, and --chains from 2 to 100000"));
        }
        let plan = Plan::new(product, Needs { precision: options.precision, ..Needs::default() })?
            .on(options.device, context)?;
        if !product.layout().is_lines() {
            let log_z = Self::of_rows(&plan, target, data, starts, options, context)?;
            return Ok((vec![log_z.estimate.value; data.len()], log_z));
        }
        let by_length = Self::by_length(product, reference, data, options, context)?;
        let of_row = |row: usize| &by_length[by_length.partition_point(|(length, _)| *length < data.length(row))].1;
        let terms: Vec<_> =
            (0..data.len()).map(|row| (f64::from(data.weight(row)) / data.len() as f64, of_row(row))).collect();
        Ok((terms.iter().map(|(_, log_z)| log_z.estimate.value).collect(), Self::combined(&terms)))
    }

    fn of_rows(
        plan: &Plan,
        Target { product, reference, trajectory }: Target<'_>,
        data: &Dataset,
        starts: &[usize],
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let sum = match options.method {
            None => Exact::whole_within(product, options.share()),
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
        if let Some(sum) = sum {
            if plan.is_accelerated() {
                context.note("log Z needs no annealing, so the GPU is not used");
            }
            return Ok(Self::summed(sum.log_sum(), sum.quadrature_error()));
        }
        let start = |backend: &mut (dyn Backend + 'static), picks: &[f64], key, context: &mut Context<'_>| {
            let rows: Vec<usize> = picks.iter().map(|share| starts[(share * starts.len() as f64) as usize]).collect();
            let completed =
                RowCompleter::new(product, reference, context.chosen_seed())?.completed(data, &rows, context)?;
            backend.set_chains(&completed, &(0..rows.len()).collect::<Vec<_>>(), key);
            Ok(())
        };
        let (bottom, key) =
            (log_sum_at_bottom(product, reference, None), Purpose::Partition.key(context.chosen_seed()));
        let (mut backend, step_work) =
            plan.along(trajectory, product, reference, options.chains.unwrap_or(DEFAULT_CHAINS));
        let budget = Budget {
            step_work,
            share: options.share(),
            may_grow: options.temperatures.is_none() && options.share() > 0.25,
        };
        Self::anneal(&mut *backend, bottom, budget, start, options, key, context)
    }

    /// Only a quadrature has an error.
    fn summed(value: f64, error: Option<f64>) -> Self {
        let method = if error.is_some() { LogZMethod::Quadrature } else { LogZMethod::Exact };
        let error = error.unwrap_or(0.0);
        Self { method, estimate: Estimate { value, error }, low: value - error, high: value + error, annealing: None }
    }

    /// A weighted sum. Its terms may share their errors, so those add up in full.
    pub(crate) fn combined(terms: &[(f64, &Self)]) -> Self {
        let sum =
            |part: &dyn Fn(f64, &Self) -> f64| terms.iter().map(|&(weight, term)| weight * part(weight, term)).sum();
        let annealed = || terms.iter().filter_map(|(_, term)| term.annealing.as_ref());
        let way =
            |pick: fn(&Annealing) -> f64| sum(&|_, term| term.annealing.as_ref().map_or(term.estimate.value, pick));
        let annealing = annealed().max_by_key(|annealing| annealing.temperatures).map(|longest| Annealing {
            forward: way(|annealing| annealing.forward),
            reverse: way(|annealing| annealing.reverse),
            effective_chains: annealed().map(|annealing| annealing.effective_chains).fold(f64::INFINITY, f64::min),
            ..longest.clone()
        });
        Self {
            method: if annealing.is_some() { LogZMethod::Ais } else { terms[0].1.method },
            estimate: Estimate {
                value: sum(&|_, term| term.estimate.value),
                error: sum(&|weight, term| weight.signum() * term.estimate.error),
            },
            low: sum(&|weight, term| if weight > 0.0 { term.low } else { term.high }),
            high: sum(&|weight, term| if weight > 0.0 { term.high } else { term.low }),
            annealing,
        }
    }

    /// `bottom` is the log of the sum at beta 0. `start` puts the reverse chains at the rows that uniform numbers pick.
    fn anneal<B: Backend + ?Sized>(
        backend: &mut B,
        bottom: f64,
        budget: Budget,
        start: impl Fn(&mut B, &[f64], Key, &mut Context<'_>) -> Result<()>,
        options: &LogZOptions,
        key: Key,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let chains = options.chains.unwrap_or(DEFAULT_CHAINS);
        let mut ladder = pilot::fit_ladder(backend, budget, options.temperatures, key.at(0), context)?;
        loop {
            let (rungs, key) = (ladder.rungs, key.at(ladder.rungs as u64));
            backend.draw_chains(chains, key.at(1));
            let report = |context: &mut Context<'_>, done| context.progress("annealing", done, 2 * rungs);
            let up = anneal::walk_together(backend, chains, ladder.steps(Direction::Up, key.at(2)), context, report)?;

            let mut random = Random::new(key.at(3));
            start(backend, &(0..chains).map(|_| random.uniform()).collect::<Vec<_>>(), key.at(4), context)?;
            let report = |context: &mut Context<'_>, done| context.progress("annealing", rungs + done, 2 * rungs);
            let down =
                anneal::walk_together(backend, chains, ladder.steps(Direction::Down, key.at(5)), context, report)?;

            let found = Self::from_weights(bottom, &up, &down, rungs);
            // The interval narrows at best in proportion to the rungs, so a very wide one is not worth another try.
            let spare = (MOST_GROWTH * pilot::affordable(budget)) as f64 / rungs as f64;
            if !budget.may_grow
                || are_too_few(chains)
                || found.doubt().is_none()
                || spare < GROWTH as f64
                || found.high - found.low > spare * WIDEST_INTERVAL
            {
                return Ok(found);
            }
            ladder = ladder.with_rungs(GROWTH * rungs);
        }
    }

    fn from_weights(bottom: f64, up: &[f64], down: &[f64], temperatures: usize) -> Self {
        let (forward, reverse) = (log_mean_weight(up), Estimate::mean(down));
        let forward = Estimate { value: bottom + forward.value, ..forward };
        // The mean of the logs, since a mean of the weights would drown the rows in a mode that annealing missed.
        let reverse = Estimate { value: bottom - reverse.value, ..reverse };
        let ends = |sign: f64| [forward, reverse].map(|end| end.value + sign * 2.0 * end.error).into_iter();
        Self {
            method: LogZMethod::Ais,
            estimate: forward,
            low: ends(-1.0).fold(f64::INFINITY, f64::min),
            high: ends(1.0).fold(f64::NEG_INFINITY, f64::max),
            annealing: Some(Annealing {
                forward: forward.value,
                reverse: reverse.value,
                effective_chains: effective_chains(up),
                chains: up.len(),
                temperatures,
            }),
        }
    }

    /// Why the value cannot be trusted, and what to try, if it cannot.
    pub(crate) fn doubt(&self) -> Option<String> {
        let Annealing { forward, reverse, effective_chains, chains, temperatures } = self.annealing.clone()?;
        let (width, more) = (self.high - self.low, 10 * temperatures);
        if width > WIDEST_INTERVAL || width.is_nan() {
            Some(format!(
                "log Z is not reliable: annealing gives {forward:.2} forwards and {reverse:.2} in reverse, in an interval of \
                 {width:.1} nats; try --temperatures {more}. If the gap stays, the model has modes that its chains cannot \
                 cross, and --method ptt trains one that they can"
            ))
        } else if are_too_few(chains) {
            Some(format!(
                "log Z is not reliable: {chains} chains are too few to check it; try --chains {DEFAULT_CHAINS}"
            ))
        } else if effective_chains < FEWEST_EFFECTIVE_CHAINS {
            Some(format!(
                "log Z is not reliable: its {chains} chains are worth only {effective_chains:.1}; \
                 try --temperatures {more}, or more --chains"
            ))
        } else {
            None
        }
    }
}

/// Whether no number of rungs could make so many chains worth enough.
fn are_too_few(chains: usize) -> bool {
    chains as f64 <= FEWEST_EFFECTIVE_CHAINS
}
