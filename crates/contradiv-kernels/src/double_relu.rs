//! Double rectified linear units: their integrals, moments and draws, with no branch.
//!
//! A unit's density is `exp(h input - gap |h| - (h / width)^2 / 2)`, where the width is `exp(skew)` above zero and
//! `exp(-skew)` below. On each side `|h| / width` is a standard normal beyond an *edge*, less that edge.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};

use crate::{Kernels, Key, SIDE, Tile, logistic::exp_of_minus, random::uniforms};

const ROOT_TAU: f32 = 2.506_628_3;
const LOG_ROOT_TAU: f32 = 0.918_938_5;
/// Mills' ratio at `x >= 0` over `t = 3 / (3 + x)`, in `2 t - 1`, to a relative error of 1e-7.
const MILLS_SERIES: [f32; 10] = [
    -0.000_102_918_32,
    -0.000_106_688_62,
    0.000_858_725_6,
    0.000_780_194_5,
    -0.005_825_618_3,
    -0.008_717_335,
    0.039_491_68,
    0.192_186_85,
    0.425_568_5,
    0.609_180_6,
];
/// With a normal's tail of mass `exp(-s^2 / 2)` beyond `x`, `s - x` is this ratio of polynomials in `1 / s`, to `1e-5 / s`
/// for `s` up to 200.
const QUANTILE_SERIES: [[f32; 6]; 2] = [
    [135_292.98, 232_275.73, 45_369.1, 1_513.077_6, 7.715_809_3, 0.000_965_543_1],
    [45_758.445, 167_470.45, 101_051.42, 11_737.012, 273.945_5, 1.0],
];

/// The gaps and widths of a tile of units.
#[derive(Clone, Debug)]
pub struct DoubleReluShapes {
    gaps: Tile,
    /// Above zero, and below.
    widths: [Tile; 2],
}

/// Sixteen units given their inputs. Arrays have the side above zero, and then that below.
struct Sides<S: Simd> {
    widths: [f32x16<S>; 2],
    edges: [f32x16<S>; 2],
    /// The integral of each side, times `scale`.
    masses: [f32x16<S>; 2],
    /// `exp(-log_size)`, which keeps the masses from overflowing.
    scale: f32x16<S>,
    log_size: f32x16<S>,
}

impl DoubleReluShapes {
    /// Units beyond those given are standard normal.
    pub fn new(gaps: &[f32], skews: &[f32]) -> Self {
        let mut shapes = Self { gaps: Tile::ZERO, widths: [Tile([1.0; SIDE]); 2] };
        shapes.gaps.0[..gaps.len()].copy_from_slice(gaps);
        for (unit, skew) in skews.iter().enumerate() {
            (shapes.widths[0].0[unit], shapes.widths[1].0[unit]) = (skew.exp(), (-skew).exp());
        }
        shapes
    }

    /// Roughly the sum of the units' variances with no input: that of their wider sides, which a negative gap moves apart.
    pub fn variance(&self) -> f64 {
        let of_unit = |unit: usize| {
            let square = self.widths[0].0[unit].max(self.widths[1].0[unit]).powi(2);
            f64::from(square * (1.0 + square * self.gaps.0[unit].min(0.0).powi(2)))
        };
        (0..SIDE).map(of_unit).sum()
    }

    #[inline(always)]
    fn sides<S: Simd>(&self, quarter: usize, inputs: f32x16<S>) -> Sides<S> {
        let simd = inputs.simd;
        let gaps = self.gaps.load(simd)[quarter];
        let widths = [self.widths[0].load(simd)[quarter], self.widths[1].load(simd)[quarter]];
        let edges = [(gaps - inputs) * widths[0], (gaps + inputs) * widths[1]];
        // A side whose peak lies within it has nearly a whole Gaussian's integral, which grows fast.
        let depths = [edges[0].min(0.0), edges[1].min(0.0)];
        let peaks = [depths[0] * depths[0] * 0.5, depths[1] * depths[1] * 0.5];
        let log_size = peaks[0].max(peaks[1]);
        let (scale, lower_peak) = (exp_of_minus(log_size), exp_of_minus((peaks[0] - peaks[1]).abs()) * ROOT_TAU);
        let mut masses = widths;
        for side in 0..2 {
            let near = f32x16::splat(simd, 3.0) / (edges[side].abs() + 3.0);
            let tail = near * polynomial(&MILLS_SERIES, near.mul_add(2.0, -1.0)) * scale;
            let whole = peaks[side].simd_lt(log_size).select(lower_peak, f32x16::splat(simd, ROOT_TAU));
            masses[side] *= edges[side].simd_lt(0.0).select(whole - tail, tail);
        }
        Sides { widths, edges, masses, scale, log_size }
    }
}

