//! Sums and samples over rows of fixed columns.

use contradiv_kernels::Key;

use super::{RowInference, completer::RowCompleter, log_z};
use crate::{
    data::dataset::Dataset,
    engine::{
        context::Context,
        exact::Exact,
        inference::{
            completer::Completer,
            interface::{ExactSampler, Imputer, Inference},
            log_z::{LogZ, LogZOptions, Target},
        },
        plan::Plan,
    },
    model::{field::factorial::Independent, product::Product},
    support::{dense::row_slices, error::Result},
};

/// Completing a row by a clamped chain costs about this many evaluations.
const CLAMPED_WORK: f64 = 100.0;
/// The work of summing over missing cells is judged from about this many rows.
const SAMPLED_ROWS: usize = 16;

impl Inference for RowInference {
    fn log_z(
        &self,
        plan: &Plan,
        target: Target<'_>,
        data: &Dataset,
        starts: &[usize],
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<(Vec<f64>, LogZ)> {
        let log_z = log_z::find(plan, target, data, starts, options, context)?;
        Ok((vec![log_z.estimate.value; data.len()], log_z))
    }

    fn unnormalized_caveat(&self) -> Option<&'static str> {
        None
    }

    fn completer<'a>(
        &self,
        product: &'a Product,
        reference: &'a Independent,
        _: &Dataset,
        seed: u64,
    ) -> Result<Box<dyn Completer + 'a>> {
        Ok(Box::new(RowCompleter::new(product, reference, seed)?))
    }

    fn imputer(&self) -> Option<Imputer> {
        Some(|product, reference, data, rows, context| {
            RowCompleter::new(product, reference, context.chosen_seed())?.completed(data, rows, context)
        })
    }

    fn exact_sampler<'a>(&self, product: &'a Product, _: usize, _: Key) -> Option<ExactSampler<'a>> {
        let sum = Exact::whole(product)?;
        Some(Box::new(move |_, random| sum.draw(random)))
    }

    fn exact_gradient_work(&self, product: &Product, data: &Dataset, batch: usize) -> Option<f64> {
        let gappy = data.gappy_rows();
        let sampled: Vec<usize> = gappy.iter().copied().step_by(gappy.len().div_ceil(SAMPLED_ROWS).max(1)).collect();
        let row_work = |row: &[f32]| {
            Exact::for_training(product, Some(row)).map_or(CLAMPED_WORK * product.row_work(), |sum| sum.work())
        };
        let mean_work = row_slices(&data.slots(&sampled)).map(row_work).sum::<f64>() / sampled.len().max(1) as f64;
        Some(Exact::for_training(product, None)?.work() + mean_work * (batch * gappy.len()) as f64 / data.len() as f64)
    }
}
