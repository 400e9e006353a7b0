//! Rows that are lines of text, of varying length.
//!
//! As a row of numbers, a line has each symbol's index plus one, NaN where a symbol is hidden, and then zeros.

use std::{borrow::Cow, sync::Arc};

use ndarray::Array2;

use super::row_shape::{CodedRows, RowShape};
use crate::{
    data::table::matrix::CompactMatrix,
    support::{
        dense::{row_slices, row_slices_mut},
        error::{Error, Result},
    },
};

/// The recursions keep a vector for each position.
pub(crate) const LONGEST_LINE: usize = 1_000_000;
/// Of a line, this many first positions stand for all.
const WINDOW_POSITIONS: usize = 16;

/// A symbol that is free to move is its index. One that is clamped has the number of symbols added.
pub(crate) type Line = Vec<u16>;

/// Each length that the training lines had, in order, with how many had it.
pub(crate) type Lengths = Arc<[(usize, usize)]>;

/// Lines as rows of numbers, as wide as the longest.
pub(crate) fn lines_to_rows(lines: &[Line], symbols: usize) -> Array2<f32> {
    let shape = (lines.len(), lines.iter().map(Vec::len).max().unwrap_or(1));
    let number = |&code: &u16| (usize::from(code) % symbols + 1) as f32;
    Array2::from_shape_fn(shape, |(row, position)| lines[row].get(position).map_or(0.0, number))
}

/// The inverse, with every symbol free.
pub(crate) fn row_to_line(row: &[f32]) -> Line {
    row.iter().take_while(|&&number| number > 0.0).map(|&number| number as u16 - 1).collect()
}

/// A coded row as a line, with the symbols that it shows clamped.
pub(crate) fn clamped_line(codes: &CompactMatrix, row: usize, symbols: usize) -> Line {
    let (mut line, symbols) = (Vec::with_capacity(codes.count_nonzero(row)), symbols as u16);
    codes.for_each_nonzero(row, |_, code| line.push(if code.is_nan() { 0 } else { code as u16 - 1 + symbols }));
    line
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lines {
    /// The size of the alphabet.
    pub(super) symbols: usize,
    pub(super) lengths: Lengths,
}

impl RowShape for Lines {
    fn mean_cells(&self) -> f64 {
        let total = |power: i32| {
            self.lengths.iter().map(|&(length, lines)| (length as f64).powi(power) * lines as f64).sum::<f64>()
        };
        total(1) / total(0)
    }

    fn varying_length(&self, codes: &CompactMatrix, row: usize) -> Option<usize> {
        Some(codes.count_nonzero(row))
    }

    fn length_inputs(&self) -> usize {
        1
    }

    fn check_experts(&self, read_any_length: bool) -> Result<()> {
        if read_any_length { Ok(()) } else { Err(Error::options("its experts cannot read lines of varying length")) }
    }

    fn accepts_chains(&self, chains: &Array2<f32>) -> bool {
        let is_code = |&code: &f32| code.fract() == 0.0 && code <= self.symbols as f32;
        row_slices(chains).all(|row| row[0] >= 1.0 && row.iter().all(is_code))
    }

    /// Every position counts towards the one column. A slot is 0 or 1, so its sum of squares is its sum.
    fn slot_sums(&self, data: &dyn CodedRows) -> Vec<[f64; 3]> {
        let (codes, mut sums) = (data.codes(), vec![0.0; self.symbols]);
        for row in 0..codes.height() {
            let weight = data.row_weight(row);
            codes.for_each_nonzero(row, |_, code| {
                if !code.is_nan() {
                    sums[(code - 1.0) as usize] += weight;
                }
            });
        }
        let count = sums.iter().sum();
        sums.into_iter().map(|sum| [count, sum, sum]).collect()
    }

    /// No line fits in the slots of one position, so every example is drawn.
    fn examples(&self, _: &dyn CodedRows, rows: &[usize]) -> Array2<f32> {
        Array2::from_elem((rows.len(), self.symbols), f32::NAN)
    }

    fn window_columns(&self) -> Vec<usize> {
        (0..WINDOW_POSITIONS * self.symbols).map(|slot| slot / self.symbols).collect()
    }

    fn row_windows(&self, data: &dyn CodedRows, rows: &[usize]) -> Array2<f32> {
        let (symbols, mut windows) = (self.symbols, Array2::zeros((rows.len(), WINDOW_POSITIONS * self.symbols)));
        for (window, &row) in row_slices_mut(&mut windows).zip(rows) {
            for (position, code) in window.chunks_mut(symbols).zip(clamped_line(data.codes(), row, symbols)) {
                position[usize::from(code) % symbols] = 1.0;
            }
        }
        windows
    }

    fn chain_windows<'a>(&self, chains: &'a Array2<f32>) -> Cow<'a, Array2<f32>> {
        let (symbols, positions) = (self.symbols, chains.ncols().min(WINDOW_POSITIONS));
        let slot =
            |(row, slot): (usize, usize)| f32::from(chains[[row, slot / symbols]] == (1 + slot % symbols) as f32);
        Cow::Owned(Array2::from_shape_fn((chains.nrows(), positions * symbols), slot))
    }
}
