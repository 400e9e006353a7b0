//! Makes the backend for lines of text.

use contradiv_kernels::HmmShape;

use super::{TextBackend, learner::TextLearner};
use crate::{
    engine::backend::{
        Backend, Clampable, Scorer,
        factory::BackendFactory,
        learner::{Learner, UpdateOptions},
    },
    model::{checkpoint::LearnerState, field::factorial::Independent, product::Product, settings::method::ModelTerm},
};

#[derive(Debug)]
pub(crate) struct TextFactory {
    pub(crate) model_term: ModelTerm,
}

impl BackendFactory for TextFactory {
    fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        Box::new(TextBackend::new(product.clone(), reference))
    }

    fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer> {
        Box::new(TextBackend::new(product.clone(), reference))
    }

    fn clampable(&self, _: &Product, _: &Independent) -> Box<dyn Clampable> {
        unreachable!("a line's codes say which symbols are clamped, so its completer needs no backend")
    }

    fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        _: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        Box::new(TextLearner::new(TextBackend::new(product.clone(), reference), self.model_term, state))
    }

    fn step_work(&self, product: &Product) -> f64 {
        product.layout().row_shape().mean_cells() * sweep_work(product)
    }

    /// A sweep draws each symbol with the hidden states summed out, which does the work of many steps.
    fn burn_in_steps(&self) -> usize {
        100
    }
}

/// The work of a Gibbs sweep at one position of a line.
pub(crate) fn sweep_work(product: &Product) -> f64 {
    let bank = |shape: HmmShape| 400 + shape.lengths()[1] + shape.lengths()[2] / 5;
    (300 + product.markov_banks().map(|(shape, ..)| bank(shape)).sum::<usize>()) as f64
}
