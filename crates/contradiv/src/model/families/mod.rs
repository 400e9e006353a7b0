//! The built-in families of experts, one file or folder each, and the registry that finds them by tag.
//!
//! To add a family, implement [`Expert`](super::expert::Expert) in a new file here, and give it a tag in
//! [`registry`]. `drelu` needs nothing else, and `bernoulli` shows the optional
//! [`Capabilities`](super::expert::capabilities::Capabilities). Three files hold what families share: `linear_layer`
//! for units whose input is `w . v + b`, `binary_units` for units that are on or off, and `components` for lists of
//! normalised distributions.

pub(crate) mod bernoulli;
pub(crate) mod binary_units;
mod components;
pub(crate) mod direct;
mod drelu;
mod filters;
pub(crate) mod hmm;
mod linear_layer;
mod mixture;
pub(crate) mod registry;
mod unigauss;
mod unit_conditionals;
