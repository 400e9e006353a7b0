//! Blocks of weights as 16-bit whole numbers. Their sums are exact, so a sum can follow its inputs' flips for ever.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f32x16, i16x8, i16x16, i16x32, i32x16, prelude::*};

use crate::{Kernels, SIDE, Tile, TileBlock, blocks::Quarters, elementary::ROUNDER, instructions::prefetch};

/// One whole number for each of 64 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct ShortTile(pub [i16; SIDE]);

/// A tile for each bit of a word.
pub type ShortBlock = [ShortTile; SIDE];

/// The sums of this many blocks fit the vector registers of AVX2.
pub const MOST_BLOCKS: usize = 3;

/// The flips of one word of inputs in each row, with the weights from those inputs to several tiles of outputs.
#[derive(Clone, Copy, Debug)]
pub struct ShortFlips<'a> {
    /// One for each tile of outputs, and then any.
    pub blocks: [&'a ShortBlock; MOST_BLOCKS],
    /// Those that will be read next, which are fetched meanwhile.
    pub next_blocks: [&'a ShortBlock; MOST_BLOCKS],
    /// Each row's word as the sums have it.
    pub before: &'a [u64],
    /// Each row's word as it is now.
    pub now: &'a [u64],
    /// The sums from which every row starts, if not its own.
    pub start: Option<&'a [ShortTile; MOST_BLOCKS]>,
}

/// The lowest and the highest sum that any choice of tiles gives each unit. They stop at the ends of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach([ShortTile; 2]);

impl ShortTile {
    /// All zeros.
    pub const ZERO: Self = Self([0; SIDE]);

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> [i16x32<S>; 2] {
        let halves = self.0.as_chunks().0;
        [i16x32::load_array_ref(simd, &halves[0]), i16x32::load_array_ref(simd, &halves[1])]
    }

    #[inline(always)]
    pub(crate) fn load_reals<S: Simd>(&self, simd: S) -> Quarters<S> {
        to_reals(self.load(simd))
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, [low, high]: [i16x32<S>; 2]) {
        let halves = self.0.as_chunks_mut().0;
        low.store_array(&mut halves[0]);
        high.store_array(&mut halves[1]);
    }
}

impl Reach {
    /// That of no tiles.
    pub const NONE: Self = Self([ShortTile::ZERO; 2]);

    /// That of both sets of tiles together.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            own.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = own.saturating_add(other));
        }
        self
    }

    /// Whether no sum can overflow.
    pub fn fits(&self) -> bool {
        let [lows, highs] = &self.0;
        lows.0.iter().zip(&highs.0).fold(true, |all, (&low, &high)| all & (low > i16::MIN) & (high < i16::MAX))
    }
}

impl Kernels {
    /// For a power of two, writes `scale * block` to the nearest whole numbers, both as it is and transposed. Returns the reach of each.
    pub fn round(
        self,
        block: &TileBlock,
        scale: f32,
        rounded: &mut ShortBlock,
        transposed: &mut ShortBlock,
    ) -> [Reach; 2] {
        dispatch!(self.0, simd => {
            round(simd, block, scale, rounded);
            transpose(simd, rounded, transposed);
            [reach(simd, rounded), reach(simd, transposed)]
        })
    }

    /// [`Self::add_flips`] on whole numbers, for outputs that are the first `units` lanes of the blocks. Sums may wrap on the
    /// way, and are right whenever their reach fits.
    pub fn add_short_flips(self, flips: &ShortFlips<'_>, units: usize, sums: &mut [ShortBlock]) {
        match units.div_ceil(SIDE / 2) {
            1 => dispatch!(self.0, simd => add_short_flips::<_, 1>(simd, flips, sums)),
            2 => dispatch!(self.0, simd => add_short_flips::<_, 2>(simd, flips, sums)),
            3 => dispatch!(self.0, simd => add_short_flips::<_, 3>(simd, flips, sums)),
            4 => dispatch!(self.0, simd => add_short_flips::<_, 4>(simd, flips, sums)),
            5 => dispatch!(self.0, simd => add_short_flips::<_, 5>(simd, flips, sums)),
            6 => dispatch!(self.0, simd => add_short_flips::<_, 6>(simd, flips, sums)),
            _ => panic!("{units} units do not fit {MOST_BLOCKS} blocks"),
        }
    }

