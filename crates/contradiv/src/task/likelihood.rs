//! Each row's log-probability, on which evaluating, scoring and classifying rest.

use std::collections::{BTreeMap, HashSet};

use contradiv_kernels::Key;

use super::{classes::rows_by_class, unnormalized::unnormalized_scores};
use crate::{
    data::dataset::{Dataset, hash::content_key, log_terms::rows_outside},
    engine::{
        context::Context,
        inference::{
            find_log_z,
            log_z::{LogZ, LogZOptions, Target},
        },
    },
    model::Model,
    support::{
        error::{Result, counted},
        message::{Message, message},
        numeric::log_sum_exp,
    },
};

pub(super) struct Likelihoods {
    /// In the user's units.
    pub(super) rows: Vec<f64>,
    /// How many of them are annealed estimates.
    pub(super) estimated: usize,
    /// Its mean over any lengths and classes.
    pub(super) log_z: LogZ,
    /// Why log Z cannot be trusted, if it cannot.
    pub(super) log_z_warning: Option<Message>,
    /// See [`total_probability`].
    pub(super) total: Option<f64>,
}

/// With classes, a row's probability is that of their mixture, whatever its label.
pub(super) fn likelihoods(
    model: &Model,
    data: &Dataset,
    options: &LogZOptions,
    context: &mut Context<'_>,
) -> Result<Likelihoods> {
    let all: Vec<usize> = (0..data.len()).collect();
    let (options, classes) =
        (options.scaled(1.0 / (model.products.len() as f64).sqrt()), rows_by_class(model, data, &all, None, context)?);
    let (mut rows, mut estimated, mut normalizers) = (vec![f64::NEG_INFINITY; data.len()], 0, Vec::new());
    for (fitted, own) in model.products.iter().zip(classes) {
        let starts = if own.is_empty() { &all } else { &own };
        let target =
            Target { product: &fitted.product, reference: &fitted.reference_for(data), trajectory: &fitted.trajectory };
        let (by_row, log_z) = find_log_z(target, data, starts, &options, context)?;
        let (scores, own_estimated) = unnormalized_scores(fitted, data, context)?;
        for ((row, score), log_z) in rows.iter_mut().zip(scores).zip(by_row) {
            *row = log_sum_exp([*row, fitted.share.ln() + score - log_z]);
        }
        estimated = estimated.max(own_estimated);
        normalizers.push(log_z);
    }
    warn_of_rows(data, context);
    let terms: Vec<_> = model.products.iter().map(|fitted| fitted.share).zip(&normalizers).collect();
    let (log_z, total) = (LogZ::combined(&terms), total_probability(data, &rows));
    let excess = total.filter(|total| total.ln() > 1e-3 + log_z.high - log_z.estimate.value).map(|total| {
        message!(
            "log Z is not reliable: the distinct rows' probabilities add up to {total:.3}, so it is too low; \
             try more {}",
            [Temperatures]
        )
    });
    let log_z_warning = normalizers.iter().find_map(LogZ::why_unreliable).or(excess);
    Ok(Likelihoods { rows, estimated, log_z, log_z_warning, total })
}

/// The summed probability of the distinct complete rows, if rows are discrete. It cannot truly pass 1. Of lines, it is the
/// highest sum for any one length.
fn total_probability(data: &Dataset, log_probabilities: &[f64]) -> Option<f64> {
    let (mut seen, mut totals) = (HashSet::new(), BTreeMap::new());
    for row in data.complete_rows().into_iter().take_while(|_| data.layout().real_slots().is_empty() && !data.is_soft())
    {
        if seen.insert(content_key(data, row, Key::new(0))) {
            *totals.entry(data.varying_length(row)).or_insert(0.0) += log_probabilities[row].exp();
        }
    }
    totals.into_values().reduce(f64::max)
}

pub(super) fn warn_of_rows(data: &Dataset, context: &mut Context<'_>) {
    let (outside, unused) = (rows_outside(data).len(), data.rows_with_unused_cells());
    if outside > 0 {
        let rows = counted(outside, "row");
        context.warn(format!(
            "the model's box around its training rows leaves out {rows}, scored at its edge less a penalty"
        ));
    }
    if let broken @ 1.. = data.rows_that_break_a_group() {
        let rows = counted(broken, "row");
        context.note(format!(
            "columns that excluded each other in training break that rule in {rows}, scored as very unlikely"
        ));
    }
    if unused > 0 {
        let rows = counted(unused, "row");
        context.warn(format!(
            "a column that whitening dropped breaks its rule, or rests on missing cells, in {rows}, scored without it"
        ));
    }
}
