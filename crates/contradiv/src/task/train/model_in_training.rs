//! A model part of the way through a run: the procedures of its products, its learning curve and its history.

use super::{
    class_split::ClassifierData, divergence, divergence::Divergence, initial_product::InitialProduct, learning_curve,
    methods, methods::procedure::Procedure, training_data::TrainingData,
};
use crate::{
    data::dataset::Dataset,
    engine::context::Context,
    model::{
        Classifier, CurvePoint, FittedProduct, Model,
        checkpoint::{CheckpointState, LearnerState},
        classifier_head::ClassifierHead,
        field::factorial::Independent,
        settings::{Settings, Stage, method::Method},
    },
    support::{error::Result, message::Message},
    task::classes::head_inputs,
};

/// A procedure for each product, with the learning curve and the history so far.
pub(super) struct ModelInTraining<'a> {
    pub(super) training: &'a TrainingData,
    pub(super) settings: Settings,
    /// One for each product.
    pub(super) procedures: Vec<Procedure>,
    /// The independent model of each product's rows.
    references: Vec<Independent>,
    earlier_stages: Vec<Stage>,
    curve: Vec<CurvePoint>,
}

impl<'a> ModelInTraining<'a> {
    /// Before its first update.
    pub(super) fn start(
        training: &'a TrainingData,
        initial_products: &[InitialProduct],
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        Self::resume(
            training,
            initial_products.iter().map(|initial| initial.fitted(&settings)).collect(),
            Vec::new(),
            Vec::new(),
            settings,
            context,
        )
    }

    pub(super) fn resume(
        training: &'a TrainingData,
        products: Vec<(FittedProduct, LearnerState)>,
        mut earlier_stages: Vec<Stage>,
        curve: Vec<CurvePoint>,
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        earlier_stages.pop_if(|stage| stage.settings == settings || stage.updates == 0);
        let (mut procedures, mut references) = (Vec::new(), Vec::new());
        for ((fitted, state), (rows, _)) in products.into_iter().zip(&training.parts) {
            procedures.push(methods::start_procedure(training, rows, &fitted, state, settings.clone(), context)?);
            references.push(fitted.reference_for(&rows.data).into_owned());
        }
        Ok(Self { training, settings, procedures, references, earlier_stages, curve })
    }

    pub(super) fn done(&self) -> usize {
        self.procedures.iter().map(Procedure::done).sum()
    }

    pub(super) fn planned(&self) -> usize {
        self.procedures
            .iter()
            .fold(0, |total, procedure| total.saturating_add(procedure.planned().max(procedure.done())))
    }

    /// The passes over the rows that are complete, and how many are planned. Each of boosting's rounds counts as one.
    pub(super) fn epochs(&self) -> [usize; 2] {
        let planned = if self.settings.method == Method::Boost { self.planned() } else { self.settings.epochs };
        [(self.done() as u128 * planned as u128 / self.planned().max(1) as u128) as usize, planned]
    }

    /// Adds a point, if one is due.
    pub(super) fn extend_learning_curve(&mut self) {
        let (update, planned, TrainingData { parts, classes, valid, ranks, .. }) =
            (self.done(), self.planned(), self.training);
        let points_by = |done: usize| learning_curve::points_by(done, planned);
        if self.curve.last().is_some_and(|last| points_by(last.update) >= points_by(update)) {
            return;
        }
        let mut point = CurvePoint { update, train: Some(0.0), valid: None };
        for ((procedure, reference), (rows, share)) in self.procedures.iter().zip(&self.references).zip(parts) {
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

    pub(super) fn warning(&self) -> Option<Message> {
        self.procedures.iter().find_map(Procedure::warning)
    }

    fn products(&self) -> Vec<FittedProduct> {
        self.procedures
            .iter()
            .zip(&self.references)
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

    /// The model as it is now, or how it has diverged.
    pub(super) fn checked_model(&self) -> Result<std::result::Result<Model, Divergence>> {
        for (fitted, (rows, _)) in self.products().iter().zip(&self.training.parts) {
            let divergence = divergence::diagnose(fitted, &rows.data)?;
            if self.training.ranks.any(divergence.is_some()) {
                return Ok(Err(divergence.unwrap_or("it failed on another rank's rows".into())));
            }
        }
        self.unchecked_model().map(Ok)
    }

    /// The model as it is now, even if it has diverged.
    pub(super) fn unchecked_model(&self) -> Result<Model> {
        let (products, TrainingData { schema, classes, rows, .. }) = (self.products(), self.training);
        let classifier = classes.as_ref().map(|ClassifierData { labels, held_out, targets, .. }| {
            let inputs = head_inputs(&products, held_out, &mut Context::new().seed(self.settings.seed))?;
            Ok(Classifier {
                labels: labels.clone(),
                head: ClassifierHead::fit(inputs.view(), targets.clone(), labels.len()),
            })
        });
        let stage =
            Stage { settings: self.settings.clone(), rows: *rows, updates: self.done(), planned: self.planned() };
        Ok(Model {
            schema: schema.clone(),
            reference: classes
                .as_ref()
                .map(|classes| classes.reference.clone())
                .or_else(|| products[0].reference.clone()),
            classifier: classifier.transpose()?,
            products,
            history: [&self.earlier_stages[..], &[stage]].concat(),
            curve: self.curve.clone(),
        })
    }

    pub(super) fn checkpoint_state(&self) -> Result<CheckpointState> {
        let learners = self.procedures.iter().map(Procedure::state).collect::<Result<_>>()?;
        Ok(CheckpointState { learners, trials: None, data: self.training.fingerprint() })
    }
}
