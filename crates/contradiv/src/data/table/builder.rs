//! Collecting the cells of a table one by one, for `Table::from_builder`.

use std::collections::BTreeMap;

use super::{cell::Cell, matrix::CompactMatrix, text_column::TextColumn};
use crate::support::{
    error::{Error, Result},
    memory::GrowthGuard,
};

/// A column holds numbers until it is given its first text.
pub(crate) struct TableBuilder {
    source: String,
    numbers: CompactMatrix,
    text_columns: Vec<Option<Box<TextColumn>>>,
    row: Vec<f64>,
    text_bytes: usize,
    growth: GrowthGuard,
}

impl TableBuilder {
    pub(crate) fn new(source: impl Into<String>, width: usize) -> Self {
        let (source, numbers) = (source.into(), CompactMatrix::dense(width));
        Self {
            source,
            numbers,
            text_columns: vec![None; width],
            row: vec![0.0; width],
            text_bytes: 0,
            growth: GrowthGuard::default(),
        }
    }

    #[inline]
    pub(crate) fn holds_text(&self, column: usize) -> bool {
        self.text_columns[column].is_some()
    }

    /// Makes a column one of text, in which its earlier numbers are spelled out.
    pub(crate) fn hold_text(&mut self, column: usize) -> &mut TextColumn {
        self.row[column] = 0.0;
        self.text_columns[column].get_or_insert_with(|| {
            Box::new(TextColumn::from_cells(
                (0..self.numbers.height()).map(|row| Cell::from_number(self.numbers.get(row, column))),
            ))
        })
    }

    /// Sets a cell of the present row. Each must be set once.
    #[inline(always)]
    pub(crate) fn set(&mut self, column: usize, cell: Cell<'_>) {
        match (cell, self.holds_text(column)) {
            (Cell::Number(value), false) => self.row[column] = value,
            (Cell::Missing, false) => self.row[column] = f64::NAN,
            _ => self.set_text(column, cell),
        }
    }

    /// Sets a cell of text if its column has just these bytes among its first strings, and says whether it did.
    #[inline]
    pub(crate) fn set_if_known(&mut self, column: usize, bytes: &[u8]) -> bool {
        let is_known = self.text_columns[column].as_mut().is_some_and(|text| text.push_if_known(bytes));
        self.text_bytes += size_of::<u32>() * usize::from(is_known);
        is_known
    }

    fn set_text(&mut self, column: usize, cell: Cell<'_>) {
        self.text_bytes += self.hold_text(column).push(cell);
    }

    pub(crate) fn end_row(&mut self) -> Result<()> {
        self.numbers.push(&self.row);
        self.check_memory()
    }

    /// Adds the rows of a builder of the same width.
    pub(crate) fn append(&mut self, mut later: Self) -> Result<()> {
        for column in 0..self.text_columns.len() {
            if self.holds_text(column) || later.holds_text(column) {
                self.hold_text(column).append(later.hold_text(column));
            }
        }
        self.text_bytes += later.text_bytes;
        self.numbers.append(later.numbers);
        self.check_memory()
    }

    fn check_memory(&mut self) -> Result<()> {
        // Readers keep a line number for each row too.
        let bytes = self.numbers.bytes() + self.text_bytes + 8 * self.numbers.height();
        self.growth.check(bytes).map_err(|message| Error::input(&self.source, message))
    }

    /// The table's source, its numbers, and its columns of text.
    pub(super) fn into_parts(self) -> (String, CompactMatrix, BTreeMap<usize, TextColumn>) {
        let text_columns =
            self.text_columns.into_iter().enumerate().filter_map(|(column, text)| Some((column, *text?))).collect();
        (self.source, self.numbers, text_columns)
    }
}
