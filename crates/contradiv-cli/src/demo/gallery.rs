//! The files that a demo writes, and its closing list of them.

use std::path::{Path, PathBuf};

use contradiv::{
    Context, Error, ErrorKind, Model, ReportOptions, Result, Table,
    io::{self, WriteOptions},
    ndarray::{Array2, ArrayD},
};
use contradiv_charts::Panel;
use serde_json::{Value, json};

use crate::outcome::{Outcome, aligned};

pub(super) struct Gallery<'a> {
    demo: &'static str,
    folder: &'a Path,
    files: Vec<(String, String)>,
}

impl<'a> Gallery<'a> {
    pub(super) fn new(demo: &'static str, folder: &'a Path) -> Self {
        Self { demo, folder, files: Vec::new() }
    }

    fn add(&mut self, name: &str, about: &str) -> PathBuf {
        let path = self.folder.join(name);
        self.files.push((path.display().to_string(), about.into()));
        path
    }

    pub(super) fn model(&mut self, model: &Model) -> Result<()> {
        model.save(self.add(&format!("{}.safetensors", self.demo), "the model"))
    }

    /// The model, and its report on some rows.
    pub(super) fn model_and_report(&mut self, model: &Model, rows: &Table, context: &mut Context<'_>) -> Result<()> {
        self.model(model)?;
        let report = model.report(rows, &ReportOptions::new(), context)?;
        report.save_html(self.add(&format!("{}.html", self.demo), "its report"))
    }

    /// Rows, or a mosaic of them, by the name's extension.
    pub(super) fn table(&mut self, name: &str, about: &str, table: &Table) -> Result<()> {
        io::write(self.add(name, about), table, &WriteOptions::new())
    }

    pub(super) fn chart(&mut self, name: &str, about: &str, panels: &[Panel], across: usize) -> Result<()> {
        let path = self.add(name, about);
        let written = std::fs::write(&path, contradiv_charts::panels(panels, across));
        written.map_err(|cause| Error::new(ErrorKind::Failed, format_args!("cannot write {}: {cause}", path.display())))
    }

    pub(super) fn finish(self, text: String, results: Value) -> Outcome {
        let listing =
            aligned(&self.files.iter().map(|(path, about)| (path.as_str(), about.clone())).collect::<Vec<_>>());
        let files: Vec<&String> = self.files.iter().map(|(path, _)| path).collect();
        Outcome::new(format!("{text}\n\n{listing}"), json!({"demo": self.demo}))
            .and(results)
            .and(json!({"files": files}))
    }
}

/// One of a model's arrays, with its first axis as rows.
pub(super) fn array(model: &Model, name: &str) -> Array2<f64> {
    let found: Option<ArrayD<f64>> = model.arrays().into_iter().find(|(own, _)| own == name).map(|(_, array)| array);
    let array = found.expect("a demo knows its model's arrays");
    let shape = (array.shape()[0], array.len() / array.shape()[0]);
    array.into_shape_with_order(shape).expect("the same length")
}
