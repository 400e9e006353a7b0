//! Each row's log-probability, on which evaluating, scoring and classifying rest.

use std::collections::{BTreeMap, HashSet};

use contradiv_kernels::Key;
use rayon::prelude::*;

use crate::{
    data::dataset::{
        Dataset,
        hash::content_key,
        log_terms::{log_jacobians, rows_outside},
    },
    engine::{
        context::Context,
        inference::{LogZ, LogZOptions, Target, completer::completer},
        plan::Plan,
    },
    model::{
        FittedProduct, Model,
        product::{
            Product,
            tempered_lines::{LineWorkspace, TemperedLines},
        },
    },
    support::{
        error::{Result, counted},
        numeric::log_sum_exp,
    },
};

pub(crate) struct Likelihoods {
    /// In the user's units.
    pub(crate) rows: Vec<f64>,
    /// How many of them are annealed estimates.
    pub(super) estimated: usize,
    /// Its mean over any lengths and classes.
    pub(crate) log_z: LogZ,
    pub(crate) doubt: Option<String>,
    /// See [`total_probability`].
    pub(super) total: Option<f64>,
}

impl FittedProduct {
    /// Each row's unnormalised log density in the user's units, and how many of them are estimates.
    pub(crate) fn log_f(&self, data: &Dataset, context: &mut Context<'_>) -> Result<(Vec<f64>, usize)> {
        let (product, reference, mut scores) = (&self.product, self.reference_for(data), log_jacobians(data));
        let mut backend = Plan::for_scoring(product, data)?.scorer(product, &reference);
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
}

impl Model {
    /// With classes, a row's probability is that of their mixture, whatever its label.
    pub(crate) fn likelihoods(
        &self,
        data: &Dataset,
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<Likelihoods> {
        let all: Vec<usize> = (0..data.len()).collect();
        let (options, classes) =
            (options.scaled(1.0 / (self.members.len() as f64).sqrt()), self.route(data, &all, None, context)?);
        let (mut rows, mut estimated, mut normalizers) = (vec![f64::NEG_INFINITY; data.len()], 0, Vec::new());
        for (member, own) in self.members.iter().zip(classes) {
            let starts = if own.is_empty() { &all } else { &own };
            let target = Target {
                product: &member.product,
                reference: &member.reference_for(data),
                trajectory: &member.trajectory,
            };
            let (by_row, log_z) = LogZ::find(target, data, starts, &options, context)?;
            let (scores, own_estimated) = member.log_f(data, context)?;
            for ((row, score), log_z) in rows.iter_mut().zip(scores).zip(by_row) {
                *row = log_sum_exp([*row, member.share.ln() + score - log_z]);
            }
            estimated = estimated.max(own_estimated);
            normalizers.push(log_z);
        }
        warn_of_rows(data, context);
        let terms: Vec<_> = self.members.iter().map(|member| member.share).zip(&normalizers).collect();
        let (log_z, total) = (LogZ::combined(&terms), total_probability(data, &rows));
        let excess = total.filter(|total| total.ln() > 1e-3 + log_z.high - log_z.estimate.value).map(|total| {
            format!(
                "log Z is not reliable: the distinct rows' probabilities add up to {total:.3}, so it is too low; \
                 try more --temperatures"
            )
        });
        let doubt = normalizers.iter().find_map(LogZ::doubt).or(excess);
        Ok(Likelihoods { rows, estimated, log_z, doubt, total })
    }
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
    if unused > 0 {
        let rows = counted(unused, "row");
        context.warn(format!(
            "a column that whitening dropped breaks its rule, or rests on missing cells, in {rows}, scored without it"
        ));
    }
}

/// The mean surprise at a symbol of these lines, given the rest of its line. Lines with hidden symbols are left out.
pub(crate) fn nats_given_both_sides(product: &Product, data: &Dataset, rows: &[usize]) -> Option<f64> {
    let (tempered, symbols) = (TemperedLines::top(product), product.layout().slots() as u16);
    let of_line = |workspace: &mut LineWorkspace, &row: &usize| {
        let (mut line, mut nats): (Vec<u16>, _) = (data.line(row).iter().map(|code| code % symbols).collect(), 0.0);
        tempered.walk(&mut line, workspace, |_, shares, code| nats -= f64::from(shares[usize::from(*code)]).ln());
        (nats, line.len())
    };
    let lines: Vec<_> =
        rows.par_iter().filter(|&&row| !data.has_gap(row)).map_init(LineWorkspace::default, of_line).collect();
    let (nats, count) = lines.into_iter().fold((0.0, 0), |totals, own| (totals.0 + own.0, totals.1 + own.1));
    (count > 0).then(|| nats / count as f64)
}
