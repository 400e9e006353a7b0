//! Dense `f32` arrays for the inner loops: products, and scratch space that is never given back to the allocator.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
};

use contradiv_kernels::{Kernels, MatrixView};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::spare_threads;

/// The multiplications of a product in a rough processor cycle.
const MULTIPLICATIONS_IN_A_CYCLE: f64 = 12.0;
/// Every piece of rows packs all of the right factor, which fewer rows than this would not repay.
const FEWEST_PIECE_ROWS: usize = 30;
/// Pieces of columns are made of the kernel's whole panels.
const PANEL_COLUMNS: usize = 16;

thread_local! {
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// A row-major array whose memory goes back to its thread, so a loop allocates only in its first rounds.
#[derive(Debug)]
pub struct Scratch(Array2<f32>);

impl Scratch {
    fn filled(shape: (usize, usize), fill: impl FnOnce(&mut Vec<f32>)) -> Self {
        let mut values = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        values.clear();
        values.reserve(shape.0 * shape.1);
        fill(&mut values);
        Self(Array2::from_shape_vec(shape, values).expect("filled to its shape"))
    }

    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self::filled_with(rows, columns, 0.0)
    }

    pub(crate) fn filled_with(rows: usize, columns: usize, value: f32) -> Self {
        Self::filled((rows, columns), |values| values.resize(rows * columns, value))
    }

    pub(crate) fn repeat(rows: usize, row: &[f32]) -> Self {
        Self::filled((rows, row.len()), |values| (0..rows).for_each(|_| values.extend_from_slice(row)))
    }

    pub(crate) fn copy(rows: ArrayView2<'_, f32>) -> Self {
        Self::filled(rows.dim(), |values| values.extend_from_slice(flat(rows)))
    }

    pub(crate) fn select_columns(rows: ArrayView2<'_, f32>, columns: &[usize]) -> Self {
        Self::filled((rows.nrows(), columns.len()), |values| {
            rows_of(rows).for_each(|row| values.extend(columns.iter().map(|&column| row[column])));
        })
    }
}

impl Deref for Scratch {
    type Target = Array2<f32>;

    fn deref(&self) -> &Array2<f32> {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Array2<f32> {
        &mut self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let (values, _) = std::mem::take(&mut self.0).into_raw_vec_and_offset();
        SPARE.with_borrow_mut(|spare| spare.push(values));
    }
}

/// The rows of an array that this crate made, as slices.
pub(crate) fn row_slices<T>(rows: &Array2<T>) -> std::slice::ChunksExact<'_, T> {
    rows_of(rows.view())
}

/// [`row_slices`] of a view.
pub(crate) fn rows_of<T>(rows: ArrayView2<'_, T>) -> std::slice::ChunksExact<'_, T> {
    flat(rows).chunks_exact(rows.ncols().max(1))
}

/// The rows of an array that this crate made, as mutable slices.
pub(crate) fn row_slices_mut<T>(rows: &mut Array2<T>) -> std::slice::ChunksExactMut<'_, T> {
    let width = rows.ncols().max(1);
    flat_mut(rows).chunks_exact_mut(width)
}

pub(crate) fn flat<T>(rows: ArrayView2<'_, T>) -> &[T] {
    rows.to_slice().expect("arrays are made in row-major order")
}

pub(crate) fn flat_mut<T>(rows: &mut Array2<T>) -> &mut [T] {
    rows.as_slice_mut().expect("arrays are made in row-major order")
}

/// A slice as this many rows.
pub(crate) fn as_rows<T>(values: &[T], rows: usize) -> ArrayView2<'_, T> {
    ArrayView2::from_shape((rows, values.len() / rows.max(1)), values).expect("whole rows")
}

/// Cuts a slice into parts of these lengths.
pub(crate) fn parts<const N: usize>(mut values: &[f32], lengths: [usize; N]) -> [&[f32]; N] {
    lengths.map(|length| values.split_off(..length).expect("the parts fit"))
}

/// Cuts a slice into parts of these lengths.
pub(crate) fn parts_mut<const N: usize>(mut values: &mut [f32], lengths: [usize; N]) -> [&mut [f32]; N] {
    lengths.map(|length| values.split_off_mut(..length).expect("the parts fit"))
}

/// Adds `left * right` to the row-major `total`. Each factor is row-major, or the transpose of that.
///
/// It uses any [`spare_threads`]. Each entry is still summed by one thread, in one order.
pub(crate) fn add_product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, total: &mut [f32]) {
    let (cut, width) = (Cut::of(left.nrows(), left.ncols(), right.ncols()), right.ncols());
    let (kernels, left, right) = (Kernels::detect(), matrix(left), matrix(right));
    match cut {
        Cut::Whole => kernels.add_product(left, right, total),
        Cut::Rows(rows) => spare_threads::without(|| {
            total.par_chunks_mut(rows * width).enumerate().for_each(|(piece, total)| {
                kernels.add_product(left.rows(piece * rows..piece * rows + total.len() / width), right, total);
            });
        }),
        Cut::Columns(columns) => spare_threads::without(|| {
            // Columns do not lie together, so each piece works in a copy of its own.
            let (rows, range) = (total.len() / width, |piece: usize| piece * columns..width.min((piece + 1) * columns));
            let mut copies = Scratch::zeros(rows, width);
            flat_mut(&mut copies).par_chunks_mut(rows * columns).enumerate().for_each(|(piece, copy)| {
                let lines = copy.chunks_exact_mut(range(piece).len()).zip(total.chunks_exact(width));
                lines.for_each(|(copy, row)| copy.copy_from_slice(&row[range(piece)]));
                kernels.add_product(left, right.columns(range(piece)), copy);
            });
            for (piece, copy) in flat(copies.view()).chunks(rows * columns).enumerate() {
                let lines = copy.chunks_exact(range(piece).len()).zip(total.chunks_exact_mut(width));
                lines.for_each(|(copy, row)| row[range(piece)].copy_from_slice(copy));
            }
        }),
    }
}

