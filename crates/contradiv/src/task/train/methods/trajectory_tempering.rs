//! Trajectory tempering: the chains swap with a reservoir of samples from the last frozen checkpoint.
//!
//! When the model has drifted far from that one it is frozen in turn, and the reservoir is annealed on to it and resampled. Mass
//! thus moves between modes that no chain could cross. If it has drifted too far, the run goes back and halves its rate.

use contradiv_kernels::Key;

use super::{NegativePhase, Turn};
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
        checkpoint::{LearnerState, TemperingState},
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

/// Each freezing adds to the error of the modes' shares, which falls with the root of the reservoir's size.
const SAMPLES_A_CHAIN: usize = 30;
const SAMPLES: [usize; 2] = [3000, 100_000];
const PROBES: usize = 128;
const RUNGS_BETWEEN_STOPS: usize = 12;
/// Drifts at which about three swaps in ten succeed, and one in ten.
const FREEZE_ABOVE: f64 = 2.0;
const GO_BACK_ABOVE: f64 = 6.0;
const UPDATES_BETWEEN_LOOKS: f32 = 10.0;
/// Freezing costs hundreds of updates, so the rate eases if it comes sooner than the first of these, and recovers if it
/// comes later than the second.
const UPDATES_BETWEEN_STOPS: [f32; 2] = [120.0, 300.0];
/// The rate is not halved below this share. Beyond it the chains are at fault, and not the steps.
const HARDEST_BRAKE: f32 = 1.0 / 256.0;
/// A longer trail drops every other stop.
const MOST_STOPS: usize = 48;

pub(super) struct Trajectory {
    plan: Plan,
    reference: Independent,
    centering: bool,
    stops: Vec<Product>,
    /// That of the last stop.
    frozen: Box<dyn Backend>,
    reservoir: States,
    /// The `log f` of each of its samples at that stop, above the reference's.
    heights: Vec<f64>,
    brake: f32,
    /// The updates since the last stop.
    age: f32,
}

impl Trajectory {
    pub(super) fn new(
        settings: &Settings,
        plan: &Plan,
        member: &FittedProduct,
        reference: &Independent,
        saved: &TemperingState,
        ranks: &Ranks,
    ) -> Option<Self> {
        let stops = if member.trajectory.is_empty() { vec![member.product.clone()] } else { member.trajectory.clone() };
        let mut frozen = plan.backend(stops.last()?, reference);
        let [brake, age] = match saved.numbers[..] {
            [] => {
                let key = ranks.own(Purpose::Chains.key(settings.seed).at(1));
                frozen.draw_chains(
                    (SAMPLES_A_CHAIN * settings.chains / ranks.count()).clamp(SAMPLES[0], SAMPLES[1]),
                    key.at(0),
                );
                advance(&mut *frozen, 0.0, key.at(1));
                [1.0, 0.0]
            }
            _ => {
                let own = States::from_rows(&saved.chains).select(&Vec::from_iter(ranks.share(saved.chains.nrows())));
                frozen.set_states(Some(&own).filter(|own| own.len() > 0)?);
                saved.numbers[..].try_into().ok()?
            }
        };
        let (reservoir, heights) = (frozen.states(), frozen.log_f_change(0.0, 1.0));
        let (plan, reference) = (plan.clone(), reference.clone());
        Some(Self { plan, reference, centering: settings.centering, stops, frozen, reservoir, heights, brake, age })
    }

    fn freeze(&mut self, product: Product, key: Key) {
        let (mut leg, _) = self.plan.along(&self.stops[self.stops.len() - 1..], &product, &self.reference, 1);
        leg.set_states(&self.reservoir);
        advance(&mut *leg, 0.5, key);
        self.frozen = self.plan.backend(&product, &self.reference);
        self.reservoir = leg.states();
        self.frozen.set_states(&self.reservoir);
        self.heights = self.frozen.log_f_change(0.0, 1.0);
        if self.stops.len() == MOST_STOPS {
            self.stops = self.stops.iter().step_by(2).cloned().collect();
        }
        self.stops.push(product);
    }

