//! The library's options, from dictionaries with the command's names in snake case.

use std::{fmt::Display, path::PathBuf, str::FromStr, time::Duration};

use contradiv::{
    ColumnOptions, LogZOptions, ReportOptions, SampleOptions, SplitOptions, TrainOptions, internal,
    io::{ReadOptions, WriteOptions},
};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::PyDict,
};

/// An option that is absent or `None` is left open.
#[derive(FromPyObject)]
pub(crate) struct Options<'py>(Bound<'py, PyDict>);

fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> PyResult<T> {
    text.parse().map_err(|cause| PyValueError::new_err(format!("{name}: {cause}")))
}

impl<'py> Options<'py> {
    fn item(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.get_item(name)?.filter(|value| !value.is_none()))
    }

    pub(crate) fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let extract = |value: Bound<'py, PyAny>| {
            value.extract::<T>().map_err(Into::into).map_err(|cause: PyErr| {
                let message = format!("{name} cannot be {value:?}: {}", cause.value(value.py()));
                if cause.is_instance_of::<PyTypeError>(value.py()) {
                    PyTypeError::new_err(message)
                } else {
                    PyValueError::new_err(message)
                }
            })
        };
        self.item(name)?.map(extract).transpose()
    }

    /// An option as the command would be given it.
    fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        self.item(name)?.map(|value| parse(name, &value.to_string())).transpose()
    }

    fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    /// In seconds, or as in "10m".
    fn duration(&self, name: &str) -> PyResult<Option<Duration>> {
        match self.get::<f64>(name) {
            Ok(seconds) => seconds
                .map(Duration::try_from_secs_f64)
                .transpose()
                .map_err(|cause| PyValueError::new_err(format!("{name}: {cause}"))),
            Err(_) => Ok(self.parsed::<humantime::Duration>(name)?.map(Into::into)),
        }
    }

    pub(crate) fn columns(&self) -> PyResult<ColumnOptions> {
        let mut options = ColumnOptions::new()
            .binarize(self.parsed("binarize")?)
            .grey_range(self.get::<[f64; 2]>("grey_range")?)
            .returns(self.parsed("returns")?)
            .remove_mean(self.flag("remove_mean")?.then_some(true))
            .reweight(self.get::<f64>("reweight")?);
        for (column, kind) in self.get::<Vec<(String, String)>>("columns")?.unwrap_or_default() {
            options = options.kind(column, parse("columns", &kind)?);
        }
        let options = self.get::<Vec<String>>("drop")?.into_iter().flatten().fold(options, ColumnOptions::drop);
        let options = self.get::<String>("label")?.into_iter().fold(options, ColumnOptions::label);
        Ok(self.get::<String>("weights")?.into_iter().fold(options, ColumnOptions::weights))
    }

    /// All but `valid`, which is a table.
    pub(crate) fn training(&self) -> PyResult<TrainOptions> {
        let mut options = internal::starting_wide(TrainOptions::new(), self.flag("starts_wide")?);
        for spec in self.get::<Vec<String>>("experts")?.unwrap_or_default() {
            options = options.experts(parse("experts", &spec)?);
        }
        Ok(options
            .method(self.parsed("method")?)
            .steps(self.parsed("steps")?)
            .sampler(self.parsed("sampler")?)
            .batch(self.get::<usize>("batch")?)
            .chains(self.get::<usize>("chains")?)
            .epochs(self.get::<usize>("epochs")?)
            .optimizer(self.parsed("optimizer")?)
            .rate(self.get::<f64>("rate")?)
            .schedule(self.parsed("schedule")?)
            .centering(self.flag("no_centering")?.then_some(false))
            .l1(self.get::<f64>("l1")?)
            .l2(self.get::<f64>("l2")?)
            .sparsity(self.get::<f64>("sparsity")?)
            .group_lasso(self.get::<f64>("group_lasso")?)
            .merge_exclusive(self.get::<bool>("merge_exclusive")?)
            .effort(self.parsed("effort")?)
            .columns(self.columns()?)
            .checkpoint(self.get::<PathBuf>("checkpoint")?)
            .checkpoint_every(self.duration("checkpoint_every")?)
            .resume(self.flag("resume")?)
            .time_limit(self.duration("time_limit")?)
            .device(self.parsed("device")?)
            .precision(self.parsed("precision")?))
    }

    pub(crate) fn log_z(&self) -> PyResult<LogZOptions> {
        Ok(LogZOptions::new()
            .method(self.parsed("log_z")?)
            .temperatures(self.get::<usize>("temperatures")?)
            .chains(self.get::<usize>("chains")?)
            .device(self.parsed("device")?)
            .precision(self.parsed("precision")?))
    }

    pub(crate) fn sampling(&self) -> PyResult<SampleOptions> {
        Ok(SampleOptions::new()
            .steps(self.get::<usize>("steps")?)
            .sampler(self.parsed("sampler")?)
            .device(self.parsed("device")?)
            .precision(self.parsed("precision")?))
    }

    /// All but `train`, which is a table.
    pub(crate) fn report(&self) -> PyResult<ReportOptions> {
        Ok(ReportOptions::new()
            .samples(self.get::<usize>("samples")?)
            .steps(self.get::<usize>("steps")?)
            .image_shape(self.get::<[usize; 2]>("image_shape")?)
            .log_z(self.log_z()?))
    }

    pub(crate) fn splitting(&self) -> PyResult<SplitOptions> {
        Ok(SplitOptions::new().test(self.get::<f64>("test")?).by(self.parsed("by")?).returns(self.parsed("returns")?))
    }

    pub(crate) fn reading(&self) -> PyResult<ReadOptions> {
        Ok(ReadOptions::new()
            .format(self.parsed("format")?)
            .array(self.get::<String>("array")?)
            .header(self.get::<bool>("header")?)
            .separator(self.parsed("separator")?)
            .decimal(self.parsed("decimal")?)
            .patches(self.get::<usize>("patches")?)
            .missing(self.get::<char>("missing")?))
    }

    pub(crate) fn writing(&self) -> PyResult<WriteOptions> {
        Ok(WriteOptions::new().format(self.parsed("format")?).image_shape(self.get::<[usize; 2]>("image_shape")?))
    }
}
