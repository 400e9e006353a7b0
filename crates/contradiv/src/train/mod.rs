//! Training: from a table and options to a model, by the one loop that every method shares.

mod choose;
mod health;
mod keeper;
mod options;
mod remarks;
mod run;

use std::{path::Path, time::Instant};

use serde::Serialize;

pub use self::options::TrainOptions;
use self::{
    keeper::Keeper,
    run::{Run, Start},
};
use crate::{
    awake::Awake,
    data::{Dataset, Schema, Soft, Table, Wants, without_weightless},
    error::{Error, ErrorKind, Result, counted},
    host::{Context, Device},
    memory,
    model::Model,
    numeric::MOST_SHARDS,
    partition::LogZOptions,
    plan::{Needs, Plan},
    product::{Architecture, Product},
    sampler::GROUP_ROWS,
    settings::Settings,
    store,
    task::Evaluation,
};

/// What training gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model as it was when training stopped.
    pub model: Model,
    /// Why it stopped.
    pub stop: Stop,
    /// The model's likelihood on the held-out rows, if there were any and the run was not interrupted.
    pub valid: Option<Evaluation>,
}

/// Why training stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// Every planned update was made.
    Finished,
    /// The time limit cut the run short.
    TimeLimit,
    /// The observer cut the run short.
    Interrupted,
}

/// Fits a product of experts to the rows of a table.
///
/// A run that stops early still gives its model, and leaves a checkpoint if it was given a place for one. A run that
/// ruins its model fails with [`ErrorKind::Diverged`].
pub fn train(table: &Table, options: &TrainOptions, context: &mut Context<'_>) -> Result<Trained> {
    context.run(|context| {
        let started = Instant::now();
        let checkpoint = options.checkpoint.as_deref();
        checkpoint.map(store::check_writable).transpose()?;
        match (options.resume.unwrap_or(false), checkpoint.filter(|path| path.exists())) {
            (true, Some(path)) => return resume(table, options, path, started, context),
            (true, None) => context.note("there is no checkpoint to resume, so training starts from the beginning"),
            (false, Some(path)) => {
                context.warn(format!("{} will be replaced; --resume would go on from it", path.display()))
            }
            (false, None) => {}
        }
        start(table, options, started, context)
    })
}

fn start(table: &Table, options: &TrainOptions, started: Instant, context: &mut Context<'_>) -> Result<Trained> {
    let columns = options.columns.clone().unwrap_or_default();
    let weights = columns.weights.as_ref().map(|name| table.find(name, "--weights")).transpose()?;
    // Returns are taken between neighbouring rows, so those must all stay until then.
    let table = without_weightless(table, weights.filter(|_| columns.returns.is_none()))?;
    let (mut schema, seed) = (Schema::infer(&table, &columns)?, context.chosen_seed());
    let mut data = Dataset::weighted(&table, &schema, Soft::Keep, seed)?;
    let (experts, registry) = (choose::experts(options, &data), options.registry.clone().unwrap_or_default());
    let wants = Architecture::wants(data.layout(), &experts, &registry)?;
    if wants != Wants::default() {
        data = schema.fit_geometry(data, wants).map_err(|cause| table.error(cause))?;
    }
    describe(&schema, &data, context);
    let architecture = Architecture::new(data.layout().clone(), &experts, &registry)?;
    require_memory(&architecture, options, &data)?;
    let start = Start::new(&data, architecture, seed);
    let settings = choose::settings(options, experts, &start.product, &data, seed)?;
    remarks::remark(&start, &schema, &settings, context);
    let plan = plan(&start.product, &data, &settings)?.on(options.device, context)?;
    let begin = || Run::start(&data, schema.clone(), &start, settings.clone(), plan.clone());

    let mut keeper = Keeper::new(options.checkpoint.as_deref(), options.checkpoint_every, None);
    match drive(begin(), &schema, &mut keeper, options, started, context)? {
        Ok(trained) => Ok(trained),
        Err(ruin) => {
            if keeper.kept().is_none() {
                keeper.keep_if_sound(&begin())?;
            }
            Err(diverged(&ruin, &settings, &keeper))
        }
    }
}

fn resume(
    table: &Table,
    options: &TrainOptions,
    path: &Path,
    started: Instant,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let (model, unfinished) = store::load(path, &options.registry.clone().unwrap_or_default())?;
    let (Some(unfinished), Some(stage)) = (unfinished, model.history.last()) else {
        return Err(Error::input(path.display(), "it is a finished model, not a checkpoint; move it out of the way"));
    };
    let (settings, done) = (choose::resumed(options, &stage.settings, context.given_seed())?, stage.updates);
    let data = Dataset::weighted(table, &model.schema, Soft::Keep, settings.seed)?;
    if data.fingerprint() != unfinished.data {
        let path = path.display();
        return Err(table.error(format_args!("these are not the rows that {path} was trained on; leave out --resume")));
    }
    if done > settings.updates(data.len()) {
        return Err(Error::options(format_args!(
            "the checkpoint is at update {done}, past the end of that run; raise --epochs"
        )));
    }
    let schema = model.schema.clone();
    describe(&schema, &data, context);
    context.note(format!("resuming from update {done} of {}", settings.updates(data.len())));
    let plan = plan(&model.product, &data, &settings)?.on(options.device, context)?;
    let run = Run::resume(&data, model, unfinished.learner, settings.clone(), plan);
    let mut keeper = Keeper::new(Some(path), options.checkpoint_every, Some(done));
    drive(run, &schema, &mut keeper, options, started, context)?.map_err(|ruin| diverged(&ruin, &settings, &keeper))
}

