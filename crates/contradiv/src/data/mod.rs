//! From a user's table to the rows that experts see, and back.
//!
//! A [`Table`] is surveyed to infer a [`Schema`], recoded by it into a [`Dataset`], and read in batches as the slots
//! of a [`Layout`]. A [`Decoder`] turns slots into a table again.

mod alphabet;
mod aside;
pub(crate) mod builder;
pub(crate) mod cell;
mod classes;
mod covariance;
pub(crate) mod dataset;
mod dates;
pub(crate) mod decode;
mod dependents;
pub(crate) mod geometry;
mod identity;
mod infer;
pub(crate) mod layout;
pub(crate) mod lines;
mod locate;
pub(crate) mod matrix;
pub(crate) mod options;
pub(crate) mod recode;
pub(crate) mod schema;
mod spelling;
pub(crate) mod split;
mod survey;
pub(crate) mod table;
pub(crate) mod transform;
pub(crate) mod weights;
pub(crate) mod whitening;
pub(crate) mod words;
