//! Makes the packed backend.

use super::{PackedBackend, learner::PackedLearner};
use crate::{
    engine::backend::{
        Backend, Clampable, Scorer,
        factory::BackendFactory,
        general::factory::GeneralFactory,
        learner::{Learner, UpdateOptions},
    },
    model::{checkpoint::LearnerState, field::factorial::Independent, product::Product, settings::hardware::Precision},
};

#[derive(Debug)]
pub(crate) struct PackedFactory {
    pub(crate) precision: Precision,
    /// It takes the chains with clamped cells, which the packed backend cannot hold.
    pub(crate) general: GeneralFactory,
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
        self.general.clampable(product, reference)
    }

    fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        options: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        Box::new(PackedLearner::new(PackedBackend::new(product, reference, self.precision), options, state))
    }

    fn step_work(&self, product: &Product) -> f64 {
        let [slots, hidden] = product.packed_shape().unwrap_or_default().map(|units| units.next_multiple_of(64) as f64);
        150.0 + 2.5 * (slots + hidden) + slots * hidden / 64.0
    }

    fn gradient_work(&self, product: &Product) -> f64 {
        1.2 * self.step_work(product)
    }
}
