//! The fused update of one strip of an RBM. Each block of weights gets its gradient, its step and its copies while it
//! is in the first-level cache, so the whole gradient never exists in memory.

use std::cell::RefCell;

use contradiv_kernels::{
    BitBlock, Centering, Gradient, Kernels, Key, OptimizerMoments, SIDE, ShortBlock, ShortTile, Step, Tile, TileBlock,
};

use super::{
    bits::Bits,
    chain_weights::ChainWeights,
    fields,
    fields::Anchor,
    rbm::PackedGroup,
    tiled::{Strip, ZERO_BLOCK, filled, values_mut},
};
use crate::engine::backend::{
    learner::{Batch, CENTERING_SLIDE},
    stream_ids::StreamIds,
};

/// The batch's rows and then the chains, 64 at a time.
pub(super) struct UpdateRows {
    visible: Vec<Bits>,
    /// For each word of slots, a block for each 64 rows.
    flips: Vec<BitBlock>,
    /// Negative for chains.
    weights: Vec<f32>,
    data_rows: usize,
    /// That of the batch on all the ranks.
    total_weight: f32,
    chain_ids: Vec<u64>,
}

/// What the update of every strip reads.
pub(super) struct Update<'a> {
    pub(super) kernels: Kernels,
    pub(super) rows: &'a UpdateRows,
    pub(super) slots: usize,
    pub(super) anchor: &'a Anchor,
    pub(super) visible_means: Option<&'a [Tile]>,
    pub(super) step: Step,
}

/// What the update of one strip alone may change.
pub(super) struct StripTask<'a> {
    pub(super) strip: &'a mut Strip,
    pub(super) chain_weights: &'a mut ChainWeights,
    pub(super) moments: Vec<&'a mut Strip>,
    pub(super) hidden_means: &'a mut Tile,
    pub(super) units: usize,
    pub(super) key: Key,
}

/// What the rows and chains make of one strip's units.
pub(super) struct Response {
    /// The new hidden states of each chain.
    pub(super) hidden: Vec<u64>,
    /// What centring subtracts from each activity.
    pub(super) unit_means: Tile,
    /// The weighted sum of the centred activities, which is the gradient in the units' biases.
    pub(super) total: Tile,
    /// The data's part of that.
    pub(super) data_excess: Tile,
}

/// What the update of one strip passes on.
pub(super) struct StripResult {
    /// The new hidden states of each chain.
    pub(super) hidden: Vec<u64>,
    /// What centring takes from each visible bias.
    pub(super) visible_shifts: Vec<Tile>,
}

pub(super) fn moments<'a>(mut kept: impl Iterator<Item = &'a mut [f32]>) -> OptimizerMoments<'a> {
    OptimizerMoments { first: kept.next().unwrap_or_default(), second: kept.next().unwrap_or_default() }
}

impl UpdateRows {
    pub(super) fn new(batch: &Batch<'_>, groups: &[PackedGroup], ids: &StreamIds, anchor: &Anchor) -> Self {
        let weights: Vec<f32> =
            batch.row_weights.iter().copied().chain(batch.chain_weights.iter().map(|weight| -weight)).collect();
        let mut chains =
            groups.iter().flat_map(|group| (0..group.visible.rows()).map(move |row| (&group.visible, row)));
        let mut write = |row: usize, words: &mut [u64]| match batch.rows.get(row) {
            Some(&row) => batch.data.write_bits(row, words),
            None => {
                let (bits, row) = chains.next().expect("a chain for each weight");
                words.iter_mut().enumerate().for_each(|(word, own)| *own = bits.word(word, row));
            }
        };
        let block = |block: usize| {
            Bits::from_rows(filled(weights.len(), block), batch.data.layout().slots(), |row, words| {
                write(block * SIDE + row, words)
            })
        };
        let visible: Vec<Bits> = (0..weights.len().div_ceil(SIDE)).map(block).collect();
        let mut flips = Vec::with_capacity(anchor.len() * visible.len());
        for (word, &anchor) in anchor.iter().enumerate() {
            flips.extend(visible.iter().map(|bits| bits.flips_by_unit(word, anchor)));
        }
        let chain_ids = (0..batch.chain_weights.len()).map(|chain| ids.of(chain)).collect();
        Self { visible, flips, weights, data_rows: batch.rows.len(), total_weight: batch.total_weight, chain_ids }
    }
}

