//! Trajectory tempering: the chains swap with a reservoir of samples from the last snapshot of the product.
//!
//! When the product has drifted far from that snapshot, another is taken, and the reservoir is annealed on to it and resampled.
//! Mass thus moves between modes that no chain could cross. If it has drifted too far, the run goes back and halves its rate.
//! The literature calls the snapshots checkpoints.

use contradiv_kernels::Key;

use super::negative_phase::{NegativePhase, NegativePhaseInputs};
use crate::{
    engine::{
        backend::{
            AnnealStep, Backend,
            learner::{Batch, Learner},
            states::States,
        },
        plan::Plan,
    },
    model::{
        FittedProduct,
        checkpoint::{LearnerState, NegativePhaseState},
        field::factorial::Independent,
        product::Product,
        settings::Settings,
    },
    support::{
        estimate::Estimate,
        random::{Purpose, Random, resample},
        ranks::Ranks,
    },
};

/// Each snapshot adds to the error of the modes' shares, which falls with the root of the reservoir's size.
const SAMPLES_PER_CHAIN: usize = 30;
const RESERVOIR_SIZES: [usize; 2] = [3000, 100_000];
const DRIFT_SAMPLES: usize = 128;
const RUNGS_BETWEEN_SNAPSHOTS: usize = 12;
const STEPS_AFTER_RESAMPLING: usize = 5;
/// Drifts at which about three swaps in ten succeed, and one in ten.
const SNAPSHOT_DRIFT: f64 = 2.0;
const ROLLBACK_DRIFT: f64 = 6.0;
const UPDATES_BETWEEN_DRIFT_CHECKS: f32 = 10.0;
/// A snapshot costs hundreds of updates, so the rate falls if it comes sooner than the first of these, and recovers if it
/// comes later than the second.
const UPDATES_BETWEEN_SNAPSHOTS: [f32; 2] = [120.0, 300.0];
/// The factors by which it then falls or recovers.
const RATE_ADJUSTMENTS: [f32; 2] = [0.8, 1.25];
/// The rate is not halved below this share. Beyond it the chains are at fault, and not the steps.
const LOWEST_RATE_FACTOR: f32 = 1.0 / 256.0;
/// A longer trajectory drops every other snapshot.
const MOST_SNAPSHOTS: usize = 48;

pub(super) struct TrajectoryTempering {
    plan: Plan,
    reference: Independent,
    centering: bool,
    snapshots: Vec<Product>,
    /// That of the last snapshot.
    snapshot_backend: Box<dyn Backend>,
    reservoir: States,
    /// The `log f` of each of its samples at that snapshot, above the reference's.
    reservoir_log_f: Vec<f64>,
    rate_factor: f32,
    /// The updates since the last snapshot.
    snapshot_age: f32,
}

impl TrajectoryTempering {
    pub(super) fn new(
        settings: &Settings,
        plan: &Plan,
        fitted: &FittedProduct,
        reference: &Independent,
        saved: &NegativePhaseState,
        ranks: &Ranks,
    ) -> Option<Self> {
        let snapshots =
            if fitted.trajectory.is_empty() { vec![fitted.product.clone()] } else { fitted.trajectory.clone() };
        let mut snapshot_backend = plan.backend(snapshots.last()?, reference);
        let [rate_factor, snapshot_age] = match saved.numbers[..] {
            [] => {
                let key = ranks.own(Purpose::Chains.key(settings.seed).at(1));
                snapshot_backend.draw_chains(
                    (SAMPLES_PER_CHAIN * settings.chains / ranks.count()).clamp(RESERVOIR_SIZES[0], RESERVOIR_SIZES[1]),
                    key.at(0),
                );
                anneal_and_resample(&mut *snapshot_backend, 0.0, key.at(1));
                [1.0, 0.0]
            }
            _ => {
                let own = States::from_rows(&saved.chains).select(&Vec::from_iter(ranks.share(saved.chains.nrows())));
                snapshot_backend.set_states(Some(&own).filter(|own| own.len() > 0)?);
                saved.numbers[..].try_into().ok()?
            }
        };
        let (reservoir, reservoir_log_f) = (snapshot_backend.states(), snapshot_backend.log_f_change(0.0, 1.0));
        let (plan, reference) = (plan.clone(), reference.clone());
        Some(Self {
            plan,
            reference,
            centering: settings.centering,
            snapshots,
            snapshot_backend,
            reservoir,
            reservoir_log_f,
            rate_factor,
            snapshot_age,
        })
    }

    fn take_snapshot(&mut self, product: Product, key: Key) {
        let (mut annealer, _) =
            self.plan.along(&self.snapshots[self.snapshots.len() - 1..], &product, &self.reference, 1);
        annealer.set_states(&self.reservoir);
        anneal_and_resample(&mut *annealer, 0.5, key);
        self.snapshot_backend = self.plan.backend(&product, &self.reference);
        self.reservoir = annealer.states();
        self.snapshot_backend.set_states(&self.reservoir);
        self.reservoir_log_f = self.snapshot_backend.log_f_change(0.0, 1.0);
        if self.snapshots.len() == MOST_SNAPSHOTS {
            self.snapshots = self.snapshots.iter().step_by(2).cloned().collect();
        }
        self.snapshots.push(product);
    }

