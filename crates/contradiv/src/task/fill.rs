//! Completing rows: with the best guess at each missing cell, or with a draw of them all.

use super::{
    classes::map_by_class,
    rows::{prepare_rows, warn_of_scale},
};
use crate::{
    data::{
        ingest::{
            encode::encode_rows,
            fill::fill_table,
            grey::GreyValues,
            locate::{unknown_names, with_absent_columns},
            transform::prepare,
        },
        table::Table,
    },
    engine::{context::Context, inference::completer},
    model::Model,
    support::{
        error::{Error, Result, quoted},
        memory,
        random::Purpose,
    },
};

impl Model {
    /// The table with each missing cell filled, given the rest of its row, and every other cell as it was.
    ///
    /// A real cell gets its conditional mean, a count the whole number nearest to that, and any other its likeliest
    /// value. A model of returns gives returns. With classes, a row is filled by its own, or else by its likeliest.
    pub fn fill(&self, table: &Table, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            note_transforms(self, context);
            let (table, data) = prepare_rows(self, table, GreyValues::Keep, context)?;
            let means = map_by_class(self, &data, data.gappy_rows(), None, context, |fitted, rows, context| {
                completer(&fitted.product, &fitted.reference_for(&data), &data, context.chosen_seed())?
                    .means(&data, rows, context)
            })?;
            fill_table(&self.schema, &table, &data, means.iter().map(Vec::as_slice))
        })
    }

    /// `copies` rows for each of the table's, with its filled cells kept and its missing ones drawn afresh.
    ///
    /// A table with a header may leave out columns, which are then drawn too.
    pub fn sample_given(&self, table: &Table, copies: usize, context: &mut Context<'_>) -> Result<Table> {
        let cells = table.height().saturating_mul(copies).saturating_mul(self.products[0].product.layout().slots());
        if copies == 0 {
            return Err(Error::options("the number of samples must be at least 1"));
        }
        memory::check_available(cells.saturating_mul(24))
            .map_err(|need| Error::options(format_args!("{need}; ask for fewer samples")))?;
        context.run(|context| {
            for name in unknown_names(&self.schema, table) {
                context.warn(format!("the model has no column {}, so the samples do not depend on it", quoted(name)));
            }
            note_transforms(self, context);
            let table = with_absent_columns(&self.schema, table);
            let table = prepare(&self.schema, &table)?;
            let table = table.select_rows(&(0..table.height() * copies).map(|row| row / copies).collect::<Vec<_>>());
            let seed = context.chosen_seed();
            let data = encode_rows(&table, &self.schema, GreyValues::Draw, seed)?;
            warn_of_scale(self, &table, context);
            let key = Purpose::Sample.key(seed);
            let draws = map_by_class(
                self,
                &data,
                data.gappy_rows(),
                Some(Purpose::Classes.key(seed)),
                context,
                |fitted, rows, context| {
                    let keyed: Vec<_> = rows.iter().map(|&row| (row, key.at(row as u64))).collect();
                    completer(&fitted.product, &fitted.reference_for(&data), &data, seed)?
                        .completions(&data, &keyed, context)
                },
            )?;
            fill_table(&self.schema, &table, &data, draws.iter().map(Vec::as_slice))
        })
    }
}

fn note_transforms(model: &Model, context: &mut Context<'_>) {
    if model.schema.transforms.returns.is_some() {
        context.note("the model is one of returns, so the output holds returns and not prices");
    }
    if model.schema.transforms.remove_mean {
        context.note("the model is one of rows less their means, so the output holds those");
    }
}
