//! The optimiser's memory for an RBM, and the parts of an update that belong to no one strip.

use contradiv_kernels::{Key, Step, Tile};
use ndarray::{Array2, s};
use rayon::prelude::*;

use super::{
    PackedBackend,
    bits::Bits,
    tiled::{Tiled, filled, to_tiles, values, values_mut},
    update::{StripResult, StripTask, Update, UpdateRows, moments},
};
use crate::{
    engine::backend::{
        Backend,
        learner::{Batch, Learner, UpdateOptions},
    },
    model::{checkpoint::LearnerState, product::Product},
    support::dense::row_slices,
};

pub(crate) struct PackedLearner {
    backend: PackedBackend,
    moments: Vec<Tiled>,
    /// The data's mean of each visible unit, if updates are centred.
    visible_means: Option<Vec<Tile>>,
    hidden_means: Vec<Tile>,
}

impl PackedLearner {
    pub(crate) fn new(mut backend: PackedBackend, update_options: UpdateOptions, state: LearnerState) -> Self {
        backend.replace_chains(state.chains.nrows(), |rows| Bits::from_slots(state.chains.slice(s![rows, ..])));
        if state.hidden.dim() == (state.chains.nrows(), backend.rbm.shape[1]) {
            for group in &mut backend.groups {
                let rows = group.first..group.first + group.visible.rows();
                group.hidden = Bits::from_slots(state.hidden.slice(s![rows, ..]));
            }
            backend.hidden_is_drawn = true;
        }
        if backend.rbm.scale() > state.scale {
            backend.rbm.round_from(state.scale);
        }
        let moments = row_slices(&state.moments).map(|flat| Tiled::from_flat(backend.rbm.shape, flat)).collect();
        let (visible_means, hidden_means) =
            (update_options.slot_means.as_deref().map(to_tiles), to_tiles(&state.unit_means));
        Self { backend, moments, visible_means, hidden_means }
    }
}

impl Learner for PackedLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let PackedBackend { rbm, groups, ids, hidden_is_drawn, .. } = &mut self.backend;
        let rows = UpdateRows::new(batch, groups, ids, &rbm.anchor);
        let (kernels, visible_means) = (rbm.kernels, self.visible_means.as_deref());
        let update = Update { kernels, rows: &rows, slots: rbm.shape[0], anchor: &rbm.anchor, visible_means, step };

        let mut moment_strips: Vec<_> = self.moments.iter_mut().map(|moment| moment.strips.iter_mut()).collect();
        let strips = rbm.parameters.strips.iter_mut().zip(&mut rbm.chain_weights).zip(&mut self.hidden_means);
        let tasks = strips.enumerate().map(|(index, ((strip, chain_weights), hidden_means))| {
            let moments = moment_strips.iter_mut().filter_map(Iterator::next).collect();
            let (units, key) = (filled(rbm.shape[1], index), key.at(index as u64));
            StripTask { strip, chain_weights, moments, hidden_means, units, key }
        });
        let tasks: Vec<StripTask<'_>> = tasks.collect();
        let (results, mut gradient): (Vec<StripResult>, _) = match batch.ranks.is_alone() {
            true => rayon::join(
                || tasks.into_par_iter().map(|task| update.apply(task)).collect(),
                || update.visible_bias_gradient(),
            ),
            false => update.apply_summed(tasks, &batch.ranks),
        };

        let visible_bias = values_mut(&mut rbm.parameters.visible_bias);
        let kept = moments(self.moments.iter_mut().map(|moment| values_mut(&mut moment.visible_bias)));
        kernels.ascend(step.without_penalties(), visible_bias, values_mut(&mut gradient), kept);
        for (index, result) in results.iter().enumerate() {
            visible_bias.iter_mut().zip(values(&result.visible_shifts)).for_each(|(bias, shift)| *bias -= shift);
            for group in &mut *groups {
                group
                    .hidden
                    .set_words(index, |words| words.copy_from_slice(&result.hidden[group.first..][..words.len()]));
            }
        }
        *hidden_is_drawn = true;
        rbm.guard();
    }

    fn is_finite(&self) -> bool {
        self.backend.rbm.parameters.is_finite()
    }

    fn product(&self) -> Product {
        let rbm = &self.backend.rbm;
        Product::new(rbm.architecture.clone(), rbm.parameters.to_flat(rbm.shape))
    }

    fn state(&self) -> LearnerState {
        let PackedBackend { rbm, hidden_is_drawn, .. } = &self.backend;
        let flat: Vec<f32> = self.moments.iter().flat_map(|moment| moment.to_flat(rbm.shape)).collect();
        LearnerState {
            moments: Array2::from_shape_vec((self.moments.len(), rbm.architecture.len()), flat).expect("whole moments"),
            unit_means: values(&self.hidden_means)[..rbm.shape[1]].to_vec(),
            chains: self.backend.chains(),
            step_size: None,
            scale: rbm.scale(),
            tempering: Default::default(),
            hidden: match hidden_is_drawn {
                true => self.backend.unpack(rbm.shape[1], |group| &group.hidden),
                false => Array2::zeros((0, 0)),
            },
        }
    }
}
