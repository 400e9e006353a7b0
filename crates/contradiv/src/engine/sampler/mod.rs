//! Markov chains over rows of fixed columns, which leave any product invariant at any temperature.

pub(crate) mod agreement;
pub(crate) mod chains;
mod gibbs;
pub(crate) mod hamiltonian;
mod mass;
mod metropolis;
pub(crate) mod whitened_force;

use self::{
    agreement::Agreement,
    chains::Chains,
    hamiltonian::{LEAPFROG_STEPS, Leapfrog},
};
use crate::{
    data::layout::support::Support,
    model::{
        product::{Product, bank::Bank, tempered::TemperedProduct},
        settings::sampler::Sampler,
    },
};

/// Why a sampler cannot sample a product, if it cannot.
pub(crate) fn why_unusable(sampler: Sampler, product: &Product) -> Option<String> {
    let lacking = |has: fn(&Bank) -> bool| product.indirect_banks().map(|(bank, _)| bank).find(|bank| !has(bank));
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

/// The work of one step of one chain, in rough processor cycles.
pub(crate) fn step_work(sampler: Sampler, product: &Product) -> f64 {
    let (layout, row) = (product.layout(), product.row_work());
    match sampler {
        Sampler::Agreement => 100.0 * row,
        Sampler::Gibbs if layout.whitening().is_some() => 2e4 + layout.real_slots().len() as f64 * row,
        Sampler::Gibbs => 2.0 * row + product.direct().map_or(0.0, |direct| 3.0 * direct.step_work()),
        Sampler::Hmc => (2 + LEAPFROG_STEPS) as f64 * row,
        Sampler::Metropolis => (2 + layout.columns().len()) as f64 * row,
    }
}

/// Moves each chain one step, and returns how many of HMC's proposals it expected to accept. Those numbers add up
/// exactly, so their total is the same however the chains are grouped.
pub(crate) fn step_chains(
    sampler: Sampler,
    tempered: &TemperedProduct<'_>,
    leapfrog: Leapfrog<'_>,
    chains: &mut Chains<'_>,
) -> f64 {
    match sampler {
        Sampler::Agreement if tempered.beta == 1.0 => agreement::step(tempered.product, chains),
        Sampler::Gibbs | Sampler::Agreement => gibbs::step(tempered, chains),
        Sampler::Metropolis => metropolis::step(tempered, chains, |_| true),
        Sampler::Hmc if tempered.product.layout().is_real() => {}
        Sampler::Hmc if gibbs::can_step_discrete(tempered.product) => gibbs::step_discrete(tempered, chains),
        Sampler::Hmc => metropolis::step(tempered, chains, |support| support != Support::Real),
    }
    if sampler == Sampler::Hmc { hamiltonian::step(tempered, leapfrog, chains) } else { 0.0 }
}
