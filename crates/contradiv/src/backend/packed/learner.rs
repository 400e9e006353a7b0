//! The fused update of an RBM. Each block of weights gets its gradient, its step and its transpose while it is
//! in the first-level cache, so the whole gradient never exists in memory.

use contradiv_kernels::{BitBlock, Block, Kernels, Moments, SIDE, Step, Tile};
use ndarray::{Array2, s};
use rayon::prelude::*;

use super::{
    Packed,
    bits::Bits,
    tiled::{Strip, Tiled, ZERO_BLOCK, filled, to_tiles, values, values_mut},
};
use crate::{
    backend::{Backend, Batch, CENTERING_SLIDE, Learner, LearnerState, Shaping},
    dense::lines,
    numeric::even_ranges,
    product::Product,
    random::Key,
};

pub(crate) struct PackedLearner {
    backend: Packed,
    moments: Vec<Tiled>,
    /// The data's mean of each visible unit, if updates are centred.
    visible_means: Option<Vec<Tile>>,
    hidden_means: Vec<Tile>,
}

/// Up to 64 rows of one term of the gradient.
struct Term<'a> {
    visible: &'a Bits,
    by_unit: Vec<BitBlock>,
    /// Negative for chains.
    weights: Vec<f32>,
    /// The index of the first row among the chains, if the rows are chains.
    first_chain: Option<u64>,
}

/// What the update of every strip reads.
struct Update<'a> {
    kernels: Kernels,
    /// The data's terms, then the chains'.
    terms: &'a [Term<'a>],
    total_weight: f32,
    visible_means: Option<&'a [Tile]>,
    step: Step,
}

/// What the update of one strip alone may change.
struct StripTask<'a> {
    strip: &'a mut Strip,
    transposed: &'a mut [Block],
    moments: Vec<&'a mut Strip>,
    hidden_means: &'a mut Tile,
    units: usize,
    key: Key,
}

/// What the update of one strip passes on.
struct StripResult {
    /// The new hidden states of each group of chains.
    hidden: Vec<BitBlock>,
    /// What centring takes from each visible bias.
    visible_shifts: Vec<Tile>,
}

fn moments<'a>(mut kept: impl Iterator<Item = &'a mut [f32]>) -> Moments<'a> {
    Moments { first: kept.next().unwrap_or_default(), second: kept.next().unwrap_or_default() }
}

impl Update<'_> {
    fn apply(&self, mut task: StripTask<'_>, activities: &mut [Block]) -> StripResult {
        let kernels = self.kernels;
        let offsets = if self.visible_means.is_some() { *task.hidden_means } else { Tile::ZERO };
        let (mut hidden, mut bias_gradient, mut data_excess) = (Vec::new(), Tile::ZERO, Tile::ZERO);
        for (term, block) in self.terms.iter().zip(&mut *activities) {
            let rows = task.strip.logits(kernels, term.visible, block);
            kernels.sigmoid(values_mut(rows));
            if task.units < SIDE {
                rows.iter_mut().for_each(|row| row.0[task.units..].fill(0.0));
            }
            // The probabilities are at hand, so the chains' next hidden states come almost free.
            if let Some(first) = term.first_chain {
                hidden.push([0; SIDE]);
                kernels.draw_with_probabilities(rows, task.key, first, hidden.last_mut().expect("just pushed"));
            }
            kernels.center_and_scale(rows, &offsets, &term.weights, &mut bias_gradient);
            if term.first_chain.is_none() {
                data_excess = bias_gradient;
            }
        }

        let (visible_shifts, hidden_shifts) = self.move_weights(&mut task, activities, &bias_gradient);
        let kept = moments(task.moments.iter_mut().map(|moment| &mut moment.bias.0[..]));
        kernels.ascend(self.step.without_penalties(), &mut task.strip.bias.0, &mut bias_gradient.0, kept);
        if self.visible_means.is_some() {
            for unit in 0..task.units {
                task.strip.bias.0[unit] -= hidden_shifts.0[unit];
                task.hidden_means.0[unit] += CENTERING_SLIDE * data_excess.0[unit] / self.total_weight;
            }
        }
        StripResult { hidden, visible_shifts }
    }

    /// Returns what centring takes from the visible biases and from the hidden ones.
    fn move_weights(&self, task: &mut StripTask<'_>, activities: &[Block], bias_gradient: &Tile) -> (Vec<Tile>, Tile) {
        let kernels = self.kernels;
        let (mut visible_shifts, mut hidden_shifts) = (vec![Tile::ZERO; task.transposed.len()], Tile::ZERO);
        let (negated_bias_gradient, mut gradient) = (Tile(bias_gradient.0.map(|slope| -slope)), ZERO_BLOCK);
        for (word, (weights, transposed)) in task.strip.weights.iter_mut().zip(&mut *task.transposed).enumerate() {
            let visible_means = self.visible_means.map(|means| &means[word]);
            kernels.outer_product(visible_means.unwrap_or(&Tile::ZERO), &negated_bias_gradient, &mut gradient);
            for (term, activities) in self.terms.iter().zip(activities) {
                kernels.add_selected(activities, &term.by_unit[word], &mut gradient);
            }
            let kept = moments(task.moments.iter_mut().map(|moment| values_mut(&mut moment.weights[word])));
            kernels.ascend(self.step, values_mut(weights), values_mut(&mut gradient), kept);
            if let Some(means) = visible_means {
                kernels.project(&gradient, means, task.hidden_means, &mut visible_shifts[word], &mut hidden_shifts);
            }
            kernels.transpose(weights, transposed);
        }
        (visible_shifts, hidden_shifts)
    }

    fn visible_bias_gradient(&self, words: usize) -> Vec<f32> {
        let mut gradient = vec![0.0; words * SIDE];
        for term in self.terms {
            for (row, weight) in term.weights.iter().enumerate() {
                term.visible.for_each_on(row, |unit| gradient[unit] += weight);
            }
        }
        gradient
    }
}

