//! Fitting a schema's geometry to its rows.

use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::{chow_liu::find_forest, exclusion::find_groups};
use crate::{
    data::{
        dataset::{
            Dataset,
            covariance::{Gaussian, for_each_chunk},
        },
        layout::{GeometryNeeds, whitening::Whitening},
        schema::{Schema, geometry::Dependent},
    },
    support::dense::rows_of,
};

/// Each side of the box lies this share of the training range beyond that range.
const MARGIN: f32 = 0.25;
/// A column is determined if those before it leave less than this share of its variance.
const NULL_VARIANCE: f64 = 1e-9;
/// A smaller coefficient between standardised columns is rounding.
const NULL_COEFFICIENT: f64 = 1e-6;

/// Gives the schema a group for each set of binary columns that exclude each other, and gives the rows as they then are.
/// It must come before [`fit_geometry`].
pub(crate) fn merge_exclusive_columns(schema: &mut Schema, data: Dataset) -> Dataset {
    schema.geometry.groups = find_groups(schema, &data).into();
    data.with_geometry(schema)
}

/// Fits the wanted parts to the rows, and gives the rows as they then are. An error is a cause.
pub(crate) fn fit_geometry(schema: &mut Schema, mut data: Dataset, needs: GeometryNeeds) -> Result<Dataset, String> {
    if needs.whitening {
        let (rows, columns) = (data.len(), data.layout().real_slots().len());
        if rows <= columns {
            return Err(format!(
                "{rows} rows cannot show how {columns} real columns vary together; use more rows or fewer columns, \
                 or a family that does not whiten, such as bernoulli"
            ));
        }
        schema.geometry.dependents = find_dependents(schema, &data);
        if schema.geometry.dependents.len() == columns {
            return Err("every real column is constant; use rows that vary".into());
        }
        data = data.with_geometry(schema);
        let Gaussian { mean, covariance } = Gaussian::fit(&data);
        let whitening = Whitening::of(mean.mapv(|mean| mean as f32).to_vec(), covariance.view(), schema.embedding());
        schema.geometry.whitening = Some(Arc::new(whitening.ok_or("its covariance overflows; rescale the columns")?));
    }
    schema.geometry.bounds = needs.bounds.then(|| bounds(&data));
    schema.geometry.forest = needs.forest.then(|| find_forest(&data));
    Ok(data.with_geometry(schema))
}

/// Gaussian elimination on the covariance, in column order. Complete rows suggest a rule, and all must keep it.
fn find_dependents(schema: &Schema, data: &Dataset) -> Vec<Dependent> {
    let (reals, mut rows): (Vec<_>, _) = (schema.reals().collect(), data.complete_rows());
    if rows.len() < 4 * reals.len() {
        rows = (0..data.len()).collect();
    }
    let (Gaussian { mean, covariance }, mut dependents) = (Gaussian::of(data, &rows), Vec::new());
    // A row of `residuals` gives a kept column less its regression on those before it, at unit variance.
    let (mut residuals, mut kept) = (Array2::zeros((0, reals.len())), Vec::new());
    for (real, &(column, center, scale)) in reals.iter().enumerate() {
        let loadings: Array1<f64> = residuals.dot(&covariance.row(real));
        let mut regression = Array1::zeros(reals.len());
        residuals.rows().into_iter().zip(&loadings).for_each(|(row, &loading)| regression.scaled_add(loading, &row));
        let variance = covariance[[real, real]] - loadings.dot(&loadings);
        if variance > NULL_VARIANCE {
            regression[real] = -1.0;
            residuals.push_row((regression / -variance.sqrt()).view()).expect("one width");
            kept.push(real);
            continue;
        }
        let mut dependent = Dependent { column, intercept: center + scale * mean[real], terms: Vec::new() };
        for &other in kept.iter().filter(|&&other| regression[other].abs() > NULL_COEFFICIENT) {
            let (column, other_center, other_scale) = reals[other];
            let coefficient = regression[other] * scale / other_scale;
            dependent.intercept -= coefficient * (other_center + other_scale * mean[other]);
            dependent.terms.push((column, coefficient));
        }
        if !data.gappy_rows().iter().any(|&row| dependent.is_broken(scale, |column| data.code(row, column))) {
            dependents.push(dependent);
        }
    }
    dependents
}

fn bounds(data: &Dataset) -> Vec<[f32; 2]> {
    // A constant column still gets a box.
    let mut bounds = vec![[-1f32, 1.0]; data.layout().real_slots().len()];
    for_each_chunk(data, &(0..data.len()).collect::<Vec<_>>(), |values, _| {
        for row in rows_of(values) {
            for ([low, high], &value) in bounds.iter_mut().zip(row) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
    });
    bounds.into_iter().map(|[low, high]| [low - MARGIN * (high - low), high + MARGIN * (high - low)]).collect()
}
