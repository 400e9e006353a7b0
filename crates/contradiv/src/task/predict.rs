//! The class of each row.

use contradiv_kernels::Key;
use ndarray::{Array2, aview1};
use serde::Serialize;

use crate::{
    data::{
        dataset::Dataset,
        ingest::{decode::carry_over, grey::GreyValues},
        table::{Table, builder::TableBuilder, cell::Cell},
    },
    engine::context::Context,
    model::{FittedProduct, Model},
    support::{
        error::{Error, Result, counted},
        random::Random,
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

/// Each row's score under each class's product. A line also gives its length, with which each log Z grows.
pub(crate) fn head_inputs(members: &[FittedProduct], data: &Dataset, context: &mut Context<'_>) -> Result<Array2<f64>> {
    let mut inputs = Array2::zeros((data.len(), members.len() + data.layout().row_shape().length_inputs()));
    for (index, mut column) in inputs.columns_mut().into_iter().enumerate() {
        column.assign(&aview1(&match members.get(index) {
            Some(member) => member.log_f(data, context)?.0,
            None => (0..data.len()).map(|row| data.length(row) as f64).collect(),
        }));
    }
    Ok(inputs)
}

fn likeliest(shares: &[f64]) -> usize {
    (0..shares.len()).min_by(|&a, &b| shares[b].total_cmp(&shares[a])).unwrap_or(0)
}

impl Model {
    /// Each row's likeliest class and the probability of every class, from a model that was trained with labels.
    pub fn predict(&self, table: &Table, context: &mut Context<'_>) -> Result<Predictions> {
        let Some(classifier) = &self.classifier else {
            return Err(Error::options("the model has no classes; train it with --label or --labels"));
        };
        context.run(|context| {
            let (table, data) = self.read_rows(table, GreyValues::Keep, context)?;
            let probabilities = classifier.head.probabilities(head_inputs(&self.members, &data, context)?.view());
            let (mut builder, mut predicted) =
                (TableBuilder::new("the predictions", 1 + self.members.len()), Vec::new());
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
                ((0..data.len()).filter(is_labelled).collect(), self.known_classes(&data));
            let strangers = labelled.iter().filter(|&&row| known[row].is_none()).count();
            if strangers > 0 {
                context.warn(format!(
                    "the label is none of the model's classes in {}, counted as wrong",
                    counted(strangers, "row")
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

    pub(crate) fn known_classes(&self, data: &Dataset) -> Vec<Option<usize>> {
        match (&self.classifier, data.labels()) {
            (None, _) => vec![Some(0); data.len()],
            (Some(classifier), Some(labels)) => labels.indices(&classifier.labels, data.len()),
            (Some(_), None) => vec![None; data.len()],
        }
    }

    /// For each member, those of the rows that belong to it. A row with no label gets its likeliest class, or with a key
    /// a drawn one.
    pub(crate) fn route(
        &self,
        data: &Dataset,
        rows: &[usize],
        draw: Option<Key>,
        context: &mut Context<'_>,
    ) -> Result<Vec<Vec<usize>>> {
        let mut classes = self.known_classes(data);
        let open: Vec<usize> = rows.iter().copied().filter(|&row| classes[row].is_none()).collect();
        if let Some(classifier) = self.classifier.as_ref().filter(|_| !open.is_empty()) {
            let inputs = head_inputs(&self.members, &data.select(&open, &self.schema), context)?;
            for (row, shares) in open.into_iter().zip(classifier.head.probabilities(inputs.view()).rows()) {
                let drawn =
                    |key: Key| Random::new(key.at(row as u64)).choose(&shares.mapv(|share| share as f32).to_vec());
                classes[row] = Some(draw.map_or_else(|| likeliest(&shares.to_vec()), drawn));
            }
        }
        let own = |member: usize| rows.iter().copied().filter(|&row| classes[row] == Some(member)).collect();
        Ok((0..self.members.len()).map(own).collect())
    }

    /// What `work` gives for each of the rows, which must be in order, from the member that it belongs to.
    pub(super) fn by_class<T>(
        &self,
        data: &Dataset,
        rows: &[usize],
        draw: Option<Key>,
        context: &mut Context<'_>,
        mut work: impl FnMut(&FittedProduct, &[usize], &mut Context<'_>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for (member, own) in self.members.iter().zip(self.route(data, rows, draw, context)?) {
            results.extend(own.iter().copied().zip(work(member, &own, context)?));
        }
        results.sort_by_key(|(row, _)| *row);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
