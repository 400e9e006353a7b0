//! The file formats, and how a name chooses one.

use std::path::Path;

use crate::options::choices;

choices! {
    /// A format of data files.
    pub enum Format {
        /// Delimited text. It is read with whatever separator it has, and written with commas.
        Csv,
        /// Text with tabs between cells.
        Tsv,
        /// One NumPy array.
        Npy,
        /// A zip file of NumPy arrays.
        Npz,
        /// The format of MNIST's files.
        Idx,
        /// A mosaic with a picture for each row, when written.
        Png,
    }
}

impl Format {
    /// The format that a file's extension names, under any `.gz`.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        let name = path.as_ref().file_name()?.to_string_lossy().to_lowercase();
        let (_, extension) = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.')?;
        match extension {
            "tab" => Some(Self::Tsv),
            other => other.parse().ok(),
        }
    }
}
