//! The numbers that a report's verdict and its page are made from.

use serde::Serialize;

use super::{
    autocorrelation::Autocorrelation, comparison::Comparison, experts::BankSummary, pictures::Pictures,
    row_scores::RowScores,
};
use crate::{model::CurvePoint, task::describe::Description};

/// Its fields lie beside the verdict in a report's JSON, so their names are public.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Evidence {
    /// What the rows are called.
    pub(super) data: String,
    pub(super) model: Description,
    pub(super) samples: usize,
    pub(super) learning_curve: Vec<CurvePoint>,
    pub(super) experts: Vec<BankSummary>,
    pub(super) pictures: Option<Pictures>,
    /// None with too few complete rows.
    pub(super) comparison: Option<Comparison>,
    pub(super) mixing: Autocorrelation,
    #[serde(rename = "surprises")]
    pub(super) row_scores: RowScores,
}
