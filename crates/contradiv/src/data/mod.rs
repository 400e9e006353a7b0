//! From a user's table to the rows that experts see, and back.
//!
//! A [`Table`] is surveyed to infer a [`Schema`], recoded by it into a [`Dataset`], and read in batches as the slots
//! of a [`Layout`]. A [`Decoder`] turns slots into a table again.

mod alphabet;
mod aside;
mod builder;
mod cell;
mod covariance;
mod dataset;
mod dates;
mod decode;
mod dependents;
mod geometry;
mod identity;
mod infer;
mod layout;
mod locate;
mod matrix;
mod options;
mod recode;
mod schema;
mod spelling;
mod split;
mod survey;
mod table;
mod transform;
mod weights;
mod whitening;
mod words;

#[cfg(feature = "io")]
pub(crate) use self::{
    alphabet::LINE_END,
    builder::Builder,
    table::{Nature, Origins, Reading},
    words::Words,
};
pub use self::{
    cell::Cell,
    layout::{Layout, Support},
    options::ColumnOptions,
    schema::{Binarize, ColumnKind},
    split::{Split, SplitOptions, SplitRule, split},
    table::Table,
    transform::Returns,
};
pub(crate) use self::{
    dataset::Dataset,
    decode::Decoder,
    geometry::{Geometry, Wants},
    matrix::Matrix,
    recode::Soft,
    schema::Schema,
    weights::without_weightless,
    whitening::{Metric, Whitening},
};
