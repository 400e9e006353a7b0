//! What stays the same for the whole of a run: its rows, as this rank keeps them, and where it works.

use std::sync::OnceLock;

use super::{
    class_split::{ClassSplit, ClassifierData},
    options::TrainOptions,
    rank_shard::RankShard,
};
use crate::{
    data::{
        dataset::{Dataset, hash::fingerprint},
        schema::Schema,
    },
    model::{families::registry::Registry, settings::hardware::Device},
    support::ranks::Ranks,
};

/// All that stays the same during a run.
pub(super) struct TrainingData {
    pub(super) schema: Schema,
    /// Each product's rows, and its class's share of the whole.
    pub(super) parts: Vec<(RankShard, f64)>,
    pub(super) classes: Option<ClassifierData>,
    /// How many rows there are in all.
    pub(super) rows: usize,
    pub(super) valid: Option<Dataset>,
    pub(super) registry: Registry,
    pub(super) device: Option<Device>,
    pub(super) ranks: Ranks,
    /// Only a process that works alone keeps every row, and most of its runs end before they need a fingerprint.
    all: Option<Dataset>,
    fingerprint: OnceLock<u64>,
}

impl TrainingData {
    pub(super) fn new(
        schema: Schema,
        split: ClassSplit,
        valid: Option<Dataset>,
        options: &TrainOptions,
        ranks: &Ranks,
    ) -> Self {
        let ClassSplit { all, parts, classes } = split;
        Self {
            parts: parts.iter().map(|(data, share)| (RankShard::new(data, &schema, ranks), *share)).collect(),
            schema,
            classes,
            rows: all.len(),
            valid,
            registry: options.registry.clone().unwrap_or_default(),
            device: options.device,
            ranks: ranks.clone(),
            fingerprint: if ranks.is_alone() { OnceLock::new() } else { fingerprint(&all).into() },
            all: ranks.is_alone().then_some(all),
        }
    }

    pub(super) fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| fingerprint(self.all.as_ref().expect("several ranks take it at the start")))
    }
}