/// How the result of a product is divided between threads: not at all, or in pieces of so many rows or columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cut {
    Whole,
    Rows(usize),
    Columns(usize),
}

impl Cut {
    fn of(rows: usize, depth: usize, columns: usize) -> Self {
        match spare_threads::pieces(rows as f64 * depth as f64 * columns as f64 / MULTIPLICATIONS_IN_A_CYCLE) {
            1 => Self::Whole,
            pieces if rows >= columns.min(pieces * FEWEST_PIECE_ROWS) => Self::Rows(rows.div_ceil(pieces)),
            pieces => Self::Columns(columns.div_ceil(pieces).next_multiple_of(PANEL_COLUMNS)),
        }
    }
}

/// The same for row-major factors, at a cost that falls with the share of `left` that is not zero.
pub(crate) fn add_sparse_product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, total: &mut [f32]) {
    Kernels::detect().add_sparse_product(flat(left), flat(right), right.dim(), total);
}

fn matrix(view: ArrayView2<'_, f32>) -> MatrixView<'_> {
    match view.to_slice() {
        Some(values) => MatrixView::new(values, view.nrows(), view.ncols()),
        None => MatrixView::new(flat(view.reversed_axes()), view.ncols(), view.nrows()).t(),
    }
}

pub(crate) fn product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) -> Scratch {
    let mut total = Scratch::zeros(left.nrows(), right.ncols());
    add_product(left, right, flat_mut(&mut total));
    total
}

/// Multiplies each row by its weight, and adds the results to `sums`.
pub(crate) fn weigh_rows(rows: &mut Array2<f32>, weights: &[f32], sums: &mut [f32]) {
    Kernels::detect().vectorize(
        #[inline(always)]
        || {
            for (row, weight) in row_slices_mut(rows).zip(weights) {
                for (value, sum) in row.iter_mut().zip(&mut *sums) {
                    *value *= weight;
                    *sum += *value;
                }
            }
        },
    );
}

/// The rows, each with its distance from `center` multiplied by its scale.
pub(crate) fn stretch_rows(rows: ArrayView2<'_, f32>, center: &[f32], scales: &[f32]) -> Scratch {
    let mut stretched = Scratch::zeros(rows.nrows(), rows.ncols());
    Kernels::detect().vectorize(
        #[inline(always)]
        || {
            for ((stretched, row), scale) in row_slices_mut(&mut stretched).zip(rows_of(rows)).zip(scales) {
                for ((stretched, value), center) in stretched.iter_mut().zip(row).zip(center) {
                    *stretched = center + scale * (value - center);
                }
            }
        },
    );
    stretched
}

/// Runs `step` on each cell with the same cell of `other`, vectorised.
#[inline]
pub(crate) fn zip_cells(cells: &mut [f32], other: &[f32], step: impl Fn(&mut f32, f32)) {
    Kernels::detect().vectorize(
        #[inline(always)]
        || cells.iter_mut().zip(other).for_each(|(cell, &other)| step(cell, other)),
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::on_threads;

    /// The logits and the gradient of one of the two shards of a batch of 100, for 784 columns and 500 units.
    const SHAPES: [(usize, usize, usize); 2] = [(50, 784, 500), (500, 50, 784)];

    #[test]
    fn large_products_are_cut_for_spare_threads_only() {
        let cut = |threads, (rows, depth, columns)| {
            on_threads(threads, || spare_threads::share_among(2, || Cut::of(rows, depth, columns)))
        };
        assert_eq!(SHAPES.map(|shape| cut(2, shape)), [Cut::Whole; 2]);
        assert_eq!(SHAPES.map(|shape| cut(16, shape)), [Cut::Columns(64), Cut::Rows(63)]);
        assert_eq!(cut(16, (50, 100, 40)), Cut::Whole);
    }

    #[test]
    fn a_cut_product_has_the_same_bits() {
        let filled = |shape| Array2::from_shape_fn(shape, |(row, column)| ((row * 7 + column * column) as f32).sin());
        for (rows, depth, columns) in SHAPES {
            let (left, right) = (filled((depth, rows)), filled((depth, columns)));
            let [whole, cut] = [1, 7].map(|threads| {
                let mut total = filled((rows, columns));
                let add = || add_product(left.t(), right.view(), flat_mut(&mut total));
                on_threads(threads, || spare_threads::share_among(1, add));
                total
            });
            assert!(whole == cut);
        }
    }
}
