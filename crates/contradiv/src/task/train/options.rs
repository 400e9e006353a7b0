//! What a user may say about a training run.

use std::{path::PathBuf, time::Duration};

use crate::{
    data::{
        dataset::Dataset,
        ingest::{encode::encode_table, grey::GreyValues, options::ColumnOptions},
        schema::Schema,
        table::Table,
    },
    engine::context::Context,
    model::{
        expert::spec::ExpertSpec,
        families::registry::Registry,
        settings::{
            effort::Effort,
            hardware::{Device, Precision},
            method::Method,
            optimizer::{Optimizer, Schedule},
            sampler::Sampler,
            steps::Steps,
        },
    },
    support::{error::Result, options::options},
};

options! {
    /// How to train. Whatever is set is obeyed exactly; the rest is chosen on held-out rows, and reported.
    pub struct TrainOptions {
        /// Where the model's side of the gradient comes from.
        method: Method,
        /// How chains move.
        sampler: Sampler,
        /// The sampler's steps for each update.
        steps: Steps,
        /// The rows in each update.
        batch: usize,
        /// The persistent chains: as many as the batch by default.
        chains: usize,
        /// The passes over the data.
        epochs: usize,
        /// How a gradient becomes a step.
        optimizer: Optimizer,
        /// The learning rate at the start.
        rate: f64,
        /// How the rate changes.
        schedule: Schedule,
        /// Whether to subtract both layers' means in the weights' gradient. On by default.
        centering: bool,
        /// Subtracts this times `|w|` from the mean log-likelihood, for each weight.
        l1: f64,
        /// Subtracts this times `w^2 / 2` from the mean log-likelihood, for each weight.
        l2: f64,
        /// Subtracts this times `(sum |w|)^2 / (2 slots)` for each unit. It presses hardest on the largest units.
        sparsity: f64,
        /// Subtracts this times the norm of the `pairwise` couplings of two columns, for each pair. It empties whole pairs.
        group_lasso: f64,
        /// Whether binary columns that exclude each other become one categorical column. If it is left open with the experts,
        /// the search decides, and otherwise they do not.
        merge_exclusive: bool,
        /// How much work goes into the settings that are left open. With `epochs` nothing is searched for.
        effort: Effort,
        /// How the table's columns are understood.
        columns: ColumnOptions,
        /// Held-out rows, which choose the open settings, and on which the trained model is evaluated.
        valid: Table,
        /// Where to keep a checkpoint: now and then, and when the run stops early.
        checkpoint: PathBuf,
        /// The time between checkpoints: 30 seconds by default.
        checkpoint_every: Duration,
        /// Goes on from the checkpoint, if there is one, exactly as the run would have.
        resume: bool,
        /// Cuts the planned run short after this long.
        time_limit: Duration,
        /// Where the work is done: on the CPU by default. A checkpoint from either goes on with the other.
        device: Device,
        /// The arithmetic of an RBM's chains.
        precision: Precision,
        /// The families to choose from: the built-in ones by default.
        registry: Registry,
    } and {
        experts: Vec<ExpertSpec>,
        starts_wide: bool,
    }
}

impl TrainOptions {
    /// Held-out rows that the model cannot read should be refused before the work, not after it.
    pub(super) fn encode_valid(&self, schema: &Schema, context: &Context<'_>) -> Result<Option<Dataset>> {
        self.valid
            .as_ref()
            .map(|table| encode_table(table, schema, GreyValues::Draw, context.chosen_seed()))
            .transpose()
    }

    /// Adds a bank of experts. Call it again to multiply families.
    pub fn experts(mut self, spec: ExpertSpec) -> Self {
        self.experts.push(spec);
        self
    }
}
