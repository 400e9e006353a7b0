//! Random numbers addressed by what they are for, so that no result depends on which thread drew them.

use fearless_simd::{dispatch, f32x16, prelude::*, u16x32, u32x16};

use crate::{
    Kernels, SIDE, Tile,
    elementary::{ln, sin_cos_of_turn},
};

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
const MULTIPLIERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

/// A node in a tree of random numbers. Equal paths from equal seeds give equal keys; all others are independent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The root for a seed.
    pub const fn new(seed: u64) -> Self {
        Self(0).at(seed)
    }

    /// The child with this index: that output of a SplitMix64 generator seeded with this key.
    #[inline(always)]
    #[must_use]
    pub const fn at(self, index: u64) -> Self {
        let mut z = self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(GOLDEN_GAMMA));
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }

    /// The key's own 64 random bits.
    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }
}

/// Unrelated constants, one for each unit of a tile, so that no two lanes hash inputs with a simple difference.
static LANE_SALTS: [[u32; 16]; 4] = {
    let mut salts = [[0; 16]; 4];
    let mut unit = 0;
    while unit < 64 {
        salts[unit / 16][unit % 16] = Key::new(0).at(unit as u64).bits() as u32;
        unit += 1;
    }
    salts
};

/// A two-round multiply-xorshift hash, with half of the key entering before each round. Its high bits are the best.
#[inline(always)]
fn hash<S: Simd>(simd: S, key: Key, quarter: usize) -> u32x16<S> {
    let mut x = u32x16::load_array_ref(simd, &LANE_SALTS[quarter]) + key.0 as u32;
    x = (x ^ (x >> 16)) * MULTIPLIERS[0];
    (x ^ (x >> 15) ^ (key.0 >> 32) as u32) * MULTIPLIERS[1]
}

/// One quarter of a key's 64 uniform numbers, which lie strictly between 0 and 1 on a grid of 2^-23.
#[inline(always)]
pub(crate) fn uniforms<S: Simd>(simd: S, key: Key, quarter: usize) -> f32x16<S> {
    let one_to_two: f32x16<S> = ((hash(simd, key, quarter) >> 9) | 1f32.to_bits()).bitcast();
    one_to_two - (1.0 - f32::EPSILON / 2.0)
}

/// A stream for each of up to 64 rows, from which all of them take a number at once.
pub(crate) struct RowStreams([[u32; SIDE]; 2]);

impl RowStreams {
    #[inline(always)]
    pub(crate) fn new(key: Key, ids: &[u64]) -> Self {
        let mut halves = [[0; SIDE]; 2];
        for (row, &id) in ids.iter().enumerate() {
            let bits = key.at(id).0;
            (halves[0][row], halves[1][row]) = (bits as u32, (bits >> 32) as u32);
        }
        Self(halves)
    }

    /// Each row's uniform number of this index, by the hash of [`uniforms`] with keys in place of salts along the lanes.
    #[inline(always)]
    pub(crate) fn uniforms(&self, index: usize) -> Tile {
        let (salt, mut tile) = (Key::new(0).at(index as u64).bits() as u32, Tile::ZERO);
        for (row, uniform) in tile.0.iter_mut().enumerate() {
            let mut x = self.0[0][row].wrapping_add(salt);
            x = (x ^ (x >> 16)).wrapping_mul(MULTIPLIERS[0]);
            x = (x ^ (x >> 15) ^ self.0[1][row]).wrapping_mul(MULTIPLIERS[1]);
            *uniform = f32::from_bits(x >> 9 | 1f32.to_bits()) - (1.0 - f32::EPSILON / 2.0);
        }
        tile
    }
}

/// One half of a key's 64 random numbers of 16 bits.
#[inline(always)]
pub(crate) fn random_shorts<S: Simd>(simd: S, key: Key, half: usize) -> u16x32<S> {
    let x = hash(simd, key, half);
    (x ^ (x >> 16)).bitcast()
}

impl Kernels {
    /// A key's 64 uniform numbers, which lie strictly between 0 and 1.
    pub fn uniforms(self, key: Key) -> Tile {
        Tile(dispatch!(self.0, simd => uniform_tile(simd, key)))
    }

    /// Replaces each probability by `on`, with that probability, or by 0.
    pub fn turn_on(self, key: Key, probabilities: &mut [f32], on: f32) {
        dispatch!(self.0, simd => for (index, chunk) in (0..).zip(probabilities.chunks_mut(SIDE)) {
            for (probability, uniform) in chunk.iter_mut().zip(&uniform_tile(simd, key.at(index))) {
                *probability = if *uniform < *probability { on } else { 0.0 };
            }
        });
    }

