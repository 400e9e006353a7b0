//! Markov chains over rows of fixed columns, which leave any product invariant at any temperature.

pub(crate) mod agreement;
pub(crate) mod chains;
mod gibbs;
pub(crate) mod hamiltonian;
mod mass;
mod metropolis;

use self::{agreement::Agreement, chains::Chains};
use crate::{
    data::layout::support::Support,
    model::{
        product::{Product, bank::Bank, tempered::TemperedProduct},
        settings::sampler::Sampler,
        step_size::StepSize,
    },
};

/// Why a sampler cannot sample a product, if it cannot.
pub(crate) fn why_unusable(sampler: Sampler, product: &Product) -> Option<String> {
    let lacking = |has: fn(&Bank) -> bool| product.banks().map(|(bank, _)| bank).find(|bank| !has(bank));
    match sampler {
        Sampler::Gibbs => {
            lacking(|bank| bank.expert.hidden().is_some()).map(|bank| format!("{} has no Gibbs step", bank.spec))
        }
        Sampler::Hmc if product.layout().real_slots().is_empty() => Some("hmc needs real columns".into()),
        Sampler::Hmc => {
            lacking(|bank| bank.expert.smooth().is_some()).map(|bank| format!("{} has no slope for hmc", bank.spec))
        }
        Sampler::Metropolis => None,
        Sampler::Agreement => Agreement::new(product).err(),
    }
}

/// Moves each chain one step, and returns how many of HMC's proposals it expected to accept.
pub(crate) fn step_chains(
    sampler: Sampler,
    tempered: &TemperedProduct<'_>,
    step_size: StepSize,
    chains: &mut Chains<'_>,
) -> f32 {
    match sampler {
        Sampler::Agreement if tempered.beta == 1.0 => agreement::step(tempered.product, chains),
        Sampler::Gibbs | Sampler::Agreement => gibbs::step(tempered, chains),
        Sampler::Metropolis => metropolis::step(tempered, chains, |_| true),
        Sampler::Hmc if tempered.product.layout().is_real() => {}
        Sampler::Hmc if gibbs::can_step_discrete(tempered.product) => gibbs::step_discrete(tempered, chains),
        Sampler::Hmc => metropolis::step(tempered, chains, |support| support != Support::Real),
    }
    if sampler == Sampler::Hmc { hamiltonian::step(tempered, step_size, chains) } else { 0.0 }
}
