//! What a user may say about a table's columns.

use crate::{
    data::schema::{
        column::{Binarize, ColumnKind},
        transforms::{Returns, Transforms},
    },
    support::options::options,
};

options! {
    /// Overrides for how a table's columns are understood. A column is its name, or its number from 1.
    #[derive(PartialEq)]
    pub struct ColumnOptions {
        /// Makes binary every column of numbers that is given no other kind.
        binarize: Binarize,
        /// The values that `binarize` takes for off and on: by default the lowest and highest of the training rows.
        grey_range: [f64; 2],
        /// Takes the columns of numbers for prices, oldest first, and models their returns.
        returns: Returns,
        /// Subtracts from each row the mean of its real columns.
        remove_mean: bool,
        /// Divides each row's weight by the number of rows that agree with it in at least this share of the columns.
        reweight: f64,
    } and {
        kinds: Vec<(String, ColumnKind)>,
        dropped: Vec<String>,
        weights: Option<String>,
        label: Option<String>,
    }
}

impl ColumnOptions {
    /// Sets a column's kind.
    pub fn kind(mut self, column: impl Into<String>, kind: ColumnKind) -> Self {
        self.kinds.push((column.into(), kind));
        self
    }

    /// Leaves a column out of the model.
    pub fn drop(mut self, column: impl Into<String>) -> Self {
        self.dropped.push(column.into());
        self
    }

    /// Takes each row's weight from this column.
    pub fn weights(mut self, column: impl Into<String>) -> Self {
        self.weights = Some(column.into());
        self
    }

    /// Takes each row's class from this column. Training then fits a product to each class.
    pub fn label(mut self, column: impl Into<String>) -> Self {
        self.label = Some(column.into());
        self
    }

    /// The options as the command takes them, quoted for a shell.
    pub(crate) fn typed(&self) -> Vec<String> {
        let given = (self.binarize.iter().map(|binarize| ("binarize", binarize.to_string())))
            .chain(self.grey_range.iter().map(|[low, high]| ("grey-range", format!("{low}..{high}"))))
            .chain(self.returns.iter().map(|returns| ("returns", returns.to_string())))
            .chain(self.reweight.iter().map(|identity| ("reweight", identity.to_string())))
            .chain(self.kinds.iter().map(|(column, kind)| ("columns", format!("{column}={kind}"))))
            .chain(self.dropped.iter().map(|column| ("drop", column.clone())))
            .chain(self.weights.iter().map(|column| ("weights", column.clone())))
            .chain(self.label.iter().map(|column| ("label", column.clone())));
        let quote = |value: String| {
            let is_plain = !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || "_-.=".contains(c));
            if is_plain { value } else { format!("'{}'", value.replace('\'', r"'\''")) }
        };
        let flags = self.transforms().remove_mean.then(|| "--remove-mean".into());
        given.map(|(option, value)| format!("--{option} {}", quote(value))).chain(flags).collect()
    }

    pub(super) fn transforms(&self) -> Transforms {
        Transforms { returns: self.returns, remove_mean: self.remove_mean.unwrap_or(false), reweight: self.reweight }
    }
}
