//! The binary states of up to 64 rows, stored so that one word of every row lies together.

use std::ops::Range;

use contradiv_kernels::{BitBlock, Kernels, SIDE, transpose_bits};
use ndarray::ArrayView2;

use super::tiled::filled;
use crate::{data::dataset::Dataset, support::parallel::even_ranges};

/// Rows are worth a thread of their own from this many.
const FEWEST_SHARED_ROWS: usize = 4;

/// Cuts rows into groups that fit a [`Bits`] and share evenly between threads. No result depends on the cuts: random
/// numbers are addressed by row, and every sum runs through the rows in order.
pub(super) fn group_ranges(rows: usize) -> impl Iterator<Item = Range<usize>> {
    let fewest = rows.div_ceil(SIDE);
    let shared = fewest.next_multiple_of(rayon::current_num_threads()).min(rows / FEWEST_SHARED_ROWS);
    even_ranges(rows, shared.max(fewest))
}

#[derive(Clone)]
pub(super) struct Bits {
    units: usize,
    rows: usize,
    blocks: Vec<BitBlock>,
}

impl Bits {
    pub(super) fn zeros(rows: usize, units: usize) -> Self {
        Self { units, rows, blocks: vec![[0; SIDE]; units.div_ceil(SIDE)] }
    }

    pub(super) fn from_data(data: &Dataset, rows: &[usize]) -> Self {
        Self::from_rows(rows.len(), data.layout().slots(), |index, words| data.write_bits(rows[index], words))
    }

    /// `write` gives the words of each row in turn.
    pub(super) fn from_rows(rows: usize, units: usize, mut write: impl FnMut(usize, &mut [u64])) -> Self {
        let mut bits = Self::zeros(rows, units);
        let mut words = vec![0; bits.blocks.len()];
        for index in 0..rows {
            write(index, &mut words);
            bits.blocks.iter_mut().zip(&words).for_each(|(block, &word)| block[index] = word);
        }
        bits
    }

    pub(super) fn from_slots(rows: ArrayView2<'_, f32>) -> Self {
        let mut bits = Self::zeros(rows.nrows(), rows.ncols());
        for ((row, unit), &value) in rows.indexed_iter() {
            bits.blocks[unit / SIDE][row] |= u64::from(value != 0.0) << (unit % SIDE);
        }
        bits
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    /// For each word of a row in turn, that word of every row.
    pub(super) fn words(&self) -> impl Iterator<Item = &[u64]> {
        self.blocks.iter().map(|block| &block[..self.rows])
    }

    #[inline(always)]
    pub(super) fn word(&self, word: usize, row: usize) -> u64 {
        self.blocks[word][row]
    }

    /// How many bits differ from those that `other` gives for each word and row.
    pub(super) fn distance(&self, kernels: Kernels, other: impl Fn(usize, usize) -> u64) -> u32 {
        kernels.vectorize(
            #[inline(always)]
            || {
                let mut total = 0;
                for (word, block) in self.blocks.iter().enumerate() {
                    for (row, bits) in block[..self.rows].iter().enumerate() {
                        total += (bits ^ other(word, row)).count_ones();
                    }
                }
                total
            },
        )
    }

    /// Lets `write` set word `index` of every row, then clears the bits beyond the last unit.
    pub(super) fn set_words(&mut self, index: usize, write: impl FnOnce(&mut [u64])) {
        let words = &mut self.blocks[index][..self.rows];
        write(words);
        let mask = u64::MAX >> (SIDE - filled(self.units, index));
        words.iter_mut().for_each(|word| *word &= mask);
    }

    /// For each unit of a word, the rows in which it differs from `anchor`.
    pub(super) fn flips_by_unit(&self, word: usize, anchor: u64) -> BitBlock {
        let mut block = [0; SIDE];
        block.iter_mut().zip(&self.blocks[word][..self.rows]).for_each(|(flips, bits)| *flips = bits ^ anchor);
        transpose_bits(&mut block);
        block
    }

    /// From the rows in which each unit is on.
    pub(super) fn set_by_unit(&mut self, by_unit: &[BitBlock]) {
        self.blocks.copy_from_slice(by_unit);
        self.blocks.iter_mut().for_each(transpose_bits);
    }

    /// Visits the units that are on in a row, in order.
    #[inline]
    pub(super) fn for_each_on(&self, row: usize, mut visit: impl FnMut(usize)) {
        for (index, block) in self.blocks.iter().enumerate() {
            let mut remaining = block[row];
            while remaining != 0 {
                visit(index * SIDE + remaining.trailing_zeros() as usize);
                remaining &= remaining - 1;
            }
        }
    }

    pub(super) fn dot(&self, row: usize, values: &[f64]) -> f64 {
        let mut sum = 0.0;
        self.for_each_on(row, |unit| sum += values[unit]);
        sum
    }
}
