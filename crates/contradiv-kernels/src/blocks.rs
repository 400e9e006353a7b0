//! Linear algebra on 64 x 64 blocks, which fit the first-level cache and are indexed by the bits of one word.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f32x8, f32x16, mask32x16, prelude::*};

use crate::Kernels;

/// The units in a [`Tile`], and the tiles in a [`TileBlock`].
pub const SIDE: usize = 64;

/// One number for each of 64 units: few enough to stay in vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Tile(pub [f32; SIDE]);

/// A tile for each bit of a word.
pub type TileBlock = [Tile; SIDE];

/// A tile in registers.
pub(crate) type Quarters<S> = [f32x16<S>; 4];

impl Tile {
    /// All zeros.
    pub const ZERO: Self = Self([0.0; SIDE]);

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> Quarters<S> {
        let parts = self.0.as_chunks::<16>().0;
        [
            f32x16::load_array_ref(simd, &parts[0]),
            f32x16::load_array_ref(simd, &parts[1]),
            f32x16::load_array_ref(simd, &parts[2]),
            f32x16::load_array_ref(simd, &parts[3]),
        ]
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, quarters: Quarters<S>) {
        for (part, quarter) in self.0.as_chunks_mut::<16>().0.iter_mut().zip(quarters) {
            quarter.store_array(part);
        }
    }
}

impl Kernels {
    /// Takes each sum from the product of its word in `before` with `block` to that of its word in `now`: it adds the tiles
    /// whose bits turned on, and subtracts those whose bits turned off.
    ///
    /// Tiles are taken one by one in a fixed order, so a sum does not depend on how its inputs were cut into blocks.
    pub fn add_flips(self, block: &TileBlock, before: &[u64], now: &[u64], sums: &mut [Tile]) {
        dispatch!(self.0, simd => add_flips(simd, block, before, now, sums));
    }

    /// Sets `scaled[i]` to `scales[i] * (tiles[i] - offset)`, and adds each result to `total`, in order.
    pub fn center_and_scale(
        self,
        tiles: &[Tile],
        offset: &Tile,
        scales: &[f32],
        scaled: &mut [Tile],
        total: &mut Tile,
    ) {
        dispatch!(self.0, simd => center_and_scale(simd, tiles, offset, scales, scaled, total));
    }

    /// Adds to each total `scale` times the sum of the values whose bits are on in its word.
    pub fn add_selected_sums(self, values: &Tile, scale: f64, words: &[u64], totals: &mut [f64]) {
        dispatch!(self.0, simd => for (word, total) in words.iter().zip(totals) {
            let mut sum = f32x16::splat(simd, 0.0);
            for (quarter, values) in values.load(simd).into_iter().enumerate() {
                sum += mask32x16::from_bitmask(simd, word >> (16 * quarter) & 0xffff).select(values, f32x16::splat(simd, 0.0));
            }
            *total += scale * f64::from(sum.reduce_sum());
        });
    }

    /// Writes the transpose of `block` to `transposed`.
    pub fn transpose(self, block: &TileBlock, transposed: &mut TileBlock) {
        dispatch!(self.0, simd => transpose(simd, block, transposed));
    }
}

#[inline(always)]
fn add_flips<S: Simd>(simd: S, block: &TileBlock, before: &[u64], now: &[u64], sums: &mut [Tile]) {
    for ((&before, &now), sum) in before.iter().zip(now).zip(sums) {
        if before == now {
            continue;
        }
        let (mut total, mut on, mut off) = (sum.load(simd), now & !before, before & !now);
        while on != 0 {
            let tile = block[on.trailing_zeros() as usize].load(simd);
            for quarter in 0..4 {
                total[quarter] += tile[quarter];
            }
            on &= on - 1;
        }
        while off != 0 {
            let tile = block[off.trailing_zeros() as usize].load(simd);
            for quarter in 0..4 {
                total[quarter] -= tile[quarter];
            }
            off &= off - 1;
        }
        sum.store(total);
    }
}

