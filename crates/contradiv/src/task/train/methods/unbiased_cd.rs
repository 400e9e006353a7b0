//! Unbiased contrastive divergence (Qiu, Zhang and Wang 2020).
//!
//! Two chains start at each row, one a step ahead, and share their random numbers until they meet. The leader after `k` steps
//! is CD's estimate. The later differences between the two add up, on average, to what that lacks.

use super::negative_phase::{NegativePhase, NegativePhaseInputs};
use crate::{
    engine::backend::learner::{Batch, Learner},
    model::settings::method::Method,
    support::message::{Message, message},
};

/// A pair that has not met this many steps later is given up, which brings back some bias.
const MOST_EXTRA_STEPS: usize = 200;

#[derive(Default)]
pub(super) struct UnbiasedCd {
    pairs: usize,
    given_up: usize,
}

impl NegativePhase for UnbiasedCd {
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, inputs: NegativePhaseInputs) {
        let backend = learner.backend();
        backend.set_chains(batch.data, batch.rows, inputs.data_key);
        let mut behind = backend.states();
        backend.sweep(1, inputs.key.at(0));
        let mut ahead = backend.states();
        // Equal keys give chains with equal places the same random numbers.
        let mut step_both = |pair: [&mut _; 2], steps: usize, index: usize| {
            for states in pair {
                backend.set_states(states);
                backend.sweep(steps, inputs.key.at(index as u64));
                *states = backend.states();
            }
        };
        step_both([&mut ahead, &mut behind], inputs.steps - 1, 1);

        let (mut terms, mut weights) = (ahead.clone(), batch.row_weights.clone());
        for extra in 0..MOST_EXTRA_STEPS {
            step_both([&mut ahead, &mut behind], 1, 2 + extra);
            let apart: Vec<usize> = (0..ahead.len()).filter(|&row| !ahead.agrees_with(&behind, row)).collect();
            (ahead, behind, weights) =
                (ahead.select(&apart), behind.select(&apart), apart.iter().map(|&row| weights[row]).collect());
            if apart.is_empty() {
                break;
            }
            for (states, sign) in [(&ahead, 1.0), (&behind, -1.0)] {
                terms.append(states);
                batch.chain_weights.extend(weights.iter().map(|weight| sign * weight));
            }
        }
        backend.set_states(&terms);
        (self.pairs, self.given_up) = (self.pairs + batch.rows.len(), self.given_up + weights.len());
    }

    fn warning(&self) -> Option<Message> {
        let share = 100.0 * self.given_up as f64 / self.pairs as f64;
        (share > 0.1).then(|| {
            message!(
                "{share:.1}% of the coupled chains did not meet in {MOST_EXTRA_STEPS} steps, so the gradient was \
                 noisy and biased; use {}",
                [Method = Method::Pt]
            )
        })
    }
}
