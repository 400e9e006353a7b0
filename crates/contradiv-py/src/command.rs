//! The `contradiv` command, with mpi4py behind `--mpi`.

use std::ffi::OsString;

use contradiv::{Error, ErrorKind, Ranks};
use contradiv_cli::{Cluster, Host};
use pyo3::prelude::*;

use crate::ranks::to_ranks;

const MODULE: &str = "contradiv._mpi";

struct Mpi;

impl Cluster for Mpi {
    fn join(&self) -> contradiv::Result<(Ranks, usize)> {
        Python::attach(|py| {
            let join = || {
                let ranks = py.import(MODULE)?.call_method0("join_world")?;
                Ok((to_ranks(&ranks)?, ranks.getattr("threads")?.extract()?))
            };
            join().map_err(|cause: PyErr| Error::new(ErrorKind::Options, cause.value(py)))
        })
    }

    fn leave(&self, status: u8, message: &str) {
        Python::attach(|py| {
            if let Err(failure) =
                py.import(MODULE).and_then(|module| module.call_method1("leave_world", (status, message)))
            {
                failure.display(py);
            }
        });
    }
}

/// Takes over the process's signals, runs the command, and returns its exit status.
#[pyfunction]
pub(crate) fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| contradiv_cli::run(arguments, &Host::of_process().cluster(Mpi)))
}
