//! What the program that runs a command lends it: a way to be stopped, and perhaps other processes.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use contradiv::{Ranks, Result};

use crate::INTERRUPTED;

/// The processes that an MPI launcher started.
pub trait Cluster {
    /// Joins the others. Returns the ranks, and how many threads this one should use unless it is told.
    fn join(&self) -> Result<(Ranks, usize)>;

    /// Ends this rank's part with an exit status. It shows `message`, unless another rank shows the same, and sees to it that
    /// no rank is left waiting.
    fn leave(&self, status: u8, message: &str);
}

/// The program that runs a command.
#[derive(Default)]
pub struct Host {
    pub(crate) interrupted: Arc<AtomicBool>,
    pub(crate) cluster: Option<Box<dyn Cluster>>,
}

impl Host {
    /// A host that takes over the process's signals: the first stops the command as soon as it can keep its work, and the
    /// second at once.
    pub fn of_process() -> Self {
        // The Parquet library panics on some damaged files. That is caught and reported as bad input, in one line.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !contradiv::internal::is_panic_handled() {
                report(panic);
            }
        }));
        let host = Self::default();
        let interrupted = host.interrupted.clone();
        // Without a handler the command still works; a signal then just ends it without a checkpoint.
        let _ = ctrlc::set_handler(move || {
            if interrupted.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        });
        host
    }

    /// Allows `--mpi`.
    #[must_use]
    pub fn cluster(self, cluster: impl Cluster + 'static) -> Self {
        Self { cluster: Some(Box::new(cluster)), ..self }
    }
}
