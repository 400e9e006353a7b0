//! Training on rows that come in pieces.

use super::{
    class_split::{ClassSplit, HEAD_ROWS_APART},
    defaults, divergence,
    initial_product::Start,
    methods::gradient_ascent::{Procedure, Run},
    options::TrainOptions,
    rank_shard::RankShard,
    resumed_settings,
};
use crate::{
    data::{
        dataset::Dataset,
        ingest::{encode::encode_table, grey::GreyValues},
        table::Table,
    },
    engine::{
        context::Context,
        plan::{Plan, needs::Needs},
    },
    model::{
        FittedProduct, Model,
        checkpoint::{CheckpointState, LearnerState},
        classifier_head::ClassifierHead,
        families::registry::Registry,
        file,
        settings::{Method, Schedule, Settings, Stage},
    },
    support::error::{Error, ErrorKind, Result, quoted},
    task::classes::{head_inputs, known_classes},
};

/// A classifier's head is fitted to this many of the latest rows that were kept from the products.
const MOST_HEAD_ROWS: usize = 2000;

/// Trains a model on rows that come in pieces, at a constant rate. It keeps the chains and the optimiser's memory between them.
///
/// ```
/// use contradiv::{Context, Table, TrainOptions, Trainer, ndarray::Array2};
///
/// let piece = Table::from_array(Array2::from_shape_fn((100, 6), |(row, column)| (row >> (column / 3)) as u8 & 1).view());
/// let (options, context) = (TrainOptions::new().experts("bernoulli:4".parse()?).batch(20), &mut Context::new());
///
/// let mut trainer = Trainer::start(&piece, &options, context)?;
/// for _ in 0..3 {
///     trainer.learn(&piece, &options, context)?;
/// }
/// assert_eq!(trainer.model().describe().history[0].updates, 15);
/// # Ok::<(), contradiv::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Trainer {
    model: Model,
    /// One for each product, or none before the first piece.
    learners: Vec<LearnerState>,
    head_rows: Option<HeadRows>,
}

/// With the class and the weight of each.
type HeadRows = (Dataset, Vec<(usize, f64)>);

/// The options for one pass at a constant rate.
fn steady(options: &TrainOptions) -> Result<TrainOptions> {
    let refusals = [
        (matches!(options.method, Some(Method::Em | Method::Boost)), "takes gradient steps; use another --method"),
        (
            options.schedule.is_some_and(|schedule| schedule != Schedule::Constant),
            "has no end to plan for; leave out --schedule",
        ),
        (options.steps.is_some_and(|steps| !steps.is_fixed()), "has no end to plan for; give --steps one number"),
    ];
    match refusals.into_iter().find(|(applies, _)| *applies) {
        Some((_, refusal)) => Err(Error::options(format_args!("training in pieces {refusal}"))),
        None => Ok(TrainOptions { valid: None, checkpoint: None, resume: None, ..options.clone() }
            .schedule(Schedule::Constant)
            .epochs(1)),
    }
}

impl Trainer {
    /// Begins a model, with no update yet. These rows fix its columns, categories and classes, so they must show them all.
    pub fn start(table: &Table, options: &TrainOptions, context: &mut Context<'_>) -> Result<Self> {
        let mut model = super::train(table, &steady(options)?.epochs(0), context)?.model;
        model.history.iter_mut().for_each(|stage| (stage.rows, stage.settings.epochs) = (0, 1));
        Ok(Self::from_model(model))
    }

    /// Goes on from a model, with fresh chains. Settings that are left open are those that it was trained with.
    pub fn from_model(model: Model) -> Self {
        Self { model, learners: Vec::new(), head_rows: None }
    }

    /// The model as it is now.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Makes one pass over the rows, in their order. After an error the trainer is as it was.
    pub fn learn(&mut self, table: &Table, options: &TrainOptions, context: &mut Context<'_>) -> Result<()> {
        let options = steady(options)?;
        context.run(|context| {
            let data = encode_table(table, &self.model.schema, GreyValues::Keep, context.chosen_seed())?;
            let (settings, mut model) = (self.settings(&options, &data, context)?, self.model.clone());
            let ((parts, head_rows), mut learners) = (self.divide(&data, table)?, Vec::new());
            model.reference.get_or_insert_with(|| self.model.reference_for(&data).into_owned());
            for (index, (member, rows)) in model.members.iter_mut().zip(parts).enumerate() {
                member.reference = Some(member.reference_for(&data).into_owned());
                let state = self.learners.get(index).cloned().unwrap_or_else(|| {
                    let examples = Start::examples(&data, &member.reference_for(&data), settings.seed);
                    LearnerState::new(&member.product, settings.optimizer.moments(), &examples)
                });
                let plan =
                    Plan::new(&member.product, Needs::for_training(&settings, &data))?.on(options.device, context)?;
                let run = Run::new(
                    RankShard::new(&data, &model.schema, &context.ranks),
                    member,
                    state,
                    settings.clone(),
                    plan,
                )?;
                learners.push(pass(run, &rows, &settings, member, context)?);
            }
            if let (Some(classifier), Some((rows, answers))) = (&mut model.classifier, &head_rows)
                && (0..classifier.labels.len()).all(|class| answers.iter().any(|answer| answer.0 == class))
            {
                classifier.head = ClassifierHead::fit(
                    head_inputs(&model.members, rows, context)?.view(),
                    answers.clone(),
                    classifier.labels.len(),
                );
            }
            let earlier = model.history.pop_if(|stage| stage.settings == settings || stage.updates == 0);
            let (rows, updates) = (
                data.len() + earlier.map_or(0, |stage| stage.rows),
                model.members.iter().map(|member| member.updates).sum(),
            );
            model.history.push(Stage { settings, rows, updates, planned: updates });
            *self = Self { model, learners, head_rows };
            Ok(())
        })
    }

