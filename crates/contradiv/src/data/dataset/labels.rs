//! The class of each row.

use crate::{
    data::table::{
        Table,
        cell::Cell,
        spelling::{NameFinder, distinct_strings},
        text_column::TextColumn,
    },
    support::{
        error::{Result, counted},
        message::message,
    },
};

const MOST_CLASSES: usize = 200;

/// Each row's label, where it has one.
#[derive(Clone, Debug)]
pub(crate) struct Labels(TextColumn);

impl Labels {
    pub(crate) fn new(labels: TextColumn) -> Self {
        Self(labels)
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
        let mut classes = distinct_strings(&self.0);
        let number = |label: &String| Cell::Text(label).number().unwrap_or(f64::INFINITY);
        classes.sort_by(|a, b| number(a).total_cmp(&number(b)));
        if !(2..=MOST_CLASSES).contains(&classes.len()) {
            let found = counted(classes.len(), "distinct label");
            return Err(
                table.error(message!("it has {found}, and needs from 2 to {MOST_CLASSES} classes; check {}", [Label]))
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
