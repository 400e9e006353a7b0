//! A model's parameters as an NPZ file, for other programs.

use std::{io, path::Path};

use ndarray::{Array2, ArrayD, ArrayView1};
use ndarray_npy::WriteNpyExt;

use super::{
    formats::{npz, npz::Archive},
    output::write_file,
    source::Source,
};
use crate::{
    model::Model,
    support::error::{Error, Result},
    task::arrays::RBM_ARRAYS,
};

/// Writes [`Model::arrays`] as an NPZ file, each as `float32` if that loses nothing.
pub fn export(path: impl AsRef<Path>, model: &Model) -> Result<()> {
    let write_array = |array: &ArrayD<f64>, writer: &mut dyn io::Write| {
        let written = match array.iter().all(|&value| f64::from(value as f32) == value) {
            true => array.mapv(|value| value as f32).write_npy(writer),
            false => array.write_npy(writer),
        };
        written.map_err(io::Error::other)
    };
    write_file(path.as_ref(), |writer| npz::write(&model.arrays(), write_array, writer))
}

/// Reads a binary RBM from an NPZ file of scikit-learn's `components_`, `intercept_visible_` and `intercept_hidden_`.
pub fn import(path: impl AsRef<Path>) -> Result<Model> {
    let mut source = Source::open(path.as_ref())?;
    let mut archive = Archive::open(&mut source)?;
    let [visible_bias, weights, hidden_bias] = RBM_ARRAYS.map(|name| -> Result<Array2<f32>> {
        let table = archive.read(Some(name), "an RBM needs components_, intercept_visible_ and intercept_hidden_")?;
        Ok(table.to_array()?.mapv(|value| value as f32))
    });
    let (weights, visible_bias, hidden_bias) = (weights?, visible_bias?, hidden_bias?);
    let [visible_bias, hidden_bias] =
        [&visible_bias, &hidden_bias].map(|bias| ArrayView1::from(bias.as_slice().unwrap_or_default()));
    Model::from_rbm(weights.view(), visible_bias, hidden_bias).map_err(|error| Error::input(&source.name, error))
}
