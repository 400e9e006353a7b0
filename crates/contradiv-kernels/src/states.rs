//! Telling a tile's values apart: bits from numbers, and counts that are surely zero from the others.

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use crate::{Kernels, Tile, logistic::exp_of_minus};

impl Kernels {
    /// Of up to 64 values, returns those among `bit_units` that are 1, and those that are NaN. The others go to `numbers`, in
    /// which these become 0.
    pub fn split_states(self, values: &[f32], bit_units: u64, numbers: Option<&mut Tile>) -> (u64, u64) {
        dispatch!(self.0, simd => {
            let mut tile = Tile::ZERO;
            match values.first_chunk() {
                Some(whole) => tile.0 = *whole,
                None => tile.0[..values.len()].copy_from_slice(values),
            }
            let (mut quarters, mut ones, mut present) = (tile.load(simd), 0, 0);
            for (quarter, values) in quarters.into_iter().enumerate() {
                ones |= values.simd_eq(1.0).to_bitmask() << (16 * quarter);
                present |= values.simd_eq(values).to_bitmask() << (16 * quarter);
            }
            ones &= bit_units;
            if let Some(numbers) = numbers {
                for (quarter, values) in quarters.iter_mut().enumerate() {
                    let kept = mask32x16::from_bitmask(simd, (present & !ones) >> (16 * quarter) & 0xffff);
                    *values = kept.select(*values, f32x16::splat(simd, 0.0));
                }
                numbers.store(quarters);
            }
            (ones, !present)
        })
    }

    /// The Poisson counts that their uniform numbers may make positive. A count is 0 with probability above `1 - rate`.
    pub fn may_count(self, log_rates: &Tile, uniforms: &Tile) -> u64 {
        dispatch!(self.0, simd => {
            let (log_rates, uniforms, mut open) = (log_rates.load(simd), uniforms.load(simd), 0);
            for quarter in 0..4 {
                open |= (uniforms[quarter] + exp_of_minus(-log_rates[quarter])).simd_ge(1.0).to_bitmask() << (16 * quarter);
            }
            open
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Key, SIDE, blocks::tests::random_tile};

    fn mask(holds: impl Fn(usize) -> bool) -> u64 {
        (0..SIDE).map(|unit| u64::from(holds(unit)) << unit).sum()
    }

    #[test]
    fn states_split_into_ones_gaps_and_numbers() {
        let bit_units = Key::new(0).bits();
        for (kernels, count) in Kernels::all().into_iter().flat_map(|kernels| [(kernels, 37), (kernels, SIDE)]) {
            let values: Vec<f32> =
                (0..count).map(|unit| [1.0, 0.0, f32::NAN, 0.25, 1.0, 3.0, -2.0][unit % 7]).collect();
            let (mut numbers, value) = (Tile([9.0; SIDE]), |unit: usize| values.get(unit).copied().unwrap_or(0.0));
            let (ones, gaps) = kernels.split_states(&values, bit_units, Some(&mut numbers));
            assert_eq!((ones, gaps), (mask(|unit| value(unit) == 1.0) & bit_units, mask(|unit| value(unit).is_nan())));
            assert_eq!(
                numbers.0,
                std::array::from_fn(|unit| if (ones | gaps) >> unit & 1 == 1 { 0.0 } else { value(unit) })
            );
        }
    }

    #[test]
    fn only_counts_that_are_surely_zero_are_passed_over() {
        for kernels in Kernels::all() {
            let (log_rates, uniforms) = (random_tile(Key::new(0), 3.0), kernels.uniforms(Key::new(1)));
            let expected = mask(|unit| uniforms.0[unit] >= 1.0 - log_rates.0[unit].exp());
            assert_eq!(kernels.may_count(&log_rates, &uniforms), expected);
        }
    }
}