#[inline(always)]
fn center_and_scale<S: Simd>(
    simd: S,
    tiles: &[Tile],
    offset: &Tile,
    scales: &[f32],
    scaled: &mut [Tile],
    total: &mut Tile,
) {
    let mut sum = total.load(simd);
    for ((tile, &scale), scaled) in tiles.iter().zip(scales).zip(scaled) {
        let (mut values, offset) = (tile.load(simd), offset.load(simd));
        for quarter in 0..4 {
            values[quarter] = (values[quarter] - offset[quarter]) * scale;
            sum[quarter] += values[quarter];
        }
        scaled.store(values);
    }
    total.store(sum);
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, block: &TileBlock, transposed: &mut TileBlock) {
    for (column, outputs) in transposed.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        for (row, inputs) in block.as_chunks::<8>().0.iter().enumerate() {
            let mut square = [f32x8::splat(simd, 0.0); 8];
            for (line, input) in square.iter_mut().zip(inputs) {
                *line = f32x8::load_array_ref(simd, &input.0.as_chunks().0[column]);
            }
            for (line, output) in transposed_square(square).into_iter().zip(outputs.iter_mut()) {
                line.store_array(&mut output.0.as_chunks_mut().0[row]);
            }
        }
    }
}

/// Three perfect shuffles transpose an 8 x 8 square.
#[inline(always)]
pub(crate) fn transposed_square<S: Simd>(mut square: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    for _ in 0..3 {
        let before = square;
        for line in 0..4 {
            (square[2 * line], square[2 * line + 1]) = before[line].interleave(before[line + 4]);
        }
    }
    square
}

#[cfg(test)]
pub(crate) mod tests {

    use super::*;
    use crate::Key;
    use proptest::{prelude::*, test_runner::RngSeed};

    pub(crate) fn seeded() -> ProptestConfig {
        ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
    }

    /// Numbers spread evenly over `-scale..scale`.
    pub(crate) fn random_tile(key: Key, scale: f32) -> Tile {
        Tile(std::array::from_fn(|unit| key.at(unit as u64).bits() as i32 as f32 / i32::MAX as f32 * scale))
    }

    pub(crate) fn random_values(key: Key, count: usize) -> Vec<f32> {
        (0..).flat_map(|index| random_tile(key.at(index), 1.0).0).take(count).collect()
    }

    pub(crate) fn random_block(key: Key) -> TileBlock {
        std::array::from_fn(|row| random_tile(key.at(row as u64), 1.0))
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn selected_sums_equal_scalar_sums_exactly(seed: u64, mut words: Vec<u64>) {
            words.extend([0, u64::MAX, 1 << 63]);
            let (block, start) = (random_block(Key::new(seed)), random_tile(Key::new(!seed), 1.0));
            for kernels in Kernels::all() {
                let mut sums = vec![start; words.len()];
                kernels.add_flips(&block, &vec![seed; words.len()], &words, &mut sums);
                for (word, sum) in words.iter().zip(sums) {
                    let selected = |bits: u64, sign: f32| (0..SIDE).filter(move |row| bits >> row & 1 == 1).map(move |row| (row, sign));
                    let flips = || selected(word & !seed, 1.0).chain(selected(seed & !word, -1.0));
                    let expected = |unit| flips().fold(start.0[unit], |sum, (row, sign)| sum + sign * block[row].0[unit]);
                    prop_assert_eq!(sum.0, std::array::from_fn(expected));
                }
            }
        }

        #[test]
        fn sums_of_selected_values_equal_scalar_sums(seed: u64, word: u64) {
            let values = random_tile(Key::new(seed), 1.0);
            let expected: f32 = (0..SIDE).filter(|unit| word >> unit & 1 == 1).map(|unit| values.0[unit]).sum();
            for kernels in Kernels::all() {
                let mut total = [1.0];
                kernels.add_selected_sums(&values, 0.5, &[word], &mut total);
                prop_assert!((total[0] - 1.0 - 0.5 * f64::from(expected)).abs() < 1e-5);
            }
        }

        #[test]
        fn dense_block_kernels_equal_scalar_loops(seed: u64) {
            let key = Key::new(seed);
            let (block, left, right) = (random_block(key), random_tile(key.at(64), 1.0), random_tile(key.at(65), 1.0));
            for kernels in Kernels::all() {
                let (mut transposed, mut centered, mut total) = (block, block, Tile::ZERO);
                kernels.transpose(&block, &mut transposed);
                kernels.center_and_scale(&block, &right, &left.0, &mut centered, &mut total);
                for i in 0..SIDE {
                    for j in 0..SIDE {
                        prop_assert_eq!(transposed[i].0[j], block[j].0[i]);
                        prop_assert_eq!(centered[i].0[j], left.0[i] * (block[i].0[j] - right.0[j]));
                    }
                    let sum = |term: &dyn Fn(usize) -> f32| (0..SIDE).map(term).sum::<f32>();
                    prop_assert_eq!(total.0[i], sum(&|j| centered[j].0[i]));
                }
            }
        }
    }
}
