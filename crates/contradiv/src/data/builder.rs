//! Making a table cell by cell.

use super::{cell::Cell, matrix::Matrix, table::Table, words::Words};
use crate::{
    error::{Error, Result},
    memory::Growth,
};

/// A column holds numbers until it is given its first text.
pub(crate) struct Builder {
    source: String,
    numbers: Matrix,
    words: Vec<Option<Box<Words>>>,
    row: Vec<f64>,
    word_bytes: usize,
    growth: Growth,
}

impl Builder {
    pub(crate) fn new(source: impl Into<String>, width: usize) -> Self {
        let (source, numbers) = (source.into(), Matrix::dense(width));
        Self {
            source,
            numbers,
            words: vec![None; width],
            row: vec![0.0; width],
            word_bytes: 0,
            growth: Growth::default(),
        }
    }

    pub(crate) fn holds_text(&self, column: usize) -> bool {
        self.words[column].is_some()
    }

    /// Makes a column one of text, in which its earlier numbers are spelled out.
    pub(crate) fn hold_text(&mut self, column: usize) -> &mut Words {
        self.row[column] = 0.0;
        self.words[column].get_or_insert_with(|| {
            Box::new(Words::spelling(
                (0..self.numbers.height()).map(|row| Cell::from_number(self.numbers.get(row, column))),
            ))
        })
    }

    /// Sets a cell of the present row. Each must be set once.
    #[inline]
    pub(crate) fn set(&mut self, column: usize, cell: Cell<'_>) {
        match (cell, self.holds_text(column)) {
            (Cell::Number(value), false) => self.row[column] = value,
            (Cell::Missing, false) => self.row[column] = f64::NAN,
            _ => self.word_bytes += self.hold_text(column).push(cell),
        }
    }

    pub(crate) fn end_row(&mut self) -> Result<()> {
        self.numbers.push(&self.row);
        // Readers keep a line number for each row too.
        let bytes = self.numbers.bytes() + self.word_bytes + 8 * self.numbers.height();
        self.growth.check(bytes).map_err(|message| Error::input(&self.source, message))
    }

    pub(crate) fn finish(self) -> Table {
        let words = self.words.into_iter().enumerate().filter_map(|(column, words)| Some((column, *words?))).collect();
        Table { words, ..Table::from_matrix(self.source, self.numbers) }
    }
}
