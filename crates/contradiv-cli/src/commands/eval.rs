//! `contradiv eval`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Device, LogZMethod, LogZOptions, Model, Precision, Result};

use crate::{
    arguments::{Mpi, Reading},
    outcome::{Outcome, describe_evaluation},
};

#[derive(Args)]
pub(crate) struct Eval {
    /// A model, or a checkpoint
    model: PathBuf,
    /// The rows to score
    data: PathBuf,
    #[command(flatten)]
    pub(super) ranks: Mpi,
    #[command(flatten)]
    normalizing: Normalizing,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Finding log Z")]
pub(super) struct Normalizing {
    /// exact, quadrature or ais [default: exact if that takes seconds]
    #[arg(long, value_name = "METHOD")]
    log_z: Option<LogZMethod>,
    /// Annealing steps in each direction [default: chosen by a pilot run]
    #[arg(long, value_name = "N")]
    temperatures: Option<usize>,
    /// Annealing chains in each direction [default: 100]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Where the chains run: cpu or gpu [default: cpu]
    #[arg(long)]
    device: Option<Device>,
    /// auto lets an RBM's chains use fixed point where that is safe, and f32 does not [default: auto]
    #[arg(long)]
    precision: Option<Precision>,
}

impl Normalizing {
    pub(super) fn options(&self) -> LogZOptions {
        LogZOptions::new()
            .method(self.log_z)
            .temperatures(self.temperatures)
            .chains(self.chains)
            .device(self.device)
            .precision(self.precision)
    }
}

impl Eval {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        let model = Model::load(&self.model)?;
        let fit = model.evaluate(
            &self.reading.read_for(&model, &self.data, context)?,
            &self.normalizing.options(),
            context,
        )?;
        Ok(Outcome::new(describe_evaluation(&fit), fit))
    }
}
