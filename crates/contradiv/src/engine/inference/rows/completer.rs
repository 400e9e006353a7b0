//! Rows with missing cells: their marginals and completions, exact when that is cheap and otherwise annealed.

use std::sync::OnceLock;

use contradiv_kernels::Key;
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::{
    data::dataset::{Dataset, hash::content_key},
    engine::{
        backend::Clampable,
        context::Context,
        exact::Exact,
        inference::{
            anneal::{anneal_chains, log_mean_weight, log_sum_at_beta_zero},
            completer::Completer,
            ladder::{Direction, Ladder},
        },
        plan::{Plan, needs::Needs},
    },
    model::{field::factorial::Independent, product::Product},
    support::{
        budgets::ROW_AVERAGING_STEP_WORK,
        dense::row_slices,
        error::Result,
        random::{Purpose, Random},
    },
};

const CHAINS_FOR_A_MARGINAL: usize = 16;
const RUNGS: usize = 100;
const SETTLING_STEPS: usize = 50;
const AVERAGED_STEPS: usize = 50;
const EXACT_DRAWS: usize = 512;
const CHAINS_AT_ONCE: usize = 512;
const STAGE: &str = "missing cells";

pub(crate) struct RowCompleter<'a> {
    product: &'a Product,
    reference: &'a Independent,
    plan: Plan,
    /// Made when it is first needed, since that may tune a sampler.
    backend: OnceLock<Box<dyn Clampable>>,
    key: Key,
    is_exact_where_cheap: bool,
}

impl<'a> RowCompleter<'a> {
    pub(crate) fn new(product: &'a Product, reference: &'a Independent, seed: u64) -> Result<Self> {
        Ok(Self {
            product,
            reference,
            plan: Plan::new(product, Needs::default())?,
            backend: OnceLock::new(),
            key: Purpose::Completion.key(seed),
            is_exact_where_cheap: true,
        })
    }

    #[cfg(test)]
    pub(crate) fn without_exact_sums(self) -> Self {
        Self { is_exact_where_cheap: false, ..self }
    }

    fn sum<'b>(&'b self, given: &'b [f32]) -> Option<Exact<'b>> {
        self.is_exact_where_cheap.then(|| Exact::row(self.product, given)).flatten()
    }

    /// `copies` independent completions of each row, one row's after another. `keys` has a key for each row.
    pub(crate) fn draws(
        &self,
        data: &Dataset,
        rows: &[(usize, Key)],
        copies: usize,
        mut report: impl FnMut() -> Result<()>,
    ) -> Result<Array2<f32>> {
        let exact = rows.par_iter().map(|&(row, key)| {
            let given = data.slots(&[row]);
            if !data.has_gap(row) {
                return Some(given.select(Axis(0), &vec![0; copies]));
            }
            let sum = self.sum(given.as_slice()?)?;
            Some(sum.draw(&mut Random::for_rows(key, 0, copies)))
        });
        let exact: Vec<Option<Array2<f32>>> = exact.collect();
        let open = rows.iter().zip(&exact).filter(|(_, draws)| draws.is_none()).map(|(&row, _)| row);
        let (mut backend, _) = self.anneal(data, open, copies, &mut report)?;
        backend.sweep(SETTLING_STEPS, self.key.at(2));
        let annealed = backend.chains();
        let mut annealed = annealed.axis_chunks_iter(Axis(0), copies);
        let mut all = Array2::zeros((rows.len() * copies, data.layout().slots()));
        for (index, exact) in exact.iter().enumerate() {
            let draws =
                exact.as_ref().map(|draws| draws.view()).or_else(|| annealed.next()).expect("chains for each open row");
            all.slice_mut(s![index * copies..(index + 1) * copies, ..]).assign(&draws);
        }
        report().map(|()| all)
    }

