//! Training, all at once or in pieces.

use contradiv::TrainOptions;
use pyo3::{exceptions::PyKeyboardInterrupt, prelude::*, types::PyBytes};

use crate::{
    errors::to_exception,
    json::json,
    model::Model,
    options::Options,
    table::Table,
    task::{OnEpoch, Task, detached, run, run_until_stopped},
};

fn train_options(options: &Options<'_>) -> PyResult<TrainOptions> {
    Ok(options.training()?.valid(Table::from_option(options, "valid")?))
}

/// Gives the model, the JSON of why it stopped and of its held-out likelihood, and whether Ctrl-C was the reason.
#[pyfunction]
pub(crate) fn train(table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<(Model, String, bool)> {
    let options = train_options(&options)?;
    let on_epoch: OnEpoch<'_> =
        &|done, total, model| task.call_method1("epoch", (done, total, Model(model)))?.is_truthy();
    let on_epoch = task.getattr("wants_epochs")?.is_truthy()?.then_some(on_epoch);
    match run_until_stopped(task, on_epoch, |context| contradiv::train(&table.0, &options, context))? {
        (Ok(trained), exception)
            if exception.as_ref().is_none_or(|own| own.is_instance_of::<PyKeyboardInterrupt>(task.py())) =>
        {
            Ok((Model(trained.model), json((trained.stop, trained.valid)), exception.is_some()))
        }
        (outcome, exception) => Err(exception.or(outcome.err().map(to_exception)).expect("one of them failed")),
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
        let options = train_options(&options)?;
        run(task, |context| contradiv::Trainer::start(&table.0, &options, context)).map(Self)
    }

    #[staticmethod]
    fn from_model(model: &Model) -> Self {
        Self(contradiv::Trainer::from_model(model.0.clone()))
    }

    fn learn(&mut self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<Model> {
        let options = train_options(&options)?;
        run(task, |context| self.0.learn(&table.0, &options, context))?;
        Ok(Model(self.0.model().clone()))
    }
}
