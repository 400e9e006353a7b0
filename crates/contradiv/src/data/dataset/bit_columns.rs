//! Discrete columns as sets of rows, so that two of them are compared 64 rows at a time.

use std::ops::Range;

use super::Dataset;
use crate::support::bits;

/// For each state of some columns, a bit for each of some rows. A missing cell is in no state.
pub(crate) struct BitColumns {
    /// Each column's states, among those of all.
    states: Vec<Range<usize>>,
    words: usize,
    bits: Vec<u64>,
}

impl BitColumns {
    /// The columns count in the layout, and must be binary or categorical. A row may be named more than once.
    pub(crate) fn new(data: &Dataset, columns: &[usize], rows: &[usize]) -> Self {
        let (mut places, mut states, mut end) = (vec![None; data.layout.columns().len()], Vec::new(), 0);
        for (place, &column) in columns.iter().enumerate() {
            let count = data.layout.columns()[column].0.states().expect("the column is discrete");
            states.push(end..end + count);
            (places[column], end) = (Some(place), end + count);
        }
        let (words, everywhere) = (rows.len().div_ceil(64), Vec::from_iter(bits::pack::<u64, _>(rows, |_| true)));
        let mut all = vec![0; end * words];
        states.iter().for_each(|own| all[own.start * words..][..words].copy_from_slice(&everywhere));
        for (index, &row) in rows.iter().enumerate() {
            data.codes.for_each_nonzero(row, |column, code| {
                let Some(first) = places[column].map(|place| states[place].start) else { return };
                bits::flip(&mut all[first * words..], index);
                if !code.is_nan() {
                    bits::flip(&mut all[(first + code.round() as usize) * words..], index);
                }
            });
        }
        Self { states, words, bits: all }
    }

    /// The rows of each of a column's states.
    pub(crate) fn states_of(&self, place: usize) -> std::slice::ChunksExact<'_, u64> {
        let own = &self.states[place];
        self.bits[own.start * self.words..own.end * self.words].chunks_exact(self.words)
    }
}
