//! What some families need to know of the real columns: a box around them, or their whitening, which first sets
//! apart any column that the others determine.

use std::sync::Arc;

use contradiv_kernels::linalg::{Lu, add_gram};
use ndarray::{Array1, Array2, s};
use serde::{Deserialize, Serialize};

use super::{
    covariance::{Gaussian, for_each_chunk},
    dataset::Dataset,
    schema::{Coding, Schema},
    whitening::Whitening,
};
use crate::support::dense::{flat, rows_of};

/// Each side of the box lies this share of the training range beyond that range.
const MARGIN: f32 = 0.25;
/// A column is determined if those before it leave less than this share of its variance.
const NULL_VARIANCE: f64 = 1e-9;
/// A smaller coefficient between standardised columns is rounding.
const NULL_COEFFICIENT: f64 = 1e-6;
/// A dependent cell may miss its rule by this share of its column's spread.
const TOLERANCE: f64 = 1e-3;

/// Which parts of a [`Geometry`] a product needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GeometryNeeds {
    pub(crate) bounds: bool,
    pub(crate) whitening: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Geometry {
    /// The lowest and highest value of each real slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bounds: Option<Vec<[f32; 2]>>,
    /// In order of column. They have no slot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dependents: Vec<Dependent>,
    /// Files hold it as arrays.
    #[serde(skip)]
    pub(crate) whitening: Option<Arc<Whitening>>,
}

/// A real column that is a linear function of earlier ones, in the user's units. Columns count among the schema's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dependent {
    pub(crate) column: usize,
    pub(crate) intercept: f64,
    pub(crate) terms: Vec<(usize, f64)>,
}

impl Dependent {
    pub(super) fn value(&self, value_of: impl Fn(usize) -> f64) -> f64 {
        self.terms.iter().fold(self.intercept, |sum, &(column, coefficient)| sum + coefficient * value_of(column))
    }

    /// Whether a row has all of the rule's cells, and they miss it. `scale` is the column's.
    pub(super) fn is_broken(&self, scale: f64, value_of: impl Fn(usize) -> f64) -> bool {
        (value_of(self.column) - self.value(&value_of)).abs() > TOLERANCE * scale
    }
}

impl Geometry {
    /// A column's place among those that have slots, or the rule that gives it.
    pub(super) fn place(&self, column: usize) -> Result<usize, &Dependent> {
        match self.dependents.binary_search_by_key(&column, |dependent| dependent.column) {
            Ok(index) => Err(&self.dependents[index]),
            Err(before) => Ok(column - before),
        }
    }
}

impl Schema {
    /// Fits the wanted parts to the rows, and gives the rows as they then are. An error is a cause.
    pub(crate) fn fit_geometry(&mut self, mut data: Dataset, wants: GeometryNeeds) -> Result<Dataset, String> {
        if wants.whitening {
            let (rows, columns) = (data.len(), data.layout().real_slots().len());
            if rows <= columns {
                return Err(format!(
                    "{rows} rows cannot show how {columns} real columns vary together; use more rows or fewer columns, \
                     or a family that does not whiten, such as bernoulli"
                ));
            }
            self.geometry.dependents = self.find_dependents(&data);
            if self.geometry.dependents.len() == columns {
                return Err("every real column is constant; use rows that vary".into());
            }
            data = data.with_geometry(self);
            let Gaussian { mean, covariance } = Gaussian::fit(&data);
            let whitening = Whitening::of(mean.mapv(|mean| mean as f32).to_vec(), covariance.view(), self.embedding());
            self.geometry.whitening = Some(Arc::new(whitening.ok_or("its covariance overflows; rescale the columns")?));
        }
        self.geometry.bounds = wants.bounds.then(|| bounds(&data));
        Ok(data.with_geometry(self))
    }

    /// Each real column with its centre and scale.
    pub(crate) fn reals(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.columns.iter().enumerate().filter_map(|(index, column)| match column.coding {
            Coding::Real { center, scale } => Some((index, center, scale)),
            _ => None,
        })
    }

    /// Gaussian elimination on the covariance, in column order. Complete rows suggest a rule, and all must keep it.
    fn find_dependents(&self, data: &Dataset) -> Vec<Dependent> {
        let (reals, mut rows): (Vec<_>, _) = (self.reals().collect(), data.complete_rows());
        if rows.len() < 4 * reals.len() {
            rows = (0..data.len()).collect();
        }
        let (Gaussian { mean, covariance }, mut dependents) = (Gaussian::of(data, &rows), Vec::new());
        // A row of `residuals` gives a kept column less its regression on those before it, at unit variance.
        let (mut residuals, mut kept) = (Array2::zeros((0, reals.len())), Vec::new());
        for (real, &(column, center, scale)) in reals.iter().enumerate() {
            let loadings: Array1<f64> = residuals.dot(&covariance.row(real));
            let mut regression = Array1::zeros(reals.len());
            residuals
                .rows()
                .into_iter()
                .zip(&loadings)
                .for_each(|(row, &loading)| regression.scaled_add(loading, &row));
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

    /// See [`Whitening::embedding`].
    pub(crate) fn embedding(&self) -> Array2<f64> {
        let reals: Vec<_> = self.reals().collect();
        let mut embedding = Array2::zeros((reals.len(), reals.len() - self.geometry.dependents.len()));
        let mut slots = 0..;
        for (real, &(column, _, scale)) in reals.iter().enumerate() {
            let Err(dependent) = self.geometry.place(column) else {
                embedding[[real, slots.next().expect("endless")]] = scale;
                continue;
            };
            for &(other, coefficient) in &dependent.terms {
                let other = reals.partition_point(|&(column, ..)| column < other);
                let (mut own, other) = embedding.multi_slice_mut((s![real, ..], s![other, ..]));
                own.scaled_add(coefficient, &other);
            }
        }
        embedding
    }

    /// The log of how much larger a patch of the rows' subspace is than its shadow on the columns that have slots.
    pub(super) fn log_stretch(&self) -> f64 {
        let embedding = self.embedding();
        let mut gram = vec![0.0; embedding.ncols().pow(2)];
        add_gram(flat(embedding.view()), &mut gram);
        let free = self.reals().filter(|&(column, ..)| self.geometry.place(column).is_ok());
        0.5 * Lu::new(&gram).log_determinant() - free.map(|(.., scale)| scale.ln()).sum::<f64>()
    }

    pub(super) fn geometry_is_sound(&self) -> bool {
        let Geometry { bounds, dependents, .. } = &self.geometry;
        let is_real =
            |column: usize| self.columns.get(column).is_some_and(|own| matches!(own.coding, Coding::Real { .. }));
        let is_term =
            |column: usize, own: usize| column < own && is_real(column) && self.geometry.place(column).is_ok();
        let free = self.reals().count().saturating_sub(dependents.len());
        dependents.is_sorted_by(|a, b| a.column < b.column)
            && (dependents.is_empty() || free > 0)
            && dependents
                .iter()
                .all(|own| is_real(own.column) && own.terms.iter().all(|term| is_term(term.0, own.column)))
            && bounds.as_ref().is_none_or(|bounds| {
                bounds.len() == free && bounds.iter().all(|[low, high]| low < high && (high - low).is_finite())
            })
    }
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
