//! `contradiv features`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Model, Result};

use crate::{
    arguments::{Output, Reading, check_output},
    outcome::Outcome,
};

#[derive(Args)]
pub(crate) struct Features {
    /// A model, or a checkpoint
    model: PathBuf,
    /// The rows to describe
    data: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

impl Features {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        check_output(&self.output.path, [&self.model, &self.data])?;
        let model = Model::load(&self.model)?;
        self.output.write(&model.features(&self.reading.read(&self.data, context)?, context)?)
    }
}
