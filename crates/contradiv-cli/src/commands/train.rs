//! `contradiv train`.

use std::{path::PathBuf, time::Duration};

use clap::{Args, builder::BoolishValueParser};
use contradiv::{
    Context, Device, Effort, Error, ErrorKind, ExpertSpec, Method, Optimizer, Precision, Result, Sampler, Schedule,
    Steps, Stop, TrainOptions,
};
use serde_json::json;

use crate::{
    arguments::{Columns, Mpi, Reading, check_output, with_labels},
    outcome::{Outcome, describe_evaluation},
};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(
    after_help = "Whatever is given is obeyed exactly. The rest is chosen, and printed as options that repeat the run."
)]
pub(crate) struct Train {
    /// The training rows: a file, a folder of PNG pictures, or - for standard input
    data: PathBuf,
    /// The model file to write; its checkpoint is MODEL.checkpoint
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// A file with a class for each training row, in place of --label
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Held-out rows, which choose the open settings, and on which the model is evaluated at the end
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// Go on from the checkpoint, if there is one
    #[arg(long)]
    resume: bool,
    /// Stop after this long, as in 10m, and write the model and a checkpoint
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// The time between checkpoints [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    checkpoint_every: Option<Duration>,
    /// cpu, or gpu for an RBM on binary and categorical columns [default: cpu]
    #[arg(long)]
    device: Option<Device>,
    /// auto lets an RBM's chains use fixed point where that is safe, and f32 does not [default: auto]
    #[arg(long)]
    precision: Option<Precision>,
    #[command(flatten)]
    pub(super) ranks: Mpi,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Learning")]
struct Learning {
    /// A bank of bernoulli, drelu, gaussian, logistic, student-t, unigauss or xca experts, as in bernoulli:500; of
    /// mixtures or hidden Markov models, as in mixture:1x15 and hmm:40x4; or one of tree, pairwise and synchrony. Repeat
    /// it to multiply families
    #[arg(long, value_name = "KIND:COUNT")]
    experts: Vec<ExpertSpec>,
    /// cd, pcd, pt, ptt, unbiased-cd, exact, em, boost or pseudo
    #[arg(long)]
    method: Option<Method>,
    /// Sampler steps for each update: fixed, as in 5, or rising, as in 1..25
    #[arg(long, value_name = "K")]
    steps: Option<Steps>,
    /// gibbs, hmc, metropolis or agreement
    #[arg(long)]
    sampler: Option<Sampler>,
    /// Rows in each update
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Persistent chains [default: the batch size]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Passes over the data; with this, nothing is searched for
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// sgd, momentum or adam
    #[arg(long)]
    optimizer: Option<Optimizer>,
    /// The learning rate at the start
    #[arg(long)]
    rate: Option<f64>,
    /// constant, or falling to zero: linear or cosine
    #[arg(long)]
    schedule: Option<Schedule>,
    /// Do not subtract the layers' means in the gradient
    #[arg(long)]
    no_centering: bool,
    /// The L1 penalty on the weights
    #[arg(long, value_name = "PENALTY")]
    l1: Option<f64>,
    /// The L2 penalty on the weights
    #[arg(long, value_name = "PENALTY")]
    l2: Option<f64>,
    /// The penalty on each unit's squared L1 norm
    #[arg(long, value_name = "PENALTY")]
    sparsity: Option<f64>,
    /// The penalty on the norm of the pairwise couplings of each two columns
    #[arg(long, value_name = "PENALTY")]
    group_lasso: Option<f64>,
    /// Whether binary columns that exclude each other become one categorical column [default: the search decides if it
    /// also chooses the experts, and otherwise no]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    merge_exclusive: Option<bool>,
    /// How much work goes into the settings that are left open: quick, normal or thorough [default: normal]
    #[arg(long, conflicts_with = "epochs")]
    effort: Option<Effort>,
}

impl Learning {
    fn options(self) -> TrainOptions {
        (self.experts.into_iter().fold(TrainOptions::new(), TrainOptions::experts))
            .method(self.method)
            .steps(self.steps)
            .sampler(self.sampler)
            .batch(self.batch)
            .chains(self.chains)
            .epochs(self.epochs)
            .optimizer(self.optimizer)
            .rate(self.rate)
            .schedule(self.schedule)
            .centering(self.no_centering.then_some(false))
            .l1(self.l1)
            .l2(self.l2)
            .sparsity(self.sparsity)
            .group_lasso(self.group_lasso)
            .merge_exclusive(self.merge_exclusive)
            .effort(self.effort)
    }
}

impl Train {
    /// Of several ranks, only one `writes`.
    pub(super) fn run(self, writes: bool, context: &mut Context<'_>) -> Result<Outcome> {
        let mut checkpoint = self.output.clone();
        checkpoint.as_mut_os_string().push(".checkpoint");
        for output in [&self.output, &checkpoint].into_iter().filter(|_| writes) {
            check_output(output, self.valid.iter().chain(&self.labels).chain([&self.data]))?;
        }
        let table = with_labels(self.reading.read(&self.data, context)?, self.labels.as_ref(), context)?;
        let options = (self.learning.options())
            .columns(self.columns.options())
            .valid(self.valid.map(|path| self.reading.read_beside(&table, &path, context)).transpose()?)
            .checkpoint(checkpoint.clone())
            .checkpoint_every(self.checkpoint_every)
            .resume(self.resume)
            .device(self.device)
            .precision(self.precision)
            .time_limit(self.time_limit);
        let trained = contradiv::train(table, &options, context)?;

        let description = trained.model.describe();
        let stage = description.history.last().expect("training adds to the history");
        let (output, reached) =
            (self.output.display(), format!("update {} of {}", stage.updates, stage.planned_updates));
        let resume = format!("run the same command with --resume to go on from {}", checkpoint.display());
        let summary = match trained.stop {
            Stop::Interrupted => {
                return Err(Error::new(ErrorKind::Interrupted, format_args!("interrupted at {reached}; {resume}")));
            }
            Stop::Finished => format!("wrote {output} after {} updates", stage.updates),
            _ => format!("wrote {output} at the time limit, at {reached}; {resume}"),
        };
        if writes {
            trained.model.save(&self.output)?;
        }
        if writes && trained.stop == Stop::Finished {
            // Most runs end before their first checkpoint.
            let _ = std::fs::remove_file(&checkpoint);
        }
        let text = trained
            .valid
            .iter()
            .fold(summary, |text, fit| format!("{text}\non the held-out rows:\n{}", describe_evaluation(fit)));
        let json = json!({
            "model": self.output.to_string_lossy(),
            "stop": trained.stop,
            "rows": stage.rows,
            "updates": stage.updates,
            "planned_updates": stage.planned_updates,
            "options": stage.options,
            "valid": trained.valid,
        });
        Ok(Outcome::new(text, json))
    }
}
