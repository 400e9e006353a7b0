//! What the columns of numbers have in common.

use crate::data::{
    ingest::survey::{MOST_LISTED, Survey},
    table::Table,
};

/// From this width, columns of whole numbers are taken for like measurements: pixels, words, sites.
const WIDE: usize = 32;

/// What the other columns say about one that shows too little by itself, like a pixel that is always dark.
pub(super) enum SharedPattern {
    Spins,
    SharedLevels(Vec<f64>),
    /// With the largest of them all.
    Counts(f64),
    Measurements,
    Unrelated,
}

impl SharedPattern {
    pub(super) fn of(table: &Table, surveys: &[&Survey]) -> Self {
        let graded = surveys.iter().filter(|survey| !survey.is_within([0.0, 1.0])).count();
        if graded > 0 && surveys.iter().all(|survey| survey.is_within([-1.0, 1.0])) {
            return Self::Spins;
        }
        if graded > 0 && table.image.is_some() {
            return Self::Measurements;
        }
        let are_alike = surveys.len() >= WIDE && 4 * graded > surveys.len();
        if !are_alike || !surveys.iter().all(|survey| survey.whole) {
            return Self::Unrelated;
        }
        let mut levels: Vec<f64> = surveys.iter().flat_map(|survey| survey.distinct.iter().copied()).collect();
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let highest = surveys.iter().map(|survey| survey.high).fold(0.0, f64::max);
        let (zeros, cells) = surveys.iter().fold((0, 0), |sums, survey| (sums.0 + survey.zeros, sums.1 + survey.count));
        let filled_mean =
            surveys.iter().map(|survey| survey.mean * survey.count as f64).sum::<f64>() / (cells - zeros) as f64;
        // Counts of rare events are mostly zero and otherwise small. Genotypes have three values, and pixels are large.
        if levels[0] >= 0.0 && levels.len() > 3 && 2 * zeros > cells && filled_mean < 5.0 && highest < 10_000.0 {
            Self::Counts(highest)
        } else if levels.len() <= MOST_LISTED {
            Self::SharedLevels(levels)
        } else {
            Self::Measurements
        }
    }
}