    /// The variance of the change in `log f` since the last stop, over the batch or over the reservoir if that is more. The share
    /// of swaps would not do: it stays high while a whole mode drains away.
    fn drift(&mut self, backend: &mut dyn Backend, batch: &Batch<'_>, key: Key) -> f64 {
        let own = backend.states();
        backend.set_chains(batch.data, batch.rows, key.at(0));
        let sets = [backend.states(), self.reservoir.select(&self.picks(PROBES, &mut Random::new(key.at(1))))];
        let variances = sets.iter().filter(|states| states.len() > 1).map(|states| {
            backend.set_states(states);
            self.frozen.set_states(states);
            let changes: Vec<f64> = backend
                .log_f_change(0.0, 1.0)
                .iter()
                .zip(self.frozen.log_f_change(0.0, 1.0))
                .map(|(now, then)| now - then)
                .collect();
            Estimate::variance(&changes)
        });
        let drift = batch.ranks.mean(variances.fold(0.0, f64::max));
        backend.set_states(&own);
        drift
    }

    fn look(&mut self, learner: &mut Box<dyn Learner>, batch: &Batch<'_>, key: Key) {
        let (drift, key) = (self.drift(learner.backend(), batch, key.at(0)), key.at(1));
        if drift > GO_BACK_ABOVE && self.brake > HARDEST_BRAKE {
            let state = learner.state();
            let chains = self.reservoir.select(&self.picks(state.chains.nrows(), &mut Random::new(key))).to_rows();
            let state = LearnerState { chains, hidden: Default::default(), ..state };
            *learner = self.plan.learner(&self.stops[self.stops.len() - 1], &self.reference, self.centering, state);
            (self.brake, self.age) = (self.brake / 2.0, 0.0);
        } else if drift > FREEZE_ABOVE {
            self.freeze(learner.product(), key);
            let ease = if self.age < UPDATES_BETWEEN_STOPS[0] {
                0.8
            } else if self.age > UPDATES_BETWEEN_STOPS[1] {
                1.25
            } else {
                1.0
            };
            (self.brake, self.age) = ((ease * self.brake).min(1.0), 0.0);
        }
    }

    fn picks(&self, count: usize, random: &mut Random) -> Vec<usize> {
        (0..count).map(|_| random.below(self.reservoir.len())).collect()
    }
}

/// Anneals the chains from a place on the backend's path to its end, resamples them, and lets the copies drift apart.
fn advance(backend: &mut dyn Backend, from: f32, key: Key) {
    let place = |rung: usize| 1.0 - (1.0 - from) * (RUNGS_BETWEEN_STOPS - rung) as f32 / RUNGS_BETWEEN_STOPS as f32;
    let steps: Vec<AnnealStep> = (0..RUNGS_BETWEEN_STOPS)
        .map(|rung| AnnealStep { from: place(rung), to: place(rung + 1), key: key.at(0).at(rung as u64) })
        .collect();
    let mut log_weights = vec![0.0; backend.states().len()];
    backend.anneal(&steps, &mut log_weights);
    backend.set_states(&backend.states().select(&resample(&log_weights, &mut Random::new(key.at(1)))));
    backend.sweep(5, key.at(2));
}

impl NegativePhase for Trajectory {
    fn run(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, turn: Turn) {
        let turn = Turn { key: batch.ranks.own(turn.key), ..turn };
        if self.age > 0.0 && self.age % UPDATES_BETWEEN_LOOKS == 0.0 {
            self.look(learner, batch, turn.key.at(0));
        }
        let (backend, mut random) = (learner.backend(), Random::new(turn.key.at(1)));
        let (mut own, own_here) = (backend.states(), backend.log_f_change(0.0, 1.0));
        let picks = self.picks(own.len(), &mut random);
        let mut guests = self.reservoir.select(&picks);
        backend.set_states(&guests);
        self.frozen.set_states(&own);
        let (guests_here, own_there) = (backend.log_f_change(0.0, 1.0), self.frozen.log_f_change(0.0, 1.0));
        for (row, pick) in picks.into_iter().enumerate() {
            if random.uniform().ln() < guests_here[row] - self.heights[pick] - own_here[row] + own_there[row] {
                own.swap(&mut guests, row);
            }
        }
        backend.set_states(&own);
        backend.sweep(turn.steps, turn.key.at(2));
        self.age += 1.0;
    }

    fn brake(&self) -> f32 {
        self.brake
    }

    fn state(&self, ranks: &Ranks) -> TemperingState {
        TemperingState { chains: ranks.stack(self.reservoir.to_rows()), numbers: vec![self.brake, self.age] }
    }

    fn trajectory(&self) -> &[Product] {
        &self.stops
    }
}
