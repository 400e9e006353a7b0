//! Writing completed rows into the missing cells of a table.

use contradiv_kernels::linalg::{Cholesky, Lu};
use ndarray::{Array1, Array2, Axis};

use super::{column_codec::decode_cell, line_codec::decode_line, locate::locate};
use crate::{
    data::{
        dataset::Dataset,
        schema::Schema,
        table::{Table, TableKind, builder::TableBuilder, cell::Cell, text_column::TextColumn},
    },
    support::{
        dense::{as_rows, flat},
        error::Result,
    },
};

/// The table with only its missing cells changed. `complete` gives the slots for each gappy row in turn.
pub(crate) fn fill_table<'a>(
    schema: &Schema,
    table: &Table,
    data: &Dataset,
    complete: impl Iterator<Item = &'a [f32]>,
) -> Result<Table> {
    match schema.kind {
        TableKind::Lines => Ok(fill_lines(schema, table, data, complete)),
        _ => fill_columns(schema, table, data, complete),
    }
}

fn fill_lines<'a>(
    schema: &Schema,
    table: &Table,
    data: &Dataset,
    mut complete: impl Iterator<Item = &'a [f32]>,
) -> Table {
    let mut lines = TextColumn::default();
    for row in 0..table.height() {
        let filled = data.has_gap(row).then(|| complete.next()).flatten().map(|codes| decode_line(schema, codes));
        lines.push(Cell::Text(filled.as_deref().unwrap_or(table.line(row))));
    }
    Table { text_columns: [(0, lines)].into(), ..table.clone() }
}

fn fill_columns<'a>(
    schema: &Schema,
    table: &Table,
    data: &Dataset,
    mut complete: impl Iterator<Item = &'a [f32]>,
) -> Result<Table> {
    let mut modelled = vec![None; table.width()];
    locate(schema, table)?.into_iter().zip(0..).for_each(|(source, column)| modelled[source] = Some(column));
    let mut builder = TableBuilder::new(&table.source, table.width());
    for row in 0..table.height() {
        let slots = if data.has_gap(row) { complete.next() } else { None };
        // A row with no gap in its slots may still lack a cell that the others determine.
        let adjusted = (data.layout().columns().len() < schema.columns.len()).then(|| {
            let mut slots = slots.map_or_else(|| data.slots(&[row]).into_iter().collect(), <[f32]>::to_vec);
            match_dependent_cells(schema, data, row, &mut slots);
            slots
        });
        let slots = adjusted.as_deref().or(slots);
        for (source, &column) in modelled.iter().enumerate() {
            let filled = slots.zip(column).filter(|&(_, column)| data.code(row, column).is_nan());
            builder.set(
                source,
                filled.map_or(table.cell(row, source), |(slots, column)| {
                    decode_cell(schema, data.layout(), column, slots)
                }),
            );
        }
        builder.end_row()?;
    }
    Ok(table.with_cells(builder))
}

/// Moves the slots that were filled in a row until they give its dependent cells, by the least distance that the
/// whitening sees. For a Gaussian model that turns a mean or a draw into the conditional one.
fn match_dependent_cells(schema: &Schema, data: &Dataset, row: usize, slots: &mut [f32]) -> Option<()> {
    let (whitening, layout, given) = (schema.geometry.whitening.as_ref()?, data.layout(), data.slots(&[row]));
    let gaps: Vec<usize> =
        (0..whitening.mean.len()).filter(|&real| given[[0, layout.real_slots()[real]]].is_nan()).collect();
    let (mut rules, mut misses) = (Array2::zeros((0, gaps.len())), Vec::new());
    for (real, (column, _, scale)) in
        schema.reals().enumerate().filter(|(_, (column, ..))| schema.geometry.place(*column).is_err())
    {
        let (rule, given) = (whitening.embedding.row(real).select(Axis(0), &gaps) / scale, data.code(row, column));
        if !given.is_nan() && rule.iter().any(|&coefficient| coefficient != 0.0) {
            rules.push_row(rule.view()).ok()?;
            misses.push((given - schema.real_value(layout, column, slots)) / scale);
        }
    }
    let count = Some(misses.len()).filter(|&count| count > 0)?;
    let covariance = Cholesky::new(&whitening.metric.precision_among(&gaps))?.inverse();
    let reach = rules.dot(&as_rows(&covariance, gaps.len()));
    // Two rules may say the same of the gaps.
    let overlaps: Array2<f64> = 1e-12 * Array2::eye(count) + reach.dot(&rules.t());
    let weights = as_rows(&Lu::new(flat(overlaps.view())).inverse(), count).dot(&Array1::from(misses));
    gaps.iter().zip(weights.dot(&reach)).for_each(|(&real, shift)| slots[layout.real_slots()[real]] += shift as f32);
    Some(())
}
