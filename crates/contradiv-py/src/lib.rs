//! `contradiv._native`: the library's tasks, for the Python package to wrap. `_native.pyi` gives its types.

mod command;
mod errors;
mod json;
mod model;
mod observer;
mod options;
mod ranks;
mod reading;
mod report;
mod spelling;
mod table;
mod task;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command::run_command,
        model::Model,
        reading::read,
        report::Report,
        spelling::mentioned_arguments,
        table::Table,
        training::{Trainer, train},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
