//! The readers and writers, one file or folder for each format or family of formats.
//!
//! To add a format, write a file here whose `read` takes a `Source` and whose `write` takes a `Table`, and give `Format` a
//! variant. The compiler then asks for its lines in `input.rs` and `output.rs`. The variant's name is also its extension;
//! any other extensions, and the first bytes by which it is known, go in `format.rs`.

pub(super) mod alignment;
mod array;
pub(super) mod delimited;
pub(super) mod idx;
pub(super) mod libsvm;
pub(super) mod matrix_market;
pub(super) mod mosaic;
pub(super) mod npy;
pub(super) mod npz;
pub(crate) mod parquet;
pub(super) mod pictures;
pub(crate) mod sequences;
