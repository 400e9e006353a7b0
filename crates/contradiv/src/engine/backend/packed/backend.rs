//! The chains of a two-layer model, in groups that threads share.

use std::ops::Range;

use contradiv_kernels::Key;
use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use super::{
    completion::CompletedRows,
    group::{PackedGroup, group_ranges},
    model::TwoLayerModel,
    single_step,
    single_step::PartialSums,
};
use crate::{
    data::dataset::Dataset,
    engine::backend::{AnnealStep, Backend, Clampable, Scorer, states::States, stream_ids::StreamIds},
    model::{field::factorial::Independent, product::Product, settings::hardware::Precision},
    support::dense::{row_slices_mut, rows_of},
};

/// A stretch of steps reads about this many weights for each chain.
const STRETCH_WEIGHTS: usize = 1 << 24;

#[derive(Clone)]
pub(crate) struct PackedBackend {
    pub(super) model: TwoLayerModel,
    pub(super) groups: Vec<PackedGroup>,
    /// Groups that a larger batch had, kept for their memory.
    spare_groups: Vec<PackedGroup>,
    ids: StreamIds,
    /// Whether each chain's hidden state has been drawn since its visible one, so that a sweep can start from it.
    pub(super) hidden_is_drawn: bool,
    is_clamped: bool,
    partial_sums: Vec<PartialSums>,
}

impl PackedBackend {
    /// Every bank must have linear units, or be direct.
    pub(crate) fn new(product: &Product, reference: &Independent, precision: Precision) -> Self {
        Self {
            model: TwoLayerModel::new(product, reference, precision),
            groups: Vec::new(),
            spare_groups: Vec::new(),
            ids: StreamIds::default(),
            hidden_is_drawn: false,
            is_clamped: false,
            partial_sums: Vec::new(),
        }
    }

    #[cfg(test)]
    pub(crate) fn scale(&self) -> Option<f32> {
        self.model.scale()
    }

    #[cfg(test)]
    pub(crate) fn coupling_scale(&self) -> Option<f32> {
        self.model.visible.rounded_pairs(self.model.kernels).map(|pairs| pairs.couplings().step.recip())
    }

    fn len(&self) -> usize {
        self.groups.last().map_or(0, |last| last.chains().end)
    }

    /// Makes room for so many free chains, whose visible states are yet to be set.
    fn reset(&mut self, count: usize, is_soft: bool) {
        self.spare_groups.extend(self.groups.drain(..).rev());
        for chains in group_ranges(count) {
            let mut group = self.spare_groups.pop().unwrap_or_default();
            group.reset(&self.model, chains, |chain| self.ids.of(chain), is_soft);
            self.groups.push(group);
        }
        (self.hidden_is_drawn, self.is_clamped) = (false, false);
    }

    /// Each group with each of its rows, in the order of the chains.
    fn rows(&self) -> impl Iterator<Item = (&PackedGroup, usize)> {
        self.groups.iter().flat_map(|group| (0..group.ids.len()).map(move |row| (group, row)))
    }

    pub(super) fn set_slots(&mut self, rows: ArrayView2<'_, f32>) {
        self.reset(rows.nrows(), self.model.visible.are_soft(rows));
        for group in &mut self.groups {
            for (row, slots) in rows_of(rows.slice(s![group.chains(), ..])).enumerate() {
                self.model.visible.read_slots(self.model.kernels, slots, &mut group.visible, row, |_, _| ());
            }
        }
    }

    /// A row of features for each chain, if the hidden states are drawn.
    pub(super) fn hidden_states(&self) -> Option<Array2<f32>> {
        let mut states = self.hidden_is_drawn.then(|| Array2::zeros((self.len(), self.model.features())))?;
        for (states, (group, row)) in row_slices_mut(&mut states).zip(self.rows()) {
            for (word, units) in self.model.feature_ranges().enumerate() {
                group.hidden.write_word(word, row, &mut states[units]);
            }
        }
        Some(states)
    }

    /// The inverse of [`Self::hidden_states`]. States of another shape are passed over.
    pub(super) fn set_hidden_states(&mut self, states: ArrayView2<'_, f32>) {
        self.hidden_is_drawn = states.dim() == (self.len(), self.model.features());
        for group in self.groups.iter_mut().filter(|_| self.hidden_is_drawn) {
            for (row, states) in rows_of(states.slice(s![group.chains(), ..])).enumerate() {
                for (word, units) in self.model.feature_ranges().enumerate() {
                    let bit_units = if self.model.number_words.contains(&word) { 0 } else { u64::MAX };
                    group.hidden.read_word(self.model.kernels, word, row, &states[units], bit_units);
                }
            }
        }
    }
}

