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

impl WeightedRows {
    /// The mean of some values for each row.
    fn mean(&self, values: &Array2<f32>) -> Array1<f64> {
        row_slices(values).zip(&self.weights).fold(Array1::zeros(values.ncols()), |mut means, (row, &weight)| {
            means.zip_mut_with(&aview1(row), |mean, &value| *mean += f64::from(weight * value));
            means
        })
    }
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
    weights
        .iter()
        .map(ArrayView2::nrows)
        .eq(product.indirect_banks().map(|(bank, _)| bank.feature_count()))
        .then_some(weights)
}

/// As [`exact`] for all the sites, but to first order in the second. The whole costs one evaluation of every row.
pub(super) fn linear(product: &Product, over: &WeightedRows, sites: &[Site], site: usize, state: usize) -> Vec<f64> {
    let mut slopes = direct_slopes(product, over, &sites[site], state);
    let means = match product.indirect_banks().count() {
        0 => Array1::zeros(0),
        _ => over.mean(&product.features(&sites[site].with_state(state, &over.rows))),
    };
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

/// What the direct terms add to each slot's log odds, with one site in a given state. Pair terms need no rows for that.
fn direct_slopes(product: &Product, over: &WeightedRows, site: &Site, state: usize) -> Array1<f64> {
    let mut slopes = Array2::zeros((1, over.rows.ncols()));
    let Some(direct) = product.direct() else { return Array1::zeros(slopes.ncols()) };
    direct.add_pair_log_odds(site.with_state(state, &slopes).view(), &mut slopes);
    let mut slopes = slopes.row(0).mapv(f64::from);
    if direct.has_synchrony() {
        let mut log_odds = Array2::zeros(over.rows.dim());
        direct.add_synchrony_log_odds(site.with_state(state, &over.rows).view(), &mut log_odds);
        slopes += &over.mean(&log_odds);
    }
    slopes
}
