//! Dense `f32` arrays for the inner loops: products, and scratch space that is never given back to the allocator.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
};

use contradiv_kernels::{Kernels, MatrixView};
use ndarray::{Array2, ArrayView2};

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
pub(crate) fn add_product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, total: &mut [f32]) {
    Kernels::detect().add_product(matrix(left), matrix(right), total);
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

/// Runs `step` on each cell with the same cell of `other`, vectorised.
#[inline]
pub(crate) fn zip_cells(cells: &mut [f32], other: &[f32], step: impl Fn(&mut f32, f32)) {
    Kernels::detect().vectorize(
        #[inline(always)]
        || cells.iter_mut().zip(other).for_each(|(cell, &other)| step(cell, other)),
    );
}
