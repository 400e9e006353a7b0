//! Each row's log density under one product, without log Z.

use contradiv_kernels::Key;

use crate::{
    data::dataset::{
        Dataset,
        log_terms::{log_jacobians, rows_outside},
    },
    engine::{
        context::Context,
        inference::completer,
        plan::{Plan, needs::Needs},
    },
    model::FittedProduct,
    support::error::Result,
};

/// Each row's unnormalised log density in the user's units, and how many of them are estimates.
pub(super) fn unnormalized_scores(
    fitted: &FittedProduct,
    data: &Dataset,
    context: &mut Context<'_>,
) -> Result<(Vec<f64>, usize)> {
    let (product, reference, mut scores) = (&fitted.product, fitted.reference_for(data), log_jacobians(data));
    let mut backend = Plan::new(product, Needs::default())?.scorer(product, &reference);
    for rows in data.complete_rows().chunks(product.rows_at_once()) {
        context.progress("scoring", rows[0], data.len())?;
        backend.set_chains(data, rows, Key::new(0));
        rows.iter().zip(backend.log_f()).for_each(|(&row, score)| scores[row] += score);
    }
    let gaps = completer(product, &reference, data, context.chosen_seed())?;
    let (marginals, estimated) = gaps.log_marginals(data, data.gappy_rows(), context)?;
    data.gappy_rows().iter().zip(marginals).for_each(|(&row, score)| scores[row] += score);
    rows_outside(data).into_iter().for_each(|(row, loss)| scores[row] -= loss);
    Ok((scores, estimated))
}
