//! `contradiv export` and `contradiv import`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{
    ColumnOptions, Context, Model, Result,
    io::{self, Format},
};
use serde_json::json;

use crate::{
    arguments::{Columns, Output, Reading, bad_call, check_output},
    outcome::Outcome,
};

#[derive(Args)]
#[command(mut_arg("path", |path| path.help("FILE.npz for the arrays, or FILE.png for a mosaic of the filters")))]
#[command(mut_arg("output_format", |format| format.help("npz or png, whatever the name says")))]
pub(crate) struct Export {
    /// A model, or a checkpoint
    model: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Export {
    pub(super) fn run(self) -> Result<Outcome> {
        let path = &self.output.path;
        check_output(path, [&self.model])?;
        let model = Model::load(&self.model)?;
        match self.output.output_format.or(Format::of_path(path)) {
            Some(Format::Png) => self.output.write(&model.filters()?),
            Some(Format::Npz) => {
                io::export(path, &model)?;
                let names: Vec<String> = model.arrays().into_iter().map(|(name, _)| name).collect();
                let text = format!("wrote {} ({})", path.display(), names.join(", "));
                Ok(Outcome::new(text, json!({"output": path.to_string_lossy(), "arrays": names})))
            }
            _ => {
                Err(bad_call(format_args!("{}: end the name in .npz for arrays, or .png for filters", path.display())))
            }
        }
    }
}

#[derive(Args)]
pub(crate) struct Import {
    /// An NPZ file of components_, intercept_visible_ and intercept_hidden_
    #[arg(value_name = "FILE")]
    arrays: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The RBM's training rows, for the base rates from which annealing starts
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Reading,
}

impl Import {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        check_output(&self.output, self.data.iter().chain([&self.arrays]))?;
        if self.data.is_none() && self.columns.options() != ColumnOptions::new() {
            return Err(bad_call("the options for columns describe the training rows; name those with --data"));
        }
        let mut model = io::import(&self.arrays)?;
        if let Some(path) = &self.data {
            model = model.with_training_data(&self.reading.read(path, context)?, &self.columns.options(), context)?;
        }
        model.save(&self.output)?;
        let description = model.describe();
        let text = format!("wrote {} ({} columns)", self.output.display(), description.summary);
        let (model, columns) = (self.output.to_string_lossy(), description.columns.len());
        Ok(Outcome::new(text, json!({"model": model, "columns": columns, "experts": description.experts})))
    }
}
