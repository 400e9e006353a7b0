//! What no file may exceed, each far above what real data needs. `docs/data.md` states them.

use crate::support::{
    error::{Error, Result},
    memory,
};

pub(super) const MOST_COLUMNS: usize = 2_000_000;
pub(super) const MOST_ROWS: usize = 2_000_000_000;
pub(super) const MOST_LINE_BYTES: usize = 64 << 20;
/// After decompression.
pub(super) const MOST_FILE_BYTES: u64 = 256 << 30;

/// Checks a shape that a header claims, before anything is made in that shape.
pub(super) fn check_shape(source: &str, height: usize, width: usize) -> Result<()> {
    let fault = if height == 0 || width == 0 {
        "it has no rows of data".into()
    } else if width > MOST_COLUMNS {
        format!(
            "it has {width} columns, and the limit is {MOST_COLUMNS}; if rows and columns are swapped, transpose it"
        )
    } else if height > MOST_ROWS {
        format!("it claims {height} rows, and the limit is {MOST_ROWS}; if its header is damaged, save it again")
    } else {
        return Ok(());
    };
    Err(Error::input(source, fault))
}

/// A sparse file can claim any number of empty rows for free, and each still takes memory in training.
pub(super) fn check_sparse_height(source: &str, height: usize) -> Result<()> {
    const ROW_BYTES: usize = 40;
    memory::check_available(height.saturating_mul(ROW_BYTES))
        .map_err(|need| Error::input(source, format_args!("{need}; use fewer rows")))
}
