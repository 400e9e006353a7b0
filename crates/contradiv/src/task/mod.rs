//! What can be asked of a model. Every front end calls these, and nothing below them.

pub(crate) mod arrays;
mod classes;
pub(crate) mod conformance;
mod couplings;
pub(crate) mod describe;
pub(crate) mod evaluate;
mod features;
mod fill;
mod import;
mod likelihood;
pub(crate) mod predict;
pub(crate) mod report;
mod rows;
pub(crate) mod sample;
pub(crate) mod score;
pub(crate) mod split;
pub(crate) mod train;
mod unnormalized;
