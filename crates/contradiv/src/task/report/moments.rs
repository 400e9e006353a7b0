//! Means, pair correlations and third-order moments, of the rows and of the samples.

use ndarray::{Array1, Array2, Axis};
use serde::Serialize;

use super::{
    rounding::four_digits,
    rows::{ComparisonSets, SlotRows},
};
use crate::support::random::Random;

/// Pairs and triples come from this many slots, so that the work does not grow with the square of the columns.
const SLOTS: usize = 200;
/// They are drawn from this many that vary most.
const CANDIDATES: usize = 400;
const POINTS: usize = 1500;

#[derive(Clone, Debug, Serialize)]
pub(super) struct MomentComparison {
    pub(super) means: ComparedStatistics,
    pub(super) pairs: ComparedStatistics,
    pub(super) triples: ComparedStatistics,
}

/// Some statistics, each measured three times.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ComparedStatistics {
    pub(super) first_half: Vec<f64>,
    pub(super) second_half: Vec<f64>,
    pub(super) samples: Vec<f64>,
    /// The root mean square difference between the samples and the first half.
    pub(super) error: f64,
    /// The same between the two halves.
    pub(super) noise_floor: f64,
}

impl ComparedStatistics {
    fn new(sets: &ComparisonSets, measure: impl Fn(&SlotRows) -> Vec<f64>) -> Self {
        let [first_half, second_half, samples] = [&sets.first, &sets.second, &sets.samples].map(measure);
        let apart = |other: &[f64]| {
            let squares: f64 = first_half.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum();
            four_digits((squares / other.len().max(1) as f64).sqrt())
        };
        Self { error: apart(&samples), noise_floor: apart(&second_half), first_half, second_half, samples }
    }

    /// How much of what the halves agree on is in the samples too: 1 for a perfect model, and 0 for independent columns.
    /// There is none if they agree no more than by chance.
    pub(super) fn share_learned(&self) -> Option<f64> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (first, second) = (&self.first_half[..], &self.second_half[..]);
        let (common, noise) = (dot(first, second), self.noise_floor * dot(first, first).sqrt());
        (common > 5.0 * noise).then(|| (dot(first, &self.samples) + dot(second, &self.samples)) / (2.0 * common))
    }
}

impl MomentComparison {
    pub(super) fn new(sets: &ComparisonSets, random: &mut Random) -> Self {
        let (variances, columns) = ((sets.first.variances() + sets.second.variances()) / 2.0, &sets.first.columns);
        let mut varied: Vec<usize> = (0..variances.len()).filter(|&slot| variances[slot] > 1e-9).collect();
        varied.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        varied.truncate(CANDIDATES);
        let slots: Vec<usize> = random.permutation(varied.len()).into_iter().take(SLOTS).map(|at| varied[at]).collect();

        let mut tuples = |order: u32| {
            let mut found = std::collections::BTreeSet::new();
            for _ in (0..8 * POINTS).take_while(|_| !slots.is_empty()) {
                let mut tuple: Vec<usize> = (0..order).map(|_| random.below(slots.len())).collect();
                tuple.sort_by_key(|&at| columns[slots[at]]);
                if found.len() < POINTS && tuple.is_sorted_by(|&a, &b| columns[slots[a]] < columns[slots[b]]) {
                    found.insert(tuple);
                }
            }
            found
        };
        let standardized = |rows: &SlotRows| -> Array2<f32> {
            let centered = rows.slots.select(Axis(1), &slots) - rows.means().select(Axis(0), &slots);
            (centered / rows.variances().select(Axis(0), &slots).mapv(|variance| variance.max(1e-6).sqrt()))
                .t()
                .as_standard_layout()
                .into_owned()
        };
        let [pairs, triples] = [2, 3].map(&mut tuples).map(|tuples| {
            ComparedStatistics::new(sets, |rows| {
                let by_slot = standardized(rows);
                let terms = |tuple: &Vec<usize>| {
                    tuple.iter().fold(rows.weights.clone(), |terms: Array1<f32>, &at| terms * by_slot.row(at))
                };
                tuples.iter().map(|tuple| four_digits(terms(tuple).sum())).collect()
            })
        });
        let shown: Vec<usize> = random.permutation(variances.len()).into_iter().take(POINTS).collect();
        let means = ComparedStatistics::new(sets, |rows| {
            rows.means().select(Axis(0), &shown).into_iter().map(four_digits).collect()
        });
        Self { means, pairs, triples }
    }
}
