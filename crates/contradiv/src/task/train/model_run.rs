//! The courses of all a model's products, which advance side by side.

use super::{
    class_split::Classes,
    divergence,
    initial_product::Start,
    learning_curve,
    methods::{
        boosting::Boost,
        gradient_ascent::{Procedure, Run},
    },
    training_data::TrainingData,
};
use crate::{
    data::dataset::Dataset,
    engine::{
        context::Context,
        plan::{Plan, needs::Needs},
    },
    model::{
        Classifier, CurvePoint, FittedProduct, Model,
        checkpoint::{CheckpointState, LearnerState},
        classifier_head::ClassifierHead,
        field::factorial::Independent,
        settings::{Method, Settings, Stage},
    },
    support::error::Result,
    task::classes::head_inputs,
};

pub(super) struct Job<'a> {
    pub(super) training: &'a TrainingData,
    pub(super) settings: Settings,
    earlier_stages: Vec<Stage>,
    curve: Vec<CurvePoint>,
    procedures: Vec<(Box<dyn Procedure>, Independent)>,
}

impl<'a> Job<'a> {
    /// At its beginning, from a start for each product.
    pub(super) fn start(
        training: &'a TrainingData,
        starts: &[Start],
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        Self::resume(
            training,
            starts.iter().map(|start| start.member(&settings)).collect(),
            Vec::new(),
            Vec::new(),
            settings,
            context,
        )
    }

    pub(super) fn resume(
        training: &'a TrainingData,
        members: Vec<(FittedProduct, LearnerState)>,
        mut earlier_stages: Vec<Stage>,
        curve: Vec<CurvePoint>,
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        earlier_stages.pop_if(|stage| stage.settings == settings || stage.updates == 0);
        let mut procedures = Vec::new();
        for ((member, state), (rows, _)) in members.into_iter().zip(&training.parts) {
            let data = &rows.data;
            let procedure: Box<dyn Procedure> = match settings.method {
                Method::Boost => Box::new(Boost::new(training, data, &member, state, settings.clone())?),
                _ => {
                    let plan = Plan::new(&member.product, Needs::for_training(&settings, data))?
                        .on(training.device, context)?;
                    Box::new(Run::new(rows.clone(), &member, state, settings.clone(), plan)?)
                }
            };
            procedures.push((procedure, member.reference_for(data).into_owned()));
        }
        Ok(Self { training, settings, earlier_stages, curve, procedures })
    }

    pub(super) fn done(&self) -> usize {
        self.procedures.iter().map(|(procedure, _)| procedure.done()).sum()
    }

    pub(super) fn planned(&self) -> usize {
        self.procedures
            .iter()
            .fold(0, |total, (procedure, _)| total.saturating_add(procedure.planned().max(procedure.done())))
    }

    /// The passes over the rows that are complete, and how many are planned. Each of boosting's rounds counts as one.
    pub(super) fn epochs(&self) -> [usize; 2] {
        let planned = if self.settings.method == Method::Boost { self.planned() } else { self.settings.epochs };
        [(self.done() as u128 * planned as u128 / self.planned().max(1) as u128) as usize, planned]
    }

    /// Makes an update to the product that lags furthest, so that a run cut short leaves them all equally trained.
    /// Returns whether its parameters are seen to have overflowed.
    pub(super) fn update(&mut self) -> Result<bool> {
        // A product keeps its turn for some updates, while its weights are in the cache.
        const TURN: usize = 16;
        self.extend_curve();
        let progress = |procedure: &dyn Procedure| (procedure.done() / TURN) as f64 / procedure.planned() as f64;
        let open = self
            .procedures
            .iter_mut()
            .map(|(procedure, _)| procedure)
            .filter(|procedure| procedure.done() < procedure.planned());
        let Some(procedure) = open.min_by(|a, b| progress(&***a).total_cmp(&progress(&***b))) else { return Ok(false) };
        let has_overflowed = procedure.update().map(|()| procedure.has_overflowed())?;
        if !has_overflowed && self.done() == self.planned() {
            self.extend_curve();
        }
        Ok(has_overflowed)
    }

    fn extend_curve(&mut self) {
        let (update, planned, TrainingData { parts, classes, valid, ranks, .. }) =
            (self.done(), self.planned(), self.training);
        let points_by = |done: usize| learning_curve::points_by(done, planned);
        if self.curve.last().is_some_and(|last| points_by(last.update) >= points_by(update)) {
            return;
        }
        let mut point = CurvePoint { update, train: Some(0.0), valid: None };
        for ((procedure, reference), (rows, share)) in self.procedures.iter().zip(parts) {
            let (product, trained) =
                (procedure.product(), procedure.planned().saturating_mul(self.settings.batch.min(rows.total())));
            let gain = |rows: &Dataset| {
                let own = learning_curve::gain(&product, reference, rows, trained).unwrap_or(f64::NAN);
                Some(ranks.mean(own)).filter(|gain| gain.is_finite())
            };
            point.train = point.train.zip(gain(&rows.data)).map(|(total, own)| total + share * own);
            point.valid = valid.as_ref().filter(|_| classes.is_none()).and_then(gain);
        }
        self.curve.push(point);
    }

    pub(super) fn doubt(&self) -> Option<String> {
        self.procedures.iter().find_map(|(procedure, _)| procedure.doubt())
    }

    fn members(&self) -> Vec<FittedProduct> {
        self.procedures
            .iter()
            .zip(&self.training.parts)
            .map(|((procedure, reference), (_, share))| FittedProduct {
                product: procedure.product(),
                reference: Some(reference.clone()),
                trajectory: procedure.trajectory().to_vec(),
                share: share.min(1.0),
                updates: procedure.done(),
            })
            .collect()
    }

    /// The model as it is now, or what has ruined it.
    pub(super) fn model(&self) -> Result<std::result::Result<Model, String>> {
        for (member, (rows, _)) in self.members().iter().zip(&self.training.parts) {
            let ruin = divergence::ruin(member, &rows.data)?;
            if self.training.ranks.any(ruin.is_some()) {
                return Ok(Err(ruin.unwrap_or("it failed on another rank's rows".into())));
            }
        }
        self.snapshot().map(Ok)
    }

    /// The model as it is now, unchecked.
    pub(super) fn snapshot(&self) -> Result<Model> {
        let (members, TrainingData { schema, classes, rows, .. }) = (self.members(), self.training);
        let classifier = classes.as_ref().map(|Classes { labels, held_out, answers, .. }| {
            let inputs = head_inputs(&members, held_out, &mut Context::new().seed(self.settings.seed))?;
            Ok(Classifier {
                labels: labels.clone(),
                head: ClassifierHead::fit(inputs.view(), answers.clone(), labels.len()),
            })
        });
        let stage =
            Stage { settings: self.settings.clone(), rows: *rows, updates: self.done(), planned: self.planned() };
        Ok(Model {
            schema: schema.clone(),
            reference: classes
                .as_ref()
                .map(|classes| classes.reference.clone())
                .or_else(|| members[0].reference.clone()),
            classifier: classifier.transpose()?,
            members,
            history: [&self.earlier_stages[..], &[stage]].concat(),
            curve: self.curve.clone(),
        })
    }

    pub(super) fn checkpoint_state(&self) -> Result<CheckpointState> {
        let learners = self.procedures.iter().map(|(procedure, _)| procedure.state()).collect::<Result<_>>()?;
        Ok(CheckpointState { learners, trials: None, data: self.training.fingerprint() })
    }
}
