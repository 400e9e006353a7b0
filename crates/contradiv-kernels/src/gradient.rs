//! The gradient in a block of weights: for each slot, a sum of the activities of the rows in which it flipped.

use std::hint::select_unpredictable;

use fearless_simd::{dispatch, f32x16, i16x32, mask32x16, prelude::*};

use crate::{
    BitBlock, Kernels, Key, SIDE, ShortBlock, ShortTile, Tile, TileBlock,
    blocks::Quarters,
    fixed::{to_reals, to_shorts},
};

/// Rows are summed in chunks of this many, so that a byte names one.
pub const CHUNK_ROWS: usize = 256;
const CHUNK_BLOCKS: usize = CHUNK_ROWS / SIDE;

/// For each byte, the places of its set bits, a byte each.
static SET_BITS: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1usize);
    while byte < 256 {
        table[byte] = byte.trailing_zeros() as u64 | table[byte & (byte - 1)] << 8;
        byte += 1;
    }
    table
};

/// For each slot of a word, the rows of a chunk in which it differs from the anchor. Every tile of units reads them, and a
/// list costs it one loop where bits would cost four.
#[derive(Clone, Debug)]
pub struct FlippedRows {
    rows: Vec<u8>,
    /// Where each slot's list begins, and then where the last one ends.
    starts: [u16; SIDE + 1],
}

/// The activities of a chunk of rows in 16 bits, which sum in twice as many lanes as f32.
#[derive(Clone, Debug)]
pub struct RoundedActivities {
    rows: [ShortTile; CHUNK_ROWS],
    steps: Tile,
}

/// A tile for each row, weighted and centred, in chunks.
#[derive(Clone, Copy, Debug)]
pub enum Activities<'a> {
    /// As they are.
    Exact(&'a [[Tile; CHUNK_ROWS]]),
    /// Rounded at random.
    Rounded(&'a [RoundedActivities]),
}

/// The sum over rows of `(slot - mean) * activity`, for a word of slots and a tile of hidden units.
#[derive(Clone, Copy, Debug)]
pub struct Gradient<'a> {
    /// Those of every row.
    pub activities: Activities<'a>,
    /// Their sum.
    pub total: &'a Tile,
    /// The slots that are on in the state from which flips count.
    pub anchor: u64,
    /// One for each chunk.
    pub flips: &'a [FlippedRows],
    /// Terms that have been summed already, such as those of slots that are not bits.
    pub summed: Option<&'a TileBlock>,
}

impl Default for FlippedRows {
    fn default() -> Self {
        Self { rows: Vec::new(), starts: [0; SIDE + 1] }
    }
}

impl FlippedRows {
    /// From a block for each 64 rows of the chunk, with a word of rows for each slot.
    pub fn set(&mut self, kernels: Kernels, blocks: &[BitBlock]) {
        kernels.vectorize(
            #[inline(always)]
            || {
                // Each byte writes eight places, and keeps as many as it has bits.
                self.rows.resize(self.rows.len().max(SIDE * SIDE * blocks.len() + 8), 0);
                let (rows, mut end) = (&mut self.rows[..], 0);
                for slot in 0..SIDE {
                    for (index, block) in (0..CHUNK_BLOCKS as u64).zip(blocks).filter(|(_, block)| block[slot] != 0) {
                        for (first, byte) in (index * SIDE as u64..).step_by(8).zip(block[slot].to_le_bytes()) {
                            let places = SET_BITS[usize::from(byte)] + first * 0x0101_0101_0101_0101;
                            rows[end..end + 8].copy_from_slice(&places.to_le_bytes());
                            end += byte.count_ones() as usize;
                        }
                    }
                    self.starts[slot + 1] = end as u16;
                }
            },
        );
    }

    #[inline(always)]
    fn of(&self, slot: usize) -> &[u8] {
        &self.rows[usize::from(self.starts[slot])..usize::from(self.starts[slot + 1])]
    }
}

impl Default for RoundedActivities {
    fn default() -> Self {
        Self { rows: [ShortTile::ZERO; CHUNK_ROWS], steps: Tile::ZERO }
    }
}

