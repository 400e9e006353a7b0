//! Filters that are learned freely, on the whitened columns `z`: each output is `gain * (direction . z + bias)`.
//!
//! Directions have length 1, so a step turns every filter by about the same angle however sharp it has become.

use contradiv_kernels::{
    Kernels,
    elementary::{add_scaled, dot},
};

use super::{
    Filters,
    parameterization::Parameterization,
    shape::{FilterParts, FilterShape},
    source::{FilterEnergy, Logistic, Normal, StudentT},
};
use crate::{
    data::layout::Layout,
    model::expert::{Block, LOG_PRECISION_LIMIT, Tail, spec::ExpertSpec},
    support::{
        dense::{Scratch, add_product, as_rows, parts, parts_mut, product, row_slices, row_slices_mut},
        error::Result,
        numeric::orthonormalize,
        random::Random,
    },
};

/// The range of `ln(alpha - least)`. At the top a Student-t is as good as Gaussian.
const LOG_TAILS: [f32; 2] = [-4.0, 7.0];
/// Overcomplete filters sharpen until chains cannot follow, and then fit worse. This holds their gain to 25.
const OVERCOMPLETE_LOG_GAIN: f32 = 3.2;

#[derive(Debug)]
pub(crate) struct Whitened {
    /// What every alpha exceeds, if they are learned.
    least_alpha: Option<f32>,
    /// The first gain and alpha of a source, and the first gain of any other filter.
    start: (f32, f32, f32),
}

/// A square bank needs every alpha above 1/2 to have an integral. An overcomplete one fits better with less, and
/// leaves the integral to the base.
pub(crate) fn student_t(spec: &ExpertSpec, layout: &Layout) -> Result<Filters<StudentT, Whitened>> {
    let is_overcomplete = spec.count() > layout.real_slots().len();
    let (least_alpha, tail) = if is_overcomplete { (0.0, Tail::Bounded) } else { (0.5, Tail::Integrable) };
    bank(spec, layout, |count, _| (count, count), Some(least_alpha), tail)
}

pub(crate) fn logistic(spec: &ExpertSpec, layout: &Layout) -> Result<Filters<Logistic, Whitened>> {
    bank(spec, layout, |count, _| (count, count), None, Tail::Integrable)
}

/// Each expert has a filter for every dimension, and so a full covariance.
pub(crate) fn gaussian(spec: &ExpertSpec, layout: &Layout) -> Result<Filters<Normal, Whitened>> {
    bank(spec, layout, |count, dimensions| (count * dimensions, 0), None, Tail::Integrable)
}

/// `size` gives the filters and the sources, from the experts and the dimensions.
fn bank<S: FilterEnergy>(
    spec: &ExpertSpec,
    layout: &Layout,
    size: impl Fn(usize, usize) -> (usize, usize),
    least_alpha: Option<f32>,
    tail: Tail,
) -> Result<Filters<S, Whitened>> {
    let dimensions = FilterShape::dimensions_for(spec, layout)?;
    let (filters, sources) = size(spec.plain_count()?, dimensions);
    let shape = FilterShape { layout: layout.clone(), filters: filters.max(dimensions), sources };
    let ratio = shape.filters as f32 / dimensions as f32;
    let ((gain, alpha), (other_gain, _)) = (S::start(ratio), Normal::start(ratio));
    Ok(Filters::new(shape, Whitened { least_alpha, start: (gain, alpha, other_gain) }, tail))
}

impl Whitened {
    /// The directions, the biases, the log gains and the log tails.
    fn lengths(&self, shape: &FilterShape) -> [usize; 4] {
        let tails = if self.least_alpha.is_some() { shape.sources } else { 0 };
        [shape.filters * shape.dimensions(), shape.filters, shape.filters, tails]
    }
}

impl Parameterization for Whitened {
    fn blocks(&self, shape: &FilterShape) -> Vec<Block> {
        let directions = Block::new("directions", [shape.filters, shape.dimensions()]);
        let mut blocks =
            vec![directions, Block::new("bias", [shape.filters]), Block::new("log_gains", [shape.filters])];
        blocks.extend(self.least_alpha.map(|_| Block::new("log_tails", [shape.sources])));
        blocks
    }