    /// The variance of the change in `log f` since the last snapshot, over the batch or over the reservoir if that is more. The share
    /// of swaps would not do: it stays high while a whole mode drains away.
    fn drift(&mut self, backend: &mut dyn Backend, batch: &Batch<'_>, key: Key) -> f64 {
        let own = backend.states();
        backend.set_chains(batch.data, batch.rows, key.at(0));
        let sets = [
            backend.states(),
            self.reservoir.select(&self.draw_reservoir_indices(DRIFT_SAMPLES, &mut Random::new(key.at(1)))),
        ];
        let variances = sets.iter().filter(|states| states.len() > 1).map(|states| {
            backend.set_states(states);
            self.snapshot_backend.set_states(states);
            let changes: Vec<f64> = backend
                .log_f_change(0.0, 1.0)
                .iter()
                .zip(self.snapshot_backend.log_f_change(0.0, 1.0))
                .map(|(now, then)| now - then)
                .collect();
            Estimate::variance(&changes)
        });
        let drift = batch.ranks.mean(variances.fold(0.0, f64::max));
        backend.set_states(&own);
        drift
    }

    fn check_drift(&mut self, learner: &mut Box<dyn Learner>, batch: &Batch<'_>, key: Key) {
        let (drift, key) = (self.drift(learner.backend(), batch, key.at(0)), key.at(1));
        if drift > ROLLBACK_DRIFT && self.rate_factor > LOWEST_RATE_FACTOR {
            let state = learner.state();
            let chains = self
                .reservoir
                .select(&self.draw_reservoir_indices(state.chains.nrows(), &mut Random::new(key)))
                .to_rows();
            let state = LearnerState { chains, hidden: Default::default(), ..state };
            *learner =
                self.plan.learner(&self.snapshots[self.snapshots.len() - 1], &self.reference, self.centering, state);
            (self.rate_factor, self.snapshot_age) = (self.rate_factor / 2.0, 0.0);
        } else if drift > SNAPSHOT_DRIFT {
            self.take_snapshot(learner.product(), key);
            let adjustment = if self.snapshot_age < UPDATES_BETWEEN_SNAPSHOTS[0] {
                RATE_ADJUSTMENTS[0]
            } else if self.snapshot_age > UPDATES_BETWEEN_SNAPSHOTS[1] {
                RATE_ADJUSTMENTS[1]
            } else {
                1.0
            };
            (self.rate_factor, self.snapshot_age) = ((adjustment * self.rate_factor).min(1.0), 0.0);
        }
    }

    fn draw_reservoir_indices(&self, count: usize, random: &mut Random) -> Vec<usize> {
        (0..count).map(|_| random.below(self.reservoir.len())).collect()
    }
}

/// Anneals the chains from a place on the backend's path to its end, resamples them, and lets the copies drift apart.
fn anneal_and_resample(backend: &mut dyn Backend, from: f32, key: Key) {
    let place =
        |rung: usize| 1.0 - (1.0 - from) * (RUNGS_BETWEEN_SNAPSHOTS - rung) as f32 / RUNGS_BETWEEN_SNAPSHOTS as f32;
    let steps: Vec<AnnealStep> = (0..RUNGS_BETWEEN_SNAPSHOTS)
        .map(|rung| AnnealStep { from: place(rung), to: place(rung + 1), key: key.at(0).at(rung as u64) })
        .collect();
    let mut log_weights = vec![0.0; backend.states().len()];
    backend.anneal(&steps, &mut log_weights);
    backend.set_states(&backend.states().select(&resample(&log_weights, &mut Random::new(key.at(1)))));
    backend.sweep(STEPS_AFTER_RESAMPLING, key.at(2));
}

impl NegativePhase for TrajectoryTempering {
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, inputs: NegativePhaseInputs) {
        let inputs = NegativePhaseInputs { key: batch.ranks.own(inputs.key), ..inputs };
        if self.snapshot_age > 0.0 && self.snapshot_age % UPDATES_BETWEEN_DRIFT_CHECKS == 0.0 {
            self.check_drift(learner, batch, inputs.key.at(0));
        }
        let (backend, mut random) = (learner.backend(), Random::new(inputs.key.at(1)));
        let (mut own, own_now) = (backend.states(), backend.log_f_change(0.0, 1.0));
        let indices = self.draw_reservoir_indices(own.len(), &mut random);
        let mut proposals = self.reservoir.select(&indices);
        backend.set_states(&proposals);
        self.snapshot_backend.set_states(&own);
        let (proposals_now, own_at_snapshot) =
            (backend.log_f_change(0.0, 1.0), self.snapshot_backend.log_f_change(0.0, 1.0));
        for (row, index) in indices.into_iter().enumerate() {
            if random.uniform().ln()
                < proposals_now[row] - self.reservoir_log_f[index] - own_now[row] + own_at_snapshot[row]
            {
                own.swap(&mut proposals, row);
            }
        }
        backend.set_states(&own);
        backend.sweep(inputs.steps, inputs.key.at(2));
        self.snapshot_age += 1.0;
    }

    fn rate_factor(&self) -> f32 {
        self.rate_factor
    }

    fn state(&self, ranks: &Ranks) -> NegativePhaseState {
        NegativePhaseState {
            chains: ranks.stack(self.reservoir.to_rows()),
            numbers: vec![self.rate_factor, self.snapshot_age],
        }
    }

    fn trajectory(&self) -> &[Product] {
        &self.snapshots
    }
}
