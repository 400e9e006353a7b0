//! What moves a group of chains: a product and its samplers.

use contradiv_kernels::Key;

use super::group::{Group, binary_unit_banks};
use crate::{
    data::dataset::Dataset,
    engine::backend::COMPLETION_STEPS,
    engine::sampler::{hamiltonian::Leapfrog, whitened_force::WhitenedForce},
    model::{
        field::factorial::Independent,
        product::{Product, tempered::TemperedProduct},
        settings::sampler::Sampler,
        step_size::StepSize,
    },
};

/// What every group needs in order to move.
#[derive(Clone)]
pub(super) struct Transition {
    pub(super) product: Product,
    pub(super) reference: Independent,
    pub(super) samplers: Samplers,
    pub(super) step_size: StepSize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Samplers {
    pub(crate) free: Sampler,
    pub(crate) clamped: Sampler,
}

impl From<Sampler> for Samplers {
    fn from(sampler: Sampler) -> Self {
        Self { free: sampler, clamped: sampler }
    }
}

impl Transition {
    pub(super) fn sweep(
        &self,
        group: &mut Group,
        tempered: &TemperedProduct<'_>,
        force: Option<&WhitenedForce>,
        steps: usize,
        key: Key,
    ) {
        let sampler = if group.given.is_some() { self.samplers.clamped } else { self.samplers.free };
        group.sweep(sampler, Leapfrog { step_size: self.step_size, force }, tempered, steps, key);
    }

    /// Draws any missing cells by a short clamped chain.
    pub(super) fn complete(&self, group: &mut Group, data: &Dataset, key: Key) {
        if !data.gappy_rows().is_empty() && group.rows.iter().any(|cell| cell.is_nan()) {
            group.clamp(&self.product, &self.reference, key.at(0));
            if self.samplers.clamped != Sampler::Gibbs {
                group.draw_from_whitening(self.product.layout(), &self.reference);
            }
            self.sweep(group, &TemperedProduct::untempered(&self.product), None, COMPLETION_STEPS, key.at(1));
            group.given = None;
        }
    }

    /// Whether the chains' gradient can take the first half of their next step.
    pub(super) fn draws_ahead(&self) -> bool {
        let banks = self.product.banks().count();
        self.samplers.free == Sampler::Gibbs && banks > 0 && binary_unit_banks(&self.product).count() == banks
    }
}
