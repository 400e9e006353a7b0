//! Model files and checkpoints, as `docs/model-format.md` describes them.

mod decode;
mod description;
mod encode;
mod tensors;

use std::{fs::File, io::Read, path::Path};

use self::{decode::decode, encode::encode};
use crate::{
    model::{Model, checkpoint::CheckpointState, families::registry::Registry},
    support::{
        atomic_file::write_atomically,
        error::{Error, ErrorKind, Result},
        memory,
    },
};

impl Model {
    /// Writes the model. A failure or a crash leaves any earlier file at `path` as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), self, None)
    }

    /// The bytes of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        to_bytes(self, None)
    }

    /// Reads a model from the bytes of its file.
    pub fn from_bytes(bytes: &[u8], registry: &Registry) -> Result<Self> {
        from_bytes(bytes, registry).map(|(model, _)| model)
    }

    /// Reads a model, or the model in a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Registry::default())
    }

    /// Reads a model that may hold families of the caller's own.
    pub fn load_with(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        load(path.as_ref(), registry).map(|(model, _)| model)
    }
}

pub(crate) fn save(path: &Path, model: &Model, checkpoint_state: Option<&CheckpointState>) -> Result<()> {
    write_atomically(path, |writer| encode(model, checkpoint_state, writer))
}

pub(crate) fn to_bytes(model: &Model, checkpoint_state: Option<&CheckpointState>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    encode(model, checkpoint_state, &mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Failed, format_args!("cannot store the model: {cause}")))?;
    Ok(bytes)
}

pub(crate) fn from_bytes(bytes: &[u8], registry: &Registry) -> Result<(Model, Option<CheckpointState>)> {
    decode(bytes, registry).map_err(|message| Error::input("the model's bytes", message))
}

pub(crate) fn load(path: &Path, registry: &Registry) -> Result<(Model, Option<CheckpointState>)> {
    let read = || {
        // A look at the start spares reading a huge file of another kind.
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(9).read_to_end(&mut bytes)?;
        if bytes.get(8) == Some(&b'{') {
            memory::check_available((file.metadata()?.len() as usize).saturating_mul(3))
                .map_err(std::io::Error::other)?;
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    let bytes = read()
        .map_err(|cause: std::io::Error| Error::input(path.display(), format_args!("cannot read it: {cause}")))?;
    decode(&bytes, registry).map_err(|message| Error::input(path.display(), message))
}
