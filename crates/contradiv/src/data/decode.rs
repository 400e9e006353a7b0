//! Turning slots back into the columns, labels and units of the user's file.

use ndarray::Array2;

use super::{
    builder::Builder,
    cell::Cell,
    dataset::Dataset,
    layout::Layout,
    schema::{Coding, ColumnRole, Schema},
    table::Table,
    words::Words,
};
use crate::support::{dense::row_slices, error::Result};

/// Collects rows of slots into a table.
pub(crate) struct Decoder<'a> {
    schema: &'a Schema,
    layout: Layout,
    builder: Builder,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(schema: &'a Schema, source: &str) -> Self {
        Self { schema, layout: schema.layout(), builder: Builder::new(source, schema.columns.len()) }
    }

    pub(crate) fn push(&mut self, rows: &Array2<f32>) -> Result<()> {
        row_slices(rows).try_for_each(|row| {
            if self.layout.is_lines() {
                self.builder.set(0, Cell::Text(&self.schema.spell(row)));
            } else {
                (0..self.schema.columns.len())
                    .for_each(|column| self.builder.set(column, self.schema.cell(&self.layout, column, row)));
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
            reading: schema.reading.clone(),
            ..self.builder.finish()
        }
    }
}

impl Schema {
    /// One column of a row of slots. Where the slots are means, a discrete column gets its likeliest value.
    fn cell(&self, layout: &Layout, column: usize, row: &[f32]) -> Cell<'_> {
        let coding = &self.columns[column].coding;
        if let Coding::Real { scale, .. } = *coding {
            return Cell::Number(rounded(self.real_value(layout, column, row), scale));
        }
        let (support, slots) = &layout.columns()[self.geometry.place(column).expect("only real columns lack a slot")];
        let state = || support.read_state(&row[slots.clone()]);
        match (coding, coding.labels(), self.grey) {
            (Coding::Grey, _, Some(grey)) => Cell::Number(if state() == 0 { grey.low } else { grey.high }),
            (_, Some(labels), _) => Cell::from_label(&labels[state()]),
            _ => Cell::Number(state() as f64),
        }
    }

    pub(super) fn real_value(&self, layout: &Layout, column: usize, row: &[f32]) -> f64 {
        match (self.geometry.place(column), &self.columns[column].coding) {
            (Ok(place), Coding::Real { center, scale }) => {
                center + scale * f64::from(row[layout.columns()[place].1.start])
            }
            (Ok(_), _) => f64::NAN,
            (Err(dependent), _) => dependent.value(|term| self.real_value(layout, term, row)),
        }
    }

    /// The table with only its missing cells changed. `complete` gives the slots for each gappy row in turn.
    pub(crate) fn fill<'a>(
        &self,
        table: &Table,
        data: &Dataset,
        mut complete: impl Iterator<Item = &'a [f32]>,
    ) -> Result<Table> {
        if data.layout().is_lines() {
            let mut words = Words::default();
            for row in 0..table.height() {
                let filled = data.has_gap(row).then(|| complete.next()).flatten().map(|codes| self.spell(codes));
                words.push(Cell::Text(filled.as_deref().unwrap_or(table.line(row))));
            }
            return Ok(Table { words: [(0, words)].into(), ..table.clone() });
        }
        let mut modelled = vec![None; table.width()];
        self.locate(table)?.into_iter().zip(0..).for_each(|(source, column)| modelled[source] = Some(column));
        let mut builder = Builder::new(&table.source, table.width());
        for row in 0..table.height() {
            let slots = if data.has_gap(row) { complete.next() } else { None };
            // A row with no gap in its slots may still lack a cell that the others determine.
            let ruled = (!self.geometry.dependents.is_empty()).then(|| {
                let mut slots = slots.map_or_else(|| data.slots(&[row]).into_iter().collect(), <[f32]>::to_vec);
                self.keep_rules(data, row, &mut slots);
                slots
            });
            let slots = ruled.as_deref().or(slots);
            for (source, &column) in modelled.iter().enumerate() {
                let filled = slots.zip(column).filter(|&(_, column)| data.code(row, column).is_nan());
                builder.set(
                    source,
                    filled.map_or(table.cell(row, source), |(slots, column)| self.cell(data.layout(), column, slots)),
                );
            }
            builder.end_row()?;
        }
        let Table { numbers, words, .. } = builder.finish();
        Ok(Table { numbers, words, ..table.clone() })
    }

    /// `output`, which has a row for each of `input`'s, labelled with all of `input` that is not modelled.
    pub(crate) fn carry_over(&self, input: &Table, output: Table) -> Result<Table> {
        let mut is_carried = vec![true; input.width()];
        self.locate(input)?
            .into_iter()
            .chain(self.locate_role(input, ColumnRole::Empty))
            .for_each(|source| is_carried[source] = false);
        let carried = (0..input.width()).filter(|&column| is_carried[column]).map(|column| {
            (input.name(column).into_owned(), Words::spelling((0..input.height()).map(|row| input.cell(row, column))))
        });
        Ok(Table { keys: input.keys.iter().cloned().chain(carried).collect(), ..output })
    }
}

/// Drops the digits below a millionth of the column's spread, which are f32 noise.
fn rounded(value: f64, scale: f64) -> f64 {
    let shift = 10f64.powi((6 - scale.log10().floor() as i32).max(0));
    if (value * shift).is_finite() { (value * shift).round() / shift } else { value }
}
