//! `contradiv._native`: the library's tasks, for the Python package to wrap. `_native.pyi` gives its types.

mod command;
mod model;
mod options;
mod table;
mod task;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command::run_command,
        model::{Model, Report},
        table::Table,
        training::{Trainer, train},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
