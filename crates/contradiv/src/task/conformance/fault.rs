//! How a check reports a fault.

use crate::support::error::{Error, ErrorKind, Result};

pub(super) fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Failed, format_args!("the expert does not conform: {}", fault())))
    }
}
