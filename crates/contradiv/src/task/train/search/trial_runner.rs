//! Making the runs of a search: on which rows, within what budget, and what is kept if it is cut short.

use std::collections::HashMap;

use super::Trial;
use crate::{
    data::{dataset::Dataset, ingest::geometry::fit_geometry, layout::GeometryNeeds, schema::Schema},
    engine::{context::Context, inference::LogZOptions},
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
        busy_wait::BusyWait,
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
            initial_product::Start,
            memory_estimate::require_memory,
            model_run::Job,
            options::TrainOptions,
            training_data::TrainingData,
            training_loop::{Request, Stop},
        },
    },
};

/// The share of `eval`'s usual work that a trial of length 1 gets.
const SCORING_SHARE: f64 = 0.4;
const MOST_HELD_OUT: usize = 20_000;
/// Each of these may need annealing of its own.
const MOST_GAPPY_HELD_OUT: usize = 300;
const STAGE: &str = "choosing settings";

/// Why a search ended without a choice.
pub(crate) enum Halt {
    Failed(Error),
    /// With the best model so far.
    Stopped(Box<Model>, Stop),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The rows as some families need them.
struct TrialData {
    schema: Schema,
    shares: ClassSplit,
    held_out: Dataset,
}

pub(super) struct TrialRunner<'a> {
    /// `None` where the rows do not allow that geometry.
    venues: HashMap<GeometryNeeds, Option<TrialData>>,
    registry: Registry,
    request: Request<'a>,
    checkpointer: Checkpointer<'a>,
    fingerprint: u64,
    trials: Trials,
    /// The independent model's likelihood of each held-out row.
    baseline: Vec<f64>,
    best: Option<(f64, Model)>,
    /// The lowest gain of any trial.
    lowest: f64,
    spent: f64,
    budget: f64,
    kept_back: f64,
}

