//! Signs that a set of independent chains has not reached the model's distribution.

use ndarray::{Array2, Axis};

use crate::{
    data::layout::{Layout, support::Support},
    model::field::factorial::Independent,
    support::{dense::row_slices, estimate::Estimate},
};

/// A slot that is on in only a few chains can look extreme by luck, so alone it needs this much summed variance.
const LEAST_EVIDENCE: f64 = 5.0;

/// Whether chains are correlated with their earlier selves beyond chance: all slots together, or any one strongly.
pub(super) fn are_autocorrelated(earlier: &Array2<f32>, later: &Array2<f32>) -> bool {
    let count = earlier.nrows() as f64;
    let mut sums = vec![[0.0; 3]; earlier.ncols()];
    for (earlier, later) in row_slices(earlier).zip(row_slices(later)) {
        for (([mean, square, product], &a), &b) in sums.iter_mut().zip(earlier).zip(later) {
            let (a, b) = (f64::from(a), f64::from(b));
            (*mean, *square, *product) = (*mean + (a + b) / 2.0, *square + (a * a + b * b) / 2.0, *product + a * b);
        }
    }
    let spreads = sums.iter().map(|[sum, square, product]| (square - sum * sum / count, product - sum * sum / count));
    let (variance, covariance) = spreads.clone().fold((0.0, 0.0), |total, own| (total.0 + own.0, total.1 + own.1));
    let mut common = spreads.filter(|&(variance, _)| variance >= LEAST_EVIDENCE);
    // Many slots together show a correlation far more exactly than one does, so its error comes from the chains themselves.
    let overlap = |(earlier, later): (&[f32], &[f32])| {
        let terms = sums.iter().zip(earlier).zip(later);
        terms.map(|(([sum, ..], &a), &b)| (f64::from(a) - sum / count) * (f64::from(b) - sum / count)).sum()
    };
    let overlaps: Vec<f64> = row_slices(earlier).zip(row_slices(later)).map(overlap).collect();
    covariance > 0.06 * variance + 3.5 * count * Estimate::mean(&overlaps).error
        || common.any(|(variance, covariance)| covariance > (0.2 + 5.0 / count.sqrt()) * variance)
}

/// How far the chains' means lie from the training data's. Training matches those means, so this shows a mode that every
/// chain missed, which [`are_autocorrelated`] cannot.
#[derive(Default)]
pub(super) struct MeanShift {
    /// In standard deviations over all slots, if that is beyond chance.
    pub(super) distance: Option<f64>,
    /// Whether it is enough to warn of: in all slots together, or in any one.
    pub(super) is_far: bool,
}

pub(super) fn mean_shift(rows: &Array2<f32>, layout: &Layout, reference: &Independent, means: &[f32]) -> MeanShift {
    let (count, sums) = (rows.nrows() as f64, rows.sum_axis(Axis(0)));
    let spread = |(support, slots): &(Support, std::ops::Range<usize>)| {
        let (support, sums) = (*support, &sums);
        slots.clone().map(move |slot| {
            let variance = match support {
                Support::Real => 1.0 / reference.precision[slot],
                Support::Count(_) => means[slot] * (1.0 + means[slot]),
                Support::Binary | Support::Categorical(_) => means[slot] * (1.0 - means[slot]),
            };
            (f64::from(variance), (f64::from(sums[slot]) / count - f64::from(means[slot])).powi(2))
        })
    };
    let slots = layout.columns().iter().flat_map(spread);
    let (variance, offset) = slots.clone().fold((0.0, 0.0), |total, own| (total.0 + own.0, total.1 + own.1));
    let mut common = slots.filter(|&(variance, _)| variance * count >= LEAST_EVIDENCE);
    let distance = (offset / variance).sqrt();
    MeanShift {
        distance: (distance > 0.04 + 2.0 / count.sqrt()).then_some(distance),
        is_far: distance > 0.1 + 3.0 / count.sqrt()
            || common.any(|(variance, offset)| offset > (0.3 + 5.0 / count.sqrt()).powi(2) * variance),
    }
}
