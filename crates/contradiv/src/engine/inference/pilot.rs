//! Short runs that decide where a ladder's rungs go and how many it needs. Their weights are then thrown away, so the
//! estimate of Z stays unbiased.

use contradiv_kernels::Key;

use super::{
    anneal::anneal_across_ranks,
    ladder::{Direction, Ladder, SEGMENTS},
};
use crate::{
    engine::{backend::Backend, context::Context},
    support::{
        budgets::{ANNEALING_WORK, EXPENSIVE_ANNEALING_STEP_WORK},
        error::Result,
        estimate::Estimate,
    },
};

const CHAINS: usize = 100;
/// The variance of the log weights that the number of rungs aims for.
const TARGET_VARIANCE: f64 = 0.01;
const FEWEST_RUNGS: usize = 1000;
const MOST_RUNGS: usize = 100_000;

/// What one annealing may cost.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// That of one step of one chain.
    pub(super) step_work: f64,
    /// Its share of what a product usually gets.
    pub(super) share: f64,
    /// Whether an unreliable result may be followed by a try that takes more than the usual work.
    pub(super) may_grow: bool,
}

/// One of several annealings, or one whose rungs are dear, may be shorter than usual.
fn fewest(budget: Budget) -> usize {
    if budget.share < 1.0 || budget.step_work > EXPENSIVE_ANNEALING_STEP_WORK {
        FEWEST_RUNGS / 10
    } else {
        FEWEST_RUNGS
    }
}

pub(super) fn affordable(budget: Budget) -> usize {
    let most = (budget.share.min(1.0) * MOST_RUNGS as f64) as usize;
    ((budget.share * ANNEALING_WORK / (budget.step_work * CHAINS as f64)) as usize).min(most).max(fewest(budget))
}

/// The backend's chains are replaced.
pub(super) fn fit_ladder(
    backend: &mut (impl Backend + ?Sized),
    budget: Budget,
    given_rungs: Option<usize>,
    key: Key,
    context: &mut Context<'_>,
) -> Result<Ladder> {
    let (fewest, affordable) = (fewest(budget), affordable(budget));
    let (mut ladder, mut rungs) = (Ladder::even(0), given_rungs.unwrap_or(fewest));
    // The second run is longer and better spaced, so it sees the slow mixing that the first passes over.
    for round in 0..2 {
        let in_segment = (round as usize * rungs / (10 * SEGMENTS)).max(fewest / 100);
        ladder = ladder.with_rungs(in_segment * SEGMENTS);
        backend.draw_chains(CHAINS, key.at(2 * round));
        let mut steps = ladder.steps(Direction::Forward, key.at(2 * round + 1));
        let anneal_segment = |segment: usize| {
            let report = |context: &mut Context<'_>, done| {
                context.progress("spacing the temperatures", segment * in_segment + done, ladder.rungs)
            };
            anneal_across_ranks(backend, CHAINS, steps.by_ref().take(in_segment), context, report)
        };
        let changes = (0..SEGMENTS).map(anneal_segment).collect::<Result<Vec<_>>>()?;
        let log_weights: Vec<f64> =
            (0..CHAINS).map(|chain| changes.iter().map(|changes| changes[chain]).sum()).collect();
        // The variance falls as one over the rungs.
        let variance = Estimate::variance(&log_weights);
        let wanted = (ladder.rungs as f64 * variance / TARGET_VARIANCE) as usize;
        rungs = given_rungs.unwrap_or(wanted.clamp(fewest, affordable) / fewest * fewest);
        ladder = ladder.refitted(&changes);
    }
    Ok(ladder.with_rungs(rungs))
}
