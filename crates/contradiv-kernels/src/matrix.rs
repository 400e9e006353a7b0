//! The product of dense matrices.
//!
//! Every entry is summed in index order, so a row's result is the same to the bit alone or in a batch. The usual
//! libraries change their kernel with the shape, and so cannot promise that.

use std::{cell::RefCell, ops::Range};

use fearless_simd::{dispatch, f32x8, f32x16, prelude::*};

use crate::{Kernels, blocks::transposed_square};

/// The columns of a panel, which with six rows fill the registers of AVX2.
const WIDTH: usize = 16;
const HEIGHT: usize = 6;
/// A panel this deep takes half of the first-level cache.
const DEPTH: usize = 256;
/// Shallow panels are packed several at a time, so that a tile's results lie along its rows and not across the whole
/// matrix, where each would miss the cache. This many lines take a quarter of the second-level cache.
const LINES: usize = 2048;
const SHALLOW: usize = 64;
const UNROLLED: usize = 4;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([f32; WIDTH]);

thread_local! {
    /// Kept, because clearing it would cost as much as a small product.
    static PANELS: RefCell<Vec<Line>> = RefCell::new(vec![Line([0.0; WIDTH]); LINES]);
}

/// A view of a row-major matrix, or of its transpose.
#[derive(Clone, Copy, Debug)]
pub struct MatrixView<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    /// The distance between the rows as they are stored.
    stride: usize,
    transposed: bool,
}

impl<'a> MatrixView<'a> {
    /// # Panics
    /// If the values do not fill the shape.
    pub fn new(values: &'a [f32], rows: usize, columns: usize) -> Self {
        assert_eq!(values.len(), rows * columns);
        Self { values, rows, columns, stride: columns, transposed: false }
    }

    /// The transpose.
    #[must_use]
    pub fn t(self) -> Self {
        Self { rows: self.columns, columns: self.rows, transposed: !self.transposed, ..self }
    }

    /// Some of the rows, of which there must be at least one.
    #[must_use]
    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.rows);
        let first = if self.transposed { range.start } else { range.start * self.stride };
        Self { values: &self.values[first..], rows: range.len(), ..self }
    }

    /// The same for columns.
    #[must_use]
    pub fn columns(self, range: Range<usize>) -> Self {
        self.t().rows(range).t()
    }
}

impl Kernels {
    /// Adds `left * right` to the row-major `total`.
    pub fn add_product(self, left: MatrixView<'_>, right: MatrixView<'_>, total: &mut [f32]) {
        assert!(left.columns == right.rows && total.len() == left.rows * right.columns);
        PANELS.with_borrow_mut(|lines| {
            for start in (0..right.rows).step_by(DEPTH) {
                let depth = DEPTH.min(right.rows - start);
                let at_once = if depth <= SHALLOW { LINES / depth } else { 1 };
                for column in (0..right.columns).step_by(at_once * WIDTH) {
                    let panels = &mut lines[..depth * at_once.min((right.columns - column).div_ceil(WIDTH))];
                    dispatch!(self.0, simd => for (index, panel) in panels.chunks_exact_mut(depth).enumerate() {
                        pack(simd, right, start, column + index * WIDTH, panel);
                    });
                    self.add_panels(
                        left,
                        panels,
                        Corner { row: 0, column, start, depth, stride: right.columns },
                        total,
                    );
                }
            }
        });
    }

    /// Tiles of five rows take up what those of six would leave over, since a lower one waits on its own sums.
    fn add_panels(self, left: MatrixView<'_>, panels: &[Line], corner: Corner, total: &mut [f32]) {
        let tiles = left.rows.div_ceil(HEIGHT);
        let (lower, higher) = (left.rows / tiles.max(1), left.rows % tiles.max(1));
        let split = higher * (lower + 1);
        let (first, second) = total.split_at_mut(split * corner.stride);
        for (height, at, strips) in [(lower + 1, corner, first), (lower, Corner { row: split, ..corner }, second)] {
            match height {
                _ if strips.is_empty() => {}
                1 => self.add_tiles::<1>(left, panels, at, strips),
                2 => self.add_tiles::<2>(left, panels, at, strips),
                3 => self.add_tiles::<3>(left, panels, at, strips),
                4 => self.add_tiles::<4>(left, panels, at, strips),
                5 => self.add_tiles::<5>(left, panels, at, strips),
                _ => self.add_tiles::<HEIGHT>(left, panels, at, strips),
            }
        }
    }

