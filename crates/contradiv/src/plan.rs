//! The one place that decides how a product is run: its backend, its samplers, and what a method needs of it.
//!
//! Choices rest on counts of work, in rough processor cycles, and never on timing, so that runs repeat.

use crate::{
    backend::{Backend, General, GeneralLearner, Learner, LearnerState, ModelTerm, Packed, PackedLearner, Samplers},
    data::Dataset,
    error::{Error, Result},
    exact::Exact,
    field::Independent,
    product::Product,
    sampler::{LEAPS, Sampler},
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    samplers: Samplers,
    packed: bool,
    model_term: ModelTerm,
    sparsity: f32,
}

/// What a task asks of a plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs<'a> {
    pub(crate) sampler: Option<Sampler>,
    /// Rows that will be put in the backend as they are, gaps and probabilities included.
    pub(crate) data: Option<&'a Dataset>,
    pub(crate) model_term: ModelTerm,
    /// The penalty on each unit's squared L1 norm, which only the general backend applies.
    pub(crate) sparsity: f64,
}

/// A Gibbs step on coupled columns factors a matrix for each row. That is dearer than HMC, unless most are clamped.
fn choose_samplers(product: &Product, wanted: Option<Sampler>) -> Result<Samplers> {
    let first_of = |order: [Sampler; 2]| {
        order.into_iter().find(|sampler| sampler.obstacle(product).is_none()).unwrap_or(Sampler::Metropolis)
    };
    let clamped = first_of([Sampler::Gibbs, Sampler::Hmc]);
    let free = if product.layout().whitening().is_some() { first_of([Sampler::Hmc, Sampler::Gibbs]) } else { clamped };
    match wanted.map(|wanted| (wanted, wanted.obstacle(product))) {
        Some((_, Some(obstacle))) => Err(Error::options(format_args!("{obstacle}; use --sampler {free}"))),
        Some((Sampler::Metropolis, None)) => Ok(Sampler::Metropolis.into()),
        Some((free, None)) => Ok(Samplers { free, clamped }),
        None => Ok(Samplers { free, clamped }),
    }
}

impl Plan {
    pub(crate) fn new(product: &Product, needs: Needs<'_>) -> Result<Self> {
        let (samplers, model_term) = (choose_samplers(product, needs.sampler)?, needs.model_term);
        match model_term {
            ModelTerm::Exact if Exact::for_training(product, None).is_none() => {
                return Err(Error::options(
                    "--method exact needs a closed form, at most two real columns, or a layer of about 20 units or \
                     fewer, and this product has none of them; use --method pcd",
                ));
            }
            ModelTerm::Maximized if !product.can_maximize() => {
                return Err(Error::options(
                    "--method em is for one mixture alone, as in mixture:1x15; use --method pcd",
                ));
            }
            _ => {}
        }
        let rows_are_bits = needs.data.is_none_or(|data| data.gappy_rows().is_empty() && !data.is_soft());
        let packed = product.rbm_shape().is_some()
            && samplers.free == Sampler::Gibbs
            && rows_are_bits
            && needs.sparsity == 0.0
            && model_term == ModelTerm::Chains;
        Ok(Self { samplers, packed, model_term, sparsity: needs.sparsity as f32 })
    }

    pub(crate) fn sampler(self) -> Sampler {
        self.samplers.free
    }

    pub(crate) fn backend(self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        match self.packed {
            true => Box::new(Packed::new(product, reference)),
            false => Box::new(self.general(product, reference, self.samplers.free)),
        }
    }

    /// A backend for rows that will not move, which is spared any tuning.
    pub(crate) fn still_backend(self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        Self { samplers: Sampler::Metropolis.into(), ..self }.backend(product, reference)
    }

    /// The backend for chains with clamped cells.
    pub(crate) fn clampable(self, product: &Product, reference: &Independent) -> General {
        self.general(product, reference, self.samplers.clamped)
    }

    fn general(self, product: &Product, reference: &Independent, in_use: Sampler) -> General {
        let mut general = General::new(product.clone(), reference, self.samplers);
        if in_use == Sampler::Hmc {
            general.tune();
        }
        general
    }

    pub(crate) fn learner(
        self,
        product: &Product,
        reference: &Independent,
        centered: bool,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        let means = centered.then(|| reference.over(product.layout()).means());
        if self.packed {
            Box::new(PackedLearner::new(Packed::new(product, reference), means, state))
        } else {
            let backend = General::new(product.clone(), reference, self.samplers);
            Box::new(GeneralLearner::new(backend, self.model_term, means, state).with_sparsity(self.sparsity))
        }
    }

    /// The work of one step of one chain.
    pub(crate) fn step_work(self, product: &Product) -> f64 {
        let (layout, row) = (product.layout(), product.row_work());
        match self.samplers.free {
            _ if self.packed => row / 2.0,
            Sampler::Gibbs if layout.whitening().is_some() => 2e4 + layout.real_slots().len() as f64 * row,
            Sampler::Gibbs => 2.0 * row,
            Sampler::Hmc => (2 + LEAPS) as f64 * row,
            Sampler::Metropolis => (2 + layout.columns().len()) as f64 * row,
        }
    }
}
