//! New rows from a model, and reconstructions of given ones.

use contradiv_kernels::Key;

use super::{exact_samples, fresh_chains, fresh_chains::sweep_watched};
use crate::{
    data::{
        ingest::{
            decode::{Decoder, carry_over},
            grey::GreyValues,
        },
        table::{Table, cell::Cell, text_column::TextColumn},
    },
    engine::{
        context::Context,
        plan::{Plan, needs::Needs},
    },
    model::{
        FittedProduct, Model,
        settings::{Device, Precision, Sampler},
    },
    support::{
        error::{Error, Result},
        options::options,
        random::{Purpose, Random},
    },
};

const MOST_CELLS: usize = 1 << 31;

options! {
    /// How to sample.
    pub struct SampleOptions {
        /// The steps of each chain: by default as many as a fresh one is seen to need, and 1 for a reconstruction.
        steps: usize,
        /// How chains move.
        sampler: Sampler,
        /// The arithmetic of an RBM's chains.
        precision: Precision,
        /// Where they run: on the CPU by default.
        device: Device,
    } and {
        patience: Option<f64>,
    }
}

impl Model {
    /// `count` new rows, in the columns and units of the training data.
    ///
    /// They are exact if log Z is and neither steps nor a sampler is set. Otherwise each ends a chain of its own,
    /// which spends half of its steps annealing from the independent model. The observer is warned if the chains
    /// cannot be shown to hold the model's modes in the right shares.
    pub fn sample(&self, count: usize, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| Ok(self.draw(count, options, context)?.0))
    }

    /// The samples, and whether their chains were seen not to mix.
    pub(crate) fn draw(
        &self,
        count: usize,
        options: &SampleOptions,
        context: &mut Context<'_>,
    ) -> Result<(Table, bool)> {
        let most = MOST_CELLS / self.schema.columns.len();
        if !(1..=most).contains(&count) {
            return Err(Error::options(format_args!("the number of samples must be from 1 to {most}")));
        }
        let (seed, mut decoder) = (context.chosen_seed(), Decoder::new(&self.schema, "the samples"));
        let Some(classifier) = &self.classifier else {
            let is_unmixed =
                self.members[0].sample(count, options, Purpose::Sample.key(seed), &mut decoder, context)?;
            return Ok((decoder.finish(), is_unmixed));
        };
        let (mut random, mut is_unmixed) = (Random::new(Purpose::Classes.key(seed)), false);
        let shares: Vec<f32> = self.members.iter().map(|member| member.share as f32).collect();
        let mut classes: Vec<usize> = (0..count).map(|_| random.choose(&shares)).collect();
        classes.sort_unstable();
        for own in classes.chunk_by(usize::eq) {
            let key = Purpose::Sample.key(seed).at(own[0] as u64);
            is_unmixed |= self.members[own[0]].sample(own.len(), options, key, &mut decoder, context)?;
        }
        let labels = TextColumn::from_cells(classes.iter().map(|&class| Cell::Text(&classifier.labels[class])));
        let samples = Table { keys: vec![(self.schema.label_name().into(), labels)], ..decoder.finish() };
        Ok((samples.select_rows(&random.permutation(count)), is_unmixed))
    }

    /// Each row after a few steps of a chain that starts at it: the reconstructions of contrastive divergence.
    pub fn reconstruct(&self, table: &Table, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (seed, steps) = (context.chosen_seed(), options.steps.unwrap_or(1));
            let (table, data) = self.read_rows(table, GreyValues::Draw, context)?;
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
                plan.require_feasible(|| member.product.clone())?;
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
            carry_over(&self.schema, &table, rows)
        })
    }
}

impl FittedProduct {
    /// Returns whether chains were seen not to mix.
    fn sample(
        &self,
        count: usize,
        options: &SampleOptions,
        key: Key,
        decoder: &mut Decoder<'_>,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let needs = Needs { sampler: options.sampler, precision: options.precision, ..Needs::default() };
        let plan = Plan::new(&self.product, needs)?.on(options.device, context)?;
        if plan.sampler() == Sampler::Agreement {
            return exact_samples::by_agreement(&self.product, count, key, decoder, context).map(|()| false);
        }
        let may_be_exact = options.steps.is_none() && options.sampler.is_none();
        if !(may_be_exact && exact_samples::by_sums(&self.product, count, key, decoder, context)?) {
            return fresh_chains::run(self, &plan, count, options, key, decoder, context);
        }
        if plan.is_accelerated() {
            context.note("the samples are exact and need no chains, so the GPU is not used");
        }
        Ok(false)
    }
}
