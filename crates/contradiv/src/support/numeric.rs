//! Small sums and statistics, in a fixed order and without overflow.

use contradiv_kernels::elementary::{add_scaled, dot};
use ndarray::ArrayView1;

/// `ln(sum(exp(x)))`.
pub(crate) fn log_sum_exp(logs: impl IntoIterator<Item = f64, IntoIter: Clone>) -> f64 {
    let logs = logs.into_iter();
    let peak = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    if peak.is_infinite() { peak } else { peak + logs.map(|log| (log - peak).exp()).sum::<f64>().ln() }
}

/// Replaces logits by the probabilities that they give.
pub(crate) fn softmax(logits: &mut [f32]) {
    let peak = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - peak).exp());
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|share| *share /= total);
}

/// The log of the sum that [`softmax`] divides by.
pub(crate) fn log_sum_exp_f32(logits: &[f32]) -> f64 {
    log_sum_exp(logits.iter().map(|&logit| f64::from(logit)))
}

/// Makes rows of this width unit vectors, each orthogonal to those before it.
pub(crate) fn orthonormalize(rows: &mut [f32], width: usize) {
    for start in (0..rows.len()).step_by(width) {
        let (earlier, rest) = rows.split_at_mut(start);
        let row = &mut rest[..width];
        earlier.chunks_exact(width).for_each(|other| {
            let overlap = dot(other, row);
            add_scaled(row, -overlap, other)
        });
        let scale = dot(row, row).sqrt().recip();
        row.iter_mut().for_each(|value| *value *= scale);
    }
}

/// The value below which lies this share of some.
pub(crate) fn quantile(values: ArrayView1<'_, f32>, share: f32) -> f32 {
    let place = ((share * values.len() as f32) as usize).min(values.len() - 1);
    *values.to_vec().select_nth_unstable_by(place, f32::total_cmp).1
}

/// `ln(count!)`.
pub(crate) fn log_factorial(count: f64) -> f64 {
    if count < 2.0 { 0.0 } else { libm::lgamma(count + 1.0) }
}
