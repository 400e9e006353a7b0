//! Training on rows that come in pieces.

use super::{
    batch_order::BatchOrder,
    class_split::{ClassSplit, ROWS_PER_HEAD_ROW},
    defaults, divergence,
    initial_product::InitialProduct,
    methods,
    methods::procedure::Procedure,
    options::TrainOptions,
    outcome::Stop,
    rank_shard::RankShard,
    resumed_settings,
    training_loop::{TrainingRun, run_updates},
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
        settings::{Settings, Stage, method::Method, optimizer::Schedule},
    },
    support::{
        error::{Error, ErrorKind, Result, quoted},
        message::message,
    },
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
    head_rows: Option<ClassifierHeadRows>,
}

/// Rows that were kept from the products, with the class and the weight of each.
type ClassifierHeadRows = (Dataset, Vec<(usize, f64)>);

/// The options for one pass at a constant rate.
fn single_pass_options(options: &TrainOptions) -> Result<TrainOptions> {
    let refusals = [
        (
            matches!(options.method, Some(Method::Em | Method::Boost)),
            message!("takes gradient steps; use another {}", [Method]),
        ),
        (
            options.schedule.is_some_and(|schedule| schedule != Schedule::Constant),
            message!("has no end to plan for; leave out {}", [Schedule]),
        ),
        (
            options.steps.is_some_and(|steps| !steps.is_fixed()),
            message!("has no end to plan for; give {} one number", [Steps]),
        ),
    ];
    match refusals.into_iter().find(|(applies, _)| *applies) {
        Some((_, refusal)) => Err(Error::options(message!("training in pieces {}", refusal))),
        None => Ok(TrainOptions { valid: None, checkpoint: None, resume: None, ..options.clone() }
            .schedule(Schedule::Constant)
            .epochs(1)),
    }
}

impl Trainer {
    /// Begins a model, with no update yet. These rows fix its columns, categories and classes, so they must show them all.
    pub fn start(table: &Table, options: &TrainOptions, context: &mut Context<'_>) -> Result<Self> {
        let mut model = super::train(table, &single_pass_options(options)?.epochs(0), context)?.model;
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
        let options = single_pass_options(options)?;
        context.run(|context| {
            let data = encode_table(table, &self.model.schema, GreyValues::Keep, context.chosen_seed())?;
            let (settings, mut model) = (self.settings(&options, &data, context)?, self.model.clone());
            let ((parts, head_rows), mut learners) = (self.split_by_class(&data, table)?, Vec::new());
            model.reference.get_or_insert_with(|| self.model.reference_for(&data).into_owned());
            for (index, (fitted, rows)) in model.products.iter_mut().zip(parts).enumerate() {
                fitted.reference = Some(fitted.reference_for(&data).into_owned());
                let state = self.learners.get(index).cloned().unwrap_or_else(|| {
                    let examples = InitialProduct::examples(&data, &fitted.reference_for(&data), settings.seed);
                    LearnerState::new(&fitted.product, settings.optimizer.moments(), &examples)
                });
                let plan =
                    Plan::new(&fitted.product, Needs::for_training(&settings, &data))?.on(options.device, context)?;
                let shard = RankShard::new(&data, &model.schema, &context.ranks);
                let (first_update, row_count) = (fitted.updates, rows.len());
                let order = BatchOrder::Given { rows, first_update };
                let procedure = methods::start_gradient_ascent(shard, order, fitted, state, settings.clone(), plan)?;
                learners
                    .push(SinglePass { procedure, settings: &settings, first_update, row_count }.run(fitted, context)?);
            }
            if let (Some(classifier), Some((rows, targets))) = (&mut model.classifier, &head_rows)
                && (0..classifier.labels.len()).all(|class| targets.iter().any(|answer| answer.0 == class))
            {
                classifier.head = ClassifierHead::fit(
                    head_inputs(&model.products, rows, context)?.view(),
                    targets.clone(),
                    classifier.labels.len(),
                );
            }
            let earlier = model.history.pop_if(|stage| stage.settings == settings || stage.updates == 0);
            let (rows, updates) = (
                data.len() + earlier.map_or(0, |stage| stage.rows),
                model.products.iter().map(|fitted| fitted.updates).sum(),
            );
            model.history.push(Stage { settings, rows, updates, planned: updates });
            *self = Self { model, learners, head_rows };
            Ok(())
        })
    }

    fn settings(&self, options: &TrainOptions, data: &Dataset, context: &Context<'_>) -> Result<Settings> {
        let product = &self.model.products[0].product;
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
    fn split_by_class(&self, data: &Dataset, table: &Table) -> Result<(Vec<Vec<usize>>, Option<ClassifierHeadRows>)> {
        let (mut parts, schema) = (vec![Vec::new(); self.model.products.len()], &self.model.schema);
        let (mut held_out, mut targets) =
            (Vec::new(), self.head_rows.as_ref().map_or(Vec::new(), |(_, targets)| targets.clone()));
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
            let for_head = rows.split_off(rows.len() - (rows.len() + ROWS_PER_HEAD_ROW / 2) / ROWS_PER_HEAD_ROW);
            targets.extend(for_head.iter().map(|&row| (class, f64::from(data.weight(row)))));
            held_out.extend(for_head);
        }
        let mut rows = data.select(&held_out, schema);
        if let Some((earlier, _)) = &self.head_rows {
            rows = earlier.followed_by(&rows, schema);
        }
        let latest = targets.len().saturating_sub(MOST_HEAD_ROWS)..targets.len();
        Ok((parts, Some((rows.select(&Vec::from_iter(latest.clone()), schema), targets[latest].to_vec()))))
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

/// One product's pass over its rows of a piece.
struct SinglePass<'a> {
    procedure: Procedure,
    settings: &'a Settings,
    first_update: usize,
    row_count: usize,
}

impl SinglePass<'_> {
    /// Leaves the trained product in `fitted`, and returns what the next pass needs.
    fn run(mut self, fitted: &mut FittedProduct, context: &mut Context<'_>) -> Result<LearnerState> {
        run_updates(&mut self, context)?;
        let Self { procedure, settings, .. } = self;
        (fitted.product, fitted.trajectory, fitted.updates) =
            (procedure.product(), procedure.trajectory().to_vec(), procedure.done());
        let rate = settings.rate;
        match divergence::overflow(&fitted.product) {
            Some(overflow) => Err(Error::from_message(
                ErrorKind::Diverged,
                message!("the model diverged: {overflow}; use a {} well below {rate:e}", [Rate]),
            )),
            None => procedure.state(),
        }
    }
}

impl TrainingRun for SinglePass<'_> {
    /// A pass is short, so its parameters are checked once, at its end.
    const CHECKS_FOR_OVERFLOW: bool = false;

    fn procedures(&mut self) -> &mut [Procedure] {
        std::slice::from_mut(&mut self.procedure)
    }

    /// An interrupt is an error here, so that the trainer stays as it was.
    fn report_progress(&mut self, context: &mut Context<'_>) -> Result<Option<Stop>> {
        let rows_done = (self.procedure.done() - self.first_update) * self.settings.batch;
        context.progress("training", rows_done, self.row_count).map(|()| None)
    }
}
