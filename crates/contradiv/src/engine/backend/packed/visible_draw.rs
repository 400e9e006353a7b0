//! Drawing a group's visible states, a word of slots at a time.

use contradiv_kernels::{BitBlock, Kernels, Key, SIDE, Tile, elementary::add_scaled, transpose_bits};

use super::{
    layer_states::LayerStates,
    products::Inputs,
    rounded_pairs::RoundedPairs,
    tiles::ZERO_BLOCK,
    visible::{SlotWord, VisibleLayer},
};
use crate::{
    data::layout::support::Support,
    model::field::{
        direct::DirectField,
        direct_draw::{CERTAIN, DirectDraw, DirectSpace},
        poisson::Poisson,
    },
    support::bits,
};

/// The slots that clamped chains may change.
#[derive(Clone)]
pub(super) struct FreeSlots {
    /// For each word, that of every row.
    pub(super) by_row: Vec<BitBlock>,
    /// For each word, those that are free in any row.
    pub(super) in_any_row: Vec<u64>,
    /// Whether any free column has categories that are ruled out.
    pub(super) rules_out: bool,
}

/// The memory of the draws that must wait for later words.
#[derive(Default)]
pub(super) struct VisibleBuffers {
    categories: CategoryBuffers,
    pub(super) direct: DirectSpace,
}

/// Categorical columns may straddle words, so each is drawn once all of its logits have come.
#[derive(Default)]
struct CategoryBuffers {
    next_column: usize,
    /// From that column's first slot on: each slot's logit in every row.
    waiting: Vec<Tile>,
    /// For each slot, the rows in which it is on.
    by_slot: Vec<u64>,
}

/// One draw. It must be given every word in turn, and then be finished.
pub(super) struct VisibleDraw<'a> {
    pub(super) kernels: Kernels,
    pub(super) layer: &'a VisibleLayer,
    pub(super) beta: f32,
    /// Whether chains may follow rounded parameters.
    pub(super) is_fixed_point: bool,
    pub(super) key: Key,
    pub(super) ids: &'a [u64],
    /// All are free unless they are given.
    pub(super) free: Option<&'a FreeSlots>,
    pub(super) states: &'a mut LayerStates,
    pub(super) buffers: &'a mut VisibleBuffers,
}

