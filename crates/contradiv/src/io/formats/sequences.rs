//! Lines of text, and what they share with alignments.

use std::io::{self, Write};

use crate::{
    data::{
        layout::lines::LONGEST_LINE,
        table::{
            Origins, Table, TableKind,
            builder::TableBuilder,
            cell::Cell,
            positions::{HIDDEN, LINE_END},
        },
    },
    io::{limits::MOST_COLUMNS, source::Source, text::TextLines},
    support::{
        error::{Error, Result},
        memory,
    },
};

/// A row for each line that is not empty. `missing` stands for a hidden symbol.
pub(in crate::io) fn read_lines(source: &mut Source<'_>, missing: Option<char>) -> Result<Table> {
    let name = source.name.clone();
    let (mut text, mut builder, mut numbers) = (TextLines::new(source), TableBuilder::new(&name, 1), Vec::new());
    while let Some((number, line)) = text.next()? {
        if line.chars().nth(LONGEST_LINE).is_some() {
            return Err(Error::input(
                name,
                format_args!("line {number} has more than {LONGEST_LINE} symbols; cut it into pieces"),
            ));
        }
        if !line.trim().is_empty() {
            builder.set(0, Cell::Text(&line.replace(missing.unwrap_or(HIDDEN), HIDDEN.encode_utf8(&mut [0; 4]))));
            builder.end_row()?;
            numbers.push(number);
        }
    }
    Ok(Table { kind: TableKind::Lines, origins: Origins::Lines(numbers), ..Table::from_builder(builder) })
}

pub(super) fn sized_builder(name: &str, height: usize, width: usize) -> Result<TableBuilder> {
    if width > MOST_COLUMNS {
        return Err(Error::input(
            name,
            format_args!("a sequence has more than {MOST_COLUMNS} symbols; cut it into pieces"),
        ));
    }
    let bytes = width.saturating_mul(height.saturating_mul(8).saturating_add(400));
    memory::check_available(bytes)
        .map_err(|need| Error::input(name, format_args!("{need}; use fewer or shorter sequences")))?;
    Ok(TableBuilder::new(name, width))
}

pub(in crate::io) fn write_lines(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    (0..table.height()).try_for_each(|row| writeln!(writer, "{}", joined(table, row, &HIDDEN.to_string())))
}

/// A row's cells with nothing between them, up to any end of line.
pub(crate) fn joined(table: &Table, row: usize, missing: &str) -> String {
    let cells =
        (0..table.width()).map(|column| table.cell(row, column)).take_while(|&cell| cell != Cell::Text(LINE_END));
    cells.map(|cell| if cell == Cell::Missing { missing.into() } else { cell.to_string() }).collect()
}
