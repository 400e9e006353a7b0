//! Reading a table from a file or from bytes.

use std::path::PathBuf;

use contradiv::io;
use pyo3::{prelude::*, types::PyBytes};

use crate::{
    model::Model,
    options::Options,
    table::Table,
    task::{Task, run},
};

/// What a later file must be read like.
#[derive(FromPyObject)]
pub(crate) enum Like {
    Model(Py<Model>),
    Table(Py<Table>),
}

/// A file's name, or what messages call some bytes, and the bytes.
#[derive(FromPyObject)]
pub(crate) enum Source<'py> {
    Path(PathBuf),
    Bytes(String, Bound<'py, PyBytes>),
}

#[pyfunction]
pub(crate) fn read(source: Source<'_>, options: Options<'_>, like: Option<Like>, task: &Task<'_>) -> PyResult<Table> {
    let options = match like {
        Some(Like::Model(model)) => options.reading()?.like(&model.get().0),
        Some(Like::Table(table)) => options.reading()?.like_table(&table.get().0),
        None => options.reading()?,
    };
    let table = match &source {
        Source::Path(path) => run(task, |context| io::read(path, &options, context)),
        Source::Bytes(name, bytes) => {
            let bytes = bytes.as_bytes();
            run(task, |context| io::read_from(name, bytes, &options, context))
        }
    };
    table.map(Table)
}
