//! The options of sampling.

use crate::{
    model::settings::{
        hardware::{Device, Precision},
        sampler::Sampler,
    },
    support::options::options,
};

options! {
    /// How to sample.
    pub struct SampleOptions {
        /// The steps of each chain: by default as many as a fresh one is seen to need, and 1 for a reconstruction.
        steps: usize,
        /// How chains move.
        sampler: Sampler,
        /// The arithmetic of an RBM's chains.
        precision: Precision,
        /// Where they run: on the CPU by default.
        device: Device,
    } and {
        // The share of the usual budget that the chains may take to mix.
        work_share: Option<f64>,
    }
}
