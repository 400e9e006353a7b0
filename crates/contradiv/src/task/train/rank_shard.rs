//! The rows that one rank keeps of a product's, and its part in each batch.

use std::{ops::Range, sync::Arc};

use crate::{
    data::{dataset::Dataset, schema::Schema},
    engine::backend::{
        learner::{Batch, Learner},
        stream_ids::StreamIds,
    },
    model::settings::Settings,
    support::ranks::Ranks,
};

/// This rank's share of a product's rows.
#[derive(Clone)]
pub(super) struct RankShard {
    pub(super) data: Dataset,
    pub(super) ranks: Ranks,
    /// Where they lie among all the product's rows.
    own: Range<usize>,
    /// Those of all its rows, unless they are all here.
    weights: Option<Arc<[f32]>>,
}

/// The memory of the last batch, which the next one reuses.
#[derive(Default)]
pub(super) struct BatchBuffers {
    pub(super) rows: Vec<usize>,
    pub(super) weights: [Vec<f32>; 2],
}

impl RankShard {
    pub(super) fn new(all: &Dataset, schema: &Schema, ranks: &Ranks) -> Self {
        let (own, ranks) = (ranks.share(all.len()), ranks.clone());
        if ranks.is_alone() {
            return Self { data: all.clone(), ranks, own, weights: None };
        }
        let weights = Some((0..all.len()).map(|row| all.weight(row)).collect());
        Self { data: all.shard(own.clone(), schema), ranks, own, weights }
    }

    /// The product's rows on all the ranks.
    pub(super) fn total(&self) -> usize {
        self.weights.as_ref().map_or(self.data.len(), |weights| weights.len())
    }

    /// This rank's part of a batch of the product's rows.
    ///
    /// Each term is averaged over its own rows. Both are then scaled by the batch's mean weight, since normalising each
    /// batch by itself would bias small batches towards light rows.
    pub(super) fn batch<'a>(&'a self, all: &[usize], settings: &Settings, buffers: &'a mut BatchBuffers) -> Batch<'a> {
        let weight = |row: usize| {
            self.weights.as_ref().map_or_else(|| self.data.weight(row), |weights| weights[row]) / all.len() as f32
        };
        let places = || (0..all.len()).filter(|&place| self.own.contains(&all[place]));
        let (rows, [mut row_weights, mut chain_weights]) = (&mut buffers.rows, std::mem::take(&mut buffers.weights));
        rows.clear();
        rows.extend(places().map(|place| all[place] - self.own.start));
        row_weights.clear();
        row_weights.extend(places().map(|place| weight(all[place])));
        if rows.is_empty() {
            rows.push(0);
            row_weights.push(0.0);
        }

        let total_weight: f32 = all.iter().map(|&row| weight(row)).sum();
        chain_weights.clear();
        if settings.method.starts_at_rows() {
            chain_weights.extend(&row_weights);
        } else if settings.method.has_chains() {
            chain_weights.resize(self.ranks.share(settings.chains).len(), total_weight / settings.chains as f32);
        }
        let ids = if self.ranks.is_alone() { StreamIds::default() } else { StreamIds::new(places()) };
        let (data, ranks) = (&self.data, self.ranks.clone());
        Batch { data, rows, ids, row_weights, chain_weights, ranks, total_rows: all.len(), total_weight }
    }

    /// Gives this rank's chains the random streams that they would have in one process.
    pub(super) fn assign_chain_ids(&self, learner: &mut dyn Learner, batch: &Batch<'_>, settings: &Settings) {
        if !self.ranks.is_alone() {
            let persistent = || StreamIds::new(self.ranks.share(settings.chains));
            learner.backend().set_ids(if settings.method.starts_at_rows() { batch.ids.clone() } else { persistent() });
        }
    }
}
