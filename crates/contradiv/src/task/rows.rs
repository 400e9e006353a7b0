//! A table's rows, made ready for a task on a trained model.

use std::{borrow::Cow, collections::HashMap};

use ndarray::Array2;

use super::classes::rows_by_class;
use crate::{
    data::{
        dataset::Dataset,
        ingest::{
            encode::encode_rows,
            grey::{GreyValues, grey_scale_warning},
            transform::prepare,
        },
        table::Table,
    },
    engine::{context::Context, inference::inference_for},
    model::Model,
    support::{
        error::Result,
        random::{Purpose, Random},
    },
};

/// A table as the model sees it, and its rows, for a task that gives a result for each.
pub(super) fn prepare_rows<'a>(
    model: &Model,
    table: &'a Table,
    grey_values: GreyValues,
    context: &mut Context<'_>,
) -> Result<(Cow<'a, Table>, Dataset)> {
    let table = prepare(&model.schema, table)?;
    let data = encode_rows(&table, &model.schema, grey_values, context.chosen_seed())?;
    warn_of_scale(model, &table, context);
    Ok((table, data))
}

/// Up to `most` of the rows, in random order and with no gaps, and their weights.
///
/// Cells are drawn for gappy rows only if most rows are.
pub(super) fn complete_subsample(
    model: &Model,
    data: &Dataset,
    most: usize,
    context: &mut Context<'_>,
) -> Result<(Dataset, Vec<f32>)> {
    let imputer = inference_for(data.layout()).imputer().filter(|_| 2 * data.gappy_rows().len() > data.len());
    let order = Random::new(Purpose::Report.key(context.chosen_seed())).permutation(data.len());
    let rows: Vec<usize> =
        order.into_iter().filter(|&row| imputer.is_some() || !data.has_gap(row)).take(most).collect();
    let weights = rows.iter().map(|&row| data.weight(row)).collect();
    let Some(impute) = imputer else { return Ok((data.select(&rows, &model.schema), weights)) };
    context.note("most rows have missing cells, so those are drawn from the model");
    let mut slots = Array2::zeros((rows.len(), data.layout().slots()));
    let places: HashMap<usize, usize> = rows.iter().copied().zip(0..).collect();
    for (fitted, own) in model.products.iter().zip(rows_by_class(model, data, &rows, None, context)?) {
        let reference = fitted.reference_for(data);
        let drawn = impute(&fitted.product, &reference, data, &own, context)?;
        own.iter().zip(0..).for_each(|(row, index)| slots.row_mut(places[row]).assign(&drawn.slots(&[index]).row(0)));
    }
    Ok((Dataset::from_slots(data.layout(), &slots), weights))
}

pub(super) fn warn_of_scale(model: &Model, table: &Table, context: &mut Context<'_>) {
    if let Some(warning) = grey_scale_warning(&model.schema, table) {
        context.warn(warning);
    }
}