    /// Adds each tile of `more` to that of `sums`.
    pub fn add_shorts(self, sums: &mut [ShortTile], more: &[ShortTile]) {
        dispatch!(self.0, simd => for (sum, more) in sums.iter_mut().zip(more) {
        let ([a, b], [c, d]) = (sum.load(simd), more.load(simd));
        sum.store([a + c, b + d]);
        });
    }

    /// Sets each logit to `bias + step * sum`.
    pub fn widen(self, sums: &[ShortTile], step: f32, bias: &Tile, logits: &mut [Tile]) {
        dispatch!(self.0, simd => widen(simd, sums, step, bias, logits));
    }
}

#[inline(always)]
pub(crate) fn to_reals<S: Simd>([low, high]: [i16x32<S>; 2]) -> Quarters<S> {
    let ((a, b), (c, d)) = (low.widen(), high.widen());
    [a.to_float(), b.to_float(), c.to_float(), d.to_float()]
}

/// The whole numbers nearest to `values * scales + shift`, which stop at the ends of the range.
#[inline(always)]
pub(crate) fn to_shorts<S: Simd>(values: Quarters<S>, scales: Quarters<S>, shift: f32) -> [i16x32<S>; 2] {
    let mut whole = [i32x16::splat(values[0].simd, 0); 4];
    for quarter in 0..4 {
        let (values, scales) = (values[quarter], scales[quarter]);
        let shifted =
            if shift == 0.0 { values.mul_add(scales, ROUNDER) } else { values.mul_add(scales, shift) + ROUNDER };
        // A number too large for this trick lands far outside 16 bits too.
        whole[quarter] = shifted.bitcast::<i32x16<S>>() - ROUNDER.to_bits() as i32;
    }
    [whole[0].saturating_narrow(whole[1]), whole[2].saturating_narrow(whole[3])]
}

#[inline(always)]
fn round<S: Simd>(simd: S, block: &TileBlock, scale: f32, rounded: &mut ShortBlock) {
    for (tile, rounded) in block.iter().zip(rounded) {
        rounded.store(to_shorts(tile.load(simd), [f32x16::splat(simd, scale); 4], 0.0));
    }
}

/// Two squares of 8 x 8 lie side by side in each vector, and three perfect shuffles transpose them both.
#[inline(always)]
fn transpose<S: Simd>(simd: S, block: &ShortBlock, transposed: &mut ShortBlock) {
    for (column, outputs) in transposed.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        for (row, inputs) in block.as_chunks::<16>().0.iter().enumerate() {
            let mut squares = [i16x16::splat(simd, 0); 8];
            for line in 0..8 {
                let upper = i16x8::load_array_ref(simd, &inputs[line].0.as_chunks().0[column]);
                squares[line] = upper.combine(i16x8::load_array_ref(simd, &inputs[line + 8].0.as_chunks().0[column]));
            }
            for _ in 0..3 {
                let before = squares;
                for line in 0..4 {
                    squares[2 * line] = zip_halves::<_, 0>(simd, before[line], before[line + 4]);
                    squares[2 * line + 1] = zip_halves::<_, 4>(simd, before[line], before[line + 4]);
                }
            }
            for (line, output) in squares.into_iter().zip(outputs.iter_mut()) {
                line.store_array(&mut output.0.as_chunks_mut().0[row]);
            }
        }
    }
}

/// Interleaves four lanes from `FIRST` on, within each half. That is one instruction, where a whole interleave is two.
#[inline(always)]
fn zip_halves<S: Simd, const FIRST: usize>(simd: S, a: i16x16<S>, b: i16x16<S>) -> i16x16<S> {
    let mut zipped = [0; 16];
    for (lane, zipped) in zipped.iter_mut().enumerate() {
        *zipped = [a, b][lane % 2][(lane & 8) + FIRST + lane % 8 / 2];
    }
    i16x16::load_array_ref(simd, &zipped)
}

#[inline(always)]
fn reach<S: Simd>(simd: S, block: &ShortBlock) -> Reach {
    let zero = i16x32::splat(simd, 0);
    let (mut lows, mut highs, mut reach) = ([zero; 2], [zero; 2], Reach::NONE);
    for tile in block {
        for (half, values) in tile.load(simd).into_iter().enumerate() {
            lows[half] = lows[half].saturating_add(values.min(zero));
            highs[half] = highs[half].saturating_add(values.max(zero));
        }
    }
    reach.0[0].store(lows);
    reach.0[1].store(highs);
    reach
}

