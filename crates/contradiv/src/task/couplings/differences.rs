//! The mean of `log f` over rows, with two columns set to each pair of their states, up to terms in one column alone.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, aview1};

use crate::{
    data::layout::support::Support,
    model::{expert::BlockRole, product::Product},
    support::dense::{as_rows, row_slices, row_slices_mut},
};

/// A binary or categorical column.
pub(super) struct Site {
    pub(super) support: Support,
    pub(super) slots: Range<usize>,
    /// Among the states of all the sites.
    pub(super) states: Range<usize>,
}

/// The rows that the means are taken over, with weights that sum to 1.
pub(super) struct WeightedRows {
    pub(super) rows: Array2<f32>,
    pub(super) weights: Array1<f32>,
}

impl Site {
    fn with_state(&self, state: usize, rows: &Array2<f32>) -> Array2<f32> {
        let mut rows = rows.clone();
        row_slices_mut(&mut rows).for_each(|row| self.support.write_state(state, &mut row[self.slots.clone()]));
        rows
    }
}

/// A value for each state of the later sites, with one site in a given state. Each costs an evaluation of every row.
pub(super) fn exact(product: &Product, over: &WeightedRows, sites: &[Site], site: usize, state: usize) -> Vec<f64> {
    let (rows, mut values) = (sites[site].with_state(state, &over.rows), vec![0.0; sites[site].states.end]);
    for other in &sites[site + 1..] {
        values.extend((0..other.states.len()).map(|state| {
            let log_f = product.log_f(&other.with_state(state, &rows));
            log_f.iter().zip(&over.weights).map(|(log_f, &weight)| log_f * f64::from(weight)).sum::<f64>()
        }));
    }
    values
}

/// Each bank's weights, if every feature is the slope of `log f` in the input of one row of them.
pub(super) fn feature_weights(product: &Product) -> Option<Vec<ArrayView2<'_, f32>>> {
    let blocks = product.blocks().iter().filter(|(block, _)| block.role == BlockRole::Weights);
    let weights: Vec<_> =
        blocks.map(|(block, range)| as_rows(&product.parameters()[range.clone()], block.shape[0])).collect();
    weights.iter().map(ArrayView2::nrows).eq(product.feature_counts()).then_some(weights)
}

/// As [`exact`] for all the sites, but to first order in the second. The whole costs one evaluation of every row.
pub(super) fn linear(product: &Product, over: &WeightedRows, sites: &[Site], site: usize, state: usize) -> Vec<f64> {
    let (features, mut slopes) =
        (product.features(&sites[site].with_state(state, &over.rows)), Array1::<f64>::zeros(over.rows.ncols()));
    let means = row_slices(&features).zip(&over.weights).fold(
        Array1::<f64>::zeros(features.ncols()),
        |mut means, (row, &weight)| {
            means.zip_mut_with(&aview1(row), |mean, &feature| *mean += f64::from(weight * feature));
            means
        },
    );
    let banks = feature_weights(product).unwrap_or_default();
    for (weights, mean) in banks.iter().flat_map(|bank| bank.rows()).zip(means) {
        slopes.zip_mut_with(&weights, |slope, &weight| *slope += mean * f64::from(weight));
    }
    let of_site = |other: &Site| {
        (other.support == Support::Binary)
            .then_some(0.0)
            .into_iter()
            .chain(other.slots.clone().map(|slot| slopes[slot]))
    };
    sites.iter().flat_map(of_site).collect()
}