impl<'a> VisibleDraw<'a> {
    /// The direct terms, unless they count for nothing on this rung.
    fn direct(&self) -> Option<&'a DirectField> {
        self.layer.direct().filter(|_| self.beta != 0.0)
    }

    pub(super) fn begin(&mut self) {
        if self.free.is_none() {
            self.states.set_number_words(self.layer.number_words.clone());
        }
        let CategoryBuffers { next_column, waiting, by_slot } = &mut self.buffers.categories;
        waiting.clear();
        by_slot.clear();
        *next_column = 0;
        self.direct().into_iter().for_each(|direct| self.buffers.direct.prepare(direct));
    }

    /// Whether any row may change in this word.
    pub(super) fn needs(&self, word: usize) -> bool {
        self.free.is_none_or(|free| free.in_any_row[word] != 0)
    }

    fn free_in(&self, word: usize, row: usize) -> u64 {
        self.free.map_or(u64::MAX, |free| free.by_row[word][row])
    }

    /// Takes the inputs of the words from `first` on, which are not looked at unless it [needs](Self::needs) them.
    pub(super) fn push(&mut self, first: usize, inputs: &mut Inputs<'_>) {
        for (tile, index) in (first..first + inputs.biases.len()).enumerate() {
            let word = &self.layer.words[index];
            let offset = Tile(word.reference_linear.0.map(|linear| (1.0 - self.beta) * linear));
            let is_direct = self.direct().is_some();
            if self.needs(index) && word.binary != 0 && !is_direct {
                let mut drawn = [0; SIDE];
                let key = self.key.at(0).at(index as u64);
                self.kernels.draw(inputs.logits(tile, 0), self.beta, &offset, key, self.ids, &mut drawn);
                self.set_bits(index, word.binary, &drawn);
            }
            if !self.needs(index) || (word.categorical | word.counts | word.reals == 0 && !is_direct) {
                self.clear_soft_cells(index);
                self.draw_categories(index, None);
                continue;
            }
            let logits = &mut inputs.reals()[tile];
            for row in logits[..self.ids.len()].iter_mut().filter(|_| self.beta != 1.0) {
                let untempered = std::mem::replace(row, offset);
                add_scaled(&mut row.0, self.beta, &untempered.0);
            }
            if word.counts | word.reals == 0 {
                self.clear_soft_cells(index);
            } else {
                self.draw_numbers(index, word, logits);
            }
            match is_direct {
                true => self.buffers.direct.logits[index][..self.ids.len()].copy_from_slice(&logits[..self.ids.len()]),
                false => self.draw_categories(index, Some(logits)),
            }
        }
    }

    pub(super) fn finish(mut self) {
        if let Some(direct) = self.direct() {
            let (Self { beta, ids, .. }, free) = (&self, self.free.map(|free| &free.by_row[..]));
            // Tempered chains are weighed by the couplings themselves, so they must follow those.
            let rounded = (self.is_fixed_point && *beta == 1.0).then(|| self.layer.rounded_pairs(self.kernels));
            let rounded = rounded.flatten().map(RoundedPairs::couplings);
            let draw = DirectDraw { beta: *beta, key: self.key.at(3), ids, bits: &mut self.states.bits, free, rounded };
            return draw.run(direct, &mut self.buffers.direct);
        }
        for index in 0..self.buffers.categories.by_slot.len() / SIDE {
            let mut drawn = self.buffers.categories.by_slot.as_chunks().0[index];
            transpose_bits(&mut drawn);
            self.set_bits(index, self.layer.words[index].categorical, &drawn);
        }
    }

    fn set_bits(&mut self, word: usize, slots: u64, drawn: &BitBlock) {
        for (row, drawn) in drawn[..self.ids.len()].iter().enumerate() {
            let changed = slots & self.free_in(word, row);
            let own = &mut self.states.bits[word][row];
            *own = *own & !changed | drawn & changed;
        }
    }

    /// A free binary slot has no number. One that is clamped keeps its own.
    fn clear_soft_cells(&mut self, word: usize) {
        if let Some(numbers) = self.states.numbers_of_mut(word).filter(|_| self.free.is_none()) {
            numbers.fill(Tile::ZERO);
        }
    }

    fn draw_numbers(&mut self, index: usize, word: &SlotWord, logits: &[Tile]) {
        let (kernels, beta, key) = (self.kernels, self.beta, self.key.at(1).at(index as u64));
        let (mut variances, mut deviations) = (Tile::ZERO, Tile::ZERO);
        bits::for_each_one(&[word.reals], |slot| {
            let precision = (1.0 - beta) * word.reference_precisions.0[slot] + beta * word.precisions.0[slot];
            (variances.0[slot], deviations.0[slot]) = (precision.recip(), precision.sqrt().recip());
        });
        for (row, (&id, logits)) in self.ids.iter().zip(logits).enumerate() {
            let (mut drawn, free) = (Tile::ZERO, self.free_in(index, row));
            if word.reals & free != 0 {
                kernels.fill_normal(key.at(id).at(0), &mut drawn.0);
                kernels.vectorize(
                    #[inline(always)]
                    || {
                        for slot in 0..SIDE {
                            let value = logits.0[slot] * variances.0[slot] + drawn.0[slot] * deviations.0[slot];
                            // Adding zero turns the -0 of a slot that is not real into 0.
                            drawn.0[slot] = value + 0.0;
                        }
                    },
                );
            }
            if word.counts & free != 0 {
                let uniforms = kernels.uniforms(key.at(id).at(1));
                let open = kernels.may_count(logits, &uniforms) & word.counts & free;
                bits::for_each_one(&[open], |slot| {
                    let poisson = Poisson::new(logits.0[slot], self.layer.maxima[index * SIDE + slot]);
                    drawn.0[slot] = poisson.pick(uniforms.0[slot].into()) as f32;
                });
            }
            let own = &mut self.states.numbers_of_mut(index).expect("the word has numbers")[row];
            match free {
                u64::MAX => *own = drawn,
                _ => bits::for_each_one(&[free], |slot| own.0[slot] = drawn.0[slot]),
            }
        }
    }

    /// Takes a word's tempered logits, if any row may change there, and draws the columns that end in it.
    fn draw_categories(&mut self, index: usize, logits: Option<&[Tile; SIDE]>) {
        let (categorical, columns) = (self.layer.words[index].categorical, self.layer.layout.columns());
        if categorical == 0 || self.direct().is_some() {
            return;
        }
        let CategoryBuffers { next_column, waiting, by_slot } = &mut self.buffers.categories;
        let end = (index + 1) * SIDE;
        by_slot.resize(end, 0);
        waiting.extend_from_slice(&ZERO_BLOCK);
        if let Some(logits) = logits {
            self.kernels.transpose(logits, waiting.last_chunk_mut().expect("just added"));
        }
        if let Some(free) = self.free.filter(|free| free.rules_out) {
            let (mut free_rows, first) = (free.by_row[index], waiting.len() - SIDE);
            transpose_bits(&mut free_rows);
            for (tile, free_rows) in waiting[first..].iter_mut().zip(free_rows) {
                bits::zip_bits(&[free_rows], &mut tile.0, |logit, is_free| {
                    *logit = if is_free { *logit } else { -CERTAIN }
                });
            }
        }
        let (first_waiting, mut first_kept) = (end - waiting.len(), end);
        for (support, slots) in &columns[*next_column..] {
            if slots.end > end {
                first_kept = slots.start;
                break;
            }
            let is_free = self.free.is_none_or(|free| free.rules_out || bits::get(&free.in_any_row, slots.start));
            if matches!(support, Support::Categorical(_)) && is_free {
                let own = &mut waiting[slots.start - first_waiting..slots.end - first_waiting];
                let key = self.key.at(2).at(slots.start as u64);
                self.kernels.draw_categories(own, key, self.ids, &mut by_slot[slots.clone()]);
            }
            *next_column += 1;
        }
        waiting.drain(..first_kept - first_waiting);
    }
}
