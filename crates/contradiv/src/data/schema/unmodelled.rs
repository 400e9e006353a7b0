//! The columns of a file that the model leaves out, and why.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UnmodelledColumn {
    pub(crate) name: String,
    /// From 0, among all of the file's columns.
    pub(crate) position: usize,
    pub(crate) role: ColumnRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ColumnRole {
    Dropped,
    Weights,
    Label,
    Identifier,
    Date,
    Constant,
    Empty,
}
