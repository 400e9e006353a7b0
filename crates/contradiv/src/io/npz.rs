//! NumPy's zip file of named arrays.

use std::io::{self, Cursor, Write};

use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{npy, source::Source};
use crate::{
    data::Table,
    error::{Error, Result, quoted},
};

pub(super) struct Archive {
    name: String,
    zip: ZipArchive<Cursor<Vec<u8>>>,
}

impl Archive {
    /// A zip file's index is at its end, so the file is held whole. Its arrays are still inflated as they are read.
    pub(super) fn open(source: &mut Source<'_>) -> Result<Self> {
        let mut bytes = Vec::new();
        source.read_up_to(usize::MAX, &mut bytes)?;
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| {
            source.error(format_args!("it is not a whole NPZ file ({cause}); copy it again, or set --format"))
        })?;
        Ok(Self { name: source.name.clone(), zip })
    }

    fn names(&self) -> Vec<String> {
        self.zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect()
    }

    /// The named array, or the only one. `cure` ends the message if there is no such array.
    pub(super) fn read(&mut self, wanted: Option<&str>, cure: &str) -> Result<Table> {
        let names = self.names();
        let name = match (wanted, &names[..]) {
            (Some(wanted), _) if names.iter().any(|name| name == wanted) => wanted,
            (None, [only]) => only,
            _ => {
                let listed = names.iter().take(12).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
                let lacks = wanted.map(|wanted| format!(" but not {}", quoted(wanted))).unwrap_or_default();
                return Err(Error::input(&self.name, format_args!("it holds the arrays [{listed}]{lacks}; {cure}")));
            }
        };
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(|cause| {
            Error::input(&self.name, format_args!("its array {} is damaged ({cause}); copy it again", quoted(name)))
        })?;
        npy::read(&mut Source::new(self.name.clone(), entry)?)
    }
}

/// Writes an archive with one array for each name. The same arrays always give the same bytes.
pub(super) fn write<T>(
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
