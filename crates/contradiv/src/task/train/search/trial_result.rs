//! One run of the search, and how it did.

use crate::{model::settings::Settings, support::estimate::Estimate, task::train::options::TrainOptions};

const WIDEST_RELIABLE_INTERVAL: f64 = 1.0;

#[derive(Clone)]
pub(super) struct TrialResult {
    /// What was set for it.
    pub(super) options: TrainOptions,
    /// As a share of a run at normal effort.
    pub(super) length: f64,
    pub(super) settings: Settings,
    /// Its held-out likelihood less the independent model's.
    pub(super) gain: Estimate,
    /// The width of its log Z's interval, in nats.
    pub(super) interval_width: f64,
}

impl TrialResult {
    /// Whether its log Z is known well enough to trust its gain.
    pub(super) fn is_reliable(&self) -> bool {
        self.interval_width <= WIDEST_RELIABLE_INTERVAL
    }
}
