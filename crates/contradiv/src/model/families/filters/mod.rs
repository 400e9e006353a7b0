//! Experts that are functions of linear filters of the real columns: Student-t, logistic, Gaussian and XCA.
//!
//! `log f(v, beta) = -beta * sum_j alpha_j energy_j(w_j . v + b_j)`. The first filters have the family's [`FilterEnergy`],
//! and any others are Gaussian. There are never fewer filters than dimensions, so an undercomplete bank has a Gaussian
//! on its complement. A [`Design`] says how the filters follow from the parameters.

mod exact;
pub(crate) mod extreme;
mod source;
pub(crate) mod whitened;

use std::{fmt::Debug, marker::PhantomData};

use contradiv_kernels::{
    Kernels,
    elementary::{add_scaled, sum},
    linalg::{Lu, add_gram},
};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use self::source::{FilterEnergy, Normal};
use crate::{
    data::layout::{Layout, whitening::Whitening},
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            capabilities::{Capabilities, DerivedParameters, Enumerable, Normalized, Outputs},
            spec::ExpertSpec,
        },
        field::{Field, joint::GaussianCoupling},
    },
    support::{
        dense::{
            Scratch, add_product, as_rows, flat, flat_mut, parts, parts_mut, product, row_slices, row_slices_mut,
            weigh_rows,
        },
        error::{Error, Result},
        random::Random,
    },
};

/// Whitening and exact gradients take time as the cube of this.
const MOST_DIMENSIONS: usize = 4096;

/// The size of a bank.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    layout: Layout,
    filters: usize,
    /// How many of the filters have the family's source.
    sources: usize,
}

/// The parts of a form that a [`Design`] fills, or in which it finds the gradient.
pub(super) struct Parts<'a> {
    /// A row for each filter.
    weights: &'a mut [f32],
    offsets: &'a mut [f32],
    alphas: &'a mut [f32],
}

pub(super) trait Design: Debug + Send + Sync + 'static {
    fn blocks(&self, shape: &Shape) -> Vec<Block>;

    fn initialize(&self, shape: &Shape, parameters: &mut [f32], random: &mut Random);

    fn constrain(&self, shape: &Shape, parameters: &mut [f32]);

    /// The offsets are those of rows less their mean, and the parts start at zero.
    fn prepare(&self, shape: &Shape, parameters: &[f32], derived: Parts<'_>);

    fn pull_back(&self, shape: &Shape, parameters: &[f32], slopes: Parts<'_>, gradient: &mut [f32]);

    /// How many outputs are of interest to a user.
    fn shown(&self, shape: &Shape) -> usize;

    /// Each of those as a combination of the filters' outputs.
    fn combinations(&self, shape: &Shape, _parameters: &[f32]) -> Array2<f32> {
        Array2::from_shape_fn((self.shown(shape), shape.filters), |(row, filter)| f32::from(row == filter))
    }
}

#[derive(Debug)]
pub(super) struct Filters<S, D> {
    shape: Shape,
    design: D,
    tail: Tail,
    source: PhantomData<S>,
}

impl Shape {
    /// The real columns, which must be there and be few enough to whiten.
    fn dimensions_for(spec: &ExpertSpec, layout: &Layout) -> Result<usize> {
        match spec.reals(layout)? {
            dimensions @ ..=MOST_DIMENSIONS => Ok(dimensions),
            dimensions => Err(Error::options(format_args!(
                "{spec} whitens the real columns, and {dimensions} are over the {MOST_DIMENSIONS} allowed; use fewer, \
                 or bernoulli experts"
            ))),
        }
    }

    fn dimensions(&self) -> usize {
        self.layout.real_slots().len()
    }

    fn whitening(&self) -> &Whitening {
        self.layout.whitening().expect("an architecture has the geometry that its banks want")
    }

    /// The weights, the offsets, the alphas, the weights transposed, and the weights times their alphas.
    fn lengths(&self) -> [usize; 5] {
        let weights = self.filters.saturating_mul(self.dimensions());
        [weights, self.filters, self.sources, weights, weights]
    }

    fn parts<'a>(&self, derived: &'a mut [f32]) -> Parts<'a> {
        let [weights, offsets, alphas, ..] = parts_mut(derived, self.lengths());
        Parts { weights, offsets, alphas }
    }

    fn weights<'a>(&self, derived: &'a [f32]) -> ArrayView2<'a, f32> {
        as_rows(parts(derived, self.lengths())[0], self.filters)
    }

    fn alphas<'a>(&self, derived: &'a [f32]) -> &'a [f32] {
        parts(derived, self.lengths())[2]
    }

    /// Each filter's output for each row.
    fn outputs(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        let [_, offsets, _, transposed, _] = parts(derived, self.lengths());
        let mut outputs = Scratch::repeat(rows.nrows(), offsets);
        add_product(self.layout.reals(rows).view(), as_rows(transposed, self.dimensions()), flat_mut(&mut outputs));
        outputs
    }

    fn coupling(&self, derived: &[f32], gains: Array2<f32>) -> GaussianCoupling {
        GaussianCoupling {
            filters: self.weights(derived).to_owned(),
            offsets: parts(derived, self.lengths())[1].to_vec(),
            gains,
        }
    }
}

