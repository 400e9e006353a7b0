//! The covariance of HMC's velocities: that of the free real slots under the whitening, or else the identity.

use contradiv_kernels::{elementary::dot, linalg::Cholesky};
use ndarray::Array2;

use crate::{
    data::layout::whitening::Metric,
    model::product::tempered::TemperedProduct,
    support::dense::{Scratch, product, row_slices, row_slices_mut, rows_of},
};

pub(super) struct MassMatrix<'a> {
    metric: Option<&'a Metric>,
    /// For each row, if cells are clamped.
    free: Option<Vec<Free>>,
}

/// A row's free real slots, and the factor of their precision if there is a metric.
struct Free {
    reals: Vec<usize>,
    factor: Option<Cholesky>,
}

impl<'a> MassMatrix<'a> {
    pub(super) fn new(tempered: &'a TemperedProduct<'_>, given: Option<&Array2<f32>>) -> Self {
        let (metric, given) = (tempered.metric(), given.map(|given| tempered.product.layout().reals(given.view())));
        let free = |given: &[f32]| {
            let reals: Vec<usize> = (0..given.len()).filter(|&real| given[real].is_nan()).collect();
            Free { factor: metric.and_then(|metric| Cholesky::new(&metric.precision_among(&reals))), reals }
        };
        Self { metric, free: given.map(|given| rows_of(given.view()).map(free).collect()) }
    }

    /// Turns standard normal rows into velocities.
    pub(super) fn to_velocities(&self, rows: Scratch) -> Scratch {
        self.times(rows, |metric| &metric.root, Cholesky::solve_upper)
    }

    /// Turns forces into accelerations.
    pub(super) fn accelerate(&self, rows: Scratch) -> Scratch {
        let solve = |factor: &Cholesky, values: &mut [f64]| {
            factor.solve_lower(values);
            factor.solve_upper(values);
        };
        self.times(rows, |metric| &metric.covariance, solve)
    }

    fn times(
        &self,
        mut rows: Scratch,
        matrix: fn(&Metric) -> &Array2<f32>,
        solve: fn(&Cholesky, &mut [f64]),
    ) -> Scratch {
        let Some(free) = &self.free else {
            return match self.metric {
                Some(metric) => product(rows.view(), matrix(metric).view()),
                None => rows,
            };
        };
        for (row, Free { reals, factor }) in row_slices_mut(&mut rows).zip(free) {
            let mut values: Vec<f64> = reals.iter().map(|&real| row[real].into()).collect();
            factor.iter().for_each(|factor| solve(factor, &mut values));
            row.fill(0.0);
            reals.iter().zip(values).for_each(|(&real, value)| row[real] = value as f32);
        }
        rows
    }

    /// Adds `sign` times each velocity's kinetic energy.
    pub(super) fn add_energies(&self, sign: f64, velocities: &Array2<f32>, totals: &mut [f64]) {
        let whitened = self.metric.map(|metric| product(velocities.view(), metric.inverse_root.view()));
        add_kinetic_energies(sign, whitened.as_deref().unwrap_or(velocities), totals);
    }
}

/// The same where the mass is 1.
pub(super) fn add_kinetic_energies(sign: f64, velocities: &Array2<f32>, totals: &mut [f64]) {
    for (total, row) in totals.iter_mut().zip(row_slices(velocities)) {
        *total += sign * 0.5 * f64::from(dot(row, row));
    }
}
