//! From a user's table to the rows that experts see, and back.
//!
//! A [`Table`] is surveyed to infer a [`Schema`], recoded by it into a [`Dataset`], and read in batches as the slots
//! of a [`Layout`]. A [`Decoder`] turns slots into a table again.

mod alphabet;
mod aside;
mod builder;
mod cell;
mod classes;
mod covariance;
mod dataset;
mod dates;
mod decode;
mod dependents;
mod geometry;
mod identity;
mod infer;
mod layout;
mod lines;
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

pub(crate) use self::{
    builder::Builder,
    dataset::Dataset,
    decode::Decoder,
    geometry::{Geometry, Wants},
    lines::{Lengths, Line, lines_to_rows, row_to_line},
    matrix::Matrix,
    recode::Soft,
    schema::{Role, Schema},
    table::{Nature, Origins},
    weights::without_weightless,
    whitening::{Metric, Whitening},
    words::Words,
};
pub use self::{
    cell::Cell,
    layout::{Layout, Support},
    options::ColumnOptions,
    schema::{Binarize, ColumnKind},
    split::SplitRule,
    table::Table,
    transform::Returns,
};
#[cfg(feature = "io")]
pub(crate) use self::{
    lines::{HIDDEN, LINE_END, LONGEST_LINE},
    table::Reading,
};
