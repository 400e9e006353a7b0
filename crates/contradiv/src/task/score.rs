//! The log-probability of each row.

use serde::Serialize;

use super::{
    likelihood::{Likelihoods, likelihoods, warn_of_rows},
    rows::prepare_rows,
    unnormalized::unnormalized_scores,
};
use crate::{
    data::{
        ingest::{decode::carry_over, grey::GreyValues},
        table::{Table, matrix::CompactMatrix},
    },
    engine::{
        context::Context,
        inference::{inference_for, log_z::LogZOptions},
    },
    model::Model,
    support::{
        error::{Error, Result},
        message::message,
    },
};

/// A log-probability for each row, and what it rests on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// One column, `log_probability`, in nats and in the data's own units.
    #[serde(skip)]
    pub table: Table,
    /// What was subtracted from every row, or its mean where it depends on the length or the class.
    pub log_z: f64,
    /// Whether that can be trusted, as in [`Evaluation::reliable`](crate::Evaluation::reliable).
    pub reliable: bool,
}

impl Model {
    /// Each row's log-probability. A row with missing cells gets the marginal of its filled ones.
    pub fn score(&self, table: &Table, options: &LogZOptions, context: &mut Context<'_>) -> Result<Scores> {
        context.run(|context| {
            let (table, data) = prepare_rows(self, table, GreyValues::Draw, context)?;
            let Likelihoods { rows, estimated, log_z, log_z_warning, .. } = likelihoods(self, &data, options, context)?;
            let table = score_table(self, &table, &rows, estimated, "log_probability", context)?;
            log_z_warning.iter().for_each(|warning| context.warn(warning.clone()));
            Ok(Scores { table, log_z: log_z.estimate.value, reliable: log_z_warning.is_none() })
        })
    }

    /// Each row's log-probability plus log Z, which is not computed. It ranks rows just as [`Self::score`] does.
    pub fn score_unnormalized(&self, table: &Table, context: &mut Context<'_>) -> Result<Table> {
        let [fitted] = &self.products[..] else {
            return Err(Error::options(message!(
                "each class has a log Z of its own, so scores need them; leave out {}",
                [Unnormalized]
            )));
        };
        context.run(|context| {
            let (table, data) = prepare_rows(self, table, GreyValues::Draw, context)?;
            let (scores, estimated) = unnormalized_scores(fitted, &data, context)?;
            warn_of_rows(&data, context);
            if let Some(caveat) = inference_for(data.layout()).unnormalized_caveat() {
                context.note(caveat);
            }
            score_table(self, &table, &scores, estimated, "unnormalized_log_probability", context)
        })
    }
}

fn score_table(
    model: &Model,
    table: &Table,
    scores: &[f64],
    estimated: usize,
    name: &str,
    context: &mut Context<'_>,
) -> Result<Table> {
    if estimated > 0 {
        context.note(format!("{estimated} of the scores are annealed estimates, since their rows miss many cells"));
    }
    let mut column = CompactMatrix::dense(1);
    scores.iter().for_each(|&score| column.push(&[score]));
    carry_over(&model.schema, table, Table::from_matrix("the scores", column).with_names([name])?)
}
