//! An open GPU, and its faults in words that name the cure.

mod backend;
mod factory;
mod learner;

use std::sync::Arc;

use contradiv_gpu::{Fault, Gpu};

use self::factory::GpuFactory;
use crate::{
    engine::backend::factory::BackendFactory,
    model::settings::hardware::Device,
    support::{
        error::{Error, ErrorKind, Result},
        message::{Message, message},
    },
};

#[derive(Clone, Debug)]
pub(crate) struct Accelerator(Gpu);

fn failure(message: Message) -> Error {
    Error::from_message(ErrorKind::Failed, message)
}

fn explain(fault: &Fault, name: &str) -> Error {
    let shrink =
        message!("use fewer experts or rows, a smaller {} and {}, or {}", [Batch], [Chains], [Device = Device::Cpu]);
    match fault {
        Fault::NoAdapter => failure(message!(
            "no GPU was found that offers Vulkan, Metal or DirectX 12; install its driver (on Linux, with the Vulkan \
             loader), check any WGPU_ADAPTER_NAME, or use {}",
            [Device = Device::Cpu]
        )),
        Fault::TooLarge { contents, bytes, limit } => {
            let [size, limit] = [bytes, limit].map(|&bytes| bytes as f64 / 1e6);
            failure(message!(
                "{contents} would take an array of {size:.0} MB, and {name} allows {limit:.0} MB; {}",
                shrink
            ))
        }
        Fault::OutOfMemory => failure(message!("{name} has too little free memory; {}", shrink)),
        Fault::Driver(cause) => failure(message!("{name} failed ({cause}); use {}", [Device = Device::Cpu])),
    }
}

impl Accelerator {
    pub(crate) fn open() -> Result<Self> {
        Gpu::open().map(Self).map_err(|fault| explain(&fault, "the GPU"))
    }

    pub(crate) fn name(&self) -> &str {
        self.0.name()
    }

    pub(crate) fn is_software(&self) -> bool {
        self.0.is_software()
    }

    /// Fails if any work on the device has. Whatever was read since is then worthless.
    pub(crate) fn check(&self) -> Result<()> {
        self.0.fault().map_or(Ok(()), |fault| Err(explain(fault, self.name())))
    }

    /// A factory that moves the chains and updates of `cpu` to this device.
    pub(crate) fn factory(&self, cpu: Arc<dyn BackendFactory>) -> Arc<dyn BackendFactory> {
        Arc::new(GpuFactory { gpu: self.0.clone(), cpu })
    }
}
