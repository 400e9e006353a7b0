//! Which rows each update gets.

use crate::{
    model::settings::Settings,
    support::random::{Purpose, Random},
};

/// Which rows each update gets.
pub(super) enum BatchOrder {
    /// All of a product's rows, shuffled for each epoch. It holds the present epoch's order, or none before its first update.
    Shuffled(Vec<usize>),
    /// One pass over these rows in their order.
    Given { rows: Vec<usize>, first_update: usize },
}

impl BatchOrder {
    pub(super) fn shuffled() -> Self {
        Self::Shuffled(Vec::new())
    }

    /// How many updates the product will have had at the end.
    pub(super) fn planned(&self, total_rows: usize, settings: &Settings) -> usize {
        match self {
            Self::Shuffled(_) => settings.updates(total_rows),
            Self::Given { rows, first_update } => first_update.saturating_add(rows.len().div_ceil(settings.batch)),
        }
    }

    /// The rows of an update, on all the ranks.
    pub(super) fn pick(&mut self, update: usize, total_rows: usize, settings: &Settings) -> &[usize] {
        let (rows, index) = match self {
            Self::Shuffled(rows) => {
                let batches = total_rows.div_ceil(settings.batch);
                let (epoch, index) = (update / batches, update % batches);
                if index == 0 || rows.is_empty() {
                    rows.resize(total_rows, 0);
                    Random::new(Purpose::Shuffle.key(settings.seed).at(epoch as u64)).permute(rows);
                }
                (rows, index)
            }
            Self::Given { rows, first_update } => (rows, update - *first_update),
        };
        rows.chunks(settings.batch).nth(index).expect("the index is below the number of batches")
    }
}
