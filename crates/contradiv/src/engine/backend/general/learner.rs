//! The gradient of any product.

use contradiv_kernels::{Key, Step};
use ndarray::{Axis, concatenate, s};
use rayon::prelude::*;

use super::{
    GeneralBackend, TRAINING_ADAPTATION_RATE,
    group::{Group, group_count, group_range},
    pseudo_likelihood, stacked,
    transition::Transition,
};
use crate::{
    engine::{
        backend::{
            Backend,
            learner::{Batch, Learner, UpdateOptions},
            updater::{SHARED_CELLS, Updater},
        },
        exact::Exact,
        sampler::chains::GROUP_ROWS,
    },
    model::{
        checkpoint::LearnerState,
        product::Product,
        settings::{method::ModelTerm, sampler::Sampler},
    },
    support::{
        dense::{row_slices_mut, zip_cells},
        parallel::{MOST_PARTS, even_range},
        spare_threads,
    },
};

pub(crate) struct GeneralLearner {
    backend: GeneralBackend,
    model_term: ModelTerm,
    optimizer: Updater,
    shards: Vec<Shard>,
}

/// One task's share of a gradient. The shares depend on the size of the batch and never on the threads.
struct Shard {
    sums: Vec<f32>,
    /// Those of the data's rows alone.
    activities: Vec<f32>,
    rows: Group,
}

impl Shard {
    fn add_rows(&mut self, transition: &Transition, model_term: ModelTerm, batch: &Batch<'_>, group: usize, key: Key) {
        let (range, mut weights) = (group_range(batch.rows.len(), group), [0.0; GROUP_ROWS]);
        let weights = &mut weights[..range.len()];
        weights.copy_from_slice(&batch.row_weights[range.clone()]);
        self.rows.load(batch.data, batch.rows, &batch.ids, range.clone());
        for ((row, weight), &index) in row_slices_mut(&mut self.rows.rows).zip(&mut *weights).zip(&batch.rows[range]) {
            let is_summed = matches!(model_term, ModelTerm::Exact | ModelTerm::Maximized) && batch.data.has_gap(index);
            if let Some(sum) = is_summed.then(|| Exact::for_training(&transition.product, Some(row))).flatten() {
                sum.add_sums(std::mem::take(weight), &mut self.sums);
                drop(sum);
                row.fill(0.0);
            }
        }
        transition.complete(&mut self.rows, batch.data, key);
        match model_term {
            ModelTerm::Conditionals => {
                pseudo_likelihood::add_sums(&transition.product, self.rows.rows.view(), weights, &mut self.sums)
            }
            _ => transition.product.add_sums(self.rows.rows.view(), weights, &mut self.sums),
        }
    }

    /// With a key, the chains' next hidden states are drawn too.
    fn subtract_chains(&mut self, product: &Product, batch: &Batch<'_>, group: &mut Group, ahead: Option<Key>) {
        let mut weights = [0.0; GROUP_ROWS];
        let weights = &mut weights[..group.rows.nrows()];
        weights.iter_mut().zip(&batch.chain_weights[group.first..]).for_each(|(own, weight)| *own = -weight);
        match ahead {
            Some(key) => group.add_sums_and_draw_ahead(product, weights, key, &mut self.sums),
            None => product.add_sums(group.rows.view(), weights, &mut self.sums),
        }
    }
}

impl GeneralLearner {
    pub(crate) fn new(
        mut backend: GeneralBackend,
        model_term: ModelTerm,
        update_options: UpdateOptions,
        state: LearnerState,
    ) -> Self {
        backend.set_slots(&state.chains);
        let product = &backend.transition.product;
        if backend.transition.draws_ahead()
            && state.hidden.dim() == (state.chains.nrows(), product.feature_counts().sum())
        {
            for group in &mut backend.groups {
                group.restore_ahead(product, state.hidden.slice(s![group.first..group.first + group.rows.nrows(), ..]));
            }
        }
        (backend.transition.step_size, backend.adaptation_rate) =
            (state.step_size.unwrap_or_default(), TRAINING_ADAPTATION_RATE);
        let optimizer = Updater::new(update_options, state.moments, state.unit_means);
        Self { backend, model_term, optimizer, shards: Vec::new() }
    }

