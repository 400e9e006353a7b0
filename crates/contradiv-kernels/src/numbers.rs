//! Products of blocks of weights with rows of numbers, for layers whose states are not bits. Zeros are passed over.
//!
//! In fixed point one instruction multiplies two inputs by their weights and adds the pair, which is twice the work of
//! a fused multiplication. The 32-bit sums are exact while the weights' [`Reach`](crate::Reach) fits.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f32x16, i16x32, i32x16, prelude::*};

use crate::{Kernels, SIDE, ShortBlock, ShortTile, Tile, TileBlock, fixed::to_shorts};

/// A 32-bit sum for each of 64 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct WideTile([[i32; 16]; 4]);

/// A block in which the weights of each two neighbouring inputs are interleaved.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct PairedBlock([[[i16; 32]; 4]; SIDE / 2]);

/// Up to 64 rows of numbers, each rounded to 16 bits on a scale of its own.
#[derive(Clone, Debug)]
pub struct RoundedRows {
    /// For each word of inputs, the rows' numbers, and for each row the pairs of them that are not both zero.
    words: Vec<(ShortBlock, [u32; SIDE])>,
    /// What one unit is worth in each row.
    steps: [f32; SIDE],
    rows: usize,
}

impl WideTile {
    /// All zeros.
    pub const ZERO: Self = Self([[0; 16]; 4]);
}

impl PairedBlock {
    /// All zeros.
    pub const ZERO: Self = Self([[[0; 32]; 4]; SIDE / 2]);
}

impl Default for RoundedRows {
    fn default() -> Self {
        Self { words: Vec::new(), steps: [0.0; SIDE], rows: 0 }
    }
}

impl RoundedRows {
    /// Takes the first `rows` rows of a block for each word. Steps are powers of two, so counts stay exact.
    pub fn set(&mut self, kernels: Kernels, blocks: &[TileBlock], rows: usize) {
        self.words.resize_with(blocks.len(), || ([ShortTile::ZERO; SIDE], [0; SIDE]));
        self.rows = rows;
        dispatch!(kernels.0, simd => for row in 0..rows {
            let mut largest = f32x16::splat(simd, 1e-20);
            for block in blocks {
                let [a, b, c, d] = block[row].load(simd);
                largest = largest.max(a.abs().max(b.abs()).max(c.abs().max(d.abs())));
            }
            let power_below = f32::from_bits(largest.reduce_max().to_bits() & f32::INFINITY.to_bits());
            self.steps[row] = power_below / 16384.0;
            for (block, (shorts, pairs)) in blocks.iter().zip(&mut self.words) {
                let [low, high] = to_shorts(block[row].load(simd), [f32x16::splat(simd, 16384.0 / power_below); 4], 0.0);
                shorts[row].store([low, high]);
                pairs[row] = !(zero_pairs(low) | zero_pairs(high) << 16) as u32;
            }
        });
    }

    /// Whether every row is zero in this word.
    pub fn is_zero(&self, word: usize) -> bool {
        self.words[word].1[..self.rows].iter().all(|&pairs| pairs == 0)
    }
}

impl Kernels {
    /// Interleaves a block for [`Self::add_paired_product`].
    pub fn pair(self, block: &ShortBlock, paired: &mut PairedBlock) {
        dispatch!(self.0, simd => for ([even, odd], paired) in block.as_chunks().0.iter().zip(&mut paired.0) {
            let ([a, b], [c, d]) = (even.load(simd), odd.load(simd));
            let ((first, second), (third, fourth)) = (a.interleave(c), b.interleave(d));
            for (quarter, paired) in [first, second, third, fourth].into_iter().zip(paired) {
                quarter.store_array(paired);
            }
        });
    }

    /// Adds to each row's sums the product of one word of its inputs with the weights.
    pub fn add_paired_product(self, weights: &PairedBlock, inputs: &RoundedRows, word: usize, sums: &mut [WideTile]) {
        let (shorts, pairs) = &inputs.words[word];
        dispatch!(self.0, simd => add_paired_product(simd, weights, &shorts[..inputs.rows], pairs, sums));
    }

    /// Adds such sums to `totals`, and clears them. `steps` is what one unit of each output's weights is worth.
    pub fn drain_wide_sums(self, sums: &mut [WideTile], inputs: &RoundedRows, steps: &Tile, totals: &mut [Tile]) {
        dispatch!(self.0, simd => drain_wide_sums(simd, &mut sums[..inputs.rows], &inputs.steps, steps, totals));
    }

