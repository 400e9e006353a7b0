//! Making the runs of a search: on which rows, within what budget, and what is kept if it is cut short.

use std::collections::HashMap;

use super::trial_result::TrialResult;
use crate::{
    data::{
        dataset::Dataset,
        ingest::geometry::{fit_geometry, merge_exclusive_columns},
        layout::GeometryNeeds,
        schema::Schema,
    },
    engine::{context::Context, inference::log_z::LogZOptions},
    model::{
        Model,
        checkpoint::{CheckpointState, Trials},
        expert::spec::ExpertSpec,
        families::registry::Registry,
        product::architecture::Architecture,
        settings::Settings,
    },
    support::{
        budgets::TRAINING_WORK,
        error::{Error, ErrorKind, Result},
        estimate::Estimate,
        ranks::Ranks,
    },
    task::{
        likelihood::likelihoods,
        train::{
            checkpointer::Checkpointer,
            class_split::ClassSplit,
            defaults,
            initial_product::InitialProduct,
            memory_estimate::require_memory,
            methods::procedure::Procedure,
            model_in_training::ModelInTraining,
            options::TrainOptions,
            outcome::Stop,
            request::TrainRequest,
            training_data::TrainingData,
            training_loop::{LoopExit, TrainingRun, run_updates},
        },
    },
};

/// The share of `eval`'s usual work that a trial of length 1 gets, and the most that any trial gets.
const SCORING_SHARE: f64 = 0.4;
const MOST_SCORING_SHARE: f64 = 0.25;
const MOST_HELD_OUT: usize = 20_000;
/// Each of these may need annealing of its own.
const MOST_GAPPY_HELD_OUT: usize = 300;
/// A trial is charged this multiple of its training's work, to pay for its scoring too.
const COST_WITH_SCORING: f64 = 1.3;
/// Its training counts as at least this share of what its length allows, since even a closed form must be scored.
const LEAST_WORK_SHARE: f64 = 0.1;
/// Up to twice this many nats apart, log Z counts as the mean of its two estimates. Beyond, it is this far below the higher.
const LOG_Z_ALLOWANCE: f64 = 0.5;
/// With fewer rows for each real column, their covariance is too noisy to whiten by.
const WHITENING_ROWS_PER_COLUMN: usize = 2;
/// The observer sees the budget in thousandths.
const PROGRESS_UNITS: usize = 1000;
const PLAIN: Preparation =
    Preparation { is_merged: false, geometry: GeometryNeeds { bounds: false, whitening: false, forest: false } };
const WHITENED: Preparation = Preparation { geometry: GeometryNeeds { whitening: true, ..PLAIN.geometry }, ..PLAIN };
const MERGED: Preparation = Preparation { is_merged: true, ..PLAIN };

/// What is fitted to the rows before a trial.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Preparation {
    /// Whether exclusive columns are merged.
    is_merged: bool,
    geometry: GeometryNeeds,
}

/// Why a search ended without a choice.
pub(crate) enum SearchAborted {
    Failed(Error),
    /// With the best model so far.
    Stopped(Box<Model>, Stop),
}

impl From<Error> for SearchAborted {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The training and held-out rows of a trial, with the groups, forest, box or whitening that it needs.
struct TrialData {
    schema: Schema,
    split: ClassSplit,
    held_out: Dataset,
}

/// Makes trials within the search's budget, and keeps the best model in case the search is cut short.
pub(super) struct TrialRunner<'a> {
    /// `None` where the rows do not allow that geometry.
    data_by_geometry: HashMap<Preparation, Option<TrialData>>,
    registry: Registry,
    request: TrainRequest<'a>,
    checkpointer: Checkpointer<'a>,
    fingerprint: u64,
    trials: Trials,
    /// The independent model's likelihood of each held-out row.
    baseline: Vec<f64>,
    best: Option<(f64, Model)>,
    /// The lowest gain of any trial.
    lowest: f64,
    /// The work so far, its limit, and the part of that which is kept for later trials.
    spent: f64,
    budget: f64,
    reserved: f64,
}

