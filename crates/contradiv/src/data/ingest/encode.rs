//! Checking a table's cells against a schema and turning them into codes: bits, category numbers and reals.

use std::sync::Arc;

use super::{
    column_codec::ColumnEncoder,
    grey::{BitSampler, GreyValues},
    line_codec::encode_lines,
    locate::{locate, locate_role},
    weights::{row_weights, weighted_rows},
};
use crate::{
    data::{
        dataset::{Dataset, labels::Labels},
        schema::{Schema, unmodelled::ColumnRole},
        table::{Table, TableKind, matrix::CompactMatrix, tally::Tally},
    },
    support::{error::Result, memory::GrowthGuard},
};

/// Every row of a table that `prepare` gave, unweighted.
pub(crate) fn encode_rows(table: &Table, schema: &Schema, grey_values: GreyValues, seed: u64) -> Result<Dataset> {
    table.require_rows()?;
    let codes = match schema.kind {
        TableKind::Lines => encode_lines(schema, table)?,
        _ => encode_columns(table, schema, grey_values, seed)?,
    };
    let label_column = || locate_role(schema, table, ColumnRole::Label).map(|column| table.column_as_text(column));
    Ok(Dataset::new(codes, schema).with_labels(table.labels.clone().or_else(label_column).map(Labels::new)))
}

/// Every row of a table that [`weighted_rows`] gave, with its weight.
pub(crate) fn encode_weighted_rows(
    table: &Table,
    schema: &Schema,
    grey_values: GreyValues,
    seed: u64,
) -> Result<Dataset> {
    let data = encode_rows(table, schema, grey_values, seed)?;
    Ok(data.with_weights(row_weights(table, locate_role(schema, table, ColumnRole::Weights), schema)?))
}

/// The rows of positive weight of a table as the user has it, transformed and weighted.
pub(crate) fn encode_table(table: &Table, schema: &Schema, grey_values: GreyValues, seed: u64) -> Result<Dataset> {
    encode_weighted_rows(&*weighted_rows(schema, table)?, schema, grey_values, seed)
}

/// The table's modelled columns, in the schema's order, with NaN for missing cells.
fn encode_columns(table: &Table, schema: &Schema, grey_values: GreyValues, seed: u64) -> Result<Arc<CompactMatrix>> {
    let sources = locate(schema, table)?;
    let encoders: Vec<ColumnEncoder<'_>> = sources
        .iter()
        .zip(&schema.columns)
        .map(|(&at, column)| ColumnEncoder::new(table, at, &column.coding, schema))
        .collect();
    let sampler = BitSampler::new(schema, grey_values, seed);
    if sampler.is_none() && holds_its_codes(table, &encoders) {
        Ok(table.numbers.clone())
    } else if sampler.is_none() && !table.numbers.is_sparse() {
        encode_every_cell(table, &encoders).map(Arc::new)
    } else {
        encode_entries(table, schema, &encoders, sampler).map(Arc::new)
    }
}

/// Whether the table is bits or bytes, in the schema's order, and each is its own code.
fn holds_its_codes(table: &Table, encoders: &[ColumnEncoder<'_>]) -> bool {
    let in_place = table.text_columns.is_empty() && encoders.iter().map(|own| own.source).eq(0..table.width());
    let keeps_any_bit = || table.numbers.is_bits() && encoders.iter().all(|own| own.keeps(0.0) && own.keeps(1.0));
    let keeps_all =
        |tally: Tally| encoders.iter().all(|own| tally.column(own.source).all(|(value, _)| own.keeps(value)));
    in_place && (keeps_any_bit() || Tally::of(&table.numbers).is_some_and(keeps_all))
}

fn encode_every_cell(table: &Table, encoders: &[ColumnEncoder<'_>]) -> Result<CompactMatrix> {
    let (mut matrix, mut growth) = (CompactMatrix::dense(encoders.len()), GrowthGuard::default());
    let (mut values, mut codes) = (vec![0.0; table.width()], vec![0.0; encoders.len()]);
    for row in 0..table.height() {
        table.numbers.read_row(row, &mut values);
        for (code, encoder) in codes.iter_mut().zip(encoders) {
            *code = encoder.code(row, values[encoder.source]).ok_or_else(|| encoder.refusal(table, row))?;
        }
        matrix.push(&codes);
        growth.check(matrix.bytes()).map_err(|message| table.error(message))?;
    }
    Ok(matrix)
}

/// Visits only the cells that are not zero, and the columns whose zero is anything but code zero.
fn encode_entries(
    table: &Table,
    schema: &Schema,
    encoders: &[ColumnEncoder<'_>],
    mut sampler: Option<BitSampler>,
) -> Result<CompactMatrix> {
    let (mut always_visited, mut plain_at) = (Vec::new(), vec![None; table.width()]);
    for (column, encoder) in encoders.iter().enumerate() {
        if encoder.keeps(0.0) { plain_at[encoder.source] = Some(column) } else { always_visited.push(column) }
    }
    let (mut matrix, mut growth, mut codes) =
        (table.numbers.empty_like(encoders.len()), GrowthGuard::default(), Vec::new());
    for row in 0..table.height() {
        codes.clear();
        table
            .numbers
            .for_each_nonzero(row, |source, value| codes.extend(plain_at[source].map(|column| (column, value))));
        codes.extend(always_visited.iter().map(|&column| (column, table.numbers.get(row, encoders[column].source))));
        codes.sort_by_key(|&(column, _)| column);
        for (column, value) in &mut codes {
            *value = encoders[*column].code(row, *value).ok_or_else(|| encoders[*column].refusal(table, row))?;
        }
        if let Some(sampler) = &mut sampler {
            sampler.draw(&mut codes, schema);
        }
        matrix.push_entries(codes.iter().copied());
        growth.check(matrix.bytes()).map_err(|message| table.error(message))?;
    }
    Ok(matrix)
}
