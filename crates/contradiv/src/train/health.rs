//! A quick test for a model that training has ruined.

use crate::{
    data::Dataset,
    dense::lines,
    error::Result,
    exact::Exact,
    host::Context,
    model::Model,
    numeric::Estimate,
    partition::{Direction, Gaps, Ladder, log_mean_weight, log_sum_at_bottom, walk},
    plan::{Needs, Plan},
    random::{Purpose, Random},
};

const ROWS: usize = 64;
const CHAINS: usize = 16;
const RUNGS: usize = 50;
/// Beyond this, the rounding of one parameter is itself worth a nat, and no likelihood can be computed.
const LARGEST_PARAMETER: f32 = 1e7;

/// What is wrong with the model, if it is clearly useless.
///
/// Brief annealing understates log Z, so the likelihood found here is too kind. A model is called ruined only if even
/// that lies far below the independent model's, on the rows that it was trained on.
pub(super) fn ruin(model: &Model, data: &Dataset) -> Result<Option<String>> {
    let (product, layout, key) = (&model.product, data.layout(), Purpose::Health.key(0));
    if !product.parameters().iter().all(|parameter| parameter.abs() < LARGEST_PARAMETER) {
        return Ok(Some("its parameters overflowed".into()));
    }
    let Some(reference) = &model.reference else { return Ok(None) };
    let log_z = match Exact::closed(product) {
        Some(sum) => sum.log_sum(),
        None => {
            let mut backend = Plan::new(product, Needs::default())?.backend(product, reference);
            backend.draw_chains(CHAINS, key.at(0));
            let log_weights =
                walk(&mut *backend, CHAINS, Ladder::even(RUNGS).rises(Direction::Up, key.at(1)), |_| Ok(()))?;
            log_sum_at_bottom(product, reference, None) + log_mean_weight(&log_weights).value
        }
    };

    let mut random = Random::new(key.at(2));
    let picked: Vec<usize> = (0..ROWS).map(|_| random.below(data.len())).collect();
    let rows = Gaps::new(product, reference, 0)?.completed(data, &picked, &mut Context::new())?;
    let rows = rows.slots(&(0..ROWS).collect::<Vec<_>>());
    let independent = reference.over(layout);
    let shortfall =
        |(row, log_f): (&[f32], f64)| independent.log_f(row) - independent.log_normalizer(None) - (log_f - log_z);
    let shortfalls: Vec<f64> = lines(&rows).zip(product.log_f(&rows)).map(shortfall).collect();
    let shortfall = Estimate::weighted_mean(&shortfalls, |index| data.weight(picked[index]).into()).value;
    let tolerance = 5.0 + 0.25 * layout.columns().len() as f64;
    Ok(match shortfall {
        _ if shortfall <= tolerance => None,
        _ if shortfall < 1e9 => Some(format!("it fell at least {shortfall:.0} nats a row below the independent model")),
        _ => Some("its likelihood overflowed".into()),
    })
}
