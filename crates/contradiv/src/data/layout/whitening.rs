//! The principal axes of the real columns, along which experts and samplers see them as uncorrelated.

use std::borrow::Cow;

use contradiv_kernels::linalg::{add_gram, eigen};
use ndarray::{Array2, ArrayView2, Axis, aview1};

use crate::support::dense::{flat, product, row_slices};

/// All of it is over the real slots alone.
#[derive(Debug, PartialEq)]
pub(crate) struct Whitening {
    pub(crate) mean: Vec<f32>,
    /// A unit vector in each row.
    pub(crate) axes: Array2<f32>,
    /// The standard deviation along each axis.
    pub(crate) spreads: Vec<f32>,
    /// Turns a change of the slots into one of the user's real columns, those that depend on others included.
    pub(crate) embedding: Array2<f64>,
    pub(crate) metric: Metric,
}

/// A covariance in the forms that are needed of it. Its roots are the symmetric ones, so a whitened coordinate stays
/// as near to its column as it can.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Metric {
    pub(crate) covariance: Array2<f32>,
    pub(crate) root: Array2<f32>,
    pub(crate) inverse_root: Array2<f32>,
}

impl Whitening {
    pub(crate) fn new(mean: Vec<f32>, axes: Array2<f32>, spreads: Vec<f32>, embedding: Array2<f64>) -> Self {
        Self { metric: Metric::new(&axes, &spreads), mean, axes, spreads, embedding }
    }

    /// `None` if the covariance is not finite.
    pub(crate) fn of(mean: Vec<f32>, covariance: ArrayView2<'_, f64>, embedding: Array2<f64>) -> Option<Self> {
        /// Slots are f32, so any narrower direction is rounding.
        const LEAST_VARIANCE: f64 = 1e-12;
        let (variances, axes) = eigen(flat(covariance))?;
        let axes = Array2::from_shape_vec(covariance.dim(), axes).ok()?.mapv(|value| value as f32);
        let spreads = variances.iter().map(|variance| variance.max(LEAST_VARIANCE).sqrt() as f32).collect();
        Some(Self::new(mean, axes, spreads, embedding))
    }

    /// The covariance of `N(0, I)^(1 - beta) * N(0, covariance)^beta`: roughly that of a rung of a good model.
    pub(crate) fn tempered(&self, beta: f32) -> Cow<'_, Metric> {
        if beta == 1.0 {
            return Cow::Borrowed(&self.metric);
        }
        let spreads: Vec<f32> =
            self.spreads.iter().map(|spread| (1.0 - beta + beta / spread.powi(2)).powf(-0.5)).collect();
        Cow::Owned(Metric::new(&self.axes, &spreads))
    }
}

impl Metric {
    fn new(axes: &Array2<f32>, spreads: &[f32]) -> Self {
        let power = |exponent: i32| {
            let scaled = axes * &aview1(spreads).mapv(|spread| spread.powi(exponent)).insert_axis(Axis(1));
            product(axes.t(), scaled.view()).clone()
        };
        Self { covariance: power(2), root: power(1), inverse_root: power(-1) }
    }

    /// The precision of some real slots when the others are given.
    pub(crate) fn precision_among(&self, reals: &[usize]) -> Vec<f64> {
        let columns = row_slices(&self.inverse_root).flat_map(|row| reals.iter().map(|&real| f64::from(row[real])));
        let mut precision = vec![0.0; reals.len() * reals.len()];
        add_gram(&columns.collect::<Vec<_>>(), &mut precision);
        precision
    }
}
