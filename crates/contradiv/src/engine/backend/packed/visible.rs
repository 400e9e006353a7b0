//! The visible layer: the kind and the base of each slot, and its states as rows of slots.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use contradiv_kernels::{Kernels, SIDE, Tile};
use ndarray::ArrayView2;

use super::{layer_states::LayerStates, products::Flips, rounded_pairs::RoundedPairs, tiles::tile_of};
use crate::{
    data::{
        dataset::Dataset,
        layout::{Layout, sites::ActiveSlots, support::Support},
    },
    model::{
        field::{direct::DirectField, factorial::Independent},
        product::Product,
    },
    support::{
        bits,
        dense::{Scratch, flat, rows_of},
        numeric::log_factorial,
    },
};

#[derive(Clone)]
pub(super) struct VisibleLayer {
    pub(super) layout: Arc<Layout>,
    direct: Option<Arc<DirectField>>,
    /// Made by the first sweep that can use them.
    rounded_pairs: OnceLock<Option<RoundedPairs>>,
    /// One for each word.
    pub(super) biases: Vec<Tile>,
    pub(super) words: Vec<SlotWord>,
    pub(super) anchor: Vec<u64>,
    /// The words from the first count or real slot to the last.
    pub(super) number_words: Range<usize>,
    /// Each slot's largest count, if any slots are counts.
    pub(super) maxima: Vec<usize>,
    /// The sum of the slots' mean squares under the reference.
    pub(super) mean_squares: f32,
}

/// What is known of 64 slots.
#[derive(Clone)]
pub(super) struct SlotWord {
    /// The slots of each kind of column.
    pub(super) binary: u64,
    pub(super) categorical: u64,
    pub(super) counts: u64,
    pub(super) reals: u64,
    /// The categorical slots that are not the first of their column.
    pub(super) later_categories: u64,
    pub(super) reference_linear: Tile,
    pub(super) reference_precisions: Tile,
    pub(super) precisions: Tile,
}

impl SlotWord {
    pub(super) fn bit_slots(&self) -> u64 {
        self.binary | self.categorical
    }
}

impl VisibleLayer {
    pub(super) fn new(product: &Product, reference: &Independent) -> Self {
        let layout = product.layout().clone();
        let supports = layout.columns().iter().flat_map(|(support, slots)| slots.clone().map(|_| *support));
        let supports: Vec<Support> = supports.collect();
        let mut later_categories = vec![0; layout.slots().div_ceil(SIDE)];
        layout
            .columns()
            .iter()
            .flat_map(|(_, slots)| slots.clone().skip(1))
            .for_each(|slot| bits::flip(&mut later_categories, slot));
        let word = |(index, supports): (usize, &[Support])| {
            let mask = |is: fn(Support) -> bool| bits::pack(supports, is).next().expect("a word has slots");
            SlotWord {
                binary: mask(|support| support == Support::Binary),
                categorical: mask(|support| matches!(support, Support::Categorical(_))),
                counts: mask(|support| matches!(support, Support::Count(_))),
                reals: mask(|support| support == Support::Real),
                later_categories: later_categories[index],
                reference_linear: tile_of(&reference.linear, index),
                reference_precisions: tile_of(&reference.precision, index),
                precisions: Tile::ZERO,
            }
        };
        let words: Vec<SlotWord> = supports.chunks(SIDE).enumerate().map(word).collect();
        let (mut means, mut squares) = (vec![0.0; layout.slots()], vec![0.0; layout.slots()]);
        reference.over(&layout).moments(None, &mut means, &mut squares);
        let mean_square = |slot: usize| match supports[slot] {
            Support::Real => squares[slot],
            Support::Count(_) => means[slot] * (1.0 + means[slot]),
            Support::Binary | Support::Categorical(_) => means[slot],
        };
        let likeliest = bits::pack::<u64, _>(&means, |mean| mean > 0.5);
        let has_numbers = |word: &SlotWord| word.counts | word.reals != 0;
        let maximum = |support: &Support| if let Support::Count(maximum) = *support { maximum } else { 0 };
        let mut layer = Self {
            biases: vec![Tile::ZERO; words.len()],
            anchor: likeliest.zip(&words).map(|(likeliest, word)| likeliest & word.bit_slots()).collect(),
            number_words: words.iter().position(has_numbers).unwrap_or(0)
                ..words.iter().rposition(has_numbers).map_or(0, |last| last + 1),
            maxima: supports.iter().take_while(|_| !layout.count_slots().is_empty()).map(maximum).collect(),
            mean_squares: (0..layout.slots()).map(mean_square).sum(),
            direct: product.direct().cloned(),
            rounded_pairs: OnceLock::new(),
            words,
            layout,
        };
        layer.set_base(product.base());
        layer
    }

    pub(super) fn direct(&self) -> Option<&DirectField> {
        self.direct.as_deref()
    }

    pub(super) fn set_direct(&mut self, direct: Option<Arc<DirectField>>) {
        (self.direct, self.rounded_pairs) = (direct, OnceLock::new());
    }

    pub(super) fn rounded_pairs(&self, kernels: Kernels) -> Option<&RoundedPairs> {
        self.rounded_pairs.get_or_init(|| RoundedPairs::new(kernels, self.direct()?)).as_ref()
    }

    pub(super) fn set_base(&mut self, base: &Independent) {
        for (index, (bias, word)) in self.biases.iter_mut().zip(&mut self.words).enumerate() {
            *bias = tile_of(&base.linear, index);
            if word.reals != 0 {
                word.precisions = tile_of(&base.precision, index);
            }
        }
    }

