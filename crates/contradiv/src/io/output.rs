//! Writing a table in the format that a file's name asks for.

use std::{io, io::Write, path::Path};

use flate2::{Compression, write::GzEncoder};

use super::{
    format::Format,
    formats::{
        alignment, delimited::write::write_delimited, idx, libsvm, matrix_market, mosaic::Mosaic, npy, npz, parquet,
        sequences,
    },
};
use crate::{
    data::table::{Table, TableKind},
    support::{
        atomic_file::write_atomically,
        error::{Error, ErrorKind, Result},
        options::options,
    },
};

options! {
    /// How to write a table.
    pub struct WriteOptions {
        /// The format, whatever the name says.
        format: Format,
        /// The height and width of each picture in a mosaic, if the table does not know them and they are unequal.
        image_shape: [usize; 2],
    }
}

/// Writes a table. A failure leaves any earlier file as it was.
///
/// A name with no known extension gets FASTA for an alignment, lines for text, and otherwise CSV. Columns that only
/// label the rows go first in CSV, TSV and Parquet, and are left out of arrays.
pub fn write(path: impl AsRef<Path>, table: &Table, options: &WriteOptions) -> Result<()> {
    let path = path.as_ref();
    write_file(path, encoder(table, options.format.or(Format::of_path(path)), options)?)
}

/// Writes a table to a stream, as [`write()`] would to a name with no extension. It is no error if the reader leaves.
pub fn write_to(stream: impl Write, table: &Table, options: &WriteOptions) -> Result<()> {
    let mut stream = io::BufWriter::new(stream);
    match encoder(table, options.format, options)?(&mut stream).and_then(|()| stream.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorKind::Failed, format_args!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Refuses a table that the format cannot hold before anything is written.
fn encoder<'a>(
    table: &'a Table,
    format: Option<Format>,
    options: &WriteOptions,
) -> Result<impl FnOnce(&mut dyn Write) -> io::Result<()> + 'a> {
    let format = format.unwrap_or(match table.kind {
        TableKind::Alignment => Format::Fasta,
        TableKind::Lines | TableKind::Positions => Format::Lines,
        TableKind::Table | TableKind::OpenEnded => Format::Csv,
    });
    match format {
        Format::Csv | Format::Tsv | Format::Parquet => {}
        Format::Fasta | Format::A3m | Format::Stockholm | Format::Lines => {
            let kinds: &[TableKind] = if format == Format::Lines {
                &[TableKind::Lines, TableKind::Positions]
            } else {
                &[TableKind::Alignment]
            };
            if !kinds.contains(&table.kind) {
                return Err(Error::options(format_args!(
                    "these rows are not sequences that {format} can hold; use a .csv file"
                )));
            }
        }
        Format::Npy | Format::Npz | Format::Idx | Format::Mtx | Format::Libsvm | Format::Png => {
            table.require_numbers(&format!("a .{format} file"))?
        }
    }
    let shape = options.image_shape.or(table.image);
    let mosaic = (format == Format::Png).then(|| Mosaic::plan(table.height(), table.width(), shape)).transpose()?;
    Ok(move |writer: &mut dyn Write| match format {
        Format::Csv => write_delimited(&table.with_keys_as_columns(), b',', writer),
        Format::Tsv => write_delimited(&table.with_keys_as_columns(), b'\t', writer),
        Format::Npy => npy::write(table, writer),
        Format::Npz => npz::write(&[("rows", table)], |table, writer| npy::write(table, writer), writer),
        Format::Idx => idx::write(table, writer),
        Format::Parquet => parquet::write(table, writer),
        Format::Mtx => matrix_market::write(table, writer),
        Format::Libsvm => libsvm::write(table, writer),
        Format::Fasta | Format::A3m => alignment::write_fasta(table, writer),
        Format::Stockholm => alignment::write_stockholm(table, writer),
        Format::Lines => sequences::write_lines(table, writer),
        Format::Png => mosaic.iter().try_for_each(|mosaic| mosaic.write(table, writer)),
    })
}

/// Gzips the file if its name ends in `.gz`.
pub(super) fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_atomically(path, |writer| {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let mut compressed = io::BufWriter::new(GzEncoder::new(writer, Compression::default()));
            write(&mut compressed).and_then(|()| compressed.into_inner()?.try_finish())
        } else {
            write(writer)
        }
    })
}
