//! Training a two-layer model.
//!
//! Plain weights live only in their tiles, where each section steps its own. Every other parameter lives in the product, and
//! takes its step from the updater that the general backend uses.

use std::{iter::once, ops::Range};

use contradiv_kernels::{Key, SIDE, Step, Tile};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{
    backend::PackedBackend,
    completion::CompletedRows,
    section::Section,
    tiles::{ZERO_BLOCK, filled, flatten_weights, tile_of, tile_weights, values, values_mut},
    units::UnitKind,
    update::{SectionLearner, StripLearner, Update},
    update_rows::UpdateRows,
};
use crate::{
    engine::backend::{
        Backend,
        learner::{Batch, Learner, UpdateOptions},
        updater::Updater,
    },
    model::{
        checkpoint::LearnerState,
        product::{Product, linear_bank::LinearBank},
    },
    support::dense::{Scratch, row_slices, row_slices_mut},
};

pub(crate) struct PackedLearner {
    backend: PackedBackend,
    /// Its plain weights are out of date, as are the updater's moments of them.
    product: Product,
    updater: Updater,
    sections: Vec<SectionLearner>,
    /// For each bank, where its weights lie among the parameters and its units among the centred ones, if they are plain.
    fused: Vec<Option<FusedBank>>,
    rows: UpdateRows,
    slot_means: Vec<Tile>,
    is_centered: bool,
    sparsity: f32,
    /// The product's sums, in which those of plain weights are never touched.
    sums: Vec<f32>,
    /// The data's part of the sums of the centred units.
    activities: Vec<f32>,
    /// The terms of a bank whose weights are not plain, or their slopes.
    terms: Vec<f32>,
}

#[derive(Clone)]
struct FusedBank {
    weights: Range<usize>,
    units: Range<usize>,
}

impl FusedBank {
    /// Where the weights of some of its units lie.
    fn weights_of(&self, units: &Range<usize>, slots: usize) -> Range<usize> {
        self.weights.start + units.start * slots..self.weights.start + units.end * slots
    }
}

