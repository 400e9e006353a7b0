//! The rows and chains of one update, in the forms that every section reads.

use contradiv_kernels::{BitBlock, CHUNK_ROWS, FlippedRows, RoundedRows, SIDE, Tile, TileBlock, transpose_bits};
use rayon::prelude::*;

use super::{
    completion::CompletedRows,
    group::PackedGroup,
    layer_states::LayerStates,
    model::TwoLayerModel,
    tiles::{ZERO_BLOCK, filled, first_of},
};
use crate::{data::layout::sites::ActiveSlots, engine::backend::learner::Batch};

pub(super) const CHUNK_BLOCKS: usize = CHUNK_ROWS / SIDE;
/// Preparing fewer words of bits than this is too short to share between threads. A word of numbers counts as ten.
const FEWEST_SHARED_WORDS: usize = 1500;

/// The batch's rows and then the chains. It keeps its memory from one update to the next.
#[derive(Default)]
pub(super) struct UpdateRows {
    blocks: Vec<RowBlock>,
    /// One for each word of slots.
    pub(super) words: Vec<WordTerms>,
    /// Negative for chains.
    pub(super) weights: Vec<f32>,
    pub(super) data_rows: usize,
    pub(super) chain_ids: Vec<u64>,
    /// Empty unless there are direct terms.
    pub(super) active: ActiveSlots,
}

/// Up to 64 of the rows.
#[derive(Default)]
pub(super) struct RowBlock {
    pub(super) states: LayerStates,
    /// Their numbers, if chains are in fixed point.
    pub(super) rounded: RoundedRows,
}

/// The states of one word of slots in all the rows, slot by slot.
pub(super) struct WordTerms {
    /// One for each chunk of rows, and then any from larger updates.
    pub(super) flips: Vec<FlippedRows>,
    /// If the word has numbers, a block of slots by rows for each block of rows.
    pub(super) numbers: Vec<TileBlock>,
    /// The same for each chunk, if chains are in fixed point.
    pub(super) rounded: Vec<RoundedRows>,
    /// The weighted sums of the slots and of the squares of their numbers.
    pub(super) sums: [Tile; 2],
}

impl UpdateRows {
    pub(super) fn blocks(&self) -> &[RowBlock] {
        &self.blocks[..self.weights.len().div_ceil(SIDE)]
    }

    pub(super) fn set(
        &mut self,
        model: &TwoLayerModel,
        batch: &Batch<'_>,
        rows: &CompletedRows<'_>,
        groups: &[PackedGroup],
    ) {
        self.weights.clear();
        self.weights.extend(batch.row_weights.iter().copied().chain(batch.chain_weights.iter().map(|weight| -weight)));
        self.chain_ids.clear();
        self.chain_ids.extend(groups.iter().flat_map(|group| &group.ids).take(batch.chain_weights.len()));
        self.data_rows = batch.rows.len();

        let (total, data_rows, is_soft) = (self.weights.len(), self.data_rows, batch.data.is_soft());
        let words = model.visible.words.len();
        let work = total * (words + 10 * if is_soft { words } else { model.visible.number_words.len() });
        let least = if work < FEWEST_SHARED_WORDS { usize::MAX } else { 1 };
        let blocks = first_of(&mut self.blocks, total.div_ceil(SIDE), RowBlock::default);
        blocks.par_iter_mut().with_min_len(least).enumerate().for_each(|(index, RowBlock { states, rounded })| {
            let own = index * SIDE..index * SIDE + filled(total, index);
            model.visible.reset(states, own.len(), is_soft);
            rows.write(own.start.min(data_rows)..own.end.min(data_rows), states);
            for group in groups {
                let first = data_rows + group.first;
                let (start, end) = (own.start.max(first), own.end.min(first + group.ids.len()));
                if start < end {
                    states.copy_rows(0, start - own.start, &group.visible, start - first..end - first);
                }
            }
            if model.scale().is_some() && !states.numbers.is_empty() {
                rounded.set(model.kernels, &states.numbers, own.len());
            }
        });
        self.active.clear();
        blocks.iter().for_each(|block| model.visible.list_active(&block.states, &mut self.active));
        let new = || WordTerms { flips: Vec::new(), numbers: Vec::new(), rounded: Vec::new(), sums: [Tile::ZERO; 2] };
        let words = first_of(&mut self.words, words, new).par_iter_mut().with_min_len(least);
        words.enumerate().for_each(|(word, terms)| terms.set(model, word, blocks, &self.weights));
    }
}

impl WordTerms {
    fn set(&mut self, model: &TwoLayerModel, word: usize, blocks: &[RowBlock], weights: &[f32]) {
        let (kernels, anchor, chunks) =
            (model.kernels, model.visible.anchor[word], blocks.len().div_ceil(CHUNK_BLOCKS));
        for (flips, blocks) in
            first_of(&mut self.flips, chunks, FlippedRows::default).iter_mut().zip(blocks.chunks(CHUNK_BLOCKS))
        {
            let mut by_slot: [BitBlock; CHUNK_BLOCKS] = [[0; SIDE]; CHUNK_BLOCKS];
            for (by_slot, block) in by_slot.iter_mut().zip(blocks) {
                by_slot.iter_mut().zip(block.states.word(word)).for_each(|(flips, bits)| *flips = bits ^ anchor);
                kernels.vectorize(
                    #[inline(always)]
                    || transpose_bits(by_slot),
                );
            }
            flips.set(kernels, &by_slot[..blocks.len()]);
        }

        // The weights add up to zero, so only the flips from the anchor count.
        self.sums = [Tile::ZERO; 2];
        let [sums, squares] = &mut self.sums;
        for (block, weights) in blocks.iter().zip(weights.chunks(SIDE)) {
            kernels.add_where_flipped(block.states.word(word), anchor, weights, sums);
        }
        (0..).zip(&mut sums.0).for_each(|(slot, sum)| *sum *= 1.0 - 2.0 * (anchor >> slot & 1) as f32);

        let number_words = blocks[0].states.number_words();
        self.numbers.resize_with(if number_words.contains(&word) { blocks.len() } else { 0 }, || ZERO_BLOCK);
        for ((by_slot, RowBlock { states, .. }), weights) in
            self.numbers.iter_mut().zip(blocks).zip(weights.chunks(SIDE))
        {
            let numbers = &states.numbers[word - number_words.start];
            kernels.vectorize(
                #[inline(always)]
                || {
                    for (row, weight) in numbers.iter().zip(weights) {
                        for (slot, number) in row.0.iter().enumerate() {
                            sums.0[slot] += weight * number;
                            squares.0[slot] += weight * number * number;
                        }
                    }
                },
            );
            kernels.transpose(numbers, by_slot);
            by_slot.iter_mut().filter(|_| weights.len() < SIDE).for_each(|slot| slot.0[weights.len()..].fill(0.0));
        }
        if model.scale().is_some() && !self.numbers.is_empty() {
            let rounded = first_of(&mut self.rounded, chunks, RoundedRows::default);
            let slots = filled(model.slots(), word);
            rounded
                .iter_mut()
                .zip(self.numbers.chunks(CHUNK_BLOCKS))
                .for_each(|(own, chunk)| own.set(kernels, chunk, slots));
        }
    }
}
