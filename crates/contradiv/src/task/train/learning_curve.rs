//! The learning curve, by a measure that suits every kind of column and needs no log Z.

use crate::{
    data::dataset::Dataset,
    engine::inference::inference_for,
    model::{field::factorial::Independent, product::Product},
};

const POINTS: f64 = 12.0;
/// One cell is tried at each point for this many rows of training, which keeps the curve near a hundredth of the work.
const ROWS_PER_CELL: usize = 2500;
const CELLS: [usize; 2] = [256, 8192];

/// How many of the curve's points should lie behind a run. They are closer at its start, where it learns fastest.
pub(super) fn points_by(done: usize, planned: usize) -> usize {
    (POINTS * (done as f64 / planned.max(1) as f64).sqrt()) as usize
}

/// The mean gain on the independent model, on the same cells at every call. There is none without complete rows.
pub(super) fn gain(product: &Product, reference: &Independent, data: &Dataset, rows_trained: usize) -> Option<f64> {
    let cells = (rows_trained / ROWS_PER_CELL).clamp(CELLS[0], CELLS[1]);
    inference_for(product.layout()).conditional_gain(product, reference, data, cells)
}
