//! The states of one layer in up to 64 rows, stored so that one word of every row lies together.

use std::ops::Range;

use contradiv_kernels::{BitBlock, Kernels, SIDE, Tile, TileBlock};

use super::tiles::ZERO_BLOCK;
use crate::support::bits;

/// A unit's state is its bit plus its number, of which at most one is not zero. Counts, real values and the probabilities
/// of soft cells are numbers.
#[derive(Clone, Default)]
pub(super) struct LayerStates {
    rows: usize,
    /// For each word of units, that word of every row.
    pub(super) bits: Vec<BitBlock>,
    /// The words that have numbers, and a block for each.
    number_words: Range<usize>,
    pub(super) numbers: Vec<TileBlock>,
}

impl LayerStates {
    /// Gives the states a shape and clears their bits, without allocating if they have had that shape before. Each row's
    /// numbers are left for the caller to set.
    pub(super) fn reset(&mut self, rows: usize, words: usize, number_words: Range<usize>) {
        self.bits.clear();
        self.bits.resize(words, [0; SIDE]);
        self.rows = rows;
        self.set_number_words(number_words);
    }

    /// The numbers are left for the caller to set, unless the words are the same as before.
    pub(super) fn set_number_words(&mut self, words: Range<usize>) {
        self.numbers.resize_with(words.len(), || ZERO_BLOCK);
        self.number_words = words;
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn number_words(&self) -> Range<usize> {
        self.number_words.clone()
    }

    /// That word of every row.
    pub(super) fn word(&self, word: usize) -> &[u64] {
        &self.bits[word][..self.rows]
    }

    pub(super) fn numbers_of(&self, word: usize) -> Option<&[Tile]> {
        Some(&self.numbers.get(word.checked_sub(self.number_words.start)?)?[..self.rows])
    }

    pub(super) fn numbers_of_mut(&mut self, word: usize) -> Option<&mut [Tile]> {
        Some(&mut self.numbers.get_mut(word.checked_sub(self.number_words.start)?)?[..self.rows])
    }

    /// Sets a row from a word of bits for each word of units.
    pub(super) fn set_bits(&mut self, row: usize, words: &[u64]) {
        self.bits.iter_mut().zip(words).for_each(|(block, &word)| block[row] = word);
        self.numbers.iter_mut().for_each(|block| block[row] = Tile::ZERO);
    }

    /// Copies some rows of `other` into the words from `first_word` on, and the rows from `first_row` on.
    pub(super) fn copy_rows(&mut self, first_word: usize, first_row: usize, other: &Self, rows: Range<usize>) {
        for (word, bits) in other.bits.iter().enumerate() {
            self.bits[first_word + word][first_row..][..rows.len()].copy_from_slice(&bits[rows.clone()]);
            let Some(own) = self.numbers_of_mut(first_word + word) else { continue };
            match other.numbers_of(word) {
                Some(numbers) => own[first_row..][..rows.len()].copy_from_slice(&numbers[rows.clone()]),
                None => own[first_row..][..rows.len()].fill(Tile::ZERO),
            }
        }
    }

    /// Writes a row's states in one word, for as many units as `values` has.
    pub(super) fn write_word(&self, word: usize, row: usize, values: &mut [f32]) {
        match self.numbers_of(word) {
            Some(numbers) => values.copy_from_slice(&numbers[row].0[..values.len()]),
            None => values.fill(0.0),
        }
        bits::for_each_one(&[self.bits[word][row]], |unit| values[unit] = 1.0);
    }

    /// The inverse of [`Self::write_word`]. Of the units in `bit_units`, those that are 1 become bits. Returns the units
    /// that are NaN, which become 0.
    pub(super) fn read_word(
        &mut self,
        kernels: Kernels,
        word: usize,
        row: usize,
        values: &[f32],
        bit_units: u64,
    ) -> u64 {
        let (ones, missing) =
            kernels.split_states(values, bit_units, self.numbers_of_mut(word).map(|own| &mut own[row]));
        self.bits[word][row] = ones;
        missing
    }
}
