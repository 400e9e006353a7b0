//! The log-probability of each row.

use serde::Serialize;

use crate::{
    data::{Dataset, Matrix, Soft, Table},
    error::Result,
    field::Independent,
    host::Context,
    model::Model,
    partition::{LogZ, LogZOptions},
};

/// A log-probability for each row, and what it rests on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// One column, `log_probability`, in nats and in the data's own units.
    #[serde(skip)]
    pub table: Table,
    /// What was subtracted from every row.
    pub log_z: f64,
    /// Whether that can be trusted, as in [`Evaluation::reliable`](crate::Evaluation::reliable).
    pub reliable: bool,
}

impl Model {
    /// Each row's log-probability. A row with missing cells gets the marginal of its filled ones.
    pub fn score(&self, table: &Table, options: &LogZOptions, context: &mut Context<'_>) -> Result<Scores> {
        context.run(|context| {
            let (table, data) = self.read_rows(table, Soft::Draw, context)?;
            let reference = self.reference_for(&data);
            let log_z = LogZ::find(&self.product, &reference, &data, options, context)?;
            let table = self.score_rows(&table, &data, &reference, log_z.estimate.value, "log_probability", context)?;
            let doubt = log_z.doubt();
            doubt.iter().for_each(|doubt| context.warn(doubt));
            Ok(Scores { table, log_z: log_z.estimate.value, reliable: doubt.is_none() })
        })
    }

    /// Each row's log-probability plus log Z, which is not computed. It ranks rows just as [`Self::score`] does.
    pub fn score_unnormalized(&self, table: &Table, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (table, data) = self.read_rows(table, Soft::Draw, context)?;
            self.score_rows(&table, &data, &self.reference_for(&data), 0.0, "unnormalized_log_probability", context)
        })
    }

    fn score_rows(
        &self,
        table: &Table,
        data: &Dataset,
        reference: &Independent,
        log_z: f64,
        name: &str,
        context: &mut Context<'_>,
    ) -> Result<Table> {
        let (scores, estimated) = self.log_f(data, reference, context)?;
        if estimated > 0 {
            context.note(format!("{estimated} of the scores are annealed estimates, since their rows miss many cells"));
        }
        let mut column = Matrix::dense(1);
        scores.iter().zip(data.log_jacobians()).for_each(|(score, jacobian)| column.push(&[score + jacobian - log_z]));
        self.schema.carry_over(table, Table::from_matrix("the scores", column).with_names([name])?)
    }
}