impl Update<'_> {
    /// Both terms see the model that the chains follow, so that their difference vanishes where that fits the data.
    fn write_logits(&self, task: &StripTask<'_>, sums: &mut [ShortBlock; 1], activities: &mut [TileBlock]) {
        for (visible, logits) in self.rows.visible.iter().zip(activities) {
            let Some(rounded) = task.chain_weights.rounded() else {
                task.strip.logits(self.kernels, self.anchor, visible, logits);
                continue;
            };
            fields::rounded(self.kernels, |word| [&rounded.up[word]], self.anchor, None, visible, sums);
            self.kernels.widen(&sums[0][..visible.rows()], rounded.scale.recip(), &task.strip.bias, logits);
        }
    }

    /// Shows `visit` the weighted, centred activities of every row and chain.
    pub(super) fn respond<'a, T>(
        &self,
        task: StripTask<'a>,
        visit: impl FnOnce(StripTask<'a>, &[TileBlock], Response) -> T,
    ) -> T {
        thread_local! {
            static SCRATCH: RefCell<(Vec<TileBlock>, Box<[ShortBlock; 1]>)> = RefCell::new((Vec::new(), Box::new([[ShortTile::ZERO; SIDE]])));
        }
        SCRATCH.with_borrow_mut(|(activities, sums)| {
            let (kernels, UpdateRows { visible, weights, data_rows, chain_ids, .. }) = (self.kernels, self.rows);
            activities.resize_with(visible.len(), || ZERO_BLOCK);
            self.write_logits(&task, sums, activities);
            let rows = &mut activities.as_flattened_mut()[..weights.len()];
            kernels.sigmoid(values_mut(rows));
            if task.units < SIDE {
                rows.iter_mut().for_each(|row| row.0[task.units..].fill(0.0));
            }

            // The probabilities are at hand, so the chains' next hidden states come almost free.
            let (data, chains) = rows.split_at_mut(*data_rows);
            let mut hidden = vec![0; chains.len()];
            kernels.draw_with_probabilities(chains, task.key, chain_ids, &mut hidden);

            let (unit_means, mut total) =
                (if self.visible_means.is_some() { *task.hidden_means } else { Tile::ZERO }, Tile::ZERO);
            kernels.center_and_scale(data, &unit_means, weights, &mut total);
            let data_excess = total;
            kernels.center_and_scale(chains, &unit_means, &weights[*data_rows..], &mut total);
            visit(task, activities, Response { hidden, unit_means, total, data_excess })
        })
    }

    /// The terms of the gradient in one block of a strip's weights.
    pub(super) fn gradient<'a>(&'a self, word: usize, activities: &'a [TileBlock], total: &'a Tile) -> Gradient<'a> {
        let flips = &self.rows.flips[word * activities.len()..][..activities.len()];
        Gradient { activities, total, anchor: self.anchor[word], flips }
    }

    pub(super) fn slot_means(&self, word: usize) -> &Tile {
        self.visible_means.map_or(&Tile::ZERO, |means| &means[word])
    }

    pub(super) fn apply(&self, task: StripTask<'_>) -> StripResult {
        self.respond(task, |task, activities, response| {
            let total = response.total;
            self.step_strip(task, response, |word, block, kept, centering| {
                let gradient = self.gradient(word, activities, &total);
                self.kernels.update_block(gradient, self.step, filled(self.slots, word), block, kept, centering);
            })
        })
    }

    /// Moves a strip's parameters. `step_block` moves the weights of one word of slots.
    pub(super) fn step_strip(
        &self,
        mut task: StripTask<'_>,
        response: Response,
        mut step_block: impl FnMut(usize, &mut TileBlock, OptimizerMoments<'_>, Centering<'_>),
    ) -> StripResult {
        let Response { hidden, unit_means, mut total, data_excess } = response;
        let (mut visible_shifts, mut unit_shifts) = (vec![Tile::ZERO; self.anchor.len()], Tile::ZERO);
        for (word, block) in task.strip.weights.iter_mut().enumerate() {
            let centering = Centering {
                slot_means: self.slot_means(word),
                unit_means: &unit_means,
                slot_shifts: &mut visible_shifts[word],
                unit_shifts: &mut unit_shifts,
            };
            let kept = moments(task.moments.iter_mut().map(|moment| values_mut(&mut moment.weights[word])));
            step_block(word, block, kept, centering);
            task.chain_weights.set(self.kernels, word, block);
        }

        let kept = moments(task.moments.iter_mut().map(|moment| &mut moment.bias.0[..]));
        self.kernels.ascend(self.step.without_penalties(), &mut task.strip.bias.0, &mut total.0, kept);
        if self.visible_means.is_some() {
            let slide = CENTERING_SLIDE / self.rows.total_weight;
            for unit in 0..task.units {
                task.strip.bias.0[unit] -= unit_shifts.0[unit];
                task.hidden_means.0[unit] += slide * data_excess.0[unit];
            }
        }
        StripResult { hidden, visible_shifts }
    }

    /// The weights add up to zero, so only the flips from the anchor count.
    pub(super) fn visible_bias_gradient(&self) -> Vec<Tile> {
        let (UpdateRows { visible, weights, .. }, mut gradient) = (self.rows, vec![Tile::ZERO; self.anchor.len()]);
        for (word, (slopes, &anchor)) in gradient.iter_mut().zip(self.anchor).enumerate() {
            for (bits, weights) in visible.iter().zip(weights.chunks(SIDE)) {
                self.kernels.add_where_flipped(
                    bits.words().nth(word).expect("a word for each of the anchor's"),
                    anchor,
                    weights,
                    slopes,
                );
            }
            (0..).zip(&mut slopes.0).for_each(|(slot, slope)| *slope *= 1.0 - 2.0 * (anchor >> slot & 1) as f32);
        }
        gradient
    }
}
