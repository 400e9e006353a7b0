//! The safetensors container: named `f32` arrays and one string of metadata.

use std::{collections::HashMap, io, rc::Rc};

use ndarray::Array2;
use safetensors::{
    Dtype, SafeTensors,
    tensor::{Metadata, TensorInfo},
};

const METADATA_KEY: &str = "contradiv";
/// The format's readers refuse more.
const MOST_HEADER_BYTES: usize = 100_000_000;

// Slices of f32 are written as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"), "safetensors is little-endian");

/// A name, a shape and the numbers.
pub(super) type Tensor<'a> = (String, Vec<usize>, &'a [f32]);

/// Streams the arrays from where they lie. The library's own writers would copy them all, or rename without syncing.
pub(super) fn write(writer: &mut dyn io::Write, metadata: String, tensors: Vec<Tensor<'_>>) -> io::Result<()> {
    let mut end = 0;
    let places = tensors.iter().map(|(name, shape, values)| {
        let start = end;
        end += size_of_val(*values);
        (name.clone(), TensorInfo { dtype: Dtype::F32, shape: shape.clone(), data_offsets: (start, end) })
    });
    let header = Metadata::new(Some(HashMap::from([(METADATA_KEY.into(), metadata)])), places.collect());

    let mut header = serde_json::to_vec(&header.map_err(io::Error::other)?)?;
    if header.len() > MOST_HEADER_BYTES {
        return Err(io::Error::other("its columns and categories take too long to describe"));
    }
    header.resize(header.len().next_multiple_of(8), b' ');
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    tensors.iter().try_for_each(|(_, _, values)| writer.write_all(bytemuck::cast_slice(values)))
}

/// Errors are causes, to which the caller adds the file and the cure.
pub(super) struct Tensors<'a> {
    tensors: Rc<SafeTensors<'a>>,
    /// What goes before every name that is asked for.
    prefix: String,
    pub(super) metadata: Option<String>,
}

impl<'a> Tensors<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|cause| cause.to_string())?;
        let metadata = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY)).cloned();
        Ok(Self {
            tensors: SafeTensors::deserialize(bytes).map_err(|cause| cause.to_string())?.into(),
            prefix: String::new(),
            metadata,
        })
    }

    pub(super) fn under(&self, prefix: String) -> Self {
        Self { tensors: self.tensors.clone(), prefix, metadata: None }
    }

    pub(super) fn matrix(&self, name: &str, shape: [usize; 2]) -> Result<Array2<f32>, String> {
        Array2::from_shape_vec(shape, self.get(name, &shape)?).map_err(|cause| cause.to_string())
    }

    pub(super) fn shape(&self, name: &str) -> Option<Vec<usize>> {
        self.tensors.tensor(&format!("{}{name}", self.prefix)).ok().map(|tensor| tensor.shape().to_vec())
    }

    /// The array, which must have this shape and hold only finite numbers.
    pub(super) fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let name = format!("{}{name}", self.prefix);
        let tensor = self.tensors.tensor(&name).map_err(|_| format!("it lacks the array {name}"))?;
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