fn plan(product: &Product, data: &Dataset, settings: &Settings) -> Result<Plan> {
    let (model_term, sparsity) = (settings.method.model_term(), settings.sparsity);
    Plan::new(product, Needs { sampler: Some(settings.sampler), data: Some(data), model_term, sparsity })
}

/// A generous estimate: the parameters with the optimiser's moments, gradients and the copies that saving makes, and
/// a few numbers for each slot and unit of a batch and its chains.
fn require_memory(architecture: &Architecture, options: &TrainOptions, data: &Dataset) -> Result<()> {
    let batch = choose::largest_batch(options, data);
    let (rows, slots) = (batch.saturating_add(options.chains.unwrap_or(batch)), data.layout().slots());
    let shards = if data.layout().is_binary() { 1 } else { rows.div_ceil(GROUP_ROWS).min(MOST_SHARDS) };
    let (parameters, batches) =
        (architecture.values() * (44 + 4 * shards), rows.saturating_mul(slots + architecture.len() / slots));
    let bytes = parameters.saturating_add(batches.saturating_mul(if data.layout().is_binary() { 4 } else { 16 }));
    memory::ensure(bytes).map_err(|need| {
        Error::options(format_args!(
            "training cannot start: {need}; use fewer experts, or a smaller --batch and --chains"
        ))
    })
}

fn describe(schema: &Schema, data: &Dataset, context: &mut Context<'_>) {
    let gaps = match data.rows_with_missing_cells() {
        0 => String::new(),
        count => format!(" ({count} with missing cells)"),
    };
    context.note(format!("{}{gaps}; columns: {}", counted(data.len(), "row"), schema.summary()));
    schema.remarks().into_iter().for_each(|remark| context.note(remark));
}

/// Runs the updates. The inner error is what ruined the model.
fn drive(
    mut run: Run<'_>,
    schema: &Schema,
    keeper: &mut Keeper<'_>,
    options: &TrainOptions,
    started: Instant,
    context: &mut Context<'_>,
) -> Result<std::result::Result<Trained, String>> {
    // Held-out rows that the model cannot read should be refused before the work, not after it.
    let valid = options.valid.as_ref().map(|table| Dataset::weighted(table, schema, Soft::Draw, context.chosen_seed()));
    let valid = valid.transpose()?;
    let device = if options.device == Some(Device::Gpu) { " --device gpu" } else { "" };
    context.note(format!("options: {}{}{device}", schema.reading.typed(), run.settings().options().join(" ")));
    let mut awake = Awake::default();
    let stop = loop {
        let wants_stop = unless_interrupted(context.progress("training", run.done(), run.planned()))?.is_none();
        if run.done() >= run.planned() || run.has_overflowed() {
            break Stop::Finished;
        } else if wants_stop {
            break Stop::Interrupted;
        } else if options.time_limit.is_some_and(|limit| started.elapsed() >= limit) {
            break Stop::TimeLimit;
        }
        awake.keep();
        run.update();
        if keeper.is_due()
            && let Err(error) = keeper.keep_if_sound(&run)
        {
            context.warn(format!("{error}; training goes on without a new checkpoint"));
        }
    };
    let model = run.model();
    if let Some(ruin) = health::ruin(&model, run.data())? {
        return Ok(Err(format!("by update {}, {ruin}", run.done())));
    }
    match stop {
        Stop::Finished => {}
        Stop::Interrupted => keeper.keep(&run, &model)?,
        // The model is smaller than its checkpoint, and may still find room.
        Stop::TimeLimit => keeper.keep(&run, &model).unwrap_or_else(|error| context.warn(error.to_string())),
    }
    drop(run);
    let valid = match valid.filter(|_| stop != Stop::Interrupted) {
        Some(data) => {
            unless_interrupted(model.evaluate_rows(&data, &LogZOptions::new().device(options.device), context))?
        }
        None => None,
    };
    Ok(Ok(Trained { model, stop, valid }))
}

fn unless_interrupted<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
        other => other.map(Some),
    }
}

fn diverged(ruin: &str, settings: &Settings, keeper: &Keeper<'_>) -> Error {
    let kept = keeper
        .kept()
        .map(|(path, update)| format!("; the last good checkpoint, of update {update}, is {}", path.display()));
    let (rate, kept) = (settings.rate, kept.unwrap_or_default());
    Error::new(ErrorKind::Diverged, format_args!("the model diverged: {ruin}; use a --rate well below {rate:e}{kept}"))
}
