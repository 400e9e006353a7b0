//! Choosing the open settings by their likelihood on held-out rows.
//!
//! Each family gets one short run, and those far behind are dropped. The others have their settings moved one at a time, by
//! fixed factors, for as long as that helps. Last the run is made longer, for as long as that helps.

mod families;
pub(crate) mod held_out;
pub(crate) mod trial_runner;

use self::trial_runner::{Halt, TrialRunner};
use crate::{
    data::{
        dataset::{Dataset, hash::fingerprint},
        schema::Schema,
        table::Table,
    },
    engine::context::Context,
    model::{
        Model,
        checkpoint::CheckpointState,
        expert::spec::ExpertSpec,
        settings::{Method, Sampler, Settings, Steps},
    },
    support::{
        budgets::{SEARCH_RUNS, TRAINING_WORK},
        error::counted,
        estimate::Estimate,
    },
    task::train::{defaults, options::TrainOptions, training_loop::Request},
};

/// The lengths of the runs, as shares of the longest.
const SHORT: f64 = 1.0 / 12.0;
const MIDDLE: f64 = 1.0 / 3.0;
/// The part of the search's budget that is kept for the longest trial, in runs of that length.
const LONGEST: f64 = 1.45;
/// A family is dropped if its first gain is below this share of the best so far.
const CONTENDER: f64 = 0.9;
/// Against another family, a model whose likelihood is in doubt loses this share of its gain, since its samples are too.
const DOUBT: f64 = 0.1;
/// Many settings are tried, so the best must beat the independent model by this many standard errors, and by this many
/// nats on all the held-out rows together.
const CONVINCING: [f64; 2] = [2.5, 4.0];
const MOST_MOVES: usize = 4;
/// The steps of chains that start at rows, in short runs and in longer ones.
const ANCHORED_STEPS: [u32; 2] = [10, 25];

/// A run that has been made.
#[derive(Clone)]
pub(super) struct Trial {
    /// What was set for it.
    options: TrainOptions,
    length: f64,
    settings: Settings,
    /// Its held-out likelihood less the independent model's.
    gain: Estimate,
    is_reliable: bool,
}

/// One setting multiplied by a factor, unless the user set it or it has no use.
type Move = fn(&TrainOptions, &Trial, f64) -> Option<TrainOptions>;

const PENALTY: Move = |given, Trial { options, settings, .. }, factor| {
    let scaled = |penalty: f64| defaults::two_digits(factor * penalty);
    let (l1, l2) = (given.l1.unwrap_or(scaled(settings.l1)), given.l2.unwrap_or(scaled(settings.l2)));
    ((l1, l2) != (settings.l1, settings.l2)).then(|| options.clone().l1(l1).l2(l2))
};

const RATE: Move = |given, Trial { options, settings, .. }, factor| {
    let has_rate = given.rate.is_none() && settings.method != Method::Em && settings.epochs > 0;
    has_rate.then(|| options.clone().rate(defaults::two_digits(factor * settings.rate)))
};

const SIZE: Move = |given, Trial { options, settings, .. }, factor| {
    let (last, others) = options.experts.split_last().filter(|_| given.experts.is_empty() && settings.epochs > 0)?;
    let experts = [others, &[last.scaled(factor)?]].concat();
    Some(TrainOptions { experts, ..options.clone() })
};

/// A penalty that empties weights, in place of most of the one that shrinks them.
const THINNING: Move = |given, Trial { options, settings, .. }, _| {
    let applies = given.l1.or(given.l2).is_none() && settings.l2 > 0.0;
    applies.then(|| {
        options.clone().l1(defaults::two_digits(settings.l2 / 8.0)).l2(defaults::two_digits(settings.l2 / 10.0))
    })
};

/// Chains that start at rows cannot get stuck, as persistent ones do where columns nearly determine each other.
fn anchored(given: &TrainOptions, options: &TrainOptions, steps: u32) -> Option<TrainOptions> {
    let is_open =
        given.method.is_none() && given.chains.is_none() && given.sampler.is_none_or(|own| own == Sampler::Gibbs);
    is_open.then(|| options.clone().method(Method::Cd).steps(given.steps.unwrap_or(Steps::fixed(steps))))
}

struct Search<'a, 'b> {
    runner: &'a mut TrialRunner<'b>,
    given: &'a TrainOptions,
    length: f64,
}

/// The options for the final run, its length, and the best model so far. `earlier` is what a checkpoint of the search knew.
pub(super) fn search(
    table: &Table,
    schema: &Schema,
    data: &Dataset,
    earlier: Option<CheckpointState>,
    request: Request<'_>,
    context: &mut Context<'_>,
) -> Result<(TrainOptions, f64, Option<Model>), Halt> {
    let rows = held_out::hold_out(table, schema, data, request.options, context)?;
    let fingerprint = fingerprint(data) ^ fingerprint(&rows[1]).rotate_left(1);
    let earlier =
        earlier.filter(|earlier| earlier.data == fingerprint).and_then(|earlier| earlier.trials).unwrap_or_default();
    if !earlier.is_empty() {
        context.note(format!("resuming the search after {}", counted(earlier.len(), "trial")));
    }
    let mut runner = TrialRunner::new(schema, rows, request, &context.ranks, earlier, fingerprint);
    let (options, length) = choose_in(&mut runner, request.options, context)?;
    Ok((options, length, runner.into_best()))
}

