//! Distributions in natural parameters: the form of every product given its hidden states.
//!
//! A [`Field`] cannot hold pair terms, since its sums take the discrete columns to be independent. Those terms are in a
//! [`DirectField`](direct::DirectField), which all the chains share.

pub(crate) mod direct;
pub(crate) mod direct_draw;
pub(crate) mod direct_term;
pub(crate) mod factorial;
pub(crate) mod joint;
pub(crate) mod pair_graph;
pub(crate) mod poisson;
pub(crate) mod truncated;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use self::{
    factorial::{Factorial, Independent},
    joint::{GaussianCoupling, JointGaussian},
};
use crate::{
    data::layout::Layout,
    support::{
        dense::{Scratch, row_slices, row_slices_mut, rows_of},
        random::Random,
    },
};

/// For each chain, the distribution `exp(linear . v - precision . v^2 / 2)` from which its next row is drawn.
///
/// Both arrays have a row for each chain and a column for each slot. Only real slots have a precision.
#[derive(Debug)]
pub struct Field {
    pub(crate) linear: Scratch,
    pub(crate) precision: Scratch,
    /// Further factors, which make the real slots depend on each other.
    pub(crate) couplings: Vec<GaussianCoupling>,
}

/// What the gradients of every family need to know of some distributions.
pub(crate) struct FieldMoments {
    /// Each distribution's mean of each slot.
    pub(crate) means: Scratch,
    /// Its mean square of each real slot, in the same places.
    pub(crate) squares: Scratch,
    /// If they are coupled, the weighted sum of the covariances of the real slots.
    pub(crate) covariance: Option<Array2<f64>>,
}

/// The slots that are clamped: those that are not NaN.
#[derive(Clone, Copy)]
pub(crate) enum Clamps<'a> {
    Shared(Option<&'a [f32]>),
    ByRow(ArrayView2<'a, f32>),
}

impl<'a> Clamps<'a> {
    pub(crate) fn by_row(given: Option<&'a Array2<f32>>) -> Self {
        given.map_or(Self::Shared(None), |given| Self::ByRow(given.view()))
    }

    fn at(self, row: usize) -> Option<&'a [f32]> {
        match self {
            Self::Shared(given) => given,
            Self::ByRow(given) => rows_of(given).nth(row),
        }
    }
}

impl Field {
    /// A field in which each of `chains` chains has this distribution.
    pub(crate) fn repeat(distribution: &Independent, chains: usize) -> Self {
        let [linear, precision] =
            [&distribution.linear, &distribution.precision].map(|line| Scratch::repeat(chains, line));
        Self { linear, precision, couplings: Vec::new() }
    }

    /// The linear terms, to add to.
    pub fn linear_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        self.linear.view_mut()
    }

    /// The precisions, to add to.
    pub fn precision_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        self.precision.view_mut()
    }

    fn joint<'a>(&'a self, layout: &'a Layout) -> Option<JointGaussian<'a>> {
        (!self.couplings.is_empty()).then(|| JointGaussian::new(&self.linear, &self.precision, &self.couplings, layout))
    }

    /// Each row's columns that are independent of the others.
    fn factorials<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = (usize, Factorial<'a>)> {
        let rows = row_slices(&self.linear).zip(row_slices(&self.precision)).map(|(linear, precision)| {
            let all = Factorial::new(layout, linear, precision);
            if self.couplings.is_empty() { all } else { all.discrete() }
        });
        rows.enumerate()
    }

    /// Adds each row's log sum over its free slots. A coupled field must not be in a box.
    pub(crate) fn add_log_normalizers(&self, layout: &Layout, given: Option<&[f32]>, totals: &mut [f64]) {
        let mut joint = self.joint(layout);
        for ((row, factorial), total) in self.factorials(layout).zip(totals) {
            *total += factorial.log_normalizer(given);
            *total += joint.as_mut().map_or(0.0, |joint| joint.at(row, given).log_normalizer());
        }
    }

    /// A coupled field must not be in a box.
    pub(crate) fn moments(&self, layout: &Layout, given: Option<&[f32]>, weights: &[f32]) -> FieldMoments {
        let ((rows, slots), reals) = (self.linear.dim(), layout.real_slots());
        let (mut means, mut squares) = (Scratch::zeros(rows, slots), Scratch::zeros(rows, slots));
        let mut joint = self.joint(layout).map(|joint| (joint, Array2::zeros((reals.len(), reals.len()))));
        let outputs = row_slices_mut(&mut means).zip(row_slices_mut(&mut squares));
        for ((row, factorial), (means, squares)) in self.factorials(layout).zip(outputs) {
            factorial.moments(given, means, squares);
            if let Some((joint, covariance)) = &mut joint {
                joint.at(row, given).write_means(means);
                let variances = joint.add_covariance(weights[row], covariance);
                reals
                    .iter()
                    .zip(variances)
                    .for_each(|(&slot, variance)| squares[slot] = means[slot].powi(2) + variance);
            }
        }
        FieldMoments { means, squares, covariance: joint.map(|(_, covariance)| covariance) }
    }

    /// Draws each row's discrete columns, and leaves its real ones.
    pub(crate) fn draw_discrete(
        &self,
        layout: &Layout,
        given: Clamps<'_>,
        random: &mut [Random],
        rows: &mut Array2<f32>,
    ) {
        for (((index, factorial), row), random) in self.factorials(layout).zip(row_slices_mut(rows)).zip(random) {
            factorial.discrete().draw(given.at(index), random, row);
        }
    }

    /// Draws each row afresh, with its own stream.
    ///
    /// Coupled real slots cannot be drawn within a box. They are drawn without it, and keep their values if the draw
    /// falls outside, which leaves the distribution invariant.
    pub(crate) fn draw(&self, layout: &Layout, given: Clamps<'_>, random: &mut [Random], rows: &mut Array2<f32>) {
        let mut joint = self.joint(layout);
        for (((index, factorial), row), random) in self.factorials(layout).zip(row_slices_mut(rows)).zip(random) {
            factorial.draw(given.at(index), random, row);
            if let Some(joint) = &mut joint {
                let mut drawn = row.to_vec();
                joint.at(index, given.at(index)).draw(random, &mut drawn);
                if layout.holds(&drawn) {
                    row.copy_from_slice(&drawn);
                }
            }
        }
    }
}
