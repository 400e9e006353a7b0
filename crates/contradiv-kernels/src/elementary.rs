//! Functions of one number with no branch and no call, so that loops over them vectorise, and sums that do too.

use std::f32::consts::{LN_2, LOG2_E, PI};

/// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits of the sum.
pub(crate) const ROUNDER: f32 = 12_582_912.0;
/// 2^r for |r| <= 1/2, interpolated at Chebyshev nodes, highest power first.
pub(crate) const POWER_OF_TWO: [f32; 7] =
    [0.000_154_531_63, 0.001_339_086_3, 0.009_618_083, 0.055_503_57, 0.240_226_5, LN_2, 1.0];
/// Exponents saturate here, far beyond what f32 resolves next to 1 and well short of slow subnormal numbers.
pub(crate) const EXPONENT_LIMIT: f32 = 40.0;
const LANES: usize = 8;

#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    let mut value = coefficients[0];
    for coefficient in &coefficients[1..] {
        value = value * x + coefficient;
    }
    value
}

/// `exp(x)`, with `x` held between -40 and 40, to a relative error of about 1e-7 times `1 + |x|`.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let exponent = x.clamp(-EXPONENT_LIMIT, EXPONENT_LIMIT) * LOG2_E;
    let rounded = exponent + ROUNDER;
    let power = polynomial(POWER_OF_TWO, exponent - (rounded - ROUNDER));
    f32::from_bits(power.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// `ln(x)` for a positive normal number, to a relative error of about 2e-7. Infinity and NaN give NaN.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    const ROOT_OF_A_HALF: i32 = 0x3f35_04f3;
    let whole = (x.to_bits() as i32).wrapping_sub(ROOT_OF_A_HALF) >> 23;
    let near_one = f32::from_bits((x.to_bits() as i32).wrapping_sub(whole << 23) as u32);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series = polynomial([2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0], ratio * ratio);
    whole as f32 * LN_2 + ratio * series + 0.0 * x
}

/// The log of a standard normal's mass beyond `x` over its density at `x`, to about 3e-7 times `1 + x^2`.
#[inline(always)]
pub fn log_mills_ratio(x: f32) -> f32 {
    // `ln(ratio / t)` in `2 t - 1`, where `t = 3 / (3 + |x|)`, interpolated at Chebyshev nodes.
    const SERIES: [f32; 11] = [
        0.000097152144,
        0.00024805564,
        -0.00070600485,
        -0.0015182223,
        0.0033413128,
        0.0067908545,
        -0.0149756735,
        -0.041909847,
        0.07147327,
        0.69859105,
        -0.49564052,
    ];
    let t = 3.0 / (3.0 + x.abs());
    let (above, half_square) = (ln(t) + polynomial(SERIES, 2.0 * t - 1.0), 0.5 * x * x);
    let below = half_square + ln((2.0 * PI).sqrt() - exp(above - half_square));
    if x < 0.0 { below } else { above }
}

/// The sine and cosine of a share of a turn from -1/2 to 1/2, by way of the half angle.
#[inline(always)]
pub(crate) fn sin_cos_of_turn(turn: f32) -> (f32, f32) {
    const SINE: [f32; 6] = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    const COSINE: [f32; 6] = [-1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    let half = PI * turn;
    let (sine, cosine) = (half * polynomial(SINE, half * half), polynomial(COSINE, half * half));
    (2.0 * sine * cosine, 1.0 - 2.0 * sine * sine)
}

/// The sum of the values, in f64.
#[inline(always)]
pub fn sum(values: &[f32]) -> f64 {
    let ((chunks, rest), mut sums) = (values.as_chunks::<LANES>(), [0.0; LANES]);
    for chunk in chunks {
        (0..LANES).for_each(|lane| sums[lane] += f64::from(chunk[lane]));
    }
    sums.iter().sum::<f64>() + rest.iter().map(|&value| f64::from(value)).sum::<f64>()
}

/// The dot product of two slices of one length.
#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in lefts.iter().zip(rights) {
        (0..LANES).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    sums.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}

/// Adds `scale * values` to `totals`.
#[inline(always)]
pub fn add_scaled(totals: &mut [f32], scale: f32, values: &[f32]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += scale * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_is_as_accurate_as_it_says() {
        for x in (-3900..3900).map(|step| step as f32 / 100.0 + 0.003) {
            let (power, wide) = (x.exp(), f64::from(x));
            assert!((f64::from(exp(x)) / wide.exp() - 1.0).abs() < 2e-7 * (1.0 + wide.abs()), "exp {x}");
            assert!((f64::from(ln(power)) / f64::from(power).ln() - 1.0).abs() < 3e-7, "ln {power}");
            let ((sine, cosine), angle) = (sin_cos_of_turn(x / 78.0), 2.0 * PI * x / 78.0);
            assert!((sine - angle.sin()).abs() < 2e-6 && (cosine - angle.cos()).abs() < 2e-6, "turn {x}");
        }
        assert!(ln(f32::NAN).is_nan() && ln(f32::INFINITY).is_nan());
    }
}