    /// Each shape is a function of its own, which leaves its loop all the registers.
    fn add_tiles<const ROWS: usize>(self, left: MatrixView<'_>, panels: &[Line], at: Corner, strips: &mut [f32]) {
        let firsts = (0..strips.len() / at.stride).step_by(ROWS);
        if left.transposed {
            dispatch!(self.0, simd => for first in firsts {
                let scales = &left.values[at.start * left.stride + at.row + first..];
                for (column, panel) in (at.column..).step_by(WIDTH).zip(panels.chunks_exact(at.depth)) {
                    let sums = sums_down::<_, ROWS>(simd, scales, left.stride, panel);
                    store(simd, sums, Corner { column, ..at }, &mut strips[first * at.stride..]);
                }
            });
        } else {
            dispatch!(self.0, simd => for first in firsts {
                let scales = &left.values[(at.row + first) * left.stride + at.start..];
                for (column, panel) in (at.column..).step_by(WIDTH).zip(panels.chunks_exact(at.depth)) {
                    let sums = sums_across::<_, ROWS>(simd, scales, left.stride, panel);
                    store(simd, sums, Corner { column, ..at }, &mut strips[first * at.stride..]);
                }
            });
        }
    }
}

/// Copies up to 16 columns. Lanes beyond the matrix's edge hold any values, and their results are dropped.
#[inline(always)]
fn pack<S: Simd>(simd: S, right: MatrixView<'_>, start: usize, column: usize, panel: &mut [Line]) {
    if !right.transposed {
        for (row, line) in (start..).zip(panel) {
            let values = &right.values[row * right.stride + column..];
            match values.first_chunk() {
                Some(values) => f32x16::load_array_ref(simd, values).store_array(&mut line.0),
                None => {
                    line.0 = [0.0; WIDTH];
                    line.0[..values.len()].copy_from_slice(values);
                }
            }
        }
        return;
    }
    let depth = panel.len();
    for half in 0..2 {
        let source = |lane: usize| {
            let column = (column + 8 * half + lane).min(right.columns - 1);
            &right.values[column * right.stride + start..][..depth]
        };
        let sources = [source(0), source(1), source(2), source(3), source(4), source(5), source(6), source(7)];
        let (squares, rest) = panel.as_chunks_mut::<8>();
        for (index, lines) in squares.iter_mut().enumerate() {
            let mut square = [f32x8::splat(simd, 0.0); 8];
            for (vector, source) in square.iter_mut().zip(sources) {
                *vector = f32x8::load_array_ref(simd, &source.as_chunks().0[index]);
            }
            for (vector, line) in transposed_square(square).into_iter().zip(lines) {
                vector.store_array(&mut line.0.as_chunks_mut().0[half]);
            }
        }
        for (row, line) in (depth - rest.len()..).zip(rest) {
            (0..8).for_each(|lane| line.0[8 * half + lane] = sources[lane][row]);
        }
    }
}

/// Where a tile lies in the result, and where its sum starts.
#[derive(Clone, Copy)]
struct Corner {
    row: usize,
    column: usize,
    start: usize,
    depth: usize,
    stride: usize,
}

/// A tile whose scales for one line lie together.
#[inline(always)]
fn sums_down<S: Simd, const ROWS: usize>(simd: S, scales: &[f32], stride: usize, panel: &[Line]) -> [f32x16<S>; ROWS] {
    let mut sums = [f32x16::splat(simd, 0.0); ROWS];
    for (index, line) in panel.iter().enumerate() {
        let (line, scales) = (f32x16::load_array_ref(simd, &line.0), &scales[index * stride..index * stride + ROWS]);
        for row in 0..ROWS {
            sums[row] = line.mul_add(scales[row], sums[row]);
        }
    }
    sums
}

