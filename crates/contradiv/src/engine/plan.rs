//! The one place that decides how a product is run: its backend, its samplers, and what a method needs of it.
//!
//! Choices rest on counts of work, in rough processor cycles, and never on timing, so that runs repeat.

use super::{
    backend::{
        Backend, Learner, Scorer, UpdateOptions,
        general::{GeneralBackend, learner::GeneralLearner, transition::Samplers},
        gpu::Accelerator,
        packed::{PackedBackend, learner::PackedLearner},
        text::{TextBackend, learner::TextLearner},
        trajectory::{STEPS_A_RUNG, TrajectoryBackend},
    },
    context::Context,
    exact::{Exact, joint_states::JointStates},
    sampler::{
        agreement::{Agreement, RATE_FOR_STEPS},
        hamiltonian::LEAPS,
    },
};
use crate::{
    data::dataset::Dataset,
    model::{
        checkpoint::LearnerState,
        field::factorial::Independent,
        product::Product,
        settings::{Device, ModelTerm, Precision, Sampler, Settings},
    },
    support::error::{Error, Result},
};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    samplers: Samplers,
    /// Why states cannot be bits, as they are on a GPU, if they cannot.
    obstacle: Option<&'static str>,
    has_experts: bool,
    packed: bool,
    precision: Precision,
    lines: bool,
    accelerator: Option<Accelerator>,
    model_term: ModelTerm,
    sparsity: f32,
}

/// What a task asks of a plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs<'a> {
    pub(crate) sampler: Option<Sampler>,
    pub(crate) precision: Option<Precision>,
    /// Rows that will be put in the backend as they are, gaps and probabilities included.
    pub(crate) data: Option<&'a Dataset>,
    pub(crate) model_term: ModelTerm,
    /// The penalty on each unit's squared L1 norm, which the packed backend does not apply.
    pub(crate) sparsity: f64,
}

impl Settings {
    /// What training on these rows asks of a plan.
    pub(crate) fn needs<'a>(&self, data: &'a Dataset) -> Needs<'a> {
        let (sampler, precision) = (Some(self.sampler), Some(self.precision));
        Needs { sampler, precision, data: Some(data), model_term: self.method.model_term(), sparsity: self.sparsity }
    }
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