    /// Adds to each row's sums the product of its inputs with the weights, in f32.
    pub fn add_block_product(self, weights: &TileBlock, inputs: &[Tile], sums: &mut [Tile]) {
        dispatch!(self.0, simd => for (inputs, sums) in inputs.iter().zip(sums) {
            let (mut totals, mut remaining) = (sums.load(simd), 0);
            for (quarter, values) in inputs.load(simd).into_iter().enumerate() {
                remaining |= values.simd_ne(0.0).to_bitmask() << (16 * quarter);
            }
            while remaining != 0 {
                let input = remaining.trailing_zeros() as usize;
                for (total, weights) in totals.iter_mut().zip(weights[input].load(simd)) {
                    *total = weights.mul_add(inputs.0[input], *total);
                }
                remaining &= remaining - 1;
            }
            sums.store(totals);
        });
    }
}

#[inline(always)]
fn zero_pairs<S: Simd>(shorts: i16x32<S>) -> u64 {
    shorts.bitcast::<i32x16<S>>().simd_eq(0).to_bitmask()
}

#[inline(always)]
fn add_paired_product<S: Simd>(
    simd: S,
    weights: &PairedBlock,
    inputs: &[ShortTile],
    pairs: &[u32],
    sums: &mut [WideTile],
) {
    for ((inputs, &pairs), sums) in inputs.iter().zip(pairs).zip(sums) {
        let (inputs, mut remaining): (&[i32; SIDE / 2], _) = (bytemuck::cast_ref(inputs), pairs);
        let mut totals = [i32x16::splat(simd, 0); 4];
        for (total, sums) in totals.iter_mut().zip(&sums.0) {
            *total = i32x16::load_array_ref(simd, sums);
        }
        while remaining != 0 {
            let pair = remaining.trailing_zeros() as usize;
            let both: i16x32<S> = i32x16::splat(simd, inputs[pair]).bitcast();
            for (total, weights) in totals.iter_mut().zip(&weights.0[pair]) {
                *total += i16x32::load_array_ref(simd, weights).pairwise_dot_product(both);
            }
            remaining &= remaining - 1;
        }
        for (total, sums) in totals.into_iter().zip(&mut sums.0) {
            total.store_array(sums);
        }
    }
}

#[inline(always)]
fn drain_wide_sums<S: Simd>(simd: S, sums: &mut [WideTile], row_steps: &[f32], steps: &Tile, totals: &mut [Tile]) {
    for ((sums, &row_step), total) in sums.iter_mut().zip(row_steps).zip(totals) {
        let mut quarters = total.load(simd);
        for ((quarter, sums), steps) in quarters.iter_mut().zip(&sums.0).zip(steps.load(simd)) {
            *quarter = i32x16::load_array_ref(simd, sums).to_float::<f32x16<S>>().mul_add(steps * row_step, *quarter);
        }
        total.store(quarters);
        *sums = WideTile::ZERO;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_block, seeded},
    };

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn both_products_equal_scalar_sums_over_dense_and_sparse_rows(seed: u64, rows in 1..=SIDE, least in 0f32..1.0) {
            const STEP: f32 = 1.0 / 256.0;
            let key = Key::new(seed);
            let shorts = [0, 1].map(|word| random_block(key.at(word)).map(|tile| ShortTile(tile.0.map(|w| (w / STEP) as i16))));
            let weights = shorts.map(|block| block.map(|tile| Tile(tile.0.map(|w| STEP * f32::from(w)))));
            let size = |row: usize| 10f32.powi(row as i32 % 7 - 3);
            let inputs = [2, 3].map(|word| {
                let block = random_block(key.at(word));
                std::array::from_fn(|row| Tile(block[row].0.map(|x| if x.abs() < least { 0.0 } else { x * size(row) })))
            });
            for kernels in Kernels::all() {
                let (mut rounded, mut paired) = (RoundedRows::default(), PairedBlock::ZERO);
                let (mut wide, mut exact, mut fixed) = ([WideTile::ZERO; SIDE], [Tile::ZERO; SIDE], [Tile::ZERO; SIDE]);
                rounded.set(kernels, &inputs, rows);
                for word in 0..2 {
                    kernels.add_block_product(&weights[word], &inputs[word][..rows], &mut exact);
                    kernels.pair(&shorts[word], &mut paired);
                    kernels.add_paired_product(&paired, &rounded, word, &mut wide);
                }
                kernels.drain_wide_sums(&mut wide, &rounded, &Tile([STEP; SIDE]), &mut fixed);
                prop_assert_eq!(wide, [WideTile::ZERO; SIDE]);
                for (row, unit) in (0..rows).flat_map(|row| (0..SIDE).map(move |unit| (row, unit))) {
                    let term = |input: usize| inputs[input / SIDE][row].0[input % SIDE] * weights[input / SIDE][input % SIDE].0[unit];
                    let expected: f32 = (0..2 * SIDE).map(term).sum();
                    prop_assert!((exact[row].0[unit] - expected).abs() < 1e-5 * size(row));
                    prop_assert!((fixed[row].0[unit] - expected).abs() < 1e-3 * size(row));
                }
            }
        }
    }
}
