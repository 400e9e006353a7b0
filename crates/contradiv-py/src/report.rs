//! A report, as JSON and as a page.

use std::path::PathBuf;

use contradiv::internal;
use pyo3::prelude::*;

use crate::{json::json, spelling::as_argument, task::detached};

#[pyclass(frozen, module = "contradiv._native")]
pub(crate) struct Report(pub(crate) contradiv::Report);

#[pymethods]
impl Report {
    fn json(&self) -> String {
        json(&self.0)
    }

    fn headline(&self) -> String {
        self.0.headline()
    }

    fn findings(&self) -> Vec<String> {
        internal::spelled_findings(&self.0, as_argument)
    }

    fn to_html(&self) -> String {
        self.0.to_html()
    }

    fn save_html(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save_html(path))
    }
}
