//! The kernels: the shaders that each is made of, the arrays that it binds, and what a call tells it.

use bytemuck::{Pod, Zeroable};

/// A workgroup has this many groups of lanes, which is also the bits of a word.
pub(crate) const GROUPS: usize = 32;
pub(crate) const LANES: usize = 8;

/// The arrays on the device. Every row of units is padded with zeros to whole words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Array {
    /// A row for each visible slot.
    Weights,
    /// A row for each hidden unit.
    Transposed,
    /// This and the next two have the visible slots and then the hidden units.
    Biases,
    Reference,
    Means,
    /// The weights' moments, and then the biases'.
    FirstMoments,
    SecondMoments,
    Columns,
    Data,
    /// What the calls of one submission bring from the host.
    Feed,
    Visible,
    Hidden,
    Field,
    /// The changes in each chain's log weight during annealing.
    Increments,
    Activities,
    ActivitySums,
    BySlot,
    SlotSums,
    VisibleShifts,
    HiddenShifts,
    UnitSizes,
}

impl Array {
    pub(crate) const COUNT: usize = Self::UnitSizes as usize + 1;

    /// What to call it when it does not fit.
    pub(crate) fn contents(self) -> &'static str {
        use Array::*;
        match self {
            Data => "the data",
            Visible | Hidden | Field | Increments => "the chains",
            Feed | Activities | ActivitySums | BySlot | SlotSums => "a batch with its chains",
            _ => "the weights",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kernel {
    DrawHidden,
    DrawVisible,
    Weigh,
    Field,
    Pick,
    Gather,
    Activities,
    Gradient,
    Biases,
    Sizes,
}

macro_rules! shaders {
    ($($name:literal),*) => { concat!($(include_str!(concat!("shaders/", $name, ".wgsl"))),*) };
}

impl Kernel {
    fn source(self) -> &'static str {
        match self {
            Self::DrawHidden | Self::DrawVisible => shaders!("common", "product", "plain_input", "layer", "draw"),
            Self::Weigh => shaders!("common", "product", "plain_input", "layer", "weigh"),
            Self::Field => shaders!("common", "product", "plain_input", "layer", "field"),
            Self::Pick => shaders!("common", "pick"),
            Self::Gather => shaders!("common", "gather"),
            Self::Activities => shaders!("common", "product", "layer", "activities"),
            Self::Gradient => shaders!("common", "product", "plain_input", "step", "gradient"),
            Self::Biases => shaders!("common", "step", "biases"),
            Self::Sizes => shaders!("common", "sizes"),
        }
    }

    /// In the order of the shaders' bindings.
    #[rustfmt::skip]
    pub(crate) fn arrays(self) -> &'static [Array] {
        use Array::*;
        match self {
            Self::DrawHidden => &[Weights, Visible, Biases, Reference, Hidden],
            Self::DrawVisible => &[Transposed, Hidden, Biases, Reference, Visible],
            Self::Weigh => &[Weights, Visible, Biases, Reference, Hidden, Increments],
            Self::Field => &[Transposed, Hidden, Biases, Reference, Visible, Field],
            Self::Pick => &[Field, Columns, Visible],
            Self::Gather => &[Data, Feed, Visible],
            Self::Activities => &[
                Weights, Visible, Biases, Reference, Hidden, Data, Feed, Means, Activities, ActivitySums, BySlot,
                SlotSums,
            ],
            Self::Gradient => &[
                Activities, BySlot, FirstMoments, SecondMoments, Weights, Transposed, Means, ActivitySums, UnitSizes,
                VisibleShifts, HiddenShifts,
            ],
            Self::Biases => &[
                Biases, Means, FirstMoments, SecondMoments, SlotSums, ActivitySums, VisibleShifts, HiddenShifts,
            ],
            Self::Sizes => &[Weights, UnitSizes],
        }
    }

    /// Covers `words` words of `rows` rows with workgroups that each take one row to a group.
    pub(crate) fn flat(self, words: usize, rows: usize) -> Launch {
        Launch { program: Program { kernel: self, depth: 1 }, words, blocks: rows.div_ceil(GROUPS) }
    }

    /// As [`Self::flat`], for a kernel that multiplies. More rows share each table while the device stays full.
    pub(crate) fn deep(self, words: usize, rows: usize) -> Launch {
        const FEWEST_WORKGROUPS: usize = 128;
        let blocks = |depth: usize| rows.div_ceil(GROUPS * depth);
        let is_worthwhile = |&depth: &usize| words * blocks(depth) >= FEWEST_WORKGROUPS && blocks(depth / 2) > 1;
        let depth = [8, 4, 2].into_iter().find(is_worthwhile).unwrap_or(1);
        Launch { program: Program { kernel: self, depth }, words, blocks: blocks(depth) }
    }
}

/// A kernel, compiled for a number of rows to each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub(crate) kernel: Kernel,
    depth: usize,
}

/// A program and its grid of workgroups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub(crate) program: Program,
    pub(crate) words: usize,
    pub(crate) blocks: usize,
}

impl Program {
    pub(crate) fn compile(self, device: &wgpu::Device) -> wgpu::ComputePipeline {
        let source = format!("const DEPTH = {}u;\n{}", self.depth, self.kernel.source());
        let source = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
        let module = device.create_shader_module(source);
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }
}

/// What a call tells its kernel. Each reads only some of the fields.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Arguments {
    pub(crate) key: [u32; 2],
    /// The sizes of the product: `rows x inputs` bits, and a matrix of `inputs x outputs`.
    pub(crate) rows: u32,
    pub(crate) inputs: u32,
    pub(crate) outputs: u32,
    /// Where the outputs begin among the biases, in fours.
    pub(crate) first_bias: u32,
    pub(crate) last_beta: f32,
    pub(crate) beta: f32,
    /// Where the call's part of the feed begins.
    pub(crate) feed: u32,
    /// How many of the rows are the batch's, and not chains.
    pub(crate) data_rows: u32,
    /// How many partial sums each of these stages leaves.
    pub(crate) activity_blocks: u32,
    pub(crate) gradient_blocks: u32,
    /// How many moments the optimiser keeps.
    pub(crate) rule: u32,
    pub(crate) rate: f32,
    pub(crate) l1: f32,
    pub(crate) l2: f32,
    pub(crate) sparsity: f32,
    pub(crate) corrections: [f32; 2],
    /// What turns the batch's summed activities into the change of the running means. At 0 nothing is centred.
    pub(crate) slide: f32,
}

impl Arguments {
    pub(crate) fn keyed(self, key: u64) -> Self {
        Self { key: [key as u32, (key >> 32) as u32], ..self }
    }
}
