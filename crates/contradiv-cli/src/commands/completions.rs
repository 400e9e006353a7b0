//! `contradiv completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use crate::{Call, outcome::Outcome};

#[derive(Args)]
#[command(after_help = "For bash, add this line to ~/.bashrc:\n  source <(contradiv completions bash)")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Call::command(), "contradiv", &mut script);
        let script = String::from_utf8_lossy(&script);
        Outcome::new(script.trim_end(), json!({"script": script}))
    }
}