impl<'a> TrialRunner<'a> {
    pub(super) fn new(
        schema: &Schema,
        [rows, held_out]: [Dataset; 2],
        request: Request<'a>,
        ranks: &Ranks,
        earlier: Trials,
        fingerprint: u64,
    ) -> Self {
        let mut kept: Vec<usize> =
            held_out.complete_rows().into_iter().step_by(held_out.len().div_ceil(MOST_HELD_OUT)).collect();
        let thinning =
            held_out.gappy_rows().len().div_ceil(MOST_GAPPY_HELD_OUT).max(held_out.len().div_ceil(MOST_HELD_OUT));
        kept.extend(held_out.gappy_rows().iter().step_by(thinning));
        let venue = TrialData {
            schema: schema.clone(),
            shares: ClassSplit::whole(rows),
            held_out: held_out.select(&kept, schema),
        };
        Self {
            venues: [(GeometryNeeds::default(), Some(venue))].into(),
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
            kept_back: 0.0,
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
    pub(super) fn keep_back(&mut self, work: f64) {
        self.kept_back = work;
    }

    fn plain(&self) -> &TrialData {
        self.venues[&GeometryNeeds::default()].as_ref().expect("it was there from the start")
    }

    pub(super) fn rows(&self) -> &Dataset {
        &self.plain().shares.all
    }

    pub(super) fn held_out_rows(&self) -> usize {
        self.plain().held_out.len()
    }

    /// The geometry is fitted without the held-out rows, since some families start from it.
    fn venue(&mut self, wants: GeometryNeeds) -> Option<&TrialData> {
        if !self.venues.contains_key(&wants) {
            let TrialData { schema, shares, held_out } = self.plain();
            let mut schema = schema.clone();
            let rows = fit_geometry(&mut schema, shares.all.clone(), wants).ok();
            let venue = rows.map(|rows| TrialData {
                shares: ClassSplit::whole(rows),
                held_out: held_out.clone().with_geometry(&schema),
                schema,
            });
            self.venues.insert(wants, venue);
        }
        self.venues[&wants].as_ref()
    }

    pub(super) fn can_whiten(&mut self) -> bool {
        let (rows, reals) = (self.rows().len(), self.rows().layout().real_slots().len());
        rows > 2 * reals && self.venue(WHITENED).is_some()
    }

    /// The real dimensions that the trials' densities are over.
    pub(super) fn dimensions(&self) -> usize {
        self.venues.values().flatten().map(|venue| venue.held_out.layout().real_slots().len()).min().unwrap_or(0)
    }

    /// Whether those are the independent model's too.
    pub(super) fn is_comparable(&self) -> bool {
        self.dimensions() == self.rows().layout().real_slots().len()
    }

    /// How far a trial is ahead of the independent model, or of the worst trial where that does not compare.
    pub(super) fn lead(&self, trial: &Trial) -> f64 {
        (trial.gain.value - if self.is_comparable() { 0.0 } else { self.lowest }).abs()
    }

    /// Trains with these options and scores the held-out rows. There is no trial if the options do not suit the experts, the
    /// budget cannot pay for it, or the run diverges.
    pub(super) fn run(
        &mut self,
        options: &TrainOptions,
        length: f64,
        context: &mut Context<'_>,
    ) -> std::result::Result<Option<Trial>, Halt> {
        if self.baseline.is_empty() {
            let a_chain_each = (!context.ranks.is_alone()).then(|| context.ranks.count());
            let independent = TrainOptions::new().experts(ExpertSpec::bernoulli(0)).chains(a_chain_each);
            let (start, settings, _) = self.prepare(&independent, length, context.chosen_seed())?;
            let model =
                self.train(GeometryNeeds::default(), start, settings, 0.0, context)?.expect("no update was made");
            self.baseline = likelihoods(&model, &self.plain().held_out, &LogZOptions::new(), &mut Context::new())?.rows;
            self.best = Some((f64::MIN, model));
        }
        // The final run reports what is wrong with options that nothing suits. Memory may be short on one rank alone.
        let prepared = self.prepare(options, length, context.chosen_seed());
        let (false, Ok((start, settings, work))) = (context.ranks.any(prepared.is_err()), prepared) else {
            return Ok(None);
        };
        let (wants, typed) = (start.product.layout().geometry(), settings.options().join(" "));
        let work = 1.3 * work.max(0.1 * length * TRAINING_WORK);
        if self.spent + work > self.budget - self.kept_back {
            return Ok(None);
        }
        if !self.trials.contains_key(&typed) {
            let model = self.train(wants, start, settings.clone(), work, context)?;
            let score = model.as_ref().map(|model| self.score(model, wants, length, context)).transpose()?.flatten();

            self.trials.insert(typed.clone(), score);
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
        Ok(self.trials[&typed].map(|[value, error, width]| {
            self.lowest = if self.lowest == 0.0 { value } else { self.lowest.min(value) };
            Trial {
                options: options.clone(),
                length,
                settings,
                gain: Estimate { value, error },
                is_reliable: width <= 1.0,
            }
        }))
    }

    fn prepare(&mut self, options: &TrainOptions, length: f64, seed: u64) -> Result<(Start, Settings, f64)> {
        let (wants, registry) =
            (Architecture::wants(self.rows().layout(), &options.experts, &self.registry)?, self.registry.clone());
        let TrialData { shares, .. } =
            self.venue(wants).ok_or_else(|| Error::options("the rows do not suit these experts"))?;
        let architecture = Architecture::new(shares.all.layout().clone(), &options.experts, &registry)?;
        require_memory(&architecture, options, shares)?;
        let start = Start::new(&shares.all, architecture, seed);
        let (settings, work) =
            defaults::settings(options, options.experts.clone(), &start.product, shares, length, seed)?;
        Ok((start, settings, work))
    }

    fn train(
        &mut self,
        wants: GeometryNeeds,
        start: Start,
        settings: Settings,
        work: f64,
        context: &mut Context<'_>,
    ) -> std::result::Result<Option<Model>, Halt> {
        let TrialData { schema, shares, held_out } = self.venues[&wants].as_ref().expect("the run was prepared there");
        let training = TrainingData::new(
            schema.clone(),
            shares.clone(),
            Some(held_out.clone()),
            self.request.options,
            &context.ranks,
        );
        let mut job = match Job::start(&training, &[start], settings, context) {
            Err(error) if error.kind() == ErrorKind::Options => return Ok(None),
            job => job?,
        };
        let mut busy_wait = BusyWait::default();
        while job.done() < job.planned() {
            let done = self.spent + work * job.done() as f64 / job.planned() as f64;
            if let Some(stop) = self.request.watch(STAGE, [(1000.0 * done / self.budget) as usize, 1000], context)? {
                let partial = job.model()?.ok();
                drop(job);
                return Err(self.halt(partial, stop));
            }
            busy_wait.keep();
            match job.update() {
                Err(error) if error.kind() == ErrorKind::Options => return Ok(None),
                Ok(true) => return Ok(None),
                outcome => outcome?,
            };
        }
        Ok(job.model()?.ok())
    }

    /// The gain, its standard error, and the width of log Z's interval. log Z counts as the mean of its two estimates, or as
    /// the higher where they disagree, so that no model wins by hiding mass from its annealing.
    fn score(
        &mut self,
        model: &Model,
        wants: GeometryNeeds,
        length: f64,
        context: &mut Context<'_>,
    ) -> std::result::Result<Option<[f64; 3]>, Halt> {
        let held_out = &self.venues[&wants].as_ref().expect("the run was made there").held_out;
        let options = LogZOptions::new().device(self.request.options.device).scaled((SCORING_SHARE * length).min(0.25));
        let found = match context.silenced(|context| likelihoods(model, held_out, &options, context)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                return Err(self.halt(Some(model.clone()), Stop::Interrupted));
            }
            found => found?,
        };
        let gap = found.log_z.annealing.as_ref().map_or(0.0, |annealing| annealing.reverse - annealing.forward);
        let gains: Vec<f64> = found.rows.iter().zip(&self.baseline).map(|(own, baseline)| own - baseline).collect();
        let gain = Estimate::weighted_mean(&gains, |row| held_out.weight(row).into());
        let score = [
            gain.value - (gap / 2.0).max(gap.max(0.0) - 0.5),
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
        self.best.as_ref().map_or(Ok(()), |(_, model)| self.checkpointer.keep_search(model, &checkpoint_state))
    }

    fn halt(&mut self, partial: Option<Model>, stop: Stop) -> Halt {
        match (self.checkpoint(partial), self.best.take()) {
            (Ok(()), Some((_, model))) => Halt::Stopped(Box::new(model), stop),
            (Err(error), _) => Halt::Failed(error),
            (Ok(()), None) => Halt::Failed(Error::interrupted()),
        }
    }
}

const WHITENED: GeometryNeeds = GeometryNeeds { bounds: false, whitening: true };