impl PackedLearner {
    pub(crate) fn new(mut backend: Packed, shaping: Shaping, state: LearnerState) -> Self {
        backend.replace_chains(state.chains.nrows(), |rows| Bits::from_slots(state.chains.slice(s![rows, ..])));
        if state.hidden.dim() == (state.chains.nrows(), backend.rbm.shape[1]) {
            for group in &mut backend.groups {
                let rows = group.first as usize..group.first as usize + group.visible.rows();
                group.hidden = Bits::from_slots(state.hidden.slice(s![rows, ..]));
            }
            backend.hidden_is_drawn = true;
        }
        let moments = lines(&state.moments).map(|flat| Tiled::from_flat(backend.rbm.shape, flat)).collect();
        let (visible_means, hidden_means) = (shaping.slot_means.as_deref().map(to_tiles), to_tiles(&state.unit_means));
        Self { backend, moments, visible_means, hidden_means }
    }
}

impl Learner for PackedLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let Packed { rbm, groups, hidden_is_drawn } = &mut self.backend;
        let ranges = even_ranges(batch.rows.len(), batch.rows.len().div_ceil(SIDE));
        let rows: Vec<Bits> = ranges.clone().map(|range| Bits::from_data(batch.data, &batch.rows[range])).collect();
        let data_terms = rows.iter().zip(ranges).map(|(visible, range)| Term {
            visible,
            by_unit: visible.by_unit(),
            weights: batch.row_weights[range].to_vec(),
            first_chain: None,
        });
        let chain_terms = groups.iter().map(|group| {
            let weights = &batch.chain_weights[group.first as usize..][..group.visible.rows()];
            let weights = weights.iter().map(|weight| -weight).collect();
            Term { visible: &group.visible, by_unit: group.visible.by_unit(), weights, first_chain: Some(group.first) }
        });
        let terms: Vec<Term<'_>> = data_terms.chain(chain_terms).collect();
        let (kernels, visible_means) = (rbm.kernels, self.visible_means.as_deref());
        let update = Update { kernels, terms: &terms, total_weight: batch.total_weight(), visible_means, step };

        let mut moment_strips: Vec<_> = self.moments.iter_mut().map(|moment| moment.strips.iter_mut()).collect();
        let strips = rbm.parameters.strips.iter_mut().zip(&mut rbm.transposed).zip(&mut self.hidden_means);
        let tasks = strips.enumerate().map(|(index, ((strip, transposed), hidden_means))| {
            let moments = moment_strips.iter_mut().filter_map(Iterator::next).collect();
            let (units, key) = (filled(rbm.shape[1], index), key.at(index as u64));
            StripTask { strip, transposed, moments, hidden_means, units, key }
        });
        let tasks: Vec<StripTask<'_>> = tasks.collect();
        let (results, mut gradient): (Vec<StripResult>, _) = rayon::join(
            || {
                let scratch = || vec![ZERO_BLOCK; terms.len()];
                tasks.into_par_iter().map_init(scratch, |activities, task| update.apply(task, activities)).collect()
            },
            || update.visible_bias_gradient(rbm.reference.len()),
        );

        let visible_bias = values_mut(&mut rbm.parameters.visible_bias);
        let kept = moments(self.moments.iter_mut().map(|moment| values_mut(&mut moment.visible_bias)));
        kernels.ascend(step.without_penalties(), visible_bias, &mut gradient, kept);
        for (index, result) in results.iter().enumerate() {
            visible_bias.iter_mut().zip(values(&result.visible_shifts)).for_each(|(bias, shift)| *bias -= shift);
            for (group, drawn) in groups.iter_mut().zip(&result.hidden) {
                group.hidden.set_words(index, |words| words.copy_from_slice(&drawn[..words.len()]));
            }
        }
        *hidden_is_drawn = true;
    }

    fn is_finite(&self) -> bool {
        self.backend.rbm.parameters.is_finite()
    }

    fn product(&self) -> Product {
        let rbm = &self.backend.rbm;
        rbm.architecture.clone().with_parameters(rbm.parameters.to_flat(rbm.shape))
    }

    fn state(&self) -> LearnerState {
        let Packed { rbm, hidden_is_drawn, .. } = &self.backend;
        let flat: Vec<f32> = self.moments.iter().flat_map(|moment| moment.to_flat(rbm.shape)).collect();
        LearnerState {
            moments: Array2::from_shape_vec((self.moments.len(), rbm.architecture.len()), flat).expect("whole moments"),
            unit_means: values(&self.hidden_means)[..rbm.shape[1]].to_vec(),
            chains: self.backend.chains(),
            stride: None,
            hidden: match hidden_is_drawn {
                true => self.backend.unpack(rbm.shape[1], |group| &group.hidden),
                false => Array2::zeros((0, 0)),
            },
        }
    }
}
