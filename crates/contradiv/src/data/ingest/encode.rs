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
        schema::{Schema, column::Coding, unmodelled::ColumnRole},
        table::{Table, TableKind, matrix::CompactMatrix},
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
    let in_place = table.text_columns.is_empty() && sources.iter().copied().eq(0..table.width());
    let all = |wanted: fn(&Coding) -> bool| schema.columns.iter().all(|column| wanted(&column.coding));
    if in_place && table.numbers.is_bits() && all(|coding| *coding == Coding::Binary { labels: None }) {
        return Ok(table.numbers.clone());
    }
    let encoders: Vec<ColumnEncoder<'_>> = sources
        .iter()
        .zip(&schema.columns)
        .map(|(&at, column)| ColumnEncoder::new(table, at, &column.coding, schema))
        .collect();
    let mut sampler = BitSampler::new(schema, grey_values, seed);
    // Only cells that are not zero are visited, and the columns whose zero is anything but code zero.
    let is_plain = |encoder: &ColumnEncoder<'_>| encoder.keeps_zero();
    let always_visited: Vec<usize> = (0..encoders.len()).filter(|&column| !is_plain(&encoders[column])).collect();
    let mut plain_at = vec![None; table.width()];
    encoders
        .iter()
        .zip(0..)
        .filter(|(encoder, _)| is_plain(encoder))
        .for_each(|(encoder, column)| plain_at[encoder.source] = Some(column));

    let (mut matrix, mut growth, mut codes) =
        (table.numbers.empty_like(encoders.len()), GrowthGuard::default(), Vec::new());
    for row in 0..table.height() {
        codes.clear();
        table
            .numbers
            .for_each_nonzero(row, |source, value| codes.extend(plain_at[source].map(|column| (column, value))));
        codes.extend(always_visited.iter().map(|&column| (column, table.numbers.get(row, sources[column]))));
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
    Ok(Arc::new(matrix))
}
