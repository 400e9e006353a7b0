//! Tables as text, the way people and spreadsheets save them.

pub(in crate::io) mod cell;
pub(in crate::io) mod dialect;
mod header;
mod pieces;
pub(in crate::io) mod records;
mod rows;
pub(in crate::io) mod write;

use std::io::{BufRead, BufReader, Read};

use self::{dialect::sniff, records::Records, rows::RowParser};
use crate::{
    data::table::Table,
    engine::context::Context,
    io::{
        limits::{MOST_COLUMNS, MOST_LINE_BYTES},
        read_options::ReadOptions,
        source::{Source, read_error},
        text::plain_lines,
    },
    support::{
        error::{Error, Result, counted},
        message::message,
    },
};

/// The dialect is judged from this much text, or from [`FEWEST_SAMPLED_LINES`] if they are longer.
const SAMPLE_BYTES: usize = 1 << 17;
const FEWEST_SAMPLED_LINES: usize = 8;

pub(in crate::io) fn read(source: &mut Source<'_>, options: &ReadOptions, context: &mut Context<'_>) -> Result<Table> {
    let name = &source.name;
    let failed = |cause: std::io::Error| read_error(name, &cause);
    let (mut text, mut head) = (BufReader::with_capacity(1 << 16, plain_lines(&mut source.reader)), Vec::new());
    for line in 1.. {
        let enough = head.len() >= SAMPLE_BYTES && (line > FEWEST_SAMPLED_LINES || head.len() >= MOST_LINE_BYTES / 16);
        if enough || text.read_until(b'\n', &mut head).map_err(failed)? == 0 {
            break;
        }
    }
    if head.contains(&0) {
        return Err(Error::input(
            name,
            message!("it is not text; save it as CSV or NPY, or name its format with {}", [Format]),
        ));
    }
    let dialect = sniff(&head, options).map_err(|message| Error::input(name, message))?;
    if dialect.width > MOST_COLUMNS {
        return Err(Error::input(
            name,
            format_args!("it has more than {MOST_COLUMNS} columns; put each row on a line"),
        ));
    }
    let mut records = Records::new(head.chain(text), dialect.separator, 0);
    for _ in 0..dialect.titles {
        records.advance().map_err(failed)?;
    }
    if dialect.titles > 0 {
        context.note(format!("{name}: skipped {} above the table", counted(dialect.titles, "line")));
    }
    let mut rows = RowParser::new(name, &dialect);
    let header_line = if dialect.has_header { records.advance().map_err(failed)? } else { None };
    let names = header_line.map(|line| rows.header(line, records.cells())).transpose()?;
    let (text, lines) = records.into_rest();
    pieces::read_rows(text, lines, &mut rows, context)?;
    Ok(Table { names, ..rows.finish(context)? })
}
