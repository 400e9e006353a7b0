//! What can be asked of a model.

use std::path::PathBuf;

use contradiv::{internal, io};
use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::{prelude::*, types::PyBytes};

use crate::{
    errors::to_exception,
    json::json,
    options::Options,
    report::Report,
    table::Table,
    task::{Task, detached, run},
};

#[pyclass(frozen, module = "contradiv._native")]
pub(crate) struct Model(pub(crate) contradiv::Model);

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || contradiv::Model::from_bytes(bytes, &Default::default())).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &detached(py, || self.0.to_bytes())?),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || contradiv::Model::load(path)).map(Self)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    #[staticmethod]
    fn from_npz(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || io::import(path)).map(Self)
    }

    fn export(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || io::export(path, &self.0))
    }

    #[staticmethod]
    fn from_rbm(
        weights: PyReadonlyArray2<'_, f32>,
        visible_bias: PyReadonlyArray1<'_, f32>,
        hidden_bias: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<Self> {
        contradiv::Model::from_rbm(weights.as_array(), visible_bias.as_array(), hidden_bias.as_array())
            .map(Self)
            .map_err(to_exception)
    }

    #[staticmethod]
    fn from_potts_rbm(
        weights: PyReadonlyArray3<'_, f32>,
        visible_bias: PyReadonlyArray2<'_, f32>,
        hidden_bias: PyReadonlyArray1<'_, f32>,
        alphabet: Option<&str>,
    ) -> PyResult<Self> {
        contradiv::Model::from_potts_rbm(weights.as_array(), visible_bias.as_array(), hidden_bias.as_array(), alphabet)
            .map(Self)
            .map_err(to_exception)
    }

    fn with_training_data(&self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<Self> {
        let options = options.columns()?;
        run(task, |context| self.0.clone().with_training_data(&table.0, &options, context)).map(Self)
    }

    fn describe(&self) -> String {
        json(self.0.describe())
    }

    fn training_columns(&self) -> (&'static str, Vec<String>, bool) {
        internal::training_columns(&self.0)
    }

    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names()
    }

    fn arrays<'py>(&self, py: Python<'py>) -> Vec<(String, Bound<'py, PyArrayDyn<f64>>)> {
        self.0.arrays().into_iter().map(|(name, array)| (name, array.into_pyarray(py))).collect()
    }

    fn filters(&self) -> PyResult<Table> {
        self.0.filters().map(Table).map_err(to_exception)
    }

    fn evaluate(&self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<String> {
        let options = options.log_z()?;
        run(task, |context| self.0.evaluate(&table.0, &options, context)).map(json)
    }

    fn score(&self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<(Table, f64, bool)> {
        let options = options.log_z()?;
        run(task, |context| self.0.score(&table.0, &options, context))
            .map(|scores| (Table(scores.table), scores.log_z, scores.reliable))
    }

    fn score_unnormalized(&self, table: &Table, task: &Task<'_>) -> PyResult<Table> {
        run(task, |context| self.0.score_unnormalized(&table.0, context)).map(Table)
    }

    fn sample(&self, count: usize, options: Options<'_>, task: &Task<'_>) -> PyResult<Table> {
        let options = options.sampling()?;
        run(task, |context| self.0.sample(count, &options, context)).map(Table)
    }

    fn sample_given(&self, table: &Table, copies: usize, task: &Task<'_>) -> PyResult<Table> {
        run(task, |context| self.0.sample_given(&table.0, copies, context)).map(Table)
    }

    fn reconstruct(&self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<Table> {
        let options = options.sampling()?;
        run(task, |context| self.0.reconstruct(&table.0, &options, context)).map(Table)
    }

    fn fill(&self, table: &Table, task: &Task<'_>) -> PyResult<Table> {
        run(task, |context| self.0.fill(&table.0, context)).map(Table)
    }

    fn features(&self, table: &Table, task: &Task<'_>) -> PyResult<Table> {
        run(task, |context| self.0.features(&table.0, context)).map(Table)
    }

    fn predict(&self, table: &Table, task: &Task<'_>) -> PyResult<Table> {
        run(task, |context| self.0.predict(&table.0, context)).map(|predictions| Table(predictions.table))
    }

    fn couplings(&self, table: &Table, task: &Task<'_>) -> PyResult<Table> {
        run(task, |context| self.0.couplings(&table.0, context)).map(Table)
    }

    fn report(&self, table: &Table, options: Options<'_>, task: &Task<'_>) -> PyResult<Report> {
        let options = options.report()?.train(Table::from_option(&options, "train")?);
        run(task, |context| self.0.report(&table.0, &options, context)).map(Report)
    }
}
