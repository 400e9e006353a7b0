//! Annealed importance sampling: walking chains along the ladder of temperatures, in either direction.

use super::ladder::Ladder;
use crate::{
    backend::Backend,
    error::Result,
    field::Independent,
    numeric::{Estimate, log_sum_exp},
    product::{Product, Rung},
    random::Key,
};

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    /// From the reference to the product.
    Up,
    /// From the product to the reference.
    Down,
}

/// Walks the backend's chains along the ladder, and returns their log weights.
/// After each rung, `report` hears how many are done and the weights so far, and may stop the walk.
pub(crate) fn walk(
    backend: &mut dyn Backend,
    chains: usize,
    ladder: Ladder,
    direction: Direction,
    key: Key,
    mut report: impl FnMut(usize, &[f64]) -> Result<()>,
) -> Result<Vec<f64>> {
    let beta = |done: usize| match direction {
        Direction::Up => ladder.beta(done),
        Direction::Down => ladder.beta(ladder.rungs - done),
    };
    let mut log_weights = vec![0.0; chains];
    for done in 0..ladder.rungs {
        backend.anneal(beta(done), beta(done + 1), key.at(done as u64), &mut log_weights);
        report(done + 1, &log_weights)?;
    }
    Ok(log_weights)
}

/// The log of the sum at beta 0, over all rows or over the NaN slots of `given`.
pub(crate) fn log_sum_at_bottom(product: &Product, reference: &Independent, given: Option<&[f32]>) -> f64 {
    reference.over(product.layout()).log_normalizer(given) + Rung::log_f_of_flat_experts(product)
}

/// The log of the mean weight.
pub(crate) fn log_mean_weight(log_weights: &[f64]) -> Estimate {
    let value = log_sum_exp(log_weights.iter().copied()) - (log_weights.len() as f64).ln();
    let relative: Vec<f64> = log_weights.iter().map(|log_weight| (log_weight - value).exp()).collect();
    Estimate { value, error: Estimate::mean(&relative).error }
}

/// How many equally weighted chains these are worth.
pub(crate) fn effective_chains(log_weights: &[f64]) -> f64 {
    let log_sum_of_power = |power: f64| log_sum_exp(log_weights.iter().map(move |log_weight| power * log_weight));
    (2.0 * log_sum_of_power(1.0) - log_sum_of_power(2.0)).exp()
}
