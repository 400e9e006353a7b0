//! Extreme components analysis (Welling, Agakov and Williams 2003): a Gaussian with its own variance along a few
//! directions, the widest or the narrowest, and one variance for all the others.
//!
//! That depends on the columns' scales, so directions and variances are in the user's units.

use contradiv_kernels::linalg::eigen;
use ndarray::{Array1, Array2, Axis, aview1};

use super::{
    Filters,
    parameterization::Parameterization,
    shape::{FilterParts, FilterShape},
    source::Normal,
};
use crate::{
    data::layout::Layout,
    model::expert::{Block, Tail, spec::ExpertSpec},
    support::{
        dense::{as_rows, flat, parts, parts_mut},
        error::{Error, Result},
        numeric::orthonormalize,
        random::Random,
    },
};

/// With `r` the root of the shared precision and `l` those of the kept ones, the filters are the rows of the symmetric
/// `r I + directions' diag(l - r) directions`.
#[derive(Debug)]
pub(crate) struct Extreme {
    kept: usize,
}

pub(crate) fn xca(spec: &ExpertSpec, layout: &Layout) -> Result<Filters<Normal, Extreme>> {
    let (kept, dimensions) = (spec.plain_count()?, FilterShape::dimensions_for(spec, layout)?);
    if kept >= dimensions {
        return Err(Error::options(format_args!(
            "{spec} must keep fewer components than the {dimensions} real dimensions; gaussian:1 keeps them all"
        )));
    }
    let filters = layout.whitening().map_or(dimensions, |whitening| whitening.embedding.nrows());
    Ok(Filters::new(FilterShape { layout: layout.clone(), filters, sources: 0 }, Extreme { kept }, Tail::Integrable))
}

/// Where the run of eigenvalues that share their mean starts, among the rising `variances`. The best `kept` always lie
/// at the two ends.
fn best_gap(variances: &[f64], kept: usize) -> usize {
    let cost = |run: &[f64]| {
        run.len() as f64 * run.iter().sum::<f64>().ln() - run.iter().map(|variance| variance.ln()).sum::<f64>()
    };
    let costs = variances.windows(variances.len() - kept).map(cost).enumerate();
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(start, _)| start)
}

impl Extreme {
    /// The directions, the mean in whitened coordinates, and the log precisions with the shared one last.
    fn lengths(&self, shape: &FilterShape) -> [usize; 3] {
        [self.kept * shape.filters, shape.dimensions(), self.kept + 1]
    }

    /// The directions, the roots `l` and `r`, the mean less the data's, and the filters over the slots.
    fn unfold(&self, shape: &FilterShape, parameters: &[f32]) -> (Array2<f64>, Array1<f64>, Array1<f64>, Array2<f64>) {
        let ([directions, mean, log_precisions], whitening) =
            (parts(parameters, self.lengths(shape)), shape.whitening());
        let directions = as_rows(directions, self.kept).mapv(f64::from);
        let roots = aview1(log_precisions).mapv(|log| (0.5 * f64::from(log)).exp());
        let excess = Array2::from_shape_fn((self.kept, 1), |(index, _)| roots[index] - roots[self.kept]);
        let along = directions.dot(&whitening.embedding) * excess;
        let filters = directions.t().dot(&along) + &whitening.embedding * roots[self.kept];
        (directions, roots, whitening.metric.root.dot(&aview1(mean)).mapv(f64::from), filters)
    }
}

impl Parameterization for Extreme {
    fn blocks(&self, shape: &FilterShape) -> Vec<Block> {
        vec![
            Block::new("directions", [self.kept, shape.filters]),
            Block::new("mean", [shape.dimensions()]),
            Block::new("log_precisions", [self.kept + 1]),
        ]
    }

    fn shown(&self, _shape: &FilterShape) -> usize {
        self.kept
    }

    fn combinations(&self, shape: &FilterShape, parameters: &[f32]) -> Array2<f32> {
        as_rows(&parameters[..self.kept * shape.filters], self.kept).to_owned()
    }

    /// The maximum of the likelihood, with the widest direction first.
    fn initialize(&self, shape: &FilterShape, parameters: &mut [f32], _random: &mut Random) {
        let whitening = shape.whitening();
        let spreads = aview1(&whitening.spreads).insert_axis(Axis(1));
        let root = (&whitening.axes * &spreads).mapv(f64::from).dot(&whitening.embedding.t());
        let Some((variances, axes)) = eigen(flat(root.t().dot(&root).as_standard_layout().view())) else { return };
        let nulls = shape.filters - shape.dimensions();
        let variances: Vec<f64> = variances[nulls..].iter().map(|variance| variance.max(f64::MIN_POSITIVE)).collect();
        let start = best_gap(&variances, self.kept);
        let gap = start..start + variances.len() - self.kept;
        let [directions, _, log_precisions] = parts_mut(parameters, self.lengths(shape));
        for (place, index) in (0..variances.len()).rev().filter(|index| !gap.contains(index)).enumerate() {
            let axis = &axes[(nulls + index) * shape.filters..][..shape.filters];
            directions[place * shape.filters..].iter_mut().zip(axis).for_each(|(to, &from)| *to = from as f32);
            log_precisions[place] = -variances[index].ln() as f32;
        }
        log_precisions[self.kept] = (gap.len() as f64 / variances[gap].iter().sum::<f64>()).ln() as f32;
    }

    fn constrain(&self, shape: &FilterShape, parameters: &mut [f32]) {
        orthonormalize(&mut parameters[..self.kept * shape.filters], shape.filters);
    }

    fn prepare(&self, shape: &FilterShape, parameters: &[f32], derived: FilterParts<'_>) {
        let (_, _, mean, filters) = self.unfold(shape, parameters);
        derived.offsets.iter_mut().zip(filters.dot(&mean)).for_each(|(offset, output)| *offset = -output as f32);
        derived.weights.iter_mut().zip(&filters).for_each(|(to, &from)| *to = from as f32);
    }

    fn pull_back(&self, shape: &FilterShape, parameters: &[f32], slopes: FilterParts<'_>, gradient: &mut [f32]) {
        let ((directions, roots, mean, filters), whitening) = (self.unfold(shape, parameters), shape.whitening());
        let [turns, mean_slopes, precision_slopes] = parts_mut(gradient, self.lengths(shape));
        let offsets = aview1(slopes.offsets).mapv(f64::from);
        let shifts = whitening.metric.root.dot(&offsets.dot(&filters).mapv(|slope| slope as f32));
        mean_slopes.iter_mut().zip(shifts).for_each(|(slope, shift)| *slope -= shift);

        // The gradient in the filters over the slots. Times the embedding's transpose, it is that in the symmetric matrix.
        let weights = as_rows(slopes.weights, shape.filters).mapv(f64::from) - &offsets.insert_axis(Axis(1)) * &mean;
        let embedding = &whitening.embedding;
        let both_ways = directions.dot(&weights).dot(&embedding.t()) + directions.dot(embedding).dot(&weights.t());
        let (shared, mut rest) = (roots[self.kept], (&weights * embedding).sum());
        for (index, (pull, direction)) in both_ways.rows().into_iter().zip(directions.rows()).enumerate() {
            let turn = turns[index * shape.filters..].iter_mut().zip(pull);
            turn.for_each(|(slope, pull)| *slope += ((roots[index] - shared) * pull) as f32);
            let along = 0.5 * pull.dot(&direction);
            precision_slopes[index] += (0.5 * roots[index] * along) as f32;
            rest -= along;
        }
        precision_slopes[self.kept] += (0.5 * shared * rest) as f32;
    }
}
