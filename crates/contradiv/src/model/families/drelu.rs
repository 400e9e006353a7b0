//! Double rectified linear units (Tubiana, Cocco and Monasson 2019): real hidden units that can learn to be Gaussian,
//! binary or sparse.
//!
//! `f(v, beta)` is the integral of `exp(beta h (w . v + b) - U(h))`, where `U(h) = gap |h| + (h / width)^2 / 2`. The
//! width is `exp(skew)` above zero and `exp(-skew)` below. Any other scale of `h` would only rescale the weights, and
//! let them slip any penalty.

use contradiv_kernels::{
    Kernels,
    elementary::{exp, ln, log_mills_ratio, sum},
};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::linear_layer::LinearLayer;
use crate::{
    data::layout::Layout,
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            capabilities::{Capabilities, exact::LinearInputs},
            linear_units::{LinearUnits, Units},
            spec::ExpertSpec,
        },
        field::{Field, truncated::Truncated},
    },
    support::{
        dense::{Scratch, add_product, flat_mut, parts, parts_mut, row_slices, row_slices_mut},
        error::Result,
        random::Random,
    },
};

/// All the units together start with inputs of about this spread.
const INITIAL_INPUT: f64 = 0.1;
/// Far below zero a unit is binary already, and a wider gap would rescale it like a width.
const GAPS: [f32; 2] = [-4.0, 20.0];
const SKEW_LIMIT: f32 = 2.0;

#[derive(Debug)]
pub(super) struct DoubleRelu {
    layer: LinearLayer,
}

/// One side of zero, on which `|h| / width` is a standard normal beyond `edge`, less that edge.
#[derive(Clone, Copy)]
struct Side {
    width: f32,
    edge: f32,
    log_ratio: f32,
}

impl Side {
    #[inline(always)]
    fn new(input: f32, gap: f32, skew: f32) -> Self {
        let width = exp(skew);
        let edge = (gap - input) * width;
        Self { width, edge, log_ratio: log_mills_ratio(edge) }
    }

    /// The mean of `|h|`, and that of `(h / width)^2`.
    #[inline(always)]
    fn moments(self) -> (f32, f32) {
        let mean = (exp(-self.log_ratio) - self.edge).max(0.0);
        (self.width * mean, 1.0 - self.edge * mean)
    }
}

/// A unit given its input.
#[derive(Clone, Copy)]
struct Unit {
    above: Side,
    below: Side,
    skew: f32,
}

impl Unit {
    #[inline(always)]
    fn new(input: f32, gap: f32, skew: f32) -> Self {
        Self { above: Side::new(input, gap, skew), below: Side::new(-input, gap, -skew), skew }
    }

    #[inline(always)]
    fn log_f(self) -> f32 {
        let (above, below) = (self.above.log_ratio + self.skew, self.below.log_ratio - self.skew);
        above.max(below) + ln(1.0 + exp(-(above - below).abs()))
    }

    #[inline(always)]
    fn share_above(self) -> f32 {
        1.0 / (1.0 + exp(self.below.log_ratio - self.above.log_ratio - 2.0 * self.skew))
    }

    /// The derivatives of `log f` in the input, which is the mean of `h`, in the gap, and in the skew.
    #[inline(always)]
    fn slopes(self) -> [f32; 3] {
        let (share, above, below) = (self.share_above(), self.above.moments(), self.below.moments());
        let (up, down) = (share * above.0, (1.0 - share) * below.0);
        [up - down, -up - down, share * above.1 - (1.0 - share) * below.1]
    }

    fn draw(self, random: &mut Random) -> f32 {
        let (side, sign) =
            if random.uniform() < self.share_above().into() { (self.above, 1.0) } else { (self.below, -1.0) };
        sign * side.width * Truncated::new(-side.edge, 1.0, [0.0, f32::INFINITY]).draw(random) as f32
    }
}

impl DoubleRelu {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        Ok(Self { layer: LinearLayer::new(spec, layout)? })
    }

    /// The weights, the biases, the gaps and the skews.
    fn lengths(&self) -> [usize; 4] {
        let [weights, units] = self.layer.lengths();
        [weights, units, units, units]
    }

    /// A number for each row and unit.
    #[inline(always)]
    fn map(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, of: impl Fn(Unit) -> f32) -> Scratch {
        self.map_inputs(parameters, self.layer.inputs(parameters, rows), beta, of)
    }

    #[inline(always)]
    fn map_inputs(&self, parameters: &[f32], mut cells: Scratch, beta: f32, of: impl Fn(Unit) -> f32) -> Scratch {
        let [_, _, gaps, skews] = parts(parameters, self.lengths());
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for row in row_slices_mut(&mut cells) {
                    for ((cell, &gap), &skew) in row.iter_mut().zip(gaps).zip(skews) {
                        *cell = of(Unit::new(beta * *cell, gap, skew));
                    }
                }
            },
        );
        cells
    }
}

impl Expert for DoubleRelu {
    fn blocks(&self) -> Vec<Block> {
        let shapes = ["gaps", "skews"].map(|name| Block::new(name, [self.layer.units]));
        [self.layer.blocks(), shapes].concat()
    }

