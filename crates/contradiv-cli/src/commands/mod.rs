//! The commands. Each turns its arguments into one call of the library, and the result into an [`Outcome`].

mod completions;
mod eval;
mod exchange;
mod info;
mod report;
mod rows;
mod sample;
mod split;
mod train;

use clap::Subcommand;
use contradiv::{Context, Model, Ranks, Result};

use crate::{demo::Demo, outcome::Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Train on built-in data, and write a model and pictures
    Demo(Demo),
    /// Divide a data file into training and test rows, without leaks
    Split(split::Split),
    /// Fit a product of experts to a data file
    Train(Box<train::Train>),
    /// The mean log-likelihood of a data file, and whether to trust it
    Eval(eval::Eval),
    /// One page that shows whether a model is any good, and what it learned
    Report(report::Report),
    /// Draw new rows from a model
    Sample(sample::Sample),
    /// Each row's log-probability
    Score(rows::Score),
    /// Fill the missing cells, and leave the others as they are
    Fill(rows::Rows),
    /// Each row's expected hidden states
    Features(rows::Rows),
    /// Each row's class, from a model that was trained with labels
    Predict(rows::Predict),
    /// The effective coupling between each pair of columns, and an alignment's contact scores
    Couplings(rows::Rows),
    /// A model's columns, experts and training history
    Info(info::Info),
    /// Write a model's parameters as arrays (.npz), or its filters as a picture (.png)
    Export(exchange::Export),
    /// Make a model from the arrays of a scikit-learn RBM
    Import(exchange::Import),
    /// Print a script that lets a shell complete commands and options
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn wants_ranks(&self) -> bool {
        match self {
            Self::Train(command) => command.ranks.mpi,
            Self::Eval(command) => command.ranks.mpi,
            _ => false,
        }
    }

    pub(crate) fn run(self, seed: u64, ranks: &Ranks, context: &mut Context<'_>) -> Result<Outcome> {
        match self {
            Self::Demo(command) => command.run(seed, context),
            Self::Train(command) => command.run(ranks.is_first(), context),
            Self::Eval(command) => command.run(context),
            Self::Sample(command) => command.run(context),
            Self::Split(command) => command.run(context),
            Self::Score(command) => command.run(context),
            Self::Fill(command) => command.run(Model::fill, context),
            Self::Features(command) => command.run(Model::features, context),
            Self::Predict(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Couplings(command) => command.run(Model::couplings, context),
            Self::Info(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Import(command) => command.run(context),
            Self::Completions(command) => Ok(command.run()),
        }
    }
}
