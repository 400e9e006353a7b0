//! Tuning one family's settings one at a time, by fixed factors, for as long as that helps.

use super::{
    setting_changes::{
        LONG_CD_STEPS, SHORT_CD_STEPS, SettingScaler, add_family, scale_penalty, scale_rate, scale_size, switch_to_cd,
        switch_to_l1, switch_to_pseudo,
    },
    trial_result::TrialResult,
    trial_runner::{SearchAborted, TrialRunner},
};
use crate::{
    engine::context::Context,
    model::settings::{method::Method, sampler::Sampler},
    support::budgets::TRAINING_WORK,
    task::train::options::TrainOptions,
};

/// The lengths of the trials that come before the longest, as shares of it.
pub(super) const SHORT_LENGTH: f64 = 1.0 / 12.0;
const MEDIUM_LENGTH: f64 = 1.0 / 3.0;
/// The budget that is kept for the one longest trial and for the two medium ones, in runs of those lengths. It is more than
/// their number, since each must also be scored.
const LONGEST_RESERVE: f64 = 1.45;
const MEDIUM_RESERVE: f64 = 2.7;
/// A setting is scaled at most this often in a row, so that the later ones still get some of the budget.
const MOST_SCALINGS: usize = 4;
/// A further family slows every later use of the model, so it must add this share of the gain so far.
const LEAST_FAMILY_SHARE: f64 = 0.002;

// The factors of the short trials. Each is tried before its reciprocal, so one below 1 tries a smaller value first.

/// The default rate, penalty and size are rough, so their first steps are wide.
const RATE_FACTOR: f64 = 3.0;
const PENALTY_FACTOR: f64 = 1.0 / 3.0;
const SIZE_FACTOR: f64 = 0.4;
/// CD's chains need not keep up with the parameters, so it is first tried at a higher rate than PCD's best.
const CD_RATE_FACTOR: f64 = 2.0;
/// The L1 penalty starts from the tuned L2 penalty, so its steps are narrower.
const L1_PENALTY_FACTOR: f64 = 2.0;
/// The best penalty moves with the size, so it is tuned again after that, in narrow steps.
const FINE_PENALTY_FACTOR: f64 = 1.6;

// The factors of the medium trials.

/// A longer run does best at a lower rate.
const MEDIUM_RATE_FACTOR: f64 = 0.6;
/// If the longer run did better, the rows may support a larger model.
const MEDIUM_SIZE_FACTOR: f64 = 2.0;
/// If it did not, it has probably begun to fit noise.
const MEDIUM_PENALTY_FACTOR: f64 = 1.8;

/// Tunes one family's settings one at a time, for as long as that helps.
pub(super) struct CoordinateSearch<'a, 'b> {
    pub(super) runner: &'a mut TrialRunner<'b>,
    /// The user's options.
    pub(super) given: &'a TrainOptions,
    /// That of the longest trial.
    pub(super) length: f64,
}

impl CoordinateSearch<'_, '_> {
    /// The best trial of a family, from its first.
    pub(super) fn tune(
        &mut self,
        mut best: TrialResult,
        context: &mut Context<'_>,
    ) -> Result<TrialResult, SearchAborted> {
        let (medium, for_longest) = (MEDIUM_LENGTH * self.length, LONGEST_RESERVE * self.length * TRAINING_WORK);
        self.runner.reserve(for_longest + MEDIUM_RESERVE * medium * TRAINING_WORK);
        self.tune_in_short_trials(&mut best, context)?;
        self.runner.reserve(for_longest);
        self.tune_in_medium_trials(&mut best, medium, context)?;
        Ok(best)
    }

