//! Experts that are functions of linear filters of the real columns: Student-t, logistic, Gaussian and XCA.
//!
//! `log f(v, beta) = -beta * sum_j alpha_j energy_j(w_j . v + b_j)`. The first filters have the family's [`FilterEnergy`],
//! and any others are Gaussian. There are never fewer filters than dimensions, so an undercomplete bank has a Gaussian
//! on its complement. A [`Parameterization`] says how the filters follow from the parameters.

mod exact;
pub(crate) mod extreme;
mod parameterization;
mod shape;
mod source;
pub(crate) mod whitened;

use std::{fmt::Debug, marker::PhantomData};

use contradiv_kernels::{
    Kernels,
    elementary::{add_scaled, sum},
    linalg::{Lu, add_gram},
};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use self::{
    parameterization::Parameterization,
    shape::FilterShape,
    source::{FilterEnergy, Normal},
};
use crate::{
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            capabilities::{
                BankProperties, Capabilities,
                features::LinearFilters,
                learning::DerivedParameters,
                sampling::{FilterBank, FilterParameters},
            },
        },
        field::Field,
    },
    support::{
        dense::{
            Scratch, add_product, as_rows, flat, flat_mut, parts, parts_mut, product, row_slices_mut, stretch_rows,
            weigh_rows, zip_cells,
        },
        random::Random,
    },
};

#[derive(Debug)]
pub(super) struct Filters<S, D> {
    shape: FilterShape,
    parameterization: D,
    tail: Tail,
    source: PhantomData<S>,
}

impl<S: FilterEnergy, D: Parameterization> Filters<S, D> {
    fn new(shape: FilterShape, parameterization: D, tail: Tail) -> Self {
        Self { shape, parameterization, tail, source: PhantomData }
    }

    fn add_log_f_of_outputs(&self, derived: &[f32], mut outputs: Scratch, beta: f32, totals: &mut [f64]) {
        let alphas = self.shape.alphas(derived);
        self.map(&mut outputs, S::energy, Normal::energy);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (total, row) in totals.iter_mut().zip(row_slices_mut(&mut outputs)) {
                    weigh_sources(row, alphas);
                    *total -= f64::from(beta) * sum(row);
                }
            },
        );
    }

    /// Replaces each output by a function of it: `own` for a source, and otherwise `normal`.
    #[inline(always)]
    fn map(&self, outputs: &mut Array2<f32>, own: impl Fn(f32) -> f32, normal: impl Fn(f32) -> f32) {
        // A row's last few outputs would not fill a vector, so a bank of sources alone takes all rows as one run.
        let others = self.shape.filters - self.shape.sources;
        let run = if others == 0 { outputs.len().max(1) } else { self.shape.filters };
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for outputs in flat_mut(outputs).chunks_exact_mut(run) {
                    let (sources, others) = outputs.split_at_mut(run - others);
                    for u in sources {
                        *u = own(*u);
                    }
                    for u in others {
                        *u = normal(*u);
                    }
                }
            },
        );
    }
}

/// Multiplies the values of a row's sources by their alphas.
#[inline(always)]
fn weigh_sources(row: &mut [f32], alphas: &[f32]) {
    row.iter_mut().zip(alphas).for_each(|(value, alpha)| *value *= alpha);
}

impl<S: FilterEnergy, D: Parameterization> Expert for Filters<S, D> {
    fn blocks(&self) -> Vec<Block> {
        self.parameterization.blocks(&self.shape)
    }

    fn tail(&self) -> Tail {
        self.tail
    }

    fn initialize(&self, parameters: &mut [f32], _examples: ArrayView2<'_, f32>, random: &mut Random) {
        self.parameterization.initialize(&self.shape, parameters, random);
    }

    fn add_log_f(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        self.add_log_f_of_outputs(derived, self.shape.outputs(derived, rows), beta, totals);
    }

    fn add_gradient(&self, derived: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        let (mut outputs, sums) = (self.shape.outputs(derived, rows), self.shape.parts(sums));
        if S::HAS_TAIL {
            let mut energies = Scratch::zeros(outputs.nrows(), outputs.ncols());
            zip_cells(
                flat_mut(&mut energies),
                flat(outputs.view()),
                #[inline(always)]
                |energy, u| *energy = -S::energy(u),
            );
            weigh_rows(&mut energies, weights, sums.alphas);
        }
        self.map(&mut outputs, |u| -S::energy_slope(u), |u| -Normal::energy_slope(u));
        let alphas = self.shape.alphas(derived);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for row in row_slices_mut(&mut outputs) {
                    weigh_sources(row, alphas);
                }
            },
        );
        weigh_rows(&mut outputs, weights, sums.offsets);
        add_product(outputs.t(), self.shape.layout.reals(rows).view(), sums.weights);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        self.parameterization.constrain(&self.shape, parameters);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        S::IS_SCALE_MIXTURE.then_some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            properties: BankProperties {
                is_on_a_forest: false,
                is_real_only: true,
                is_whitened: true,
                starts_fitted: self.shape.sources == 0,
                hmm_shape: None,
            },
            derived: Some(self),
            enumerable: (self.shape.sources == 0).then_some(self),
            normalized: (self.shape.filters == self.shape.dimensions()).then_some(self),
            filter_bank: Some(self),
            linear_filters: Some(self),
            ..Capabilities::default()
        }
    }
}

