//! The steps from a table to a data set, and back.
//!
//! In order: [`survey`] gathers each column's numbers, [`infer`] chooses a schema, [`locate`] finds the schema's columns in a
//! table, [`transform`] and [`weights`] prepare its rows, [`encode`] codes them, and [`geometry`] fits any groups, forest, box
//! or whitening. [`decode`] and [`fill`] lead back to a table, and [`split`] divides one.

mod chow_liu;
mod column_codec;
mod dates;
pub(crate) mod decode;
pub(crate) mod encode;
mod exclusion;
pub(crate) mod fill;
pub(crate) mod geometry;
pub(crate) mod grey;
mod identity;
pub(crate) mod infer;
mod line_codec;
pub(crate) mod locate;
pub(crate) mod options;
pub(crate) mod split;
mod survey;
pub(crate) mod transform;
pub(crate) mod weights;