    fn settings(&self, options: &TrainOptions, data: &Dataset, context: &Context<'_>) -> Result<Settings> {
        let product = &self.model.members[0].product;
        match self
            .model
            .history
            .last()
            .map(|stage| &stage.settings)
            .filter(|saved| ![Method::Em, Method::Boost].contains(&saved.method))
        {
            Some(saved) => {
                let settings = resumed_settings::settings(options, saved, None)?;
                Ok(Settings { steps: settings.steps.last(), ..settings })
            }
            None => Ok(defaults::settings(
                options,
                product.specs(),
                product,
                &ClassSplit::whole(data.clone()),
                1.0,
                context.chosen_seed(),
            )?
            .0),
        }
    }

    /// Each product's rows, and those for the head.
    fn divide(&self, data: &Dataset, table: &Table) -> Result<(Vec<Vec<usize>>, Option<HeadRows>)> {
        let (mut parts, schema) = (vec![Vec::new(); self.model.members.len()], &self.model.schema);
        let (mut kept, mut answers) =
            (Vec::new(), self.head_rows.as_ref().map_or(Vec::new(), |(_, answers)| answers.clone()));
        for (row, class) in known_classes(&self.model, data).into_iter().enumerate() {
            let label = || quoted(data.labels().and_then(|labels| labels.get(row)).unwrap_or_default());
            let class = class.ok_or_else(|| {
                table.error(format_args!(
                    "the label {} is none of the model's classes; the first piece must show them all",
                    label()
                ))
            })?;
            parts[class].push(row);
        }
        if self.model.classifier.is_none() {
            return Ok((parts, None));
        }
        for (class, rows) in parts.iter_mut().enumerate() {
            let for_head = rows.split_off(rows.len() - (rows.len() + HEAD_ROWS_APART / 2) / HEAD_ROWS_APART);
            answers.extend(for_head.iter().map(|&row| (class, f64::from(data.weight(row)))));
            kept.extend(for_head);
        }
        let mut rows = data.select(&kept, schema);
        if let Some((earlier, _)) = &self.head_rows {
            rows = earlier.followed_by(&rows, schema);
        }
        let latest = answers.len().saturating_sub(MOST_HEAD_ROWS)..answers.len();
        Ok((parts, Some((rows.select(&Vec::from_iter(latest.clone()), schema), answers[latest].to_vec()))))
    }

    /// The bytes of a checkpoint, which is also a model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let checkpoint_state = CheckpointState { learners: self.learners.clone(), trials: None, data: 0 };
        file::to_bytes(&self.model, Some(&checkpoint_state).filter(|_| !self.learners.is_empty()))
    }

    /// Goes on from the bytes of a checkpoint or a model.
    pub fn from_bytes(bytes: &[u8], registry: &Registry) -> Result<Self> {
        let (model, checkpoint_state) = file::from_bytes(bytes, registry)?;
        let is_boosted = model.history.last().is_some_and(|stage| stage.settings.method == Method::Boost);
        let learners =
            checkpoint_state.filter(|_| !is_boosted).map_or(Vec::new(), |checkpoint_state| checkpoint_state.learners);
        Ok(Self { learners, ..Self::from_model(model) })
    }
}

fn pass(
    mut run: Run,
    rows: &[usize],
    settings: &Settings,
    member: &mut FittedProduct,
    context: &mut Context<'_>,
) -> Result<LearnerState> {
    for (index, batch) in rows.chunks(settings.batch).enumerate() {
        context.progress("training", index * settings.batch, rows.len())?;
        run.learn(batch, usize::MAX)?;
    }
    (member.product, member.trajectory, member.updates) = (run.product(), run.trajectory().to_vec(), run.done());
    match divergence::overflow(&member.product) {
        Some(ruin) => Err(Error::new(
            ErrorKind::Diverged,
            format_args!("the model diverged: {ruin}; use a --rate well below {:e}", settings.rate),
        )),
        None => run.state(),
    }
}