    /// Fills `values` with standard normal numbers, by Box and Muller's transform. None lies beyond 5.8.
    pub fn fill_normal(self, key: Key, values: &mut [f32]) {
        dispatch!(self.0, simd => for (index, chunk) in (0..).zip(values.chunks_mut(SIDE)) {
            let mut tile = uniform_tile(simd, key.at(index));
            let (firsts, seconds) = tile.split_at_mut(SIDE / 2);
            for (first, second) in firsts.iter_mut().zip(seconds) {
                let (radius, (sine, cosine)) = ((-2.0 * ln(*first)).sqrt(), sin_cos_of_turn(*second - 0.5));
                (*first, *second) = (radius * sine, radius * cosine);
            }
            chunk.copy_from_slice(&tile[..chunk.len()]);
        });
    }
}

#[inline(always)]
pub(crate) fn uniform_tile<S: Simd>(simd: S, key: Key) -> [f32; SIDE] {
    let mut tile = [0.0; SIDE];
    for (quarter, part) in tile.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        uniforms(simd, key, quarter).store_array(part);
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::Level;

    #[test]
    fn normals_have_the_right_moments_and_their_pairs_are_independent() {
        const COUNT: usize = 1 << 20;
        for kernels in Kernels::all() {
            let mut values = vec![0.0; COUNT + SIDE / 2];
            kernels.fill_normal(Key::new(0), &mut values);
            // Each mean with its variance. Partners of one transform lie half a tile apart.
            type Term = fn(f64, f64) -> f64;
            let checks: [(Term, f64, f64); 5] = [
                (|x, _| x, 0.0, 1.0),
                (|x, _| x * x, 1.0, 2.0),
                (|x, _| x.powi(4), 3.0, 96.0),
                (|x, y| x * y, 0.0, 1.0),
                (|x, y| (x * x - 1.0) * (y * y - 1.0), 0.0, 4.0),
            ];
            for (term, mean, variance) in checks {
                let pairs = values.iter().zip(&values[SIDE / 2..]);
                let found = pairs.map(|(&x, &y)| term(x.into(), y.into())).sum::<f64>() / COUNT as f64;
                assert!((found - mean).abs() < 4.5 * (variance / COUNT as f64).sqrt(), "{found} against {mean}");
            }
        }
    }

    fn tile_of(key: Key) -> Vec<f32> {
        (0..4).flat_map(|quarter| dispatch!(Level::new(), simd => uniforms(simd, key, quarter).to_array())).collect()
    }

    #[test]
    fn splitmix_matches_its_reference_output() {
        assert_eq!(Key(1_234_567).at(0).bits(), 6_457_827_717_110_365_317);
        assert_eq!(Key(1_234_567).at(1).bits(), 3_203_168_211_198_807_973);
    }

    #[test]
    fn every_pair_of_lanes_is_jointly_uniform() {
        assert_jointly_uniform(tile_of);
    }

    #[test]
    fn every_pair_of_a_rows_numbers_is_jointly_uniform() {
        assert_jointly_uniform(|key| {
            let streams = RowStreams::new(key, &[7]);
            (0..64).map(|index| streams.uniforms(index).0[0]).collect()
        });
    }

    #[test]
    fn every_pair_of_short_lanes_is_jointly_uniform() {
        let half = |key, half| dispatch!(Level::new(), simd => random_shorts(simd, key, half).to_array());
        let shorts = |key| [half(key, 0), half(key, 1)].concat().into_iter();
        assert_jointly_uniform(|key| shorts(key).map(|short| (f32::from(short) + 0.5) / 65536.0).collect());
    }

    fn assert_jointly_uniform(tile_of: impl Fn(Key) -> Vec<f32>) {
        const DRAWS: usize = 40_000;
        let tiles: Vec<_> = (0..DRAWS).map(|index| tile_of(Key::new(0).at(index as u64))).collect();
        assert!(tiles.iter().flatten().all(|&u| 0.0 < u && u < 1.0));
        for first in 0..64 {
            for second in 0..first {
                let mut counts = [0.0; 64];
                for tile in &tiles {
                    counts[(tile[first] * 8.0) as usize * 8 + (tile[second] * 8.0) as usize] += 1.0;
                }
                let expected = DRAWS as f64 / 64.0;
                let chi_square: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
                // With 63 degrees of freedom, one of 2,016 pairs passes 150 about once in 100,000 seeds.
                assert!(chi_square < 150.0, "lanes {first} and {second}: {chi_square}");
            }
        }
    }
}
