//! log Z over rows of fixed columns: exact where that is affordable, and otherwise annealed.

use super::completer::RowCompleter;
use crate::{
    data::dataset::Dataset,
    engine::{
        backend::Backend,
        context::Context,
        exact::Exact,
        inference::{
            ais::anneal_both_ways,
            anneal::log_sum_at_beta_zero,
            log_z::{LogZ, LogZMethod, LogZOptions, Target},
            pilot::Budget,
        },
        plan::Plan,
    },
    support::{
        error::{Error, Result},
        message::message,
        random::Purpose,
    },
};

pub(super) fn find(
    plan: &Plan,
    Target { product, reference, trajectory }: Target<'_>,
    data: &Dataset,
    starts: &[usize],
    options: &LogZOptions,
    context: &mut Context<'_>,
) -> Result<LogZ> {
    let sum = match options.method {
        None => Exact::whole_within(product, options.share()),
        Some(LogZMethod::Ais) => None,
        Some(LogZMethod::Exact) => Some(Exact::whole(product).ok_or_else(|| {
            Error::options(message!(
                "the model has no closed form, and too many states for an exact log Z; use {}",
                [LogZ = LogZMethod::Ais]
            ))
        })?),
        Some(LogZMethod::Quadrature) => Some(Exact::whole_by_quadrature(product).ok_or_else(|| {
            Error::options(message!(
                "quadrature needs one or two real columns and few others, and must settle; use {}",
                [LogZ = LogZMethod::Ais]
            ))
        })?),
    };
    if let Some(sum) = sum {
        if plan.is_accelerated() {
            context.note("log Z needs no annealing, so the GPU is not used");
        }
        return Ok(LogZ::summed(sum.log_sum(), sum.quadrature_error()));
    }
    let start = |backend: &mut (dyn Backend + 'static), picks: &[f64], key, context: &mut Context<'_>| {
        let rows: Vec<usize> = picks.iter().map(|share| starts[(share * starts.len() as f64) as usize]).collect();
        let completed =
            RowCompleter::new(product, reference, context.chosen_seed())?.completed(data, &rows, context)?;
        backend.set_chains(&completed, &(0..rows.len()).collect::<Vec<_>>(), key);
        Ok(())
    };
    let (initial_log_z, key) =
        (log_sum_at_beta_zero(product, reference, None), Purpose::Partition.key(context.chosen_seed()));
    let (mut backend, step_work) = plan.along(trajectory, product, reference, options.chain_count());
    let budget = Budget { step_work, share: options.share(), may_grow: options.share() > 0.25 };
    anneal_both_ways(&mut *backend, initial_log_z, budget, start, options, key, context)
}
