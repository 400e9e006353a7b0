//! Chains outside a backend, in a form that goes in and out of one quickly.

use ndarray::{Array2, Axis, Zip, s};

use crate::support::{
    bits,
    dense::{flat, row_slices, row_slices_mut},
};

/// Only sets that came from one kind of backend can be joined or compared.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct States {
    words: Array2<u64>,
    /// How many slots there are, if each is a bit. Otherwise each word holds one number.
    bits: Option<usize>,
}

impl States {
    pub(crate) fn from_rows(rows: &Array2<f32>) -> Self {
        Self { words: rows.mapv(|value| value.to_bits().into()), bits: None }
    }

    pub(super) fn from_bits(words: Array2<u64>, slots: usize) -> Self {
        Self { words, bits: Some(slots) }
    }

    pub(super) fn are_bits(&self) -> bool {
        self.bits.is_some()
    }

    pub(crate) fn to_rows(&self) -> Array2<f32> {
        let Some(slots) = self.bits else { return self.words.mapv(|word| f32::from_bits(word as u32)) };
        let mut rows = Array2::zeros((self.len(), slots));
        for (row, words) in row_slices_mut(&mut rows).zip(row_slices(&self.words)) {
            bits::unpack(words, row);
        }
        rows
    }

    /// Writes a row of zeros and ones as a bit for each slot.
    pub(super) fn write_bits(&self, row: usize, words: &mut [u64]) {
        let own = row_slices(&self.words).nth(row).expect("the row is in range");
        if self.bits.is_some() {
            return words.copy_from_slice(own);
        }
        words.iter_mut().zip(bits::pack::<u64, _>(own, |slot| slot != 0)).for_each(|(own, word)| *own = word);
    }

    pub(crate) fn len(&self) -> usize {
        self.words.nrows()
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let (width, all) = (self.words.ncols(), flat(self.words.view()));
        let words = rows.iter().flat_map(|&row| &all[row * width..][..width]).copied().collect();
        Self { words: Array2::from_shape_vec((rows.len(), width), words).expect("whole rows"), bits: self.bits }
    }

    pub(crate) fn append(&mut self, more: &Self) {
        self.words.append(Axis(0), more.words.view()).expect("the sets are of one kind");
    }

    pub(crate) fn swap(&mut self, other: &mut Self, row: usize) {
        Zip::from(self.words.slice_mut(s![row, ..])).and(other.words.slice_mut(s![row, ..])).for_each(std::mem::swap);
    }

    pub(crate) fn agrees_with(&self, other: &Self, row: usize) -> bool {
        self.words.row(row) == other.words.row(row)
    }
}