impl PackedLearner {
    pub(crate) fn new(
        mut backend: PackedBackend,
        product: &Product,
        options: UpdateOptions,
        state: LearnerState,
    ) -> Self {
        backend.set_slots(state.chains.view());
        backend.set_hidden_states(state.hidden.view());
        if backend.model.scale() > state.scale {
            backend.model.round_from(state.scale);
        }
        let (slots, words) = (backend.model.slots(), backend.model.visible.words.len());
        let fused = |bank: LinearBank<'_>| {
            let projection = bank.plain_projection()?;
            Some(FusedBank { weights: projection.weights.clone(), units: projection.units.clone() })
        };
        let fused: Vec<_> = LinearBank::each(product).map(fused).collect();
        let section = |section: &Section| {
            let bank = fused[section.bank].as_ref();
            let strip = |units: Range<usize>| {
                let tiled = |(moment, bank): (&[f32], &FusedBank)| {
                    let mut blocks = vec![ZERO_BLOCK; words];
                    tile_weights(&moment[bank.weights_of(&units, slots)], slots, &mut blocks);
                    blocks
                };
                StripLearner::new(
                    row_slices(&state.moments).filter_map(|moment| Some(tiled((moment, bank?)))).collect(),
                    words,
                )
            };
            SectionLearner {
                is_fused: bank.is_some(),
                strips: section.strip_units().map(strip).collect(),
                drawn: Vec::new(),
            }
        };
        let sections = backend.model.sections.iter().map(section).collect();
        let slot_means = |word| options.slot_means.as_ref().map_or(Tile::ZERO, |means| tile_of(means, word));
        let (slot_means, is_centered, sparsity) =
            ((0..words).map(slot_means).collect(), options.slot_means.is_some(), options.sparsity);
        let activities = vec![0.0; state.unit_means.len()];
        let spared = fused.iter().flatten().map(|bank| bank.weights.clone()).collect();
        Self {
            backend,
            product: product.clone(),
            updater: Updater::new(options, state.moments, state.unit_means).sparing(spared),
            sections,
            fused,
            rows: UpdateRows::default(),
            slot_means,
            is_centered,
            sparsity,
            sums: vec![0.0; product.sums_len()],
            activities,
            terms: Vec::new(),
        }
    }

    /// Each strip of plain weights with its bank, and its units' places in that.
    fn fused_strips(&self) -> impl Iterator<Item = (&FusedBank, Range<usize>, usize, usize)> {
        self.backend.model.sections.iter().enumerate().flat_map(|(index, section)| {
            let bank = self.fused[section.bank].as_ref();
            section.strip_units().enumerate().filter_map(move |(strip, units)| Some((bank?, units, index, strip)))
        })
    }

    /// Finds every section's gradient, and steps the plain weights.
    fn update_sections(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let model = &mut self.backend.model;
        for (section, learner) in model.sections.iter().zip(&mut self.sections).filter(|_| self.is_centered) {
            let Some(bank) = &self.fused[section.bank] else { continue };
            let means = &self.updater.unit_means[bank.units.clone()];
            for (units, strip) in section.strip_units().zip(&mut learner.strips) {
                strip.unit_means = tile_of(&means[units], 0);
            }
        }
        let (kernels, visible, slot_means, sparsity) =
            (model.kernels, &model.visible, &self.slot_means[..], self.sparsity);
        let update = Update { kernels, visible, rows: &self.rows, slot_means, step, sparsity, key };
        let is_alone = batch.ranks.is_alone();
        let sections = model.sections.par_iter_mut().zip(&mut self.sections);
        sections.for_each(|(section, learner)| update.learn(section, learner, is_alone));
        if is_alone {
            return;
        }
        let mut parts: Vec<&mut [f32]> = self.rows.words.iter_mut().map(|word| values_mut(&mut word.sums)).collect();
        for strip in self.sections.iter_mut().flat_map(|section| &mut section.strips) {
            let StripLearner { slopes, total, data_total, shape_slopes, .. } = strip;
            parts.extend([
                values_mut(slopes.as_flattened_mut()),
                &mut total.0,
                &mut data_total.0,
                values_mut(shape_slopes),
            ]);
        }
        let (mut rest, mut passed) = (&mut self.sums[..], 0);
        for Range { start, end } in self.product.direct_banks().map(|(bank, ..)| bank.range.clone()) {
            let through_own = rest.split_off_mut(..end - passed).expect("the banks lie in order");
            parts.push(&mut through_own[start - std::mem::replace(&mut passed, end)..]);
        }
        batch.ranks.sum_with_requests(&mut parts);
        let update = Update { kernels, visible, rows: &self.rows, slot_means, step, sparsity, key };
        let sections = model.sections.par_iter_mut().zip(&mut self.sections).filter(|(_, learner)| learner.is_fused);
        sections.for_each(|(section, learner)| update.step_by_slopes(section, learner));
    }

    fn clear_sums(&mut self) {
        let (end, mut cleared) = (self.sums.len(), 0);
        for weights in self.fused.iter().flatten().map(|bank| bank.weights.clone()).chain(once(end..end)) {
            self.sums[std::mem::replace(&mut cleared, weights.end)..weights.start].fill(0.0);
        }
    }

    /// Adds the sums of the base and of the linear banks, but for their plain weights, and writes the data's activities.
    fn gather_sums(&mut self, total_weight: f32) {
        let Self { backend, product, sections, fused, rows, sums, activities, terms, .. } = self;
        let slots = backend.model.slots();
        let mut totals = Scratch::zeros(2, slots);
        for (power, totals) in row_slices_mut(&mut totals).enumerate() {
            for (totals, word) in totals.chunks_mut(SIDE).zip(&rows.words) {
                totals.copy_from_slice(&word.sums[power].0[..totals.len()]);
            }
        }
        let (slot_sums, squares) = totals.view().split_at(Axis(0), 1);
        product.add_base_sums(slot_sums, Some(squares), &[1.0], sums);

        for (index, bank) in LinearBank::each(product).enumerate() {
            let (count, own) = (bank.units.count(), &mut sums[bank.bank.range.clone()]);
            let slopes = if fused[index].is_some() {
                &mut *own
            } else {
                terms.resize(bank.units.terms(slots), 0.0);
                &mut terms[..]
            };
            let (weights, rest) = slopes.split_at_mut(count * slots);
            let centered = bank.projection().map(|projection| projection.units.start);
            for (section, learner) in backend.model.sections.iter().zip(&*sections).filter(|(own, _)| own.bank == index)
            {
                for (units, strip) in section.strip_units().zip(&learner.strips) {
                    if !learner.is_fused {
                        flatten_weights(&strip.slopes, slots, &mut weights[units.start * slots..units.end * slots]);
                    }
                    // A log share adds to the same input as a bias.
                    let others = match section.units.kind {
                        UnitKind::Binary => &[][..],
                        UnitKind::DoubleRelu(..) => &strip.shape_slopes,
                        UnitKind::Categorical { .. } => std::slice::from_ref(&strip.total),
                    };
                    for (part, slopes) in rest.chunks_mut(count).zip([&strip.total].into_iter().chain(others)) {
                        part[units.clone()].copy_from_slice(&slopes.0[..units.len()]);
                    }
                    let Some(first) = centered else { continue };
                    let terms = strip.data_total.0.iter().zip(&strip.unit_means.0);
                    for (activity, (excess, mean)) in activities[first..][units].iter_mut().zip(terms) {
                        *activity = excess + mean * total_weight;
                    }
                }
            }
            if fused[index].is_none() {
                bank.linear.add_term_gradient(bank.values, terms, own);
            }
        }
    }

    /// Steps every parameter but the plain weights, and takes from the biases what centring those has moved.
    fn step_product(&mut self, step: Step) {
        let Self { backend, product, updater, sections, fused, sums, is_centered, .. } = self;
        let (gradient, slots) = (product.pull_back(sums), backend.model.slots());
        // The product can then change its direct terms in place.
        backend.model.visible.set_direct(None);
        updater.apply_with(product, step, gradient, |parameters| {
            for (section, learner) in backend.model.sections.iter().zip(&*sections).filter(|_| *is_centered) {
                let Some(bank) = &fused[section.bank] else { continue };
                for (units, strip) in section.strip_units().zip(&learner.strips) {
                    let subtract = |biases: &mut [f32], shifts: &[f32]| {
                        biases.iter_mut().zip(shifts).for_each(|(bias, shift)| *bias -= shift)
                    };
                    subtract(&mut parameters[..slots], values(&strip.slot_shifts));
                    subtract(&mut parameters[bank.weights.end..][units], &strip.unit_shifts.0);
                }
            }
        });
    }

    /// Brings the two-layer model up to date with the product.
    fn refresh_model(&mut self) {
        let (model, slots) = (&mut self.backend.model, self.product.layout().slots());
        model.visible.set_base(self.product.base());
        model.visible.set_direct(self.product.direct().cloned());
        for (index, bank) in LinearBank::each(&self.product).enumerate() {
            let (weights, rest) = bank.terms(&mut self.terms).split_at(bank.units.count() * slots);
            for section in model.sections.iter_mut().filter(|section| section.bank == index) {
                section.set_unit_terms(rest, bank.units.count());
                if self.fused[index].is_some() {
                    continue;
                }
                section.set_weights(weights, slots);
                for strip in &mut section.strips {
                    let blocks = strip.weights.iter().enumerate();
                    blocks.for_each(|(word, block)| strip.chain_weights.set(model.kernels, word, block));
                }
            }
        }
        model.guard();
    }

    /// Gives the chains the hidden states that the update drew for them.
    fn keep_drawn_states(&mut self) {
        let (PackedBackend { model, groups, .. }, rows) = (&mut self.backend, &self.rows);
        let least = if model.number_words.is_empty() { usize::MAX } else { 1 };
        groups.par_iter_mut().with_min_len(least).for_each(|group| {
            let (first, end) =
                (rows.data_rows + group.first, rows.weights.len().min(rows.data_rows + group.chains().end));
            for block in first / SIDE..end.div_ceil(SIDE) {
                let own = first.max(block * SIDE)..end.min(block * SIDE + filled(rows.weights.len(), block));
                for (section, learner) in model.sections.iter().zip(&self.sections).filter(|_| !own.is_empty()) {
                    let in_block = own.start - block * SIDE..own.end - block * SIDE;
                    group.hidden.copy_rows(section.first_word, own.start - first, &learner.drawn[block], in_block);
                }
            }
        });
        self.backend.hidden_is_drawn = true;
    }
}

