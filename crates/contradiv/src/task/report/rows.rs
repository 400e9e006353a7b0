//! Rows and samples as plain matrices, so that one set of statistics serves every kind of column.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use crate::{
    data::dataset::Dataset,
    model::field::factorial::Independent,
    support::{dense::row_slices_mut, random::Random},
};

const FEWEST_IN_A_HALF: usize = 10;

/// The slots of a row of [`SlotRows`].
pub(super) fn width(data: &Dataset) -> usize {
    data.layout().row_shape().window_columns().len()
}

/// Complete rows.
pub(super) struct SlotRows {
    pub(super) slots: Array2<f32>,
    /// They sum to 1.
    pub(super) weights: Array1<f32>,
    /// For each slot, its column or position.
    pub(super) columns: Vec<usize>,
}

impl SlotRows {
    pub(super) fn of(data: &Dataset, rows: impl IntoIterator<Item = usize>) -> Self {
        let (row_shape, rows) = (data.layout().row_shape(), Vec::from_iter(rows));
        let weights = Array1::from_elem(rows.len(), 1.0 / rows.len() as f32);
        Self { slots: row_shape.row_windows(data, &rows), weights, columns: row_shape.window_columns() }
    }

    /// Draws from the independent model, shaped like the data's rows.
    pub(super) fn independent(reference: &Independent, data: &Dataset, count: usize, random: &mut Random) -> Self {
        let (mut slots, layout) = (Array2::zeros((count, data.layout().slots())), data.layout().without_geometry());
        row_slices_mut(&mut slots).for_each(|row| reference.over(&layout).draw(None, random, row));
        Self { slots, weights: Array1::from_elem(count, 1.0 / count as f32), columns: Vec::new() }
    }

    pub(super) fn weighted(self, weights: Vec<f32>) -> Self {
        let total: f32 = weights.iter().sum();
        Self { weights: Array1::from(weights) / total, ..self }
    }

    pub(super) fn part(&self, rows: Range<usize>) -> Self {
        let weights = self.weights.slice(s![rows.clone()]);
        Self {
            slots: self.slots.slice(s![rows, ..]).to_owned(),
            weights: &weights / weights.sum(),
            columns: self.columns.clone(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.slots.nrows()
    }

    /// How many equally weighted rows these are worth.
    pub(super) fn effective_len(&self) -> f64 {
        f64::from(self.weights.dot(&self.weights)).recip()
    }

    pub(super) fn means(&self) -> Array1<f32> {
        self.mean_of(|value| value)
    }

    pub(super) fn variances(&self) -> Array1<f32> {
        (self.mean_of(|value| value * value) - self.means().pow2()).mapv(|variance| variance.max(0.0))
    }

    fn mean_of(&self, term: impl Fn(f32) -> f32) -> Array1<f32> {
        let add = |mut sums: Array1<f64>, (row, &weight): (ArrayView1<'_, f32>, &f32)| {
            sums.zip_mut_with(&row, |sum, &value| *sum += f64::from(weight * term(value)));
            sums
        };
        self.slots
            .axis_iter(Axis(0))
            .zip(&self.weights)
            .fold(Array1::zeros(self.slots.ncols()), add)
            .mapv(|sum| sum as f32)
    }
}

/// Three sets of one size. The second half differs from the first only by chance, and so would a perfect model's samples.
pub(super) struct ComparisonSets {
    pub(super) first: SlotRows,
    pub(super) second: SlotRows,
    pub(super) samples: SlotRows,
}

impl ComparisonSets {
    /// The rows must be in random order.
    pub(super) fn new(rows: &SlotRows, samples: &SlotRows) -> Option<Self> {
        let count = Some(samples.len().min(rows.len() / 2)).filter(|&count| count >= FEWEST_IN_A_HALF)?;
        Some(Self { first: rows.part(0..count), second: rows.part(count..2 * count), samples: samples.part(0..count) })
    }
}
