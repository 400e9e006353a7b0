//! The sigmoid and the softplus, both from one vector exponential.

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};

use crate::{
    Kernels, SIDE, Tile,
    elementary::{EXPONENT_LIMIT, POWER_OF_TWO, ROUNDER},
};

/// Up to this share of beta, a short series gives a unit's rise to 2e-9, whatever its logit.
const SMALL_RISE: f64 = 0.01;

impl Kernels {
    /// Replaces each logit by its sigmoid.
    pub fn sigmoid(self, logits: &mut [f32]) {
        dispatch!(self.0, simd => sigmoid(simd, logits));
    }

    /// The sum of `ln(1 + exp(beta * logit))`, for `beta >= 0`.
    pub fn softplus_sum(self, logits: &[f32], beta: f32) -> f64 {
        dispatch!(self.0, simd => softplus_sum(simd, logits, beta))
    }

    /// Adds to `totals[i]` the rise of the softplus sum over `logits[i]`, as beta goes from `from` to `to`.
    pub fn add_softplus_rise(self, logits: &[Tile], from: f32, to: f32, totals: &mut [f64]) {
        let rise = f64::from(to) - f64::from(from);
        if rise.abs() < SMALL_RISE * f64::from(from) {
            dispatch!(self.0, simd => add_small_softplus_rise(simd, logits, from, rise, totals));
        } else {
            dispatch!(self.0, simd => add_softplus_rise(simd, logits, from, to, totals));
        }
    }
}

/// [`exp`](crate::elementary::exp) of `-x`, with fused multiplications.
#[inline(always)]
pub(crate) fn exp_of_minus<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let exponent = x.max(-EXPONENT_LIMIT).min(EXPONENT_LIMIT) * -std::f32::consts::LOG2_E;
    let rounded = exponent + ROUNDER;
    let rest = exponent - (rounded - ROUNDER);
    let mut power = f32x16::splat(x.simd, POWER_OF_TWO[0]);
    for &coefficient in &POWER_OF_TWO[1..] {
        power = power.mul_add(rest, coefficient);
    }
    let (power, whole): (u32x16<S>, u32x16<S>) = (power.bitcast(), rounded.bitcast());
    (power + (whole << 23)).bitcast()
}