impl<S: FilterEnergy, D: Design> Filters<S, D> {
    fn new(shape: Shape, design: D, tail: Tail) -> Self {
        Self { shape, design, tail, source: PhantomData }
    }

    /// Replaces each output by `scale * alpha` times a function of it: `own` for a source, and otherwise `normal`.
    #[inline(always)]
    fn map(
        &self,
        derived: &[f32],
        outputs: &mut Array2<f32>,
        scale: f32,
        own: impl Fn(f32) -> f32,
        normal: impl Fn(f32) -> f32,
    ) {
        let alphas = self.shape.alphas(derived);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for row in row_slices_mut(outputs) {
                    let (sources, others) = row.split_at_mut(alphas.len());
                    sources.iter_mut().zip(alphas).for_each(|(u, alpha)| *u = scale * alpha * own(*u));
                    others.iter_mut().for_each(|u| *u = scale * normal(*u));
                }
            },
        );
    }
}

impl<S: FilterEnergy, D: Design> Expert for Filters<S, D> {
    fn blocks(&self) -> Vec<Block> {
        self.design.blocks(&self.shape)
    }

    fn tail(&self) -> Tail {
        self.tail
    }

    fn initialize(&self, parameters: &mut [f32], _examples: ArrayView2<'_, f32>, random: &mut Random) {
        self.design.initialize(&self.shape, parameters, random);
    }

    fn add_log_f(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let mut outputs = self.shape.outputs(derived, rows);
        self.map(derived, &mut outputs, 1.0, S::energy, Normal::energy);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                totals
                    .iter_mut()
                    .zip(row_slices(&outputs))
                    .for_each(|(total, row)| *total -= f64::from(beta) * sum(row))
            },
        );
    }

    fn add_gradient(&self, derived: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        let (mut outputs, sums) = (self.shape.outputs(derived, rows), self.shape.parts(sums));
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (row, weight) in row_slices(&outputs).zip(weights).take_while(|_| S::HAS_TAIL) {
                    sums.alphas.iter_mut().zip(row).for_each(|(slope, &u)| *slope -= weight * S::energy(u));
                }
            },
        );
        self.map(derived, &mut outputs, -1.0, S::force, Normal::force);
        weigh_rows(&mut outputs, weights, sums.offsets);
        add_product(outputs.t(), self.shape.layout.reals(rows).view(), sums.weights);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        self.design.constrain(&self.shape, parameters);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        S::IS_SCALE_MIXTURE.then_some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> &dyn Capabilities {
        self
    }
}

impl<S: FilterEnergy, D: Design> Capabilities for Filters<S, D> {
    fn derived(&self) -> Option<&dyn DerivedParameters> {
        Some(self)
    }

    fn enumerable(&self) -> Option<&dyn Enumerable> {
        (self.shape.sources == 0).then_some(self)
    }

    fn normalized(&self) -> Option<&dyn Normalized> {
        (self.shape.filters == self.shape.dimensions()).then_some(self)
    }

    fn is_real_only(&self) -> bool {
        true
    }

    fn is_whitened(&self) -> bool {
        true
    }

    fn starts_fitted(&self) -> bool {
        self.shape.sources == 0
    }

    fn outputs(&self) -> Option<&dyn Outputs> {
        Some(self)
    }
}

