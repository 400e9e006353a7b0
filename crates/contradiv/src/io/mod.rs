//! Reading and writing data files. A file's extension chooses its format, under any `.gz`.

mod alignment;
mod array;
mod delimited;
mod format;
mod idx;
mod input;
mod libsvm;
mod limits;
mod matrix_market;
mod mosaic;
mod npy;
mod npz;
mod output;
mod parameters;
pub(crate) mod parquet;
mod pictures;
pub(crate) mod sequences;
mod source;
mod text;

pub use self::{
    delimited::{cell::Decimal, records::Separator},
    format::Format,
    input::{ReadOptions, read, read_from},
    output::{WriteOptions, write, write_to},
    parameters::{export, import},
};
