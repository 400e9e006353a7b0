//! New rows from a model, and reconstructions of given ones.

use ndarray::s;

use super::mixing;
use crate::{
    backend::Backend,
    data::{Decoder, Soft, Table},
    error::{Error, Result},
    exact::Exact,
    host::{Context, Device},
    model::Model,
    options::options,
    partition::{Direction, Ladder, walk},
    plan::{Needs, Plan},
    random::{Key, Purpose, Random},
    sampler::Sampler,
};

const DEFAULT_STEPS: usize = 2000;
/// Mixing cannot be judged from fewer chains, so this many run even for a single sample.
const FEWEST_CHAINS: usize = 64;
const MOST_CELLS: usize = 1 << 31;

options! {
    /// How to sample.
    pub struct SampleOptions {
        /// The steps of each chain: by default 2,000 for a fresh one, and 1 for a reconstruction.
        steps: usize,
        /// How chains move.
        sampler: Sampler,
        /// Where they run: on the CPU by default.
        device: Device,
    }
}

impl Model {
    /// `count` new rows, in the columns and units of the training data.
    ///
    /// They are exact if log Z is and neither steps nor a sampler is set. Otherwise each ends a chain of its own,
    /// which spends half of its steps annealing from the independent model. The observer is warned if the chains
    /// still remember at the end where they were halfway, or end far from the training data's means.
    pub fn sample(&self, count: usize, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        let most = MOST_CELLS / self.schema.columns.len();
        if !(1..=most).contains(&count) {
            return Err(Error::options(format_args!("the number of samples must be from 1 to {most}")));
        }
        context.run(|context| {
            let needs = Needs { sampler: options.sampler, ..Needs::default() };
            let plan = Plan::new(&self.product, needs)?.on(options.device, context)?;
            let mut decoder = Decoder::new(&self.schema, "the samples");
            let (key, at_once) = (Purpose::Sample.key(context.chosen_seed()), self.rows_at_once());
            match (options.steps.is_none() && options.sampler.is_none()).then(|| Exact::whole(&self.product)).flatten()
            {
                Some(sum) => {
                    if plan.is_accelerated() {
                        context.note("the samples are exact and need no chains, so the GPU is not used");
                    }
                    let sampler = sum.sampler();
                    for first in (0..count).step_by(at_once) {
                        context.progress("sampling", first, count)?;
                        decoder.push(&sampler(&mut Random::for_rows(key, first, at_once.min(count - first))))?;
                    }
                }
                None => self.run_chains(&plan, count, options, key, &mut decoder, context)?,
            }
            Ok(decoder.finish())
        })
    }

    fn run_chains(
        &self,
        plan: &Plan,
        count: usize,
        options: &SampleOptions,
        key: Key,
        decoder: &mut Decoder<'_>,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let reference = self.reference.clone().unwrap_or_else(|| self.product.base().clone());

        let (mut backend, steps) = (plan.backend(&self.product, &reference), options.steps.unwrap_or(DEFAULT_STEPS));
        let (at_once, rungs) = (self.rows_at_once(), steps / 2);
        for first in (0..count).step_by(at_once) {
            let (wanted, key) = (at_once.min(count - first), key.at(first as u64));
            let chains = if first == 0 { wanted.max(FEWEST_CHAINS) } else { wanted };
            let mut report = |step: usize| {
                context.progress(
                    "sampling",
                    first.saturating_mul(steps).saturating_add(wanted * step),
                    count.saturating_mul(steps),
                )
            };
            backend.draw_chains(chains, key.at(0));
            walk(&mut *backend, chains, Ladder::even(rungs).rises(Direction::Up, key.at(1)), &mut report)?;
            let halfway = backend.chains();
            sweep_watched(&mut *backend, steps - rungs, key.at(2), |done| report(rungs + done))?;
            let rows = backend.chains();
            if first == 0 && mixing::remember(&halfway, &rows) {
                context.warn(format!(
                    "the chains did not mix in {steps} steps, so the samples may hold the model's modes in the wrong \
                     shares; try more --steps"
                ));
            } else if first == 0 && self.reference.is_some() && mixing::stray(&rows, self.product.layout(), &reference)
            {
                context.warn(
                    "the samples' column means are far from the training data's, so either the chains did not mix \
                     and missed a mode, or the model fits badly; try more --steps, and check the model with `eval`",
                );
            }
            decoder.push(&rows.slice(s![..wanted, ..]).to_owned())?;
        }
        Ok(())
    }

    /// Each row after a few steps of a chain that starts at it: the reconstructions of contrastive divergence.
    pub fn reconstruct(&self, table: &Table, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (seed, steps) = (context.chosen_seed(), options.steps.unwrap_or(1));
            let (table, data) = self.read_rows(table, Soft::Draw, context)?;
            let needs = Needs { sampler: options.sampler, data: Some(&data), ..Needs::default() };
            let plan = Plan::new(&self.product, needs)?.on(options.device, context)?;
            let (mut backend, mut decoder) = (
                plan.backend(&self.product, &self.reference_for(&data)),
                Decoder::new(&self.schema, "the reconstructions"),
            );
            for rows in (0..data.len()).collect::<Vec<_>>().chunks(self.rows_at_once()) {
                let key = Purpose::Sample.key(seed).at(rows[0] as u64);
                backend.set_chains(&data, rows, key.at(0));
                sweep_watched(&mut *backend, steps, key.at(1), |_| context.progress("sampling", rows[0], data.len()))?;
                decoder.push(&backend.chains())?;
            }
            self.schema.carry_over(&table, decoder.finish())
        })
    }
}

fn sweep_watched(
    backend: &mut dyn Backend,
    steps: usize,
    key: Key,
    mut report: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    const STEPS_BETWEEN_REPORTS: usize = 10;
    for done in (0..steps).step_by(STEPS_BETWEEN_REPORTS) {
        report(done)?;
        backend.sweep(STEPS_BETWEEN_REPORTS.min(steps - done), key.at(done as u64));
    }
    Ok(())
}
