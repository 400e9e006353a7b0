//! The one place that decides how a product is run: its backend, its samplers, and what a method needs of it.
//!
//! Choices rest on counts of work, in rough processor cycles, and never on timing, so that runs repeat.

mod choice;
pub(crate) mod needs;

use std::sync::Arc;

use self::{
    choice::{choose_backend, why_not_bitwise},
    needs::Needs,
};
use crate::{
    engine::{
        backend::{
            Backend, Clampable, Scorer,
            factory::BackendFactory,
            gpu::Accelerator,
            learner::{Learner, UpdateOptions},
            trajectory::{STEPS_PER_RUNG, TrajectoryBackend},
        },
        context::Context,
        sampler::agreement::{Agreement, RATE_FOR_STEPS},
    },
    model::{
        checkpoint::LearnerState,
        field::factorial::Independent,
        product::Product,
        settings::{
            hardware::Device,
            method::{Method, ModelTerm},
            sampler::Sampler,
        },
    },
    support::{
        error::{Error, Result},
        message::{Message, message},
    },
};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    factory: Arc<dyn BackendFactory>,
    /// That of free chains.
    sampler: Sampler,
    why_not_bitwise: Option<Message>,
    has_experts: bool,
    accelerator: Option<Accelerator>,
    sparsity: f32,
    group_lasso: f32,
}

impl Plan {
    pub(crate) fn new(product: &Product, needs: Needs<'_>) -> Result<Self> {
        let (factory, sampler) = choose_backend(product, needs)?;
        if needs.model_term == ModelTerm::Maximized && !product.can_maximize() {
            return Err(Error::options(message!(
                "{} is for one mixture or hmm alone, as in mixture:1x15; use {}",
                [Method = Method::Em],
                [Method = Method::Pcd]
            )));
        }
        Ok(Self {
            factory,
            sampler,
            why_not_bitwise: why_not_bitwise(product, sampler, needs),
            has_experts: product.banks().count() > 0,
            accelerator: None,
            sparsity: needs.sparsity as f32,
            group_lasso: needs.group_lasso as f32,
        })
    }

    /// Moves the chains and updates to a device. That changes no other choice.
    ///
    /// Independent columns, which a search may choose whatever the device, have no work for one.
    pub(crate) fn on(self, device: Option<Device>, context: &mut Context<'_>) -> Result<Self> {
        if !self.has_experts || matches!(device, None | Some(Device::Cpu)) {
            return Ok(self);
        }
        if let Some(reason) = self.why_not_bitwise {
            return Err(Error::options(message!("the GPU {} use {}", reason, [Device = Device::Cpu])));
        }
        let accelerator = context.accelerator()?;
        Ok(Self { factory: accelerator.factory(self.factory), accelerator: Some(accelerator), ..self })
    }

    pub(crate) fn is_accelerated(&self) -> bool {
        self.accelerator.is_some()
    }

    /// Fails if the device has, so that nothing that was read from it is kept.
    pub(crate) fn check(&self) -> Result<()> {
        self.accelerator.iter().try_for_each(Accelerator::check)
    }

    /// Fails if the sampler would take too long on a product with these parameters.
    pub(crate) fn require_feasible(&self, product: impl FnOnce() -> Product) -> Result<()> {
        if self.sampler != Sampler::Agreement {
            return Ok(());
        }
        Agreement::new(&product()).map_err(Error::options)?.require_rate(RATE_FOR_STEPS)
    }

    pub(crate) fn sampler(&self) -> Sampler {
        self.sampler
    }

    /// Whether states are bits.
    pub(crate) fn is_bitwise(&self) -> bool {
        self.why_not_bitwise.is_none()
    }

    /// A backend for chains that move freely.
    pub(crate) fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        self.factory.backend(product, reference)
    }

    /// A backend whose rungs lead through the `earlier` products, if there are any, and the work of a rung for each of so
    /// many chains.
    pub(crate) fn along(
        &self,
        earlier: &[Product],
        product: &Product,
        reference: &Independent,
        chains: usize,
    ) -> (Box<dyn Backend>, f64) {
        if earlier.is_empty() {
            return (self.backend(product, reference), self.step_work(product));
        }
        let path = [earlier, std::slice::from_ref(product)].concat();
        let making = 1e5 + 12.0 * product.parameters().len() as f64;
        let work = (STEPS_PER_RUNG + 2) as f64 * self.step_work(product) + making / chains as f64;
        (Box::new(TrajectoryBackend::new(path, reference, self.factory.clone())), work)
    }

    /// A backend for rows that will not move.
    pub(crate) fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer> {
        self.factory.scorer(product, reference)
    }

    /// A backend for chains with clamped cells.
    pub(crate) fn clampable(&self, product: &Product, reference: &Independent) -> Box<dyn Clampable> {
        self.factory.clampable(product, reference)
    }

    pub(crate) fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        centered: bool,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        let slot_means = centered.then(|| reference.over(product.layout()).means());
        let options = UpdateOptions { slot_means, sparsity: self.sparsity, group_lasso: self.group_lasso };
        self.factory.learner(product, reference, options, state)
    }

    /// The work of one step of one chain.
    pub(crate) fn step_work(&self, product: &Product) -> f64 {
        self.factory.step_work(product)
    }

    /// The work of a gradient over so many rows and chains, and of its step.
    pub(crate) fn gradient_work(&self, product: &Product, rows: usize) -> f64 {
        // Couplings are centred and copied in passes of their own, on one thread.
        let couplings: usize = product.architecture().pair_graphs().map(|(_, own)| own.len()).sum();
        3e4 + (2 * product.parameters().len() + 6 * couplings) as f64
            + rows as f64 * self.factory.gradient_work(product)
    }

    /// How many steps a fresh chain usually needs to reach equilibrium.
    pub(crate) fn burn_in_steps(&self) -> usize {
        self.factory.burn_in_steps()
    }
}
