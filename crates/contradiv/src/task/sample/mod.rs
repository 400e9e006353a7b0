//! New rows from a model, and reconstructions of given ones.

pub(super) mod chains;
mod exact;
mod mixing;
pub(crate) mod options;

use contradiv_kernels::Key;

use self::{chains::sweep_with_progress, options::SampleOptions};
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
    model::{FittedProduct, Model, settings::sampler::Sampler},
    support::{
        error::{Error, Result},
        random::{Purpose, Random},
    },
    task::{classes::rows_by_class, rows::prepare_rows},
};

const MOST_CELLS: usize = 1 << 31;

impl Model {
    /// `count` new rows, in the columns and units of the training data.
    ///
    /// They are exact if log Z is and neither steps nor a sampler is set. Otherwise each ends a chain of its own,
    /// which spends half of its steps annealing from the independent model. The observer is warned if the chains
    /// cannot be shown to hold the model's modes in the right shares.
    pub fn sample(&self, count: usize, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| Ok(draw_samples(self, count, options, context)?.0))
    }

    /// Each row after a few steps of a chain that starts at it: the reconstructions of contrastive divergence.
    pub fn reconstruct(&self, table: &Table, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (seed, steps) = (context.chosen_seed(), options.steps.unwrap_or(1));
            let (table, data) = prepare_rows(self, table, GreyValues::Draw, context)?;
            let classes = rows_by_class(self, &data, &(0..data.len()).collect::<Vec<_>>(), None, context)?;
            let mut decoder = Decoder::new(&self.schema, "the reconstructions");
            for (fitted, own) in self.products.iter().zip(&classes) {
                let needs = Needs {
                    sampler: options.sampler,
                    precision: options.precision,
                    data: Some(&data),
                    ..Needs::default()
                };
                let plan = Plan::new(&fitted.product, needs)?.on(options.device, context)?;
                plan.require_feasible(|| fitted.product.clone())?;
                let mut backend = plan.backend(&fitted.product, &fitted.reference_for(&data));
                for rows in own.chunks(fitted.product.rows_at_once()) {
                    let key = Purpose::Sample.key(seed).at(rows[0] as u64);
                    backend.set_chains(&data, rows, key.at(0));
                    sweep_with_progress(&mut *backend, steps, key.at(1), |_| {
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

/// The samples, and whether their chains were seen not to mix.
pub(super) fn draw_samples(
    model: &Model,
    count: usize,
    options: &SampleOptions,
    context: &mut Context<'_>,
) -> Result<(Table, bool)> {
    let most = MOST_CELLS / model.schema.columns.len();
    if !(1..=most).contains(&count) {
        return Err(Error::options(format_args!("the number of samples must be from 1 to {most}")));
    }
    let (seed, mut decoder) = (context.chosen_seed(), Decoder::new(&model.schema, "the samples"));
    let Some(classifier) = &model.classifier else {
        let is_unmixed =
            sample_product(&model.products[0], count, options, Purpose::Sample.key(seed), &mut decoder, context)?;
        return Ok((decoder.finish(), is_unmixed));
    };
    let (mut random, mut is_unmixed) = (Random::new(Purpose::Classes.key(seed)), false);
    let shares: Vec<f32> = model.products.iter().map(|fitted| fitted.share as f32).collect();
    let mut classes: Vec<usize> = (0..count).map(|_| random.choose(&shares)).collect();
    classes.sort_unstable();
    for own in classes.chunk_by(usize::eq) {
        let key = Purpose::Sample.key(seed).at(own[0] as u64);
        is_unmixed |= sample_product(&model.products[own[0]], own.len(), options, key, &mut decoder, context)?;
    }
    let labels = TextColumn::from_cells(classes.iter().map(|&class| Cell::Text(&classifier.labels[class])));
    let samples = Table { keys: vec![(model.schema.label_name().into(), labels)], ..decoder.finish() };
    Ok((samples.select_rows(&random.permutation(count)), is_unmixed))
}

/// Returns whether chains were seen not to mix.
fn sample_product(
    fitted: &FittedProduct,
    count: usize,
    options: &SampleOptions,
    key: Key,
    decoder: &mut Decoder<'_>,
    context: &mut Context<'_>,
) -> Result<bool> {
    let needs = Needs { sampler: options.sampler, precision: options.precision, ..Needs::default() };
    let plan = Plan::new(&fitted.product, needs)?.on(options.device, context)?;
    if plan.sampler() == Sampler::Agreement {
        return exact::by_agreement(&fitted.product, count, key, decoder, context).map(|()| false);
    }
    let may_be_exact = options.steps.is_none() && options.sampler.is_none();
    if !(may_be_exact && exact::by_sums(&fitted.product, count, key, decoder, context)?) {
        return chains::draw_mixed(fitted, &plan, count, options, key, decoder, context);
    }
    if plan.is_accelerated() {
        context.note("the samples are exact and need no chains, so the GPU is not used");
    }
    Ok(false)
}
