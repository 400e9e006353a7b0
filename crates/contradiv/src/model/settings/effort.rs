//! How much work training may choose to do.

use crate::support::options::choices;

choices! {
    /// How much work goes into the settings that were left open. It is counted in operations, so that runs repeat.
    pub enum Effort {
        /// A sixth of the normal work.
        Quick,
        /// Up to about three minutes on two cores.
        Normal,
        /// Five times the normal work.
        Thorough,
    }
}
