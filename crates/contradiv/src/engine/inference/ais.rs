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
/// The pilot aims at about half this interval, for a hundred chains. It can miss a rare chain that strays far, so a wider
/// result is tried again too, but only within the usual work.
const WANTED_INTERVAL: f64 = 0.1;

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
        if options.temperatures.is_some() || are_too_few(chains) || !deserves_more_rungs(&found, chains, rungs, budget)
        {
            return Ok(found);
        }
        ladder = ladder.with_rungs(GROWTH * rungs);
    }
}

fn deserves_more_rungs(found: &LogZ, chains: usize, rungs: usize, budget: Budget) -> bool {
    let may_exceed = budget.may_grow && found.why_unreliable().is_some();
    let spare = (if may_exceed { MOST_GROWTH } else { 1 } * affordable(budget)) as f64 / rungs as f64;
    let (width, wanted) = (found.high - found.low, WANTED_INTERVAL * (100.0 / chains as f64).sqrt());
    // The interval narrows at best in proportion to the rungs, so a very wide one is not worth another try.
    spare >= GROWTH as f64 && (may_exceed || width > wanted) && width <= spare * WIDEST_INTERVAL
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::budgets::ANNEALING_WORK;

    #[test]
    fn only_an_unreliable_result_gets_more_than_the_usual_work() {
        let budget = Budget { step_work: ANNEALING_WORK / 1e6, share: 1.0, may_grow: true };
        assert_eq!(affordable(budget), 10_000);
        // One chain in a hundred ends with a far greater weight than the others.
        let is_retried = |stray: f64, rungs: usize| {
            let mut forward = [0.0; 100];
            forward[0] = stray;
            deserves_more_rungs(&from_weights(0.0, &forward, &[0.0; 100], rungs), 100, rungs, budget)
        };
        assert_eq!([0.5, 3.0, 4.0].map(|stray| is_retried(stray, 1000)), [false, true, true]);
        assert_eq!([0.5, 3.0, 4.0].map(|stray| is_retried(stray, 5000)), [false, false, true]);
        assert!(!is_retried(4.0, 20_000));
    }
}
