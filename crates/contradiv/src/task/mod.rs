//! What can be asked of a model. Every front end calls these, and nothing below them.

mod arrays;
mod describe;
mod evaluate;
mod features;
mod fill;
mod mixing;
mod sample;
mod score;

use std::borrow::Cow;

#[cfg(feature = "io")]
pub(crate) use self::arrays::RBM_ARRAYS;
pub use self::{
    describe::{ColumnSummary, Description, StageSummary},
    evaluate::Evaluation,
    sample::SampleOptions,
    score::Scores,
};
use crate::{
    data::{Dataset, Soft, Table},
    error::Result,
    field::Independent,
    host::Context,
    model::Model,
    product::fit_independent,
};

impl Model {
    /// Where annealing starts. An import that came without its data borrows the base rates of the rows at hand.
    fn reference_for(&self, data: &Dataset) -> Cow<'_, Independent> {
        self.reference.as_ref().map_or_else(|| Cow::Owned(fit_independent(data)), Cow::Borrowed)
    }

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

    /// How many rows to put in a backend at once: enough for every core, in a few megabytes.
    fn rows_at_once(&self) -> usize {
        let width = self.product.layout().slots() + self.product.feature_counts().sum::<usize>();
        ((1 << 21) / width).clamp(128, 2048)
    }
}
