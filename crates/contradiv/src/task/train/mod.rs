//! Training: from a table and options to a model.
//!
//! This file reads the rows and settles the settings, with `defaults` and `search`. The updates are all made by
//! `training_loop`, and `methods` holds what differs among the methods.

mod batch_order;
mod checkpointer;
mod class_split;
mod defaults;
mod divergence;
mod final_run;
mod initial_product;
mod learning_curve;
mod memory_estimate;
mod methods;
mod model_in_training;
pub(crate) mod options;
pub(crate) mod outcome;
mod rank_shard;
mod remarks;
mod request;
mod resumed_settings;
mod row_rules;
mod search;
pub(crate) mod trainer;
mod training_data;
mod training_loop;

use std::{borrow::Cow, path::Path, time::Instant};

use self::{
    class_split::ClassSplit,
    initial_product::InitialProduct,
    model_in_training::ModelInTraining,
    options::TrainOptions,
    outcome::{Stop, Trained, evaluate_trained},
    request::TrainRequest,
    search::{held_out::is_worth_a_search, search, trial_runner::SearchAborted},
    training_data::TrainingData,
};
use crate::{
    data::{
        dataset::{Dataset, hash::fingerprint},
        ingest::{
            encode::encode_table,
            geometry::{fit_geometry, merge_exclusive_columns},
            grey::GreyValues,
            infer::infer_schema,
            weights::without_weightless,
        },
        layout::GeometryNeeds,
        schema::{Schema, summary::schema_remarks},
        table::{Table, TableKind, positions::by_position},
    },
    engine::context::Context,
    model::{Model, checkpoint::CheckpointState, file, product::architecture::Architecture},
    support::{
        atomic_file::check_writable,
        error::{Error, Result},
        mention::OptionName,
        message::message,
    },
};

/// Fits a product of experts to the rows of a table.
///
/// A run that stops early still gives its model, and leaves a checkpoint if it was given a place for one. A run whose
/// model diverges fails with [`ErrorKind::Diverged`](crate::ErrorKind::Diverged). A table that is given, and not lent, is freed
/// before the updates begin.
pub fn train<'a>(
    table: impl Into<Cow<'a, Table>>,
    options: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let table = table.into();
    context.run(|context| start_or_resume(table, TrainRequest { options, started: Instant::now() }, context))
}

fn start_or_resume(table: Cow<'_, Table>, request: TrainRequest<'_>, context: &mut Context<'_>) -> Result<Trained> {
    let (checkpoint, resumes) = (request.options.checkpoint.as_deref(), request.options.resume.unwrap_or(false));
    checkpoint.filter(|_| context.ranks.is_first()).map(check_writable).transpose()?;
    let existing = checkpoint.filter(|path| path.exists());
    if resumes && !context.ranks.are_alike(existing.is_some().into()) {
        return Err(Error::options("only some ranks can see the checkpoint; put it on a shared file system"));
    }
    match (resumes, existing) {
        (true, Some(path)) => return resume(table, path, request, context),
        (true, None) => context.note("there is no checkpoint to resume, so training starts from the beginning"),
        (false, Some(path)) => {
            let path = path.display();
            context.warn(message!("{path} will be replaced; {} would go on from it", [Resume]))
        }
        (false, None) => {}
    }
    start(table, None, request, context)
}

/// The table as training reads it, its schema, and its rows.
fn read_rows<'a>(
    table: Cow<'a, Table>,
    options: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<(Cow<'a, Table>, Schema, Dataset)> {
    let (columns, registry) =
        (options.columns.clone().unwrap_or_default(), options.registry.clone().unwrap_or_default());
    let weights = columns.weights.as_ref().map(|name| table.find(name, OptionName::Weights)).transpose()?;
    // Returns are taken between neighbouring rows, so those must all stay until then.
    let mut table = if columns.returns.is_none() { without_weightless(table, weights)? } else { table };
    if table.kind == TableKind::Lines
        && !Architecture::reads_lines(
            &infer_schema(&table, &Default::default())?.layout(),
            &options.experts,
            &registry,
        )?
    {
        context.note("only hmm experts read lines of any length, so each position becomes a column");
        table = Cow::Owned(by_position(&table)?);
    }
    let schema = infer_schema(&table, &columns)?;
    let data = encode_table(&table, &schema, GreyValues::Keep, context.chosen_seed())?;
    if !context.ranks.is_alone() && !context.ranks.are_alike(fingerprint(&data) ^ context.chosen_seed()) {
        return Err(
            table.error("the ranks have different rows or seeds; give each the same, and it will keep only its share")
        );
    }
    Ok((table, schema, data))
}

