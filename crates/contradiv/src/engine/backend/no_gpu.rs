//! What stands for the GPU backend in a build without it: a device that never opens.

use std::sync::Arc;

use super::factory::BackendFactory;
use crate::{
    model::settings::hardware::Device,
    support::{
        error::{Error, Result},
        message::message,
    },
};

#[derive(Clone, Debug)]
pub(crate) enum Accelerator {}

impl Accelerator {
    pub(crate) fn open() -> Result<Self> {
        Err(Error::options(message!(
            "contradiv was built without its `gpu` feature; turn that on, or use {}",
            [Device = Device::Cpu]
        )))
    }

    pub(crate) fn name(&self) -> &str {
        match *self {}
    }

    pub(crate) fn is_software(&self) -> bool {
        match *self {}
    }

    pub(crate) fn check(&self) -> Result<()> {
        match *self {}
    }

    pub(crate) fn factory(&self, _: Arc<dyn BackendFactory>) -> Arc<dyn BackendFactory> {
        match *self {}
    }
}
