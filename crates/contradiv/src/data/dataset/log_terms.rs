//! The terms of a row's log density that no expert computes.

use super::Dataset;
use crate::{data::layout::support::Support, support::numeric::log_factorial};

/// A row pays this for each cell outside the box. So little mass then lies there that densities still sum to 1.
const LOG_SHARE_OUTSIDE: f64 = -13.8;

/// The weighted sum of `ln(count!)` over every count.
pub(crate) fn total_log_factorial(data: &Dataset) -> f64 {
    let mut total = 0.0;
    for row in (0..data.len()).filter(|_| !data.layout.count_slots().is_empty()) {
        data.codes.for_each_nonzero(row, |column, code| {
            if matches!(data.layout.columns()[column].0, Support::Count(_)) && !code.is_nan() {
                total += f64::from(data.weight(row)) * log_factorial(code);
            }
        });
    }
    total
}

/// For each row, what turns a log density of its slots into one in the user's units.
pub(crate) fn log_jacobians(data: &Dataset) -> Vec<f64> {
    let log_scales: Vec<f64> = data.scalings.iter().map(|(_, scale)| scale.ln()).collect();
    let mut jacobians = vec![-log_scales.iter().sum::<f64>(); data.len()];
    let log_stretches = data.full_rows.iter().flat_map(|full_rows| &full_rows.log_stretches);
    jacobians.iter_mut().zip(log_stretches).for_each(|(jacobian, log_stretch)| *jacobian -= log_stretch);
    for &row in data.gappy.iter().filter(|_| !data.layout.real_slots().is_empty()) {
        data.codes.for_each_nonzero(row, |column, code| {
            jacobians[row] += if code.is_nan() { log_scales[column] } else { 0.0 };
        });
    }
    jacobians
}

/// The rows that lie outside the box, each with what its log density loses against its nearest point inside.
pub(crate) fn rows_outside(data: &Dataset) -> Vec<(usize, f64)> {
    let loss = |row: usize| {
        let cells = data.layout.columns().iter().zip(&data.scalings).enumerate();
        let distances = cells.map(|(column, ((_, slots), (center, scale)))| {
            let [low, high] = data.layout.bounds(slots.start).map(f64::from);
            let value = (data.codes.get(row, column) - center) / scale;
            (low - value).max(value - high)
        });
        distances.filter(|&distance| distance > 0.0).map(|distance| 2.0 * distance.ln_1p() - LOG_SHARE_OUTSIDE).sum()
    };
    let rows = (0..data.len()).take_while(|_| data.layout.is_boxed());
    rows.map(|row| (row, loss(row))).filter(|&(_, loss)| loss > 0.0).collect()
}
