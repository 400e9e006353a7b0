//! Makes the packed backend.

use contradiv_kernels::SIDE;

use super::{backend::PackedBackend, learner::PackedLearner};
use crate::{
    engine::backend::{
        Backend, Clampable, Scorer,
        factory::BackendFactory,
        learner::{Learner, UpdateOptions},
    },
    model::{
        checkpoint::LearnerState,
        expert::linear_units::Units,
        field::factorial::Independent,
        product::{Product, linear_bank::LinearBank},
        settings::hardware::Precision,
    },
};

#[derive(Debug)]
pub(crate) struct PackedFactory {
    pub(crate) precision: Precision,
}

impl PackedFactory {
    /// Whether the backend can run Gibbs chains of a product. Real columns must be Gaussian given the hidden states.
    pub(crate) fn takes(product: &Product) -> bool {
        let layout = product.layout();
        let is_gaussian = |&slot: &usize| product.base().precision[slot] > 0.0;
        LinearBank::make_up(product) && !layout.is_boxed() && layout.real_slots().iter().all(is_gaussian)
    }
}

/// The work of one row's terms for one weight, as a slot's bit, a count or a real number multiplies it.
const BIT_WORK: f64 = 1.0 / 128.0;
const COUNT_WORK: f64 = 1.0 / 96.0;
const NUMBER_WORK: f64 = 1.0 / 24.0;

/// The work of a pass up from the slots, for each hidden unit.
fn work_up(product: &Product) -> f64 {
    let layout = product.layout();
    let [slots, counts, reals] =
        [layout.slots().next_multiple_of(SIDE), layout.count_slots().len(), layout.real_slots().len()]
            .map(|n| n as f64);
    BIT_WORK * (slots - counts - reals) + COUNT_WORK * counts + NUMBER_WORK * reals
}

impl BackendFactory for PackedFactory {
    fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        Box::new(PackedBackend::new(product, reference, self.precision))
    }

    fn unrounded_backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        Box::new(PackedBackend::new(product, reference, Precision::F32))
    }

    fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer> {
        Box::new(PackedBackend::new(product, reference, Precision::F32))
    }

    fn clampable(&self, product: &Product, reference: &Independent) -> Box<dyn Clampable> {
        Box::new(PackedBackend::new(product, reference, self.precision))
    }

    fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        options: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        Box::new(PackedLearner::new(PackedBackend::new(product, reference, self.precision), product, options, state))
    }

    fn step_work(&self, product: &Product) -> f64 {
        let (layout, up) = (product.layout(), work_up(product));
        let slots = layout.slots().next_multiple_of(SIDE) as f64;
        let of_bank = |bank: LinearBank<'_>| {
            let units = bank.units.count().next_multiple_of(SIDE) as f64;
            match bank.units {
                Units::Binary(_) => units * (2.5 + up + BIT_WORK * slots),
                Units::DoubleRelu(_) => units * (15.0 + up + NUMBER_WORK * slots),
                Units::Categorical { groups, .. } => units * (5.0 + 2.0 * up) + slots * (1.0 + groups as f64 / 8.0),
            }
        };
        let numbers = layout.count_slots().len() + layout.real_slots().len();
        let direct = product.direct().map_or(0.0, |direct| direct.step_work());
        150.0 + 2.5 * slots + 6.0 * numbers as f64 + direct + LinearBank::each(product).map(of_bank).sum::<f64>()
    }

    fn gradient_work(&self, product: &Product) -> f64 {
        1.2 * self.step_work(product)
    }
}
