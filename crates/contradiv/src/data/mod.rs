//! From a user's table to the rows that experts see, and back.
//!
//! A [`Table`] is surveyed to infer a [`Schema`], recoded by it into a [`Dataset`], and read in batches as the slots
//! of a [`Layout`]. A [`Decoder`] turns slots into a table again.

mod alphabet;
mod aside;
mod builder;
mod cell;
mod dataset;
mod dates;
mod decode;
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
mod words;

use ndarray::Array2;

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
    matrix::Matrix,
    recode::Soft,
    schema::{Coding, Schema},
    weights::without_weightless,
};

/// The rows of an array that this crate made, as slices.
pub(crate) fn lines<T>(rows: &Array2<T>) -> std::slice::ChunksExact<'_, T> {
    rows.as_slice().expect("arrays are made in row-major order").chunks_exact(rows.ncols().max(1))
}

/// The rows of an array that this crate made, as mutable slices.
pub(crate) fn lines_mut<T>(rows: &mut Array2<T>) -> std::slice::ChunksExactMut<'_, T> {
    let width = rows.ncols().max(1);
    rows.as_slice_mut().expect("arrays are made in row-major order").chunks_exact_mut(width)
}
