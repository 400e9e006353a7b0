//! Draws of binary units, decided in 16-bit lanes.
//!
//! A rough probability against 15 random bits settles all but about one draw in 700. Those that lie within its error
//! get more random bits and the true probability, so every draw is exact.

use fearless_simd::{dispatch, f32x16, i16x32, i32x16, prelude::*, u16x32};

use crate::{Kernels, Key, ShortTile, Tile, elementary::exp, instructions::fraction_product, random::random_shorts};

/// The range of 16 bits holds logits from -10 to 10.
const LOGIT_SCALE: f32 = 3276.8;
/// A probability of 1, in the units of the rough one.
const CERTAIN: f32 = 32768.0;
/// More than the error of the rough probability, in those units.
const MARGIN: u16 = 30;
/// Keeps a scaled logit within 32 bits, even with a scaled sum added.
const LARGEST: f32 = 1e9;

/// The input of a tile of units, for each row.
#[derive(Clone, Copy, Debug)]
pub enum Logits<'a> {
    /// Each is `bias + step * sum`.
    Sums {
        /// A tile for each row.
        sums: &'a [ShortTile],
        /// What one unit of a sum is worth.
        step: f32,
        /// Shared by the rows.
        bias: &'a Tile,
    },
    /// A tile for each row.
    Reals(&'a [Tile]),
}

impl Kernels {
    /// Turns each unit of row `i` on with probability `sigmoid(offset + beta * logit)`, from `key.at(ids[i])`.
    pub fn draw(self, logits: Logits<'_>, beta: f32, offset: &Tile, key: Key, ids: &[u64], words: &mut [u64]) {
        match logits {
            Logits::Sums { sums, step, bias } => dispatch!(self.0, simd => {
                let (gain, mut offsets) = (LOGIT_SCALE * beta * step, offset.load(simd));
                for (offset, bias) in offsets.iter_mut().zip(bias.load(simd)) {
                    *offset = limited(bias.mul_add(beta, *offset) * LOGIT_SCALE);
                }
                for ((&id, sums), word) in ids.iter().zip(sums).zip(words) {
                    let mut scaled = sums.load_reals(simd);
                    for quarter in 0..4 {
                        scaled[quarter] = scaled[quarter].mul_add(gain, offsets[quarter]);
                    }
                    let logit = |unit: usize| offset.0[unit] + beta * (bias.0[unit] + step * f32::from(sums.0[unit]));
                    *word = draw_tile(simd, scaled, key.at(id), logit);
                }
            }),
            Logits::Reals(logits) => dispatch!(self.0, simd => {
                for ((&id, logits), word) in ids.iter().zip(logits).zip(words) {
                    let (mut scaled, offsets) = (logits.load(simd), offset.load(simd));
                    for quarter in 0..4 {
                        scaled[quarter] = limited(scaled[quarter].mul_add(beta, offsets[quarter]) * LOGIT_SCALE);
                    }
                    *word = draw_tile(simd, scaled, key.at(id), |unit| offset.0[unit] + beta * logits.0[unit]);
                }
            }),
        }
    }
}

#[inline(always)]
fn limited<S: Simd>(scaled: f32x16<S>) -> f32x16<S> {
    scaled.max(-LARGEST).min(LARGEST)
}

/// Roughly the probability of the less likely state, by a polynomial in `1 - |logit| / 10`.
#[inline(always)]
fn rough_probability<S: Simd>(simd: S, logits: i16x32<S>) -> i16x32<S> {
    let size: u16x32<S> = logits.abs().bitcast();
    let nearness: i16x32<S> = u16x32::splat(simd, 32767).saturating_sub(size).bitcast();
    let square = fraction_product(nearness, nearness);
    let fourth = fraction_product(square, square);
    let eighth = fraction_product(fourth, fourth);
    let [low, middle, high] = [i16x32::splat(simd, 569), i16x32::splat(simd, 22047), i16x32::splat(simd, 6257)];
    fraction_product(square, low) + fraction_product(eighth, middle - fraction_product(eighth, high))
}

