//! The questions about a product whose algorithms depend on whether its rows have fixed columns or are lines of text.

use contradiv_kernels::Key;
use ndarray::Array2;

use super::{
    completer::Completer,
    log_z::{LogZ, LogZOptions, Target},
};
use crate::{
    data::{dataset::Dataset, layout::Layout},
    engine::{context::Context, plan::Plan},
    model::{field::factorial::Independent, product::Product},
    support::{error::Result, random::Random},
};

/// Draws a row for each stream. It is also told the place of the first of them among all the samples.
pub(crate) type ExactSampler<'a> = Box<dyn Fn(usize, &mut [Random]) -> Array2<f32> + 'a>;

/// Makes a dataset of the chosen rows, with their missing cells drawn from a product that has this reference.
pub(crate) type Imputer = fn(&Product, &Independent, &Dataset, &[usize], &mut Context<'_>) -> Result<Dataset>;

/// Sums and samples: over all rows, or over the missing cells of some.
pub(crate) trait Inference: Diagnostics {
    /// See [`find_log_z`](super::find_log_z), which checks the options and makes the plan.
    fn log_z(
        &self,
        plan: &Plan,
        target: Target<'_>,
        data: &Dataset,
        starts: &[usize],
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<(Vec<f64>, LogZ)>;

    /// What a user must know to compare scores from which log Z was not subtracted.
    fn unnormalized_caveat(&self) -> Option<&'static str>;

    /// Answers questions about the gappy rows of `data`.
    fn completer<'a>(
        &self,
        product: &'a Product,
        reference: &'a Independent,
        data: &Dataset,
        seed: u64,
    ) -> Result<Box<dyn Completer + 'a>>;

    /// There is none if a dataset cannot be made of completed rows.
    fn imputer(&self) -> Option<Imputer>;

    /// The source of `count` exact samples, if the sum over all rows is affordable.
    fn exact_sampler<'a>(&self, product: &'a Product, count: usize, key: Key) -> Option<ExactSampler<'a>>;

    /// The work of an exact update's sums, over all rows and over the missing cells of a batch, if they are affordable.
    fn exact_gradient_work(&self, product: &Product, data: &Dataset, batch: usize) -> Option<f64>;
}

/// Cheap measures of a product's fit, which need no accurate log Z.
pub(crate) trait Diagnostics {
    /// How much better than the reference the product knows a cell from the rest of its row, as a mean over about so many
    /// cells. They are the same at every call. There is none without complete rows.
    fn conditional_gain(&self, product: &Product, reference: &Independent, data: &Dataset, cells: usize)
    -> Option<f64>;

    /// How far the product falls below the reference on the picked rows, in words, if that is far enough to make it useless.
    fn shortfall(
        &self,
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        picked: &[usize],
        key: Key,
    ) -> Result<Option<String>>;

    /// For text, the mean bits that a symbol of a complete line needs, given the rest of that line.
    fn bits_given_both_sides(&self, product: &Product, data: &Dataset) -> Option<f64>;

    /// The means that the columns of well-mixed chains should have, if those columns are slots.
    fn expected_chain_means(&self, layout: &Layout, reference: &Independent) -> Option<Vec<f32>>;
}
