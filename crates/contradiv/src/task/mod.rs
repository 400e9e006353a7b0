//! What can be asked of a model. Every front end calls these, and nothing below them.

pub(crate) mod arrays;
pub(crate) mod conformance;
mod couplings;
pub(crate) mod describe;
pub(crate) mod evaluate;
mod exact_samples;
mod features;
mod fill;
pub(crate) mod fresh_chains;
mod import;
pub(crate) mod likelihood;
pub(crate) mod mixing;
pub(crate) mod predict;
pub(crate) mod report;
pub(crate) mod sample;
pub(crate) mod score;
pub(crate) mod split;
pub(crate) mod train;

use std::{borrow::Cow, collections::HashMap};

use ndarray::Array2;

use crate::{
    data::{
        dataset::Dataset,
        ingest::{
            encode::encode_rows,
            grey::{GreyValues, grey_scale_warning},
            transform::prepare,
        },
        table::Table,
    },
    engine::{context::Context, inference::row_completer::RowCompleter},
    model::Model,
    support::{
        error::Result,
        random::{Purpose, Random},
    },
};

impl Model {
    /// A table as the model sees it, and its rows, for a task that gives a result for each.
    fn read_rows<'a>(
        &self,
        table: &'a Table,
        grey_values: GreyValues,
        context: &mut Context<'_>,
    ) -> Result<(Cow<'a, Table>, Dataset)> {
        let table = prepare(&self.schema, table)?;
        let data = encode_rows(&table, &self.schema, grey_values, context.chosen_seed())?;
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
            let drawn = RowCompleter::new(&member.product, &reference, context.chosen_seed())?
                .completed(data, &own, context)?;
            own.iter()
                .zip(0..)
                .for_each(|(row, index)| slots.row_mut(places[row]).assign(&drawn.slots(&[index]).row(0)));
        }
        Ok((Dataset::from_slots(data.layout(), &slots), weights))
    }

    pub(crate) fn warn_of_scale(&self, table: &Table, context: &mut Context<'_>) {
        if let Some(doubt) = grey_scale_warning(&self.schema, table) {
            context.warn(doubt);
        }
    }
}
