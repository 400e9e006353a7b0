//! How a gradient becomes a step, and how its rate changes over a run.

use crate::support::options::choices;

choices! {
    /// How a gradient becomes a step.
    pub enum Optimizer {
        /// The rate times the gradient.
        Sgd,
        /// The rate times a velocity, which keeps 0.9 of itself and adds the gradient.
        Momentum,
        /// Adam, with decays of 0.9 and 0.999.
        Adam,
    }
}

impl Optimizer {
    /// How many numbers it keeps for each parameter.
    pub(crate) fn moments(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Momentum => 1,
            Self::Adam => 2,
        }
    }
}

choices! {
    /// How the rate changes over a run.
    pub enum Schedule {
        /// It stays as it is.
        Constant,
        /// It falls to zero in a straight line.
        Linear,
        /// It falls to zero along half a cosine wave.
        Cosine,
    }
}
