//! A small matrix that is packed once, for multiplying many sets of rows.
//!
//! A general product packs its right factor and adds to its result at every call, which for a matrix of a few dozen
//! rows costs a tenth of the time. As there, a row's result is the same to the bit alone or among others.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::Kernels;

/// The columns of a panel, which with six rows fill the registers of AVX2.
pub(crate) const PANEL: usize = 16;
const HEIGHT: usize = 6;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Line([f32; PANEL]);

/// A square matrix, as panels of its columns. The last is padded with zeros.
#[derive(Clone, Debug)]
pub(crate) struct Panels {
    size: usize,
    lines: Vec<Line>,
}

impl Panels {
    pub(crate) fn new(size: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        let mut lines = vec![Line([0.0; PANEL]); size * size.div_ceil(PANEL)];
        for row in 0..size {
            (0..size).for_each(|column| lines[column / PANEL * size + row].0[column % PANEL] = entry(row, column));
        }
        Self { size, lines }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f32 {
        self.lines[column / PANEL * self.size + row].0[column % PANEL]
    }

    /// Sets `products` to `rows` times the matrix. The rows of both are padded to whole panels.
    pub(crate) fn multiply(&self, kernels: Kernels, rows: &[f32], products: &mut [f32]) {
        let width = self.size.next_multiple_of(PANEL);
        let whole = rows.len() - rows.len() % (HEIGHT * width);
        self.multiply_tiles::<HEIGHT>(kernels, &rows[..whole], &mut products[..whole]);
        let (rows, products) = (&rows[whole..], &mut products[whole..]);
        match rows.len() / width {
            0 => {}
            1 => self.multiply_tiles::<1>(kernels, rows, products),
            2 => self.multiply_tiles::<2>(kernels, rows, products),
            3 => self.multiply_tiles::<3>(kernels, rows, products),
            4 => self.multiply_tiles::<4>(kernels, rows, products),
            _ => self.multiply_tiles::<5>(kernels, rows, products),
        }
    }

    /// Each height is a function of its own, which leaves its loop all the registers.
    fn multiply_tiles<const ROWS: usize>(&self, kernels: Kernels, rows: &[f32], products: &mut [f32]) {
        let width = self.size.next_multiple_of(PANEL);
        let tiles = rows.chunks_exact(ROWS * width).zip(products.chunks_exact_mut(ROWS * width));
        dispatch!(kernels.0, simd => for (rows, products) in tiles {
            for (index, panel) in self.lines.chunks_exact(self.size).enumerate() {
                for (row, sum) in sums::<_, ROWS>(simd, rows, width, panel).into_iter().enumerate() {
                    sum.store_slice(&mut products[row * width + index * PANEL..][..PANEL]);
                }
            }
        });
    }
}

#[inline(always)]
fn sums<S: Simd, const ROWS: usize>(simd: S, tile: &[f32], width: usize, panel: &[Line]) -> [f32x16<S>; ROWS] {
    let (mut sums, mut rows) = ([f32x16::splat(simd, 0.0); ROWS], [tile; ROWS]);
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &tile[index * width..][..panel.len()];
    }
    for (index, line) in panel.iter().enumerate() {
        let line = f32x16::load_array_ref(simd, &line.0);
        for row in 0..ROWS {
            sums[row] = line.mul_add(rows[row][index], sums[row]);
        }
    }
    sums
}
