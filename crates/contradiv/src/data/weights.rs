//! Row weights.

use std::borrow::Cow;

use super::table::Table;
use crate::error::{Result, quoted};

/// The weights in a column, scaled to a mean of 1.
pub(crate) fn read_weights(table: &Table, column: usize) -> Result<Vec<f32>> {
    let weight = |row| {
        let weight = table.cell(row, column).number().filter(|weight| weight.is_finite() && *weight >= 0.0);
        weight.ok_or_else(|| table.cell_error(row, column, "is not a weight; give a number of 0 or more"))
    };
    let weights = (0..table.height()).map(weight).collect::<Result<Vec<f64>>>()?;
    let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
    if mean == 0.0 {
        let name = quoted(&table.name(column));
        return Err(table.error(format_args!("every weight in column {name} is zero; give some row a positive weight")));
    }
    Ok(weights.iter().map(|weight| (weight / mean) as f32).collect())
}

/// The table less its rows of weight zero, which must not even shape a column's kind or scale.
pub(crate) fn without_weightless(table: &Table, column: Option<usize>) -> Result<Cow<'_, Table>> {
    let Some(column) = column else { return Ok(Cow::Borrowed(table)) };
    let weights = read_weights(table, column)?;
    let kept: Vec<usize> = (0..table.height()).filter(|&row| weights[row] > 0.0).collect();
    Ok(if kept.len() == table.height() { Cow::Borrowed(table) } else { Cow::Owned(table.select_rows(&kept)) })
}
