//! The mean and covariance of the real slots, by maximum likelihood even where cells are missing.

use contradiv_kernels::linalg::{Cholesky, add_gram};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::Dataset;
use crate::support::{
    budgets::COVARIANCE_EM_MULTIPLICATIONS,
    dense::{as_rows, flat, flat_mut, rows_of},
};

const ROWS_AT_ONCE: usize = 1024;
const MOST_ROUNDS: usize = 100;
/// EM stops when no entry moves by more. Slots have variances near 1.
const SETTLED: f64 = 1e-7;
/// Keeps a covariance invertible.
const RIDGE: f64 = 1e-12;

pub(crate) struct Gaussian {
    pub(crate) mean: Array1<f64>,
    pub(crate) covariance: Array2<f64>,
}

/// Visits the real slots of the rows, many rows at a time.
pub(crate) fn for_each_chunk(data: &Dataset, rows: &[usize], mut visit: impl FnMut(ArrayView2<'_, f32>, &[usize])) {
    for rows in rows.chunks(ROWS_AT_ONCE) {
        visit(data.layout().reals(data.slots(rows).view()).view(), rows);
    }
}

/// The weighted sum of the rows' outer products, once `complete` has filled their gaps. A last column of ones brings
/// the plain sums and the total weight.
fn products(data: &Dataset, rows: &[usize], mut complete: impl FnMut(&mut [f64], f64)) -> Array2<f64> {
    let width = data.layout().real_slots().len() + 1;
    let mut products = Array2::zeros((width, width));
    for_each_chunk(data, rows, |values, rows| {
        let mut weighted = vec![1.0; rows.len() * width];
        for ((cells, values), &row) in weighted.chunks_mut(width).zip(rows_of(values)).zip(rows) {
            let weight = f64::from(data.weight(row));
            cells.iter_mut().zip(values).for_each(|(cell, &value)| *cell = value.into());
            complete(&mut cells[..width - 1], weight);
            cells.iter_mut().for_each(|cell| *cell *= weight.sqrt());
        }
        add_gram(&weighted, flat_mut(&mut products));
    });
    products
}

fn at_the_mean(row: &mut [f64], _weight: f64) {
    row.iter_mut().filter(|cell| cell.is_nan()).for_each(|cell| *cell = 0.0);
}

impl Gaussian {
    fn from_products(mut products: Array2<f64>) -> Self {
        let reals = products.nrows() - 1;
        products /= products[[reals, reals]];
        let mean = products.slice(s![reals, ..reals]).to_owned();
        Self { covariance: &products.slice(s![..reals, ..reals]) - &(&mean.view().insert_axis(Axis(1)) * &mean), mean }
    }

    /// Of some rows, with a missing cell at its column's mean.
    pub(crate) fn of(data: &Dataset, rows: &[usize]) -> Self {
        Self::from_products(products(data, rows, at_the_mean))
    }

    /// Of all rows, by EM.
    pub(crate) fn fit(data: &Dataset) -> Self {
        let (complete, gappy) = (products(data, &data.complete_rows(), |_, _| ()), data.gappy_rows());
        let mut fit = Self::from_products(&complete + &products(data, gappy, at_the_mean));
        let reals = fit.mean.len();
        let rounds = COVARIANCE_EM_MULTIPLICATIONS / ((reals * reals + 2000) * (gappy.len() + reals)) as f64;
        for _ in (0..MOST_ROUNDS.min(1 + rounds as usize)).take_while(|_| !gappy.is_empty()) {
            let Some(factor) = Cholesky::new(flat((&fit.covariance + RIDGE * Array2::eye(reals)).view())) else {
                break;
            };
            let (precision, mut spread) = (factor.inverse(), complete.clone());
            let filled =
                products(data, gappy, |row, weight| fit.expect(as_rows(&precision, reals), row, weight, &mut spread));
            let before = std::mem::replace(&mut fit, Self::from_products(filled + spread));
            if (before.covariance - &fit.covariance).iter().all(|change| change.abs() < SETTLED) {
                break;
            }
        }
        fit
    }

    /// Fills a row's gaps with their conditional means, and adds their weighted conditional covariance to `spread`.
    fn expect(&self, precision: ArrayView2<'_, f64>, row: &mut [f64], weight: f64, spread: &mut Array2<f64>) {
        let gaps: Vec<usize> = (0..row.len()).filter(|&real| row[real].is_nan()).collect();
        gaps.iter().for_each(|&gap| row[gap] = self.mean[gap]);
        let own: Vec<f64> = gaps.iter().flat_map(|&a| gaps.iter().map(move |&b| precision[[a, b]])).collect();
        let Some(factor) = Cholesky::new(&own).filter(|_| !gaps.is_empty()) else { return };
        let (offsets, covariance) = (&ndarray::aview1(row) - &self.mean, factor.inverse());
        let pulls: Vec<f64> = gaps.iter().map(|&gap| precision.row(gap).dot(&offsets)).collect();
        for (&a, cells) in gaps.iter().zip(covariance.chunks(gaps.len())) {
            for ((&b, entry), pull) in gaps.iter().zip(cells).zip(&pulls) {
                row[a] -= entry * pull;
                spread[[a, b]] += weight * entry;
            }
        }
    }
}
