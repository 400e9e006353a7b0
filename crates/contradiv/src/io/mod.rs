//! Reading and writing data files. A file's extension chooses its format, under any `.gz`.

mod array;
mod delimited;
mod format;
mod idx;
mod mosaic;
mod npy;
mod npz;
mod output;
mod parameters;
mod source;

use std::path::Path;

pub use self::{
    delimited::{Decimal, Separator},
    format::Format,
    output::{WriteOptions, write},
    parameters::{export, import},
};
use self::{npz::Archive, source::Source};
use crate::{data::Table, error::Result, host::Context, options::options};

const MOST_COLUMNS: usize = 2_000_000;

options! {
    /// How to read a file. What is left unset is worked out from the file, or refused where that is ambiguous.
    pub struct ReadOptions {
        /// The format, whatever the name says.
        format: Format,
        /// Which array of an NPZ file to take.
        array: String,
        /// Whether the first row of a text table names the columns.
        header: bool,
        /// What stands between the cells of a text table.
        separator: Separator,
        /// The decimal mark of a text table.
        decimal: Decimal,
    }
}

/// Reads a table from a file, gzipped or not.
///
/// A name with no known extension is read by its magic number, and otherwise as delimited text.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions, context: &mut Context<'_>) -> Result<Table> {
    let path = path.as_ref();
    read_source(&mut Source::open(path)?, Format::of_path(path), options, context)
}

/// Reads a table from a stream, which messages call `name`. An extension on that name chooses the format.
pub fn read_from(
    name: &str,
    stream: impl std::io::Read,
    options: &ReadOptions,
    context: &mut Context<'_>,
) -> Result<Table> {
    read_source(&mut Source::new(name.into(), stream)?, Format::of_path(name), options, context)
}

fn read_source(
    source: &mut Source<'_>,
    named: Option<Format>,
    options: &ReadOptions,
    context: &mut Context<'_>,
) -> Result<Table> {
    let by_magic = || match &source.magic {
        magic if idx::recognize(magic).is_some() => Format::Idx,
        magic if magic.starts_with(npy::MAGIC) => Format::Npy,
        magic if magic.starts_with(b"PK\x03\x04") => Format::Npz,
        _ => Format::Csv,
    };
    let table = match options.format.or(named).unwrap_or_else(by_magic) {
        Format::Csv | Format::Tsv => delimited::read(source, options, context)?,
        Format::Npy => npy::read(source)?,
        Format::Npz => Archive::open(source)?.read(options.array.as_deref(), "choose one with --array NAME")?,
        Format::Idx => idx::read(source)?,
        Format::Png => return Err(source.error("pictures can be written but not read; save them as one NPY array")),
    };
    table.require_rows().map(|()| table)
}
