//! Changes that are made to every file before a model sees it: returns, and removing each row's mean.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    cell::Cell,
    dates::first_out_of_order,
    matrix::CompactMatrix,
    schema::{Coding, ColumnRole, Schema},
    survey::Survey,
    table::{Table, TableKind},
};
use crate::support::{error::Result, memory, options::choices};

choices! {
    /// How prices become returns.
    pub enum Returns {
        /// `ln(price / price in the row before)`.
        Log,
        /// 100 times that.
        PercentLog,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transforms {
    pub(crate) returns: Option<Returns>,
    pub(crate) remove_mean: bool,
    /// Rows at least this identical share one row's weight.
    pub(crate) reweight: Option<f64>,
}

impl Transforms {
    /// They apply to every real column.
    pub(super) fn change_values(self) -> bool {
        self.returns.is_some() || self.remove_mean
    }
}

impl Schema {
    /// The table as the model sees it. With returns it lacks its first row.
    pub(crate) fn prepare<'a>(&self, table: &'a Table) -> Result<Cow<'a, Table>> {
        table.require_rows()?;
        if (table.kind, self.kind) == (TableKind::Lines, TableKind::Positions) {
            return Ok(Cow::Owned(table.by_position()?.padded_to(self.columns.len()).into_owned()));
        }
        let mut table = table.padded_to(self.columns.len());
        if !self.transforms.change_values() {
            return Ok(table);
        }
        let columns = self.locate_reals(&table)?;
        if let Some(returns) = self.transforms.returns {
            self.require_oldest_first(&table)?;
            table = Cow::Owned(to_returns(&table, &columns, returns)?);
        }
        if self.transforms.remove_mean {
            table = Cow::Owned(without_means(&table, &columns)?);
        }
        Ok(table)
    }

    /// Takes each real column's centre and scale from its transformed values.
    pub(super) fn rescale_for_transforms(&mut self, table: &Table) -> Result<()> {
        let table = self.prepare(table)?;
        let (surveys, sources) = (Survey::of_columns(&table), self.locate(&table)?);
        for (column, source) in self.columns.iter_mut().zip(sources) {
            if let Coding::Real { .. } = column.coding {
                column.coding = super::infer::real(&table, source, &surveys[source])?;
            }
        }
        Ok(())
    }

    fn locate_reals(&self, table: &Table) -> Result<Vec<usize>> {
        let sources = self.locate(table)?.into_iter().zip(&self.columns);
        let reals: Vec<usize> =
            sources.filter(|(_, column)| matches!(column.coding, Coding::Real { .. })).map(|(at, _)| at).collect();
        if reals.is_empty() {
            return Err(table.error("--returns and --remove-mean need columns of numbers, and it has none"));
        }
        Ok(reals)
    }

    fn require_oldest_first(&self, table: &Table) -> Result<()> {
        let Some(column) = self.locate_role(table, ColumnRole::Date) else { return Ok(()) };
        let dates: Vec<String> = (0..table.height()).map(|row| table.cell(row, column).to_string()).collect();
        match first_out_of_order(&dates) {
            Some(row) => Err(table.cell_error(row, column, "is before the date above it; sort the rows oldest first")),
            None => Ok(()),
        }
    }
}

fn to_returns(table: &Table, columns: &[usize], returns: Returns) -> Result<Table> {
    if table.height() < 2 {
        return Err(table.error("--returns needs at least two rows of prices"));
    }
    let factor = if returns == Returns::PercentLog { 100.0 } else { 1.0 };
    let log_price = |row: usize, column: usize| match table.cell(row, column) {
        Cell::Missing => Ok(f64::NAN),
        cell => cell.number().filter(|price| *price > 0.0).map(f64::ln).ok_or_else(|| {
            table.cell_error(
                row,
                column,
                "is not a price; give prices, or for rows that are returns already, train without --returns",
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
                    "is no number, so --remove-mean cannot know the row's mean; remove the row",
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
    table.words.retain(|column, _| !columns.contains(column));
    Ok(table)
}
