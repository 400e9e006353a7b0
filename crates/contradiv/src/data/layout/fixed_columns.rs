//! Rows that all have the same columns.

use std::{borrow::Cow, ops::Range};

use ndarray::Array2;

use super::{
    row_shape::{CodedRows, RowShape},
    support::Support,
};
use crate::{
    data::table::{matrix::CompactMatrix, tally::Tally},
    support::error::Result,
};

/// Each column's support and slots.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct FixedColumns(pub(super) Vec<(Support, Range<usize>)>);

impl FixedColumns {
    pub(super) fn slots(&self) -> usize {
        self.0.last().map_or(0, |(_, slots)| slots.end)
    }
}

impl RowShape for FixedColumns {
    fn mean_cells(&self) -> f64 {
        self.0.len() as f64
    }

    fn varying_length(&self, _: &CompactMatrix, _: usize) -> Option<usize> {
        None
    }

    fn length_inputs(&self) -> usize {
        0
    }

    fn check_experts(&self, _: bool) -> Result<()> {
        Ok(())
    }

    fn accepts_chains(&self, chains: &Array2<f32>) -> bool {
        chains.ncols() == self.slots()
    }

    fn slot_sums(&self, data: &dyn CodedRows) -> Vec<[f64; 3]> {
        let (codes, scalings) = (data.codes(), data.scalings());
        let mut sums = vec![[0.0; 3]; self.slots()];
        let mut add = |column: usize, code: f64, weight: f64| {
            let (support, slots) = &self.0[column];
            let (center, scale) = scalings[column];
            let (slot, value) = match support {
                Support::Categorical(_) => (slots.start + code as usize, 1.0),
                Support::Binary | Support::Count(_) => (slots.start, code),
                Support::Real => (slots.start, (code - center) / scale),
            };
            let [count, sum, squares] = &mut sums[slot];
            (*count, *sum, *squares) = (*count + weight, *sum + weight * value, *squares + weight * value * value);
        };
        // Whole numbers add up the same in any order, so they can be counted first.
        let is_whole = self.0.iter().all(|(support, _)| *support != Support::Real)
            && (0..codes.height()).all(|row| data.row_weight(row) == 1.0);
        if let Some(tally) = is_whole.then(|| Tally::of(codes)).flatten() {
            for column in 0..codes.width() {
                tally.column(column).for_each(|(code, times)| add(column, code, times as f64));
            }
        } else {
            let mut zero_weights = vec![(0..codes.height()).map(|row| data.row_weight(row)).sum(); codes.width()];
            for row in 0..codes.height() {
                let weight = data.row_weight(row);
                codes.for_each_nonzero(row, |column, code| {
                    zero_weights[column] -= weight;
                    if !code.is_nan() {
                        add(column, code, weight);
                    }
                });
            }
            zero_weights.into_iter().enumerate().for_each(|(column, weight)| add(column, 0.0, weight));
        }
        for (_, slots) in &self.0 {
            let count = sums[slots.clone()].iter().map(|[count, ..]| count).sum();
            sums[slots.clone()].iter_mut().for_each(|sum| sum[0] = count);
        }
        sums
    }

    fn examples(&self, data: &dyn CodedRows, rows: &[usize]) -> Array2<f32> {
        data.column_slots(rows)
    }

    fn window_columns(&self) -> Vec<usize> {
        self.0.iter().zip(0..).flat_map(|((_, slots), column)| slots.clone().map(move |_| column)).collect()
    }

    fn row_windows(&self, data: &dyn CodedRows, rows: &[usize]) -> Array2<f32> {
        data.column_slots(rows)
    }

    fn chain_windows<'a>(&self, chains: &'a Array2<f32>) -> Cow<'a, Array2<f32>> {
        Cow::Borrowed(chains)
    }
}
