//! The commands that turn rows of data into a table: `score`, `fill`, `features`, `predict` and `couplings`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Model, Result, Table};

use super::eval::Normalizing;
use crate::{
    arguments::{Output, Reading, with_labels},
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
    #[arg(long, conflicts_with_all = ["log_z", "temperatures", "chains", "device", "precision"])]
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

#[derive(Args)]
pub(crate) struct Predict {
    /// A file with the true class of each row, for the error rate
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    rows: Rows,
}

impl Predict {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        self.rows.output.check(&self.labels)?;
        let (model, table) = self.rows.load(context)?;
        let predictions = model.predict(&with_labels(table, self.labels.as_ref(), context)?, context)?;
        let verdict = predictions
            .error_rate
            .map(|rate| format!("wrong on {:.2}% of the {} labelled rows", 100.0 * rate, predictions.labelled_rows));
        Ok(self.rows.output.write(&predictions.table)?.and(&predictions).and_line(verdict))
    }
}
