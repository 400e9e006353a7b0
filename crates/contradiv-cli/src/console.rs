//! Progress, notes and warnings, on standard error.

use std::{
    io::{IsTerminal, Write},
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use contradiv::{Observer, Progress};
use indicatif::{ProgressBar, ProgressStyle};

/// A log file gets a line this often in place of a bar.
const LOG_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Voice {
    Full,
    /// Warnings only.
    Quiet,
    /// Another rank says it all.
    Silent,
}

/// A closed standard error is no reason to stop the work.
pub(crate) fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub(crate) struct Console {
    interrupted: Arc<AtomicBool>,
    voice: Voice,
    is_terminal: bool,
    bar: Option<(&'static str, ProgressBar)>,
    last_logged: Instant,
}

impl Console {
    pub(crate) fn new(interrupted: Arc<AtomicBool>, voice: Voice) -> Self {
        Self {
            interrupted,
            voice,
            is_terminal: std::io::stderr().is_terminal(),
            bar: None,
            last_logged: Instant::now(),
        }
    }

    pub(crate) fn clear_progress(&mut self) {
        if let Some((_, bar)) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn say(&mut self, line: &str) {
        self.clear_progress();
        say(line);
    }

    fn draw(&mut self, progress: &Progress) {
        if self.bar.as_ref().is_none_or(|(stage, _)| *stage != progress.stage) {
            self.clear_progress();
            let template = match progress.total {
                0 => "{prefix} {human_pos} rows",
                _ => "{prefix} [{bar:40}] {percent:>3}%  {elapsed} so far, {eta} left",
            };
            let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
            let bar = ProgressBar::new(progress.total)
                .with_style(style)
                .with_prefix(progress.stage)
                .with_position(progress.done);
            bar.reset_eta();
            self.bar = Some((progress.stage, bar));
        }
        self.bar.iter().for_each(|(_, bar)| bar.set_position(progress.done));
    }
}

impl Observer for Console {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if self.voice == Voice::Full && self.is_terminal {
            self.draw(progress);
        } else if self.voice == Voice::Full && progress.total > 0 && self.last_logged.elapsed() >= LOG_EVERY {
            self.say(&format!("{}: {:.0}%", progress.stage, 100.0 * progress.done as f64 / progress.total as f64));
            self.last_logged = Instant::now();
        }
        if self.interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn note(&mut self, message: &str) {
        if self.voice == Voice::Full {
            self.say(message);
        }
    }

    fn warn(&mut self, message: &str) {
        if self.voice != Voice::Silent {
            self.say(&format!("warning: {message}"));
        }
    }
}
