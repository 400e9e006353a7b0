//! log Z, missing cells and exact samples, for rows of fixed columns and for lines of text.

mod ais;
pub(crate) mod anneal;
pub(crate) mod completer;
pub(crate) mod interface;
pub(crate) mod ladder;
mod lines;
pub(crate) mod log_z;
mod pilot;
pub(crate) mod rows;

use self::{
    completer::Completer,
    interface::Inference,
    lines::LineInference,
    log_z::{LogZ, LogZOptions, Target},
    rows::RowInference,
};
use crate::{
    data::{dataset::Dataset, layout::Layout},
    engine::{
        context::Context,
        plan::{Plan, needs::Needs},
    },
    model::{field::factorial::Independent, product::Product},
    support::{
        error::{Error, Result},
        message::message,
    },
};

/// The algorithms that suit a layout's rows.
pub(crate) fn inference_for(layout: &Layout) -> &'static dyn Inference {
    match layout.lengths() {
        None => &RowInference,
        Some(_) => &LineInference,
    }
}

/// Answers questions about the gappy rows of `data`.
pub(crate) fn completer<'a>(
    product: &'a Product,
    reference: &'a Independent,
    data: &Dataset,
    seed: u64,
) -> Result<Box<dyn Completer + 'a>> {
    inference_for(product.layout()).completer(product, reference, data, seed)
}

/// log Z for each row of `data`, which differs only between lines of different lengths, and its mean over the rows.
///
/// The reverse chains start at `starts`, some of the rows. They decide the interval and the verdict, but not the value.
pub(crate) fn find_log_z(
    target: Target<'_>,
    data: &Dataset,
    starts: &[usize],
    options: &LogZOptions,
    context: &mut Context<'_>,
) -> Result<(Vec<f64>, LogZ)> {
    let product = target.product;
    let is_in = |value: Option<usize>, low: usize, high: usize| value.is_none_or(|value| (low..=high).contains(&value));
    if !is_in(options.temperatures, 1, 10_000_000) || !is_in(options.chains, 2, 100_000) {
        return Err(Error::options(message!(
            "{} must be from 1 to 10000000, and {} from 2 to 100000",
            [Temperatures],
            [Chains]
        )));
    }
    let plan =
        Plan::new(product, Needs { precision: options.precision, ..Needs::default() })?.on(options.device, context)?;
    inference_for(product.layout()).log_z(&plan, target, data, starts, options, context)
}