impl Learner for PackedLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let PackedBackend { model, groups, .. } = &self.backend;
        self.rows.set(model, batch, &CompletedRows::new(model, batch.data, batch.rows, &batch.ids, key), groups);
        self.clear_sums();
        for (bank, term, _) in self.product.direct_banks() {
            term.add_gradient(&self.rows.active, &self.rows.weights, &mut self.sums[bank.range.clone()]);
        }
        self.update_sections(batch, step, key);
        self.keep_drawn_states();
        self.gather_sums(batch.total_weight);
        self.step_product(step);
        self.updater.track(&self.activities, batch.total_weight);
        self.refresh_model();
    }

    fn is_finite(&self) -> bool {
        // No short circuit, so that the test vectorises.
        let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
        let mut strips = self.backend.model.sections.iter().flat_map(|section| &section.strips);
        let is_fused = |range: &Range<usize>| self.fused.iter().flatten().any(|bank| bank.weights == *range);
        let mut blocks = self.product.blocks().iter().filter(|(_, range)| !is_fused(range));
        blocks.all(|(_, range)| is_finite(&self.product.parameters()[range.clone()]))
            && strips.all(|strip| is_finite(values(strip.weights.as_flattened())))
    }

    fn product(&self) -> Product {
        let (mut product, model) = (self.product.clone(), &self.backend.model);
        product.change(|_, parameters| {
            for (bank, units, section, strip) in self.fused_strips() {
                let flat = &mut parameters[bank.weights_of(&units, model.slots())];
                flatten_weights(&model.sections[section].strips[strip].weights, model.slots(), flat);
            }
        });
        product
    }

    fn state(&self) -> LearnerState {
        let (mut moments, slots) = (self.updater.moments.clone(), self.backend.model.slots());
        for (bank, units, section, strip) in self.fused_strips() {
            for (flat, tiled) in row_slices_mut(&mut moments).zip(&self.sections[section].strips[strip].moments) {
                flatten_weights(tiled, slots, &mut flat[bank.weights_of(&units, slots)]);
            }
        }
        LearnerState {
            moments,
            unit_means: self.updater.unit_means.clone(),
            chains: self.backend.chains(),
            hidden: self.backend.hidden_states().unwrap_or_else(|| Array2::zeros((0, 0))),
            step_size: None,
            scale: self.backend.model.scale(),
            negative_phase: Default::default(),
        }
    }
}
