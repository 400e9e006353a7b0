//! NumPy's zip file of named arrays.

use std::io::{self, Cursor, Read, Write};

use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::npy;
use crate::{
    data::table::{Table, matrix::CompactMatrix},
    io::{
        limits::{check_shape, check_sparse_height},
        source::Source,
    },
    support::{
        error::{Error, Result, quoted},
        message::{Message, message},
    },
};

pub(in crate::io) struct Archive {
    name: String,
    zip: ZipArchive<Cursor<Vec<u8>>>,
}

impl Archive {
    /// A zip file's index is at its end, so the file is held whole. Its arrays are still inflated as they are read.
    pub(in crate::io) fn open(source: &mut Source<'_>) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(source.read_all()?)).map_err(|cause| {
            source.error(message!("it is not a whole NPZ file ({cause}); copy it again, or set {}", [Format]))
        })?;
        Ok(Self { name: source.name.clone(), zip })
    }

    fn names(&self) -> Vec<String> {
        self.zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect()
    }

    /// The named array, the only one, or the sparse matrix that SciPy saved.
    pub(in crate::io) fn read_table(&mut self, wanted: Option<&str>) -> Result<Table> {
        let names = self.names();
        let is_sparse = ["format", "shape", "data"].iter().all(|part| names.iter().any(|name| name == part));
        if is_sparse && wanted.is_none() {
            self.read_sparse()
        } else {
            self.read(wanted, message!("choose one with {}", [Array = "NAME"]))
        }
    }

    fn read_sparse(&mut self) -> Result<Table> {
        const CURE: &str = "save the sparse matrix again as CSR, CSC or COO";
        let (source, mut format) = (self.name.clone(), Vec::new());
        let invalid = || Error::input(&source, format_args!("its sparse matrix is invalid; {CURE}"));
        self.zip
            .by_name("format.npy")
            .map_err(|_| invalid())?
            .take(1024)
            .read_to_end(&mut format)
            .map_err(|_| invalid())?;
        let mut numbers =
            |name: &str| Ok::<Vec<f64>, Error>(self.read(Some(name), CURE)?.to_array()?.into_iter().collect());
        let (values, shape) = (numbers("data")?, numbers("shape")?);
        let &[height, width] = &shape[..] else { return Err(invalid()) };
        check_shape(&source, height as usize, width as usize)?;
        check_sparse_height(&source, height as usize)?;
        // Each entry's place on the compressed axis, from where each place's entries start.
        let expanded = |starts: Vec<f64>| {
            (0..values.len()).map(|entry| starts.partition_point(|&start| start <= entry as f64) as f64 - 1.0).collect()
        };
        let (rows, columns): (Vec<f64>, Vec<f64>) = match format.last_chunk() {
            Some(b"csr") => (expanded(numbers("indptr")?), numbers("indices")?),
            Some(b"csc") => (numbers("indices")?, expanded(numbers("indptr")?)),
            Some(b"coo") => (numbers("row")?, numbers("col")?),
            _ => return Err(invalid()),
        };
        let fits = |indices: &[f64], size: f64| {
            indices.len() == values.len() && indices.iter().all(|index| (0.0..size.floor()).contains(index))
        };
        if !fits(&rows, height) || !fits(&columns, width) {
            return Err(invalid());
        }
        let entries =
            (0..values.len()).map(|entry| (rows[entry] as usize, columns[entry] as usize, values[entry])).collect();
        Ok(Table::from_matrix(source, CompactMatrix::from_entries(height as usize, width as usize, entries)))
    }

    /// The named array, or the only one. `cure` ends the message if there is no such array.
    pub(in crate::io) fn read(&mut self, wanted: Option<&str>, cure: impl Into<Message>) -> Result<Table> {
        let names = self.names();
        let name = match (wanted, &names[..]) {
            (Some(wanted), _) if names.iter().any(|name| name == wanted) => wanted,
            (None, [only]) => only,
            _ => {
                let listed = names.iter().take(12).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
                let lacks = wanted.map(|wanted| format!(" but not {}", quoted(wanted))).unwrap_or_default();
                return Err(Error::input(&self.name, message!("it holds the arrays [{listed}]{lacks}; {}", cure)));
            }
        };
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(|cause| {
            Error::input(&self.name, format_args!("its array {} is damaged ({cause}); copy it again", quoted(name)))
        })?;
        npy::read(&mut Source::new(self.name.clone(), entry)?)
    }
}

/// Writes an archive with one array for each name. The same arrays always give the same bytes.
pub(in crate::io) fn write<T>(
    arrays: &[(impl AsRef<str>, T)],
    write_array: impl Fn(&T, &mut dyn Write) -> io::Result<()>,
    writer: &mut dyn Write,
) -> io::Result<()> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated).large_file(true);
    for (name, array) in arrays {
        zip.start_file(format!("{}.npy", name.as_ref()), options)?;
        write_array(array, &mut zip)?;
    }
    writer.write_all(zip.finish()?.get_ref())
}
