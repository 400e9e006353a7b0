//! Markov chains that leave a rung of any product invariant.

pub(crate) mod agreement;
pub(crate) mod chains;
mod gibbs;
pub(crate) mod hamiltonian;
mod mass;
mod metropolis;

use self::{agreement::Agreement, chains::Chains};
use crate::{
    data::layout::Support,
    model::{
        product::{Product, bank::Bank, tempered::TemperedProduct},
        settings::Sampler,
        step_size::StepSize,
    },
};

impl Sampler {
    /// Why this cannot sample a product, if it cannot.
    pub(crate) fn obstacle(self, product: &Product) -> Option<String> {
        let lacking = |has: fn(&Bank) -> bool| product.banks().map(|(bank, _)| bank).find(|bank| !has(bank));
        match self {
            Self::Gibbs => {
                lacking(|bank| bank.expert.hidden().is_some()).map(|bank| format!("{} has no Gibbs step", bank.spec))
            }
            Self::Hmc if product.layout().real_slots().is_empty() => Some("hmc needs real columns".into()),
            Self::Hmc => {
                lacking(|bank| bank.expert.smooth().is_some()).map(|bank| format!("{} has no slope for hmc", bank.spec))
            }
            Self::Metropolis => product.layout().is_lines().then(|| "metropolis needs rows of one length".into()),
            Self::Agreement => Agreement::new(product).err(),
        }
    }

    /// Moves each chain one step, and returns how many of HMC's proposals it expected to accept.
    pub(crate) fn step(self, tempered: &TemperedProduct<'_>, step_size: StepSize, chains: &mut Chains<'_>) -> f32 {
        match self {
            Self::Agreement if tempered.beta == 1.0 => agreement::step(tempered.product, chains),
            Self::Gibbs | Self::Agreement => gibbs::step(tempered, chains),
            Self::Metropolis => metropolis::step(tempered, chains, |_| true),
            Self::Hmc if tempered.product.layout().is_real() => {}
            Self::Hmc if gibbs::can_step_discrete(tempered.product) => gibbs::step_discrete(tempered, chains),
            Self::Hmc => metropolis::step(tempered, chains, |support| support != Support::Real),
        }
        if self == Self::Hmc { hamiltonian::step(tempered, step_size, chains) } else { 0.0 }
    }
}
