//! The likelihood of rows.

use serde::Serialize;

use super::{
    likelihood::{Likelihoods, likelihoods},
    rows::warn_of_scale,
};
use crate::{
    data::{
        dataset::{
            Dataset,
            log_terms::{log_jacobians, total_log_factorial},
        },
        ingest::{encode::encode_table, grey::GreyValues},
        table::Table,
    },
    engine::{
        context::Context,
        inference::{
            inference_for,
            log_z::{Annealing, LogZMethod, LogZOptions},
        },
    },
    model::{Model, product::reference::without_groups},
    support::{
        error::{Error, ErrorKind, Result},
        estimate::Estimate,
    },
};

/// A model's mean log-likelihood on some rows, in nats a row and in the data's own units.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// How many rows were scored.
    pub rows: usize,
    /// The mean log-likelihood. A row with missing cells counts by the marginal of its filled ones.
    pub log_likelihood: f64,
    /// Its standard error, from the spread of the rows and the estimate of log Z together.
    pub log_likelihood_error: f64,
    /// The log of the normaliser. Real columns count in units of their standard deviation. Where it depends on a
    /// line's length or on the class, this is its mean.
    pub log_z: f64,
    /// How log Z was found.
    pub log_z_method: LogZMethod,
    /// The lower of the forward and reverse estimates, each less two standard errors.
    pub log_z_low: f64,
    /// The higher of the forward and reverse estimates, each plus two standard errors.
    pub log_z_high: f64,
    /// Whether log Z is exact; or else its interval is at most 1 nat wide, on at least 10 effective chains, and
    /// [`Self::total_probability`] does not pass 1.
    pub reliable: bool,
    /// The mean log-likelihood under the independent model of the training rows: the figure to beat.
    pub independent_log_likelihood: f64,
    /// The details, if log Z was annealed.
    pub annealing: Option<Annealing>,
    /// How many rows had so many missing cells that their marginals are annealed estimates, which err low.
    pub estimated_rows: usize,
    /// The summed probability of the distinct complete rows, if they are discrete. Above 1 it shows that log Z is too low.
    pub total_probability: Option<f64>,
    /// For lines of text, the mean bits that a symbol needs given the rest of its line. It is exact, and needs no log Z.
    pub bits_given_both_sides: Option<f64>,
}

impl Model {
    /// The mean log-likelihood of a table's rows, and how far to trust it.
    pub fn evaluate(&self, table: &Table, options: &LogZOptions, context: &mut Context<'_>) -> Result<Evaluation> {
        context.run(|context| {
            let data = encode_table(table, &self.schema, GreyValues::Draw, context.chosen_seed())?;
            warn_of_scale(self, table, context);
            if self.reference.is_none() {
                context.note("the model came without training data, so the independent model is fitted to these rows");
            }
            evaluate_rows(self, &data, options, context)
        })
    }
}

pub(super) fn evaluate_rows(
    model: &Model,
    data: &Dataset,
    options: &LogZOptions,
    context: &mut Context<'_>,
) -> Result<Evaluation> {
    summarize(model, data, likelihoods(model, data, options, context)?, context)
}

pub(super) fn summarize(
    model: &Model,
    data: &Dataset,
    found: Likelihoods,
    context: &mut Context<'_>,
) -> Result<Evaluation> {
    let Likelihoods { rows, estimated, log_z, log_z_warning, total } = found;
    let mean = |values: &[f64]| Estimate::weighted_mean(values, |row| data.weight(row).into());
    let score = mean(&rows);
    if !score.value.is_finite() {
        let message = "the likelihood overflows, so the model's parameters are unusable; train it again";
        return Err(Error::new(ErrorKind::Diverged, message));
    }
    log_z_warning.iter().for_each(|warning| context.warn(warning.clone()));
    let bits_given_both_sides = match model.classifier {
        None => inference_for(data.layout()).bits_given_both_sides(&model.products[0].product, data),
        Some(_) => None,
    };
    Ok(Evaluation {
        rows: data.len(),
        log_likelihood: score.value,
        log_likelihood_error: score.error.hypot(log_z.estimate.error),
        log_z: log_z.estimate.value,
        log_z_method: log_z.method,
        log_z_low: log_z.low,
        log_z_high: log_z.high,
        reliable: log_z_warning.is_none(),
        independent_log_likelihood: independent_log_likelihood(model, data),
        annealing: log_z.annealing,
        estimated_rows: estimated,
        total_probability: total,
        bits_given_both_sides,
    })
}

/// Columns are independent here even if the model has merged them.
fn independent_log_likelihood(model: &Model, data: &Dataset) -> f64 {
    let reference = model.reference_for(data);
    let unmerged =
        without_groups(&model.schema, &reference).map(|(schema, own)| (data.clone().with_geometry(&schema), own));
    let (data, reference) = unmerged.as_ref().map_or((data, &*reference), |(data, reference)| (data, reference));
    let total = reference.over(&data.layout().without_geometry()).total_log_likelihood(&data.slot_sums());
    let jacobian = Estimate::weighted_mean(&log_jacobians(data), |row| data.weight(row).into());
    (total - total_log_factorial(data)) / data.len() as f64 + jacobian.value
}
