//! The likelihood of rows.

use serde::Serialize;

use crate::{
    data::{Dataset, Soft, Table},
    error::{Error, ErrorKind, Result, counted},
    field::Independent,
    host::Context,
    model::Model,
    numeric::Estimate,
    partition::{Annealing, Gaps, LogZ, LogZMethod, LogZOptions},
    plan::{Needs, Plan},
    random::Key,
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
    /// The log of the normaliser. Real columns count in units of their standard deviation.
    pub log_z: f64,
    /// How log Z was found.
    pub log_z_method: LogZMethod,
    /// The lower of the forward and reverse estimates, each less two standard errors.
    pub log_z_low: f64,
    /// The higher of the forward and reverse estimates, each plus two standard errors.
    pub log_z_high: f64,
    /// Whether log Z is exact, or both directions agree within 1 nat on at least 10 effective chains.
    pub reliable: bool,
    /// The mean log-likelihood under the independent model of the training rows: the figure to beat.
    pub independent_log_likelihood: f64,
    /// The details, if log Z was annealed.
    pub annealing: Option<Annealing>,
    /// How many rows had so many missing cells that their marginals are annealed estimates, which err low.
    pub estimated_rows: usize,
}

impl Model {
    /// The mean log-likelihood of a table's rows, and how far to trust it.
    pub fn evaluate(&self, table: &Table, options: &LogZOptions, context: &mut Context<'_>) -> Result<Evaluation> {
        context.run(|context| {
            let data = Dataset::weighted(table, &self.schema, Soft::Draw, context.chosen_seed())?;
            self.warn_of_scale(table, context);
            if self.reference.is_none() {
                context.note("the model came without training data, so the independent model is fitted to these rows");
            }
            self.evaluate_rows(&data, options, context)
        })
    }

    pub(crate) fn evaluate_rows(
        &self,
        data: &Dataset,
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<Evaluation> {
        let reference = self.reference_for(data);
        let log_z = LogZ::find(&self.product, &reference, data, options, context)?;
        let (mut scores, estimated_rows) = self.log_f(data, &reference, context)?;
        let jacobians = data.log_jacobians();
        scores.iter_mut().zip(&jacobians).for_each(|(score, jacobian)| *score += jacobian);
        let mean = |values: &[f64]| Estimate::weighted_mean(values, |row| data.weight(row).into());
        let (score, doubt) = (mean(&scores), log_z.doubt());
        if !(score.value - log_z.estimate.value).is_finite() {
            let message = "the likelihood overflows, so the model's parameters are unusable; train it again";
            return Err(Error::new(ErrorKind::Diverged, message));
        }
        doubt.iter().for_each(|doubt| context.warn(doubt));
        let independent = reference.over(&data.layout().without_geometry()).total_log_likelihood(&data.slot_sums());
        let independent = (independent - data.total_log_factorial()) / data.len() as f64;
        Ok(Evaluation {
            rows: data.len(),
            log_likelihood: score.value - log_z.estimate.value,
            log_likelihood_error: score.error.hypot(log_z.estimate.error),
            log_z: log_z.estimate.value,
            log_z_method: log_z.method,
            log_z_low: log_z.low,
            log_z_high: log_z.high,
            reliable: doubt.is_none(),
            independent_log_likelihood: independent + mean(&jacobians).value,
            annealing: log_z.annealing,
            estimated_rows,
        })
    }

    /// Each row's unnormalised log density as slots, and how many of them are estimates.
    pub(crate) fn log_f(
        &self,
        data: &Dataset,
        reference: &Independent,
        context: &mut Context<'_>,
    ) -> Result<(Vec<f64>, usize)> {
        let mut scores = vec![0.0; data.len()];
        let mut backend = Plan::new(&self.product, Needs::default())?.scorer(&self.product, reference);
        for rows in data.complete_rows().chunks(self.rows_at_once()) {
            context.progress("scoring", rows[0], data.len())?;
            backend.set_chains(data, rows, Key::new(0));
            rows.iter().zip(backend.log_f()).for_each(|(&row, score)| scores[row] = score);
        }
        let gaps = Gaps::new(&self.product, reference, context.chosen_seed())?;
        let (marginals, estimated) = gaps.log_marginals(data, data.gappy_rows(), context)?;
        data.gappy_rows().iter().zip(marginals).for_each(|(&row, score)| scores[row] = score);
        let outside = data.rows_outside();
        outside.iter().for_each(|&(row, loss)| scores[row] -= loss);
        if !outside.is_empty() {
            context.warn(format!(
                "the model's box around its training rows leaves out {}, scored at its edge less a penalty",
                counted(outside.len(), "row")
            ));
        }
        if data.rows_with_unused_cells() > 0 {
            context.warn(format!(
                "a column that whitening dropped breaks its rule, or rests on missing cells, in {}, scored without it",
                counted(data.rows_with_unused_cells(), "row")
            ));
        }
        Ok((scores, estimated))
    }
}
