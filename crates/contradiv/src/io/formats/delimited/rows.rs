//! Records of cells turned into the rows of a table.

use super::{
    cell::{Decimal, Token, is_missing, parse},
    dialect::{Dialect, header_names},
    records::Records,
    write,
};
use crate::{
    data::table::{Origins, Table, builder::TableBuilder, cell::Cell},
    engine::context::Context,
    io::text::as_text,
    support::{
        error::{Error, Result, counted},
        message::message,
    },
};

const TOTALS: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

/// Whole lines of text.
pub(super) struct Piece {
    pub(super) text: Vec<u8>,
    pub(super) lines_before: usize,
}

/// The end of a piece, from a record whose quote is not closed, and the error that this is if nothing closes it.
pub(super) struct OpenQuote {
    pub(super) rest: Piece,
    pub(super) error: Error,
}

/// The rows read so far.
pub(super) struct RowParser<'a> {
    pub(super) source: &'a str,
    pub(super) dialect: &'a Dialect,
    builder: TableBuilder,
    lines: Vec<usize>,
    /// The last record's line and cells, if it says that it is a total. It is data after all if a row follows it.
    total: Option<(usize, Vec<Vec<u8>>)>,
    /// How many records said so. More than one make it a category.
    totals: usize,
}

impl<'a> RowParser<'a> {
    pub(super) fn new(source: &'a str, dialect: &'a Dialect) -> Self {
        let mut builder = TableBuilder::new(source, dialect.width);
        for &column in &dialect.text_columns {
            builder.hold_text(column);
        }
        Self { source, dialect, builder, lines: Vec::new(), total: None, totals: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    /// The rows of a piece of text, and its last record if that has a quote still open.
    pub(super) fn parse(source: &'a str, dialect: &'a Dialect, piece: &Piece) -> Result<(Self, Option<OpenQuote>)> {
        let (mut rows, mut records) =
            (Self::new(source, dialect), Records::new(&piece.text[..], dialect.separator, piece.lines_before));
        loop {
            let (&text, lines_before) = records.rest();
            let line = match records.advance() {
                Ok(Some(line)) => line,
                Ok(None) => return Ok((rows, None)),
                Err(cause) => {
                    let (rest, error) =
                        (Piece { text: text.to_vec(), lines_before }, Error::input(source, cause.to_string()));
                    return Ok((rows, Some(OpenQuote { rest, error })));
                }
            };
            rows.release_total()?;
            let is_total = |cell: &[u8]| TOTALS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
            if records.cells().find(|cell| !cell.is_empty()).is_some_and(is_total) {
                (rows.total, rows.totals) =
                    (Some((line, records.cells().map(<[u8]>::to_vec).collect())), rows.totals + 1);
            } else {
                rows.push(line, records.cells())?;
            }
        }
    }

    fn release_total(&mut self) -> Result<()> {
        self.total.take().map_or(Ok(()), |(line, cells)| self.push(line, cells.iter().map(Vec::as_slice)))
    }

    pub(super) fn append(&mut self, later: Self) -> Result<()> {
        if later.len() + later.totals > 0 {
            self.release_total()?;
            (self.total, self.totals) = (later.total, self.totals + later.totals);
        }
        self.lines.extend(later.lines);
        self.builder.append(later.builder)
    }

    pub(super) fn finish(mut self, context: &mut Context<'_>) -> Result<Table> {
        match self.total {
            Some((line, _)) if self.totals == 1 => {
                context.note(format!("{}: skipped the totals on line {line}", self.source))
            }
            _ => self.release_total()?,
        }
        Ok(Table { origins: Origins::Lines(self.lines), ..Table::from_builder(self.builder) })
    }

    /// Takes off the apostrophe that keeps a spreadsheet from running a cell.
    #[inline]
    fn text<'cell>(&self, line: usize, cell: &'cell [u8]) -> Result<&'cell str> {
        let text = as_text(self.source, line, cell)?;
        let text = if text.is_ascii() { text } else { text.trim() };
        Ok(text.strip_prefix('\'').filter(|bare| write::could_run_as_formula(bare)).unwrap_or(text))
    }

    pub(super) fn header<'cell>(&self, line: usize, cells: impl Iterator<Item = &'cell [u8]>) -> Result<Vec<String>> {
        let cells = cells.map(|cell| self.text(line, cell).map(String::from)).collect::<Result<Vec<_>>>()?;
        let (mut names, width) = (header_names(cells.into_iter()), self.dialect.width);
        if names.len() == width + 1 && names[0] == "#" {
            names.remove(0);
        } else if names.len() + 1 == width {
            names.insert(0, String::new());
        }
        while names.len() > width && names.pop_if(|name| name.is_empty()).is_some() {}
        if names.len() == width { Ok(names) } else { Err(self.ragged(line, names.len())) }
    }

    fn push<'cell>(&mut self, line: usize, mut cells: impl Iterator<Item = &'cell [u8]>) -> Result<()> {
        for column in 0..self.dialect.width {
            let cell = cells.next().ok_or_else(|| self.ragged(line, column))?;
            if self.builder.set_if_known(column, cell) {
                continue;
            }
            let token = match self.builder.holds_text(column) && self.dialect.decimal == Decimal::Point {
                true if is_missing(cell) => Token::Missing,
                true => Token::Text,
                false => parse(cell, self.dialect.decimal),
            };
            let cell = match token {
                Token::Number(value) => Cell::Number(value),
                Token::Missing => Cell::Missing,
                Token::Text => Cell::Text(self.text(line, cell)?),
            };
            self.builder.set(column, cell);
        }
        if let Some((last_extra, _)) = cells.enumerate().filter(|(_, cell)| !cell.is_empty()).last() {
            return Err(self.ragged(line, self.dialect.width + last_extra + 1));
        }
        self.lines.push(line);
        self.builder.end_row()
    }

    fn ragged(&self, line: usize, found: usize) -> Error {
        let (found, Dialect { width, separator, .. }) = (counted(found, "cell"), self.dialect);
        let cure = message!("correct or remove the line, or set {} if it is not {separator}", [Separator]);
        Error::input(self.source, message!("line {line} has {found}, but the table has {width}; {}", cure))
    }
}
