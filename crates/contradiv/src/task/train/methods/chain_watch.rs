//! Noticing persistent chains that are stuck or have run away from the data, and restarting them at rows.
//!
//! Such chains push the model down where they sit and up everywhere else, without end, since they cannot answer by moving.
//! Both faults show in one figure: the correlation, about the data's mean, between a slot's values now and some steps ago. It
//! is near 1 if each chain keeps its own value, and also if they all keep one that the data seldom has.

use contradiv_kernels::{Kernels, Key};
use ndarray::{Array2, s};

use super::negative_phase::NegativePhaseInputs;
use crate::{
    engine::backend::{Backend, learner::Batch},
    model::{checkpoint::NegativePhaseState, settings::method::Method},
    support::{
        dense::row_slices,
        message::{Message, message},
        random::{Random, resample_to},
        ranks::Ranks,
    },
};

/// How long the chains run before the next check, and the correlation at which they then count as stuck.
struct Check {
    steps: usize,
    fewest_updates: usize,
    correlation: f32,
}

/// Seldom enough to be a small part of the work.
const USUAL_CHECK: Check = Check { steps: 100, fewest_updates: 10, correlation: 0.85 };
/// Stuck chains repeat their error in every update, so they are restarted often, until they clearly move again.
const CHECK_AFTER_RESTART: Check = Check { steps: 25, fewest_updates: 1, correlation: 0.7 };
/// Among many slots and few chains, some would reach those correlations by chance.
const LEAST_STANDARD_ERRORS: f32 = 4.5;
/// A rare slot that is off in every chain is perfectly correlated too, but its deviations are tiny.
const LEAST_SUM: f32 = 3.0;
/// The user is warned if the chains were stuck for more than this share of the updates.
const NOTABLE_SHARE: f32 = 0.25;

pub(super) struct ChainWatch {
    /// The data's mean of each slot.
    means: Vec<f32>,
    /// This rank's chains after the last check, or none before the first update.
    earlier: Array2<f32>,
    has_restarted: bool,
    updates_since_check: usize,
    /// The updates before the last check, and those among them in which the chains were stuck.
    checked_updates: usize,
    stuck_updates: usize,
}

impl ChainWatch {
    /// `count` is the chains on all the ranks. The watch starts afresh unless `saved` is of as many.
    pub(super) fn new(means: Vec<f32>, count: usize, saved: &NegativePhaseState, ranks: &Ranks) -> Self {
        let (earlier, numbers) = match <[f32; 4]>::try_from(&saved.numbers[..]) {
            Ok(numbers) if saved.chains.dim() == (count, means.len()) => {
                (saved.chains.slice(s![ranks.share(count), ..]).to_owned(), numbers)
            }
            _ => Default::default(),
        };
        let [restarted, updates_since_check, checked_updates, stuck_updates] =
            numbers.map(|number| number as u32 as usize);
        Self { means, earlier, has_restarted: restarted > 0, updates_since_check, checked_updates, stuck_updates }
    }

    /// To be called before the chains move, in every update.
    pub(super) fn restart_if_stuck(
        &mut self,
        backend: &mut dyn Backend,
        batch: &Batch<'_>,
        inputs: NegativePhaseInputs,
    ) {
        let check = if self.has_restarted { CHECK_AFTER_RESTART } else { USUAL_CHECK };
        if self.earlier.is_empty() {
            self.earlier = backend.chains();
        } else if self.updates_since_check >= check.steps.div_ceil(inputs.steps).max(check.fewest_updates) {
            let (chains, updates) = (backend.chains(), std::mem::take(&mut self.updates_since_check));
            self.has_restarted = self.is_stuck(&chains, check.correlation, &batch.ranks);
            self.checked_updates += updates;
            self.earlier = chains;
            if self.has_restarted {
                self.stuck_updates += updates;
                self.restart(backend, batch, inputs.data_key);
            }
        }
        self.updates_since_check += 1;
    }

    /// Puts the chains at this rank's rows of the batch, each about as often as its weight says.
    fn restart(&mut self, backend: &mut dyn Backend, batch: &Batch<'_>, key: Key) {
        let log_weights = Vec::from_iter(batch.row_weights.iter().map(|&weight| f64::from(weight).ln()));
        let places =
            resample_to(self.earlier.nrows(), &log_weights, &mut Random::new(batch.ranks.own(key.at(u64::MAX))));
        backend.set_chains(batch.data, &Vec::from_iter(places.into_iter().map(|place| batch.rows[place])), key);
        self.earlier = backend.chains();
    }

    fn is_stuck(&self, chains: &Array2<f32>, correlation: f32, ranks: &Ranks) -> bool {
        // For each slot, the sums of the products of its two deviations, of those products squared, and of the squares.
        let mut sums = [(); 3].map(|()| vec![0.0; self.means.len()]);
        let [products, noises, squares] = sums.each_mut().map(|sums| &mut sums[..]);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (now, before) in row_slices(chains).zip(row_slices(&self.earlier)) {
                    let sums = products.iter_mut().zip(&mut *noises).zip(&mut *squares);
                    for (((product, noise), square), ((now, before), mean)) in
                        sums.zip(now.iter().zip(before).zip(&self.means))
                    {
                        let [now, before] = [now - mean, before - mean];
                        *product += now * before;
                        *noise += (now * before).powi(2);
                        *square += 0.5 * (now * now + before * before);
                    }
                }
            },
        );
        ranks.sum(&mut [products, noises, squares]);
        (0..self.means.len()).any(|slot| {
            let beyond_chance = LEAST_STANDARD_ERRORS * noises[slot].sqrt();
            products[slot] > (correlation * squares[slot]).max(beyond_chance).max(LEAST_SUM)
        })
    }

    pub(super) fn state(&self, ranks: &Ranks) -> NegativePhaseState {
        if self.earlier.is_empty() {
            return NegativePhaseState::default();
        }
        let numbers = [self.has_restarted.into(), self.updates_since_check, self.checked_updates, self.stuck_updates];
        NegativePhaseState { chains: ranks.stack(self.earlier.clone()), numbers: numbers.map(|own| own as f32).into() }
    }

    pub(super) fn warning(&self) -> Option<Message> {
        let share = self.stuck_updates as f32 / self.checked_updates as f32;
        let percent = 100.0 * share;
        (share > NOTABLE_SHARE).then(|| {
            message!(
                "the chains were stuck for {percent:.0}% of the updates and were restarted at rows, so modes may have the \
                 wrong shares; {} helps where columns nearly determine each other, and {} where rows form clusters",
                [Experts = "tree"],
                [Method = Method::Ptt]
            )
        })
    }
}
