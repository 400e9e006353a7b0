//! Which of a model's products each row belongs to. A model without classes has one, which takes them all.

use contradiv_kernels::Key;
use ndarray::{Array2, aview1};

use super::unnormalized::unnormalized_scores;
use crate::{
    data::dataset::Dataset,
    engine::context::Context,
    model::{FittedProduct, Model},
    support::{error::Result, random::Random},
};

/// Each row's score under each class's product. A line also gives its length, with which each log Z grows.
pub(super) fn head_inputs(
    products: &[FittedProduct],
    data: &Dataset,
    context: &mut Context<'_>,
) -> Result<Array2<f64>> {
    let mut inputs = Array2::zeros((data.len(), products.len() + data.layout().row_shape().length_inputs()));
    for (index, mut column) in inputs.columns_mut().into_iter().enumerate() {
        column.assign(&aview1(&match products.get(index) {
            Some(fitted) => unnormalized_scores(fitted, data, context)?.0,
            None => (0..data.len()).map(|row| data.length(row) as f64).collect(),
        }));
    }
    Ok(inputs)
}

pub(super) fn likeliest(shares: &[f64]) -> usize {
    (0..shares.len()).min_by(|&a, &b| shares[b].total_cmp(&shares[a])).unwrap_or(0)
}

pub(super) fn known_classes(model: &Model, data: &Dataset) -> Vec<Option<usize>> {
    match (&model.classifier, data.labels()) {
        (None, _) => vec![Some(0); data.len()],
        (Some(classifier), Some(labels)) => labels.indices(&classifier.labels, data.len()),
        (Some(_), None) => vec![None; data.len()],
    }
}

/// For each product, those of the rows that belong to it. A row with no label gets its likeliest class, or with a key
/// a drawn one.
pub(super) fn rows_by_class(
    model: &Model,
    data: &Dataset,
    rows: &[usize],
    draw: Option<Key>,
    context: &mut Context<'_>,
) -> Result<Vec<Vec<usize>>> {
    let mut classes = known_classes(model, data);
    let open: Vec<usize> = rows.iter().copied().filter(|&row| classes[row].is_none()).collect();
    if let Some(classifier) = model.classifier.as_ref().filter(|_| !open.is_empty()) {
        let inputs = head_inputs(&model.products, &data.select(&open, &model.schema), context)?;
        for (row, shares) in open.into_iter().zip(classifier.head.probabilities(inputs.view()).rows()) {
            let drawn = |key: Key| Random::new(key.at(row as u64)).choose(&shares.mapv(|share| share as f32).to_vec());
            classes[row] = Some(draw.map_or_else(|| likeliest(&shares.to_vec()), drawn));
        }
    }
    let own = |fitted: usize| rows.iter().copied().filter(|&row| classes[row] == Some(fitted)).collect();
    Ok((0..model.products.len()).map(own).collect())
}

/// What `work` gives for each of the rows, which must be in order, from the product that it belongs to.
pub(super) fn map_by_class<T>(
    model: &Model,
    data: &Dataset,
    rows: &[usize],
    draw: Option<Key>,
    context: &mut Context<'_>,
    mut work: impl FnMut(&FittedProduct, &[usize], &mut Context<'_>) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut results = Vec::new();
    for (fitted, own) in model.products.iter().zip(rows_by_class(model, data, rows, draw, context)?) {
        results.extend(own.iter().copied().zip(work(fitted, &own, context)?));
    }
    results.sort_by_key(|(row, _)| *row);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
