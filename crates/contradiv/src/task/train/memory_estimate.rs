//! The memory that a run will need.

use super::{class_split::ClassSplit, defaults, options::TrainOptions};
use crate::{
    engine::sampler::chains::GROUP_ROWS,
    model::product::architecture::Architecture,
    support::{
        error::{Error, Result},
        memory,
        message::message,
        parallel::MOST_PARTS,
    },
};

/// A generous estimate: the parameters with the optimiser's moments, gradients and the copies that saving makes, and
/// a few numbers for each slot and unit of a batch and its chains.
pub(super) fn require_memory(architecture: &Architecture, options: &TrainOptions, split: &ClassSplit) -> Result<()> {
    let data = &split.all;
    let batch = defaults::largest_batch(options, data);
    let (rows, slots) = (batch.saturating_add(options.chains.unwrap_or(batch)), data.layout().slots());
    let shards = if data.layout().is_bits() { 1 } else { rows.div_ceil(GROUP_ROWS).min(MOST_PARTS) };
    let (parameters, batches) =
        (architecture.values() * (44 + 4 * shards), rows.saturating_mul(slots + architecture.len() / slots));
    let bytes = parameters.saturating_add(batches.saturating_mul(if data.layout().is_bits() { 4 } else { 16 }));
    memory::check_available(bytes.saturating_mul(split.parts.len())).map_err(|need| {
        Error::options(message!(
            "training cannot start: {need}; use fewer experts, or a smaller {} and {}",
            [Batch],
            [Chains]
        ))
    })
}