impl<'a> TrialRunner<'a> {
    pub(super) fn new(
        schema: &Schema,
        [rows, held_out]: [Dataset; 2],
        request: TrainRequest<'a>,
        ranks: &Ranks,
        earlier: Trials,
        fingerprint: u64,
    ) -> Self {
        let mut scored: Vec<usize> =
            held_out.complete_rows().into_iter().step_by(held_out.len().div_ceil(MOST_HELD_OUT)).collect();
        let thinning =
            held_out.gappy_rows().len().div_ceil(MOST_GAPPY_HELD_OUT).max(held_out.len().div_ceil(MOST_HELD_OUT));
        scored.extend(held_out.gappy_rows().iter().step_by(thinning));
        let trial_data = TrialData {
            schema: schema.clone(),
            split: ClassSplit::whole(rows),
            held_out: held_out.select(&scored, schema),
        };
        Self {
            data_by_geometry: [(PLAIN, Some(trial_data))].into(),
            registry: request.options.registry.clone().unwrap_or_default(),
            request,
            checkpointer: Checkpointer::new(request.options, ranks, None),
            fingerprint,
            trials: earlier,
            baseline: Vec::new(),
            best: None,
            lowest: 0.0,
            spent: 0.0,
            budget: 0.0,
            reserved: 0.0,
        }
    }

    pub(super) fn set_budget(&mut self, work: f64) {
        self.budget = work;
    }

    /// The best model that this call has trained.
    pub(super) fn into_best(self) -> Option<Model> {
        self.best.map(|(_, model)| model)
    }

    /// Makes later trials leave this much of the budget.
    pub(super) fn reserve(&mut self, work: f64) {
        self.reserved = work;
    }

    /// The rows with nothing fitted to them.
    fn plain_data(&self) -> &TrialData {
        self.data_by_geometry[&PLAIN].as_ref().expect("it was there from the start")
    }

    pub(super) fn rows(&self) -> &Dataset {
        &self.plain_data().split.all
    }

    pub(super) fn held_out_rows(&self) -> usize {
        self.plain_data().held_out.len()
    }

    /// The geometry is fitted without the held-out rows, since some families start from it.
    fn data_for(&mut self, wants: Preparation) -> Option<&TrialData> {
        if !self.data_by_geometry.contains_key(&wants) {
            let earlier = if wants.is_merged && wants != MERGED { MERGED } else { PLAIN };
            let TrialData { schema, split, held_out } = self.data_for(earlier)?;
            let mut schema = schema.clone();
            let rows = match wants {
                MERGED => Some(merge_exclusive_columns(&mut schema, split.all.clone())),
                _ => fit_geometry(&mut schema, split.all.clone(), wants.geometry).ok(),
            };
            let trial_data = rows.map(|rows| TrialData {
                split: ClassSplit::whole(rows),
                held_out: held_out.clone().with_geometry(&schema),
                schema,
            });
            self.data_by_geometry.insert(wants, trial_data);
        }
        self.data_by_geometry[&wants].as_ref()
    }

    pub(super) fn has_exclusive_columns(&mut self) -> bool {
        self.data_for(MERGED).is_some_and(|merged| !merged.schema.geometry.groups.is_empty())
    }

    pub(super) fn can_whiten(&mut self) -> bool {
        let (rows, reals) = (self.rows().len(), self.rows().layout().real_slots().len());
        rows > WHITENING_ROWS_PER_COLUMN * reals && self.data_for(WHITENED).is_some()
    }

    /// The real dimensions that the trials' densities are over.
    pub(super) fn dimensions(&self) -> usize {
        self.data_by_geometry
            .values()
            .flatten()
            .map(|trial_data| trial_data.held_out.layout().real_slots().len())
            .min()
            .unwrap_or(0)
    }

    /// Whether those are the independent model's too.
    pub(super) fn is_comparable(&self) -> bool {
        self.dimensions() == self.rows().layout().real_slots().len()
    }

    /// How far a trial is ahead of the independent model, or of the worst trial where that does not compare.
    pub(super) fn margin(&self, trial: &TrialResult) -> f64 {
        (trial.gain.value - if self.is_comparable() { 0.0 } else { self.lowest }).abs()
    }

