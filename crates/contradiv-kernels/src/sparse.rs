//! The product of a dense matrix with one that is largely zeros, such as the states of hidden units.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::{Kernels, MatrixView, SIDE, Tile, TileBlock};

impl Kernels {
    /// Adds `left * right` to `total`. All three are row-major, and `shape` is that of `right`.
    pub fn add_sparse_product(self, left: &[f32], right: &[f32], shape: (usize, usize), total: &mut [f32]) {
        let (depth, width) = shape;
        // Copying blocks would cost more than it spares.
        if depth < SIDE || width < SIDE {
            let rows = total.len() / width.max(1);
            return self.add_product(MatrixView::new(left, rows, depth), MatrixView::new(right, depth, width), total);
        }
        for (left, total) in left.chunks(SIDE * depth).zip(total.chunks_mut(SIDE * width)) {
            dispatch!(self.0, simd => add_sparse_product(simd, left, right, shape, total));
        }
    }
}

/// For up to 64 rows.
#[inline(always)]
fn add_sparse_product<S: Simd>(
    simd: S,
    left: &[f32],
    right: &[f32],
    (depth, width): (usize, usize),
    total: &mut [f32],
) {
    let (mut block, mut words): (TileBlock, _) = ([Tile::ZERO; SIDE], [0; SIDE]);
    for (start, lines) in (0..).step_by(SIDE).zip(right.chunks(SIDE * width)) {
        for (word, row) in words.iter_mut().zip(left.chunks_exact(depth)) {
            *word = not_zero(simd, &row[start..depth.min(start + SIDE)]);
        }
        for first in (0..width).step_by(SIDE) {
            // The last tile overlaps the one before it, and is zero where it does.
            let column = first.min(width - SIDE);
            for (tile, line) in block.iter_mut().zip(lines.chunks_exact(width)) {
                tile.0.copy_from_slice(&line[column..][..SIDE]);
                if column < first {
                    tile.0[..first - column].fill(0.0);
                }
            }
            for ((row, total), &word) in left.chunks_exact(depth).zip(total.chunks_exact_mut(width)).zip(&words) {
                let (scales, total) = (&row[start..], total[column..][..SIDE].as_chunks_mut::<16>().0);
                let mut sums = [f32x16::splat(simd, 0.0); 4];
                let mut remaining: u64 = word;
                while remaining != 0 {
                    let index = remaining.trailing_zeros() as usize;
                    let (tile, scale) = (block[index].load(simd), scales[index]);
                    for quarter in 0..4 {
                        sums[quarter] = tile[quarter].mul_add(scale, sums[quarter]);
                    }
                    remaining &= remaining - 1;
                }
                for (total, sum) in total.iter_mut().zip(sums) {
                    (f32x16::load_array_ref(simd, total) + sum).store_array(total);
                }
            }
        }
    }
}

#[inline(always)]
fn not_zero<S: Simd>(simd: S, values: &[f32]) -> u64 {
    let ((vectors, rest), mut word) = (values.as_chunks::<16>(), 0);
    for (index, vector) in vectors.iter().enumerate() {
        word |= (!f32x16::load_array_ref(simd, vector).simd_eq(0.0).to_bitmask() & 0xffff) << (16 * index);
    }
    for (index, &value) in (values.len() - rest.len()..).zip(rest) {
        word |= u64::from(value != 0.0) << index;
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_values, seeded},
    };
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sparse_products_equal_dense_ones(rows in 0..80usize, depth in 40..200usize, width in 40..200usize) {
            let left: Vec<f32> = random_values(Key::new(0), rows * depth).iter().map(|value| value.max(0.0)).collect();
            let right = random_values(Key::new(1), depth * width);
            for kernels in Kernels::all() {
                let (mut sparse, mut dense) = (vec![1.0; rows * width], vec![1.0; rows * width]);
                kernels.add_sparse_product(&left, &right, (depth, width), &mut sparse);
                kernels.add_product(MatrixView::new(&left, rows, depth), MatrixView::new(&right, depth, width), &mut dense);
                prop_assert!(sparse.iter().zip(dense).all(|(a, b)| (a - b).abs() < 1e-4));
            }
        }
    }
}
