//! One pass over a table that gathers what is needed to tell its columns' kinds.

use crate::data::table::{Table, cell::Cell};

/// More distinct numbers than this are not listed.
pub(super) const MOST_LISTED: usize = 32;

/// The numbers of one column.
#[derive(Clone, Debug)]
pub(super) struct Survey {
    /// Cells that hold or spell a number.
    pub(super) count: usize,
    pub(super) zeros: usize,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) mean: f64,
    squared_deviations: f64,
    pub(super) whole: bool,
    /// In rising order, and complete if no longer than [`MOST_LISTED`].
    pub(super) distinct: Vec<f64>,
}

impl Survey {
    pub(super) fn of_columns(table: &Table) -> Vec<Self> {
        let empty = Self {
            count: 0,
            zeros: 0,
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
            mean: 0.0,
            squared_deviations: 0.0,
            whole: true,
            distinct: Vec::new(),
        };
        let mut surveys = vec![empty.clone(); table.width()];
        let mut zeros = vec![table.height(); table.width()];
        let mut ones = vec![0; table.width()];
        for row in 0..table.height() {
            table.numbers.for_each_nonzero(row, |column, value| {
                zeros[column] -= 1;
                if value == 1.0 { ones[column] += 1 } else { surveys[column].add(value, 1) }
            });
        }
        for (column, survey) in surveys.iter_mut().enumerate() {
            if let Some(strings) = table.text_columns.get(&column) {
                *survey = empty.clone();
                let numbers = (0..table.height()).filter_map(|row| Cell::Text(strings.get(row)?).number());
                numbers.for_each(|value| survey.add(value, 1));
            } else {
                survey.add(0.0, zeros[column]);
                survey.add(1.0, ones[column]);
            }
        }
        surveys
    }

    /// Infinities are left out, so that they are reported where they stand when the column is coded.
    fn add(&mut self, value: f64, times: usize) {
        if times == 0 || !value.is_finite() {
            return;
        }
        self.count += times;
        self.zeros += if value == 0.0 { times } else { 0 };
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        self.whole &= value == value as i64 as f64;
        let deviation = value - self.mean;
        self.mean += deviation * times as f64 / self.count as f64;
        self.squared_deviations += deviation * (value - self.mean) * times as f64;
        if self.distinct.len() <= MOST_LISTED
            && let Err(place) = self.distinct.binary_search_by(|other| other.total_cmp(&value))
        {
            self.distinct.insert(place, value);
        }
    }

    pub(super) fn standard_deviation(&self) -> f64 {
        (self.squared_deviations / self.count as f64).sqrt()
    }

    /// Whether every number is one of these two.
    pub(super) fn is_within(&self, pair: [f64; 2]) -> bool {
        self.distinct.iter().all(|value| pair.contains(value))
    }
}
