//! The file formats, and how a name or a file's first bytes choose one.

use std::path::Path;

use super::formats::{idx, libsvm, npy};
use crate::{
    data::table::{Table, TableKind},
    support::options::choices,
};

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
        /// Apache Parquet, with plain columns.
        Parquet,
        /// Matrix Market.
        Mtx,
        /// A label and then `index:value` pairs on each line.
        Libsvm,
        /// Aligned FASTA.
        Fasta,
        /// FASTA in which lower case and dots are insertions, to be left out.
        A3m,
        /// A Stockholm alignment.
        Stockholm,
        /// A sequence of characters on each line that is not empty.
        Lines,
        /// Read, a picture or a folder of them. Written, a mosaic with a picture for each row.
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
            "pq" => Some(Self::Parquet),
            "svm" | "svmlight" => Some(Self::Libsvm),
            "fa" | "faa" | "fna" | "fas" | "afa" => Some(Self::Fasta),
            "a2m" => Some(Self::A3m),
            "sto" | "stk" => Some(Self::Stockholm),
            other => other.parse().ok(),
        }
    }

    /// A format that holds this table whole and compactly: the one that it came in, where that can be written.
    pub fn suiting(table: &Table) -> Self {
        let original = table.read_settings.format.as_deref().and_then(|name| name.parse().ok());
        match (table.kind, original) {
            (TableKind::Alignment, _) => Self::Fasta,
            (TableKind::Lines | TableKind::Positions, _) => Self::Lines,
            (_, Some(Self::Png)) => Self::Npy,
            (_, original) => original.unwrap_or(Self::Csv),
        }
    }

    /// The format that a file's first bytes show, if they show one.
    pub(super) fn of_start(start: &[u8]) -> Option<Self> {
        let text = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start();
        let signatures: [(&[u8], Self); 7] = [
            (npy::MAGIC, Self::Npy),
            (b"PK\x03\x04", Self::Npz),
            (b"PAR1\x15", Self::Parquet),
            (b"\x89PNG", Self::Png),
            (b"%%MatrixMarket", Self::Mtx),
            (b"# STOCKHOLM", Self::Stockholm),
            (b">", Self::Fasta),
        ];
        let signed = signatures.into_iter().find(|(bytes, _)| text.starts_with(bytes)).map(|(_, format)| format);
        idx::recognize(start).map(|_| Self::Idx).or(signed).or(libsvm::recognize(text).then_some(Self::Libsvm))
    }
}
