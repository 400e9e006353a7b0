//! The update of one block of weights. Each slot's gradient goes from registers straight into its step.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::{Gradient, Kernels, OptimizerMoments, Rule, SIDE, Step, Tile, step::ascend};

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

/// A step for a tile of units, whose L1 penalties may differ.
#[derive(Clone, Copy, Debug)]
pub struct Penalized {
    step: Step,
    corrections: [f32; 2],
    l1: Option<Tile>,
}

impl Penalized {
    /// Each unit's L1 penalty is the step's, and `sparsity` times the mean size of the unit's `weights`.
    pub fn new(kernels: Kernels, step: Step, sparsity: f32, weights: &[Tile]) -> Self {
        let mut l1 = Tile([step.l1; SIDE]);
        if sparsity != 0.0 {
            dispatch!(kernels.0, simd => {
                let mut sizes = [f32x16::splat(simd, 0.0); 4];
                for tile in weights {
                    for (size, values) in sizes.iter_mut().zip(tile.load(simd)) {
                        *size += values.abs();
                    }
                }
                for size in &mut sizes {
                    *size = size.mul_add(sparsity / weights.len() as f32, step.l1);
                }
                l1.store(sizes);
            });
        }
        Self { step, corrections: step.corrections(), l1: (step.l1 != 0.0 || sparsity != 0.0).then_some(l1) }
    }
}

impl Kernels {
    /// Moves the weights of a word's slots by one step.
    pub fn update_block(
        self,
        gradient: Gradient<'_>,
        step: &Penalized,
        weights: &mut [Tile],
        moments: OptimizerMoments<'_>,
        centering: Centering<'_>,
    ) {
        if step.l1.is_some() {
            dispatch!(self.0, simd => update::<_, true, false>(simd, gradient, step, weights, moments, centering));
        } else if step.step.rule == Rule::Sgd && step.step.l2 == 0.0 {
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
    &Penalized { step, corrections, l1 }: &Penalized,
    weights: &mut [Tile],
    moments: OptimizerMoments<'_>,
    centering: Centering<'_>,
) {
    let (l1, mut unit_shifts) = (l1.unwrap_or(Tile::ZERO), centering.unit_shifts.load(simd));
    let (mut firsts, mut seconds) = (moments.first.chunks_exact_mut(SIDE), moments.second.chunks_exact_mut(SIDE));
    for (slot, weights) in (0..SIDE).zip(weights) {
        let mean = centering.slot_means.0[slot];
        let slopes = gradient.of(simd, slot, mean, if PLAIN { step.rate } else { 1.0 });
        let change = if PLAIN {
            let [a, b, c, d] = weights.load(simd);
            weights.store([a + slopes[0], b + slopes[1], c + slopes[2], d + slopes[3]]);
            slopes
        } else {
            let mut change = Tile::ZERO;
            change.store(slopes);
            let moments = OptimizerMoments {
                first: firsts.next().unwrap_or_default(),
                second: seconds.next().unwrap_or_default(),
            };
            ascend::<SHRINK>(step, corrections, |unit| l1.0[unit], &mut weights.0, &mut change.0, moments);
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
        Activities, Key,
        blocks::tests::{random_block, random_tile},
    };

    #[test]
    fn an_update_equals_scalar_sums_on_every_instruction_set() {
        let key = Key::new(0);
        let [before, slopes] = [0, 1].map(|index| random_block(key.at(index)));
        let [slot_means, unit_means] = [4, 5].map(|index| random_tile(key.at(index), 1.0));
        let step = Step { rule: Rule::Sgd, rate: 0.5, l1: 0.0, l2: 0.0 };
        for (kernels, sparsity) in Kernels::all().into_iter().flat_map(|kernels| [(kernels, 0.0), (kernels, 0.4)]) {
            let change = |slot: usize, unit: usize| {
                let l1 = sparsity * before.iter().map(|tile| tile.0[unit].abs()).sum::<f32>() / SIDE as f32;
                let moved = before[slot].0[unit] + step.rate * slopes[slot].0[unit];
                moved.signum() * (moved.abs() - step.rate * l1).max(0.0) - before[slot].0[unit]
            };
            let (mut weights, mut slot_shifts, mut unit_shifts) = (before, Tile::ZERO, Tile::ZERO);
            let centering = Centering {
                slot_means: &slot_means,
                unit_means: &unit_means,
                slot_shifts: &mut slot_shifts,
                unit_shifts: &mut unit_shifts,
            };
            let activities = Activities::Exact(&[]);
            let gradient = Gradient { activities, total: &Tile::ZERO, anchor: 0, flips: &[], summed: Some(&slopes) };
            let step = Penalized::new(kernels, step, sparsity, &before);
            kernels.update_block(gradient, &step, &mut weights, OptimizerMoments::default(), centering);
            for i in 0..SIDE {
                let sum = |term: &dyn Fn(usize) -> f32| (0..SIDE).map(term).sum::<f32>();
                assert!((0..SIDE).all(|j| (weights[i].0[j] - before[i].0[j] - change(i, j)).abs() < 1e-6));
                assert!((slot_shifts.0[i] - sum(&|j| change(i, j) * unit_means.0[j])).abs() < 1e-4);
                assert!((unit_shifts.0[i] - sum(&|j| change(j, i) * slot_means.0[j])).abs() < 1e-4);
            }
        }
    }
}