impl<S: FilterEnergy, D: Parameterization> LinearFilters for Filters<S, D> {
    fn count(&self) -> usize {
        self.parameterization.shown(&self.shape)
    }

    fn filters(&self, parameters: &[f32], derived: &[f32]) -> Array2<f64> {
        // Where columns depend on others, many filters give the same outputs. These are the shortest.
        let (embedding, dimensions) = (&self.shape.whitening().embedding, self.shape.dimensions());
        let mut gram = vec![0.0; dimensions * dimensions];
        add_gram(flat(embedding.view()), &mut gram);
        let weights = self
            .parameterization
            .combinations(&self.shape, parameters)
            .dot(&self.shape.weights(derived))
            .mapv(f64::from);
        weights.dot(&as_rows(&Lu::new(&gram).inverse(), dimensions)).dot(&embedding.t())
    }

    fn outputs(&self, parameters: &[f32], derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        product(
            self.shape.outputs(derived, rows).view(),
            self.parameterization.combinations(&self.shape, parameters).t(),
        )
    }
}

impl<S: FilterEnergy, D: Parameterization> DerivedParameters for Filters<S, D> {
    fn length(&self) -> usize {
        self.shape.lengths().into_iter().fold(0, usize::saturating_add)
    }

    fn sums_length(&self) -> usize {
        self.shape.lengths()[..3].iter().sum()
    }

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]) {
        let shape = &self.shape;
        derived[..self.sums_length()].fill(0.0);
        self.parameterization.prepare(shape, parameters, shape.parts(derived));
        let [weights, offsets, alphas, transposed, scaled_weights, at_mean] = parts_mut(derived, shape.lengths());
        at_mean.copy_from_slice(offsets);
        scaled_weights.copy_from_slice(weights);
        for (pull, alpha) in scaled_weights.chunks_exact_mut(shape.dimensions()).zip(alphas) {
            pull.iter_mut().for_each(|weight| *weight *= *alpha);
        }
        let columns = transposed.chunks_exact_mut(shape.filters).zip(&shape.whitening().mean);
        for (real, (column, mean)) in columns.enumerate() {
            column.iter_mut().zip(weights.chunks_exact(shape.dimensions())).for_each(|(to, from)| *to = from[real]);
            add_scaled(offsets, -mean, column);
        }
    }

    fn pull_back(&self, parameters: &[f32], _derived: &[f32], sums: &mut [f32], gradient: &mut [f32]) {
        let slopes = self.shape.parts(sums);
        for (weights, offset) in slopes.weights.chunks_exact_mut(self.shape.dimensions()).zip(&*slopes.offsets) {
            add_scaled(weights, -offset, &self.shape.whitening().mean);
        }
        self.parameterization.pull_back(&self.shape, parameters, slopes, gradient);
    }
}

impl<S: FilterEnergy, D: Parameterization> Hidden for Filters<S, D> {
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

    fn expect(&self, _derived: &[f32], _rows: ArrayView2<'_, f32>, _features: ArrayViewMut2<'_, f32>) {}
}

impl<S: FilterEnergy, D: Parameterization> Smooth for Filters<S, D> {
    fn add_slopes(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        let mut outputs = self.shape.outputs(derived, rows);
        self.map(&mut outputs, |u| -beta * S::energy_slope(u), |u| -beta * Normal::energy_slope(u));
        let scaled_weights = as_rows(parts(derived, self.shape.lengths())[4], self.shape.filters);
        add_product(outputs.view(), scaled_weights, slopes.into_slice().expect("row-major"));
    }
}

impl<S: FilterEnergy, D: Parameterization> FilterBank for Filters<S, D> {
    fn parameters<'a>(&self, derived: &'a [f32]) -> FilterParameters<'a> {
        let shape = &self.shape;
        FilterParameters {
            weights: shape.weights(derived),
            at_mean: shape.at_mean(derived),
            alphas: shape.alphas(derived),
        }
    }

    fn add_log_f_and_stretched(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        scales: &[f32],
        beta: f32,
        [totals, stretched_totals]: [&mut [f64]; 2],
    ) {
        let outputs = self.shape.outputs(derived, rows);
        let stretched = stretch_rows(outputs.view(), self.shape.at_mean(derived), scales);
        self.add_log_f_of_outputs(derived, outputs, beta, totals);
        self.add_log_f_of_outputs(derived, stretched, beta, stretched_totals);
    }

    fn energy_slopes(&self, outputs: &mut [f32]) {
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for u in outputs {
                    *u = S::energy_slope(*u);
                }
            },
        );
    }
}
