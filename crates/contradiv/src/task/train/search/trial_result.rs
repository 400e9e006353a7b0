//! One run of the search, and how it did.

use crate::{model::settings::Settings, support::estimate::Estimate, task::train::options::TrainOptions};

#[derive(Clone)]
pub(super) struct TrialResult {
    /// What was set for it.
    pub(super) options: TrainOptions,
    /// As a share of a run at normal effort.
    pub(super) length: f64,
    pub(super) settings: Settings,
    /// Its held-out likelihood less the independent model's.
    pub(super) gain: Estimate,
    /// Whether its log Z is known well enough to trust that gain.
    pub(super) is_reliable: bool,
}
