//! Markov chains that leave a rung of any product invariant.

mod gibbs;
mod metropolis;

use ndarray::Array2;

use crate::{options::choices, product::Rung, random::Random};

choices! {
    /// How chains move.
    pub enum Sampler {
        /// Draws all hidden states, then all columns. Every expert must have hidden states.
        Gibbs,
        /// Proposes a change to each column in turn. It suits any expert, but evaluates them all for each column.
        Metropolis,
    }
}

impl Sampler {
    /// Moves each row one step, with its own stream. Cells that are not NaN in `given` are clamped.
    pub(crate) fn step(
        self,
        rung: &Rung<'_>,
        rows: &mut Array2<f32>,
        given: Option<&Array2<f32>>,
        random: &mut [Random],
    ) {
        match self {
            Self::Gibbs => gibbs::step(rung, rows, given, random),
            Self::Metropolis => metropolis::step(rung, rows, given, random),
        }
    }
}

pub(crate) use gibbs::draw_rows;
