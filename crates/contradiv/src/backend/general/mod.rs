//! The backend for any product: rows of `f32` slots, and one call to each bank for each group of chains.

mod learner;

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

pub(crate) use self::learner::{GeneralLearner, ModelTerm};
use super::Backend;
use crate::{
    data::Dataset,
    field::Independent,
    numeric::even_ranges,
    product::{Product, Rung},
    random::{Key, Random},
    sampler::{Sampler, draw_rows},
};

/// Enough rows to keep a matrix product busy, and few enough to share a usual batch between cores.
const GROUP_ROWS: usize = 64;
/// Clamped chains forget their start within a few steps, since the given cells pin the hidden states.
const COMPLETION_STEPS: usize = 10;

pub(crate) struct General {
    product: Product,
    reference: Independent,
    sampler: Sampler,
    groups: Vec<Group>,
}

/// Chains that move together, on one thread.
struct Group {
    /// What each chain's random numbers are addressed by.
    ids: Vec<u64>,
    rows: Array2<f32>,
    given: Option<Array2<f32>>,
}

impl Group {
    fn split(rows: &Array2<f32>, ids: &[u64]) -> Vec<Self> {
        let group = |range: std::ops::Range<usize>| Self {
            ids: ids[range.clone()].to_vec(),
            rows: rows.slice(s![range, ..]).to_owned(),
            given: None,
        };
        even_ranges(ids.len(), ids.len().div_ceil(GROUP_ROWS)).map(group).collect()
    }

    fn streams(&self, key: Key) -> Vec<Random> {
        self.ids.iter().map(|&id| Random::new(key.at(id))).collect()
    }

    fn walk(&mut self, sampler: Sampler, rung: &Rung<'_>, steps: usize, key: Key) {
        let mut streams = self.streams(key);
        (0..steps).for_each(|_| sampler.step(rung, &mut self.rows, self.given.as_ref(), &mut streams));
    }
}

impl General {
    pub(crate) fn new(product: Product, reference: &Independent, sampler: Sampler) -> Self {
        Self { product, reference: reference.clone(), sampler, groups: Vec::new() }
    }

    /// Starts a chain for each row of `given`, clamped where that is not NaN and drawn from the reference elsewhere.
    pub(crate) fn clamp_chains(&mut self, given: &Array2<f32>, ids: &[u64], key: Key) {
        self.groups = Group::split(given, ids);
        self.groups.par_iter_mut().for_each(|group| Self::clamp(&self.product, &self.reference, group, key));
    }

    pub(crate) fn set_slots(&mut self, rows: &Array2<f32>) {
        self.groups = Group::split(rows, &indices(rows.nrows()));
    }

    fn clamp(product: &Product, reference: &Independent, group: &mut Group, key: Key) {
        let (field, mut streams) = (reference.repeat(group.ids.len()), group.streams(key));
        let given = group.given.insert(group.rows.clone());
        draw_rows(product.layout(), &field, Some(given), &mut streams, &mut group.rows);
    }

    /// Rows of the data, with any missing cells drawn by a short clamped chain.
    fn completed(&self, data: &Dataset, rows: &[usize], key: Key) -> Vec<Group> {
        let mut groups = Group::split(&data.slots(rows), &indices(rows.len()));
        if !data.gappy_rows().is_empty() {
            let rung = Rung::top(&self.product);
            groups.par_iter_mut().filter(|group| group.rows.iter().any(|cell| cell.is_nan())).for_each(|group| {
                Self::clamp(&self.product, &self.reference, group, key.at(0));
                group.walk(self.sampler, &rung, COMPLETION_STEPS, key.at(1));
                group.given = None;
            });
        }
        groups
    }
}

fn indices(count: usize) -> Vec<u64> {
    (0..count as u64).collect()
}

fn stacked(width: usize, parts: &[Array2<f32>]) -> Array2<f32> {
    let mut all = Array2::zeros((0, width));
    parts.iter().for_each(|part| all.append(Axis(0), part.view()).expect("the parts have one width"));
    all
}

impl Backend for General {
    fn draw_chains(&mut self, count: usize, key: Key) {
        self.clamp_chains(&Array2::from_elem((count, self.product.layout().slots()), f32::NAN), &indices(count), key);
        self.groups.iter_mut().for_each(|group| group.given = None);
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key) {
        self.groups = self.completed(data, rows, key);
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        let rung = Rung::top(&self.product);
        self.groups.par_iter_mut().for_each(|group| group.walk(self.sampler, &rung, steps, key));
    }

    fn anneal(&mut self, from: f32, to: f32, key: Key, log_weights: &mut [f64]) {
        let [from, to] = [from, to].map(|beta| Rung::new(&self.product, &self.reference, beta));
        let rises = self.groups.par_iter_mut().flat_map_iter(|group| {
            let rises = to.log_f(&group.rows).into_iter().zip(from.log_f(&group.rows));
            group.walk(self.sampler, &to, 1, key);
            rises.map(|(after, before)| after - before)
        });
        log_weights.iter_mut().zip(rises.collect::<Vec<_>>()).for_each(|(log_weight, rise)| *log_weight += rise);
    }

    fn log_f(&self) -> Vec<f64> {
        self.groups.par_iter().flat_map_iter(|group| self.product.log_f(&group.rows)).collect()
    }

    fn features(&self) -> Array2<f32> {
        let parts: Vec<_> = self.groups.par_iter().map(|group| self.product.features(&group.rows)).collect();
        stacked(self.product.feature_counts().sum(), &parts)
    }

    fn chains(&self) -> Array2<f32> {
        stacked(self.product.layout().slots(), &self.groups.iter().map(|group| group.rows.clone()).collect::<Vec<_>>())
    }
}
