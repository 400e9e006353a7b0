//! Makes the backend on a GPU.

use std::sync::Arc;

use contradiv_gpu::Gpu;

use super::{backend::GpuBackend, learner::GpuLearner};
use crate::{
    engine::backend::{
        Backend, Clampable, Scorer,
        factory::BackendFactory,
        learner::{Learner, UpdateOptions},
    },
    model::{checkpoint::LearnerState, field::factorial::Independent, product::Product},
};

#[derive(Debug)]
pub(super) struct GpuFactory {
    pub(super) gpu: Gpu,
    /// It does all but move free chains and learn. Its counts of work hold too, so that the device changes no setting.
    pub(super) cpu: Arc<dyn BackendFactory>,
}

impl BackendFactory for GpuFactory {
    fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        Box::new(GpuBackend::new(&self.gpu, product, reference))
    }

    fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer> {
        self.cpu.scorer(product, reference)
    }

    fn clampable(&self, product: &Product, reference: &Independent) -> Box<dyn Clampable> {
        self.cpu.clampable(product, reference)
    }

    fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        options: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        Box::new(GpuLearner::new(GpuBackend::new(&self.gpu, product, reference), product, options, state))
    }

    fn step_work(&self, product: &Product) -> f64 {
        self.cpu.step_work(product)
    }

    fn gradient_work(&self, product: &Product) -> f64 {
        self.cpu.gradient_work(product)
    }
}
