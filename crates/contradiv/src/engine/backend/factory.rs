//! One kind of backend: how to make it for each use, and what its work costs.

use std::fmt::Debug;

use super::{
    Backend, Clampable, Scorer,
    learner::{Learner, UpdateOptions},
};
use crate::model::{checkpoint::LearnerState, field::factorial::Independent, product::Product};

/// Makes backends of one kind. The plan chooses a factory once, and gives it only products that it can take.
///
/// Work is counted in rough processor cycles.
pub(crate) trait BackendFactory: Debug + Send + Sync {
    /// A backend for chains that move freely.
    fn backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend>;

    /// The same, with chains that follow the product itself and never a rounding of it.
    fn unrounded_backend(&self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        self.backend(product, reference)
    }

    /// A backend for rows that will not move, which is spared any tuning.
    fn scorer(&self, product: &Product, reference: &Independent) -> Box<dyn Scorer>;

    /// A backend for chains with clamped cells.
    fn clampable(&self, product: &Product, reference: &Independent) -> Box<dyn Clampable>;

    fn learner(
        &self,
        product: &Product,
        reference: &Independent,
        options: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner>;

    /// The work of one step of one chain.
    fn step_work(&self, product: &Product) -> f64;

    /// The work of one row's or chain's term in a gradient.
    fn gradient_work(&self, product: &Product) -> f64 {
        1.5 * product.row_work()
    }

    /// How many steps a fresh chain usually needs to reach equilibrium.
    fn burn_in_steps(&self) -> usize {
        500
    }
}
