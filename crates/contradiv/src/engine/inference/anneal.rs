//! Annealing chains along a ladder of temperatures, and what their importance weights then give.

use crate::{
    engine::{
        backend::{AnnealStep, Backend, stream_ids::StreamIds},
        context::Context,
    },
    model::{
        field::factorial::Independent,
        product::{Product, tempered::TemperedProduct},
    },
    support::{error::Result, estimate::Estimate, numeric::log_sum_exp},
};

/// Takes the backend's chains through the steps, and returns their log weights.
/// Now and then `report` hears how many are done, and may stop the annealing.
pub(crate) fn anneal_chains(
    backend: &mut (impl Backend + ?Sized),
    chains: usize,
    mut steps: impl Iterator<Item = AnnealStep>,
    mut report: impl FnMut(usize) -> Result<()>,
) -> Result<Vec<f64>> {
    let (mut log_weights, mut done) = (vec![0.0; chains], 0);
    loop {
        let stretch: Vec<AnnealStep> = steps.by_ref().take(backend.steps_at_once()).collect();
        if stretch.is_empty() {
            return Ok(log_weights);
        }
        backend.anneal(&stretch, &mut log_weights);
        done += stretch.len();
        report(done)?;
    }
}

/// As [`anneal_chains`], with each rank moving only its share of them. The others are then good only for another such call.
pub(super) fn anneal_across_ranks(
    backend: &mut (impl Backend + ?Sized),
    chains: usize,
    steps: impl Iterator<Item = AnnealStep>,
    context: &mut Context<'_>,
    mut report: impl FnMut(&mut Context<'_>, usize) -> Result<()>,
) -> Result<Vec<f64>> {
    let ranks = context.ranks.clone();
    if ranks.is_alone() || chains < ranks.count() {
        return anneal_chains(backend, chains, steps, |done| report(context, done));
    }
    let own = ranks.share(chains);
    backend.set_states(&backend.states().select(&Vec::from_iter(own.clone())));
    backend.set_ids(StreamIds::new(own.clone()));
    let log_weights = anneal_chains(backend, own.len(), steps, |done| {
        ranks.sum_with_requests(&mut []);
        report(context, done)
    })?;
    backend.set_ids(StreamIds::default());
    let nearest_own = |chain: usize| chain.clamp(own.start, own.end - 1) - own.start;
    backend.set_states(&backend.states().select(&Vec::from_iter((0..chains).map(nearest_own))));
    Ok(ranks.gather(&log_weights, chains))
}

/// The log of the sum at beta 0, over all rows or over the NaN slots of `given`.
pub(crate) fn log_sum_at_beta_zero(product: &Product, reference: &Independent, given: Option<&[f32]>) -> f64 {
    reference.over(product.layout()).log_normalizer(given) + TemperedProduct::log_f_of_flat_experts(product)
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