    fn shown(&self, shape: &FilterShape) -> usize {
        if shape.sources > 0 { shape.sources } else { shape.dimensions() }
    }

    /// Random orthogonal sets of directions, which give the data's covariance.
    fn initialize(&self, shape: &FilterShape, parameters: &mut [f32], random: &mut Random) {
        let ([directions, _, log_gains, log_tails], dimensions) =
            (parts_mut(parameters, self.lengths(shape)), shape.dimensions());
        random.fill_normal(directions);
        directions.chunks_mut(dimensions * dimensions).for_each(|set| orthonormalize(set, dimensions));
        let (gain, alpha, other_gain) = self.start;
        log_gains.fill(other_gain.ln());
        log_gains[..shape.sources].fill(gain.ln());
        log_tails.fill((alpha - self.least_alpha.unwrap_or(0.0)).ln());
    }

    fn constrain(&self, shape: &FilterShape, parameters: &mut [f32]) {
        let [directions, _, log_gains, log_tails] = parts_mut(parameters, self.lengths(shape));
        directions.chunks_mut(shape.dimensions()).for_each(|direction| orthonormalize(direction, shape.dimensions()));
        let highest =
            if shape.sources > shape.dimensions() { OVERCOMPLETE_LOG_GAIN } else { 0.5 * LOG_PRECISION_LIMIT };
        log_gains.iter_mut().for_each(|log| *log = log.clamp(-0.5 * LOG_PRECISION_LIMIT, highest));
        log_tails.iter_mut().for_each(|log| *log = log.clamp(LOG_TAILS[0], LOG_TAILS[1]));
    }

    fn prepare(&self, shape: &FilterShape, parameters: &[f32], derived: FilterParts<'_>) {
        let [directions, biases, log_gains, log_tails] = parts(parameters, self.lengths(shape));
        let mut scaled = Scratch::copy(as_rows(directions, shape.filters));
        for (filter, direction) in row_slices_mut(&mut scaled).enumerate() {
            let gain = log_gains[filter].exp();
            let scale = gain / dot(direction, direction).sqrt();
            direction.iter_mut().for_each(|weight| *weight *= scale);
            derived.offsets[filter] = gain * biases[filter];
        }
        add_product(scaled.view(), shape.whitening().metric.inverse_root.view(), derived.weights);
        derived.alphas.fill(self.least_alpha.unwrap_or(1.0));
        derived.alphas.iter_mut().zip(log_tails).for_each(|(alpha, log)| *alpha += log.exp());
    }

    fn pull_back(&self, shape: &FilterShape, parameters: &[f32], slopes: FilterParts<'_>, gradient: &mut [f32]) {
        let [directions, biases, log_gains, log_tails] = parts(parameters, self.lengths(shape));
        let [turns, bias_slopes, gain_slopes, tail_slopes] = parts_mut(gradient, self.lengths(shape));
        let whitened = product(as_rows(slopes.weights, shape.filters), shape.whitening().metric.inverse_root.view());
        let rows =
            directions.chunks(shape.dimensions()).zip(turns.chunks_mut(shape.dimensions())).zip(row_slices(&whitened));
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (filter, ((direction, turn), slope)) in rows.enumerate() {
                    let (gain, length) = (log_gains[filter].exp(), dot(direction, direction).sqrt());
                    let along = dot(direction, slope) / length;
                    add_scaled(turn, gain / length, slope);
                    add_scaled(turn, -gain * along / (length * length), direction);
                    bias_slopes[filter] += gain * slopes.offsets[filter];
                    gain_slopes[filter] += gain * (along + biases[filter] * slopes.offsets[filter]);
                }
            },
        );
        for ((total, log), slope) in tail_slopes.iter_mut().zip(log_tails).zip(&*slopes.alphas) {
            *total += log.exp() * slope;
        }
    }
}
