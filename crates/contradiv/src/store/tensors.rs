//! The safetensors container: named `f32` arrays and one string of metadata.

use std::{collections::HashMap, path::Path};

use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use super::atomic::write_atomically;
use crate::error::Result;

const METADATA_KEY: &str = "contradiv";

// Slices of f32 are written as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"), "safetensors is little-endian");

/// A name, a shape and the numbers.
pub(super) type Tensor<'a> = (&'a str, Vec<usize>, &'a [f32]);

pub(super) fn write(path: &Path, metadata: String, tensors: Vec<Tensor<'_>>) -> Result<()> {
    write_atomically(path, |writer| {
        let view =
            |(name, shape, values)| Ok((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?));
        let views: std::result::Result<Vec<_>, _> = tensors.into_iter().map(view).collect();
        let metadata = Some(HashMap::from([(METADATA_KEY.into(), metadata)]));
        writer
            .write_all(&views.and_then(|views| safetensors::serialize(views, metadata)).map_err(std::io::Error::other)?)
    })
}

/// Errors are causes, to which the caller adds the file and the cure.
pub(super) struct Tensors<'a> {
    tensors: SafeTensors<'a>,
    pub(super) metadata: Option<String>,
}

impl<'a> Tensors<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> std::result::Result<Self, String> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|cause| cause.to_string())?;
        let metadata = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY)).cloned();
        Ok(Self { tensors: SafeTensors::deserialize(bytes).map_err(|cause| cause.to_string())?, metadata })
    }

    pub(super) fn shape(&self, name: &str) -> Option<Vec<usize>> {
        self.tensors.tensor(name).ok().map(|tensor| tensor.shape().to_vec())
    }

    /// The array, which must have this shape and hold only finite numbers.
    pub(super) fn get(&self, name: &str, shape: &[usize]) -> std::result::Result<Vec<f32>, String> {
        let tensor = self.tensors.tensor(name).map_err(|_| format!("it lacks the array {name}"))?;
        if tensor.dtype() != Dtype::F32 || tensor.shape() != shape {
            return Err(format!("its array {name} is not f32 of shape {shape:?}"));
        }
        let values: Vec<f32> = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        if values.iter().all(|value| value.is_finite()) {
            Ok(values)
        } else {
            Err(format!("its array {name} is not finite"))
        }
    }
}
