//! Writing a table in the format that a file's name asks for.

use std::{
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};

use super::{Format, delimited, idx, mosaic::Mosaic, npy, npz};
use crate::{data::Table, error::Result, options::options, store::write_atomically};

options! {
    /// How to write a table.
    pub struct WriteOptions {
        /// The format, whatever the name says.
        format: Format,
        /// The height and width of each picture in a mosaic, if the table does not know them and they are unequal.
        image_shape: [usize; 2],
    }
}

/// Writes a table, as CSV if the name has no known extension. A failure leaves any earlier file as it was.
pub fn write(path: impl AsRef<Path>, table: &Table, options: &WriteOptions) -> Result<()> {
    let path = path.as_ref();
    let format = options.format.or(Format::of_path(path)).unwrap_or(Format::Csv);
    if !matches!(format, Format::Csv | Format::Tsv) {
        table.require_numbers(&format!("a .{format} file"))?;
    }
    match format {
        Format::Csv => write_file(path, |writer| delimited::write(table, b',', writer)),
        Format::Tsv => write_file(path, |writer| delimited::write(table, b'\t', writer)),
        Format::Npy => write_file(path, |writer| npy::write(table, writer)),
        Format::Npz => {
            write_file(path, |writer| npz::write(&[("rows", table)], |table, writer| npy::write(table, writer), writer))
        }
        Format::Idx => write_file(path, |writer| idx::write(table, writer)),
        Format::Png => {
            let mosaic = Mosaic::plan(table.height(), table.width(), options.image_shape.or(table.image))?;
            write_file(path, |writer| mosaic.write(table, writer))
        }
    }
}

/// Gzips the file if its name ends in `.gz`.
pub(super) fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_atomically(path, |writer| {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let mut encoder = GzEncoder::new(writer, Compression::default());
            write(&mut encoder).and_then(|()| encoder.try_finish())
        } else {
            write(writer)
        }
    })
}
