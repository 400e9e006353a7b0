//! What can be asked of a model. Every front end calls these, and nothing below them.

mod arrays;
mod describe;
mod evaluate;
mod exact_samples;
mod features;
mod fill;
mod fresh_chains;
mod likelihood;
mod mixing;
mod predict;
mod sample;
mod score;

use std::borrow::Cow;

#[cfg(feature = "io")]
pub(crate) use self::arrays::RBM_ARRAYS;
pub use self::{
    describe::{ColumnSummary, Description, StageSummary},
    evaluate::Evaluation,
    predict::Predictions,
    sample::SampleOptions,
    score::Scores,
};
pub(crate) use self::{likelihood::nats_given_both_sides, predict::head_inputs};
use crate::{
    data::{Dataset, Soft, Table},
    error::Result,
    host::Context,
    model::Model,
};

impl Model {
    /// A table as the model sees it, and its rows, for a task that gives a result for each.
    fn read_rows<'a>(
        &self,
        table: &'a Table,
        soft: Soft,
        context: &mut Context<'_>,
    ) -> Result<(Cow<'a, Table>, Dataset)> {
        let table = self.schema.prepare(table)?;
        let data = Dataset::new(&table, &self.schema, soft, context.chosen_seed())?;
        self.warn_of_scale(&table, context);
        Ok((table, data))
    }

    fn warn_of_scale(&self, table: &Table, context: &mut Context<'_>) {
        if let Some(doubt) = self.schema.doubt_about(table) {
            context.warn(doubt);
        }
    }
}