impl<S: FilterEnergy, D: Design> Outputs for Filters<S, D> {
    fn count(&self) -> usize {
        self.design.shown(&self.shape)
    }

    fn filters(&self, parameters: &[f32], derived: &[f32]) -> Array2<f64> {
        // Where columns depend on others, many filters give the same outputs. These are the shortest.
        let (embedding, dimensions) = (&self.shape.whitening().embedding, self.shape.dimensions());
        let mut gram = vec![0.0; dimensions * dimensions];
        add_gram(flat(embedding.view()), &mut gram);
        let weights =
            self.design.combinations(&self.shape, parameters).dot(&self.shape.weights(derived)).mapv(f64::from);
        weights.dot(&as_rows(&Lu::new(&gram).inverse(), dimensions)).dot(&embedding.t())
    }

    fn of(&self, parameters: &[f32], derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        product(self.shape.outputs(derived, rows).view(), self.design.combinations(&self.shape, parameters).t())
    }
}

impl<S: FilterEnergy, D: Design> DerivedParameters for Filters<S, D> {
    fn length(&self) -> usize {
        self.shape.lengths().into_iter().fold(0, usize::saturating_add)
    }

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]) {
        let shape = &self.shape;
        derived.fill(0.0);
        self.design.prepare(shape, parameters, shape.parts(derived));
        let [weights, offsets, alphas, transposed, pulls] = parts_mut(derived, shape.lengths());
        pulls.copy_from_slice(weights);
        for (pull, alpha) in pulls.chunks_exact_mut(shape.dimensions()).zip(alphas) {
            pull.iter_mut().for_each(|weight| *weight *= *alpha);
        }
        let columns = transposed.chunks_exact_mut(shape.filters).zip(&shape.whitening().mean);
        for (real, (column, mean)) in columns.enumerate() {
            column.iter_mut().zip(weights.chunks_exact(shape.dimensions())).for_each(|(to, from)| *to = from[real]);
            add_scaled(offsets, -mean, column);
        }
    }

    fn pull_back(&self, parameters: &[f32], _form: &[f32], sums: &mut [f32], gradient: &mut [f32]) {
        let slopes = self.shape.parts(sums);
        for (weights, offset) in slopes.weights.chunks_exact_mut(self.shape.dimensions()).zip(&*slopes.offsets) {
            add_scaled(weights, -offset, &self.shape.whitening().mean);
        }
        self.design.pull_back(&self.shape, parameters, slopes, gradient);
    }
}

impl<S: FilterEnergy, D: Design> Hidden for Filters<S, D> {
    fn add_draw(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        let mut gains = self.shape.outputs(derived, rows).clone();
        for (row, random) in row_slices_mut(&mut gains).zip(random) {
            let (sources, others) = row.split_at_mut(self.shape.sources);
            for (u, alpha) in sources.iter_mut().zip(self.shape.alphas(derived)) {
                *u = S::draw_precision(*u, beta * alpha, random);
            }
            others.fill(beta);
        }
        field.couplings.push(self.shape.coupling(derived, gains));
    }

    /// The filters' outputs stand in for these, since a precision loses their sign.
    fn features(&self) -> usize {
        0
    }

    fn expect(&self, _form: &[f32], _rows: ArrayView2<'_, f32>, _features: ArrayViewMut2<'_, f32>) {}
}

impl<S: FilterEnergy, D: Design> Smooth for Filters<S, D> {
    fn add_slopes(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        let mut outputs = self.shape.outputs(derived, rows);
        // HMC spends its time here, so a bank of sources alone takes all rows as one run.
        let run = if self.shape.sources == self.shape.filters { outputs.len().max(1) } else { self.shape.filters };
        let others = self.shape.filters - self.shape.sources;
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for outputs in flat_mut(&mut outputs).chunks_exact_mut(run) {
                    let (sources, others) = outputs.split_at_mut(run - others);
                    sources.iter_mut().for_each(|u| *u = -beta * S::force(*u));
                    others.iter_mut().for_each(|u| *u = -beta * Normal::force(*u));
                }
            },
        );
        let pulls = as_rows(parts(derived, self.shape.lengths())[4], self.shape.filters);
        add_product(outputs.view(), pulls, slopes.into_slice().expect("row-major"));
    }
}
