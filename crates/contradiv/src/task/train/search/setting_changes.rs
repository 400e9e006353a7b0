//! The changes that the search makes to a trial's options. None overrides an option that the user has `given`.

use super::trial_result::TrialResult;
use crate::{
    model::{
        expert::spec::ExpertSpec,
        settings::{method::Method, sampler::Sampler, steps::Steps},
    },
    task::train::{
        defaults::{sets_chains, two_digits},
        options::TrainOptions,
    },
};

/// The steps of CD's chains in short trials, and in longer ones, which show more of the bias of short chains.
pub(super) const SHORT_CD_STEPS: u32 = 10;
pub(super) const LONG_CD_STEPS: u32 = 25;
/// The experts of a bank, or the states of one mixture.
const LARGEST_SIZE: usize = 4096;
/// The L2 penalty is divided by these to give the L1 penalty that replaces it, and the L2 penalty that is left.
const L1_DIVISOR: f64 = 8.0;
const L2_DIVISOR: f64 = 10.0;
/// A further family pays for its cost with fewer passes, but a trial makes at least one. With too few to spare, it would take
/// the budget of the later trials.
const LEAST_EPOCHS_FOR_A_FAMILY: usize = 4;
/// A tree starts from its exact fit to all the rows, so it leads for the first passes even where it loses in the end.
const LEAST_EPOCHS_FOR_A_TREE: usize = 10;

/// Multiplies one setting of a trial by a factor, unless the user set it or it has no use.
pub(super) type SettingScaler = fn(given: &TrainOptions, trial: &TrialResult, factor: f64) -> Option<TrainOptions>;

pub(super) fn scale_penalty(given: &TrainOptions, trial: &TrialResult, factor: f64) -> Option<TrainOptions> {
    let TrialResult { options, settings, .. } = trial;
    let scaled = |penalty: f64| two_digits(factor * penalty);
    let (l1, l2) = (given.l1.unwrap_or(scaled(settings.l1)), given.l2.unwrap_or(scaled(settings.l2)));
    ((l1, l2) != (settings.l1, settings.l2)).then(|| options.clone().l1(l1).l2(l2))
}

pub(super) fn scale_rate(given: &TrainOptions, trial: &TrialResult, factor: f64) -> Option<TrainOptions> {
    let TrialResult { options, settings, .. } = trial;
    let has_rate = given.rate.is_none() && settings.method != Method::Em && settings.epochs > 0;
    has_rate.then(|| options.clone().rate(two_digits(factor * settings.rate)))
}

/// Scales the last bank.
pub(super) fn scale_size(given: &TrainOptions, trial: &TrialResult, factor: f64) -> Option<TrainOptions> {
    let TrialResult { options, settings, .. } = trial;
    let (last, others) = options.experts.split_last().filter(|_| given.experts.is_empty() && settings.epochs > 0)?;
    let experts = [others, &[scaled_bank(last, factor)?]].concat();
    Some(TrainOptions { experts, ..options.clone() })
}

/// With more or fewer experts, or states for one mixture.
fn scaled_bank(spec: &ExpertSpec, factor: f64) -> Option<ExpertSpec> {
    let is_mixture = spec.count() == 1 && spec.states().is_some();
    let size = spec.states().filter(|_| is_mixture).unwrap_or(spec.count());
    let scaled = Some((size as f64 * factor).round() as usize)
        .filter(|&scaled| scaled != size && (1..=LARGEST_SIZE).contains(&scaled))?;
    Some(if is_mixture { spec.with_states(scaled) } else { spec.with_count(scaled) })
}

/// Puts a family that is one expert before the others, unless it is among them, the user chose them, or the trial
/// is too short to judge it.
pub(super) fn add_family(given: &TrainOptions, trial: &TrialResult, family: &str) -> Option<TrainOptions> {
    let (added, others): (ExpertSpec, _) = (family.parse().expect("it is well formed"), &trial.options.experts[..]);
    let is_open = given.experts.is_empty() && trial.settings.method.has_chains() && !others.contains(&added);
    let least_epochs = if family == "tree" { LEAST_EPOCHS_FOR_A_TREE } else { LEAST_EPOCHS_FOR_A_FAMILY };
    (is_open && trial.settings.epochs >= least_epochs)
        .then(|| TrainOptions { experts: [&[added], others].concat(), ..trial.options.clone() })
}

/// A penalty that sets weights to zero, in place of most of the one that shrinks them.
pub(super) fn switch_to_l1(given: &TrainOptions, trial: &TrialResult) -> Option<TrainOptions> {
    let TrialResult { options, settings, .. } = trial;
    let applies = given.l1.or(given.l2).is_none() && settings.l2 > 0.0;
    applies.then(|| options.clone().l1(two_digits(settings.l2 / L1_DIVISOR)).l2(two_digits(settings.l2 / L2_DIVISOR)))
}

/// Chains that start at rows cannot get stuck, as persistent ones do where columns nearly determine each other.
pub(super) fn switch_to_cd(given: &TrainOptions, options: &TrainOptions, steps: u32) -> Option<TrainOptions> {
    let is_open =
        given.method.is_none() && given.chains.is_none() && given.sampler.is_none_or(|own| own == Sampler::Gibbs);
    is_open.then(|| options.clone().method(Method::Cd).steps(given.steps.unwrap_or(Steps::fixed(steps))))
}

/// Pairs of columns can be fitted with no chains at all, which is quicker and has no noise from them. Beside a bank of
/// many experts it is slower, since each cell's prediction then sums over them all.
pub(super) fn switch_to_pseudo(given: &TrainOptions, options: &TrainOptions) -> Option<TrainOptions> {
    let has_pairs = options.experts.iter().any(|spec| spec.kind() == "pairwise");
    let has_many_experts = options.experts.iter().any(|spec| spec.count() > 1);
    (has_pairs && !has_many_experts && given.method.is_none() && !sets_chains(given))
        .then(|| TrainOptions { steps: None, ..options.clone().method(Method::Pseudo) })
}
