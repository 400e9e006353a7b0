//! Markov chains that leave a rung of any product invariant.

mod agreement;
mod gibbs;
mod hamiltonian;
mod mass;
mod metropolis;

use ndarray::Array2;

pub(crate) use self::{
    agreement::{Agreement, RATE_FOR_STEPS},
    hamiltonian::{LEAPS, Stride},
};
use crate::{
    data::Support,
    options::choices,
    product::{Bank, Product, Rung},
    random::Random,
};

/// The most chains that take a step together: enough to keep a matrix product busy, and few enough to share a usual
/// batch between cores.
pub(crate) const GROUP_ROWS: usize = 64;

choices! {
    /// How chains move.
    pub enum Sampler {
        /// Draws all hidden states, then all columns. Every expert must have hidden states.
        Gibbs,
        /// Proposes a change to each column in turn. It suits any expert, but evaluates them all for each column.
        Metropolis,
        /// Hamiltonian Monte Carlo over the real columns, which tunes its own step size. Any others are then drawn
        /// by Gibbs or Metropolis.
        Hmc,
        /// Every expert draws a row on its own, until all agree. It is exact, but only a few experts over a few binary
        /// or categorical columns ever do.
        Agreement,
    }
}

/// Rows that move together, each with its own stream.
pub(crate) struct Chains<'a> {
    pub(crate) rows: &'a mut Array2<f32>,
    /// Cells that are not NaN here are clamped.
    pub(crate) given: Option<&'a Array2<f32>>,
    pub(crate) random: &'a mut [Random],
}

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
    pub(crate) fn step(self, rung: &Rung<'_>, stride: Stride, chains: &mut Chains<'_>) -> f32 {
        match self {
            Self::Agreement if rung.beta == 1.0 => agreement::step(rung.product, chains),
            Self::Gibbs | Self::Agreement => gibbs::step(rung, chains),
            Self::Metropolis => metropolis::step(rung, chains, |_| true),
            Self::Hmc if rung.product.layout().is_real() => {}
            Self::Hmc if gibbs::can_step_discrete(rung.product) => gibbs::step_discrete(rung, chains),
            Self::Hmc => metropolis::step(rung, chains, |support| support != Support::Real),
        }
        if self == Self::Hmc { hamiltonian::step(rung, stride, chains) } else { 0.0 }
    }
}
