//! What a user may say about a table's columns.

use crate::{
    data::schema::{
        column::{Binarize, ColumnKind},
        transforms::{Returns, Transforms},
    },
    support::{
        flags::as_flag,
        mention::{Mention, OptionName},
        options::options,
    },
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

    /// The options that were given, each with its value.
    pub(crate) fn given(&self) -> impl Iterator<Item = Mention> {
        (self.binarize.map(|binarize| OptionName::Binarize.with(binarize)).into_iter())
            .chain(self.grey_range.map(|range| OptionName::GreyRange.with(range)))
            .chain(self.returns.map(|returns| OptionName::Returns.with(returns)))
            .chain(self.reweight.map(|identity| OptionName::Reweight.with(identity)))
            .chain(self.kinds.iter().map(|(column, kind)| OptionName::Columns.with((column, kind))))
            .chain(self.dropped.iter().map(|column| OptionName::Drop.with(column)))
            .chain(self.weights.iter().map(|column| OptionName::Weights.with(column)))
            .chain(self.label.iter().map(|column| OptionName::Label.with(column)))
            .chain(self.transforms().remove_mean.then(|| OptionName::RemoveMean.into()))
            .map(Mention::for_shell)
    }

    /// The options that were given, as a model's history holds them.
    pub(crate) fn flags(&self) -> Vec<String> {
        self.given().map(|option| as_flag(&option)).collect()
    }

    pub(super) fn transforms(&self) -> Transforms {
        Transforms { returns: self.returns, remove_mean: self.remove_mean.unwrap_or(false), reweight: self.reweight }
    }
}
