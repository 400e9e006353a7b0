//! Draws of one categorical column for up to 64 rows at once, with a row to each lane.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::{Kernels, Key, Tile, logistic::exp_of_minus};

impl Kernels {
    /// Draws a category for each row, from `key.at(ids[row])`. `logits[c].0[row]` is that row's logit of
    /// category `c`, and is overwritten. Bit `row` of `words[c]` is set if that category was drawn.
    pub fn draw_categories(self, logits: &mut [Tile], key: Key, ids: &[u64], words: &mut [u64]) {
        let (mut shares, rows) = (Tile::ZERO, ids.len());
        for (share, &row) in shares.0.iter_mut().zip(ids) {
            *share = ((key.at(row).bits() >> 41) as f32 + 0.5) / (1 << 23) as f32;
        }
        words.fill(0);
        dispatch!(self.0, simd => for quarter in 0..rows.div_ceil(16) {
            draw_quarter(simd, logits, &shares, quarter, words);
        });
        words.iter_mut().for_each(|word| *word &= u64::MAX >> (64 - rows));
    }
}

#[inline(always)]
fn draw_quarter<S: Simd>(simd: S, logits: &mut [Tile], shares: &Tile, quarter: usize, words: &mut [u64]) {
    let mut highest = f32x16::splat(simd, f32::MIN);
    for tile in &*logits {
        highest = highest.max(f32x16::load_array_ref(simd, &tile.0.as_chunks().0[quarter]));
    }
    let mut total = f32x16::splat(simd, 0.0);
    for tile in &mut *logits {
        let own = &mut tile.0.as_chunks_mut().0[quarter];
        total += exp_of_minus(highest - f32x16::load_array_ref(simd, own));
        total.store_array(own);
    }
    let point = total * f32x16::load_array_ref(simd, &shares.0.as_chunks().0[quarter]);
    let mut undrawn = 0xffff;
    for (tile, word) in logits.iter().zip(&mut *words) {
        let short = f32x16::load_array_ref(simd, &tile.0.as_chunks().0[quarter]).simd_lt(point).to_bitmask();
        *word |= (undrawn & !short) << (16 * quarter);
        undrawn &= short;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_draws_one_category_with_its_own_probabilities_however_large_the_logits() {
        const DRAWS: u64 = 20_000;
        let share = |row: usize, category: usize| [0.1f32, 0.6, 0.3][(row + category) % 3];
        for kernels in Kernels::all() {
            let mut counts = [[0.0; 3]; 37];
            for draw in 0..DRAWS {
                let tile = |category| Tile(std::array::from_fn(|row| share(row, category).ln() + 30.0 * row as f32));
                let mut words = [u64::MAX; 3];
                kernels.draw_categories(&mut [0, 1, 2].map(tile), Key::new(draw), &Vec::from_iter(5..42), &mut words);
                assert_eq!(words.iter().sum::<u64>(), (1 << 37) - 1);
                for (row, counts) in counts.iter_mut().enumerate() {
                    counts.iter_mut().zip(words).for_each(|(count, word)| *count += (word >> row & 1) as f32);
                }
            }
            for (row, category) in (0..37).flat_map(|row| [0, 1, 2].map(|category| (row, category))) {
                let expected = share(row, category) * DRAWS as f32;
                assert!((counts[row][category] - expected).abs() < 4.5 * expected.sqrt(), "row {row}");
            }
        }
    }
}
