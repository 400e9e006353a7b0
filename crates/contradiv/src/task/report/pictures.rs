//! Rows that are pictures.

use serde::Serialize;

use super::rounding::four_digits;
use crate::{
    data::{
        dataset::Dataset,
        schema::{Schema, column::ColumnKind, summary::column_summary},
    },
    support::{
        error::{Error, Result},
        message::message,
    },
};

const SHOWN: usize = 64;
const SHOWN_PIXELS: usize = 1 << 18;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Pictures {
    /// Height and width.
    pub(super) shape: [usize; 2],
    pub(super) rows: Vec<Vec<f64>>,
    pub(super) samples: Vec<Vec<f64>>,
}

fn spaced(data: &Dataset, count: usize) -> impl Iterator<Item = usize> {
    (0..data.len()).step_by((data.len() / count).max(1)).take(count)
}

pub(super) fn pixels(data: &Dataset, row: usize, count: usize) -> Vec<f64> {
    (0..count).map(|column| four_digits(data.code(row, column))).collect()
}

impl Pictures {
    pub(super) fn new(shape: [usize; 2], rows: &Dataset, samples: &Dataset) -> Self {
        let size = shape[0] * shape[1];
        let [rows, samples] = [rows, samples]
            .map(|own| spaced(own, (SHOWN_PIXELS / size).clamp(4, SHOWN)).map(|row| pixels(own, row, size)).collect());
        Self { shape, rows, samples }
    }
}

/// The shape that was given, or the file's. Otherwise a square number of columns is a picture if each is far more like the one
/// that would lie below it than like others as far along the row.
pub(super) fn shape(schema: &Schema, data: &Dataset, given: Option<[usize; 2]>) -> Result<Option<[usize; 2]>> {
    let (count, side) = (schema.columns.len(), schema.columns.len().isqrt());
    let are_numbers = schema.columns.iter().all(|column| column.coding.kind() != ColumnKind::Categorical);
    match given {
        Some([height, width]) if height.checked_mul(width) != Some(count) || !are_numbers => {
            let columns = column_summary(schema);
            return Err(Error::options(message!(
                "the model's columns ({columns}) make no picture of {height} x {width}; change {} or leave it out",
                [ImageShape]
            )));
        }
        None if schema.image.is_none() && side >= 8 && side * side == count && are_numbers => {}
        _ => return Ok(given.or(schema.image).filter(|_| are_numbers)),
    }
    let rows: Vec<Vec<f64>> =
        spaced(data, SHOWN).map(|row| (0..count).map(|column| data.code(row, column)).collect()).collect();
    let unlikeness = |lag: usize| {
        let differences =
            rows.iter().flat_map(|row| row.iter().zip(row.iter().cycle().skip(lag)).map(|(a, b)| (a - b).abs()));
        differences.filter(|difference| !difference.is_nan()).sum::<f64>()
    };
    Ok((unlikeness(side) < 0.7 * unlikeness(side + side / 2)).then_some([side; 2]))
}
