//! The methods of training.

use crate::support::options::choices;

choices! {
    /// Where the model's side of the gradient comes from.
    pub enum Method {
        /// Contrastive divergence: chains start at each batch's rows.
        Cd,
        /// Persistent contrastive divergence: chains run on from update to update.
        Pcd,
        /// Parallel tempering: persistent chains swap with hotter ones, on a ladder that adapts.
        Pt,
        /// Trajectory tempering: persistent chains swap with samples of an earlier checkpoint. The model keeps those
        /// checkpoints, and its samples and log Z then follow them.
        Ptt,
        /// Unbiased contrastive divergence: pairs of coupled chains run until they meet.
        UnbiasedCd,
        /// The exact gradient: in closed form, by listing every state of the smaller layer, or by quadrature.
        Exact,
        /// Expectation maximisation, for one mixture or hidden Markov model alone. Each epoch is one iteration.
        Em,
        /// Boosting: adds one expert at a time and leaves the earlier ones as they are, until the held-out likelihood stops
        /// rising or the bank has its count.
        Boost,
        /// Maximum pseudo-likelihood: each cell is predicted from the rest of its row, with no chains.
        Pseudo,
    }
}

impl Method {
    pub(crate) fn model_term(self) -> ModelTerm {
        match self {
            Self::Cd | Self::Pcd | Self::Pt | Self::Ptt | Self::UnbiasedCd | Self::Boost => ModelTerm::Chains,
            Self::Exact => ModelTerm::Exact,
            Self::Em => ModelTerm::Maximized,
            Self::Pseudo => ModelTerm::Conditionals,
        }
    }

    pub(crate) fn starts_at_rows(self) -> bool {
        matches!(self, Self::Cd | Self::UnbiasedCd)
    }

    pub(crate) fn has_chains(self) -> bool {
        self.model_term() == ModelTerm::Chains
    }
}

/// Where the model's expectation in the gradient comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ModelTerm {
    #[default]
    Chains,
    /// Missing cells are then summed out exactly too, where that is affordable.
    Exact,
    /// There is none: the data's sums give the next parameters in closed form, as in EM.
    Maximized,
    /// Each column's distribution given the rest of a row stands in for the model.
    Conditionals,
}
