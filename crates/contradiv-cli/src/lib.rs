//! The `contradiv` command as a function, which the Python package calls too. Its Rust API follows no version promise.

mod arguments;
mod commands;
mod console;
mod demo;
mod host;
mod outcome;

use std::ffi::OsString;

use clap::Parser;
use contradiv::{Context, ErrorKind, Ranks, Result};

pub use crate::host::{Cluster, Host};
use crate::{
    arguments::{Shared, bad_call},
    commands::Command,
    console::{Console, Voice},
};

const FAILED: u8 = 1;
const BAD_CALL: u8 = 2;
const INTERRUPTED: u8 = 130;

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
    let (cluster, joined) =
        match host.cluster.as_deref().filter(|_| command.wants_ranks()).map(|cluster| (cluster, cluster.join())) {
            Some((cluster, Ok((ranks, threads)))) => (Some(cluster), Ok((ranks, Some(threads)))),
            Some((_, Err(error))) => (None, Err(error)),
            None if command.wants_ranks() => (
                None,
                Err(bad_call(
                    "this build has no MPI; use the command from the Python wheel: pip install 'contradiv[mpi]'",
                )),
            ),
            None => (None, Ok((Ranks::default(), None))),
        };
    // Even a panic must take leave of the other ranks, or they would wait for ever.
    let work = || joined.and_then(|(ranks, threads)| execute(command, &shared, ranks, threads, host));
    let (status, message) = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(Ok(())) => (0, String::new()),
        Err(_) => (FAILED, "error: that is a fault in contradiv; please report it".into()),
        Ok(Err(error)) => match error.kind() {
            ErrorKind::Interrupted => (INTERRUPTED, error.to_string()),
            ErrorKind::Input | ErrorKind::Options => (BAD_CALL, format!("error: {error}")),
            _ => (FAILED, format!("error: {error}")),
        },
    };
    match cluster {
        Some(cluster) => cluster.leave(status, &message),
        None if status != 0 => console::say(&message),
        None => {}
    }
    status
}

fn execute(command: Command, shared: &Shared, ranks: Ranks, threads: Option<usize>, host: &Host) -> Result<()> {
    let voice = match (ranks.is_first(), shared.quiet) {
        (false, _) => Voice::Silent,
        (true, true) => Voice::Quiet,
        (true, false) => Voice::Full,
    };
    let mut console = Console::new(host.interrupted.clone(), voice);
    let context = Context::new().seed(shared.seed).threads(shared.threads.or(threads)).ranks(ranks.clone());
    let outcome = command.run(shared.seed.unwrap_or(0), &ranks, &mut context.observer(&mut console));
    console.clear_progress();
    if ranks.is_first() { outcome?.print(shared.json) } else { outcome.map(drop) }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use contradiv::internal::{OPTION_NAMES, as_flag};

    use super::Call;

    #[test]
    fn every_option_that_the_library_can_mention_is_a_flag() {
        let call = Call::command();
        let arguments = call.get_subcommands().chain([&call]).flat_map(clap::Command::get_arguments);
        let flags: Vec<String> = arguments.filter_map(|argument| Some(format!("--{}", argument.get_long()?))).collect();
        for &name in OPTION_NAMES {
            assert!(flags.contains(&as_flag(&name.into())), "no command has {name}");
        }
    }
}
