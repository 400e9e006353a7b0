//! The class of each row, from a column or from a file of its own.

use super::{
    cell::Cell,
    schema::{ColumnRole, Schema},
    spelling::{NameFinder, distinct_words},
    table::Table,
    words::Words,
};
use crate::support::error::{Result, counted};

const MOST_CLASSES: usize = 200;

impl Table {
    /// Gives each row a class, from a table of one column. Training then fits a product to each class.
    pub fn with_labels(self, labels: &Table) -> Result<Self> {
        if (labels.height(), labels.width()) != (self.height(), 1) {
            let (rows, columns) = (counted(labels.height(), "row"), counted(labels.width(), "column"));
            return Err(labels.error(format_args!(
                "it has {rows} of {columns}, but {} needs one label for each of its {}; check for a header row",
                self.source,
                counted(self.height(), "row")
            )));
        }
        Ok(Self { labels: Some(labels.column_as_words(0)), ..self })
    }

    pub(super) fn column_as_words(&self, column: usize) -> Words {
        Words::spelling((0..self.height()).map(|row| self.cell(row, column)))
    }
}

/// Each row's label, where it has one.
#[derive(Clone, Debug)]
pub(crate) struct Labels(Words);

impl Labels {
    pub(super) fn of(table: &Table, schema: &Schema) -> Option<Self> {
        let column = || schema.locate_role(table, ColumnRole::Label).map(|column| table.column_as_words(column));
        table.labels.clone().or_else(column).map(Self)
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        Self(self.0.select(rows))
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.0.get(row)
    }

    /// The classes of a training table, in order, which must have one for every row.
    pub(crate) fn classes(&self, table: &Table, rows: usize) -> Result<Vec<String>> {
        if let Some(row) = (0..rows).find(|&row| self.get(row).is_none()) {
            // Returns lack the first row.
            let place = table.place(row + table.height() - rows);
            return Err(table.error(format_args!("{place} has no label; give it one, or remove it")));
        }
        let mut classes = distinct_words(&self.0, rows);
        let number = |label: &String| Cell::Text(label).number().unwrap_or(f64::INFINITY);
        classes.sort_by(|a, b| number(a).total_cmp(&number(b)));
        if !(2..=MOST_CLASSES).contains(&classes.len()) {
            let found = counted(classes.len(), "distinct label");
            return Err(
                table.error(format_args!("it has {found}, and needs from 2 to {MOST_CLASSES} classes; check --label"))
            );
        }
        Ok(classes)
    }

    /// Each row's index among the classes, unless its label is missing or is none of them.
    pub(crate) fn indices(&self, classes: &[String], rows: usize) -> Vec<Option<usize>> {
        let finder = NameFinder::new(classes);
        let indices: Vec<_> = self.0.dictionary.iter().map(|label| finder.find(label)).collect();
        (0..rows).map(|row| indices[self.0.code(row)?]).collect()
    }
}

impl Schema {
    /// What to call a column of classes.
    pub(crate) fn label_name(&self) -> &str {
        let column = self.set_aside.iter().find(|column| column.role == ColumnRole::Label && self.named);
        column.map_or("label", |column| &column.name)
    }
}
