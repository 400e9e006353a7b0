//! How often each value comes in each column of a matrix of bits or bytes.

use super::matrix::CompactMatrix;
use crate::support::bits;

pub(crate) struct Tally {
    /// One more than the largest value that there may be.
    levels: usize,
    /// For each column, the count of each value.
    counts: Vec<usize>,
}

impl Tally {
    /// `None` if the matrix holds other numbers, or has too few rows for counting to pay.
    pub(crate) fn of(matrix: &CompactMatrix) -> Option<Self> {
        let (rows, width) = (0..matrix.height(), matrix.width());
        let mut tally = if matrix.is_bits() {
            let ones = bits::count_by_place(rows.clone().filter_map(|row| matrix.bits(row)), width);
            Self { levels: 2, counts: ones.into_iter().flat_map(|ones| [matrix.height() - ones, ones]).collect() }
        } else {
            let largest = |row: usize| Some(matrix.byte_cells(row)?.iter().fold(0, |most, &byte| byte.max(most)));
            let levels = 1 + usize::from(rows.clone().map_while(largest).max()?);
            if levels * size_of::<usize>() > matrix.height() {
                return None;
            }
            let mut counts = vec![0; levels * width];
            for bytes in rows.clone().filter_map(|row| matrix.byte_cells(row)) {
                counts.chunks_exact_mut(levels).zip(bytes).for_each(|(own, &byte)| own[usize::from(byte)] += 1);
            }
            Self { levels, counts }
        };
        let gaps = bits::count_by_place(rows.map(|row| matrix.gaps(row)), width);
        tally.counts.iter_mut().step_by(tally.levels).zip(gaps).for_each(|(zeros, gaps)| *zeros -= gaps);
        Some(tally)
    }

    /// A column's values in rising order, each with its count. Missing cells are left out.
    pub(crate) fn column(&self, column: usize) -> impl Iterator<Item = (f64, usize)> {
        let counts = self.counts[column * self.levels..][..self.levels].iter().enumerate();
        counts.filter(|&(_, &count)| count > 0).map(|(value, &count)| (value as f64, count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_those_of_the_cells() {
        for levels in [2, 7] {
            let cell = |row: usize, column: usize| match (row * 31 + column * column) % 11 {
                0 if row > 3 => f64::NAN,
                _ if column == 5 => 1.0,
                place => (place % levels) as f64,
            };
            let mut matrix = CompactMatrix::dense(70);
            (0..600).for_each(|row| matrix.push(&(0..70).map(|column| cell(row, column)).collect::<Vec<_>>()));
            let tally = Tally::of(&matrix).unwrap();
            for column in 0..70 {
                let count = |value: f64| (value, (0..600).filter(|&row| cell(row, column) == value).count());
                let expected = (0..levels).map(|value| count(value as f64)).filter(|&(_, count)| count > 0);
                assert!(tally.column(column).eq(expected));
            }
        }
    }
}
