//! The backend for any product: rows of `f32` slots, and one call to each bank for each group of chains.

mod group;
mod learner;

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use self::group::{Group, group_count, group_range};
pub(crate) use self::learner::{GeneralLearner, ModelTerm};
use super::{Backend, Ids, Rise, Scorer, States};
use crate::{
    data::Dataset,
    field::Independent,
    product::{Product, Rung},
    random::{Key, Purpose},
    sampler::{Sampler, Stride},
};

/// Clamped chains forget their start within a few steps, since the given cells pin the hidden states.
const COMPLETION_STEPS: usize = 10;
const TUNING_CHAINS: usize = 32;
const TUNING_RUNGS: usize = 60;
/// How fast a stride follows the acceptance, in training and in the run that tunes it for anything else.
const TRAINING_GAIN: f32 = 0.1;
const TUNING_GAIN: f32 = 0.5;

#[derive(Clone)]
pub(crate) struct General {
    mover: Mover,
    groups: Vec<Group>,
    ids: Ids,
    /// How fast each sweep adapts the stride. Only at 0 do sweeps leave the product exactly invariant.
    gain: f32,
}

/// What every group needs in order to move.
#[derive(Clone)]
struct Mover {
    product: Product,
    reference: Independent,
    samplers: Samplers,
    stride: Stride,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Samplers {
    pub(crate) free: Sampler,
    pub(crate) clamped: Sampler,
}

impl From<Sampler> for Samplers {
    fn from(sampler: Sampler) -> Self {
        Self { free: sampler, clamped: sampler }
    }
}

impl Mover {
    fn walk(&self, group: &mut Group, rung: &Rung<'_>, steps: usize, key: Key) {
        let sampler = if group.given.is_some() { self.samplers.clamped } else { self.samplers.free };
        group.walk(sampler, self.stride, rung, steps, key);
    }

    /// Draws any missing cells by a short clamped chain.
    fn complete(&self, group: &mut Group, data: &Dataset, key: Key) {
        if !data.gappy_rows().is_empty() && group.rows.iter().any(|cell| cell.is_nan()) {
            group.clamp(&self.product, &self.reference, key.at(0));
            if self.samplers.clamped != Sampler::Gibbs {
                group.draw_from_whitening(self.product.layout(), &self.reference);
            }
            self.walk(group, &Rung::top(&self.product), COMPLETION_STEPS, key.at(1));
            group.given = None;
        }
    }
}

impl General {
    pub(crate) fn new(product: Product, reference: &Independent, samplers: impl Into<Samplers>) -> Self {
        let mover =
            Mover { product, reference: reference.clone(), samplers: samplers.into(), stride: Stride::default() };
        Self { mover, groups: Vec::new(), ids: Ids::default(), gain: 0.0 }
    }

    /// Fits HMC's stride on chains that are then thrown away, so that no later chain steers its own kernel.
    pub(crate) fn tune(&mut self) {
        let key = Purpose::Tuning.key(0);
        self.draw_chains(TUNING_CHAINS, key.at(0));
        let beta = |rung: usize| (2.0 * rung as f32 / TUNING_RUNGS as f32).min(1.0);
        for rung in 0..TUNING_RUNGS {
            let rise = Rise { from: beta(rung), to: beta(rung + 1), key: key.at(1).at(rung as u64) };
            self.anneal(&[rise], &mut [0.0; TUNING_CHAINS]);
            self.adapt(TUNING_GAIN);
        }
        self.groups.clear();
    }

    fn adapt(&mut self, gain: f32) {
        let (accepted, chains) =
            self.groups.iter().fold((0.0, 0), |sums, group| (sums.0 + group.accepted, sums.1 + group.rows.nrows()));
        if self.mover.samplers.free == Sampler::Hmc && chains > 0 {
            self.mover.stride.adapt(accepted / chains as f32, gain);
        }
    }

