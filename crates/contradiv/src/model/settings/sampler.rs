//! The samplers that a user can choose.

use crate::support::options::choices;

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