impl RoundedActivities {
    /// Rounds each row up or down at random, so that sums stay unbiased. Each unit gets the finest scale on which no
    /// choice of rows can overflow.
    pub fn set(&mut self, kernels: Kernels, rows: &[Tile], key: Key) {
        const ROOM: f32 = (i16::MAX as usize - CHUNK_ROWS - 1) as f32;
        dispatch!(kernels.0, simd => {
            let mut steps = [f32x16::splat(simd, 1e-20); 4];
            for row in rows {
                for (size, values) in steps.iter_mut().zip(row.load(simd)) {
                    *size += values.abs();
                }
            }
            let mut scales = steps;
            for (scale, step) in scales.iter_mut().zip(&mut steps) {
                (*scale, *step) = (f32x16::splat(simd, ROOM) / *step, *step / ROOM);
            }
            self.steps.store(steps);
            for (index, (row, rounded)) in rows.iter().zip(&mut self.rows).enumerate() {
                let shift = ((key.at(index as u64).bits() >> 48) as f32 - 32767.5) / 65536.0;
                rounded.store(to_shorts(row.load(simd), scales, shift));
            }
        });
    }

    /// One for each 64 rows. Rows beyond the chunk's own hold any values.
    pub fn blocks(&self) -> &[ShortBlock] {
        self.rows.as_chunks().0
    }

    /// What one unit of each hidden unit's numbers is worth.
    pub fn steps(&self) -> &Tile {
        &self.steps
    }
}

impl Gradient<'_> {
    /// `scale` times the gradient in one slot's weights.
    #[inline(always)]
    pub(crate) fn of<S: Simd>(&self, simd: S, slot: usize, mean: f32, scale: f32) -> Quarters<S> {
        let anchor = (self.anchor >> slot & 1) as f32;
        let (mut slopes, sign) = (self.total.load(simd), scale * (1.0 - 2.0 * anchor));
        for slope in &mut slopes {
            *slope *= scale * (anchor - mean);
        }
        for (chunk, flips) in self.flips.iter().enumerate() {
            let rows = flips.of(slot);
            if rows.is_empty() {
                continue;
            }
            let sums = match self.activities {
                Activities::Exact(chunks) => exact_sum(simd, &chunks[chunk], rows),
                Activities::Rounded(chunks) => rounded_sum(simd, &chunks[chunk], rows),
            };
            for quarter in 0..4 {
                slopes[quarter] = sums[quarter].mul_add(sign, slopes[quarter]);
            }
        }
        if let Some(summed) = self.summed {
            for (slope, summed) in slopes.iter_mut().zip(summed[slot].load(simd)) {
                *slope = summed.mul_add(scale, *slope);
            }
        }
        slopes
    }
}

#[inline(always)]
fn exact_sum<S: Simd>(simd: S, activities: &[Tile; CHUNK_ROWS], rows: &[u8]) -> Quarters<S> {
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for &row in rows {
        for (sum, values) in sums.iter_mut().zip(activities[usize::from(row)].load(simd)) {
            *sum += values;
        }
    }
    sums
}

#[inline(always)]
fn rounded_sum<S: Simd>(simd: S, activities: &RoundedActivities, rows: &[u8]) -> Quarters<S> {
    // Four rows are named by one load, which leaves the others to the activities. The last few take no branch.
    let ((fours, rest), mut sums) = (rows.as_chunks::<4>(), [i16x32::splat(simd, 0); 2]);
    for &four in fours {
        let four = u32::from_le_bytes(four);
        for shift in [0, 8, 16, 24] {
            let [low, high] = activities.rows[(four >> shift & 0xff) as usize].load(simd);
            sums = [sums[0] + low, sums[1] + high];
        }
    }
    for index in 0..3 {
        let row = usize::from(rows[(rows.len() - 1).saturating_sub(index)]);
        let [low, high] = select_unpredictable(index < rest.len(), &activities.rows[row], &ShortTile::ZERO).load(simd);
        sums = [sums[0] + low, sums[1] + high];
    }
    let mut sums = to_reals(sums);
    for (sum, steps) in sums.iter_mut().zip(activities.steps.load(simd)) {
        *sum *= steps;
    }
    sums
}

