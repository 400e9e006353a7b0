//! Samples from chains that start at the independent model, and run until they can be trusted.
//!
//! There are two ways to be trusted. Chains may forget where annealing left them. Or, where modes are too far apart for that,
//! the annealing weights may be even enough to correct the modes' shares by resampling.

use contradiv_kernels::Key;
use ndarray::{Array2, s};

use super::{mixing, options::SampleOptions};
use crate::{
    data::ingest::decode::Decoder,
    engine::{
        backend::{Backend, trajectory::STEPS_PER_RUNG},
        context::Context,
        inference::{
            anneal::{anneal_chains, effective_chains},
            inference_for,
            ladder::{Direction, Ladder},
        },
        plan::Plan,
    },
    model::{FittedProduct, settings::method::Method},
    support::{budgets::SAMPLING_WORK, error::Result, message::message},
};

/// Each try has four times the steps of the one before, up to this many.
const MOST_STEPS: usize = 32_000;
/// Mixing cannot be judged from fewer chains, so this many run even for a single sample.
const FEWEST_CHAINS: usize = 128;
/// The share of the chains that their weights must be worth, for resampling.
const LEAST_EFFECTIVE_SHARE: f64 = 0.4;

struct SampleBatch {
    halfway: Array2<f32>,
    rows: Array2<f32>,
    is_resampled: bool,
}

/// Draws the samples, with more steps if that helps and is affordable. Returns whether the chains were seen not to mix.
pub(super) fn draw_mixed(
    fitted: &FittedProduct,
    plan: &Plan,
    count: usize,
    options: &SampleOptions,
    key: Key,
    decoder: &mut Decoder<'_>,
    context: &mut Context<'_>,
) -> Result<bool> {
    let (given_steps, most_work) = (options.steps, SAMPLING_WORK * options.work_share.unwrap_or(1.0));
    let (product, layout, at_once) = (&fitted.product, fitted.product.layout(), fitted.product.rows_at_once());
    let reference = fitted.reference.as_ref().unwrap_or(product.base());
    let (mut backend, _) = plan.along(&fitted.trajectory, product, reference, at_once);
    let steps_per_rung = if fitted.trajectory.is_empty() { 1 } else { STEPS_PER_RUNG };
    let mut batch = |first: usize, steps: usize, context: &mut Context<'_>| {
        let (wanted, key) = (at_once.min(count - first), key.at(first as u64).at(steps as u64));
        let mut report = |step: usize| {
            context.progress(
                "sampling",
                first.saturating_mul(steps).saturating_add(wanted * step),
                count.saturating_mul(steps),
            )
        };
        let (chains, rungs) = (wanted.max(FEWEST_CHAINS), steps / 2 / steps_per_rung);
        backend.draw_chains(chains, key.at(0));
        let log_weights =
            anneal_chains(&mut *backend, chains, Ladder::even(rungs).steps(Direction::Forward, key.at(1)), |done| {
                report(done * steps_per_rung)
            })?;
        let is_resampled = rungs > 0
            && effective_chains(&log_weights) >= LEAST_EFFECTIVE_SHARE * chains as f64
            && backend.resample(&log_weights, key.at(3));
        let (halfway, annealed) = (backend.chains(), rungs * steps_per_rung);
        sweep_with_progress(&mut *backend, steps - annealed, key.at(2), |done| report(annealed + done))?;
        Result::Ok(SampleBatch { halfway, rows: backend.chains(), is_resampled })
    };

    let mut steps = given_steps.unwrap_or(plan.burn_in_steps());
    let means = fitted.reference.as_ref().and_then(|own| inference_for(layout).expected_chain_means(layout, own));
    let mut last_distance = f64::INFINITY;
    let (mut rows, is_unmixed) = loop {
        let SampleBatch { halfway, rows, is_resampled } = batch(0, steps, context)?;
        let is_autocorrelated = mixing::are_autocorrelated(
            &layout.row_shape().chain_windows(&halfway),
            &layout.row_shape().chain_windows(&rows),
        );

        let mixing::MeanShift { distance, is_far: are_means_far } =
            means.as_ref().map(|means| mixing::mean_shift(&rows, layout, reference, means)).unwrap_or_default();
        // Chains can forget their past within one region long before they have spread to all.
        let is_nearing = distance.is_some_and(|distance| distance < 0.75 * last_distance);
        last_distance = distance.unwrap_or(f64::INFINITY);
        let work = (4 * steps * count.max(FEWEST_CHAINS)) as f64 * plan.step_work(product);
        let is_unmixed = is_autocorrelated && (are_means_far || !is_resampled);
        if (is_unmixed || is_nearing) && given_steps.is_none() && 4 * steps <= MOST_STEPS && work <= most_work {
            steps *= 4;
            continue;
        }
        if is_unmixed {
            context.warn(message!(
                "the chains did not mix in {steps} steps, so the samples may hold the model's modes in the wrong \
                 shares; try more {}, or train with {}",
                [Steps],
                [Method = Method::Ptt]
            ));
        } else if are_means_far {
            context.warn(message!(
                "the samples' column means are far from the training data's, so either the chains did not mix \
                 and missed a mode, or the model fits badly; try more {}, and check the model with `eval`",
                [Steps]
            ));
        } else if given_steps.is_none() {
            let how = if is_autocorrelated {
                "keep to their modes, whose shares come from their annealing weights"
            } else {
                "mix"
            };
            context.note(format!("in {steps} steps the chains {how}"));
        }
        break (rows, is_unmixed);
    };
    for first in (0..count).step_by(at_once) {
        if first > 0 {
            rows = batch(first, steps, context)?.rows;
        }
        decoder.push(&rows.slice(s![..at_once.min(count - first), ..]).to_owned())?;
    }
    Ok(is_unmixed)
}

/// Moves the chains, and reports the steps done whenever the backend allows, so that the observer can stop them.
pub(in crate::task) fn sweep_with_progress(
    backend: &mut dyn Backend,
    steps: usize,
    key: Key,
    mut report: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let at_once = backend.steps_at_once();
    for done in (0..steps).step_by(at_once) {
        report(done)?;
        backend.sweep(at_once.min(steps - done), key.at(done as u64));
    }
    Ok(())
}