/// `earlier` is what a checkpoint of the search knew.
fn start(
    table: Cow<'_, Table>,
    earlier: Option<CheckpointState>,
    request: TrainRequest<'_>,
    context: &mut Context<'_>,
) -> Result<Trained> {
    let (given, seed) = (request.options, context.chosen_seed());
    let ((table, mut schema, mut data), registry) =
        (read_rows(table, given, context)?, given.registry.clone().unwrap_or_default());
    remarks::describe_rows(&schema, &data, context);
    let (options, length, best_trial) = match is_worth_a_search(given, &data, &registry) {
        false => (Cow::Borrowed(given), defaults::length(given), None),
        true => match search(&table, &schema, &data, earlier, request, context) {
            Ok((chosen, length, best_trial)) => (Cow::Owned(chosen), length, best_trial),
            Err(SearchAborted::Failed(error)) => return Err(error),
            Err(SearchAborted::Stopped(model, stop)) => return Ok(Trained { model: *model, stop, valid: None }),
        },
    };
    let said = schema_remarks(&schema);
    if options.merge_exclusive == Some(true) {
        data = merge_exclusive_columns(&mut schema, data);
        if schema.geometry.groups.is_empty() {
            context.note("no binary columns exclude each other beyond chance, so none are merged");
        }
    }
    let wants = Architecture::wants(data.layout(), &options.experts, &registry)?;
    if wants != GeometryNeeds::default() {
        data = fit_geometry(&mut schema, data, wants).map_err(|cause| table.error(cause))?;
    }
    schema_remarks(&schema).into_iter().filter(|remark| !said.contains(remark)).for_each(|remark| context.note(remark));

    let (split, valid) = (ClassSplit::new(data, &schema, &table, seed)?, options.encode_valid(&schema, context)?);
    let (typical, experts) = (split.typical(), defaults::experts(&options, &split.parts[split.typical()].0));
    let architecture = Architecture::new(split.all.layout().clone(), &experts, &registry)?;
    memory_estimate::require_memory(&architecture, &options, &split)?;
    let mut initial_products: Vec<InitialProduct> =
        split.parts.iter().map(|(data, _)| InitialProduct::new(data, architecture.clone(), seed)).collect();
    if options.starts_wide {
        initial_products.iter_mut().for_each(|initial| initial.randomize_weights(seed));
    }
    let (settings, _) =
        defaults::settings(&options, experts, &initial_products[typical].product, &split, length, seed)?;
    remarks::remark_on_run(&initial_products[typical], &schema, &settings, context);
    let training = TrainingData::new(schema, split, valid, given, &context.ranks);
    drop(table);

    // With rows of its own to score, the search has trained on all the others, and may have made this very run.
    if let Some(model) = best_trial.filter(|model| training.valid.is_some() && model.history[0].settings == settings) {
        remarks::note_options(&training, &settings, context);
        return evaluate_trained(model, Stop::Finished, &training, context);
    }
    final_run::run_with_restarts(&training, &initial_products, settings, request, context)
}

fn resume(table: Cow<'_, Table>, path: &Path, request: TrainRequest<'_>, context: &mut Context<'_>) -> Result<Trained> {
    let options = request.options;
    let (Model { schema, products, history, curve, .. }, checkpoint_state) =
        file::load(path, &options.registry.clone().unwrap_or_default())?;
    let (Some(checkpoint_state), Some(stage)) = (checkpoint_state, history.last()) else {
        return Err(Error::input(path.display(), "it is a finished model, not a checkpoint; move it out of the way"));
    };
    if checkpoint_state.trials.is_some() {
        context.seed_unless_given(stage.settings.seed);
        return start(table, Some(checkpoint_state), request, context);
    }
    let (settings, done) = (resumed_settings::settings(options, &stage.settings, context.given_seed())?, stage.updates);
    let data = encode_table(&table, &schema, GreyValues::Keep, settings.seed)?;
    if fingerprint(&data) != checkpoint_state.data {
        let path = path.display();
        return Err(table.error(message!("these are not the rows that {path} was trained on; leave out {}", [Resume])));
    }
    remarks::describe_rows(&schema, &data, context);
    let (split, valid) =
        (ClassSplit::new(data, &schema, &table, settings.seed)?, options.encode_valid(&schema, context)?);
    if products.iter().zip(&split.parts).any(|(fitted, (data, _))| fitted.updates > settings.updates(data.len())) {
        return Err(Error::options(message!(
            "the checkpoint is at update {done}, past the end of that run; raise {}",
            [Epochs]
        )));
    }
    let training = TrainingData::new(schema, split, valid, options, &context.ranks);
    drop(table);

    let products = products.into_iter().zip(checkpoint_state.learners).collect();
    let in_training = ModelInTraining::resume(&training, products, history, curve, settings, context)?;
    context.note(format!("resuming from update {done} of {}", in_training.planned()));
    final_run::run_resumed(in_training, done, request, context)
}
