//! New rows from a model, and reconstructions of given ones.

use ndarray::s;

use super::{exact_samples, mixing};
use crate::{
    backend::{Backend, Precision},
    data::{Cell, Decoder, Soft, Table, Words},
    error::{Error, Result},
    host::{Context, Device},
    model::{Member, Model},
    options::options,
    partition::{Direction, Ladder, walk},
    plan::{Needs, Plan},
    random::{Key, Purpose, Random},
    sampler::Sampler,
};

const DEFAULT_STEPS: usize = 2000;
const DEFAULT_SWEEPS_OF_LINES: usize = 200;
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
        /// The arithmetic of an RBM's chains.
        precision: Precision,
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
            let (seed, mut decoder) = (context.chosen_seed(), Decoder::new(&self.schema, "the samples"));
            let Some(classifier) = &self.classifier else {
                self.members[0].sample(count, options, Purpose::Sample.key(seed), &mut decoder, context)?;
                return Ok(decoder.finish());
            };
            let mut random = Random::new(Purpose::Classes.key(seed));
            let shares: Vec<f32> = self.members.iter().map(|member| member.share as f32).collect();
            let mut classes: Vec<usize> = (0..count).map(|_| random.choose(&shares)).collect();
            classes.sort_unstable();
            for own in classes.chunk_by(usize::eq) {
                let key = Purpose::Sample.key(seed).at(own[0] as u64);
                self.members[own[0]].sample(own.len(), options, key, &mut decoder, context)?;
            }
            let labels = Words::spelling(classes.iter().map(|&class| Cell::Text(&classifier.labels[class])));
            let samples = Table { labels: vec![(self.schema.label_name().into(), labels)], ..decoder.finish() };
            Ok(samples.select_rows(&random.permutation(count)))
        })
    }

    /// Each row after a few steps of a chain that starts at it: the reconstructions of contrastive divergence.
    pub fn reconstruct(&self, table: &Table, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (seed, steps) = (context.chosen_seed(), options.steps.unwrap_or(1));
            let (table, data) = self.read_rows(table, Soft::Draw, context)?;
            let classes = self.route(&data, &(0..data.len()).collect::<Vec<_>>(), None, context)?;
            let mut decoder = Decoder::new(&self.schema, "the reconstructions");
            for (member, own) in self.members.iter().zip(&classes) {
                let needs = Needs {
                    sampler: options.sampler,
                    precision: options.precision,
                    data: Some(&data),
                    ..Needs::default()
                };
                let plan = Plan::new(&member.product, needs)?.on(options.device, context)?;
                plan.require_hope(|| member.product.clone())?;
                let mut backend = plan.backend(&member.product, &member.reference_for(&data));
                for rows in own.chunks(member.product.rows_at_once()) {
                    let key = Purpose::Sample.key(seed).at(rows[0] as u64);
                    backend.set_chains(&data, rows, key.at(0));
                    sweep_watched(&mut *backend, steps, key.at(1), |_| {
                        context.progress("sampling", rows[0], data.len())
                    })?;
                    decoder.push(&backend.chains())?;
                }
            }
            let mut places = vec![0; data.len()];
            classes.iter().flatten().zip(0..).for_each(|(&row, place)| places[row] = place);
            let rows = Table { origins: Default::default(), ..decoder.finish().select_rows(&places) };
            self.schema.carry_over(&table, rows)
        })
    }
}

impl Member {
    fn sample(
        &self,
        count: usize,
        options: &SampleOptions,
        key: Key,
        decoder: &mut Decoder<'_>,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let needs = Needs { sampler: options.sampler, precision: options.precision, ..Needs::default() };
        let plan = Plan::new(&self.product, needs)?.on(options.device, context)?;
        if plan.sampler() == Sampler::Agreement {
            return exact_samples::by_agreement(&self.product, count, key, decoder, context);
        }
        let may_be_exact = options.steps.is_none() && options.sampler.is_none();
        if !(may_be_exact && exact_samples::by_sums(&self.product, count, key, decoder, context)?) {
            return self.run_chains(&plan, count, options, key, decoder, context);
        }
        if plan.is_accelerated() {
            context.note("the samples are exact and need no chains, so the GPU is not used");
        }
        Ok(())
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
        let (reference, layout) =
            (self.reference.clone().unwrap_or_else(|| self.product.base().clone()), self.product.layout());
        let steps = options.steps.unwrap_or(if layout.is_lines() { DEFAULT_SWEEPS_OF_LINES } else { DEFAULT_STEPS });
        let (mut backend, at_once, rungs) =
            (plan.backend(&self.product, &reference), self.product.rows_at_once(), steps / 2);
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
            let [earlier, later] = [&halfway, &rows].map(|rows| mixing::as_slots(rows, layout));
            if first == 0 && mixing::remember(&earlier, &later) {
                context.warn(format!(
                    "the chains did not mix in {steps} steps, so the samples may hold the model's modes in the wrong \
                     shares; try more --steps"
                ));
            } else if first == 0
                && self.reference.is_some()
                && !layout.is_lines()
                && mixing::stray(&rows, layout, &reference)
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
