//! Makes the general backend.

use super::{GeneralBackend, learner::GeneralLearner, pseudo_likelihood, transition::Samplers};
use crate::{
    engine::{
        backend::{
            Backend, Clampable, Scorer,
            factory::BackendFactory,
            learner::{Learner, UpdateOptions},
        },
        sampler::step_work,
    },
    model::{
        checkpoint::LearnerState,
        field::factorial::Independent,
        product::Product,
        settings::{method::ModelTerm, sampler::Sampler},
    },
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct GeneralFactory {
    pub(crate) samplers: Samplers,
    pub(crate) model_term: ModelTerm,
}

impl GeneralFactory {
    fn untuned(&self, product: &Product, reference: &Independent) -> GeneralBackend {
        GeneralBackend::new(product.clone(), reference, self.samplers)
    }

    fn tuned_for(&self, sampler: Sampler, product: &Product, reference: &Independent) -> GeneralBackend {
        let mut backend = self.untuned(product, reference);
        if sampler == Sampler::Hmc {
            backend.tune();
        }
        backend
    }
}

impl BackendFactory for GeneralFactory {
    fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        Box::new(self.tuned_for(self.samplers.free, product, reference))
    }

    fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer> {
        Box::new(self.untuned(product, reference))
    }

    fn clampable(&self, product: &Product, reference: &Independent) -> Box<dyn Clampable> {
        Box::new(self.tuned_for(self.samplers.clamped, product, reference))
    }

    fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        options: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        Box::new(GeneralLearner::new(self.untuned(product, reference), self.model_term, options, state))
    }

    fn step_work(&self, product: &Product) -> f64 {
        step_work(self.samplers.free, product)
    }

    fn gradient_work(&self, product: &Product) -> f64 {
        match self.model_term {
            ModelTerm::Conditionals => pseudo_likelihood::row_work(product),
            _ => 1.5 * product.row_work(),
        }
    }
}
