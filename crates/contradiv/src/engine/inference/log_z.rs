//! log Z, the options for finding it, and how far to trust it.

use serde::Serialize;

use crate::{
    model::{
        field::factorial::Independent,
        product::Product,
        settings::{
            hardware::{Device, Precision},
            method::Method,
        },
    },
    support::{
        estimate::Estimate,
        message::{Message, message},
        options::{choices, options},
    },
};

const DEFAULT_CHAINS: usize = 100;
/// The widest interval, in nats, at which the two directions still agree.
pub(super) const WIDEST_INTERVAL: f64 = 1.0;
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

impl LogZOptions {
    /// The same, with this share of the usual work.
    pub(crate) fn scaled(&self, share: f64) -> Self {
        Self { share: Some(share * self.share()), ..self.clone() }
    }

    pub(super) fn share(&self) -> f64 {
        self.share.unwrap_or(1.0)
    }

    pub(super) fn chain_count(&self) -> usize {
        self.chains.unwrap_or(DEFAULT_CHAINS)
    }
}

impl LogZ {
    /// Only a quadrature has an error.
    pub(super) fn summed(value: f64, error: Option<f64>) -> Self {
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

    /// Why the value cannot be trusted, and what to try, if it cannot.
    pub(crate) fn why_unreliable(&self) -> Option<Message> {
        let Annealing { forward, reverse, effective_chains, chains, temperatures } = self.annealing.clone()?;
        let (width, more) = (self.high - self.low, 10 * temperatures);
        if width > WIDEST_INTERVAL || width.is_nan() {
            Some(message!(
                "log Z is not reliable: annealing gives {forward:.2} forwards and {reverse:.2} in reverse, in an interval of \
                 {width:.1} nats; try {}. If the gap stays, the model has modes that its chains cannot \
                 cross, and {} trains one that they can",
                [Temperatures = more],
                [Method = Method::Ptt]
            ))
        } else if are_too_few(chains) {
            Some(message!(
                "log Z is not reliable: {chains} chains are too few to check it; try {}",
                [Chains = DEFAULT_CHAINS]
            ))
        } else if effective_chains < FEWEST_EFFECTIVE_CHAINS {
            Some(message!(
                "log Z is not reliable: its {chains} chains are worth only {effective_chains:.1}; \
                 try {}, or more {}",
                [Temperatures = more],
                [Chains]
            ))
        } else {
            None
        }
    }
}

/// Whether no number of rungs could make so many chains worth enough.
pub(super) fn are_too_few(chains: usize) -> bool {
    chains as f64 <= FEWEST_EFFECTIVE_CHAINS
}