impl Kernels {
    /// Replaces each input by the log of its unit's integral at `beta` times that input.
    pub fn double_relu_log_integrals(self, shapes: &DoubleReluShapes, beta: f32, inputs: &mut [Tile]) {
        dispatch!(self.0, simd => for tile in inputs {
            for (quarter, cells) in tile.0.as_chunks_mut().0.iter_mut().enumerate() {
                let sides = shapes.sides(quarter, f32x16::load_array_ref(simd, cells) * beta);
                (ln(sides.masses[0] + sides.masses[1]) + sides.log_size).store_array(cells);
            }
        });
    }

    /// Replaces each input by its unit's mean, and adds each row's weight times the slopes of the log integral in the
    /// gap and in the skew.
    pub fn double_relu_means(
        self,
        shapes: &DoubleReluShapes,
        inputs: &mut [Tile],
        weights: &[f32],
        [by_gap, by_skew]: &mut [Tile; 2],
    ) {
        dispatch!(self.0, simd => for (tile, &weight) in inputs.iter_mut().zip(weights) {
            for (quarter, cells) in tile.0.as_chunks_mut().0.iter_mut().enumerate() {
                let Sides { widths, edges, masses, scale, .. } = shapes.sides(quarter, f32x16::load_array_ref(simd, cells));
                let share = f32x16::splat(simd, 1.0) / (masses[0] + masses[1]);
                let (mut means, mut squares) = (masses, masses);
                for side in 0..2 {
                    let standard = (widths[side] * scale - edges[side] * masses[side]).max(0.0);
                    means[side] = widths[side] * standard * share;
                    squares[side] = (masses[side] - edges[side] * standard) * share;
                }
                (means[0] - means[1]).store_array(cells);
                for (sums, slope) in [(&mut *by_gap, -means[0] - means[1]), (&mut *by_skew, squares[0] - squares[1])] {
                    let sums = &mut sums.0.as_chunks_mut().0[quarter];
                    slope.mul_add(weight, f32x16::load_array_ref(simd, sums)).store_array(sums);
                }
            }
        });
    }

    /// Draws each unit of row `i` at `beta` times its input, from `key.at(ids[i])`, by inverting its distribution.
    pub fn draw_double_relu(
        self,
        shapes: &DoubleReluShapes,
        inputs: &[Tile],
        beta: f32,
        key: Key,
        ids: &[u64],
        states: &mut [Tile],
    ) {
        dispatch!(self.0, simd => for ((inputs, &id), states) in inputs.iter().zip(ids).zip(states) {
            draw(simd, shapes, inputs, beta, key.at(id), states);
        });
    }
}

/// In three short loops, since one long one would leave the processor waiting on each result in turn.
#[inline(always)]
fn draw<S: Simd>(simd: S, shapes: &DoubleReluShapes, inputs: &Tile, beta: f32, key: Key, states: &mut Tile) {
    let (mut widths, one) = (inputs.load(simd), f32x16::splat(simd, 1.0));
    let (mut edges, mut tails, mut offsets) = (widths, widths, widths);
    for quarter in 0..4 {
        let sides = shapes.sides(quarter, inputs.load(simd)[quarter] * beta);
        let [above, below] = sides.masses;
        let is_above = (uniforms(simd, key.at(0), quarter) * (above + below)).simd_lt(above);
        widths[quarter] = is_above.select(sides.widths[0], -sides.widths[1]);
        edges[quarter] = is_above.select(sides.edges[0], sides.edges[1]);
        tails[quarter] = is_above.select(above * sides.widths[1], below * sides.widths[0]);
        offsets[quarter] = (edges[quarter] * edges[quarter] * 0.5 - sides.log_size) + LOG_ROOT_TAU;
    }
    for quarter in 0..4 {
        // Minus the log of the normal's mass beyond the draw, or before it if that is less, and the sign tells which.
        let beyond = offsets[quarter] - ln(tails[quarter] * uniforms(simd, key.at(1), quarter));
        let before = ln((one - exp_of_minus(beyond)).max(f32::EPSILON / 2.0));
        tails[quarter] = beyond.simd_lt(std::f32::consts::LN_2).select(before, beyond);
    }
    for (quarter, states) in states.0.as_chunks_mut().0.iter_mut().enumerate() {
        let root = (tails[quarter].abs() * 2.0).sqrt();
        let inverse = one / root;
        let size = root - polynomial(&QUANTILE_SERIES[0], inverse) / polynomial(&QUANTILE_SERIES[1], inverse);
        ((size.copysign(tails[quarter]) - edges[quarter]).max(0.0) * widths[quarter]).store_array(states);
    }
}

