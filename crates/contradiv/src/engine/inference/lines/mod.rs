//! Inference over lines of text, of which each length has a distribution of its own.

mod completer;
mod diagnostics;
mod inference;
mod log_z;

pub(super) struct LineInference;
