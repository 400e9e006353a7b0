//! Reading and writing data files. A file's extension chooses its format, under any `.gz`.

mod format;
pub(crate) mod formats;
mod input;
mod limits;
mod output;
mod parameters;
mod read_options;
mod source;
mod text;

pub use self::{
    format::Format,
    formats::delimited::{cell::Decimal, records::Separator},
    input::{read, read_from},
    output::{WriteOptions, write, write_to},
    parameters::{export, import},
    read_options::ReadOptions,
};