impl Kernels {
    /// Writes the gradient in each slot's weights.
    pub fn write_gradient(self, gradient: Gradient<'_>, slot_means: &Tile, slopes: &mut [Tile]) {
        dispatch!(self.0, simd => for (slot, slopes) in (0..SIDE).zip(slopes) {
            slopes.store(gradient.of(simd, slot, slot_means.0[slot], 1.0));
        });
    }

    /// Adds each row's weight to the sums of the slots in which its word differs from the anchor.
    pub fn add_where_flipped(self, words: &[u64], anchor: u64, weights: &[f32], sums: &mut Tile) {
        dispatch!(self.0, simd => {
            let mut totals = sums.load(simd);
            for (word, &weight) in words.iter().zip(weights) {
                for (quarter, total) in totals.iter_mut().enumerate() {
                    let flipped = mask32x16::from_bitmask(simd, (word ^ anchor) >> (16 * quarter) & 0xffff);
                    *total = flipped.select(*total + weight, *total);
                }
            }
            sums.store(totals);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blocks::tests::{random_block, random_tile};

    const ROWS: usize = CHUNK_ROWS + 2 * SIDE;

    #[test]
    fn the_exact_gradient_equals_scalar_sums_and_the_rounded_one_is_unbiased() {
        const ROUNDINGS: u64 = 200;
        let key = Key::new(0);
        // Equal rows are the hard case, since rounding to the nearest would give them all one error.
        let mut rows: Vec<Tile> = (0..ROWS as u64).map(|row| random_tile(key.at(row % 3), 1.0)).collect();
        let bits = |block: u64| {
            std::array::from_fn(|slot| key.at(10 + block).at(slot as u64).bits() * (slot as u64 % 9).min(1))
        };
        let flips: Vec<BitBlock> = (0..(ROWS / SIDE) as u64).map(bits).collect();
        let (means, anchor, summed) = (random_tile(key.at(4), 1.0), key.at(5).bits(), random_block(key.at(6)));
        let total = Tile(std::array::from_fn(|unit| rows.iter().map(|row| row.0[unit]).sum()));
        let expected: [[f32; SIDE]; SIDE] = std::array::from_fn(|slot| {
            let value = |row: usize| ((flips[row / SIDE][slot] >> (row % SIDE) ^ anchor >> slot) & 1) as f32;
            std::array::from_fn(|unit| {
                summed[slot].0[unit]
                    + (0..ROWS).map(|row| (value(row) - means.0[slot]) * rows[row].0[unit]).sum::<f32>()
            })
        });
        rows.resize(2 * CHUNK_ROWS, Tile::ZERO);
        for kernels in Kernels::all() {
            let mut lists = vec![FlippedRows::default(); 2];
            lists.iter_mut().zip(flips.chunks(CHUNK_BLOCKS)).for_each(|(list, flips)| list.set(kernels, flips));
            let errors = |activities: Activities<'_>| -> Vec<f32> {
                let mut slopes = [Tile::ZERO; SIDE];
                let gradient = Gradient { activities, total: &total, anchor, flips: &lists, summed: Some(&summed) };
                kernels.write_gradient(gradient, &means, &mut slopes);
                slopes.iter().flat_map(|tile| tile.0).zip(expected.as_flattened()).map(|(a, b)| a - b).collect()
            };
            assert!(errors(Activities::Exact(rows.as_chunks().0)).iter().all(|error| error.abs() < 2e-3));

            let (mut rounded, mut mean) = (vec![RoundedActivities::default(); 2], vec![0.0; SIDE * SIDE]);
            for rounding in 0..ROUNDINGS {
                for (index, (rounded, rows)) in rounded.iter_mut().zip(rows[..ROWS].chunks(CHUNK_ROWS)).enumerate() {
                    rounded.set(kernels, rows, Key::new(rounding).at(index as u64));
                }
                mean.iter_mut().zip(errors(Activities::Rounded(&rounded))).for_each(|(sum, error)| *sum += error);
            }
            // No step exceeds 0.008, and a rounding's deviation is at most half of that.
            let standard_error = 0.004 * (ROWS as f32 / ROUNDINGS as f32).sqrt();
            assert!(mean.iter().all(|sum| (sum / ROUNDINGS as f32).abs() < 4.5 * standard_error));
        }
    }
}
