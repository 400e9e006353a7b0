//! What can be asked of a model. Every front end calls these, and nothing below them.

mod arrays;
mod couplings;
mod describe;
mod evaluate;
mod exact_samples;
mod features;
mod fill;
mod fresh_chains;
mod import;
mod likelihood;
mod mixing;
mod predict;
mod sample;
mod score;
mod split;

use std::{borrow::Cow, collections::HashMap};

use ndarray::Array2;

#[cfg(feature = "io")]
pub(crate) use self::arrays::RBM_ARRAYS;
pub use self::{
    describe::{ColumnSummary, Description, StageSummary},
    evaluate::Evaluation,
    predict::Predictions,
    sample::SampleOptions,
    score::Scores,
    split::{Split, SplitOptions, split},
};
pub(crate) use self::{
    fresh_chains::sweep_watched,
    likelihood::nats_given_both_sides,
    mixing::{POSITIONS, as_slots},
    predict::head_inputs,
};
use crate::{
    data::{Dataset, Soft, Table},
    error::Result,
    host::Context,
    model::Model,
    partition::Gaps,
    random::{Purpose, Random},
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

    /// Up to `most` of the rows, in random order and with no gaps. Cells are drawn for gappy rows only if most rows are.
    pub(crate) fn some_whole_rows(
        &self,
        data: &Dataset,
        most: usize,
        context: &mut Context<'_>,
    ) -> Result<(Dataset, Vec<f32>)> {
        let needs_gappy = 2 * data.gappy_rows().len() > data.len() && !data.layout().is_lines();
        let order = Random::new(Purpose::Report.key(context.chosen_seed())).permutation(data.len());
        let rows: Vec<usize> = order.into_iter().filter(|&row| needs_gappy || !data.has_gap(row)).take(most).collect();
        let weights = rows.iter().map(|&row| data.weight(row)).collect();
        if !needs_gappy {
            return Ok((data.select(&rows, &self.schema), weights));
        }
        context.note("most rows have missing cells, so those are drawn from the model");
        let mut slots = Array2::zeros((rows.len(), data.layout().slots()));
        let places: HashMap<usize, usize> = rows.iter().copied().zip(0..).collect();
        for (member, own) in self.members.iter().zip(self.route(data, &rows, None, context)?) {
            let reference = member.reference_for(data);
            let drawn =
                Gaps::new(&member.product, &reference, context.chosen_seed())?.completed(data, &own, context)?;
            own.iter()
                .zip(0..)
                .for_each(|(row, index)| slots.row_mut(places[row]).assign(&drawn.slots(&[index]).row(0)));
        }
        Ok((Dataset::from_slots(data.layout(), &slots), weights))
    }

    pub(crate) fn warn_of_scale(&self, table: &Table, context: &mut Context<'_>) {
        if let Some(doubt) = self.schema.doubt_about(table) {
            context.warn(doubt);
        }
    }
}