#[inline(always)]
fn sigmoid<S: Simd>(simd: S, logits: &mut [f32]) {
    let one = f32x16::splat(simd, 1.0);
    let (vectors, rest) = logits.as_chunks_mut::<16>();
    for vector in vectors {
        (one / (exp_of_minus(f32x16::load_array_ref(simd, vector)) + one)).store_array(vector);
    }
    if !rest.is_empty() {
        let mut padded = [0.0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        let probabilities = one / (exp_of_minus(f32x16::load_array(simd, padded)) + one);
        rest.copy_from_slice(&probabilities.as_slice()[..rest.len()]);
    }
}

/// The sum of `max(x, 0)` over a tile: the part of the softplus that is linear in beta.
#[inline(always)]
fn ramp_sum<S: Simd>(simd: S, logits: &Tile) -> f64 {
    let [a, b, c, d] = logits.load(simd);
    f64::from(((a.max(0.0) + b.max(0.0)) + (c.max(0.0) + d.max(0.0))).reduce_sum())
}

/// The product of `1 + exp(-beta |x|)` over a tile. It is at most 2^64, so one logarithm serves 64 units.
#[inline(always)]
fn bend_product<S: Simd>(simd: S, logits: &Tile, beta: f32) -> f64 {
    let mut product = f32x16::splat(simd, 1.0);
    for quarter in logits.load(simd) {
        product = product.mul_add(exp_of_minus(quarter.abs() * beta), product);
    }
    f64::from(product.reduce_product())
}

#[inline(always)]
fn softplus_sum<S: Simd>(simd: S, logits: &[f32], beta: f32) -> f64 {
    let mut total = 0.0;
    for chunk in logits.chunks(SIDE) {
        let mut tile = Tile::ZERO;
        tile.0[..chunk.len()].copy_from_slice(chunk);
        // Each padding zero doubles the product.
        let padding = (1u64 << (SIDE - chunk.len())) as f64;
        total += f64::from(beta) * ramp_sum(simd, &tile) + (bend_product(simd, &tile, beta) / padding).ln();
    }
    total
}

#[inline(always)]
fn add_softplus_rise<S: Simd>(simd: S, logits: &[Tile], from: f32, to: f32, totals: &mut [f64]) {
    let rise = f64::from(to) - f64::from(from);
    for (tile, total) in logits.iter().zip(totals) {
        *total += rise * ramp_sum(simd, tile) + (bend_product(simd, tile, to) / bend_product(simd, tile, from)).ln();
    }
}

/// By three terms of Taylor's series, which need one exponential and no logarithm.
#[inline(always)]
fn add_small_softplus_rise<S: Simd>(simd: S, logits: &[Tile], from: f32, rise: f64, totals: &mut [f64]) {
    let (one, small) = (f32x16::splat(simd, 1.0), rise as f32);
    for (tile, total) in logits.iter().zip(totals) {
        let mut sum = f32x16::splat(simd, 0.0);
        for logits in tile.load(simd) {
            let on = one / (exp_of_minus(logits * from) + one);
            let (change, variance) = (logits * small, on * (one - on));
            let bend = change.mul_add(on.mul_add(-1.0 / 3.0, 1.0 / 6.0), 0.5) * change;
            sum = logits.mul_add(variance.mul_add(bend, on), sum);
        }
        *total += rise * f64::from(sum.reduce_sum());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_tile, seeded},
    };
    use proptest::{collection::vec, prelude::*};

    fn exact_sigmoid(logit: f32) -> f64 {
        1.0 / (1.0 + f64::from(-logit).exp())
    }

    fn exact_softplus_sum(logits: &[f32], beta: f32) -> f64 {
        logits.iter().map(|&x| f64::from(x) * f64::from(beta)).map(|x| x.max(0.0) + (-x.abs()).exp().ln_1p()).sum()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sigmoid_is_accurate_in_both_tails(logits in vec(-39f32..39.0, 0..100)) {
            for kernels in Kernels::all() {
                let mut probabilities = logits.clone();
                kernels.sigmoid(&mut probabilities);
                for (&logit, probability) in logits.iter().zip(probabilities) {
                    let error = f64::from(probability) / exact_sigmoid(logit) - 1.0;
                    prop_assert!(error.abs() < 2e-7 * (1.0 + f64::from(logit.abs())), "{logit}: {error}");
                }
            }
        }

        #[test]
        fn softplus_sums_equal_scalar_sums(logits in vec(-1f32..1.0, 0..200), scale in 0f32..7.0, beta in 0f32..1.0) {
            let logits: Vec<f32> = logits.iter().map(|logit| logit * scale.exp()).collect();
            let expected = exact_softplus_sum(&logits, beta);
            for kernels in Kernels::all() {
                prop_assert!((kernels.softplus_sum(&logits, beta) - expected).abs() <= 1e-6 + 2e-7 * expected);
            }
        }

        #[test]
        fn softplus_rises_agree_on_both_sides_of_the_series_limit(seed: u64, from in 0.01f32..1.0, share in -0.02f32..0.02) {
            let (tile, to) = (random_tile(Key::new(seed), 8.0 / from), from * (1.0 + share));
            let expected = exact_softplus_sum(&tile.0, to) - exact_softplus_sum(&tile.0, from);
            for kernels in Kernels::all() {
                let mut total = [0.0];
                kernels.add_softplus_rise(&[tile], from, to, &mut total);
                prop_assert!((total[0] - expected).abs() < 3e-6, "{} against {expected}", total[0]);
            }
        }

        #[test]
        fn small_softplus_rises_survive_huge_logits(seed: u64, scale in 0f32..7.0, from in 0f32..1.0) {
            let (tile, to) = (random_tile(Key::new(seed), scale.exp()), from + 1e-4);
            let expected = exact_softplus_sum(&tile.0, to) - exact_softplus_sum(&tile.0, from);
            for kernels in Kernels::all() {
                let mut total = [0.0];
                kernels.add_softplus_rise(&[tile], from, to, &mut total);
                prop_assert!((total[0] - expected).abs() < 3e-6, "{} against {expected}", total[0]);
            }
        }
    }
}
