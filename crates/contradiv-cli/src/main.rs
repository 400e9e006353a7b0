//! The `contradiv` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    contradiv_cli::run(std::env::args_os(), &contradiv_cli::Host::of_process()).into()
}