    /// Starts a chain for each row of `given`, clamped where that is not NaN and drawn from the reference elsewhere.
    pub(crate) fn clamp_chains(&mut self, given: &Array2<f32>, ids: &[u64], key: Key) {
        self.set_groups(given, ids);
        self.groups.par_iter_mut().for_each(|group| group.clamp(&self.mover.product, &self.mover.reference, key));
    }

    pub(crate) fn set_slots(&mut self, rows: &Array2<f32>) {
        self.set_groups(rows, &self.first_ids(rows.nrows()));
    }

    fn first_ids(&self, count: usize) -> Vec<u64> {
        (0..count).map(|chain| self.ids.of(chain)).collect()
    }

    fn set_groups(&mut self, rows: &Array2<f32>, ids: &[u64]) {
        let ranges = (0..group_count(ids.len())).map(|group| group_range(ids.len(), group));
        self.groups =
            ranges.map(|range| Group::new(range.start, rows.slice(s![range.clone(), ..]), &ids[range])).collect();
    }
}

fn stacked(width: usize, parts: &[Array2<f32>]) -> Array2<f32> {
    let mut all = Array2::zeros((0, width));
    parts.iter().for_each(|part| all.append(Axis(0), part.view()).expect("the parts have one width"));
    all
}

impl Backend for General {
    fn set_ids(&mut self, ids: Ids) {
        self.groups.iter_mut().for_each(|group| group.set_ids(&ids));
        self.ids = ids;
    }

    fn draw_chains(&mut self, count: usize, key: Key) {
        self.clamp_chains(
            &Array2::from_elem((count, self.mover.product.layout().slots()), f32::NAN),
            &self.first_ids(count),
            key,
        );
        self.groups.iter_mut().for_each(|group| group.given = None);
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key) {
        // A short batch leaves some groups empty, with their memory kept for the next.
        self.groups.resize_with(self.groups.len().max(group_count(rows.len())), Group::default);
        self.groups.par_iter_mut().enumerate().for_each(|(index, group)| {
            group.load(data, rows, &self.ids, group_range(rows.len(), index));
            self.mover.complete(group, data, key);
        });
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        let rung = Rung::top(&self.mover.product);
        self.groups.par_iter_mut().for_each(|group| self.mover.walk(group, &rung, steps, key));
        self.adapt(self.gain);
    }

    fn anneal(&mut self, rises: &[Rise], log_weights: &mut [f64]) {
        for &Rise { from, to, key } in rises {
            let [from, to] = [from, to].map(|beta| Rung::new(&self.mover.product, &self.mover.reference, beta));
            let gains = self.groups.par_iter_mut().flat_map_iter(|group| {
                let gains = group.gains(&from, &to);
                self.mover.walk(group, &to, 1, key);
                gains
            });
            log_weights.iter_mut().zip(gains.collect::<Vec<_>>()).for_each(|(log_weight, gain)| *log_weight += gain);
        }
    }

    fn weigh(&mut self, from: f32, to: f32) -> Vec<f64> {
        let [from, to] = [from, to].map(|beta| Rung::new(&self.mover.product, &self.mover.reference, beta));
        self.groups.par_iter().flat_map_iter(|group| group.gains(&from, &to)).collect()
    }

    fn set_states(&mut self, states: &States) {
        self.set_slots(&states.to_rows());
    }

    fn chains(&self) -> Array2<f32> {
        let parts: Vec<_> = self.groups.iter().map(|group| group.rows.clone()).collect();
        stacked(self.mover.product.layout().slots(), &parts)
    }
}

impl Scorer for General {
    fn log_f(&self) -> Vec<f64> {
        self.groups.par_iter().flat_map_iter(|group| self.mover.product.log_f(&group.rows)).collect()
    }

    fn features(&self) -> Array2<f32> {
        let parts: Vec<_> = self.groups.par_iter().map(|group| self.mover.product.features(&group.rows)).collect();
        stacked(self.mover.product.feature_counts().sum(), &parts)
    }
}