    /// Trains with these options and scores the held-out rows. There is no trial if the options do not suit the experts, the
    /// budget cannot pay for it, or the run diverges.
    pub(super) fn run(
        &mut self,
        options: &TrainOptions,
        length: f64,
        context: &mut Context<'_>,
    ) -> std::result::Result<Option<TrialResult>, SearchAborted> {
        if self.baseline.is_empty() {
            let a_chain_each = (!context.ranks.is_alone()).then(|| context.ranks.count());
            let independent = TrainOptions::new().experts(ExpertSpec::bernoulli(0)).chains(a_chain_each);
            let (initial, settings, _) = self.prepare(&independent, length, context.chosen_seed())?;
            let model = self.train(PLAIN, initial, settings, 0.0, context)?.expect("no update was made");
            self.baseline =
                likelihoods(&model, &self.plain_data().held_out, &LogZOptions::new(), &mut Context::new())?.rows;
            self.best = Some((f64::MIN, model));
        }
        // The final run reports what is wrong with options that nothing suits. Memory may be short on one rank alone.
        let prepared = self.prepare(options, length, context.chosen_seed());
        let (false, Ok((initial, settings, work))) = (context.ranks.any(prepared.is_err()), prepared) else {
            return Ok(None);
        };
        let wants = Preparation { is_merged: settings.merge_exclusive, geometry: initial.product.layout().geometry() };
        let flags = settings.options().with_flags();
        let work = COST_WITH_SCORING * work.max(LEAST_WORK_SHARE * length * TRAINING_WORK);
        if self.spent + work > self.budget - self.reserved {
            return Ok(None);
        }
        if !self.trials.contains_key(&flags) {
            let model = self.train(wants, initial, settings.clone(), work, context)?;
            let score = model.as_ref().map(|model| self.score(model, wants, length, context)).transpose()?.flatten();
            self.trials.insert(flags.clone(), score);
            if let Some((model, [gain, ..])) =
                model.zip(score).filter(|(_, [gain, ..])| self.best.as_ref().is_none_or(|(best, _)| gain > best))
            {
                self.best = Some((gain, model));
            }
            if self.checkpointer.is_due() {
                self.checkpoint(None).unwrap_or_else(|error| {
                    context.warn(format!("{error}; the search goes on without a new checkpoint"))
                });
            }
        }
        self.spent += work;
        Ok(self.trials[&flags].map(|[value, error, width]| {
            self.lowest = if self.lowest == 0.0 { value } else { self.lowest.min(value) };
            TrialResult {
                options: options.clone(),
                length,
                settings,
                gain: Estimate { value, error },
                interval_width: width,
            }
        }))
    }

    fn prepare(&mut self, options: &TrainOptions, length: f64, seed: u64) -> Result<(InitialProduct, Settings, f64)> {
        let (geometry, registry) =
            (Architecture::wants(self.rows().layout(), &options.experts, &self.registry)?, self.registry.clone());
        let wants = Preparation { is_merged: options.merge_exclusive.unwrap_or(false), geometry };
        let TrialData { split, .. } =
            self.data_for(wants).ok_or_else(|| Error::options("the rows do not suit these experts"))?;
        let architecture = Architecture::new(split.all.layout().clone(), &options.experts, &registry)?;
        require_memory(&architecture, options, split)?;
        let initial = InitialProduct::new(&split.all, architecture, seed);
        let (settings, work) =
            defaults::settings(options, options.experts.clone(), &initial.product, split, length, seed)?;
        Ok((initial, settings, work))
    }

    fn train(
        &mut self,
        wants: Preparation,
        initial: InitialProduct,
        settings: Settings,
        work: f64,
        context: &mut Context<'_>,
    ) -> std::result::Result<Option<Model>, SearchAborted> {
        let TrialData { schema, split, held_out } =
            self.data_by_geometry[&wants].as_ref().expect("the run was prepared there");
        let training = TrainingData::new(
            schema.clone(),
            split.clone(),
            Some(held_out.clone()),
            self.request.options,
            &context.ranks,
        );
        let in_training = match ModelInTraining::start(&training, &[initial], settings, context) {
            Err(error) if error.kind() == ErrorKind::Options => return Ok(None),
            in_training => in_training?,
        };
        let mut run =
            TrialRun { in_training, request: self.request, spent_before: self.spent, work, budget: self.budget };
        let exit = match run_updates(&mut run, context) {
            Err(error) if error.kind() == ErrorKind::Options => return Ok(None),
            exit => exit?,
        };
        match exit {
            LoopExit::Finished => Ok(run.in_training.checked_model()?.ok()),
            LoopExit::Overflowed => Ok(None),
            LoopExit::Stopped(stop) => {
                let partial = run.in_training.checked_model()?.ok();
                drop(run);
                Err(self.abort(partial, stop))
            }
        }
    }

