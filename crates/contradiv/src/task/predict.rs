//! The class of each row.

use serde::Serialize;

use super::{
    classes::{head_inputs, known_classes, likeliest},
    rows::prepare_rows,
};
use crate::{
    data::{
        ingest::{decode::carry_over, grey::GreyValues},
        table::{Table, builder::TableBuilder, cell::Cell},
    },
    engine::context::Context,
    model::Model,
    support::{
        error::{Error, Result, counted},
        message::message,
    },
};

/// A class for each row, and how often it was wrong where the truth is known.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Predictions {
    /// The column `predicted`, and then each class's probability, as in `probability_cat`.
    #[serde(skip)]
    pub table: Table,
    /// How many of the rows came with a label.
    pub labelled_rows: usize,
    /// The share of those whose label is not the predicted class, if there are any.
    pub error_rate: Option<f64>,
}

impl Model {
    /// Each row's likeliest class and the probability of every class, from a model that was trained with labels.
    pub fn predict(&self, table: &Table, context: &mut Context<'_>) -> Result<Predictions> {
        let Some(classifier) = &self.classifier else {
            return Err(Error::options(message!(
                "the model has no classes; train it with {} or {}",
                [Label],
                [Labels]
            )));
        };
        context.run(|context| {
            let (table, data) = prepare_rows(self, table, GreyValues::Keep, context)?;
            let probabilities = classifier.head.probabilities(head_inputs(&self.products, &data, context)?.view());
            let (mut builder, mut predicted) =
                (TableBuilder::new("the predictions", 1 + self.products.len()), Vec::new());
            for shares in probabilities.rows().into_iter().map(|shares| shares.to_vec()) {
                builder.set(0, Cell::from_label(&classifier.labels[likeliest(&shares)]));
                (1..)
                    .zip(&shares)
                    .for_each(|(column, &share)| builder.set(column, Cell::Number((share * 1e9).round() / 1e9)));
                builder.end_row()?;
                predicted.push(likeliest(&shares));
            }
            let names = classifier.labels.iter().map(|label| format!("probability_{label}"));
            let output = Table::from_builder(builder).with_names(["predicted".into()].into_iter().chain(names))?;

            let is_labelled = |&row: &usize| data.labels().is_some_and(|labels| labels.get(row).is_some());
            let (labelled, known): (Vec<usize>, _) =
                ((0..data.len()).filter(is_labelled).collect(), known_classes(self, &data));
            let unknown = labelled.iter().filter(|&&row| known[row].is_none()).count();
            if unknown > 0 {
                context.warn(format!(
                    "the label is none of the model's classes in {}, counted as wrong",
                    counted(unknown, "row")
                ));
            }
            let wrong = labelled.iter().filter(|&&row| known[row] != Some(predicted[row])).count();
            Ok(Predictions {
                table: carry_over(&self.schema, &table, output)?,
                labelled_rows: labelled.len(),
                error_rate: (!labelled.is_empty()).then(|| wrong as f64 / labelled.len() as f64),
            })
        })
    }
}