#[inline(always)]
fn polynomial<S: Simd>(coefficients: &[f32], x: f32x16<S>) -> f32x16<S> {
    let mut value = f32x16::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// [`ln`](crate::elementary::ln), with fused multiplications.
#[inline(always)]
fn ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    const ROOT_OF_A_HALF: i32 = 0x3f35_04f3;
    let bits: i32x16<S> = x.bitcast();
    let whole = (bits - ROOT_OF_A_HALF) >> 23;
    let near_one: f32x16<S> = (bits - (whole << 23)).bitcast();
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series = polynomial(&[2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0], ratio * ratio);
    whole.to_float::<f32x16<S>>().mul_add(std::f32::consts::LN_2, ratio * series)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The input, gap and skew of units that are Gaussian, binary, sparse and far out.
    const UNITS: [[f32; 3]; 7] = [
        [0.7, 0.0, 0.0],
        [0.3, -4.0, 0.5],
        [-1.0, 6.0, -1.0],
        [12.0, 2.0, 0.3],
        [-3.0, -2.0, 1.0],
        [0.0, 20.0, 1.0],
        [0.01, -4.0, 0.0],
    ];

    fn tiles() -> (DoubleReluShapes, Tile) {
        let [inputs, gaps, skews] =
            [0, 1, 2].map(|part| Tile(std::array::from_fn(|unit| UNITS[unit % UNITS.len()][part])));
        (DoubleReluShapes::new(&gaps.0, &skews.0), inputs)
    }

    /// Points with their shares of the integral, and its log.
    fn quadrature([input, gap, skew]: [f64; 3]) -> (Vec<(f64, f64)>, f64) {
        let points = (-400_000..400_000).map(|point| (f64::from(point) + 0.5) * 1e-4);
        let f = |h: f64| 1e-4 * (h * input - gap * h.abs() - 0.5 * (h / (h.signum() * skew).exp()).powi(2)).exp();
        let total: f64 = points.clone().map(f).sum();
        (points.map(|h| (h, f(h) / total)).collect(), total.ln())
    }

    #[test]
    fn integrals_and_their_slopes_match_quadrature() {
        let (shapes, inputs) = tiles();
        for (unit, own) in UNITS.into_iter().enumerate() {
            let (points, log_integral) = quadrature(own.map(f64::from));
            let mean = |term: &dyn Fn(f64) -> f64| points.iter().map(|&(h, share)| share * term(h)).sum::<f64>();
            let by_skew = mean(&|h| h.signum() * (h / (h.signum() * f64::from(own[2])).exp()).powi(2));
            let expected = [log_integral, mean(&|h| h), mean(&|h| -h.abs()), by_skew];
            for kernels in Kernels::all() {
                let (mut logs, mut means, mut slopes) = ([inputs], [inputs], [Tile::ZERO; 2]);
                kernels.double_relu_log_integrals(&shapes, 1.0, &mut logs);
                kernels.double_relu_means(&shapes, &mut means, &[1.0], &mut slopes);
                for (found, expected) in [logs[0], means[0], slopes[0], slopes[1]].into_iter().zip(expected) {
                    let error = (f64::from(found.0[unit]) - expected).abs();
                    assert!(error < 3e-4 + 1e-6 * expected.abs(), "{own:?}: {} against {expected}", found.0[unit]);
                }
            }
        }
    }

    #[test]
    fn draws_pass_a_chi_square_test_that_another_temperature_fails() {
        const BINS: usize = 50;
        let ((shapes, inputs), ids) = (tiles(), Vec::from_iter(0..20_000));
        let edges = UNITS.map(|own| {
            let (mut passed, mut edges) = (0.0, Vec::new());
            for (h, share) in quadrature(own.map(f64::from)).0 {
                let wanted = (edges.len() + 1) as f64 / BINS as f64;
                if passed + share > wanted && edges.len() < BINS - 1 {
                    edges.push(h + 1e-4 * ((wanted - passed) / share - 0.5));
                }
                passed += share;
            }
            edges
        });
        for (kernels, beta) in Kernels::all().into_iter().flat_map(|kernels| [(kernels, 1.0), (kernels, 0.95)]) {
            let mut states = vec![Tile::ZERO; ids.len()];
            kernels.draw_double_relu(&shapes, &vec![inputs; ids.len()], beta, Key::new(0), &ids, &mut states);
            let misfit = |kind: usize| {
                let mut counts = [0.0; BINS];
                for &h in states.iter().flat_map(|tile| tile.0[kind..].iter().step_by(UNITS.len())) {
                    counts[edges[kind].partition_point(|&edge| edge < f64::from(h))] += 1.0;
                }
                let (expected, freedom) = (counts.iter().sum::<f64>() / BINS as f64, (BINS - 1) as f64);
                let chi_square: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
                (chi_square - freedom) / (2.0 * freedom).sqrt()
            };
            let worst = (0..UNITS.len()).map(misfit).fold(0.0, f64::max);
            assert_eq!(worst < 4.5, beta == 1.0, "{worst}");
        }
    }
}