fn obstacle_to_bits(product: &Product, samplers: Samplers, needs: Needs<'_>) -> Option<&'static str> {
    let obstacles = [
        (
            !product.layout().is_bits(),
            "takes only binary and categorical columns; for grey values use --binarize sample, or else",
        ),
        (product.packed_shape().is_none(), "takes only one bank of bernoulli experts;"),
        (needs.model_term != ModelTerm::Chains, "runs chains, and this method has none; use --method pcd, or else"),
        (samplers.free != Sampler::Gibbs, "samples only by Gibbs steps; leave out --sampler, or else"),
        (needs.data.is_some_and(Dataset::is_soft), "holds cells as bits; use --binarize sample, or else"),
        (needs.data.is_some_and(|data| !data.gappy_rows().is_empty()), "takes no rows with missing cells;"),
    ];
    obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
}

impl Plan {
    pub(crate) fn new(product: &Product, needs: Needs<'_>) -> Result<Self> {
        let (samplers, model_term) = (choose_samplers(product, needs.sampler)?, needs.model_term);
        let lines = product.layout().is_lines();
        match model_term {
            ModelTerm::Exact
                if lines && JointStates::new(product, needs.data.map_or(0, Dataset::longest)).is_none() =>
            {
                return Err(Error::options(
                    "--method exact needs at most about 1,000 joint states; use fewer experts, or --method cd",
                ));
            }
            ModelTerm::Exact if !lines && Exact::for_training(product, None).is_none() => {
                return Err(Error::options(
                    "--method exact needs a closed form, at most two real columns, or a layer of about 20 units or \
                     fewer, and this product has none of them; use --method pcd",
                ));
            }
            ModelTerm::Maximized if !product.can_maximize() => {
                return Err(Error::options(
                    "--method em is for one mixture or hmm alone, as in mixture:1x15; use --method pcd",
                ));
            }
            _ => {}
        }
        let obstacle = obstacle_to_bits(product, samplers, needs);
        let packed = obstacle.is_none() && needs.sparsity == 0.0;
        Ok(Self {
            samplers,
            obstacle,
            has_experts: product.banks().count() > 0,
            packed,
            precision: needs.precision.unwrap_or(Precision::Auto),
            lines,
            accelerator: None,
            model_term,
            sparsity: needs.sparsity as f32,
        })
    }

    /// For looking at the complete rows of some data.
    pub(crate) fn for_scoring(product: &Product, data: &Dataset) -> Result<Self> {
        Self::new(product, Needs { data: Some(data).filter(|data| data.is_soft()), ..Needs::default() })
    }

    /// Moves the chains and updates to a device. That changes no other choice.
    ///
    /// Independent columns, which a search may choose whatever the device, have no work for one.
    pub(crate) fn on(self, device: Option<Device>, context: &mut Context<'_>) -> Result<Self> {
        match (device.filter(|_| self.has_experts), self.obstacle) {
            (None | Some(Device::Cpu), _) => Ok(self),
            (_, Some(obstacle)) => Err(Error::options(format_args!("the GPU {obstacle} use --device cpu"))),
            (_, None) => Ok(Self { accelerator: Some(context.accelerator()?), ..self }),
        }
    }

    pub(crate) fn is_accelerated(&self) -> bool {
        self.accelerator.is_some()
    }

    /// Fails if the device has, so that nothing that was read from it is kept.
    pub(crate) fn check(&self) -> Result<()> {
        self.accelerator.iter().try_for_each(Accelerator::check)
    }

    /// Fails if the sampler would take too long on a product with these parameters.
    pub(crate) fn require_hope(&self, product: impl FnOnce() -> Product) -> Result<()> {
        if self.samplers.free != Sampler::Agreement {
            return Ok(());
        }
        Agreement::new(&product()).map_err(Error::options)?.require_rate(RATE_FOR_STEPS)
    }

    pub(crate) fn sampler(&self) -> Sampler {
        self.samplers.free
    }

    pub(crate) fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        match &self.accelerator {
            Some(accelerator) => accelerator.backend(product, reference),
            None if self.packed => Box::new(PackedBackend::new(product, reference, self.precision)),
            None if self.lines => Box::new(TextBackend::new(product.clone(), reference)),
            None => Box::new(self.general(product, reference, self.samplers.free)),
        }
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
        // The path must end at the product itself, and not at its rounding.
        let (plans, reference) =
            ([self.clone(), Self { precision: Precision::F32, ..self.clone() }], reference.clone());
        let make =
            Box::new(move |product: &Product, is_last: bool| plans[usize::from(is_last)].backend(product, &reference));
        let making = 1e5 + 12.0 * product.parameters().len() as f64;
        let work = (STEPS_A_RUNG + 2) as f64 * self.step_work(product) + making / chains as f64;
        (Box::new(TrajectoryBackend::new([earlier, std::slice::from_ref(product)].concat(), make)), work)
    }

    /// Whether states are bits.
    pub(crate) fn is_bitwise(&self) -> bool {
        self.obstacle.is_none()
    }

    /// The work of a gradient over so many rows and chains, and of its step.
    pub(crate) fn gradient_work(&self, product: &Product, rows: usize) -> f64 {
        let row = if self.packed { 1.2 * self.step_work(product) } else { 1.5 * product.row_work() };
        3e4 + 2.0 * product.parameters().len() as f64 + rows as f64 * row
    }

    /// A backend for rows that will not move, which is spared any tuning.
    pub(crate) fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer> {
        match self.packed {
            true => Box::new(PackedBackend::new(product, reference, Precision::F32)),
            false if self.lines => Box::new(TextBackend::new(product.clone(), reference)),
            false => Box::new(GeneralBackend::new(product.clone(), reference, self.samplers)),
        }
    }

    /// The backend for chains with clamped cells.
    pub(crate) fn clampable(&self, product: &Product, reference: &Independent) -> GeneralBackend {
        self.general(product, reference, self.samplers.clamped)
    }

    fn general(&self, product: &Product, reference: &Independent, in_use: Sampler) -> GeneralBackend {
        let mut general = GeneralBackend::new(product.clone(), reference, self.samplers);
        if in_use == Sampler::Hmc {
            general.tune();
        }
        general
    }

    pub(crate) fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        centered: bool,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        let slot_means = centered.then(|| reference.over(product.layout()).means());
        let update_options = UpdateOptions { slot_means, sparsity: self.sparsity };
        match &self.accelerator {
            Some(accelerator) => accelerator.learner(product, reference, update_options, state),
            None if self.packed => Box::new(PackedLearner::new(
                PackedBackend::new(product, reference, self.precision),
                update_options,
                state,
            )),
            None if self.lines => {
                Box::new(TextLearner::new(TextBackend::new(product.clone(), reference), self.model_term, state))
            }
            None => {
                let backend = GeneralBackend::new(product.clone(), reference, self.samplers);
                Box::new(GeneralLearner::new(backend, self.model_term, update_options, state))
            }
        }
    }

    /// The work of one step of one chain.
    pub(crate) fn step_work(&self, product: &Product) -> f64 {
        let (layout, row) = (product.layout(), product.row_work());
        match self.samplers.free {
            _ if self.packed => {
                let [slots, hidden] =
                    product.packed_shape().unwrap_or_default().map(|units| units.next_multiple_of(64) as f64);
                150.0 + 2.5 * (slots + hidden) + slots * hidden / 64.0
            }
            _ if self.lines => layout.cells() * product.sweep_work(),
            Sampler::Agreement => 100.0 * row,
            Sampler::Gibbs if layout.whitening().is_some() => 2e4 + layout.real_slots().len() as f64 * row,
            Sampler::Gibbs => 2.0 * row,
            Sampler::Hmc => (2 + LEAPS) as f64 * row,
            Sampler::Metropolis => (2 + layout.columns().len()) as f64 * row,
        }
    }
}
