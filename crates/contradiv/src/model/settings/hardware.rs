//! Where chains run, and in what arithmetic.

use crate::support::options::choices;

choices! {
    /// Where chains and updates run.
    pub enum Device {
        /// On the machine's own cores.
        Cpu,
        /// On its most capable GPU, which takes RBMs on binary and categorical columns. The environment variable
        /// `WGPU_ADAPTER_NAME` picks another, by part of its name.
        Gpu,
    }
}

choices! {
    /// The arithmetic of an RBM's chains on the CPU. Parameters, scores and likelihoods are always those of f32 weights.
    pub enum Precision {
        /// 16-bit fixed point wherever no sum can overflow and the rounding is harmless, and otherwise f32.
        Auto,
        /// Always f32.
        F32,
    }
}
