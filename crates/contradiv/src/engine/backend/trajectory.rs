//! A path from the reference to a product that follows its training and not the temperature.
//!
//! Clustered data splits into its modes abruptly as it cools, but gradually as it is learned (Bereux, Decelle,
//! Furtlehner, Rosset and Seoane, arXiv 2405.15376). Here "beta" is the place along that path. Its first leg cools the first
//! stop, and each other leg moves the parameters in a straight line to the next.

use contradiv_kernels::Key;
use ndarray::Array2;

use super::{AnnealStep, Backend, StreamIds, states::States};
use crate::{data::dataset::Dataset, model::product::Product};

/// Each rung needs a backend of its own, so it gets several steps.
pub(crate) const STEPS_A_RUNG: usize = 3;

/// Makes the backend for a product, and is told whether that is the last.
pub(crate) type Maker = Box<dyn Fn(&Product, bool) -> Box<dyn Backend> + Send>;

pub(crate) struct TrajectoryBackend {
    stops: Vec<Product>,
    make: Maker,
    /// The place for which `backend` was made, and the temperature there.
    place: [f32; 2],
    backend: Box<dyn Backend>,
    ids: StreamIds,
}

impl TrajectoryBackend {
    pub(crate) fn new(stops: Vec<Product>, make: Maker) -> Self {
        Self { backend: make(&stops[0], false), stops, make, place: [0.0; 2], ids: StreamIds::default() }
    }

    /// Returns the temperature there.
    fn go_to(&mut self, place: f32) -> f32 {
        if place == self.place[0] {
            return self.place[1];
        }
        let along = place * self.stops.len() as f32;
        let leg = (along as usize).min(self.stops.len() - 1);
        let mut product = self.stops[leg].clone();
        if leg > 0 && place < 1.0 {
            let (before, rest) = (self.stops[leg - 1].parameters(), leg as f32 + 1.0 - along);
            product
                .change(|_, all| all.iter_mut().zip(before).for_each(|(own, before)| *own += rest * (before - *own)));
        }
        let states = self.backend.states();
        self.backend = (self.make)(&product, place == 1.0);
        self.backend.set_ids(self.ids.clone());
        self.backend.set_states(&states);
        self.place = [place, along.min(1.0)];
        self.place[1]
    }

    /// Each chain's `log f` above the reference's. A constant is left out, which cancels except at the ends.
    fn heights(&mut self, place: f32) -> Vec<f64> {
        let beta = self.go_to(place);
        self.backend.log_f_change(0.0, beta)
    }
}

impl Backend for TrajectoryBackend {
    fn set_ids(&mut self, ids: StreamIds) {
        self.backend.set_ids(ids.clone());
        self.ids = ids;
    }

    fn draw_chains(&mut self, count: usize, key: Key) {
        self.backend.draw_chains(count, key);
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key) {
        self.go_to(1.0);
        self.backend.set_chains(data, rows, key);
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        self.go_to(1.0);
        self.backend.sweep(steps, key);
    }

    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]) {
        for step in steps {
            log_weights
                .iter_mut()
                .zip(self.log_f_change(step.from, step.to))
                .for_each(|(log_weight, gain)| *log_weight += gain);
            self.backend.sweep_at(self.place[1], STEPS_A_RUNG, step.key);
        }
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        let before = self.heights(from);
        self.heights(to).into_iter().zip(before).map(|(after, before)| after - before).collect()
    }

    fn chains(&self) -> Array2<f32> {
        self.backend.chains()
    }

    fn states(&self) -> States {
        self.backend.states()
    }

    fn set_states(&mut self, states: &States) {
        self.backend.set_states(states);
    }
}
