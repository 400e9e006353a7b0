//! A path from the reference to a product that follows its training and not the temperature.
//!
//! Clustered data splits into its modes abruptly as it cools, but gradually as it is learned (Bereux, Decelle,
//! Furtlehner, Rosset and Seoane, arXiv 2405.15376). Here "beta" is the place along that path. Its first segment cools
//! the first checkpoint, and each other segment moves the parameters in a straight line to the next.

use std::sync::Arc;

use contradiv_kernels::Key;
use ndarray::Array2;

use super::{AnnealStep, Backend, factory::BackendFactory, states::States, stream_ids::StreamIds};
use crate::{
    data::dataset::Dataset,
    model::{field::factorial::Independent, product::Product},
};

/// Each rung needs a backend of its own, so it gets several steps.
pub(crate) const STEPS_PER_RUNG: usize = 3;

pub(crate) struct TrajectoryBackend {
    /// Oldest first. The last is the product itself.
    checkpoints: Vec<Product>,
    reference: Independent,
    factory: Arc<dyn BackendFactory>,
    /// The place along the path for which `backend` was made, and the inverse temperature there.
    place: f32,
    beta: f32,
    backend: Box<dyn Backend>,
    ids: StreamIds,
}

impl TrajectoryBackend {
    pub(crate) fn new(checkpoints: Vec<Product>, reference: &Independent, factory: Arc<dyn BackendFactory>) -> Self {
        let backend = factory.backend(&checkpoints[0], reference);
        Self {
            checkpoints,
            reference: reference.clone(),
            factory,
            place: 0.0,
            beta: 0.0,
            backend,
            ids: StreamIds::default(),
        }
    }

    /// Carries the chains over to a backend for this place.
    fn go_to(&mut self, place: f32) {
        if place == self.place {
            return;
        }
        let along = place * self.checkpoints.len() as f32;
        let segment = (along as usize).min(self.checkpoints.len() - 1);
        let mut product = self.checkpoints[segment].clone();
        if segment > 0 && place < 1.0 {
            let (before, rest) = (self.checkpoints[segment - 1].parameters(), segment as f32 + 1.0 - along);
            product
                .change(|_, all| all.iter_mut().zip(before).for_each(|(own, before)| *own += rest * (before - *own)));
        }
        let states = self.backend.states();
        // The path must end at the product itself, and not at its rounding.
        self.backend = match place == 1.0 {
            true => self.factory.unrounded_backend(&product, &self.reference),
            false => self.factory.backend(&product, &self.reference),
        };
        self.backend.set_ids(self.ids.clone());
        self.backend.set_states(&states);
        (self.place, self.beta) = (place, along.min(1.0));
    }

    /// Each chain's `log f` above the reference's. A constant is left out, which cancels except at the ends.
    fn log_ratios(&mut self, place: f32) -> Vec<f64> {
        self.go_to(place);
        self.backend.log_f_change(0.0, self.beta)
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
                .for_each(|(log_weight, change)| *log_weight += change);
            self.backend.sweep_at(self.beta, STEPS_PER_RUNG, step.key);
        }
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        let before = self.log_ratios(from);
        self.log_ratios(to).into_iter().zip(before).map(|(after, before)| after - before).collect()
    }

    fn resample(&mut self, log_weights: &[f64], key: Key) -> bool {
        self.backend.resample(log_weights, key)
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
