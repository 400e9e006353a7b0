//! Whether a model is any good, and what it learned. Each file here makes the numbers for one figure, and `page` draws them.

mod autocorrelation;
mod components;
mod experts;
mod moments;
mod neighbors;
#[cfg(feature = "html")]
mod page;
mod pictures;
mod rows;
mod spread;
mod surprises;
pub(crate) mod verdict;

use serde::Serialize;

use self::{
    autocorrelation::Autocorrelation,
    components::PrincipalComponents,
    experts::BankSummary,
    moments::MomentComparison,
    neighbors::Neighbors,
    pictures::Pictures,
    rows::{ComparisonSets, SlotRows},
    spread::Spread,
    surprises::Surprises,
    verdict::{Finding, Verdict},
};
use crate::{
    data::{
        dataset::Dataset,
        ingest::{
            encode::{encode_rows, encode_table, encode_weighted_rows},
            grey::GreyValues,
            weights::weighted_rows,
        },
        table::Table,
    },
    engine::{
        context::Context,
        inference::LogZOptions,
        plan::{Plan, needs::Needs},
    },
    model::{CurvePoint, Model},
    support::{
        budgets::REPORT_SAMPLES_STEP_WORK,
        error::{Error, Result},
        options::options,
        random::{Purpose, Random},
    },
    task::{describe::Description, evaluate::Evaluation, sample::SampleOptions},
};

/// Unless their number is given, samples are at least this many, and at most this many, as their budget allows.
const USUAL_SAMPLES: [usize; 2] = [1000, 20_000];
/// The share of `sample`'s work that chains may take to mix.
const PATIENCE: f64 = 0.35;
/// No set of rows is held with more slots than this, or with fewer rows because of it.
const MOST_SLOTS: usize = 1 << 24;
const ROWS_ALWAYS_HELD: usize = 200;

options! {
    /// What goes into a report.
    pub struct ReportOptions {
        /// The model's training rows, if the report is on others. Samples are then checked for copies of these.
        train: Table,
        /// How many samples to compare with the rows: by default from 1,000 to 20,000, by their cost.
        samples: usize,
        /// The steps of each sample's chain: by default as many as are seen to be needed, within about half a minute.
        steps: usize,
        /// The height and width of a picture, if rows are pictures and their file does not say so.
        image_shape: [usize; 2],
        /// How to find log Z.
        log_z: LogZOptions,
    }
}

/// A verdict on a model, with the evidence. Serialised, it also holds the numbers behind every figure.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The worst of the findings.
    pub verdict: Verdict,
    /// What is wrong, gravest first.
    pub findings: Vec<Finding>,
    /// The likelihood of the rows.
    pub evaluation: Evaluation,
    /// What the rows are called.
    data: String,
    model: Description,
    samples: usize,
    learning_curve: Vec<CurvePoint>,
    experts: Vec<BankSummary>,
    pictures: Option<Pictures>,
    /// None with too few complete rows.
    comparison: Option<Comparison>,
    mixing: Autocorrelation,
    surprises: Surprises,
}

/// Rows against samples.
#[derive(Clone, Debug, Serialize)]
struct Comparison {
    /// In each half of the rows, and of the samples that are set against them.
    rows_each: usize,
    moments: MomentComparison,
    components: PrincipalComponents,
    activity: Option<Spread>,
    tails: Option<Spread>,
    neighbors: Neighbors,
}

