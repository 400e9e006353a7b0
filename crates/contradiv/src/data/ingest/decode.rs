//! Turning slots back into the columns, labels and units of the user's file.

use ndarray::Array2;

use super::{
    column_codec::decode_cell,
    line_codec::decode_line,
    locate::{locate, locate_role},
};
use crate::{
    data::{
        layout::Layout,
        schema::{Schema, unmodelled::ColumnRole},
        table::{Table, TableKind, builder::TableBuilder, cell::Cell, text_column::TextColumn},
    },
    support::{dense::row_slices, error::Result},
};

/// Collects rows of slots into a table.
pub(crate) struct Decoder<'a> {
    schema: &'a Schema,
    layout: Layout,
    builder: TableBuilder,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(schema: &'a Schema, source: &str) -> Self {
        Self { schema, layout: schema.layout(), builder: TableBuilder::new(source, schema.columns.len()) }
    }

    pub(crate) fn push(&mut self, rows: &Array2<f32>) -> Result<()> {
        row_slices(rows).try_for_each(|row| {
            match self.schema.kind {
                TableKind::Lines => self.builder.set(0, Cell::Text(&decode_line(self.schema, row))),
                _ => (0..self.schema.columns.len())
                    .for_each(|column| self.builder.set(column, decode_cell(self.schema, &self.layout, column, row))),
            }
            self.builder.end_row()
        })
    }

    pub(crate) fn finish(self) -> Table {
        let schema = self.schema;
        let names = schema.named.then(|| schema.columns.iter().map(|column| column.name.clone()).collect());
        Table {
            names,
            image: schema.image,
            kind: schema.kind,
            read_settings: schema.read_settings.clone(),
            ..Table::from_builder(self.builder)
        }
    }
}

/// `output`, which has a row for each of `input`'s, labelled with all of `input` that is not modelled.
pub(crate) fn carry_over(schema: &Schema, input: &Table, output: Table) -> Result<Table> {
    let mut is_carried = vec![true; input.width()];
    locate(schema, input)?
        .into_iter()
        .chain(locate_role(schema, input, ColumnRole::Empty))
        .for_each(|source| is_carried[source] = false);
    let carried = (0..input.width()).filter(|&column| is_carried[column]).map(|column| {
        (
            input.name(column).into_owned(),
            TextColumn::from_cells((0..input.height()).map(|row| input.cell(row, column))),
        )
    });
    Ok(Table { keys: input.keys.iter().cloned().chain(carried).collect(), ..output })
}
