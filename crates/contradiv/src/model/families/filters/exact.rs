//! Closed forms: a square bank is noiseless ICA, and a Gaussian bank is a field with no hidden variable.

use contradiv_kernels::linalg::Lu;
use ndarray::{Array2, ArrayView2, aview1};

use super::{
    Filters,
    parameterization::Parameterization,
    shape::FilterShape,
    source::{FilterEnergy, Normal},
};
use crate::{
    model::{
        expert::{
            Expert,
            capabilities::exact::{Enumerable, Normalized},
        },
        field::{Field, FieldMoments},
    },
    support::{
        dense::{as_rows, flat, parts},
        random::Random,
    },
};

fn factor_weights(shape: &FilterShape, derived: &[f32]) -> Lu {
    Lu::new(flat(shape.weights(derived).mapv(f64::from).view()))
}

impl<S: FilterEnergy, D: Parameterization> Normalized for Filters<S, D> {
    fn log_integral(&self, derived: &[f32]) -> f64 {
        let sources: f64 = self.shape.alphas(derived).iter().map(|&alpha| S::log_integral(alpha.into()).0).sum();
        let others = (self.shape.filters - self.shape.sources) as f64 * Normal::log_integral(1.0).0;
        sources + others - factor_weights(&self.shape, derived).log_determinant()
    }

    fn add_integral_gradient(&self, derived: &[f32], weight: f32, sums: &mut [f32]) {
        let (sums, inverse) = (self.shape.parts(sums), factor_weights(&self.shape, derived).inverse());
        for (slope, entry) in sums.weights.iter_mut().zip(as_rows(&inverse, self.shape.filters).t()) {
            *slope -= weight * *entry as f32;
        }
        for (slope, &alpha) in sums.alphas.iter_mut().zip(self.shape.alphas(derived)) {
            *slope += weight * S::log_integral(alpha.into()).1 as f32;
        }
    }

    fn draw(&self, derived: &[f32], random: &mut [Random]) -> Array2<f32> {
        let [_, offsets, alphas, ..] = parts(derived, self.shape.lengths());
        let outputs = Array2::from_shape_fn((random.len(), offsets.len()), |(row, filter)| match alphas.get(filter) {
            Some(&alpha) => S::draw(alpha.into(), &mut random[row]),
            None => random[row].normal(),
        });
        let (inverse, centered) =
            (factor_weights(&self.shape, derived).inverse(), outputs - aview1(offsets).mapv(f64::from));
        let rows = centered.dot(&as_rows(&inverse, offsets.len()).t());
        Array2::from_shape_fn(rows.dim(), |cell| rows[cell] as f32)
    }
}

impl<S: FilterEnergy, D: Parameterization> Enumerable for Filters<S, D> {
    fn radices(&self) -> Vec<usize> {
        Vec::new()
    }

    fn add_states(&self, derived: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, _constants: &mut [f64]) {
        field.couplings.push(self.shape.coupling(derived, Array2::ones((states.nrows(), self.shape.filters))));
    }

    /// The gradient is quadratic in the row, so it is the gradient at the mean and a term from the covariance.
    fn add_state_gradient(
        &self,
        derived: &[f32],
        _states: ArrayView2<'_, usize>,
        moments: &FieldMoments,
        weights: &[f32],
        sums: &mut [f32],
    ) {
        self.add_gradient(derived, moments.means.view(), weights, sums);
        let covariance = moments.covariance.as_ref().expect("this bank has coupled the field");
        let spread = self.shape.weights(derived).mapv(f64::from).dot(covariance);
        self.shape.parts(sums).weights.iter_mut().zip(&spread).for_each(|(slope, &spread)| *slope -= spread as f32);
    }
}