#[inline(always)]
fn add_short_flips<S: Simd, const HALVES: usize>(
    simd: S,
    &ShortFlips { blocks, next_blocks, before, now, start }: &ShortFlips<'_>,
    sums: &mut [ShortBlock],
) {
    let sums = &mut sums[..HALVES.div_ceil(2)];
    // Few rows would read only part of what was fetched for them.
    let is_fetching = now.len() >= SIDE / 2;
    for (row, (&before, &now)) in (0..SIDE).zip(before.iter().zip(now)) {
        if is_fetching && row < SIDE / 2 {
            for half in 0..HALVES {
                prefetch(&next_blocks[half / 2][2 * row].0[half % 2 * 32]);
                prefetch(&next_blocks[half / 2][2 * row + 1].0[half % 2 * 32]);
            }
        }
        if before == now && start.is_none() {
            continue;
        }
        let (mut on, mut off) = (now & !before, before & !now);
        let mut totals = [i16x32::splat(simd, 0); HALVES];
        for half in 0..HALVES {
            totals[half] = start.map_or(&sums[half / 2][row], |start| &start[half / 2]).load(simd)[half % 2];
        }
        while on != 0 {
            for half in 0..HALVES {
                totals[half] += blocks[half / 2][on.trailing_zeros() as usize].load(simd)[half % 2];
            }
            on &= on - 1;
        }
        while off != 0 {
            for half in 0..HALVES {
                totals[half] -= blocks[half / 2][off.trailing_zeros() as usize].load(simd)[half % 2];
            }
            off &= off - 1;
        }
        for half in 0..HALVES {
            totals[half].store_array(&mut sums[half / 2][row].0.as_chunks_mut().0[half % 2]);
        }
        // Padding is read with the rest of its tile, so it must not keep an earlier use's sums.
        if HALVES % 2 == 1 && start.is_some() {
            sums[HALVES / 2][row].0[SIDE / 2..].fill(0);
        }
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, sums: &[ShortTile], step: f32, bias: &Tile, logits: &mut [Tile]) {
    let bias = bias.load(simd);
    for (sums, logits) in sums.iter().zip(logits) {
        let mut quarters = sums.load_reals(simd);
        for quarter in 0..4 {
            quarters[quarter] = quarters[quarter].mul_add(step, bias[quarter]);
        }
        logits.store(quarters);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_block, seeded},
    };
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sums_follow_any_flips_exactly_whenever_their_reach_fits(seed: u64, power in 0..12, units in 1..=3 * SIDE, words: Vec<u64>) {
            let scale = 2f32.powi(power);
            let block = random_block(Key::new(seed));
            for kernels in Kernels::all() {
                let (mut rounded, mut transposed) = ([ShortTile::ZERO; SIDE], [ShortTile::ZERO; SIDE]);
                let [reach, _] = kernels.round(&block, scale, &mut rounded, &mut transposed);
                let whole = |row: usize, unit: usize| (scale * block[row].0[unit]).round_ties_even() as i32;
                let extreme = |unit, sign: i32| (0..SIDE).map(|row| (sign * whole(row, unit)).max(0)).sum::<i32>();
                prop_assert_eq!(reach.fits(), (0..SIDE).all(|unit| extreme(unit, 1) < 32767 && extreme(unit, -1) < 32768));
                prop_assert!((0..SIDE).all(|i| (0..SIDE).all(|j| i32::from(transposed[j].0[i]) == whole(i, j))));

                let (mut sums, mut before, mut logits) = ([[ShortTile([7; SIDE]); SIDE]; 3], 0, [Tile::ZERO]);
                for &word in words.iter().filter(|_| reach.fits()) {
                    let (blocks, start) = ([&rounded; 3], (before == 0).then_some(&[ShortTile::ZERO; 3]));
                    let flips = ShortFlips { blocks, next_blocks: blocks, before: &[before], now: &[word], start };
                    kernels.add_short_flips(&flips, units, &mut sums);
                    for unit in 0..units {
                        kernels.widen(&sums[unit / SIDE], 0.5, &Tile([3.0; SIDE]), &mut logits);
                        let sum: i32 = (0..SIDE).filter(|row| word >> row & 1 == 1).map(|row| whole(row, unit % SIDE)).sum();
                        prop_assert_eq!(logits[0].0[unit % SIDE], 3.0 + 0.5 * sum as f32);
                    }
                    before = word;
                }
            }
        }
    }
}
