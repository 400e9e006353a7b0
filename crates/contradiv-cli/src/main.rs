//! The `contradiv` command.

use std::process::ExitCode;

use contradiv_cli::{Host, INTERRUPTED};

fn main() -> ExitCode {
    // The Parquet library panics on some damaged files. That is caught and reported as bad input, in one line.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !contradiv::io::is_panic_handled() {
            report(panic);
        }
    }));
    let host = Host::default();
    let handle = host.clone();
    // Without a handler the command still works; a signal then just ends it without a checkpoint.
    let _ = ctrlc::set_handler(move || {
        if handle.interrupt() {
            std::process::exit(INTERRUPTED.into());
        }
    });
    contradiv_cli::run(std::env::args_os(), &host).into()
}