    /// Leaves in the first shard the sums of the batch less those of any chains.
    fn add_up(&mut self, batch: &Batch<'_>, key: Key) {
        let (GeneralBackend { transition, groups, .. }, model_term) = (&mut self.backend, self.model_term);
        let chains = if model_term == ModelTerm::Chains { group_count(batch.chain_weights.len()) } else { 0 };
        let (rows, product) = (group_count(batch.rows.len()), &transition.product);
        let count = rows.max(chains).min(MOST_PARTS);
        let shard = || Shard { sums: vec![0.0; product.sums_len()], activities: Vec::new(), rows: Group::default() };
        self.shards.resize_with(self.shards.len().max(count), shard);
        let (shards, ahead) = (&mut self.shards[..count], transition.draws_ahead().then_some(key.at(2)));
        // Shards take equal shares of the chains' groups, but for the last ones.
        let (share, transition) = (chains.div_ceil(count).max(1), &*transition);
        let chain_shares = groups[..chains].par_chunks_mut(share);
        let idle = rayon::iter::repeat_n((), count - chain_shares.len()).map(|()| Default::default());
        shards.par_iter_mut().zip(chain_shares.chain(idle)).enumerate().for_each(|(index, (shard, own))| {
            spare_threads::share_among(count, || {
                // Only the first shard's other sums are ever written.
                match index {
                    0 => shard.sums.fill(0.0),
                    _ => product.summed_ranges().for_each(|range| shard.sums[range].fill(0.0)),
                }
                even_range(rows, count, index)
                    .for_each(|group| shard.add_rows(transition, model_term, batch, group, key));
                shard.activities.clear();
                shard.activities.extend(product.unit_activities(&shard.sums));
                own.iter_mut().for_each(|group| shard.subtract_chains(product, batch, group, ahead));
            });
        });
        let (total, others) = shards.split_first_mut().expect("a batch has rows");
        others
            .iter()
            .for_each(|other| zip_cells(&mut total.activities, &other.activities, |total, part| *total += part));
        for range in product.summed_ranges() {
            total.sums[range.clone()].par_chunks_mut(SHARED_CELLS).enumerate().for_each(|(chunk, sums)| {
                for other in &*others {
                    zip_cells(sums, &other.sums[range.start + chunk * SHARED_CELLS..], |total, part| *total += part);
                }
            });
        }
    }
}

impl Learner for GeneralLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        self.add_up(batch, key);
        let (Transition { product, step_size, .. }, Shard { sums, activities, .. }) =
            (&mut self.backend.transition, &mut self.shards[0]);
        step_size.0 /= batch.ranks.count() as f32;
        batch.ranks.sum_with_requests(&mut [sums, activities, std::slice::from_mut(&mut step_size.0)]);
        match self.model_term {
            ModelTerm::Chains | ModelTerm::Conditionals => {}
            ModelTerm::Exact => {
                let whole = Exact::for_training(product, None).expect("the plan has checked that there is a sum");
                whole.add_sums(-batch.total_weight, sums);
            }
            ModelTerm::Maximized => return product.maximize(sums, batch.total_rows),
        }
        spare_threads::share_among(1, || {
            let gradient = product.pull_back(sums);
            self.optimizer.apply(product, step, gradient);
        });
        // The sums of conditionals already have the model's term, so they do not show the units' activities.
        if self.model_term != ModelTerm::Conditionals {
            self.optimizer.track(activities, batch.total_weight);
        }
    }

    fn is_finite(&self) -> bool {
        self.backend.transition.product.is_finite()
    }

    fn product(&self) -> Product {
        self.backend.transition.product.clone()
    }

    fn state(&self) -> LearnerState {
        let Transition { samplers, step_size, ref product, .. } = self.backend.transition;
        let drawn = self.backend.groups.iter().filter(|group| !group.rows.is_empty());
        let drawn =
            drawn.filter_map(|group| concatenate(Axis(1), &group.drawn_ahead(product).collect::<Vec<_>>()).ok());
        let drawn: Vec<_> = drawn.filter(|states| !states.is_empty()).collect();
        LearnerState {
            moments: self.optimizer.moments.clone(),
            unit_means: self.optimizer.unit_means.clone(),
            chains: self.backend.chains(),
            hidden: stacked(drawn.first().map_or(0, |states| states.ncols()), &drawn),
            step_size: (samplers.free == Sampler::Hmc).then_some(step_size),
            scale: None,
            negative_phase: Default::default(),
        }
    }
}