/// A tile whose scales for one row lie together.
#[inline(always)]
fn sums_across<S: Simd, const ROWS: usize>(
    simd: S,
    scales: &[f32],
    stride: usize,
    panel: &[Line],
) -> [f32x16<S>; ROWS] {
    let (mut sums, (chunks, rest)) = ([f32x16::splat(simd, 0.0); ROWS], panel.as_chunks::<UNROLLED>());
    let mut rows = [scales; ROWS];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &scales[index * stride..][..panel.len()];
    }
    for (index, lines) in chunks.iter().enumerate() {
        for (step, line) in lines.iter().enumerate() {
            let line = f32x16::load_array_ref(simd, &line.0);
            for row in 0..ROWS {
                sums[row] = line.mul_add(rows[row].as_chunks::<UNROLLED>().0[index][step], sums[row]);
            }
        }
    }
    for (index, line) in (panel.len() - rest.len()..).zip(rest) {
        let line = f32x16::load_array_ref(simd, &line.0);
        for row in 0..ROWS {
            sums[row] = line.mul_add(rows[row][index], sums[row]);
        }
    }
    sums
}

#[inline(always)]
fn store<S: Simd, const ROWS: usize>(simd: S, sums: [f32x16<S>; ROWS], at: Corner, strip: &mut [f32]) {
    if at.stride - at.column >= WIDTH {
        for (row, sum) in sums.into_iter().enumerate() {
            let line = strip[row * at.stride + at.column..].first_chunk_mut().expect("a whole line is left");
            (f32x16::load_array_ref(simd, line) + sum).store_array(line);
        }
        return;
    }
    // At the matrix's edge, a whole vector is still stored if there is room, with its extra lanes unchanged.
    let lanes = f32x16::load_array(simd, std::array::from_fn(|lane| lane as f32));
    let is_inside = lanes.simd_lt((at.stride - at.column) as f32);
    for (row, sum) in sums.into_iter().enumerate() {
        let total = &mut strip[row * at.stride + at.column..];
        match total.first_chunk_mut() {
            Some(line) => {
                let before = f32x16::load_array_ref(simd, line);
                is_inside.select(before + sum, before).store_array(line);
            }
            None => {
                total.iter_mut().zip(sum.to_array()).take(at.stride - at.column).for_each(|(total, sum)| *total += sum)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_values, seeded},
    };
    use proptest::prelude::*;

    fn entry(matrix: MatrixView<'_>, row: usize, column: usize) -> f64 {
        matrix.values[if matrix.transposed { column * matrix.rows + row } else { row * matrix.columns + column }].into()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn products_equal_scalar_sums(rows in 0..20usize, depth in 0..600usize, columns in 0..40usize, flips: [bool; 2]) {
            let (a, b) = (random_values(Key::new(0), rows * depth), random_values(Key::new(1), depth * columns));
            let left = if flips[0] { MatrixView::new(&a, depth, rows).t() } else { MatrixView::new(&a, rows, depth) };
            let right = if flips[1] { MatrixView::new(&b, columns, depth).t() } else { MatrixView::new(&b, depth, columns) };
            for kernels in Kernels::all() {
                let mut total = vec![1.0; rows * columns];
                kernels.add_product(left, right, &mut total);
                for (index, &found) in total.iter().enumerate() {
                    let terms = (0..depth).map(|k| entry(left, index / columns, k) * entry(right, k, index % columns));
                    prop_assert!((f64::from(found) - 1.0 - terms.sum::<f64>()).abs() < 1e-4);
                }
                if rows > 1 && columns > 2 {
                    let mut corner = vec![1.0; (rows - 1) * (columns - 2)];
                    kernels.add_product(left.rows(1..rows), right.columns(1..columns - 1), &mut corner);
                    let inside = total.chunks(columns).skip(1).flat_map(|row| &row[1..columns - 1]);
                    prop_assert!(corner.iter().eq(inside));
                }
                if rows > 0 && !flips[0] {
                    let mut alone = vec![1.0; columns];
                    kernels.add_product(MatrixView::new(&a[..depth], 1, depth), right, &mut alone);
                    prop_assert_eq!(&alone[..], &total[..columns]);
                }
            }
        }
    }
}
