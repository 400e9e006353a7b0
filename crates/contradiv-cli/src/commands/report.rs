//! `contradiv report`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Model, ReportOptions, Result};
use serde_json::json;

use super::eval::Normalizing;
use crate::{
    arguments::{Reading, check_output, image_shape},
    outcome::{Outcome, describe_evaluation},
};

#[derive(Args)]
pub(crate) struct Report {
    /// A model, or a checkpoint
    model: PathBuf,
    /// The rows to check it against, best held out from its training
    data: PathBuf,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// The model's training rows, to check the samples for copies of them
    #[arg(long, value_name = "FILE")]
    train: Option<PathBuf>,
    /// How many samples to compare with the rows [default: 1000 to 20000, by their cost]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// The steps of each sample's chain [default: as many as are seen to be needed]
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// The shape of a row that is a picture [default: found from the data]
    #[arg(long, value_name = "HEIGHTxWIDTH", value_parser = image_shape)]
    image_shape: Option<[usize; 2]>,
    #[command(flatten)]
    normalizing: Normalizing,
    #[command(flatten)]
    reading: Reading,
}

impl Report {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        check_output(&self.output, [&self.model, &self.data].into_iter().chain(&self.train))?;
        let model = Model::load(&self.model)?;
        let table = self.reading.read_for(&model, &self.data, context)?;
        let options = ReportOptions::new()
            .train(self.train.map(|path| self.reading.read_for(&model, &path, context)).transpose()?)
            .samples(self.samples)
            .steps(self.steps)
            .image_shape(self.image_shape)
            .log_z(self.normalizing.options());
        let report = model.report(&table, &options, context)?;
        report.save_html(&self.output)?;

        let findings = report.findings.iter().map(|finding| format!("\n- {}", finding.message)).collect::<String>();
        let (fit, path) = (describe_evaluation(&report.evaluation), self.output.to_string_lossy());
        let text = format!("{}{findings}\n\n{fit}\n\nwrote {path}", report.headline());
        Ok(Outcome::new(text, json!({"output": path})).and(report))
    }
}
