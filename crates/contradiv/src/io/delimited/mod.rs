//! Tables as text, the way people and spreadsheets save them.

mod cell;
mod dialect;

mod header;
mod records;
mod write;

use std::io::{BufRead, BufReader, Read};

pub use self::{cell::Decimal, records::Separator};
use self::{
    cell::{Token, parse},
    dialect::{Dialect, header_names, sniff},
    records::Records,
};
pub(super) use self::{dialect::is_prose, write::write};
use super::{
    ReadOptions,
    limits::{MOST_COLUMNS, MOST_LINE_BYTES},
    source::{Source, read_error},
    text::{as_text, plain_lines},
};
use crate::{
    data::{Builder, Cell, Origins, Table},
    error::{Error, Result, counted},
    host::Context,
};

/// The dialect is judged from this much text, or from [`FEWEST_SAMPLED_LINES`] if they are longer.
const SAMPLE_BYTES: usize = 1 << 17;
const FEWEST_SAMPLED_LINES: usize = 8;

pub(super) fn read(source: &mut Source<'_>, options: &ReadOptions, context: &mut Context<'_>) -> Result<Table> {
    let name = &source.name;
    let failed = |cause: std::io::Error| read_error(name, &cause);
    let (mut text, mut head) = (BufReader::new(plain_lines(&mut source.reader)), Vec::new());
    for line in 1.. {
        let enough = head.len() >= SAMPLE_BYTES && (line > FEWEST_SAMPLED_LINES || head.len() >= MOST_LINE_BYTES / 16);
        if enough || text.read_until(b'\n', &mut head).map_err(failed)? == 0 {
            break;
        }
    }
    if head.contains(&0) {
        return Err(Error::input(name, "it is not text; save it as CSV or NPY, or name its format with --format"));
    }
    let dialect = sniff(&head, options).map_err(|message| Error::input(name, message))?;
    if dialect.width > MOST_COLUMNS {
        return Err(Error::input(
            name,
            format_args!("it has more than {MOST_COLUMNS} columns; put each row on a line"),
        ));
    }
    let mut records = Records::new(head.chain(text), dialect.separator);
    for _ in 0..dialect.titles {
        records.advance().map_err(failed)?;
    }
    if dialect.titles > 0 {
        context.note(format!("{name}: skipped {} above the table", counted(dialect.titles, "line")));
    }
    let mut rows = Rows::new(name, &dialect);
    let mut names = None;
    if dialect.has_header
        && let Some(line) = records.advance().map_err(failed)?
    {
        names = Some(rows.header(line, records.cells())?);
    }
    // A row that says it is a total is held back, and is data after all if another row follows.
    let mut total: Option<(usize, Vec<Vec<u8>>)> = None;
    while let Some(line) = records.advance().map_err(failed)? {
        if let Some((line, cells)) = total.take() {
            rows.push(line, cells.iter().map(Vec::as_slice))?;
        }
        if records.cells().find(|cell| !cell.is_empty()).is_some_and(|first| rows.is_new_total(first)) {
            total = Some((line, records.cells().map(<[u8]>::to_vec).collect()));
        } else {
            rows.push(line, records.cells())?;
        }
        if rows.lines.len().is_multiple_of(1024) {
            context.progress("reading", rows.lines.len(), 0)?;
        }
    }
    total.iter().for_each(|(line, _)| context.note(format!("{name}: skipped the totals on line {line}")));
    Ok(Table { names, origins: Origins::Lines(rows.lines), ..rows.builder.finish() })
}

/// The rows read so far.
struct Rows<'a> {
    source: &'a str,
    dialect: &'a Dialect,
    builder: Builder,
    lines: Vec<usize>,
    has_met_total: bool,
}

impl<'a> Rows<'a> {
    fn new(source: &'a str, dialect: &'a Dialect) -> Self {
        let mut builder = Builder::new(source, dialect.width);
        for &column in &dialect.text_columns {
            builder.hold_text(column);
        }
        Self { source, dialect, builder, lines: Vec::new(), has_met_total: false }
    }

    /// Whether a row's first cell names a spreadsheet's summary, and is not a category that has come before.
    fn is_new_total(&mut self, cell: &[u8]) -> bool {
        let is_total = ["total", "totals", "grand total", "sum", "mean", "average"]
            .iter()
            .any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
        is_total && !std::mem::replace(&mut self.has_met_total, true)
    }

    /// Takes off the apostrophe that keeps a spreadsheet from running a cell.
    fn text<'cell>(&self, line: usize, cell: &'cell [u8]) -> Result<&'cell str> {
        let text = as_text(self.source, line, cell)?.trim();
        Ok(text.strip_prefix('\'').filter(|bare| write::could_run_as_formula(bare)).unwrap_or(text))
    }

    fn header<'cell>(&self, line: usize, cells: impl Iterator<Item = &'cell [u8]>) -> Result<Vec<String>> {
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
            let cell = match parse(cell, self.dialect.decimal) {
                Token::Number(value) if !self.builder.holds_text(column) => Cell::Number(value),
                Token::Number(value) if self.dialect.decimal == Decimal::Comma => Cell::Number(value),
                Token::Missing => Cell::Missing,
                _ => Cell::Text(self.text(line, cell)?),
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
        let cure = format_args!("correct or remove the line, or set --separator if it is not {separator}");
        Error::input(self.source, format_args!("line {line} has {found}, but the table has {width}; {cure}"))
    }
}
