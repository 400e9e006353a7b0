//! The gradient of any product.

use contradiv_kernels::Step;
use ndarray::{Axis, concatenate, s};
use rayon::prelude::*;

use super::{
    General, Mover, TRAINING_GAIN,
    group::{Group, group_count, group_range, switches_of},
    stacked,
};
use crate::{
    backend::{
        Backend, Batch, Learner, LearnerState, Shaping,
        optimizer::{Optimizer, SHARED_CELLS},
    },
    dense::{lines_mut, zip_cells},
    exact::Exact,
    numeric::{MOST_SHARDS, even_range},
    product::Product,
    random::Key,
    sampler::{GROUP_ROWS, Sampler},
};

/// Where the model's expectation in the gradient comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ModelTerm {
    #[default]
    Chains,
    /// Missing cells are then summed out exactly too, where that is affordable.
    Exact,
    /// There is none: the data's sums give the next parameters in closed form, as in EM.
    Maximized,
}

pub(crate) struct GeneralLearner {
    backend: General,
    model_term: ModelTerm,
    optimizer: Optimizer,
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
    fn add_rows(&mut self, mover: &Mover, model_term: ModelTerm, batch: &Batch<'_>, group: usize, key: Key) {
        let (range, mut weights) = (group_range(batch.rows.len(), group), [0.0; GROUP_ROWS]);
        let weights = &mut weights[..range.len()];
        weights.copy_from_slice(&batch.row_weights[range.clone()]);
        self.rows.load(batch.data, batch.rows, &batch.ids, range.clone());
        for ((row, weight), &index) in lines_mut(&mut self.rows.rows).zip(&mut *weights).zip(&batch.rows[range]) {
            let is_summed = model_term != ModelTerm::Chains && batch.data.has_gap(index);
            if let Some(sum) = is_summed.then(|| Exact::for_training(&mover.product, Some(row))).flatten() {
                sum.add_sums(std::mem::take(weight), &mut self.sums);
                drop(sum);
                row.fill(0.0);
            }
        }
        mover.complete(&mut self.rows, batch.data, key);
        mover.product.add_sums(self.rows.rows.view(), weights, &mut self.sums);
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

impl Mover {
    /// Whether the chains' gradient can take the first half of their next step.
    fn draws_ahead(&self) -> bool {
        let banks = self.product.banks().count();
        self.samplers.free == Sampler::Gibbs && banks > 0 && switches_of(&self.product).count() == banks
    }
}

impl GeneralLearner {
    pub(crate) fn new(mut backend: General, model_term: ModelTerm, shaping: Shaping, state: LearnerState) -> Self {
        backend.set_slots(&state.chains);
        let product = &backend.mover.product;
        if backend.mover.draws_ahead() && state.hidden.dim() == (state.chains.nrows(), product.feature_counts().sum()) {
            for group in &mut backend.groups {
                group.restore_ahead(product, state.hidden.slice(s![group.first..group.first + group.rows.nrows(), ..]));
            }
        }
        (backend.mover.stride, backend.gain) = (state.stride.unwrap_or_default(), TRAINING_GAIN);
        let optimizer = Optimizer::new(shaping, state.moments, state.unit_means);
        Self { backend, model_term, optimizer, shards: Vec::new() }
    }

    /// Leaves in the first shard the sums of the batch less those of any chains.
    fn add_up(&mut self, batch: &Batch<'_>, key: Key) {
        let (General { mover, groups, .. }, model_term) = (&mut self.backend, self.model_term);
        let chains = if model_term == ModelTerm::Chains { group_count(batch.chain_weights.len()) } else { 0 };
        let (rows, product) = (group_count(batch.rows.len()), &mover.product);
        let count = rows.max(chains).min(MOST_SHARDS);
        let shard = || Shard { sums: vec![0.0; product.sums_len()], activities: Vec::new(), rows: Group::default() };
        self.shards.resize_with(self.shards.len().max(count), shard);
        let (shards, ahead) = (&mut self.shards[..count], mover.draws_ahead().then_some(key.at(2)));
        // Shards take equal shares of the chains' groups, but for the last ones.
        let (share, mover) = (chains.div_ceil(count).max(1), &*mover);
        let chain_shares = groups[..chains].par_chunks_mut(share);
        let idle = rayon::iter::repeat_n((), count - chain_shares.len()).map(|()| Default::default());
        shards.par_iter_mut().zip(chain_shares.chain(idle)).enumerate().for_each(|(index, (shard, own))| {
            shard.sums.fill(0.0);
            even_range(rows, count, index).for_each(|group| shard.add_rows(mover, model_term, batch, group, key));
            shard.activities.clear();
            shard.activities.extend(product.unit_activities(&shard.sums));
            own.iter_mut().for_each(|group| shard.subtract_chains(product, batch, group, ahead));
        });
        let (total, others) = shards.split_first_mut().expect("a batch has rows");
        others
            .iter()
            .for_each(|other| zip_cells(&mut total.activities, &other.activities, |total, part| *total += part));
        total.sums.par_chunks_mut(SHARED_CELLS).enumerate().for_each(|(chunk, sums)| {
            for other in &*others {
                zip_cells(sums, &other.sums[chunk * SHARED_CELLS..], |total, part| *total += part);
            }
        });
    }
}

impl Learner for GeneralLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        self.add_up(batch, key);
        let (Mover { product, stride, .. }, Shard { sums, activities, .. }) =
            (&mut self.backend.mover, &mut self.shards[0]);
        stride.0 /= batch.ranks.count() as f32;
        batch.ranks.sum_and_vote(&mut [sums, activities, std::slice::from_mut(&mut stride.0)]);
        match self.model_term {
            ModelTerm::Chains => {}
            ModelTerm::Exact => {
                let whole = Exact::for_training(product, None).expect("the plan has checked that there is a sum");
                whole.add_sums(-batch.total_weight, sums);
            }
            ModelTerm::Maximized => return product.maximize(sums, batch.total_rows),
        }
        let gradient = product.pull_back(sums);
        self.optimizer.apply(product, step, gradient);
        self.optimizer.track(activities, batch.total_weight);
    }

    fn is_finite(&self) -> bool {
        self.backend.mover.product.is_finite()
    }

    fn product(&self) -> Product {
        self.backend.mover.product.clone()
    }

    fn state(&self) -> LearnerState {
        let Mover { samplers, stride, ref product, .. } = self.backend.mover;
        let drawn = self.backend.groups.iter().filter(|group| !group.rows.is_empty());
        let drawn =
            drawn.filter_map(|group| concatenate(Axis(1), &group.drawn_ahead(product).collect::<Vec<_>>()).ok());
        let drawn: Vec<_> = drawn.filter(|states| !states.is_empty()).collect();
        LearnerState {
            moments: self.optimizer.moments.clone(),
            unit_means: self.optimizer.unit_means.clone(),
            chains: self.backend.chains(),
            hidden: stacked(drawn.first().map_or(0, |states| states.ncols()), &drawn),
            stride: (samplers.free == Sampler::Hmc).then_some(stride),
            scale: None,
            tempering: Default::default(),
        }
    }
}
