//! `contradiv split`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{
    Context, Result, Returns, SplitOptions, SplitRule,
    io::{self, Format, WriteOptions},
};
use serde_json::json;

use crate::{
    arguments::{Reading, check_output, make_folder},
    outcome::Outcome,
};

#[derive(Args)]
pub(crate) struct Split {
    /// The rows to divide
    data: PathBuf,
    /// The folder in which to write the files train and test
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The share of the rows to hold out [default: 0.2]
    #[arg(long, value_name = "SHARE")]
    test: Option<f64>,
    /// random, blocks:N, last, identity:0.8 or group:COLUMN [default: what suits the data]
    #[arg(long, value_name = "RULE")]
    by: Option<SplitRule>,
    /// Turn prices into returns before dividing them: log or percent-log
    #[arg(long, value_name = "KIND")]
    returns: Option<Returns>,
    /// The format of the two files [default: like the data's]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<Format>,
    #[command(flatten)]
    reading: Reading,
}

impl Split {
    pub(super) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        let table = self.reading.read(&self.data, context)?;
        let format = self.output_format.unwrap_or(Format::suiting(&table));
        let [train, test] = ["train", "test"].map(|name| self.output.join(format!("{name}.{format}")));
        let parts =
            contradiv::split(&table, &SplitOptions::new().test(self.test).by(self.by).returns(self.returns), context)?;
        make_folder(&self.output)?;
        [&train, &test].into_iter().try_for_each(|path| check_output(path, [&self.data]))?;
        io::write(&train, &parts.train, &WriteOptions::new())?;
        io::write(&test, &parts.test, &WriteOptions::new())?;

        let (rule, train_rows, test_rows) = (parts.rule.to_string(), parts.train.height(), parts.test.height());
        let (train, test) = (train.to_string_lossy(), test.to_string_lossy());
        let text = format!("split by {rule}: {train_rows} rows in {train}, and {test_rows} in {test}");
        Ok(Outcome::new(
            text,
            json!({"rule": rule, "train": train, "train_rows": train_rows, "test": test, "test_rows": test_rows}),
        ))
    }
}