impl Backend for PackedBackend {
    fn set_ids(&mut self, ids: StreamIds) {
        for group in &mut self.groups {
            group.ids.iter_mut().zip(group.first..).for_each(|(id, chain)| *id = ids.of(chain));
        }
        self.ids = ids;
    }

    fn draw_chains(&mut self, count: usize, key: Key) {
        self.reset(count, false);
        self.groups.par_iter_mut().for_each(|group| group.draw_from_reference(&self.model, key));
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key) {
        self.reset(rows.len(), data.is_soft());
        let completed = CompletedRows::new(&self.model, data, rows, &self.ids, key);
        self.groups.par_iter_mut().for_each(|group| completed.write(group.chains(), &mut group.visible));
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        let hidden_is_drawn = self.hidden_is_drawn;
        if steps == 1 && !self.is_clamped && single_step::suits(&self.model, self.len()) {
            single_step::take(&self.model, &mut self.groups, hidden_is_drawn, key.at(0), &mut self.partial_sums);
        } else {
            self.groups.par_iter_mut().for_each(|group| group.sweep(&self.model, 1.0, steps, hidden_is_drawn, key));
        }
        self.hidden_is_drawn &= steps == 0;
    }

    fn anneal(&mut self, steps: &[AnnealStep], mut log_weights: &mut [f64]) {
        let own = |group: &PackedGroup| log_weights.split_off_mut(..group.ids.len()).expect("one for each chain");
        let shares: Vec<&mut [f64]> = self.groups.iter().map(own).collect();
        self.groups.par_iter_mut().zip(shares).for_each(|(group, own)| group.anneal(&self.model, steps, own));
        self.hidden_is_drawn = false;
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        self.groups.par_iter().flat_map_iter(|group| group.log_f_change(&self.model, from, to)).collect()
    }

    fn sweep_at(&mut self, beta: f32, steps: usize, key: Key) {
        if beta == 1.0 {
            return self.sweep(steps, key);
        }
        self.hidden_is_drawn = false;
        self.groups.par_iter_mut().for_each(|group| group.sweep(&self.model, beta, steps, false, key));
    }

    fn steps_at_once(&self) -> usize {
        (STRETCH_WEIGHTS / (self.model.slots() * self.model.features().max(1))).clamp(10, 50)
    }

    fn states(&self) -> States {
        let has_numbers = |words: Range<usize>| !words.is_empty();
        let mut number_words = self.groups.iter().map(|group| group.visible.number_words());
        if has_numbers(self.model.visible.number_words.clone()) || number_words.any(has_numbers) {
            return States::from_rows(&self.chains());
        }
        let words = self.rows().flat_map(|(group, row)| group.visible.bits.iter().map(move |word| word[row])).collect();
        let shape = (self.len(), self.model.visible.words.len());
        States::from_bits(Array2::from_shape_vec(shape, words).expect("whole rows"), self.model.slots())
    }

    fn set_states(&mut self, states: &States) {
        if !states.are_bits() {
            return self.set_slots(states.to_rows().view());
        }
        self.reset(states.len(), false);
        let mut words = vec![0; self.model.visible.words.len()];
        for group in &mut self.groups {
            for (row, chain) in group.chains().enumerate() {
                states.write_bits(chain, &mut words);
                group.visible.set_bits(row, &words);
            }
        }
    }

    fn chains(&self) -> Array2<f32> {
        let mut slots = Array2::zeros((self.len(), self.model.slots()));
        for (slots, (group, row)) in row_slices_mut(&mut slots).zip(self.rows()) {
            self.model.visible.write_slots(&group.visible, row, slots);
        }
        slots
    }
}

impl Scorer for PackedBackend {
    fn log_f(&self) -> Vec<f64> {
        self.groups.par_iter().flat_map_iter(|group| group.log_f(&self.model)).collect()
    }

    fn features(&self) -> Array2<f32> {
        let flat = self.groups.par_iter().flat_map_iter(|group| group.features(&self.model)).collect();
        Array2::from_shape_vec((self.len(), self.model.features()), flat).expect("whole rows")
    }
}

impl Clampable for PackedBackend {
    fn clamp_chains(&mut self, given: &Array2<f32>, ids: &[u64], key: Key) {
        self.reset(ids.len(), self.model.visible.are_soft(given.view()));
        self.is_clamped = true;
        self.groups.par_iter_mut().for_each(|group| {
            let chains = group.chains();
            group.ids.copy_from_slice(&ids[chains.clone()]);
            group.clamp(&self.model, given.slice(s![chains, ..]), key);
        });
    }

    fn duplicate(&self) -> Box<dyn Clampable> {
        Box::new(self.clone())
    }
}
