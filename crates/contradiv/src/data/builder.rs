//! Making a table cell by cell.

use super::{cell::Cell, matrix::CompactMatrix, table::Table, words::Words};
use crate::support::{
    error::{Error, Result},
    memory::GrowthGuard,
};

/// A column holds numbers until it is given its first text.
pub(crate) struct Builder {
    source: String,
    numbers: CompactMatrix,
    words: Vec<Option<Box<Words>>>,
    row: Vec<f64>,
    word_bytes: usize,
    growth: GrowthGuard,
}

impl Builder {
    pub(crate) fn new(source: impl Into<String>, width: usize) -> Self {
        let (source, numbers) = (source.into(), CompactMatrix::dense(width));
        Self {
            source,
            numbers,
            words: vec![None; width],
            row: vec![0.0; width],
            word_bytes: 0,
            growth: GrowthGuard::default(),
        }
    }

    #[inline]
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
    #[inline(always)]
    pub(crate) fn set(&mut self, column: usize, cell: Cell<'_>) {
        match (cell, self.holds_text(column)) {
            (Cell::Number(value), false) => self.row[column] = value,
            (Cell::Missing, false) => self.row[column] = f64::NAN,
            _ => self.set_word(column, cell),
        }
    }

    /// Sets a cell of text if its column has just these bytes among its first words, and says whether it did.
    #[inline]
    pub(crate) fn set_if_known(&mut self, column: usize, bytes: &[u8]) -> bool {
        let is_known = self.words[column].as_mut().is_some_and(|words| words.push_if_known(bytes));
        self.word_bytes += size_of::<u32>() * usize::from(is_known);
        is_known
    }

    fn set_word(&mut self, column: usize, cell: Cell<'_>) {
        self.word_bytes += self.hold_text(column).push(cell);
    }

    pub(crate) fn end_row(&mut self) -> Result<()> {
        self.numbers.push(&self.row);
        self.check_memory()
    }

    /// Adds the rows of a builder of the same width.
    pub(crate) fn append(&mut self, mut later: Self) -> Result<()> {
        for column in 0..self.words.len() {
            if self.holds_text(column) || later.holds_text(column) {
                self.hold_text(column).append(later.hold_text(column));
            }
        }
        self.word_bytes += later.word_bytes;
        self.numbers.append(later.numbers);
        self.check_memory()
    }

    fn check_memory(&mut self) -> Result<()> {
        // Readers keep a line number for each row too.
        let bytes = self.numbers.bytes() + self.word_bytes + 8 * self.numbers.height();
        self.growth.check(bytes).map_err(|message| Error::input(&self.source, message))
    }

    pub(crate) fn finish(self) -> Table {
        let words = self.words.into_iter().enumerate().filter_map(|(column, words)| Some((column, *words?))).collect();
        Table { words, ..Table::from_matrix(self.source, self.numbers) }
    }
}

impl Table {
    /// A table of any cells, from their rows and columns. A column that has any text holds its numbers as text too.
    ///
    /// ```
    /// use contradiv::{Cell, Table};
    ///
    /// let rows = [[Cell::Text("oak"), Cell::Number(21.5)], [Cell::Text("elm"), Cell::Missing]];
    /// let table = Table::from_cells(2, 2, |row, column| rows[row][column])?.with_names(["tree", "height"])?;
    /// assert_eq!(table.cell(1, 0), Cell::Text("elm"));
    /// # Ok::<(), contradiv::Error>(())
    /// ```
    pub fn from_cells<'a>(height: usize, width: usize, mut cell: impl FnMut(usize, usize) -> Cell<'a>) -> Result<Self> {
        let mut builder = Builder::new("the table", width);
        for row in 0..height {
            (0..width).for_each(|column| builder.set(column, cell(row, column)));
            builder.end_row()?;
        }
        Ok(builder.finish())
    }
}
