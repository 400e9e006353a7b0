//! One pass over a table that gathers what is needed to tell its columns' kinds.

use crate::data::table::{
    Table, byte_row::Float, cell::Cell, matrix::CompactMatrix, tally::Tally, text_column::TextColumn,
};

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
    /// A bit for each whole number below 64 that has come, since most cells repeat one of those.
    seen: u64,
}

impl Survey {
    const EMPTY: Self = Self {
        count: 0,
        zeros: 0,
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        mean: 0.0,
        squared_deviations: 0.0,
        whole: true,
        distinct: Vec::new(),
        seen: 0,
    };

    pub(super) fn of_columns(table: &Table) -> Vec<Self> {
        let mut surveys = Self::of_numbers(&table.numbers);
        for (&column, strings) in &table.text_columns {
            surveys[column] = Self::of_text(strings, table.height());
        }
        surveys
    }

    fn of_numbers(numbers: &CompactMatrix) -> Vec<Self> {
        let mut surveys = vec![Self::EMPTY; numbers.width()];
        // Other numbers go in row by row, since their order shows in the last digits of a real column's scale.
        if let Some(tally) = numbers.is_bits().then(|| Tally::of(numbers)).flatten() {
            for (column, survey) in surveys.iter_mut().enumerate() {
                tally.column(column).for_each(|(value, times)| survey.add(value, times));
            }
            return surveys;
        }
        let (mut zeros, mut ones) = (vec![numbers.height(); numbers.width()], vec![0; numbers.width()]);
        for row in 0..numbers.height() {
            numbers.for_each_nonzero(row, |column, value| {
                zeros[column] -= 1;
                if value == 1.0 { ones[column] += 1 } else { surveys[column].add(value, 1) }
            });
        }
        for (survey, (zeros, ones)) in surveys.iter_mut().zip(zeros.into_iter().zip(ones)) {
            survey.add(0.0, zeros);
            survey.add(1.0, ones);
        }
        surveys
    }

    fn of_text(strings: &TextColumn, rows: usize) -> Self {
        let numbers: Vec<Option<f64>> = strings.dictionary.iter().map(|text| Cell::Text(text).number()).collect();
        let mut survey = Self::EMPTY;
        if numbers.iter().any(Option::is_some) {
            (0..rows).filter_map(|row| numbers[strings.code(row)?]).for_each(|value| survey.add(value, 1));
        }
        survey
    }

    /// Infinities are left out, so that they are reported where they stand when the column is coded.
    #[inline]
    fn add(&mut self, value: f64, times: usize) {
        if times == 0 || !value.is_finite() {
            return;
        }
        self.count += times;
        self.zeros += if value == 0.0 { times } else { 0 };
        let deviation = value - self.mean;
        self.mean += deviation * times as f64 / self.count as f64;
        self.squared_deviations += deviation * (value - self.mean) * times as f64;
        let small = value.low_byte() % 64;
        let bit = u64::from(f64::from(small).to_bits() == value.to_bits()) << small;
        if self.seen & bit != 0 {
            return;
        }
        self.seen |= bit;
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        self.whole = self.whole && value == value as i64 as f64;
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
