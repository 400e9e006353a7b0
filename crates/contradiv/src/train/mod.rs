//! Training: from a table and options to a model, by the one loop that every method shares.

mod boost;
mod choose;
mod curve;
mod health;
mod job;
mod keeper;
mod options;
mod phase;
mod remarks;
mod run;
mod search;
mod shares;

use std::{borrow::Cow, path::Path, time::Instant};

use serde::Serialize;

pub use self::options::TrainOptions;
use self::{
    job::{Ground, Job},
    keeper::Keeper,
    run::Start,
    search::{Arena, Halt, search},
    shares::Shares,
};
use crate::{
    awake::Awake,
    data::{Dataset, Nature, Schema, Soft, SplitRule, Table, Wants, without_weightless},
    error::{Error, ErrorKind, Result, counted},
    expert::{ExpertSpec, Registry},
    host::{Context, Device},
    memory,
    model::{Model, Unfinished},
    numeric::MOST_SHARDS,
    partition::LogZOptions,
    product::Architecture,
    sampler::GROUP_ROWS,
    settings::{Method, Settings},
    store,
    task::Evaluation,
};

const FEWEST_ROWS_TO_SEARCH: usize = 12;
/// How often a run starts again at a lower rate, if the rate was not the user's.
const MOST_RETREATS: usize = 3;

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
        start(table, options, None, started, context)
    })
}

/// `earlier` is what a checkpoint of the search knew.
fn start(
    table: &Table,
    options: &TrainOptions,
    earlier: Option<Unfinished>,
    started: Instant,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let columns = options.columns.clone().unwrap_or_default();
    let weights = columns.weights.as_ref().map(|name| table.find(name, "--weights")).transpose()?;
    // Returns are taken between neighbouring rows, so those must all stay until then.
    let mut table = without_weightless(table, weights.filter(|_| columns.returns.is_none()))?;
    let (registry, seed) = (options.registry.clone().unwrap_or_default(), context.chosen_seed());
    if table.nature == Nature::Lines
        && !Architecture::reads_lines(
            &Schema::infer(&table, &Default::default())?.layout(),
            &options.experts,
            &registry,
        )?
    {
        context.note("only hmm experts read lines of any length, so each position becomes a column");
        table = Cow::Owned(table.by_position()?);
    }
    let mut schema = Schema::infer(&table, &columns)?;
    let mut data = Dataset::weighted(&table, &schema, Soft::Keep, seed)?;
    let (mut options, mut length) = (Cow::Borrowed(options), choose::length(options));
    let (is_rate_ours, mut best_trial) = (options.rate.is_none(), None);
    let is_searched = is_worth_a_search(&options, &data, &registry);
    if is_searched {
        describe(&schema, &data, context);
        let (fingerprint, rows) = (data.fingerprint(), hold_out(&table, &schema, &data, &options, context)?);
        let fingerprint = fingerprint ^ rows[1].fingerprint().rotate_left(1);
        let earlier = earlier
            .filter(|earlier| earlier.data == fingerprint)
            .and_then(|earlier| earlier.trials)
            .unwrap_or_default();
        if !earlier.is_empty() {
            context.note(format!("resuming the search after {}", counted(earlier.len(), "trial")));
        }
        let keeper = Keeper::new(options.checkpoint.as_deref(), options.checkpoint_every, None);
        let mut arena = Arena::new(&schema, rows, &options, keeper, started, earlier, fingerprint);
        let outcome = search(&mut arena, &options, context);
        best_trial = arena.into_best();
        (options, length) = match outcome {
            Ok((chosen, length)) => (Cow::Owned(chosen), length),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Stopped(model, stop)) => return Ok(Trained { model: *model, stop, valid: None }),
        };
    }
    let (options, said) = (&*options, if is_searched { schema.remarks().len() } else { 0 });
    let wants = Architecture::wants(data.layout(), &options.experts, &registry)?;
    if wants != Wants::default() {
        data = schema.fit_geometry(data, wants).map_err(|cause| table.error(cause))?;
    }
    match is_searched {
        true => schema.remarks().into_iter().skip(said).for_each(|remark| context.note(remark)),
        false => describe(&schema, &data, context),
    }
    let shares = Shares::new(data, &schema, &table, seed)?;
    let (typical, valid) = (shares.typical(), read_valid(options, &schema, context)?);
    let experts = choose::experts(options, &shares.parts[typical].0);
    let architecture = Architecture::new(shares.all.layout().clone(), &experts, &registry)?;
    require_memory(&architecture, options, &shares)?;
    let starts: Vec<Start> =
        shares.parts.iter().map(|(data, _)| Start::new(data, architecture.clone(), seed)).collect();
    let (mut settings, _) = choose::settings(options, experts, &starts[typical].product, &shares, length, seed)?;
    remarks::remark(&starts[typical], &schema, &settings, context);

    let ground =
        Ground { schema: &schema, shares: &shares, valid: valid.as_ref(), registry: &registry, device: options.device };
    // With rows of its own to score, the search has trained on all the others, and may have made this very run.
    if let Some(model) = best_trial.filter(|model| valid.is_some() && model.history[0].settings == settings) {
        announce(&schema, &settings, options, context);
        return conclude(model, Stop::Finished, valid.as_ref(), options, context);
    }
    let mut keeper = Keeper::new(options.checkpoint.as_deref(), options.checkpoint_every, None);
    let mut retreats = if is_rate_ours && settings.method != Method::Em { MOST_RETREATS } else { 0 };
    loop {
        let ruin = match drive(
            Job::start(&ground, &starts, settings.clone(), context)?,
            &mut keeper,
            options,
            started,
            context,
        )? {
            Ok(trained) => return Ok(trained),
            Err(ruin) => ruin,
        };
        if retreats == 0 {
            if keeper.kept().is_none() {
                keeper.keep_if_sound(&Job::start(&ground, &starts, settings.clone(), context)?)?;
            }
            return Err(diverged(&ruin, &settings, &keeper));
        }
        // From the beginning, so that the printed options still repeat the run.
        context.warn(format!("the model diverged: {ruin}; starting again at a quarter of the rate"));
        (settings.rate, retreats) = (choose::two_digits(settings.rate / 4.0), retreats - 1);
    }
}