    fn tune_in_short_trials(&mut self, best: &mut TrialResult, context: &mut Context<'_>) -> Result<(), SearchAborted> {
        let given = self.given;
        self.add_tree_if_better(best, context)?;
        let untuned_rate = best.settings.rate;
        self.line_search(best, scale_rate, RATE_FACTOR, context)?;
        // A tree's run has fewer updates, so too low a rate hurts it more.
        if best.settings.rate > untuned_rate {
            self.add_family_if_better(best, "tree", context)?;
        }
        self.add_family_if_better(best, "synchrony", context)?;
        if (best.settings.method, best.settings.sampler) == (Method::Pcd, Sampler::Gibbs) {
            let higher_rate = scale_rate(given, best, CD_RATE_FACTOR).unwrap_or(best.options.clone());
            if self.accept_if_better(best, switch_to_cd(given, &higher_rate, SHORT_CD_STEPS), best.length, context)? {
                self.line_search(best, scale_rate, CD_RATE_FACTOR, context)?;
            }
        }
        self.line_search(best, scale_penalty, PENALTY_FACTOR, context)?;
        if self.accept_if_better(best, switch_to_l1(given, best), best.length, context)? {
            self.line_search(best, scale_penalty, L1_PENALTY_FACTOR, context)?;
        }
        self.add_family_if_better(best, "pairwise", context)?;
        self.accept_if_better(best, switch_to_pseudo(given, &best.options), best.length, context)?;
        self.line_search(best, scale_size, SIZE_FACTOR, context)?;
        self.line_search(best, scale_penalty, FINE_PENALTY_FACTOR, context)
    }

    fn tune_in_medium_trials(
        &mut self,
        best: &mut TrialResult,
        length: f64,
        context: &mut Context<'_>,
    ) -> Result<(), SearchAborted> {
        let given = self.given;
        let lower_rate = scale_rate(given, best, MEDIUM_RATE_FACTOR).unwrap_or(best.options.clone());
        let mut longer = TrialResult { options: lower_rate, ..best.clone() };
        if best.settings.method == Method::Cd {
            longer.options = switch_to_cd(given, &longer.options, LONG_CD_STEPS).unwrap_or(longer.options);
        }
        let has_improved = self.accept_if_better(best, Some(longer.options.clone()), length, context)?;
        let next = if !best.is_reliable() && given.method.is_none() && best.settings.method.has_chains() {
            Some(TrainOptions { steps: given.steps, ..best.options.clone().method(Method::Ptt) })
        } else if has_improved {
            scale_size(given, best, MEDIUM_SIZE_FACTOR)
        } else {
            scale_penalty(given, &longer, MEDIUM_PENALTY_FACTOR)
        };
        self.accept_if_better(best, next, length, context)?;
        Ok(())
    }

    /// A tree is of most use where chains mix badly. There the untuned rate may be too high for them to follow, so a tree that
    /// fails while log Z is in doubt gets a second try at a lower one.
    fn add_tree_if_better(&mut self, best: &mut TrialResult, context: &mut Context<'_>) -> Result<(), SearchAborted> {
        let failed = self.add_family_if_better(best, "tree", context)?;
        if let Some(failed) = failed.filter(|failed| !failed.is_reliable() || !best.is_reliable()) {
            self.accept_if_better(best, scale_rate(self.given, &failed, RATE_FACTOR.recip()), best.length, context)?;
        }
        Ok(())
    }

    /// Returns the family's trial if it has not replaced `best`.
    fn add_family_if_better(
        &mut self,
        best: &mut TrialResult,
        family: &str,
        context: &mut Context<'_>,
    ) -> Result<Option<TrialResult>, SearchAborted> {
        let Some(options) = add_family(self.given, best, family) else { return Ok(None) };
        let least = best.gain.value + LEAST_FAMILY_SHARE * self.runner.margin(best);
        let mut trial = self.runner.run(&options, best.length, context)?;
        if let Some(better) = trial.take_if(|trial| trial.gain.value > least) {
            *best = better;
        }
        Ok(trial)
    }

    /// Scales a setting by the factor for as long as that helps, or else by its reciprocal.
    fn line_search(
        &mut self,
        best: &mut TrialResult,
        scale: SettingScaler,
        factor: f64,
        context: &mut Context<'_>,
    ) -> Result<(), SearchAborted> {
        for factor in [factor, factor.recip()] {
            let mut scalings = 0;
            while scalings < MOST_SCALINGS
                && self.accept_if_better(best, scale(self.given, best, factor), best.length, context)?
            {
                scalings += 1;
            }
            if scalings > 0 {
                break;
            }
        }
        Ok(())
    }

    /// Runs a trial of the options, and says whether it has replaced `best`.
    pub(super) fn accept_if_better(
        &mut self,
        best: &mut TrialResult,
        options: Option<TrainOptions>,
        length: f64,
        context: &mut Context<'_>,
    ) -> Result<bool, SearchAborted> {
        let Some(options) = options else { return Ok(false) };
        let better = self.runner.run(&options, length, context)?.filter(|trial| trial.gain.value > best.gain.value);
        Ok(better.map(|trial| *best = trial).is_some())
    }
}
