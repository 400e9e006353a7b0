//! log Z by annealed importance sampling, checked by annealing in reverse from rows of the data.

use contradiv_kernels::Key;

use super::{
    anneal::{anneal_across_ranks, effective_chains, log_mean_weight},
    ladder::Direction,
    log_z::{Annealing, LogZ, LogZMethod, LogZOptions, WIDEST_INTERVAL, are_too_few},
    pilot::{Budget, affordable, fit_ladder},
};
use crate::{
    engine::{backend::Backend, context::Context},
    support::{error::Result, estimate::Estimate, random::Random},
};

/// An unreliable annealing is tried again with this many times the rungs, up to `MOST_GROWTH` times the usual work.
const GROWTH: usize = 3;
const MOST_GROWTH: usize = 4;

/// `initial_log_z` is that at beta 0. `start` puts the reverse chains at the rows that uniform numbers pick.
pub(super) fn anneal_both_ways<B: Backend + ?Sized>(
    backend: &mut B,
    initial_log_z: f64,
    budget: Budget,
    start: impl Fn(&mut B, &[f64], Key, &mut Context<'_>) -> Result<()>,
    options: &LogZOptions,
    key: Key,
    context: &mut Context<'_>,
) -> Result<LogZ> {
    let chains = options.chain_count();
    let mut ladder = fit_ladder(backend, budget, options.temperatures, key.at(0), context)?;
    loop {
        let (rungs, key) = (ladder.rungs, key.at(ladder.rungs as u64));
        backend.draw_chains(chains, key.at(1));
        let report = |context: &mut Context<'_>, done| context.progress("annealing", done, 2 * rungs);
        let forward_log_weights =
            anneal_across_ranks(backend, chains, ladder.steps(Direction::Forward, key.at(2)), context, report)?;

        let mut random = Random::new(key.at(3));
        start(backend, &(0..chains).map(|_| random.uniform()).collect::<Vec<_>>(), key.at(4), context)?;
        let report = |context: &mut Context<'_>, done| context.progress("annealing", rungs + done, 2 * rungs);
        let reverse_log_weights =
            anneal_across_ranks(backend, chains, ladder.steps(Direction::Reverse, key.at(5)), context, report)?;

        let found = from_weights(initial_log_z, &forward_log_weights, &reverse_log_weights, rungs);
        // The interval narrows at best in proportion to the rungs, so a very wide one is not worth another try.
        let spare = (MOST_GROWTH * affordable(budget)) as f64 / rungs as f64;
        if !budget.may_grow
            || are_too_few(chains)
            || found.why_unreliable().is_none()
            || spare < GROWTH as f64
            || found.high - found.low > spare * WIDEST_INTERVAL
        {
            return Ok(found);
        }
        ladder = ladder.with_rungs(GROWTH * rungs);
    }
}

fn from_weights(
    initial_log_z: f64,
    forward_log_weights: &[f64],
    reverse_log_weights: &[f64],
    temperatures: usize,
) -> LogZ {
    let (forward, reverse) = (log_mean_weight(forward_log_weights), Estimate::mean(reverse_log_weights));
    let forward = Estimate { value: initial_log_z + forward.value, ..forward };
    // The mean of the logs, since a mean of the weights would drown the rows in a mode that annealing missed.
    let reverse = Estimate { value: initial_log_z - reverse.value, ..reverse };
    let ends = |sign: f64| [forward, reverse].map(|end| end.value + sign * 2.0 * end.error).into_iter();
    LogZ {
        method: LogZMethod::Ais,
        estimate: forward,
        low: ends(-1.0).fold(f64::INFINITY, f64::min),
        high: ends(1.0).fold(f64::NEG_INFINITY, f64::max),
        annealing: Some(Annealing {
            forward: forward.value,
            reverse: reverse.value,
            effective_chains: effective_chains(forward_log_weights),
            chains: forward_log_weights.len(),
            temperatures,
        }),
    }
}
