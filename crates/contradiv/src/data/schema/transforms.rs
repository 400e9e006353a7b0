//! Changes that are made to every file before a model sees it: returns, and removing each row's mean.

use serde::{Deserialize, Serialize};

use crate::support::options::choices;

choices! {
    /// How prices become returns.
    pub enum Returns {
        /// `ln(price / price in the row before)`.
        Log,
        /// 100 times that.
        PercentLog,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transforms {
    pub(crate) returns: Option<Returns>,
    pub(crate) remove_mean: bool,
    /// Rows at least this identical share one row's weight.
    pub(crate) reweight: Option<f64>,
}

impl Transforms {
    /// They apply to every real column.
    pub(crate) fn change_values(self) -> bool {
        self.returns.is_some() || self.remove_mean
    }
}
