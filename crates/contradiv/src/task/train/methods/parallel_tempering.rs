//! Parallel tempering, with a ladder that keeps its swaps equally likely (Syed, Bouchard-Cote, Deligiannidis and Doucet 2022).
//!
//! Even and odd pairs of rungs take turns, so that a state keeps its direction along the ladder.

use super::negative_phase::{NegativePhase, NegativePhaseInputs};
use crate::{
    engine::backend::{
        Backend,
        learner::{Batch, Learner},
        states::States,
    },
    model::checkpoint::NegativePhaseState,
    support::{random::Random, ranks::Ranks},
};

const FIRST_PAIRS: usize = 3;
const MOST_PAIRS: usize = 48;
/// The ladder gets enough rungs for this share of swaps to fail, which carries states along it fastest for the work.
const TARGET_REJECTION: f32 = 0.5;
const UPDATES_BETWEEN_REFITS: usize = 40;

pub(super) struct ParallelTempering {
    /// Of every rung but the top one, whose chains are the learner's.
    betas: Vec<f32>,
    chains: Vec<States>,
    /// For each of those rungs, the summed share of failed swaps with the next, since the last refit.
    rejections: Vec<f32>,
}

impl ParallelTempering {
    /// `count` is the chains on each rung, over all the ranks.
    pub(super) fn new(
        backend: &mut dyn Backend,
        count: usize,
        saved: &NegativePhaseState,
        ranks: &Ranks,
    ) -> Option<Self> {
        let top = backend.states();
        if saved.numbers.is_empty() {
            let betas = (0..FIRST_PAIRS).map(|rung| rung as f32 / FIRST_PAIRS as f32).collect();
            return Some(Self { betas, chains: vec![top; FIRST_PAIRS], rejections: vec![0.0; FIRST_PAIRS] });
        }
        let (betas, rejections) = saved.numbers.split_at(saved.numbers.len() / 2);
        if betas.len() != rejections.len() || saved.chains.nrows() != betas.len() * count {
            return None;
        }
        backend.set_states(&States::from_rows(&saved.chains));
        let all = backend.states();
        backend.set_states(&top);
        let chains = (0..betas.len())
            .map(|rung| all.select(&Vec::from_iter(ranks.share(count).map(|chain| rung * count + chain))));
        Some(Self { betas: betas.to_vec(), chains: chains.collect(), rejections: rejections.to_vec() })
    }

    fn beta(&self, rung: usize) -> f32 {
        self.betas.get(rung).copied().unwrap_or(1.0)
    }

    fn mean_rejections(&self, ranks: &Ranks) -> Vec<f32> {
        let mut shares: Vec<f32> = self.rejections.iter().map(|sum| sum / ranks.count() as f32).collect();
        ranks.sum(&mut [&mut shares]);
        shares
    }

    /// Puts the rungs at equal steps of the summed rejection. Each new one starts from the chains of the nearest below.
    fn refit(&mut self) {
        let rates: Vec<f32> =
            self.rejections.iter().map(|sum| 0.01 + 2.0 * sum / UPDATES_BETWEEN_REFITS as f32).collect();
        let total: f32 = rates.iter().sum();
        let pairs = ((total / TARGET_REJECTION).ceil() as usize).clamp(FIRST_PAIRS, MOST_PAIRS);
        let (mut betas, mut chains, mut old, mut passed) = (Vec::new(), Vec::new(), 0, 0.0);
        for wanted in (0..pairs).map(|rung| total * rung as f32 / pairs as f32) {
            while old + 1 < rates.len() && passed + rates[old] <= wanted {
                (old, passed) = (old + 1, passed + rates[old]);
            }
            betas.push(self.beta(old) + (wanted - passed) / rates[old] * (self.beta(old + 1) - self.beta(old)));
            chains.push(self.chains[old].clone());
        }
        *self = Self { betas, chains, rejections: vec![0.0; pairs] };
    }
}

impl NegativePhase for ParallelTempering {
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, inputs: NegativePhaseInputs) {
        if inputs.update > 0 && inputs.update.is_multiple_of(UPDATES_BETWEEN_REFITS) {
            self.rejections = self.mean_rejections(&batch.ranks);
            self.refit();
        }
        let (backend, mut gains) = (learner.backend(), Vec::new());
        self.chains.push(backend.states());
        for rung in 0..self.chains.len() {
            backend.set_states(&self.chains[rung]);
            backend.sweep_at(self.beta(rung), if rung == 0 { 1 } else { inputs.steps }, inputs.key.at(rung as u64));
            let partner = if (rung + inputs.update).is_multiple_of(2) { Some(rung + 1) } else { rung.checked_sub(1) };
            let partner = partner.filter(|&partner| partner < self.chains.len());
            gains.push(partner.map_or(Vec::new(), |partner| backend.log_f_change(self.beta(rung), self.beta(partner))));
            self.chains[rung] = backend.states();
        }
        let mut random = Random::new(batch.ranks.own(inputs.key.at(u64::MAX)));
        for lower in (inputs.update % 2..self.betas.len()).step_by(2) {
            let [below, above] = self.chains.get_disjoint_mut([lower, lower + 1]).expect("the top rung is there");
            for (row, (up, down)) in gains[lower].iter().zip(&gains[lower + 1]).enumerate() {
                match random.uniform().ln() < up + down {
                    true => below.swap(above, row),
                    false => self.rejections[lower] += 1.0 / below.len() as f32,
                }
            }
        }
        backend.set_states(&self.chains.pop().expect("the top rung is there"));
    }

    fn state(&self, ranks: &Ranks) -> NegativePhaseState {
        let mut rungs = self.chains.iter().map(|chains| States::from_rows(&ranks.stack(chains.to_rows())));
        let mut all = rungs.next().expect("there are rungs");
        rungs.for_each(|chains| all.append(&chains));
        NegativePhaseState { chains: all.to_rows(), numbers: [&self.betas[..], &self.mean_rejections(ranks)].concat() }
    }
}
