//! Sequences as tables with a column for each position, which alignments and lines of text share.

use std::io::{self, Write};

use super::{limits::MOST_COLUMNS, source::Source, text::TextLines};
use crate::{
    data::{Builder, Cell, LINE_END, Nature, Origins, Table},
    error::{Error, Result},
    memory,
};

/// A row for each line that is not empty, filled out to the longest with [`LINE_END`].
pub(super) fn read_lines(source: &mut Source<'_>) -> Result<Table> {
    let (mut text, mut lines, mut numbers) = (TextLines::new(source), Vec::new(), Vec::new());
    while let Some((number, line)) = text.next()? {
        if !line.trim().is_empty() {
            lines.push(line.to_owned());
            numbers.push(number);
        }
    }
    let name = text.name();
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let mut builder = sized_builder(name, lines.len(), width)?;
    for line in &lines {
        let symbols = line.split_inclusive(|_| true).chain(std::iter::repeat(LINE_END));
        symbols.take(width).enumerate().for_each(|(column, symbol)| builder.set(column, Cell::Text(symbol)));
        builder.end_row()?;
    }
    Ok(Table { nature: Nature::Lines, origins: Origins::Lines(numbers), ..builder.finish() })
}

pub(super) fn sized_builder(name: &str, height: usize, width: usize) -> Result<Builder> {
    if width > MOST_COLUMNS {
        return Err(Error::input(
            name,
            format_args!("a sequence has more than {MOST_COLUMNS} symbols; cut it into pieces"),
        ));
    }
    let bytes = width.saturating_mul(height.saturating_mul(8).saturating_add(400));
    memory::ensure(bytes).map_err(|need| Error::input(name, format_args!("{need}; use fewer or shorter sequences")))?;
    Ok(Builder::new(name, width))
}

pub(super) fn write_lines(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    (0..table.height()).try_for_each(|row| writeln!(writer, "{}", joined(table, row, "?")))
}

/// A row's cells with nothing between them, up to any end of line.
pub(super) fn joined(table: &Table, row: usize, missing: &str) -> String {
    let cells =
        (0..table.width()).map(|column| table.cell(row, column)).take_while(|&cell| cell != Cell::Text(LINE_END));
    cells.map(|cell| if cell == Cell::Missing { missing.into() } else { cell.to_string() }).collect()
}
