//! `contradiv demo`: runs that need no data of the user's.

mod digits;

use std::path::{Path, PathBuf};

use clap::Args;
use contradiv::{Context, Result};
use serde_json::json;

use crate::{
    arguments::{bad_call, make_folder},
    outcome::{Outcome, aligned},
};

struct Entry {
    name: &'static str,
    about: &'static str,
    run: fn(&Path, &mut Context<'_>) -> Result<Outcome>,
}

const DEMOS: [Entry; 1] = [Entry { name: "digits", about: "an RBM on handwritten digits of 8 x 8", run: digits::run }];

#[derive(Args)]
pub(crate) struct Demo {
    /// Which demo to run
    #[arg(default_value = DEMOS[0].name)]
    name: String,
    /// The folder for the model and the pictures
    #[arg(short, long, value_name = "DIR", default_value = "contradiv-demo")]
    output: PathBuf,
    /// Name the demos
    #[arg(long)]
    list: bool,
}

impl Demo {
    pub(crate) fn run(self, context: &mut Context<'_>) -> Result<Outcome> {
        if self.list {
            let listed = DEMOS.map(|demo| json!({"name": demo.name, "about": demo.about}));
            return Ok(Outcome::new(
                aligned(&DEMOS.map(|demo| (demo.name, demo.about.into()))),
                json!({"demos": listed}),
            ));
        }
        let demo = DEMOS.iter().find(|demo| demo.name.eq_ignore_ascii_case(&self.name));
        let demo = demo.ok_or_else(|| bad_call(format_args!("there is no demo '{}'; --list names them", self.name)))?;
        make_folder(&self.output)?;
        (demo.run)(&self.output, context)
    }
}
