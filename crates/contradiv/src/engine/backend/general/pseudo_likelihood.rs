//! The gradient of the pseudo-likelihood (Besag 1975): the sum over columns of each cell's log-probability given the rest of
//! its row. Z cancels from each term, so it needs no chains.

use contradiv_kernels::{
    Kernels,
    elementary::{add_scaled, exp},
};
use ndarray::{Array2, ArrayView2};

use crate::{
    data::layout::sites::{Change, Sites, changes},
    model::{
        expert::{Expert, capabilities::learning::Conditionals},
        product::Product,
    },
    support::dense::{Scratch, row_slices, row_slices_mut, rows_of},
};

/// The work of one row, in rough processor cycles.
pub(super) fn row_work(product: &Product) -> f64 {
    let (slots, columns) = (product.layout().slots() as f64, product.layout().columns().len() as f64);
    let indirect = product.indirect_banks().map(|(bank, derived)| match bank.expert.capabilities().conditionals {
        Some(_) => 100.0 * slots + 4.0 * derived.len() as f64,
        None => slots * (200.0 + derived.len() as f64 / 4.0),
    });
    let pairs = product.architecture().pair_graphs().map(|(graph, _)| match graph.nodes() {
        Some(_) => 30.0 * slots + graph.len() as f64,
        None => slots * (columns / 5.0 + slots / 128.0),
    });
    20.0 * slots + indirect.chain(pairs).sum::<f64>()
}

/// Adds the sums of at most 64 complete rows, all of whose columns are binary or categorical.
pub(super) fn add_sums(product: &Product, rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
    let sites = &Sites::of(product.layout());
    let mut logits = Scratch::repeat(rows.nrows(), &product.base().linear);
    if let Some(direct) = product.direct() {
        direct.add_pair_log_odds(rows, &mut logits);
        direct.add_synchrony_log_odds(rows, &mut logits);
    }
    for (bank, derived) in product.indirect_banks() {
        with_conditionals(&*bank.expert, |own| own.add_log_odds(derived, sites, rows, &mut logits));
    }

    let mut residuals = logits;
    for ((own, row), &weight) in row_slices_mut(&mut residuals).zip(rows_of(rows)).zip(weights) {
        write_probabilities(sites, own);
        own.iter_mut().zip(row).for_each(|(own, slot)| *own = weight * (slot - *own));
        add_scaled(sums, 1.0, own);
    }
    for (bank, term, _) in product.direct_banks() {
        term.add_log_odds_gradient(rows, &residuals, &mut sums[bank.range.clone()]);
    }
    for (bank, derived) in product.indirect_banks() {
        let sums = &mut sums[bank.range.clone()];
        with_conditionals(&*bank.expert, |own| own.add_log_odds_gradient(derived, sites, rows, &residuals, sums));
    }
}

/// Calls with the bank's closed form, or else with the way that serves any bank.
fn with_conditionals(expert: &dyn Expert, call: impl FnOnce(&dyn Conditionals)) {
    call(expert.capabilities().conditionals.unwrap_or(&ByWholeRows(expert)));
}

/// Replaces a row's logits by each column's probabilities.
fn write_probabilities(sites: &Sites, logits: &mut [f32]) {
    let categorical = || sites.runs.iter().filter(|run| !run.is_binary).map(|run| run.slots.clone());
    for slots in categorical() {
        let peak = logits[slots.clone()].iter().copied().fold(f32::MIN, f32::max);
        logits[slots].iter_mut().for_each(|logit| *logit -= peak);
    }
    Kernels::detect().vectorize(
        #[inline(always)]
        || logits.iter_mut().for_each(|logit| *logit = exp(*logit)),
    );
    for run in &sites.runs {
        let (odds, total) = (&mut logits[run.slots.clone()], |odds: &[f32]| odds.iter().sum::<f32>().recip());
        match (!run.is_binary).then(|| total(odds)) {
            Some(scale) => odds.iter_mut().for_each(|own| *own *= scale),
            None => odds.iter_mut().for_each(|own| *own /= 1.0 + *own),
        }
    }
}

/// Any bank's conditionals, from its `log f` and gradient at each row that differs in one cell.
struct ByWholeRows<'a>(&'a dyn Expert);

/// Visits a row's changes, a few sites at a time, with a changed row for each.
fn for_each_change(sites: &Sites, row: &[f32], mut visit: impl FnMut(&[Change], ArrayView2<'_, f32>)) {
    const SITES_AT_ONCE: usize = 32;
    for sites in sites.list.chunks(SITES_AT_ONCE) {
        let all: Vec<Change> = sites.iter().flat_map(|site| changes(site, row)).collect();
        let mut changed = Scratch::repeat(all.len(), row);
        for (own, Change { slot, sign, replaced }) in row_slices_mut(&mut changed).zip(&all) {
            own[*slot] += sign;
            replaced.iter().for_each(|&replaced| own[replaced] = 0.0);
        }
        visit(&all, changed.view());
    }
}

impl Conditionals for ByWholeRows<'_> {
    fn add_log_odds(&self, derived: &[f32], sites: &Sites, rows: ArrayView2<'_, f32>, logits: &mut Array2<f32>) {
        let mut own_log_f = vec![0.0; rows.nrows()];
        self.0.add_log_f(derived, rows, 1.0, &mut own_log_f);
        for ((row, logits), own) in rows_of(rows).zip(row_slices_mut(logits)).zip(own_log_f) {
            for_each_change(sites, row, |changes, changed| {
                let mut gains = vec![-own; changes.len()];
                self.0.add_log_f(derived, changed, 1.0, &mut gains);
                changes.iter().zip(gains).for_each(|(change, gain)| logits[change.slot] += change.sign * gain as f32);
            });
        }
    }

    fn add_log_odds_gradient(
        &self,
        derived: &[f32],
        sites: &Sites,
        rows: ArrayView2<'_, f32>,
        residuals: &Array2<f32>,
        sums: &mut [f32],
    ) {
        let mut own_weights = vec![0.0; rows.nrows()];
        for ((row, residuals), own) in rows_of(rows).zip(row_slices(residuals)).zip(&mut own_weights) {
            for_each_change(sites, row, |changes, changed| {
                let weights = Vec::from_iter(changes.iter().map(|change| change.sign * residuals[change.slot]));
                self.0.add_gradient(derived, changed, &weights, sums);
                *own -= weights.iter().sum::<f32>();
            });
        }
        self.0.add_gradient(derived, rows, &own_weights, sums);
    }
}
