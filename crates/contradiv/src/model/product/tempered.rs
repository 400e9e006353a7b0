//! A product at one temperature on the path from the reference distribution to itself.

use std::{borrow::Cow, sync::OnceLock};

use ndarray::Array2;

use super::Product;
use crate::{data::layout::whitening::Metric, model::field::factorial::Independent};

/// The distribution `reference^(1 - beta) * base^beta * prod f(v, beta)`.
pub(crate) struct TemperedProduct<'a> {
    pub(crate) product: &'a Product,
    pub(crate) beta: f32,
    /// The blend of the reference and the base.
    pub(crate) base: Cow<'a, Independent>,
    metric: OnceLock<Cow<'a, Metric>>,
}

impl<'a> TemperedProduct<'a> {
    pub(crate) fn new(product: &'a Product, reference: &Independent, beta: f32) -> Self {
        Self { beta, base: Cow::Owned(reference.blend(product.base(), beta)), ..Self::untempered(product) }
    }

    /// The product itself.
    pub(crate) fn untempered(product: &'a Product) -> Self {
        Self { product, beta: 1.0, base: Cow::Borrowed(product.base()), metric: OnceLock::new() }
    }

    /// Roughly the covariance of the real slots, if they are whitened.
    pub(crate) fn metric(&self) -> Option<&Metric> {
        let whitening = self.product.layout().whitening()?;
        Some(self.metric.get_or_init(|| whitening.tempered(self.beta)))
    }

    pub(crate) fn log_f(&self, rows: &Array2<f32>) -> Vec<f64> {
        let mut totals = vec![0.0; rows.nrows()];
        self.add_log_f(rows, &mut totals);
        totals
    }

    pub(crate) fn add_log_f(&self, rows: &Array2<f32>, totals: &mut [f64]) {
        self.product.add_log_f(&self.base, self.beta, rows, totals);
    }

    /// Adds `log f` of the rows and of `stretched`, which are the same rows stretched about the whitening's mean by
    /// `scales`.
    pub(crate) fn add_log_f_and_stretched(
        &self,
        [rows, stretched]: [&Array2<f32>; 2],
        scales: &[f32],
        [totals, stretched_totals]: [&mut [f64]; 2],
    ) {
        self.product.add_base_log_f(&self.base, rows, totals);
        self.product.add_base_log_f(&self.base, stretched, stretched_totals);
        for (bank, derived) in self.product.banks() {
            if let Some(filters) = bank.expert.capabilities().filter_bank {
                filters.add_log_f_and_stretched(derived, rows.view(), scales, self.beta, [totals, stretched_totals]);
            } else {
                bank.expert.add_log_f(derived, rows.view(), self.beta, totals);
                bank.expert.add_log_f(derived, stretched.view(), self.beta, stretched_totals);
            }
        }
    }

    /// Adds the gradient of the experts' `log f` in the real slots.
    pub(crate) fn add_expert_slopes(&self, rows: &Array2<f32>, slopes: &mut Array2<f32>) {
        for (bank, derived) in self.product.banks() {
            let smooth = bank.expert.smooth().expect("the plan chooses HMC only if every bank is smooth");
            smooth.add_slopes(derived, rows.view(), self.beta, slopes.view_mut());
        }
    }

    /// The log of the constant that all the experts together come to at beta 0.
    pub(crate) fn log_f_of_flat_experts(product: &Product) -> f64 {
        let (any_row, mut total) = (Array2::zeros((1, product.layout().slots())), [0.0]);
        for (bank, derived) in product.banks() {
            bank.expert.add_log_f(derived, any_row.view(), 0.0, &mut total);
        }
        total[0]
    }
}
