//! Applying a schema's transforms to a table: padding, returns, and removing each row's mean.

use std::{borrow::Cow, sync::Arc};

use super::{
    dates::first_out_of_order,
    locate::{locate, locate_role},
};
use crate::{
    data::{
        schema::{Schema, column::Coding, transforms::Returns, unmodelled::ColumnRole},
        table::{
            Table, TableKind,
            cell::Cell,
            matrix::CompactMatrix,
            positions::{LINE_END, by_position},
            text_column::TextColumn,
        },
    },
    support::{error::Result, memory, message::message},
};

/// The table as the model sees it. With returns it lacks its first row.
pub(crate) fn prepare<'a>(schema: &Schema, table: &'a Table) -> Result<Cow<'a, Table>> {
    table.require_rows()?;
    if (table.kind, schema.kind) == (TableKind::Lines, TableKind::Positions) {
        return Ok(Cow::Owned(padded_to(&by_position(table)?, schema.columns.len()).into_owned()));
    }
    let mut table = padded_to(table, schema.columns.len());
    if !schema.transforms.change_values() {
        return Ok(table);
    }
    let columns = locate_reals(schema, &table)?;
    if let Some(returns) = schema.transforms.returns {
        require_oldest_first(schema, &table)?;
        table = Cow::Owned(to_returns(&table, &columns, returns)?);
    }
    if schema.transforms.remove_mean {
        table = Cow::Owned(without_means(&table, &columns)?);
    }
    Ok(table)
}

/// The table filled out to `width`, if it is of a kind that leaves out the ends of rows.
fn padded_to(table: &Table, width: usize) -> Cow<'_, Table> {
    if width <= table.width() || !matches!(table.kind, TableKind::OpenEnded | TableKind::Positions) {
        return Cow::Borrowed(table);
    }
    let mut padded = Table { numbers: Arc::new(table.numbers.widened_to(width)), ..table.clone() };
    if table.kind == TableKind::Positions {
        let ends = TextColumn::from_cells(vec![Cell::Text(LINE_END); table.height()]);
        padded.text_columns.extend((table.width()..width).map(|column| (column, ends.clone())));
    }
    Cow::Owned(padded)
}

fn locate_reals(schema: &Schema, table: &Table) -> Result<Vec<usize>> {
    let sources = locate(schema, table)?.into_iter().zip(&schema.columns);
    let reals: Vec<usize> =
        sources.filter(|(_, column)| matches!(column.coding, Coding::Real { .. })).map(|(at, _)| at).collect();
    if reals.is_empty() {
        return Err(table.error(message!(
            "{} and {} need columns of numbers, and it has none",
            [Returns],
            [RemoveMean]
        )));
    }
    Ok(reals)
}

fn require_oldest_first(schema: &Schema, table: &Table) -> Result<()> {
    let Some(column) = locate_role(schema, table, ColumnRole::Date) else { return Ok(()) };
    let dates: Vec<String> = (0..table.height()).map(|row| table.cell(row, column).to_string()).collect();
    match first_out_of_order(&dates) {
        Some(row) => Err(table.cell_error(row, column, "is before the date above it; sort the rows oldest first")),
        None => Ok(()),
    }
}

fn to_returns(table: &Table, columns: &[usize], returns: Returns) -> Result<Table> {
    if table.height() < 2 {
        return Err(table.error(message!("{} needs at least two rows of prices", [Returns])));
    }
    let factor = if returns == Returns::PercentLog { 100.0 } else { 1.0 };
    let log_price = |row: usize, column: usize| match table.cell(row, column) {
        Cell::Missing => Ok(f64::NAN),
        cell => cell.number().filter(|price| *price > 0.0).map(f64::ln).ok_or_else(|| {
            table.cell_error(
                row,
                column,
                message!(
                    "is not a price; give prices, or for rows that are returns already, train without {}",
                    [Returns]
                ),
            )
        }),
    };
    let later = table.select_rows(&(1..table.height()).collect::<Vec<_>>());
    rewritten(&later, columns, |row, values| {
        for &column in columns {
            let before = log_price(row, column)?;
            values[column] = factor * (log_price(row + 1, column)? - before);
        }
        Ok(())
    })
}

fn without_means(table: &Table, columns: &[usize]) -> Result<Table> {
    rewritten(table, columns, |row, values| {
        for &column in columns {
            values[column] = table.cell(row, column).number().ok_or_else(|| {
                table.cell_error(
                    row,
                    column,
                    message!("is no number, so {} cannot know the row's mean; remove the row", [RemoveMean]),
                )
            })?;
        }
        let mean = columns.iter().map(|&column| values[column]).sum::<f64>() / columns.len() as f64;
        columns.iter().for_each(|&column| values[column] -= mean);
        Ok(())
    })
}

/// The table after `rewrite` has set the given columns of each row to numbers.
fn rewritten(table: &Table, columns: &[usize], rewrite: impl Fn(usize, &mut [f64]) -> Result<()>) -> Result<Table> {
    let bytes = table.height().saturating_mul(table.width() * size_of::<f64>());
    memory::check_available(bytes).map_err(|need| table.error(format_args!("{need}; use fewer rows")))?;
    let (mut numbers, mut values) = (CompactMatrix::dense(table.width()), vec![0.0; table.width()]);
    for row in 0..table.height() {
        table.numbers.read_row(row, &mut values);
        rewrite(row, &mut values)?;
        numbers.push(&values);
    }
    let mut table = Table { numbers: Arc::new(numbers), ..table.clone() };
    table.text_columns.retain(|column, _| !columns.contains(column));
    Ok(table)
}
