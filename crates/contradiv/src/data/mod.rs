//! From a user's table to the rows that experts see, and back.
//!
//! A [`Table`] is surveyed to infer a [`Schema`], recoded by it into a [`Dataset`], and read in batches as the slots
//! of a [`Layout`]. A [`Decoder`] turns slots into a table again.

mod aside;
mod dataset;
mod decode;
mod infer;
mod layout;
mod matrix;
mod recode;
mod schema;
mod survey;
mod table;
mod weights;

use ndarray::Array2;

pub(crate) use self::{
    dataset::Dataset,
    decode::Decoder,
    matrix::Matrix,
    recode::Soft,
    schema::{Coding, Schema},
    table::{Origins, Words},
    weights::without_weightless,
};
pub use self::{
    infer::ColumnOptions,
    layout::{Layout, Support},
    schema::{Binarize, ColumnKind},
    table::{Cell, Table},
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