    /// Prepares states for so many rows. Soft cells are numbers, and may lie in any word.
    pub(super) fn reset(&self, states: &mut LayerStates, rows: usize, is_soft: bool) {
        states.reset(rows, self.words.len(), if is_soft { 0..self.words.len() } else { self.number_words.clone() });
    }

    /// The flips of some states from the anchor.
    pub(super) fn flips<'a>(&'a self, states: &'a LayerStates) -> Flips<'a> {
        Flips { inputs: states, words: 0..self.words.len(), anchor: &self.anchor, before: None }
    }

    /// Whether any binary cell of the rows is a probability.
    pub(super) fn are_soft(&self, rows: ArrayView2<'_, f32>) -> bool {
        let runs = || self.layout.runs().iter().filter(|(support, _)| *support == Support::Binary);
        // No short circuit within a run, so that the test vectorises.
        let any_soft = |cells: &[f32]| cells.iter().fold(false, |any, &cell| any | ((cell > 0.0) & (cell < 1.0)));
        rows_of(rows).any(|row| runs().any(|(_, slots)| any_soft(&row[slots.clone()])))
    }

    /// Sets one row of the states from its slots, and shows `visit` those of each word that are missing.
    pub(super) fn read_slots(
        &self,
        kernels: Kernels,
        slots: &[f32],
        states: &mut LayerStates,
        row: usize,
        mut visit: impl FnMut(usize, u64),
    ) {
        for (index, (word, values)) in self.words.iter().zip(slots.chunks(SIDE)).enumerate() {
            visit(index, states.read_word(kernels, index, row, values, word.bit_slots()));
        }
    }

    /// Sets the first rows of the states from those of the data. Rows with missing cells are left for the caller to set.
    pub(super) fn read_data(&self, kernels: Kernels, data: &Dataset, rows: &[usize], states: &mut LayerStates) {
        if !states.number_words().is_empty() {
            let mut slots = Scratch::zeros(1, self.layout.slots());
            for (index, row) in rows.iter().enumerate().filter(|&(_, &row)| !data.has_gap(row)) {
                data.write_slots(std::slice::from_ref(row), &mut slots);
                self.read_slots(kernels, flat(slots.view()), states, index, |_, _| ());
            }
            return;
        }
        let mut words = vec![0; self.words.len()];
        for (index, &row) in rows.iter().enumerate().filter(|&(_, &row)| !data.has_gap(row)) {
            data.write_bits(row, &mut words);
            states.set_bits(index, &words);
        }
    }

    pub(super) fn write_slots(&self, states: &LayerStates, row: usize, slots: &mut [f32]) {
        slots.chunks_mut(SIDE).enumerate().for_each(|(word, values)| states.write_word(word, row, values));
    }

    /// Adds the rows' active slots to a list, if there are direct terms to read it.
    pub(super) fn list_active(&self, states: &LayerStates, active: &mut ActiveSlots) {
        if let Some(direct) = &self.direct {
            (0..states.rows()).for_each(|row| active.push(&direct.sites, states.bits.iter().map(|word| word[row])));
        }
    }

    fn add_direct_log_f(&self, states: &LayerStates, scale: f64, totals: &mut [f64]) {
        if let Some(direct) = self.direct.as_ref().filter(|_| scale != 0.0) {
            let mut active = ActiveSlots::default();
            self.list_active(states, &mut active);
            direct.add_log_f(&active, scale, totals);
        }
    }

    /// Adds the part of each row's `log f` that comes from the base and any direct terms.
    pub(super) fn add_log_f(&self, kernels: Kernels, states: &LayerStates, totals: &mut [f64]) {
        self.add_direct_log_f(states, 1.0, totals);
        for (index, (word, bias)) in self.words.iter().zip(&self.biases).enumerate() {
            for (&on, total) in states.word(index).iter().zip(&mut *totals) {
                bits::for_each_one(&[on], |slot| *total += f64::from(bias.0[slot]));
            }
            for (numbers, total) in states.numbers_of(index).unwrap_or_default().iter().zip(&mut *totals) {
                *total += kernels.quadratic_sum(&numbers.0, &bias.0, &word.precisions.0);
                bits::for_each_one(&[word.counts], |slot| *total -= log_factorial(numbers.0[slot].into()));
            }
        }
    }

    /// Adds what the same, blended with the reference, gains in each row as beta rises by so much.
    pub(super) fn add_log_f_change(&self, kernels: Kernels, states: &LayerStates, rise: f64, totals: &mut [f64]) {
        self.add_direct_log_f(states, rise, totals);
        let less = |own: &Tile, other: &Tile| Tile(std::array::from_fn(|slot| own.0[slot] - other.0[slot]));
        for (index, (word, bias)) in self.words.iter().zip(&self.biases).enumerate() {
            let linear = less(bias, &word.reference_linear);
            if word.bit_slots() != 0 {
                kernels.add_selected_sums(&linear, rise, states.word(index), totals);
            }
            let Some(numbers) = states.numbers_of(index) else { continue };
            let precisions = less(&word.precisions, &word.reference_precisions);
            for (numbers, total) in numbers.iter().zip(&mut *totals) {
                *total += rise * kernels.quadratic_sum(&numbers.0, &linear.0, &precisions.0);
            }
        }
    }
}
