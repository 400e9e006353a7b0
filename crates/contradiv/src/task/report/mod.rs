//! Whether a model is any good, and what it learned.
//!
//! Most files here make the numbers for one figure. `evidence` holds them all, `verdict` judges them and `page` draws them.

mod autocorrelation;
mod comparison;
mod components;
mod distributions;
mod evidence;
mod experts;
mod moments;
mod neighbors;
#[cfg(feature = "html")]
mod page;
mod pictures;
mod rounding;
mod row_scores;
mod rows;
pub(crate) mod verdict;

use serde::Serialize;

use self::{
    autocorrelation::Autocorrelation,
    comparison::Comparison,
    evidence::Evidence,
    pictures::Pictures,
    row_scores::RowScores,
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
        inference::log_z::LogZOptions,
        plan::{Plan, needs::Needs},
    },
    model::Model,
    support::{
        budgets::REPORT_SAMPLES_STEP_WORK,
        error::{Error, Result},
        message::{Message, message},
        options::options,
    },
    task::{
        evaluate::{Evaluation, summarize},
        likelihood::likelihoods,
        rows::warn_of_scale,
        sample::{draw_samples, options::SampleOptions},
    },
};

/// The fewest and most samples, unless their number is given.
const USUAL_SAMPLES: [usize; 2] = [1000, 20_000];
/// The share of `sample`'s work that chains may take to mix.
const SAMPLING_WORK_SHARE: f64 = 0.35;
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
    #[serde(flatten)]
    evidence: Evidence,
    /// The findings' messages, for a front end that spells options its own way.
    #[serde(skip)]
    pub(crate) finding_messages: Vec<Message>,
}

impl Report {
    /// The verdict, in a sentence or two.
    pub fn headline(&self) -> String {
        verdict::headline(self.verdict, &self.evaluation)
    }

    /// The report as a page that works offline. Each figure can be saved from it as SVG.
    #[cfg(feature = "html")]
    pub fn to_html(&self) -> String {
        page::render(self.verdict, &self.findings, &self.evaluation, &self.evidence)
    }

    /// Writes [`Self::to_html`]. A failure leaves any earlier file at `path` as it was.
    #[cfg(feature = "html")]
    pub fn save_html(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        crate::support::atomic_file::write_atomically(path.as_ref(), |file| file.write_all(self.to_html().as_bytes()))
    }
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
                (sample_count(self, &data, options)?, pictures::shape(&self.schema, &data, options.image_shape)?);
            warn_of_scale(self, table, context);

            let log_z = options.log_z.clone().unwrap_or_default();
            let found = likelihoods(self, &data, &log_z, context)?;
            let (row_scores, log_z_warning) = (
                RowScores::new(&self.schema, &rows, &data, &found.rows, shape.is_some())?,
                found.log_z_warning.clone(),
            );
            let evaluation = context.silenced(|context| summarize(self, &data, found, context))?;

            let sampling = SampleOptions::new().steps(options.steps).device(log_z.device).precision(log_z.precision);
            let sampling =
                SampleOptions { work_share: Some(SAMPLING_WORK_SHARE / self.products.len() as f64), ..sampling };
            let (drawn, is_unmixed) = context.silenced(|context| draw_samples(self, count, &sampling, context))?;
            let samples = encode_rows(&drawn, &self.schema, GreyValues::Draw, seed)?;

            let evidence = Evidence {
                data: table.source.clone(),
                model: self.describe(),
                samples: count,
                learning_curve: self.curve.clone(),
                experts: experts::banks(self, &data, shape),
                pictures: shape.map(|shape| Pictures::new(shape, &data, &samples)),
                comparison: Comparison::new(self, &data, &samples, training.as_ref(), context)?,
                mixing: Autocorrelation::new(self, &data, is_unmixed, context)?,
                row_scores,
            };
            let faults = verdict::findings(&evaluation, &evidence, log_z_warning).into_iter();
            let (findings, finding_messages): (Vec<_>, _) =
                faults.map(|(fault, message)| (Finding { fault, message: message.with_flags() }, message)).unzip();
            let verdict = findings.first().map_or(Verdict::Good, |finding| finding.fault.verdict());
            Ok(Report { verdict, findings, evaluation, evidence, finding_messages })
        })
    }
}

fn sample_count(model: &Model, data: &Dataset, options: &ReportOptions) -> Result<usize> {
    let (product, room) = (&model.products[0].product, (MOST_SLOTS / rows::width(data)).max(ROWS_ALWAYS_HELD));
    let affordable = (REPORT_SAMPLES_STEP_WORK / Plan::new(product, Needs::default())?.step_work(product)) as usize;
    let most = 4 * room;
    match options.samples {
        Some(count) if (100..=most).contains(&count) => Ok(count),
        Some(_) => Err(Error::options(message!("{} must be from 100 to {most} for rows this wide", [Samples]))),
        None => Ok(affordable.min(data.len() / 2).clamp(USUAL_SAMPLES[0], USUAL_SAMPLES[1]).min(room)),
    }
}