    fn tail(&self) -> Tail {
        Tail::Quadratic
    }

    /// Standard normal units.
    fn initialize(&self, parameters: &mut [f32], _examples: ArrayView2<'_, f32>, random: &mut Random) {
        let spread = INITIAL_INPUT / (self.layer.layout.columns().len().max(self.layer.units) as f64).sqrt();
        self.layer.initialize(parameters, spread, 0.0, random);
    }

    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let logs = self.map(parameters, rows, beta, Unit::log_f);
        totals.iter_mut().zip(row_slices(&logs)).for_each(|(total, logs)| *total += sum(logs));
    }

    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        let ([_, _, gaps, skews], mut cells) = (parts(parameters, self.lengths()), self.layer.inputs(parameters, rows));
        let [_, _, gap_slopes, skew_slopes] = parts_mut(gradient, self.lengths());
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (row, weight) in row_slices_mut(&mut cells).zip(weights) {
                    let (shapes, slopes) = (gaps.iter().zip(skews), gap_slopes.iter_mut().zip(&mut *skew_slopes));
                    for ((cell, (&gap, &skew)), (gap_slope, skew_slope)) in row.iter_mut().zip(shapes).zip(slopes) {
                        let [mean, by_gap, by_skew] = Unit::new(*cell, gap, skew).slopes();
                        (*cell, *gap_slope, *skew_slope) =
                            (mean, *gap_slope + weight * by_gap, *skew_slope + weight * by_skew);
                    }
                }
            },
        );
        self.layer.add_gradient(cells, rows, weights, gradient);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        let [_, _, gaps, skews] = parts_mut(parameters, self.lengths());
        gaps.iter_mut().for_each(|gap| *gap = gap.clamp(GAPS[0], GAPS[1]));
        skews.iter_mut().for_each(|skew| *skew = skew.clamp(-SKEW_LIMIT, SKEW_LIMIT));
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn linear_units(&self) -> Option<&dyn LinearUnits> {
        Some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities { linear_inputs: Some(self), ..Capabilities::default() }
    }
}

impl LinearInputs for DoubleRelu {
    fn inputs(&self, parameters: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        self.layer.inputs(parameters, rows)
    }

    fn input_weights<'a>(&self, parameters: &'a [f32]) -> ArrayView2<'a, f32> {
        self.layer.weights(parameters)
    }

    fn add_log_f_of_inputs(&self, parameters: &[f32], inputs: Scratch, totals: &mut [f64]) {
        let logs = self.map_inputs(parameters, inputs, 1.0, Unit::log_f);
        totals.iter_mut().zip(row_slices(&logs)).for_each(|(total, logs)| *total += sum(logs));
    }
}

impl Hidden for DoubleRelu {
    fn add_draw(
        &self,
        parameters: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        let ([_, _, gaps, skews], mut cells) = (parts(parameters, self.lengths()), self.layer.inputs(parameters, rows));
        for (row, random) in row_slices_mut(&mut cells).zip(random) {
            for ((cell, &gap), &skew) in row.iter_mut().zip(gaps).zip(skews) {
                *cell = beta * Unit::new(beta * *cell, gap, skew).draw(random);
            }
        }
        add_product(cells.view(), self.layer.weights(parameters), flat_mut(&mut field.linear));
    }

    fn features(&self) -> usize {
        self.layer.units
    }

    fn expect(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        features.assign(&self.map(parameters, rows, 1.0, |unit| unit.slopes()[0]));
    }
}

impl LinearUnits for DoubleRelu {
    fn units(&self) -> Units {
        Units::DoubleRelu(self.layer.units)
    }

    fn has_plain_weights(&self) -> bool {
        true
    }
}

impl Smooth for DoubleRelu {
    fn add_slopes(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        self.layer.add_slopes(parameters, &self.map(parameters, rows, beta, |unit| beta * unit.slopes()[0]), slopes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_matches_its_integral_whether_gaussian_binary_or_sparse() {
        for (input, gap, skew) in
            [(0.7, 0.0, 0.0), (0.3, -4.0, 0.5), (-1.0, 6.0, -1.0), (12.0, 2.0, 0.3), (-9.0, -2.0, 2.0)]
        {
            let points = (-400_000..400_000).map(|point| (f64::from(point) + 0.5) * 2e-4);
            let width = |h: f64| (h.signum() * f64::from(skew)).exp();
            let f =
                |h: f64| 2e-4 * (h * f64::from(input) - f64::from(gap) * h.abs() - 0.5 * (h / width(h)).powi(2)).exp();
            let (total, moment) = points.fold((0.0, 0.0), |sums, h| (sums.0 + f(h), sums.1 + h * f(h)));
            let unit = Unit::new(input, gap, skew);
            assert!((f64::from(unit.log_f()) - f64::ln(total)).abs() < 1e-4, "{input} {gap} {skew}");
            assert!((f64::from(unit.slopes()[0]) - moment / total).abs() < 1e-4, "{input} {gap} {skew}");
        }
    }
}
