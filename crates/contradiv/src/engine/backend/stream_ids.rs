//! The numbers that keep each chain's random stream the same, however the chains are shared among ranks.

use std::sync::Arc;

/// What the random numbers of each chain or row are addressed by: the place that it would have in one process.
#[derive(Clone, Debug, Default)]
pub(crate) struct StreamIds(Option<Arc<[usize]>>);

impl StreamIds {
    pub(crate) fn new(places: impl IntoIterator<Item = usize>) -> Self {
        Self(Some(places.into_iter().collect()))
    }

    pub(super) fn of(&self, index: usize) -> u64 {
        *self.0.as_ref().and_then(|places| places.get(index)).unwrap_or(&index) as u64
    }
}
