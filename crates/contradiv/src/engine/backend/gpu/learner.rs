//! Training on a GPU, from and to the state that every backend shares.

use std::sync::Arc;

use contradiv_gpu::{self as gpu, Layer, Terms};
use contradiv_kernels::{Key, Rule, Step, adam_corrections};
use ndarray::Array2;

use super::backend::{GpuBackend, pack_rows, unpack_rows};
use crate::{
    engine::backend::{
        Backend,
        learner::{Batch, CENTERING_SLIDE, Learner, UpdateOptions},
    },
    model::{
        checkpoint::LearnerState,
        product::{Product, architecture::Architecture},
    },
    support::dense::row_slices,
};

pub(super) struct GpuLearner {
    backend: GpuBackend,
    learner: gpu::Learner,
    architecture: Arc<Architecture>,
    centering: f32,
    sparsity: f32,
    /// Kept for the CPU, should the run go back there.
    scale: Option<f32>,
}

impl GpuLearner {
    pub(super) fn new(
        mut backend: GpuBackend,
        product: &Product,
        update_options: UpdateOptions,
        state: LearnerState,
    ) -> Self {
        let rbm = backend.rbm.get_mut();
        rbm.set_states(Layer::Visible, &pack_rows(&state.chains));
        backend.hidden_is_drawn = state.hidden.dim() == (state.chains.nrows(), backend.shape[1]);
        if backend.hidden_is_drawn {
            rbm.set_states(Layer::Hidden, &pack_rows(&state.hidden));
        }
        let (moments, slot_means): (Vec<_>, _) =
            (row_slices(&state.moments).collect(), update_options.slot_means.as_deref());
        Self {
            learner: gpu::Learner::new(rbm, &moments, slot_means.unwrap_or_default(), &state.unit_means),
            backend,
            architecture: product.architecture().clone(),
            centering: slot_means.map_or(0.0, |_| CENTERING_SLIDE),
            sparsity: update_options.sparsity,
            scale: state.scale,
        }
    }
}

impl Learner for GpuLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, Step { rule, rate, l1, l2 }: Step, key: Key) {
        let rule = match rule {
            Rule::Sgd => gpu::Rule::Sgd,
            Rule::Momentum => gpu::Rule::Momentum,
            Rule::Adam { updates } => gpu::Rule::Adam(adam_corrections(updates)),
        };
        let step = gpu::Step { rule, rate, l1, l2, sparsity: self.sparsity, centering: self.centering };
        let terms = Terms { rows: batch.rows, row_weights: &batch.row_weights, chain_weights: &batch.chain_weights };
        self.backend.hold(batch.data);
        self.learner.learn(self.backend.rbm.get_mut(), terms, step, key.bits());
        self.backend.hidden_is_drawn = true;
    }

    fn is_finite(&self) -> bool {
        self.backend.rbm.borrow_mut().biases_are_finite()
    }

    fn product(&self) -> Product {
        Product::new(self.architecture.clone(), self.backend.rbm.borrow_mut().parameters())
    }

    fn state(&self) -> LearnerState {
        let (chains, rbm) = (self.backend.chains(), &mut *self.backend.rbm.borrow_mut());
        let (moments, parameters) = (self.learner.moments(rbm), self.architecture.len());
        LearnerState {
            moments: Array2::from_shape_vec((moments.len() / parameters, parameters), moments).expect("whole moments"),
            unit_means: self.learner.hidden_means(rbm),
            chains,
            hidden: match self.backend.hidden_is_drawn {
                true => unpack_rows(&rbm.states(Layer::Hidden), self.backend.shape[1]),
                false => Array2::zeros((0, 0)),
            },
            step_size: None,
            scale: self.scale,
            negative_phase: Default::default(),
        }
    }
}
