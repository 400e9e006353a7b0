//! What can be asked about rows with missing cells.

use contradiv_kernels::Key;

use crate::{data::dataset::Dataset, engine::context::Context, support::error::Result};

/// Random numbers are addressed by a row's content unless a key is given, so its result is the same alone or among others.
pub(crate) trait Completer {
    /// The unnormalised log marginal of each row's filled cells, and how many of them are estimates.
    fn log_marginals(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<(Vec<f64>, usize)>;

    /// Each row, completed by one draw.
    fn completions(&self, data: &Dataset, rows: &[(usize, Key)], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>>;

    /// Each row, with the conditional mean in the slots that are missing. A line gets its likeliest symbols.
    fn means(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>>;

    /// Each row's expected hidden states, averaged over its completions.
    fn features(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>>;
}
