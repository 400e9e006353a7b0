//! Distributions that independent columns get wrong: how much is active at once, and how heavy the tails of real values are.

use serde::Serialize;

use super::{rounding::four_digits, rows::SlotRows};
use crate::{
    data::layout::{Layout, support::Support},
    support::dense::row_slices,
};

const BINS: usize = 40;
const FEWEST_ACTIVE_COLUMNS: usize = 4;

/// A probability at each of some values, under three sources.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Distributions {
    pub(super) values: Vec<f64>,
    pub(super) rows: Vec<f64>,
    pub(super) samples: Vec<f64>,
    pub(super) independent: Vec<f64>,
}

/// Each with its weight.
type Values = Vec<(f32, f32)>;

fn highest(sets: &[Values]) -> f32 {
    sets.iter().flatten().map(|&(value, _)| value).fold(0.0, f32::max)
}

fn histogram(values: &Values, step: f32) -> Vec<f64> {
    let mut bins = vec![0.0; BINS];
    values.iter().for_each(|&(value, weight)| bins[((value / step) as usize).min(BINS - 1)] += f64::from(weight));
    bins
}

impl Distributions {
    fn new(step: f32, shares: [Vec<f64>; 3]) -> Self {
        let [rows, samples, independent] = shares.map(|own| own.into_iter().map(four_digits).collect());
        Self { values: (0..BINS).map(|bin| four_digits(bin as f32 * step)).collect(), rows, samples, independent }
    }

    /// The probability of each sum of a row's binary and count columns.
    pub(super) fn of_activity(layout: &Layout, sets: [&SlotRows; 3]) -> Option<Self> {
        let active =
            layout.columns().iter().filter(|(support, _)| matches!(support, Support::Binary | Support::Count(_)));
        let slots = Some(Vec::from_iter(active.map(|(_, slots)| slots.start)))
            .filter(|slots| slots.len() >= FEWEST_ACTIVE_COLUMNS)?;
        let sum = |row: &[f32]| slots.iter().map(|&slot| row[slot]).sum::<f32>();
        let sums = sets.map(|own| row_slices(&own.slots).map(sum).zip(own.weights.iter().copied()).collect::<Values>());
        let step = ((highest(&sums) + 1.0) / BINS as f32).ceil();
        Some(Self::new(
            step,
            sums.map(|own| histogram(&own, step).into_iter().map(|share| share / f64::from(step)).collect()),
        ))
    }

    /// The probability that a real cell lies at least so many standard deviations from its column's mean.
    pub(super) fn of_tails(layout: &Layout, sets: [&SlotRows; 3]) -> Option<Self> {
        let slots = Some(layout.real_slots()).filter(|slots| !slots.is_empty())?;
        let sizes = sets.map(|own| {
            let rows = row_slices(&own.slots).zip(&own.weights);
            rows.flat_map(|(row, weight)| slots.iter().map(move |&slot| (row[slot].abs(), weight / slots.len() as f32)))
                .collect::<Values>()
        });
        let step = highest(&sizes[..1]).max(3.0) / (BINS - 1) as f32;
        let beyond = |bins: Vec<f64>| (0..BINS).map(|bin| bins[bin..].iter().sum()).collect();
        Some(Self::new(step, sizes.map(|own| beyond(histogram(&own, step)))))
    }
}