    /// The gain, its standard error, and the width of log Z's interval. log Z counts as the mean of its two estimates, or as
    /// the higher where they disagree, so that no model wins by hiding mass from its annealing.
    fn score(
        &mut self,
        model: &Model,
        wants: Preparation,
        length: f64,
        context: &mut Context<'_>,
    ) -> std::result::Result<Option<[f64; 3]>, SearchAborted> {
        let held_out = &self.data_by_geometry[&wants].as_ref().expect("the run was made there").held_out;
        let options = LogZOptions::new()
            .device(self.request.options.device)
            .scaled((SCORING_SHARE * length).min(MOST_SCORING_SHARE));
        let found = match context.silenced(|context| likelihoods(model, held_out, &options, context)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                return Err(self.abort(Some(model.clone()), Stop::Interrupted));
            }
            found => found?,
        };
        let gap = found.log_z.annealing.as_ref().map_or(0.0, |annealing| annealing.reverse - annealing.forward);
        let gains: Vec<f64> = found.rows.iter().zip(&self.baseline).map(|(own, baseline)| own - baseline).collect();
        let gain = Estimate::weighted_mean(&gains, |row| held_out.weight(row).into());
        let score = [
            gain.value - (gap / 2.0).max(gap.max(0.0) - LOG_Z_ALLOWANCE),
            gain.error.hypot(found.log_z.estimate.error),
            found.log_z.high - found.log_z.low,
        ];
        // Ranks on unlike processors may round differently, but must make the same choices.
        let score = score.map(|own| context.ranks.each(own)[0]);
        Ok(score.iter().all(|number| number.is_finite()).then_some(score))
    }

    /// `partial` stands in if no trial has ended.
    fn checkpoint(&mut self, partial: Option<Model>) -> Result<()> {
        if let Some(partial) = partial.filter(|_| self.best.as_ref().is_none_or(|(gain, _)| *gain == f64::MIN)) {
            self.best = Some((f64::MIN, partial));
        }
        let checkpoint_state =
            CheckpointState { learners: Vec::new(), trials: Some(self.trials.clone()), data: self.fingerprint };
        self.best.as_ref().map_or(Ok(()), |(_, model)| self.checkpointer.save_search(model, &checkpoint_state))
    }

    fn abort(&mut self, partial: Option<Model>, stop: Stop) -> SearchAborted {
        match (self.checkpoint(partial), self.best.take()) {
            (Ok(()), Some((_, model))) => SearchAborted::Stopped(Box::new(model), stop),
            (Err(error), _) => SearchAborted::Failed(error),
            (Ok(()), None) => SearchAborted::Failed(Error::interrupted()),
        }
    }
}

/// A trial's updates, which the observer sees only as progress through the search's budget.
struct TrialRun<'a> {
    in_training: ModelInTraining<'a>,
    request: TrainRequest<'a>,
    /// The work of the earlier trials, of this one, and of the whole search.
    spent_before: f64,
    work: f64,
    budget: f64,
}

impl TrainingRun for TrialRun<'_> {
    fn procedures(&mut self) -> &mut [Procedure] {
        &mut self.in_training.procedures
    }

    fn report_progress(&mut self, context: &mut Context<'_>) -> Result<Option<Stop>> {
        let spent = self.spent_before + self.work * self.in_training.done() as f64 / self.in_training.planned() as f64;
        let done = (PROGRESS_UNITS as f64 * spent / self.budget) as usize;
        self.request.report_progress("choosing settings", [done, PROGRESS_UNITS], context)
    }

    /// The best trial's model may become the final one, so it needs its curve.
    fn extend_learning_curve(&mut self) {
        self.in_training.extend_learning_curve();
    }
}
