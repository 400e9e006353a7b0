//! A lone bank that knows its own integral over the real columns. Any discrete ones are then independent.

use ndarray::Array2;

use crate::{
    model::{
        expert::capabilities::exact::Normalized,
        field::factorial::Factorial,
        product::{Product, bank::Bank},
    },
    support::{
        dense::{row_slices, row_slices_mut},
        random::Random,
    },
};

pub(crate) struct ClosedForm<'a> {
    product: &'a Product,
    bank: &'a Bank,
    normalized: &'a dyn Normalized,
    derived: &'a [f32],
}

impl<'a> ClosedForm<'a> {
    pub(super) fn new(product: &'a Product) -> Option<Self> {
        let (bank, derived) = product.lone_bank()?;
        Some(Self { product, bank, normalized: bank.expert.capabilities().normalized?, derived })
    }

    fn discrete(&self) -> Factorial<'a> {
        self.product.base().over(self.product.layout()).discrete()
    }

    pub(super) fn work(&self) -> f64 {
        2e4 + (self.product.layout().real_slots().len() as f64).powi(3)
    }

    pub(super) fn log_sum(&self) -> f64 {
        self.normalized.log_integral(self.derived) + self.discrete().log_normalizer(None)
    }

    pub(super) fn add_sums(&self, weight: f32, sums: &mut [f32]) {
        self.normalized.add_integral_gradient(self.derived, weight, &mut sums[self.bank.range.clone()]);
        sums.iter_mut().zip(self.discrete().means()).for_each(|(sum, mean)| *sum += weight * mean);
    }

    pub(super) fn draw(&self, random: &mut [Random]) -> Array2<f32> {
        let (layout, reals) = (self.product.layout(), self.normalized.draw(self.derived, random));
        let mut rows = Array2::zeros((random.len(), layout.slots()));
        for ((row, reals), random) in row_slices_mut(&mut rows).zip(row_slices(&reals)).zip(random) {
            self.discrete().draw(None, random, row);
            layout.real_slots().iter().zip(reals).for_each(|(&slot, &value)| row[slot] = value);
        }
        rows
    }
}
