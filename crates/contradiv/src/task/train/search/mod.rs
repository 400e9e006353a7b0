//! Choosing the open settings by their likelihood on held-out rows.
//!
//! Each family gets one short run, and those far behind are dropped. The others have their settings moved one at a time, by
//! fixed factors, for as long as that helps. Last the run is made longer, for as long as that helps.

mod coordinate_search;
mod families;
pub(super) mod held_out;
mod setting_changes;
mod trial_result;
pub(super) mod trial_runner;

use self::{
    coordinate_search::{CoordinateSearch, SHORT_LENGTH},
    setting_changes::{SHORT_CD_STEPS, switch_to_cd},
    trial_result::TrialResult,
    trial_runner::{SearchAborted, TrialRunner},
};
use crate::{
    data::{
        dataset::{Dataset, hash::fingerprint},
        schema::Schema,
        table::Table,
    },
    engine::context::Context,
    model::{Model, checkpoint::CheckpointState, expert::spec::ExpertSpec, settings::method::Method},
    support::{
        budgets::{SEARCH_RUNS, TRAINING_WORK},
        error::counted,
    },
    task::train::{defaults, options::TrainOptions, request::TrainRequest},
};

/// A family is dropped if its first gain is below this share of the best so far.
const LEAST_SHARE_OF_BEST: f64 = 0.9;
/// The most that a model in doubt loses against another family, as a share of its gain.
const MOST_DISCOUNT: f64 = 0.1;
/// Many settings are tried, so the best must beat the independent model by this many standard errors, and by this many
/// nats on all the held-out rows together.
const LEAST_STANDARD_ERRORS: f64 = 2.5;
const LEAST_TOTAL_NATS: f64 = 4.0;

/// The options for the final run, its length, and the best model so far. `earlier` is what a checkpoint of the search knew.
pub(super) fn search(
    table: &Table,
    schema: &Schema,
    data: &Dataset,
    earlier: Option<CheckpointState>,
    request: TrainRequest<'_>,
    context: &mut Context<'_>,
) -> Result<(TrainOptions, f64, Option<Model>), SearchAborted> {
    let rows = held_out::hold_out(table, schema, data, request.options, context)?;
    let fingerprint = fingerprint(data) ^ fingerprint(&rows[1]).rotate_left(1);
    let earlier =
        earlier.filter(|earlier| earlier.data == fingerprint).and_then(|earlier| earlier.trials).unwrap_or_default();
    if !earlier.is_empty() {
        context.note(format!("resuming the search after {}", counted(earlier.len(), "trial")));
    }
    let mut runner = TrialRunner::new(schema, rows, request, &context.ranks, earlier, fingerprint);
    let (options, length) = choose_options(&mut runner, request.options, context)?;
    Ok((options, length, runner.into_best()))
}

fn choose_options(
    runner: &mut TrialRunner<'_>,
    given: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<(TrainOptions, f64), SearchAborted> {
    let length = defaults::length(given);
    runner.set_budget(SEARCH_RUNS * length * TRAINING_WORK);
    let mut first_trials = Vec::new();
    let may_merge = given.experts.is_empty() && given.merge_exclusive.is_none() && runner.has_exclusive_columns();
    for experts in families::candidates(runner, given) {
        let options = TrainOptions { experts, ..given.clone() };
        let mut first = first_trial(runner, given, &options, length, context)?;
        if may_merge {
            let merged = first_trial(runner, given, &options.merge_exclusive(true), length, context)?;
            first = first.into_iter().chain(merged).max_by(|a, b| a.gain.value.total_cmp(&b.gain.value));
        }
        first_trials.extend(first);
    }
    // On discrete rows an RBM's first run says little, since it gains far more from tuning than a mixture does.
    let is_discrete = runner.rows().layout().real_slots().is_empty();
    let is_favored = |trial: &TrialResult| is_discrete && trial.settings.method != Method::Em;
    first_trials.sort_by(|a, b| is_favored(b).cmp(&is_favored(a)).then(b.gain.value.total_cmp(&a.gain.value)));

    let (mut search, mut best) = (CoordinateSearch { runner, given, length }, None::<TrialResult>);
    for first in first_trials {
        let threshold = best.as_ref().map(|best| {
            discounted_gain(best, search.runner) - (1.0 - LEAST_SHARE_OF_BEST) * search.runner.margin(best)
        });
        if threshold.is_none_or(|threshold| first.gain.value > threshold) {
            let tuned = search.tune(first, context)?;
            best = best
                .filter(|best| discounted_gain(best, search.runner) >= discounted_gain(&tuned, search.runner))
                .or(Some(tuned));
        }
    }
    let Some(mut best) = best else { return Ok((given.clone(), length)) };
    let least = (LEAST_STANDARD_ERRORS * best.gain.error).max(LEAST_TOTAL_NATS / search.runner.held_out_rows() as f64);
    if given.experts.is_empty() && search.runner.is_comparable() && best.gain.value <= least {
        context.note("no model was clearly better than independent columns on the held-out rows");
        return Ok((TrainOptions { experts: vec![ExpertSpec::bernoulli(0)], ..given.clone() }, length));
    }
    search.runner.reserve(0.0);
    let longer = (best.length > SHORT_LENGTH * length).then(|| best.options.clone());
    search.accept_if_better(&mut best, longer, length, context)?;
    Ok((best.options, best.length))
}

/// A trial's gain against another family. Its samples are in doubt if its likelihood is, or if it was trained by CD, which does
/// not learn the modes' masses. Either costs it the width of its log Z's interval. With both, annealing may have missed
/// whole modes, so the width says too little.
fn discounted_gain(trial: &TrialResult, runner: &TrialRunner<'_>) -> f64 {
    let most = MOST_DISCOUNT * runner.margin(trial);
    let discount = match (trial.is_reliable(), trial.settings.method == Method::Cd) {
        (true, false) => 0.0,
        (false, true) => most,
        _ => trial.interval_width.min(most),
    };
    trial.gain.value - discount
}

/// A short run, by CD if the usual method fails.
fn first_trial(
    runner: &mut TrialRunner<'_>,
    given: &TrainOptions,
    options: &TrainOptions,
    length: f64,
    context: &mut Context<'_>,
) -> Result<Option<TrialResult>, SearchAborted> {
    match (runner.run(options, SHORT_LENGTH * length, context)?, switch_to_cd(given, options, SHORT_CD_STEPS)) {
        (None, Some(with_cd)) => runner.run(&with_cd, SHORT_LENGTH * length, context),
        (first, _) => Ok(first),
    }
}
