//! Small sums and statistics, in a fixed order and without overflow.

use std::ops::Range;

use contradiv_kernels::elementary::{add_scaled, dot};
use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;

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

/// A mean and its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

impl Estimate {
    pub(crate) fn mean(values: &[f64]) -> Self {
        Self::weighted_mean(values, |_| 1.0)
    }

    /// That of the values themselves, and not of their mean.
    pub(crate) fn variance(values: &[f64]) -> f64 {
        Self::mean(values).error.powi(2) * values.len() as f64
    }

    pub(crate) fn weighted_mean(values: &[f64], weight: impl Fn(usize) -> f64) -> Self {
        let weighted = || values.iter().enumerate().map(|(index, value)| (weight(index), value));
        let total: f64 = weighted().map(|(weight, _)| weight).sum();
        let value = weighted().map(|(weight, value)| weight * value).sum::<f64>() / total;
        let spread: f64 = weighted().map(|(weight, other)| (weight * (other - value) / total).powi(2)).sum();
        let count = values.len() as f64;
        Self { value, error: (spread * count / (count - 1.0).max(1.0)).sqrt() }
    }
}

/// `0..count` cut into `parts` ranges whose lengths differ by at most one.
pub(crate) fn even_ranges(count: usize, parts: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..parts).map(move |part| even_range(count, parts, part))
}

/// One of the [`even_ranges`].
pub(crate) fn even_range(count: usize, parts: usize, part: usize) -> Range<usize> {
    part * count / parts..(part + 1) * count / parts
}

/// A parallel sum has at most this many parts, each with memory of its own.
pub(crate) const MOST_SHARDS: usize = 16;

/// Adds to `total` what `add` gives for each of `items` items, in parallel but grouped the same way on any machine.
pub(crate) fn add_in_parallel(items: usize, total: &mut [f32], add: impl Fn(usize, &mut [f32]) + Sync) {
    if items == 1 {
        return add(0, total);
    }
    let shards: Vec<_> = even_ranges(items, items.min(MOST_SHARDS)).collect();
    let length = total.len();
    let sums = shards.into_par_iter().map(|shard| {
        let mut sum = vec![0.0; length];
        shard.for_each(|item| add(item, &mut sum));
        sum
    });
    for sum in sums.collect::<Vec<_>>() {
        total.iter_mut().zip(sum).for_each(|(total, part)| *total += part);
    }
}

/// The minimum of a smooth convex function that gives its value and gradient, by L-BFGS with halved steps.
pub(crate) fn minimize(mut point: Array1<f64>, objective: impl Fn(&Array1<f64>) -> (f64, Array1<f64>)) -> Array1<f64> {
    const MEMORY: usize = 10;
    const MOST_STEPS: usize = 150;
    let ((mut value, mut gradient), mut history) = (objective(&point), Vec::<[Array1<f64>; 2]>::new());
    for _ in 0..MOST_STEPS {
        let (mut direction, mut overlaps) = (-&gradient, Vec::new());
        for [moved, turned] in history.iter().rev() {
            overlaps.push(moved.dot(&direction) / moved.dot(turned));
            direction.scaled_add(-overlaps[overlaps.len() - 1], turned);
        }
        direction *= history
            .last()
            .map_or(gradient.dot(&gradient).sqrt().recip(), |[moved, turned]| moved.dot(turned) / turned.dot(turned));
        for ([moved, turned], overlap) in history.iter().zip(overlaps.into_iter().rev()) {
            let excess = turned.dot(&direction) / moved.dot(turned);
            direction.scaled_add(overlap - excess, moved);
        }
        let mut tries = (0..30)
            .map(|halvings| &direction * 0.5f64.powi(halvings))
            .map(|moved| (objective(&(&point + &moved)), moved));
        let Some(((lower, slopes), moved)) =
            tries.find(|((lower, _), moved)| *lower < value + 1e-4 * gradient.dot(moved))
        else {
            break;
        };
        point += &moved;
        if value - lower < 1e-7 * value.abs() {
            break;
        }
        history.push([moved, &slopes - &gradient]);
        history.drain(..history.len().saturating_sub(MEMORY));
        (value, gradient) = (lower, slopes);
    }
    point
}
