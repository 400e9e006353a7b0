//! Row weights.

use std::borrow::Cow;

use super::{
    identity::RowIdentity,
    locate::{locate, locate_role},
    transform::prepare,
};
use crate::{
    data::{
        schema::{Schema, unmodelled::ColumnRole},
        table::Table,
    },
    support::{
        error::{Result, quoted},
        message::message,
    },
};

/// The given weights and those from reweighting together, scaled to a mean of 1, or `None` if there are neither.
pub(super) fn row_weights(table: &Table, column: Option<usize>, schema: &Schema) -> Result<Option<Vec<f32>>> {
    let mut weights = given_weights(table, column)?;
    if let Some(identity) = schema.transforms.reweight {
        let neighbours = RowIdentity::new(table, &locate(schema, table)?, identity)?.neighbour_counts();
        let weights = weights.get_or_insert_with(|| vec![1.0; table.height()]);
        weights.iter_mut().zip(neighbours).for_each(|(weight, count)| *weight /= count as f64);
    }
    Ok(weights.map(|weights| {
        let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
        weights.iter().map(|weight| (weight / mean) as f32).collect()
    }))
}

/// Those of a column, or else the table's own.
fn given_weights(table: &Table, column: Option<usize>) -> Result<Option<Vec<f64>>> {
    match (column, &table.weights) {
        (Some(_), Some(_)) => Err(table.error(message!("its rows are weighted twice; leave out {}", [Weights]))),
        (Some(column), None) => read_weights(table, column).map(Some),
        (None, Some(own)) if own.iter().all(|&weight| weight == 0.0) => {
            Err(table.error("every weight is zero; give some row a positive weight"))
        }
        (None, own) => Ok(own.clone()),
    }
}

fn read_weights(table: &Table, column: usize) -> Result<Vec<f64>> {
    let weight = |row| {
        let weight = table.cell(row, column).number().filter(|weight| weight.is_finite() && *weight >= 0.0);
        weight.ok_or_else(|| table.cell_error(row, column, "is not a weight; give a number of 0 or more"))
    };
    let weights = (0..table.height()).map(weight).collect::<Result<Vec<f64>>>()?;
    if weights.iter().all(|&weight| weight == 0.0) {
        let name = quoted(&table.name(column));
        return Err(table.error(format_args!("every weight in column {name} is zero; give some row a positive weight")));
    }
    Ok(weights)
}

/// The table less its rows of weight zero, which must not even shape a column's kind or scale.
pub(crate) fn without_weightless(table: Cow<'_, Table>, column: Option<usize>) -> Result<Cow<'_, Table>> {
    let Some(weights) = given_weights(&table, column)? else { return Ok(table) };
    let kept: Vec<usize> = (0..table.height()).filter(|&row| weights[row] > 0.0).collect();
    Ok(if kept.len() == table.height() { table } else { Cow::Owned(table.select_rows(&kept)) })
}

/// The table as training sees it: transformed, and without its rows of weight zero.
pub(crate) fn weighted_rows<'a>(schema: &Schema, table: &'a Table) -> Result<Cow<'a, Table>> {
    let table = prepare(schema, table)?;
    let column = locate_role(schema, &table, ColumnRole::Weights);
    without_weightless(table, column)
}
