//! The temperatures between the reference and the product, and how to space them.

use contradiv_kernels::Key;

use crate::{engine::backend::AnnealStep, support::estimate::Estimate};

/// A ladder is even within each of this many segments, which have equal shares of its rungs.
pub(super) const SEGMENTS: usize = 20;
/// The share of the rungs that stays where it was when a ladder is refitted, in case the pilot missed something.
const UNMOVED_SHARE: f64 = 0.1;

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    /// From the reference to the product.
    Forward,
    /// From the product to the reference.
    Reverse,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ladder {
    /// Beta where each segment begins, and then 1.
    knots: [f64; SEGMENTS + 1],
    pub(super) rungs: usize,
}

impl Ladder {
    pub(crate) fn even(rungs: usize) -> Self {
        Self { knots: std::array::from_fn(|knot| knot as f64 / SEGMENTS as f64), rungs }
    }

    pub(super) fn with_rungs(self, rungs: usize) -> Self {
        Self { rungs, ..self }
    }

    /// Every move along it, each with a key of its own.
    pub(crate) fn steps(self, direction: Direction, key: Key) -> impl Iterator<Item = AnnealStep> {
        let beta = move |done: usize| match direction {
            Direction::Forward => self.beta(done),
            Direction::Reverse => self.beta(self.rungs - done),
        };
        (0..self.rungs).map(move |done| AnnealStep { from: beta(done), to: beta(done + 1), key: key.at(done as u64) })
    }

    /// From 0 at rung 0 to 1 at the last.
    fn beta(&self, rung: usize) -> f32 {
        self.interpolate(SEGMENTS as f64 * rung as f64 / self.rungs as f64) as f32
    }

    fn interpolate(&self, position: f64) -> f64 {
        let segment = (position as usize).min(SEGMENTS - 1);
        let (low, high) = (self.knots[segment], self.knots[segment + 1]);
        low + (position - segment as f64) * (high - low)
    }

    /// The ladder that would have given the least variance, from the change in each chain's log weight in each segment.
    ///
    /// A segment adds variance in inverse proportion to its rungs, so the sum is least when each has rungs in
    /// proportion to the standard deviation that it showed. Trained RBMs need most of theirs above beta 0.9.
    pub(super) fn refitted(&self, changes: &[Vec<f64>]) -> Self {
        let spreads: Vec<f64> = changes.iter().map(|changes| Estimate::mean(changes).error).collect();
        let total: f64 = spreads.iter().sum();
        if !total.is_normal() {
            return *self;
        }
        let shares: Vec<f64> = spreads
            .iter()
            .map(|spread| UNMOVED_SHARE + (1.0 - UNMOVED_SHARE) * SEGMENTS as f64 * spread / total)
            .collect();
        let (mut refitted, mut segment, mut before) = (*self, 0, 0.0);
        for knot in 1..SEGMENTS {
            while before + shares[segment] < knot as f64 {
                (before, segment) = (before + shares[segment], segment + 1);
            }
            refitted.knots[knot] = self.interpolate(segment as f64 + (knot as f64 - before) / shares[segment]);
        }
        refitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rungs_gather_where_the_weights_spread() {
        let changes: Vec<Vec<f64>> = (0..SEGMENTS).map(|segment| vec![0.0, f64::from(segment == 7)]).collect();
        let ladder = Ladder::even(1000).refitted(&changes);
        let betas: Vec<f32> = (0..=1000).map(|rung| ladder.beta(rung)).collect();
        assert!(betas.is_sorted_by(|a, b| a < b) && betas[0] == 0.0 && betas[1000] == 1.0);
        assert!(betas.iter().filter(|beta| (0.35..0.4).contains(*beta)).count() >= 850);
    }
}
