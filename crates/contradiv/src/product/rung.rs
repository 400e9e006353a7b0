//! A product at one temperature on the path from the reference distribution to itself.

use ndarray::Array2;

use super::Product;
use crate::{data::lines, field::Independent};

/// The distribution `reference^(1 - beta) * base^beta * prod f(v, beta)`.
pub(crate) struct Rung<'a> {
    pub(crate) product: &'a Product,
    pub(crate) beta: f32,
    /// The blend of the reference and the base.
    pub(crate) base: Independent,
}

impl<'a> Rung<'a> {
    pub(crate) fn new(product: &'a Product, reference: &Independent, beta: f32) -> Self {
        Self { product, beta, base: reference.blend(&product.base(), beta) }
    }

    /// The product itself.
    pub(crate) fn top(product: &'a Product) -> Self {
        Self { product, beta: 1.0, base: product.base() }
    }

    pub(crate) fn log_f(&self, rows: &Array2<f32>) -> Vec<f64> {
        let base = self.base.over(self.product.layout());
        let mut totals: Vec<f64> = lines(rows).map(|row| base.log_f(row)).collect();
        for (bank, parameters) in self.product.banks() {
            bank.expert.add_log_f(parameters, rows.view(), self.beta, &mut totals);
        }
        totals
    }

    /// The log of the constant that all the experts together come to at beta 0.
    pub(crate) fn log_f_of_flat_experts(product: &Product) -> f64 {
        let (any_row, mut total) = (Array2::zeros((1, product.layout().slots())), [0.0]);
        for (bank, parameters) in product.banks() {
            bank.expert.add_log_f(parameters, any_row.view(), 0.0, &mut total);
        }
        total[0]
    }
}
