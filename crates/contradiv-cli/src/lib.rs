//! The `contradiv` command as a function, for any program that wants to offer it.

mod arguments;
mod commands;
mod console;
mod demo;
mod outcome;

use std::{
    ffi::OsString,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use clap::Parser;
use contradiv::{Context, ErrorKind};

use crate::{arguments::Shared, commands::Command, console::Console};

/// The exit status of a command that was interrupted.
pub const INTERRUPTED: u8 = 130;
const FAILED: u8 = 1;
const BAD_CALL: u8 = 2;

/// The link by which the program that runs a command can stop it. Clones share one link.
#[derive(Clone, Debug, Default)]
pub struct Host(Arc<AtomicBool>);

impl Host {
    /// Asks the command to stop as soon as it can keep its work. Returns whether that had been asked already.
    pub fn interrupt(&self) -> bool {
        self.0.swap(true, Ordering::Relaxed)
    }

    fn is_interrupted(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Probability models of high-dimensional data, as products of experts.
#[derive(Parser)]
#[command(name = "contradiv", version, max_term_width = 110)]
#[command(
    after_help = "Start with `contradiv demo`.\nExit status: 0 done, 1 failed, 2 wrong call or bad input, 130 interrupted."
)]
struct Call {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

/// Runs the command, whose first argument is the program's name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>, host: &Host) -> u8 {
    let Call { command, shared } = match Call::try_parse_from(arguments) {
        Ok(call) => call,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { BAD_CALL } else { 0 };
        }
    };
    let mut console = Console::new(host.clone(), shared.quiet);
    let outcome = command.run(
        shared.seed.unwrap_or(0),
        &mut Context::new().seed(shared.seed).threads(shared.threads).observer(&mut console),
    );
    console.clear_progress();
    let Err(error) = outcome.and_then(|outcome| outcome.print(shared.json)) else { return 0 };
    let (status, label) = match error.kind() {
        ErrorKind::Interrupted => (INTERRUPTED, ""),
        ErrorKind::Input | ErrorKind::Options => (BAD_CALL, "error: "),
        _ => (FAILED, "error: "),
    };
    console.say(&format!("{label}{error}"));
    status
}
