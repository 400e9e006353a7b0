//! The built-in families of experts, one file or folder each, and the registry that finds them by tag.

pub(crate) mod bernoulli;
pub(crate) mod binary_units;
mod components;
mod drelu;
mod filters;
pub(crate) mod hmm;
mod mixture;
pub(crate) mod registry;
mod unigauss;