/// A unit takes its less likely state if its random number lies below that state's probability.
#[inline(always)]
fn draw_tile<S: Simd>(simd: S, scaled: [f32x16<S>; 4], key: Key, logit: impl Fn(usize) -> f32) -> u64 {
    let (mut states, mut distances) = ([i16x32::splat(simd, 0); 2], [u16x32::splat(simd, 0); 2]);
    let randoms = [random_shorts(simd, key, 0) >> 1, random_shorts(simd, key, 1) >> 1];
    for half in 0..2 {
        let logits = scaled[2 * half].to_int::<i32x16<S>>().saturating_narrow(scaled[2 * half + 1].to_int());
        let excess = randoms[half].bitcast::<i16x32<S>>() - rough_probability(simd, logits);
        // The sign is set where the unit is off.
        (states[half], distances[half]) = (logits ^ excess, excess.abs().bitcast());
    }
    let mut word = !states[0].saturating_narrow(states[1]).simd_lt(0).to_bitmask();
    let (low, high) = distances[0].min(distances[1]).split();
    if low.min(high).simd_lt(MARGIN).any_true() {
        let mut open = distances[0].saturating_narrow(distances[1]).simd_lt(MARGIN as u8).to_bitmask();
        let randoms = [randoms[0].to_array(), randoms[1].to_array()];
        while open != 0 {
            let unit = open.trailing_zeros() as usize;
            let is_on = settle(logit(unit), randoms.as_flattened()[unit], key.at(unit as u64));
            word = word & !(1 << unit) | u64::from(is_on) << unit;
            open &= open - 1;
        }
    }
    word
}

#[inline(always)]
fn settle(logit: f32, random: u16, key: Key) -> bool {
    let uniform = f32::from(random) + ((key.bits() >> 40) as f32 + 0.5) / (1 << 24) as f32;
    (uniform * (1.0 + exp(logit.abs())) < CERTAIN) == (logit * LOGIT_SCALE <= -1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{SIDE, blocks::tests::random_tile};

    fn sigmoid(logit: f64) -> f64 {
        1.0 / (1.0 + (-logit).exp())
    }

    #[test]
    fn the_rough_probability_of_every_logit_lies_within_the_margin() {
        for kernels in Kernels::all() {
            for first in (i16::MIN..i16::MAX).step_by(32) {
                let logits: [i16; 32] = std::array::from_fn(|lane| first + lane as i16);
                let rough =
                    dispatch!(kernels.0, simd => rough_probability(simd, i16x32::load_array(simd, logits)).to_array());
                for (logit, rough) in logits.into_iter().zip(rough) {
                    // Scaling rounds towards zero, and the ends of the range stand for all that lies beyond them.
                    let size = f64::from(logit).abs();
                    for size in [size, if size < 32767.0 { size + 1.0 } else { f64::INFINITY }] {
                        let exact = f64::from(CERTAIN) * sigmoid(-size / f64::from(LOGIT_SCALE));
                        assert!((f64::from(rough) - exact).abs() < f64::from(MARGIN - 1), "{logit}: {rough}, {exact}");
                    }
                }
            }
        }
    }

    /// The rough probability alone would be tens of standard errors out in the tails.
    #[test]
    fn draws_are_on_as_often_as_the_sigmoid_says_even_in_its_tails() {
        const ROWS: u64 = 1_000_000;
        let (step, bias, offset) = (1.0 / 512.0, random_tile(Key::new(0), 2.0), random_tile(Key::new(1), 1.0));
        let sums = ShortTile(std::array::from_fn(|unit| 300 * (unit as i16 - 32)));
        let logits = Tile(std::array::from_fn(|unit| bias.0[unit] + step * f32::from(sums.0[unit])));
        let (ids, sums, reals) = (Vec::from_iter(0..1000), vec![sums; 1000], vec![logits; 1000]);
        for kernels in Kernels::all() {
            for input in [Logits::Sums { sums: &sums, step, bias: &bias }, Logits::Reals(&reals)] {
                let (mut counts, mut words) = ([0.0; SIDE], [0; 1000]);
                for round in 0..ROWS / 1000 {
                    kernels.draw(input, 0.5, &offset, Key::new(round), &ids, &mut words);
                    for (unit, count) in counts.iter_mut().enumerate() {
                        *count += words.iter().map(|word| word >> unit & 1).sum::<u64>() as f64;
                    }
                }
                for (unit, count) in counts.into_iter().enumerate() {
                    let p = sigmoid(f64::from(offset.0[unit] + 0.5 * logits.0[unit]));
                    assert!(
                        (count - p * ROWS as f64).abs() < 4.5 * (p * (1.0 - p) * ROWS as f64).sqrt(),
                        "unit {unit}"
                    );
                }
            }
        }
    }

    #[test]
    fn saturated_logits_draw_with_certainty() {
        let logits = Tile(std::array::from_fn(|unit| if unit < 32 { 1e30 } else { -1e30 }));
        let sums = Logits::Sums { sums: &[ShortTile([i16::MAX; SIDE]); 100], step: 1.0 / 128.0, bias: &logits };
        for input in [sums, Logits::Reals(&[logits; 100])] {
            let mut words = [0; 100];
            Kernels::detect().draw(input, 1.0, &Tile::ZERO, Key::new(0), &Vec::from_iter(0..100), &mut words);
            assert_eq!(words, [u64::from(u32::MAX); 100]);
        }
    }
}
