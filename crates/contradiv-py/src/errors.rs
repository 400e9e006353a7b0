//! The library's errors, as Python's exceptions.

use contradiv::{Error, internal};
use pyo3::prelude::*;

use crate::spelling::as_argument;

/// The exception that Python's users expect, with the options spelled as they are there.
pub(crate) fn to_exception(error: Error) -> PyErr {
    let exception = Python::attach(|py| {
        let arguments = (format!("{:?}", error.kind()), internal::spelled_error(&error, as_argument));
        py.import("contradiv._messages")?.call_method1("exception", arguments).map(PyErr::from_value)
    });
    exception.unwrap_or_else(|failure| failure)
}
