//! The commands that give a row of output for each row of data: `score`, `fill` and `features`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Model, Result, Table};

use super::eval::Normalizing;
use crate::{
    arguments::{Output, Reading},
    outcome::Outcome,
};

#[derive(Args)]
pub(crate) struct Rows {
    /// A model, or a checkpoint
    model: PathBuf,
    /// The rows, or - for standard input
    data: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

impl Rows {
    pub(super) fn run(
        &self,
        task: impl FnOnce(&Model, &Table, &mut Context<'_>) -> Result<Table>,
        context: &mut Context<'_>,
    ) -> Result<Outcome> {
        let (model, table) = self.load(context)?;
        self.output.write(&task(&model, &table, context)?)
    }

    fn load(&self, context: &mut Context<'_>) -> Result<(Model, Table)> {
        self.output.check([&self.model, &self.data])?;
        let model = Model::load(&self.model)?;
        self.reading.read_for(&model, &self.data, context).map(|table| (model, table))
    }
}

#[derive(Args)]
pub(crate) struct Score {
    /// Leave out log Z, which ranking rows does not need
    #[arg(long, conflicts_with_all = ["log_z", "temperatures", "chains", "device"])]
    unnormalized: bool,
    #[command(flatten)]
    rows: Rows,
    #[command(flatten)]
    normalizing: Normalizing,
}

impl Score {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        if self.unnormalized {
            return self.rows.run(Model::score_unnormalized, context);
        }
        let (model, table) = self.rows.load(context)?;
        let scores = model.score(&table, &self.normalizing.options(), context)?;
        Ok(self.rows.output.write(&scores.table)?.and(&scores))
    }
}
