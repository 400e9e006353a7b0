//! Distances to nearest neighbours, which show a model that copies its rows.

use ndarray::{Array1, ArrayView2, Axis, s};
use rayon::prelude::*;
use serde::Serialize;

use super::{rounding::four_digits, rows::SlotRows};
use crate::{
    data::dataset::Dataset,
    engine::context::Context,
    support::{
        dense::{product, row_slices},
        error::Result,
        estimate::Estimate,
    },
};

const QUERIES: usize = 500;
/// The most slots that a query is compared with, and how many of those are held at once.
const MOST_SLOTS: usize = 1 << 26;
const SLOTS_AT_ONCE: usize = 1 << 18;

/// Euclidean distances between slots, sorted.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Neighbors {
    /// Whether `to_rows` is to training rows that came apart from the report's.
    pub(super) has_training_rows: bool,
    pub(super) to_rows: Distances,
    /// Within sets of one size. A model of few rows repeats itself, even where those rows are not at hand.
    pub(super) to_own_kind: Distances,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Distances {
    pub(super) from_rows: Vec<f64>,
    pub(super) from_samples: Vec<f64>,
}

impl Distances {
    fn new(squares: [Vec<f32>; 2]) -> Self {
        let [from_rows, from_samples] = squares.map(|mut own| {
            own.sort_by(f32::total_cmp);
            own.into_iter().map(|square| four_digits(square.max(0.0).sqrt())).collect()
        });
        Self { from_rows, from_samples }
    }

    /// The samples' mean squared distance as a share of the rows', if it is lower beyond chance.
    pub(super) fn squared_distance_ratio(&self) -> Option<f64> {
        let [rows, samples] = [&self.from_rows, &self.from_samples].map(|own| {
            // Ranks hide how much nearer, and means follow outliers, so the farthest tenth is left out.
            let squares: Vec<f64> =
                own[..own.len() - own.len() / 10].iter().map(|distance| distance * distance).collect();
            Estimate::mean(&squares)
        });
        (rows.value - samples.value > 4.0 * rows.error.hypot(samples.error)).then(|| samples.value / rows.value)
    }
}

/// The squared distances from each query to its two nearest among `others` and `so_far`.
fn update_nearest(queries: ArrayView2<'_, f32>, others: ArrayView2<'_, f32>, so_far: &mut [[f32; 2]]) {
    const AT_ONCE: usize = 128;
    let norms: Array1<f32> = others.map_axis(Axis(1), |row| row.dot(&row));
    let others = others.t().as_standard_layout().into_owned();
    so_far.par_chunks_mut(AT_ONCE).enumerate().for_each(|(group, nearest)| {
        let queries = queries.slice(s![group * AT_ONCE..group * AT_ONCE + nearest.len(), ..]);
        let overlaps = product(queries, others.view());
        for ((query, overlaps), [first, second]) in queries.rows().into_iter().zip(row_slices(&overlaps)).zip(nearest) {
            let own = query.dot(&query);
            for square in overlaps.iter().zip(&norms).map(|(overlap, norm)| own + norm - 2.0 * overlap) {
                (*first, *second) = (first.min(square), second.min(first.max(square)));
            }
        }
    });
}

fn queries(rows: &SlotRows) -> (ArrayView2<'_, f32>, Vec<[f32; 2]>) {
    let count = rows.len().min(QUERIES);
    (rows.slots.slice(s![..count, ..]), vec![[f32::MAX; 2]; count])
}

impl Neighbors {
    /// Unless it `has_training_rows`, the `known` rows are those of the report, and each must pass over itself.
    pub(super) fn new(
        rows: &SlotRows,
        samples: &SlotRows,
        known: &Dataset,
        has_training_rows: bool,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let (width, count) = (rows.slots.ncols(), rows.len().min(samples.len()));
        let to_own_kind = [rows, samples].map(|own| {
            let own = own.part(0..count);
            let (queries, mut nearest) = queries(&own);
            update_nearest(queries, own.slots.view(), &mut nearest);
            nearest.into_iter().map(|[_, second]| second).collect()
        });

        let mut complete = known.complete_rows();
        let is_whole = 2 * complete.len() >= known.len() && complete.len() * width <= MOST_SLOTS;
        let has_training_rows = has_training_rows && complete.len() > 1;
        let mut sets = [rows, samples].map(queries);
        if has_training_rows || is_whole {
            complete.truncate(MOST_SLOTS / width + 2);
            for chunk in complete.chunks(SLOTS_AT_ONCE / width + 64) {
                context.progress("finding neighbours", chunk[0], known.len())?;
                let others = SlotRows::of(known, chunk.iter().copied());
                sets.iter_mut().for_each(|(queries, nearest)| update_nearest(*queries, others.slots.view(), nearest));
            }
        } else {
            sets.iter_mut().for_each(|(queries, nearest)| update_nearest(*queries, rows.slots.view(), nearest));
        }
        let ranks = [usize::from(!has_training_rows), 0];
        let to_rows = [0, 1].map(|set| sets[set].1.iter().map(|nearest| nearest[ranks[set]]).collect());
        Ok(Self { has_training_rows, to_rows: Distances::new(to_rows), to_own_kind: Distances::new(to_own_kind) })
    }
}
