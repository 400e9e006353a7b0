//! The backend for any product: rows of `f32` slots, and one call to each bank for each group of chains.

pub(crate) mod factory;
mod group;
pub(crate) mod learner;
mod pseudo_likelihood;
pub(crate) mod transition;

use contradiv_kernels::Key;
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use self::{
    group::{Group, group_count, group_range},
    transition::{Samplers, Transition},
};
use crate::{
    data::dataset::Dataset,
    engine::{
        backend::{AnnealStep, Backend, Clampable, Scorer, states::States, stream_ids::StreamIds},
        sampler::whitened_force::WhitenedForce,
    },
    model::{
        field::factorial::Independent,
        product::{Product, tempered::TemperedProduct},
        settings::sampler::Sampler,
        step_size::StepSize,
    },
    support::{random::Purpose, spare_threads},
};

const TUNING_CHAINS: usize = 32;
const TUNING_RUNGS: usize = 60;
/// How fast HMC's step size follows the acceptance, in training and in the run that tunes it for anything else.
const TRAINING_ADAPTATION_RATE: f32 = 0.1;
const TUNING_ADAPTATION_RATE: f32 = 0.5;

#[derive(Clone)]
pub(crate) struct GeneralBackend {
    transition: Transition,
    /// For free chains under HMC, if the product has it. It is set before each sweep.
    force: Option<WhitenedForce>,
    groups: Vec<Group>,
    ids: StreamIds,
    /// How fast each sweep adapts the step size. Only at 0 do sweeps leave the product exactly invariant.
    adaptation_rate: f32,
}

impl GeneralBackend {
    pub(crate) fn new(product: Product, reference: &Independent, samplers: impl Into<Samplers>) -> Self {
        let transition = Transition {
            product,
            reference: reference.clone(),
            samplers: samplers.into(),
            step_size: StepSize::default(),
        };
        let force =
            (transition.samplers.free == Sampler::Hmc).then(|| WhitenedForce::new(&transition.product)).flatten();
        Self { transition, force, groups: Vec::new(), ids: StreamIds::default(), adaptation_rate: 0.0 }
    }

    /// Fits HMC's step size on chains that are then thrown away, so that no later chain steers its own kernel.
    pub(crate) fn tune(&mut self) {
        let key = Purpose::Tuning.key(0);
        self.draw_chains(TUNING_CHAINS, key.at(0));
        let beta = |rung: usize| (2.0 * rung as f32 / TUNING_RUNGS as f32).min(1.0);
        for rung in 0..TUNING_RUNGS {
            let step = AnnealStep { from: beta(rung), to: beta(rung + 1), key: key.at(1).at(rung as u64) };
            self.anneal(&[step], &mut [0.0; TUNING_CHAINS]);
            self.adapt(TUNING_ADAPTATION_RATE);
        }
        self.groups.clear();
    }

    fn adapt(&mut self, adaptation_rate: f32) {
        let (accepted, chains) =
            self.groups.iter().fold((0.0, 0), |sums, group| (sums.0 + group.accepted, sums.1 + group.rows.nrows()));
        if self.transition.samplers.free == Sampler::Hmc && chains > 0 {
            self.transition.step_size.adapt((accepted / chains as f64) as f32, adaptation_rate);
        }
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

/// The force at this temperature, unless no chain would use it.
fn set_force<'a>(
    force: &'a mut Option<WhitenedForce>,
    groups: &[Group],
    tempered: &TemperedProduct<'_>,
) -> Option<&'a WhitenedForce> {
    let force = force.as_mut().filter(|_| groups.iter().any(|group| group.given.is_none()))?;
    spare_threads::share_among(1, || force.set(tempered));
    Some(force)
}

fn stacked(width: usize, parts: &[Array2<f32>]) -> Array2<f32> {
    let mut all = Array2::zeros((0, width));
    parts.iter().for_each(|part| all.append(Axis(0), part.view()).expect("the parts have one width"));
    all
}

impl Backend for GeneralBackend {
    fn set_ids(&mut self, ids: StreamIds) {
        self.groups.iter_mut().for_each(|group| group.set_ids(&ids));
        self.ids = ids;
    }

    fn draw_chains(&mut self, count: usize, key: Key) {
        self.clamp_chains(
            &Array2::from_elem((count, self.transition.product.layout().slots()), f32::NAN),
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
            spare_threads::share_among(group_count(rows.len()), || self.transition.complete(group, data, key));
        });
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        let tempered = TemperedProduct::untempered(&self.transition.product);
        let (force, tasks) = (set_force(&mut self.force, &self.groups, &tempered), self.groups.len());
        self.groups.par_iter_mut().for_each(|group| {
            spare_threads::share_among(tasks, || self.transition.sweep(group, &tempered, force, steps, key));
        });
        self.adapt(self.adaptation_rate);
    }

    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]) {
        for &AnnealStep { from, to, key } in steps {
            let [from, to] =
                [from, to].map(|beta| TemperedProduct::new(&self.transition.product, &self.transition.reference, beta));
            let (force, tasks) = (set_force(&mut self.force, &self.groups, &to), self.groups.len());
            let changes = self.groups.par_iter_mut().flat_map_iter(|group| {
                spare_threads::share_among(tasks, || {
                    let changes = group.log_f_change(&from, &to);
                    self.transition.sweep(group, &to, force, 1, key);
                    changes
                })
            });
            log_weights
                .iter_mut()
                .zip(changes.collect::<Vec<_>>())
                .for_each(|(log_weight, change)| *log_weight += change);
        }
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        let [from, to] =
            [from, to].map(|beta| TemperedProduct::new(&self.transition.product, &self.transition.reference, beta));
        let changes = |group: &Group| spare_threads::share_among(self.groups.len(), || group.log_f_change(&from, &to));
        self.groups.par_iter().flat_map_iter(changes).collect()
    }

    fn set_states(&mut self, states: &States) {
        self.set_slots(&states.to_rows());
    }

    fn chains(&self) -> Array2<f32> {
        let parts: Vec<_> = self.groups.iter().map(|group| group.rows.clone()).collect();
        stacked(self.transition.product.layout().slots(), &parts)
    }
}

impl Scorer for GeneralBackend {
    fn log_f(&self) -> Vec<f64> {
        self.groups.par_iter().flat_map_iter(|group| self.transition.product.log_f(&group.rows)).collect()
    }

    fn features(&self) -> Array2<f32> {
        let parts: Vec<_> = self.groups.par_iter().map(|group| self.transition.product.features(&group.rows)).collect();
        stacked(self.transition.product.feature_counts().sum(), &parts)
    }
}

impl Clampable for GeneralBackend {
    fn clamp_chains(&mut self, given: &Array2<f32>, ids: &[u64], key: Key) {
        self.set_groups(given, ids);
        self.groups
            .par_iter_mut()
            .for_each(|group| group.clamp(&self.transition.product, &self.transition.reference, key));
    }

    fn duplicate(&self) -> Box<dyn Clampable> {
        Box::new(self.clone())
    }
}
