//! The reference distribution: the independent model of the data.

use crate::{
    data::{dataset::Dataset, layout::support::Support},
    model::{expert::LOG_PRECISION_LIMIT, field::factorial::Independent},
};

/// The independent model of the data, with one more of each discrete value than was seen. It is where training and
/// annealing start, and the baseline that a model must beat.
pub(crate) fn fit_independent(data: &Dataset) -> Independent {
    let (layout, sums) = (data.layout(), data.slot_sums());
    let mut fitted = Independent::zeros(layout);
    for (support, slots) in layout.columns() {
        for slot in slots.clone() {
            let [count, sum, squares] = sums[slot];
            fitted.linear[slot] = match support {
                Support::Binary => ((sum + 1.0) / (count - sum + 1.0)).ln(),
                Support::Categorical(levels) => ((sum + 1.0) / (count + *levels as f64)).ln(),
                Support::Count(_) => ((sum + 1.0) / (count + 1.0)).ln(),
                Support::Real => {
                    let (mean, limit) = (sum / count, f64::from(LOG_PRECISION_LIMIT).exp());
                    let precision = 1.0 / (squares / count - mean * mean).max(1.0 / limit);
                    fitted.precision[slot] = precision as f32;
                    mean * precision
                }
            } as f32;
        }
    }
    fitted
}
