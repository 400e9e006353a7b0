//! Inference over rows of fixed columns.

pub(crate) mod completer;
mod diagnostics;
mod inference;
mod log_z;

pub(super) struct RowInference;