/// Classes have their own defaults, boosting holds rows out itself, and one likelihood of lines costs as much as a run.
fn is_worth_a_search(options: &TrainOptions, data: &Dataset, registry: &Registry) -> bool {
    let is_settled = |spec: &ExpertSpec| {
        spec.count() == 0 || registry.build(spec, data.layout()).is_ok_and(|bank| bank.internals().starts_fitted())
    };
    let has_nothing_open = matches!(&options.experts[..], [spec] if is_settled(spec));
    options.epochs.is_none()
        && options.method != Some(Method::Boost)
        && !has_nothing_open
        && data.labels().is_none()
        && !data.layout().is_lines()
        && data.len() >= FEWEST_ROWS_TO_SEARCH
}

/// The rows that a search trains on, and those that it scores.
fn hold_out(
    table: &Table,
    schema: &Schema,
    data: &Dataset,
    options: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<[Dataset; 2]> {
    if let Some(valid) = read_valid(options, schema, context)? {
        context.note(format!("choosing settings on the {} of --valid", counted(valid.len(), "row")));
        return Ok([data.clone(), valid]);
    }
    let (table, share) = (schema.weighted_rows(table)?, (300.0 / data.len() as f64).clamp(0.125, 1.0 / 3.0));
    let mut divide = |rule: SplitRule| {
        context.hushed(|context| rule.divide(&table, schema, share, context)).map(|rows| (rule, rows))
    };
    let ([rows, held_out], rule) = match divide(SplitRule::suiting(&table, schema))
        .ok()
        .filter(|(_, [rows, held_out])| (2..rows.len()).contains(&held_out.len()))
    {
        Some((rule, rows)) => (rows, rule),
        None => divide(SplitRule::Random).map(|(rule, rows)| (rows, rule))?,
    };
    context.note(format!("choosing settings on {}, held out by the rule {rule}", counted(held_out.len(), "row")));
    let drawn =
        if data.is_soft() { Dataset::new(&table, schema, Soft::Draw, context.chosen_seed())? } else { data.clone() };
    Ok([data.select(&rows, schema), drawn.select(&held_out, schema)])
}

fn resume(
    table: &Table,
    options: &TrainOptions,
    path: &Path,
    started: Instant,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let registry = options.registry.clone().unwrap_or_default();
    let (Model { schema, members, history, curve, .. }, unfinished) = store::load(path, &registry)?;
    let (Some(unfinished), Some(stage)) = (unfinished, history.last()) else {
        return Err(Error::input(path.display(), "it is a finished model, not a checkpoint; move it out of the way"));
    };
    if unfinished.trials.is_some() {
        return start(table, options, Some(unfinished), started, context);
    }
    let (settings, done) = (choose::resumed(options, &stage.settings, context.given_seed())?, stage.updates);
    let data = Dataset::weighted(table, &schema, Soft::Keep, settings.seed)?;
    if data.fingerprint() != unfinished.data {
        let path = path.display();
        return Err(table.error(format_args!("these are not the rows that {path} was trained on; leave out --resume")));
    }
    describe(&schema, &data, context);
    let (shares, valid) = (Shares::new(data, &schema, table, settings.seed)?, read_valid(options, &schema, context)?);
    if members.iter().zip(&shares.parts).any(|(member, (data, _))| member.updates > settings.updates(data.len())) {
        return Err(Error::options(format_args!(
            "the checkpoint is at update {done}, past the end of that run; raise --epochs"
        )));
    }
    let ground =
        Ground { schema: &schema, shares: &shares, valid: valid.as_ref(), registry: &registry, device: options.device };
    let job = Job::resume(
        &ground,
        members.into_iter().zip(unfinished.learners).collect(),
        history,
        curve,
        settings.clone(),
        context,
    )?;
    context.note(format!("resuming from update {done} of {}", job.planned()));
    let mut keeper = Keeper::new(Some(path), options.checkpoint_every, Some(done));
    drive(job, &mut keeper, options, started, context)?.map_err(|ruin| diverged(&ruin, &settings, &keeper))
}

/// Held-out rows that the model cannot read should be refused before the work, not after it.
fn read_valid(options: &TrainOptions, schema: &Schema, context: &Context<'_>) -> Result<Option<Dataset>> {
    options.valid.as_ref().map(|table| Dataset::weighted(table, schema, Soft::Draw, context.chosen_seed())).transpose()
}

/// A generous estimate: the parameters with the optimiser's moments, gradients and the copies that saving makes, and
/// a few numbers for each slot and unit of a batch and its chains.
fn require_memory(architecture: &Architecture, options: &TrainOptions, shares: &Shares) -> Result<()> {
    let data = &shares.all;
    let batch = choose::largest_batch(options, data);
    let (rows, slots) = (batch.saturating_add(options.chains.unwrap_or(batch)), data.layout().slots());
    let shards = if data.layout().is_bits() { 1 } else { rows.div_ceil(GROUP_ROWS).min(MOST_SHARDS) };
    let (parameters, batches) =
        (architecture.values() * (44 + 4 * shards), rows.saturating_mul(slots + architecture.len() / slots));
    let bytes = parameters.saturating_add(batches.saturating_mul(if data.layout().is_bits() { 4 } else { 16 }));
    memory::ensure(bytes.saturating_mul(shares.parts.len())).map_err(|need| {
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
    mut job: Job<'_>,
    keeper: &mut Keeper<'_>,
    options: &TrainOptions,
    started: Instant,
    context: &mut Context<'_>,
) -> Result<std::result::Result<Trained, String>> {
    announce(job.ground.schema, &job.settings, options, context);
    let mut awake = Awake::default();
    let stop = loop {
        let wants_stop = unless_interrupted(context.progress("training", job.done(), job.planned()))?.is_none();
        if job.done() >= job.planned() {
            break Stop::Finished;
        } else if wants_stop {
            break Stop::Interrupted;
        } else if options.time_limit.is_some_and(|limit| started.elapsed() >= limit) {
            break Stop::TimeLimit;
        }
        awake.keep();
        if job.update()? {
            break Stop::Finished;
        }
        if keeper.is_due()
            && let Err(error) = keeper.keep_if_sound(&job)
        {
            context.warn(format!("{error}; training goes on without a new checkpoint"));
        }
    };

    let model = match job.model()? {
        Ok(model) => model,
        Err(ruin) => return Ok(Err(format!("by update {}, {ruin}", job.done()))),
    };
    job.doubt().iter().for_each(|doubt| context.warn(doubt));
    match stop {
        Stop::Finished => {}
        Stop::Interrupted => keeper.keep(&job, &model)?,
        // The model is smaller than its checkpoint, and may still find room.
        Stop::TimeLimit => keeper.keep(&job, &model).unwrap_or_else(|error| context.warn(error.to_string())),
    }
    let valid = job.ground.valid.filter(|_| stop != Stop::Interrupted);
    drop(job);
    conclude(model, stop, valid, options, context).map(Ok)
}

fn announce(schema: &Schema, settings: &Settings, options: &TrainOptions, context: &mut Context<'_>) {
    let device = if options.device == Some(Device::Gpu) { " --device gpu" } else { "" };
    context.note(format!("options: {}{}{device}", schema.reading.typed(), settings.options().join(" ")));
}

fn conclude(
    model: Model,
    stop: Stop,
    valid: Option<&Dataset>,
    options: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let valid = valid
        .map(|data| unless_interrupted(model.evaluate_rows(data, &LogZOptions::new().device(options.device), context)));
    Ok(Trained { stop, valid: valid.transpose()?.flatten(), model })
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
