//! Writing a table as text.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use crate::data::table::{Table, cell::Cell};

pub(in crate::io) fn write_delimited(table: &Table, separator: u8, writer: &mut dyn Write) -> io::Result<()> {
    let (mut csv, mut text) = (csv::WriterBuilder::new().delimiter(separator).from_writer(writer), String::new());
    let is_single = table.numbers.cell_bytes() == 4;
    let mut write_row = |cells: &mut dyn Iterator<Item = Cell<'_>>| {
        for cell in cells {
            text.clear();
            let _ = match cell {
                // A row of empty cells would be read back as a blank line.
                Cell::Missing if table.width() == 1 => write!(text, "NA"),
                Cell::Text(words) if could_run_as_formula(words) => write!(text, "'{words}"),
                Cell::Number(value) if is_single && value.abs() < 1e-5 && value != 0.0 => {
                    write!(text, "{:e}", value as f32)
                }
                Cell::Number(value) if is_single && value.fract() != 0.0 => write!(text, "{}", value as f32),
                cell => write!(text, "{cell}"),
            };
            csv.write_field(&text)?;
        }
        csv.write_record(None::<&[u8]>)
    };
    let header = table.names().map_or(Ok(()), |names| write_row(&mut names.iter().map(|name| Cell::Text(name))));
    let rows = |()| {
        (0..table.height()).try_for_each(|row| write_row(&mut (0..table.width()).map(|column| table.cell(row, column))))
    };
    header.and_then(rows).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    })?;
    csv.flush()
}

/// A spreadsheet keeps such a cell as text only if an apostrophe comes first.
pub(super) fn could_run_as_formula(text: &str) -> bool {
    text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err()
}
