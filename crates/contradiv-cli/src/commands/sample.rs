//! `contradiv sample`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Device, Model, Precision, Result, SampleOptions, Sampler};

use crate::{
    arguments::{Output, Reading},
    outcome::Outcome,
};

const DEFAULT_COUNT: usize = 100;

#[derive(Args)]
pub(crate) struct Sample {
    /// A model, or a checkpoint
    model: PathBuf,
    /// How many rows to draw [default: 100]; with --given, how many for each row [default: 1]; with --from, how
    /// many of the first rows to take [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,
    /// Keep the filled cells of each row of this file, and draw the rest
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "steps", "sampler", "device", "precision"])]
    given: Option<PathBuf>,
    /// Start a chain at each row of this file, for the reconstructions of contrastive divergence
    #[arg(long, value_name = "DATA")]
    from: Option<PathBuf>,
    /// Steps of each chain [default: as many as they need, or exact samples from a small model; 1 with --from]
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// gibbs, hmc, metropolis or agreement
    #[arg(long)]
    sampler: Option<Sampler>,
    /// Where the chains run: cpu or gpu [default: cpu]
    #[arg(long)]
    device: Option<Device>,
    /// auto lets an RBM's chains use fixed point where that is safe, and f32 does not [default: auto]
    #[arg(long)]
    precision: Option<Precision>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

impl Sample {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        self.output.check(self.from.iter().chain(&self.given).chain([&self.model]))?;
        let (model, options) = (
            Model::load(&self.model)?,
            SampleOptions::new().steps(self.steps).sampler(self.sampler).device(self.device).precision(self.precision),
        );
        if let Some(given) = &self.given {
            let table = self.reading.read_for(&model, given, context)?;
            return self.output.write(&model.sample_given(&table, self.count.unwrap_or(1), context)?);
        }
        let Some(from) = &self.from else {
            return self.output.write(&model.sample(self.count.unwrap_or(DEFAULT_COUNT), &options, context)?);
        };
        let mut table = self.reading.read_for(&model, from, context)?;
        if let Some(count) = self.count.filter(|&count| count < table.height()) {
            table = table.select_rows(&(0..count).collect::<Vec<_>>());
        }
        self.output.write(&model.reconstruct(&table, &options, context)?)
    }
}
