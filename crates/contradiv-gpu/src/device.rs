//! Opening an adapter, and remembering what went wrong on it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use wgpu::{ComputePipeline, DeviceType, Features};

use crate::kernel::Program;

/// Past this share of the device's memory, in percent, an allocation fails. Drivers would otherwise page it out.
const MEMORY_BUDGET: u8 = 98;

/// Why work cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// No adapter can run the shaders.
    NoAdapter,
    /// An array is larger than the device lets one be.
    TooLarge {
        /// What it would hold.
        contents: &'static str,
        /// Its size.
        bytes: u64,
        /// The largest size.
        limit: u64,
    },
    /// The device has too little free memory.
    OutOfMemory,
    /// The driver failed, in its own words.
    Driver(String),
}

/// An open device. Clones share it, and its compiled kernels.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    info: Arc<wgpu::AdapterInfo>,
    fault: Arc<OnceLock<Fault>>,
    pipelines: Arc<Mutex<HashMap<Program, ComputePipeline>>>,
}

impl Gpu {
    /// Opens the most capable adapter, among those whose name holds `WGPU_ADAPTER_NAME` if that is set.
    pub fn open() -> Result<Self, Fault> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        descriptor.memory_budget_thresholds.for_resource_creation = Some(MEMORY_BUDGET);
        let instance = wgpu::Instance::new(descriptor.with_env());
        let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY)).into_iter();
        let adapter = adapters
            .filter(|adapter| adapter.features().contains(Features::IMMEDIATES))
            .filter(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted))
            .min_by_key(|adapter| match adapter.get_info().device_type {
                DeviceType::DiscreteGpu => 0,
                DeviceType::IntegratedGpu => 1,
                DeviceType::VirtualGpu | DeviceType::Other => 2,
                DeviceType::Cpu => 3,
            })
            .ok_or(Fault::NoAdapter)?;
        let request = wgpu::DeviceDescriptor {
            required_features: Features::IMMEDIATES,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&request)).map_err(|cause| Fault::Driver(cause.to_string()))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => Fault::OutOfMemory,
                other => Fault::Driver(other.to_string()),
            });
        }));
        device.set_device_lost_callback(move |_, cause| {
            on_loss.get_or_init(|| Fault::Driver(format!("the device was lost: {cause}")));
        });
        Ok(Self { device, queue, info: Arc::new(adapter.get_info()), fault, pipelines: Arc::default() })
    }

    /// The adapter's own name.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Whether the adapter only imitates a GPU, on the CPU.
    pub fn is_software(&self) -> bool {
        self.info.device_type == DeviceType::Cpu
    }

    /// The first thing that went wrong.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }

    pub(crate) fn fail(&self, fault: Fault) {
        self.fault.get_or_init(|| fault);
    }

    /// The multiply-adds that it may be given at once: some tens of milliseconds' worth, so that stopping is prompt.
    pub(crate) fn work_at_once(&self) -> u64 {
        match self.info.device_type {
            DeviceType::DiscreteGpu => 1 << 37,
            DeviceType::Cpu => 1 << 26,
            _ => 1 << 34,
        }
    }

    pub(crate) fn pipeline(&self, program: Program) -> ComputePipeline {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        pipelines.entry(program).or_insert_with(|| program.compile(&self.device)).clone()
    }
}