    /// The rows, each completed by one draw. A row named twice gets two independent ones.
    pub(crate) fn completed(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Dataset> {
        let keyed: Vec<_> = rows.iter().zip(0..).map(|(&row, index)| (row, self.key.at(3).at(index))).collect();
        let draws = match rows.iter().any(|&row| data.has_gap(row)) {
            true => self.draws(data, &keyed, 1, || context.progress(STAGE, 0, rows.len()))?,
            false => data.slots(rows),
        };
        Ok(Dataset::from_slots(data.layout(), &draws))
    }

    /// For each row, `exact` if its completions can be listed, and otherwise the mean of `observe` over its chains.
    fn average(
        &self,
        data: &Dataset,
        rows: &[usize],
        exact: impl Fn(&Exact<'_>, Key) -> Vec<f32> + Sync,
        observe: impl Fn(&dyn Clampable) -> Array2<f32>,
        context: &mut Context<'_>,
    ) -> Result<Vec<Vec<f32>>> {
        let (copies, mut all) =
            (((ROW_AVERAGING_STEP_WORK / self.product.row_work()) as usize).clamp(4, 64), Vec::new());
        for chunk in rows.chunks(CHAINS_AT_ONCE / copies) {
            let keyed: Vec<_> = chunk.iter().map(|&row| (row, content_key(data, row, self.key))).collect();
            let known =
                keyed.par_iter().map(|&(row, key)| Some(exact(&self.sum(data.slots(&[row]).as_slice()?)?, key)));
            let known: Vec<Option<Vec<f32>>> = known.collect();
            let open = keyed.iter().zip(&known).filter(|(_, mean)| mean.is_none()).map(|(&row, _)| row);
            let mut report = || context.progress(STAGE, all.len(), rows.len());
            let (mut backend, _) = self.anneal(data, open, copies, &mut report)?;
            backend.sweep(SETTLING_STEPS, self.key.at(2));
            let mut totals = observe(&*backend);
            for step in 1..AVERAGED_STEPS {
                report()?;
                backend.sweep(1, self.key.at(4).at(step as u64));
                totals += &observe(&*backend);
            }
            let means = totals
                .axis_chunks_iter(Axis(0), copies)
                .map(|own| own.sum_axis(Axis(0)) / (copies * AVERAGED_STEPS) as f32);
            let mut means = means.map(|mean| mean.to_vec());
            all.extend(known.into_iter().filter_map(|mean| mean.or_else(|| means.next())));
        }
        Ok(all)
    }

    /// Anneals `copies` clamped chains for each row up to the product.
    fn anneal(
        &self,
        data: &Dataset,
        rows: impl Iterator<Item = (usize, Key)>,
        copies: usize,
        mut report: impl FnMut() -> Result<()>,
    ) -> Result<(Box<dyn Clampable>, Vec<f64>)> {
        let chains = rows.flat_map(|(row, key)| (0..copies as u64).map(move |copy| (row, key.at(copy).bits())));
        let (rows, ids): (Vec<usize>, Vec<u64>) = chains.unzip();
        let mut backend = self.backend.get_or_init(|| self.plan.clampable(self.product, self.reference)).duplicate();
        backend.clamp_chains(&data.slots(&rows), &ids, self.key.at(0));
        let rungs = if rows.is_empty() { 0 } else { RUNGS };
        let log_weights = anneal_chains(
            &mut *backend,
            rows.len(),
            Ladder::even(rungs).steps(Direction::Forward, self.key.at(1)),
            |_| report(),
        )?;
        Ok((backend, log_weights))
    }
}

impl Completer for RowCompleter<'_> {
    fn log_marginals(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<(Vec<f64>, usize)> {
        let (mut all, mut estimated) = (Vec::new(), 0);
        for chunk in rows.chunks(CHAINS_AT_ONCE / CHAINS_FOR_A_MARGINAL) {
            let slots = data.slots(chunk);
            let given: Vec<&[f32]> = row_slices(&slots).collect();
            let exact: Vec<_> = given.par_iter().map(|given| Some(self.sum(given)?.log_sum())).collect();
            let open: Vec<usize> =
                chunk.iter().zip(&exact).filter(|(_, sum)| sum.is_none()).map(|(&row, _)| row).collect();
            let ids = open.iter().map(|&row| (row, content_key(data, row, self.key)));
            let (_, log_weights) =
                self.anneal(data, ids, CHAINS_FOR_A_MARGINAL, || context.progress(STAGE, all.len(), rows.len()))?;
            let mut log_weights = log_weights.chunks(CHAINS_FOR_A_MARGINAL);
            all.extend(exact.into_iter().zip(given).map(|(exact, given)| {
                exact.unwrap_or_else(|| {
                    let own = log_weights.next().expect("chains for each open row");
                    log_sum_at_beta_zero(self.product, self.reference, Some(given)) + log_mean_weight(own).value
                })
            }));
            estimated += open.len();
            context.progress(STAGE, all.len(), rows.len())?;
        }
        Ok((all, estimated))
    }

    fn means(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>> {
        self.average(data, rows, |sum, _| sum.means(self.product), |backend| backend.chains(), context)
    }

    fn features(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>> {
        let exact = |sum: &Exact<'_>, key: Key| {
            let draws = sum.draw(&mut Random::for_rows(key, 0, EXACT_DRAWS));
            (self.product.features(&draws).sum_axis(Axis(0)) / EXACT_DRAWS as f32).to_vec()
        };
        self.average(data, rows, exact, |backend| backend.features(), context)
    }

    fn completions(&self, data: &Dataset, rows: &[(usize, Key)], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>> {
        let mut all = Vec::new();
        for chunk in rows.chunks(self.product.rows_at_once()) {
            let draws = self.draws(data, chunk, 1, || context.progress("sampling", all.len(), rows.len()))?;
            all.extend(row_slices(&draws).map(<[f32]>::to_vec));
        }
        Ok(all)
    }
}
