//! The library's ranks, with mpi4py to sum among them.

use contradiv::{Error, ErrorKind, Ranks};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::errors::to_exception;

/// From a `contradiv._mpi.Ranks`.
pub(crate) fn to_ranks(ranks: &Bound<'_, PyAny>) -> PyResult<Ranks> {
    let (rank, count, object) =
        (ranks.getattr("rank")?.extract()?, ranks.getattr("count")?.extract()?, ranks.clone().unbind());
    let sum = move |values: &mut [f32]| {
        let summed = Python::attach(|py| {
            let array = PyArray1::from_slice(py, values);
            object.call_method1(py, "sum", (&array,))?;
            values.copy_from_slice(array.readonly().as_slice()?);
            PyResult::Ok(())
        });
        summed.map_err(|cause| {
            Error::new(ErrorKind::Failed, format_args!("the ranks lost touch ({cause}); start them again, and resume"))
        })
    };
    Ranks::new(rank, count, sum).map_err(to_exception)
}
