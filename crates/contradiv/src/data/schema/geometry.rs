//! What is fitted to the rows before a product is built: groups of exclusive columns, a forest over the discrete ones, and for
//! the real ones a box, or their whitening, which first sets apart any column that the others determine.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::groups::Groups;
use crate::data::layout::{forest::Forest, whitening::Whitening};

/// A dependent cell may miss its rule by this share of its column's spread.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Geometry {
    /// The lowest and highest value of each real slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bounds: Option<Vec<[f32; 2]>>,
    /// In order of column. They have no slot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dependents: Vec<Dependent>,
    #[serde(default, skip_serializing_if = "Groups::is_empty")]
    pub(crate) groups: Groups,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) forest: Option<Forest>,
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
    pub(crate) fn value(&self, value_of: impl Fn(usize) -> f64) -> f64 {
        self.terms.iter().fold(self.intercept, |sum, &(column, coefficient)| sum + coefficient * value_of(column))
    }

    /// Whether a row has all of the rule's cells, and they miss it. `scale` is the column's.
    pub(crate) fn is_broken(&self, scale: f64, value_of: impl Fn(usize) -> f64) -> bool {
        (value_of(self.column) - self.value(&value_of)).abs() > TOLERANCE * scale
    }
}

impl Geometry {
    /// A column's place in the layout, which a group's columns share, or else the rule that gives it.
    pub(crate) fn place(&self, column: usize) -> Result<usize, &Dependent> {
        let column = self.groups.leader(column);
        match self.dependents.binary_search_by_key(&column, |dependent| dependent.column) {
            Ok(index) => Err(&self.dependents[index]),
            Err(before) => Ok(column - before - self.groups.followers_before(column)),
        }
    }
}
