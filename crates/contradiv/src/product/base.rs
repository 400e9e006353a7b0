//! Each column's own distribution: a bias for every slot, and a precision for every real one.

use crate::{
    data::{Dataset, Layout, Support},
    error::{Error, Result},
    expert::{Block, ExpertSpec, LOG_PRECISION_LIMIT, Tail, listable::Moments},
    field::Independent,
};

pub(super) fn blocks(layout: &Layout) -> [Block; 2] {
    [Block::new("bias", [layout.slots()]), Block::new("log_precision", [layout.real_slots().len()])]
}

/// Real columns have a Gaussian base, so Z is finite unless an expert can grow as fast as that falls.
pub(super) fn require_finite_z(layout: &Layout, spec: &ExpertSpec, tail: Tail) -> Result<()> {
    if tail == Tail::Quadratic && !layout.real_slots().is_empty() {
        return Err(Error::options(format_args!(
            "{spec} can outgrow the Gaussian base of real columns, so the product may have no finite Z; \
             use it on discrete columns only"
        )));
    }
    Ok(())
}

pub(super) fn distribution(layout: &Layout, parameters: &[f32]) -> Independent {
    let (bias, log_precisions) = parameters.split_at(layout.slots());
    let mut precision = vec![0.0; layout.slots()];
    layout.real_slots().iter().zip(log_precisions).for_each(|(&slot, log)| precision[slot] = log.exp());
    Independent { linear: bias.to_vec(), precision }
}

/// The inverse of [`distribution`].
pub(super) fn set(layout: &Layout, distribution: &Independent, parameters: &mut [f32]) {
    let (bias, log_precisions) = parameters.split_at_mut(layout.slots());
    bias.copy_from_slice(&distribution.linear);
    layout.real_slots().iter().zip(log_precisions).for_each(|(&slot, log)| *log = distribution.precision[slot].ln());
}

pub(super) fn add_gradient(
    layout: &Layout,
    parameters: &[f32],
    moments: Moments<'_>,
    weights: &[f32],
    gradient: &mut [f32],
) {
    let (bias, log_precisions) = gradient.split_at_mut(layout.slots());
    for (means, weight) in moments.means.rows().into_iter().zip(weights) {
        bias.iter_mut().zip(means).for_each(|(slope, mean)| *slope += weight * mean);
    }
    for ((&slot, slope), log) in layout.real_slots().iter().zip(log_precisions).zip(&parameters[layout.slots()..]) {
        let squares: f32 =
            moments.squares.column(slot).iter().zip(weights).map(|(square, weight)| square * weight).sum();
        *slope -= 0.5 * log.exp() * squares;
    }
}

pub(super) fn constrain(layout: &Layout, parameters: &mut [f32]) {
    parameters[layout.slots()..].iter_mut().for_each(|log| *log = log.clamp(-LOG_PRECISION_LIMIT, LOG_PRECISION_LIMIT));
}

/// The independent model of the data, with one more of each discrete value than was seen. It is where training and
/// annealing start, and the baseline that a model must beat.
pub(crate) fn fit_independent(data: &Dataset) -> Independent {
    let (layout, sums) = (data.layout(), data.slot_sums());
    let mut fitted = Independent { linear: vec![0.0; layout.slots()], precision: vec![0.0; layout.slots()] };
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
