//! Lines of text as a table with a column for each position.

use super::{Table, TableKind, builder::TableBuilder, cell::Cell};
use crate::support::{error::Result, memory};

/// Stands for a hidden symbol in any line.
pub(crate) const HIDDEN: char = char::REPLACEMENT_CHARACTER;
/// Fills out lines that have a column for each position. It cannot be part of one, so a model learns where they end.
pub(crate) const LINE_END: &str = "\n";
/// Such lines may be this long.
const MOST_POSITIONS: usize = 10_000;

/// Whole lines with a column for each position, for experts that need rows of one length.
pub(crate) fn by_position(table: &Table) -> Result<Table> {
    let width = (0..table.height()).map(|row| table.line(row).chars().count()).max().unwrap_or(0);
    if width > MOST_POSITIONS {
        return Err(table.error(format_args!(
            "it has a line of {width} symbols, and only hmm experts take more than {MOST_POSITIONS}; use those"
        )));
    }
    memory::check_available(8 * width * table.height())
        .map_err(|need| table.error(format_args!("{need}; use hmm experts")))?;
    let mut builder = TableBuilder::new(&table.source, width);
    for row in 0..table.height() {
        let symbols = table.line(row).split_inclusive(|_| true).chain(std::iter::repeat(LINE_END));
        for (column, symbol) in symbols.take(width).enumerate() {
            builder.hold_text(column);
            builder.set(column, if symbol.starts_with(HIDDEN) { Cell::Missing } else { Cell::Text(symbol) });
        }
        builder.end_row()?;
    }
    Ok(Table { kind: TableKind::Positions, ..table.with_cells(builder) })
}
