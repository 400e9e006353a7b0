//! The oracle: a small distribution written out in full, by enumeration and midpoint quadrature.

use std::collections::BTreeMap;

use ndarray::Array2;

use crate::{
    data::layout::{
        Layout,
        support::{Support, is_free},
    },
    support::{
        dense::{row_slices, row_slices_mut},
        numeric::log_sum_exp,
        random::{Random, cumulative_shares, pick},
    },
};

/// Real slots are covered evenly in `asinh`, from minus this to plus this: out to 1,500.
const ASINH_LIMIT: f64 = 8.0;
const POINTS: usize = 640;
const POINTS_IN_A_BIN: usize = 10;
const MOST_POINTS: usize = 1 << 21;
/// A chi-square test is sound only where each bin expects about this many.
const FEWEST_EXPECTED: f64 = 20.0;

/// A correct sampler passes this many standard deviations in one test out of about 300,000.
pub(crate) const MOST_SIGMAS: f64 = 4.5;

pub(crate) struct Grid {
    layout: Layout,
    pub(crate) points: Array2<f32>,
    pub(crate) probabilities: Vec<f64>,
    pub(crate) log_sum: f64,
    cumulative: Vec<f64>,
    /// For each free real slot.
    axes: BTreeMap<usize, GridAxis>,
}

/// Where a real slot's points lie.
#[derive(Clone, Copy)]
struct GridAxis {
    start: f64,
    spacing: f64,
}

impl GridAxis {
    fn of(layout: &Layout, slot: usize) -> Self {
        let [start, end] = layout.bounds(slot).map(|bound| f64::from(bound).asinh().clamp(-ASINH_LIMIT, ASINH_LIMIT));
        Self { start, spacing: (end - start) / POINTS as f64 }
    }

    fn value(self, position: f64) -> f32 {
        (self.start + position * self.spacing).sinh() as f32
    }

    fn position(self, value: f32) -> f64 {
        (f64::from(value).asinh() - self.start) / self.spacing
    }
}

impl Grid {
    /// The distribution `exp(log_f)` over the NaN slots of `given`, or all slots. `None` if that is too large.
    pub(crate) fn new(
        layout: &Layout,
        given: Option<&[f32]>,
        log_f: impl Fn(&Array2<f32>) -> Vec<f64>,
    ) -> Option<Self> {
        let template = given.map_or(vec![f32::NAN; layout.slots()], <[f32]>::to_vec);
        let free: Vec<_> = layout.columns().iter().filter(|(_, slots)| is_free(&template, slots)).collect();
        let size = |support: Support| support.states().unwrap_or(POINTS);
        let count = free.iter().try_fold(1usize, |count, (support, _)| count.checked_mul(size(*support)));
        let mut points = Array2::zeros((count.filter(|&count| count <= MOST_POINTS)?, layout.slots()));
        for (mut index, point) in row_slices_mut(&mut points).enumerate() {
            point.copy_from_slice(&template);
            for (support, slots) in &free {
                let state = index % size(*support);
                index /= size(*support);
                match support {
                    Support::Real => point[slots.start] = GridAxis::of(layout, slots.start).value(state as f64 + 0.5),
                    _ => support.write_state(state, &mut point[slots.clone()]),
                }
            }
        }
        let free_reals = layout.real_slots().iter().filter(|&&slot| template[slot].is_nan());
        let axes: BTreeMap<usize, GridAxis> = free_reals.map(|&slot| (slot, GridAxis::of(layout, slot))).collect();
        let mut logs = log_f(&points);
        for (log, point) in logs.iter_mut().zip(row_slices(&points)) {
            *log +=
                axes.iter().map(|(&slot, axis)| (axis.spacing * f64::from(point[slot]).hypot(1.0)).ln()).sum::<f64>();
        }
        for (log, point) in logs.iter_mut().zip(row_slices(&points)) {
            let is_ruled_out = template.iter().zip(point).any(|(given, own)| given < own);
            *log = if is_ruled_out { f64::NEG_INFINITY } else { *log };
        }
        let total = log_sum_exp(logs.iter().copied());
        Some(Self {
            layout: layout.clone(),
            points,
            probabilities: logs.iter().map(|log| (log - total).exp()).collect(),
            log_sum: total,
            cumulative: cumulative_shares(&logs),
            axes,
        })
    }

    pub(crate) fn draw(&self, count: usize, random: &mut Random) -> Array2<f32> {
        let mut rows = Array2::zeros((count, self.layout.slots()));
        for mut row in rows.rows_mut() {
            row.assign(&self.points.row(pick(&self.cumulative, random)));
            self.axes
                .iter()
                .for_each(|(&slot, axis)| row[slot] = axis.value(axis.position(row[slot]) + random.uniform() - 0.5));
        }
        rows
    }

    /// How badly independent rows fit the distribution: a chi-square statistic, in standard deviations.
    pub(crate) fn misfit(&self, rows: &Array2<f32>) -> f64 {
        let mut bins: BTreeMap<Vec<i32>, [f64; 2]> = BTreeMap::new();
        for (point, probability) in row_slices(&self.points).zip(&self.probabilities) {
            bins.entry(self.bin(point)).or_default()[0] += probability * rows.nrows() as f64;
        }
        for row in row_slices(rows) {
            let Some(bin) = bins.get_mut(&self.bin(row)).filter(|bin| bin[0] > 0.0) else { return f64::INFINITY };
            bin[1] += 1.0;
        }
        let (mut kept, rare): (Vec<[f64; 2]>, Vec<_>) =
            bins.into_values().partition(|[expected, _]| *expected >= FEWEST_EXPECTED);
        let pooled = rare.iter().fold([0.0; 2], |pooled, bin| [pooled[0] + bin[0], pooled[1] + bin[1]]);
        kept.push(pooled);
        let term = |[expected, seen]: &[f64; 2]| (seen - expected).powi(2) / expected.max(FEWEST_EXPECTED);
        let (statistic, freedom) = (kept.iter().map(term).sum::<f64>(), (kept.len() - 1).max(1) as f64);
        // The cube root of a chi-square is very nearly normal (Wilson and Hilferty 1931).
        let variance = 2.0 / (9.0 * freedom);
        ((statistic / freedom).cbrt() - (1.0 - variance)) / variance.sqrt()
    }

    /// Every slot that is not a free real must match a point exactly.
    fn bin(&self, row: &[f32]) -> Vec<i32> {
        let coordinate = |(slot, &value): (usize, &f32)| match self.axes.get(&slot) {
            Some(axis) if value.is_finite() => {
                axis.position(value).clamp(0.0, POINTS as f64 - 0.5) as i32 / POINTS_IN_A_BIN as i32
            }
            _ => value.to_bits() as i32,
        };
        row.iter().enumerate().map(coordinate).collect()
    }
}
