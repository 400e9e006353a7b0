//! What differs between rows of fixed columns and lines of varying length.

use std::borrow::Cow;

use ndarray::Array2;

use crate::{data::table::matrix::CompactMatrix, support::error::Result};

/// What a [`RowShape`] reads of a data set.
pub(crate) trait CodedRows {
    fn codes(&self) -> &CompactMatrix;

    /// Each column's centre and scale.
    fn scalings(&self) -> &[(f64, f64)];

    fn row_weight(&self, row: usize) -> f64;

    /// The rows with each column in its slots.
    fn column_slots(&self, rows: &[usize]) -> Array2<f32>;
}

/// The shape of a layout's rows. `Layout::row_shape` chooses it.
///
/// A row's *window* is a fixed number of slots that stands for it when rows are compared: all of a row of columns, or the
/// first positions of a line.
pub(crate) trait RowShape {
    /// How many columns a row has, or positions a line, on average.
    fn mean_cells(&self) -> f64;

    /// A row's length, unless all rows have the same.
    fn varying_length(&self, codes: &CompactMatrix, row: usize) -> Option<usize>;

    /// How many inputs a classifier's head needs to be told a row's length.
    fn length_inputs(&self) -> usize;

    /// Fails if the rows need experts that read any length, and the experts do not.
    fn check_experts(&self, read_any_length: bool) -> Result<()>;

    /// Whether chains from a file are rows of this shape.
    fn accepts_chains(&self, chains: &Array2<f32>) -> bool;

    /// The weighted count, sum and sum of squares of each slot, over the cells that are not missing.
    fn slot_sums(&self, data: &dyn CodedRows) -> Vec<[f64; 3]>;

    /// An example for each of the rows, to start experts from. It has the layout's slots, and NaN in those to be drawn.
    fn examples(&self, data: &dyn CodedRows, rows: &[usize]) -> Array2<f32>;

    /// For each slot of the window, its column or position.
    fn window_columns(&self) -> Vec<usize>;

    /// The windows of complete rows.
    fn row_windows(&self, data: &dyn CodedRows, rows: &[usize]) -> Array2<f32>;

    /// The windows of chains, without any positions that no chain reaches.
    fn chain_windows<'a>(&self, chains: &'a Array2<f32>) -> Cow<'a, Array2<f32>>;
}