impl Model {
    /// Checks the model against a table's rows, which are best held out from its training.
    pub fn report(&self, table: &Table, options: &ReportOptions, context: &mut Context<'_>) -> Result<Report> {
        context.run(|context| {
            let (seed, rows) = (context.chosen_seed(), weighted_rows(&self.schema, table)?);
            let data = encode_weighted_rows(&rows, &self.schema, GreyValues::Draw, seed)?;
            let training = options
                .train
                .as_ref()
                .map(|rows| encode_table(rows, &self.schema, GreyValues::Draw, seed))
                .transpose()?;
            let (count, shape) =
                (self.sample_count(&data, options)?, pictures::shape(&self.schema, &data, options.image_shape)?);
            self.warn_of_scale(table, context);

            let log_z = options.log_z.clone().unwrap_or_default();
            let found = self.likelihoods(&data, &log_z, context)?;
            let (surprises, doubt) =
                (Surprises::new(&self.schema, &rows, &data, &found.rows, shape.is_some())?, found.doubt.clone());
            let evaluation = context.silenced(|context| self.summarize(&data, found, context))?;

            let sampling = SampleOptions::new().steps(options.steps).device(log_z.device).precision(log_z.precision);
            let sampling = SampleOptions { patience: Some(PATIENCE / self.members.len() as f64), ..sampling };
            let (drawn, is_unmixed) = context.silenced(|context| self.draw(count, &sampling, context))?;
            let samples = encode_rows(&drawn, &self.schema, GreyValues::Draw, seed)?;

            let mut report = Report {
                verdict: Verdict::Good,
                findings: Vec::new(),
                evaluation,
                data: table.source.clone(),
                model: self.describe(),
                samples: count,
                learning_curve: self.curve.clone(),
                experts: experts::banks(self, &data, shape),
                pictures: shape.map(|shape| Pictures::new(shape, &data, &samples)),
                comparison: self.compare(&data, &samples, training.as_ref(), context)?,
                mixing: Autocorrelation::new(self, &data, is_unmixed, context)?,
                surprises,
            };
            report.findings = verdict::findings(&report, doubt);
            report.verdict = report.findings.first().map_or(Verdict::Good, |finding| finding.fault.verdict());
            Ok(report)
        })
    }

    fn sample_count(&self, data: &Dataset, options: &ReportOptions) -> Result<usize> {
        let (product, room) = (&self.members[0].product, (MOST_SLOTS / rows::width(data)).max(ROWS_ALWAYS_HELD));
        let affordable = (REPORT_SAMPLES_STEP_WORK / Plan::new(product, Needs::default())?.step_work(product)) as usize;
        match options.samples {
            Some(count) if (100..=4 * room).contains(&count) => Ok(count),
            Some(_) => {
                Err(Error::options(format_args!("--samples must be from 100 to {} for rows this wide", 4 * room)))
            }
            None => Ok(affordable.min(data.len() / 2).clamp(USUAL_SAMPLES[0], USUAL_SAMPLES[1]).min(room)),
        }
    }

    fn compare(
        &self,
        data: &Dataset,
        samples: &Dataset,
        training: Option<&Dataset>,
        context: &mut Context<'_>,
    ) -> Result<Option<Comparison>> {
        let (whole, weights) = self.some_whole_rows(data, 2 * samples.len(), context)?;
        let (all, drawn) =
            (SlotRows::of(&whole, 0..whole.len()).weighted(weights), SlotRows::of(samples, 0..samples.len()));
        let Some(sets) = ComparisonSets::new(&all, &drawn) else { return Ok(None) };
        let mut random = Random::new(Purpose::Report.key(context.chosen_seed()).at(1));
        let independent = SlotRows::independent(&self.reference_for(data), data, drawn.len(), &mut random);
        let compared = [&all, &drawn, &independent];
        Ok(Some(Comparison {
            rows_each: sets.first.len(),
            moments: MomentComparison::new(&sets, &mut random),
            components: PrincipalComponents::new(&all, &drawn, &mut random),
            activity: Spread::of_activity(data.layout(), compared),
            tails: Spread::of_tails(data.layout(), compared),
            neighbors: Neighbors::new(&all, &drawn, training.unwrap_or(data), training.is_some(), context)?,
        }))
    }
}

/// Four digits are all that a figure shows, and keep the JSON short.
fn short(value: impl Into<f64>) -> f64 {
    let value = value.into();
    format!("{value:.3e}").parse().unwrap_or(value)
}
