//! The size of a bank of filters, and where each of its derived parameters lies.

use ndarray::{Array2, ArrayView2};

use crate::{
    data::layout::{Layout, whitening::Whitening},
    model::{expert::spec::ExpertSpec, field::joint::GaussianCoupling},
    support::{
        dense::{Scratch, add_product, as_rows, flat_mut, parts, parts_mut},
        error::{Error, Result},
    },
};

/// Whitening and exact gradients take time as the cube of this.
const MOST_DIMENSIONS: usize = 4096;

/// The size of a bank.
#[derive(Clone, Debug)]
pub(crate) struct FilterShape {
    pub(super) layout: Layout,
    pub(super) filters: usize,
    /// How many of the filters have the family's source.
    pub(super) sources: usize,
}

/// The derived parameters that a parameterisation fills, or in which it finds the gradient.
pub(crate) struct FilterParts<'a> {
    /// A row for each filter.
    pub(super) weights: &'a mut [f32],
    pub(super) offsets: &'a mut [f32],
    pub(super) alphas: &'a mut [f32],
}

impl FilterShape {
    /// The real columns, which must be there and be few enough to whiten.
    pub(super) fn dimensions_for(spec: &ExpertSpec, layout: &Layout) -> Result<usize> {
        match spec.reals(layout)? {
            dimensions @ ..=MOST_DIMENSIONS => Ok(dimensions),
            dimensions => Err(Error::options(format_args!(
                "{spec} whitens the real columns, and {dimensions} are over the {MOST_DIMENSIONS} allowed; use fewer, \
                 or bernoulli experts"
            ))),
        }
    }

    pub(super) fn dimensions(&self) -> usize {
        self.layout.real_slots().len()
    }

    pub(super) fn whitening(&self) -> &Whitening {
        self.layout.whitening().expect("an architecture has the geometry that its banks want")
    }

    /// The weights, the offsets, the alphas, the weights transposed, the weights times their alphas, and the outputs at
    /// the mean. A gradient has only the first three.
    pub(super) fn lengths(&self) -> [usize; 6] {
        let weights = self.filters.saturating_mul(self.dimensions());
        [weights, self.filters, self.sources, weights, weights, self.filters]
    }

    pub(super) fn parts<'a>(&self, derived: &'a mut [f32]) -> FilterParts<'a> {
        let [weights, offsets, alphas, ..] = parts_mut(derived, self.lengths());
        FilterParts { weights, offsets, alphas }
    }

    pub(super) fn weights<'a>(&self, derived: &'a [f32]) -> ArrayView2<'a, f32> {
        as_rows(parts(derived, self.lengths())[0], self.filters)
    }

    pub(super) fn alphas<'a>(&self, derived: &'a [f32]) -> &'a [f32] {
        parts(derived, self.lengths())[2]
    }

    pub(super) fn at_mean<'a>(&self, derived: &'a [f32]) -> &'a [f32] {
        parts(derived, self.lengths())[5]
    }

    /// Each filter's output for each row.
    pub(super) fn outputs(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        let [_, offsets, _, transposed, ..] = parts(derived, self.lengths());
        let mut outputs = Scratch::repeat(rows.nrows(), offsets);
        add_product(self.layout.reals(rows).view(), as_rows(transposed, self.dimensions()), flat_mut(&mut outputs));
        outputs
    }

    pub(super) fn coupling(&self, derived: &[f32], gains: Array2<f32>) -> GaussianCoupling {
        GaussianCoupling {
            filters: self.weights(derived).to_owned(),
            offsets: parts(derived, self.lengths())[1].to_vec(),
            gains,
        }
    }
}
