//! Training, all at once or in pieces.

use pyo3::{exceptions::PyKeyboardInterrupt, prelude::*, types::PyBytes};

use crate::{
    model::Model,
    options::Options,
    table::Table,
    task::{Task, detached, json, raised, run, run_until_stopped},
};

/// Gives the model, the JSON of why it stopped and of its held-out likelihood, and whether Ctrl-C was the reason.
#[pyfunction]
pub(crate) fn train(table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<(Model, String, bool)> {
    let options = options.training()?;
    match run_until_stopped(task, |context| contradiv::train(&table.0, &options, context))? {
        (Ok(trained), exception)
            if exception.as_ref().is_none_or(|own| own.is_instance_of::<PyKeyboardInterrupt>(task.py())) =>
        {
            Ok((Model(trained.model), json((trained.stop, trained.valid)), exception.is_some()))
        }
        (outcome, exception) => Err(exception.or(outcome.err().map(raised)).expect("one of them failed")),
    }
}

#[pyclass(module = "contradiv._native")]
pub(crate) struct Trainer(contradiv::Trainer);

#[pymethods]
impl Trainer {
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || contradiv::Trainer::from_bytes(bytes, &Default::default())).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &detached(py, || self.0.to_bytes())?),))
    }

    #[staticmethod]
    fn start(table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<Self> {
        let options = options.training()?;
        run(task, |context| contradiv::Trainer::start(&table.0, &options, context)).map(Self)
    }

    #[staticmethod]
    fn from_model(model: &Model) -> Self {
        Self(contradiv::Trainer::from_model(model.0.clone()))
    }

    fn learn(&mut self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<Model> {
        let options = options.training()?;
        run(task, |context| self.0.learn(&table.0, &options, context))?;
        Ok(Model(self.0.model().clone()))
    }
}
