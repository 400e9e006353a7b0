//! A quick test for a model that has diverged.

use crate::{
    data::dataset::Dataset,
    engine::{
        exact::Exact,
        inference::{
            anneal::{Direction, log_mean_weight, log_sum_at_bottom, walk},
            ladder::Ladder,
        },
        plan::{Plan, needs::Needs},
    },
    model::{FittedProduct, product::Product},
    support::{
        error::Result,
        estimate::Estimate,
        random::{Purpose, Random},
    },
    task::likelihood::nats_given_both_sides,
};

const ROWS: usize = 64;
const CHAINS: usize = 16;
const RUNGS: usize = 50;
/// Beyond this, the rounding of one parameter is itself worth a nat, and no likelihood can be computed.
const LARGEST_PARAMETER: f32 = 1e7;

/// What is wrong with a model that has diverged, in words for the user.
pub(super) type Divergence = String;

pub(super) fn overflow(product: &Product) -> Option<Divergence> {
    (!product.parameters().iter().all(|parameter| parameter.abs() < LARGEST_PARAMETER))
        .then(|| "its parameters overflowed".into())
}

/// What is wrong with the model, if it is clearly useless.
///
/// Brief annealing understates log Z, so the likelihood found here is too high. A model is said to have diverged only if even
/// that lies far below the independent model's, on the rows that it was trained on.
pub(super) fn diagnose(member: &FittedProduct, data: &Dataset) -> Result<Option<Divergence>> {
    let (product, layout, key) = (&member.product, data.layout(), Purpose::Health.key(0));
    if let Some(overflow) = overflow(product) {
        return Ok(Some(overflow));
    }
    let (reference, mut random) = (&member.reference_for(data), Random::new(key.at(2)));
    let picked: Vec<usize> = (0..ROWS).map(|_| random.below(data.len())).collect();
    if layout.is_lines() {
        let entropy: f32 = reference.over(layout).means().iter().map(|share| -share * share.ln()).sum();
        let excess = nats_given_both_sides(product, data, &picked).map_or(0.0, |nats| nats - f64::from(entropy));
        return Ok((excess > 1.0).then(|| format!("it fell {excess:.1} nats a symbol below the independent model")));
    }
    let mut backend = Plan::new(product, Needs { data: Some(data), ..Needs::default() })?.backend(product, reference);
    // Both are counted from beta 0, where the product is the independent model.
    let log_z = match Exact::closed(product) {
        Some(sum) => sum.log_sum() - log_sum_at_bottom(product, reference, None),
        None => {
            backend.draw_chains(CHAINS, key.at(0));
            log_mean_weight(&walk(&mut *backend, CHAINS, Ladder::even(RUNGS).steps(Direction::Up, key.at(1)), |_| {
                Ok(())
            })?)
            .value
        }
    };
    backend.set_chains(data, &picked, key.at(3));
    let shortfall = log_z
        - Estimate::weighted_mean(&backend.log_f_change(0.0, 1.0), |index| data.weight(picked[index]).into()).value;
    let tolerance = 5.0 + 0.25 * layout.columns().len() as f64;
    Ok(match shortfall {
        _ if shortfall <= tolerance => None,
        _ if shortfall < 1e9 => Some(format!("it fell at least {shortfall:.0} nats a row below the independent model")),
        _ => Some("its likelihood overflowed".into()),
    })
}
