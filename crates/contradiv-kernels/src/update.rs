//! The update of one block of an RBM's weights. Each slot's gradient goes from registers straight into its step.

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use crate::{BitBlock, Kernels, OptimizerMoments, Rule, SIDE, Step, Tile, TileBlock, step::ascend};

/// The sum over rows of `(slot - mean) * activity`, for a word of slots and a tile of hidden units.
#[derive(Clone, Copy, Debug)]
pub struct Gradient<'a> {
    /// A tile for each row, weighted and centred.
    pub activities: &'a [TileBlock],
    /// Their sum.
    pub total: &'a Tile,
    /// The slots that are on in the state from which flips count.
    pub anchor: u64,
    /// For each block of activities and each slot, the rows in which it differs from the anchor.
    pub flips: &'a [BitBlock],
}

/// The means that centring subtracts, and what it then takes from the biases.
#[derive(Debug)]
pub struct Centering<'a> {
    /// One for each slot.
    pub slot_means: &'a Tile,
    /// One for each hidden unit.
    pub unit_means: &'a Tile,
    /// Is set to each slot's changes times the units' means.
    pub slot_shifts: &'a mut Tile,
    /// Gains each unit's changes times the slots' means.
    pub unit_shifts: &'a mut Tile,
}

impl Kernels {
    /// Adds each row's weight to the sums of the slots in which its word differs from the anchor.
    pub fn add_where_flipped(self, words: &[u64], anchor: u64, weights: &[f32], sums: &mut Tile) {
        dispatch!(self.0, simd => {
        let mut totals = sums.load(simd);
        for (word, &weight) in words.iter().zip(weights) {
        for (quarter, total) in totals.iter_mut().enumerate() {
        *total = mask32x16::from_bitmask(simd, (word ^ anchor) >> (16 * quarter) & 0xffff).select(*total + weight, *total);
        }
        }
        sums.store(totals);
        });
    }

    /// Moves the first `slots` tiles of the weights by one step. Rows are added one by one, in order.
    pub fn update_block(
        self,
        gradient: Gradient<'_>,
        step: Step,
        slots: usize,
        weights: &mut TileBlock,
        moments: OptimizerMoments<'_>,
        centering: Centering<'_>,
    ) {
        let weights = &mut weights[..slots];
        if step.l1 != 0.0 {
            dispatch!(self.0, simd => update::<_, true, false>(simd, gradient, step, weights, moments, centering));
        } else if step.rule == Rule::Sgd && step.l2 == 0.0 {
            dispatch!(self.0, simd => update::<_, false, true>(simd, gradient, step, weights, moments, centering));
        } else {
            dispatch!(self.0, simd => update::<_, false, false>(simd, gradient, step, weights, moments, centering));
        }
    }
}

/// A `PLAIN` step is the rate times the gradient, so the rate joins the gradient's own factors.
#[inline(always)]
fn update<S: Simd, const SHRINK: bool, const PLAIN: bool>(
    simd: S,
    gradient: Gradient<'_>,
    step: Step,
    weights: &mut [Tile],
    moments: OptimizerMoments<'_>,
    centering: Centering<'_>,
) {
    let (corrections, mut unit_shifts) = (step.corrections(), centering.unit_shifts.load(simd));
    let (mut firsts, mut seconds) = (moments.first.chunks_exact_mut(SIDE), moments.second.chunks_exact_mut(SIDE));
    for (slot, weights) in (0..SIDE).zip(weights) {
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        for (activities, flips) in gradient.activities.iter().zip(gradient.flips) {
            let mut rows = flips[slot];
            while rows != 0 {
                let tile = activities[rows.trailing_zeros() as usize].load(simd);
                for quarter in 0..4 {
                    sums[quarter] += tile[quarter];
                }
                rows &= rows - 1;
            }
        }
        let (anchor, mean, total) =
            ((gradient.anchor >> slot & 1) as f32, centering.slot_means.0[slot], gradient.total.load(simd));
        let rate = if PLAIN { step.rate } else { 1.0 };
        for quarter in 0..4 {
            sums[quarter] =
                sums[quarter].mul_add(rate * (1.0 - 2.0 * anchor), total[quarter] * (rate * (anchor - mean)));
        }
        let change = if PLAIN {
            let [a, b, c, d] = weights.load(simd);
            weights.store([a + sums[0], b + sums[1], c + sums[2], d + sums[3]]);
            sums
        } else {
            let mut change = Tile::ZERO;
            change.store(sums);
            let moments = OptimizerMoments {
                first: firsts.next().unwrap_or_default(),
                second: seconds.next().unwrap_or_default(),
            };
            ascend::<SHRINK>(step, corrections, &mut weights.0, &mut change.0, moments);
            change.load(simd)
        };
        let (unit_means, mut products) = (centering.unit_means.load(simd), f32x16::splat(simd, 0.0));
        for quarter in 0..4 {
            unit_shifts[quarter] = change[quarter].mul_add(mean, unit_shifts[quarter]);
            products = change[quarter].mul_add(unit_means[quarter], products);
        }
        centering.slot_shifts.0[slot] = products.reduce_sum();
    }
    centering.unit_shifts.store(unit_shifts);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_block, random_tile},
    };

    #[test]
    fn an_update_equals_scalar_sums_on_every_instruction_set() {
        let key = Key::new(0);
        let activities = [0, 1].map(|term| random_block(key.at(term)));
        let flips: [BitBlock; 2] = [2, 3].map(|term| std::array::from_fn(|slot| key.at(term).at(slot as u64).bits()));
        let [slot_means, unit_means] = [4, 5].map(|index| random_tile(key.at(index), 1.0));
        let (anchor, rows) = (key.at(6).bits(), activities.as_flattened());
        let total = Tile(std::array::from_fn(|unit| rows.iter().map(|row| row.0[unit]).sum()));
        let expected = |slot: usize, unit: usize| -> f32 {
            let value = |row: usize| ((flips[row / SIDE][slot] >> (row % SIDE) ^ anchor >> slot) & 1) as f32;
            (0..2 * SIDE).map(|row| (value(row) - slot_means.0[slot]) * rows[row].0[unit]).sum()
        };
        for kernels in Kernels::all() {
            let (mut weights, mut slot_shifts, mut unit_shifts) = ([Tile::ZERO; SIDE], Tile::ZERO, Tile::ZERO);
            let centering = Centering {
                slot_means: &slot_means,
                unit_means: &unit_means,
                slot_shifts: &mut slot_shifts,
                unit_shifts: &mut unit_shifts,
            };
            let gradient = Gradient { activities: &activities, total: &total, anchor, flips: &flips };
            kernels.update_block(
                gradient,
                Step { rule: Rule::Sgd, rate: 1.0, l1: 0.0, l2: 0.0 },
                SIDE,
                &mut weights,
                OptimizerMoments::default(),
                centering,
            );
            for (i, weights) in weights.iter().enumerate() {
                assert!((0..SIDE).all(|j| (weights.0[j] - expected(i, j)).abs() < 1e-4));
                assert!(
                    (slot_shifts.0[i] - (0..SIDE).map(|j| expected(i, j) * unit_means.0[j]).sum::<f32>()).abs() < 1e-3
                );
                assert!(
                    (unit_shifts.0[i] - (0..SIDE).map(|j| expected(j, i) * slot_means.0[j]).sum::<f32>()).abs() < 1e-3
                );
            }
        }
    }
}
