//! Asking whether memory is to be had before taking it, so that too large a job ends with a message.

use sysinfo::{MemoryRefreshKind, System};

/// Anything smaller is taken without asking.
const SMALL: usize = 32 << 20;

/// Fails, with the start of a message, if `bytes` more would pass the machine's, container's or process's limit.
pub(crate) fn check_available(bytes: usize) -> Result<(), String> {
    if bytes < SMALL {
        return Ok(());
    }
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::everything());
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let free = container.min(system.available_memory() + system.free_swap());
    // Reserving touches no page, and shows a limit on the address space, which the figures above do not.
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(&probe);
    if is_granted && (system.total_memory() == 0 || bytes as u64 <= free) {
        Ok(())
    } else {
        Err(format!("it needs about {:.1} GB of memory, which is not to be had", bytes as f64 / 1e9))
    }
}

/// Checks the memory again and again for something that grows to an unknown size.
#[derive(Clone, Debug, Default)]
pub(crate) struct GrowthGuard {
    checked_bytes: usize,
}

impl GrowthGuard {
    /// Fails if what now takes `bytes` has no room to go on growing, and then to be copied.
    pub(crate) fn check(&mut self, bytes: usize) -> Result<(), String> {
        if bytes > self.checked_bytes.max(SMALL) {
            check_available(2 * bytes).map_err(|need| format!("{need}; use fewer rows, or a machine with more"))?;
            self.checked_bytes = bytes + bytes / 4;
        }
        Ok(())
    }
}