fn choose_in(
    runner: &mut TrialRunner<'_>,
    given: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<(TrainOptions, f64), Halt> {
    let length = defaults::length(given);
    runner.set_budget(SEARCH_RUNS * length * TRAINING_WORK);
    let mut firsts = Vec::new();
    for experts in families::candidates(runner, given) {
        let options = TrainOptions { experts, ..given.clone() };
        firsts.extend(
            match (runner.run(&options, SHORT * length, context)?, anchored(given, &options, ANCHORED_STEPS[0])) {
                (None, Some(anchored)) => runner.run(&anchored, SHORT * length, context)?,
                (first, _) => first,
            },
        );
    }
    // On discrete rows an RBM's first run says little, since it gains far more from tuning than a mixture does.
    let is_discrete = runner.rows().layout().real_slots().is_empty();
    let is_favored = |trial: &Trial| is_discrete && trial.settings.method != Method::Em;
    firsts.sort_by(|a, b| is_favored(b).cmp(&is_favored(a)).then(b.gain.value.total_cmp(&a.gain.value)));

    let (mut search, mut best) = (Search { runner, given, length }, None::<Trial>);
    for first in firsts {
        let worth = |trial: &Trial, runner: &TrialRunner<'_>| {
            trial.gain.value - if trial.is_reliable { 0.0 } else { DOUBT * runner.lead(trial) }
        };
        let bar = best.as_ref().map(|best| worth(best, search.runner) - (1.0 - CONTENDER) * search.runner.lead(best));
        if bar.is_none_or(|bar| first.gain.value > bar) {
            let tuned = search.tune(first, context)?;
            best = best.filter(|best| worth(best, search.runner) >= worth(&tuned, search.runner)).or(Some(tuned));
        }
    }
    let Some(mut best) = best else { return Ok((given.clone(), length)) };
    let least = (CONVINCING[0] * best.gain.error).max(CONVINCING[1] / search.runner.held_out_rows() as f64);
    if given.experts.is_empty() && search.runner.is_comparable() && best.gain.value <= least {
        context.note("no model was clearly better than independent columns on the held-out rows");
        return Ok((TrainOptions { experts: vec![ExpertSpec::bernoulli(0)], ..given.clone() }, length));
    }
    search.runner.keep_back(0.0);
    let longer = (best.length > SHORT * length).then(|| best.options.clone());
    search.offer(&mut best, longer, length, context)?;
    Ok((best.options, best.length))
}

impl Search<'_, '_> {
    /// Takes the options if they do better, and says whether they did.
    fn offer(
        &mut self,
        best: &mut Trial,
        options: Option<TrainOptions>,
        length: f64,
        context: &mut Context<'_>,
    ) -> Result<bool, Halt> {
        let Some(options) = options else { return Ok(false) };
        let better = self.runner.run(&options, length, context)?.filter(|trial| trial.gain.value > best.gain.value);
        Ok(better.map(|trial| *best = trial).is_some())
    }

    /// Goes one way for as long as that helps, or else the other.
    fn slide(&mut self, best: &mut Trial, change: Move, factor: f64, context: &mut Context<'_>) -> Result<(), Halt> {
        for factor in [factor, factor.recip()] {
            let mut moves = 0;
            while moves < MOST_MOVES && self.offer(best, change(self.given, best, factor), best.length, context)? {
                moves += 1;
            }
            if moves > 0 {
                break;
            }
        }
        Ok(())
    }

    /// The best trial of a family.
    fn tune(&mut self, mut best: Trial, context: &mut Context<'_>) -> Result<Trial, Halt> {
        let (best, given, middle) = (&mut best, self.given, MIDDLE * self.length);
        let longest = LONGEST * self.length * TRAINING_WORK;
        self.runner.keep_back(longest + 2.7 * middle * TRAINING_WORK);
        self.slide(best, RATE, 3.0, context)?;
        if (best.settings.method, best.settings.sampler) == (Method::Pcd, Sampler::Gibbs) {
            let bolder = RATE(given, best, 2.0).unwrap_or(best.options.clone());
            if self.offer(best, anchored(given, &bolder, ANCHORED_STEPS[0]), best.length, context)? {
                self.slide(best, RATE, 2.0, context)?;
            }
        }
        self.slide(best, PENALTY, 1.0 / 3.0, context)?;
        if self.offer(best, THINNING(given, best, 1.0), best.length, context)? {
            self.slide(best, PENALTY, 2.0, context)?;
        }
        self.slide(best, SIZE, 0.4, context)?;
        self.slide(best, PENALTY, 1.6, context)?;
        self.runner.keep_back(longest);

        // A longer run fits noise sooner, does best at a lower rate, and shows more of the bias of short chains.
        let mut calmer = Trial { options: RATE(given, best, 0.6).unwrap_or(best.options.clone()), ..best.clone() };
        if best.settings.method == Method::Cd {
            calmer.options = anchored(given, &calmer.options, ANCHORED_STEPS[1]).unwrap_or(calmer.options);
        }
        let has_risen = self.offer(best, Some(calmer.options.clone()), middle, context)?;
        let next = if !best.is_reliable && given.method.is_none() && best.settings.method.has_chains() {
            Some(TrainOptions { steps: given.steps, ..best.options.clone().method(Method::Ptt) })
        } else if has_risen {
            SIZE(given, best, 2.0)
        } else {
            PENALTY(given, &calmer, 1.8)
        };
        self.offer(best, next, middle, context)?;
        Ok(best.clone())
    }
}

impl ExpertSpec {
    /// With more or fewer experts, or states for one mixture.
    fn scaled(&self, factor: f64) -> Option<Self> {
        const MOST: usize = 4096;
        let is_mixture = self.count() == 1 && self.states().is_some();
        let size = self.states().filter(|_| is_mixture).unwrap_or(self.count());
        let scaled = Some((size as f64 * factor).round() as usize)
            .filter(|&scaled| scaled != size && (1..=MOST).contains(&scaled))?;
        Some(if is_mixture { self.with_states(scaled) } else { self.with_count(scaled) })
    }
}
