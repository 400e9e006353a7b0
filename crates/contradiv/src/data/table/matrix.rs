//! Rows of numbers, held in the narrowest form that loses nothing.

use crate::support::bits;

/// A growing matrix. NaN marks a missing cell.
#[derive(Clone, Debug)]
pub(crate) struct CompactMatrix {
    width: usize,
    height: usize,
    cells: Cells,
}

#[derive(Clone, Debug)]
enum Cells {
    /// Each row starts a new word.
    Bits(Vec<u64>),
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    /// Each row's cells that are not zero, by column, and where each row's end.
    Sparse {
        entries: Vec<(usize, f64)>,
        ends: Vec<usize>,
    },
}

impl CompactMatrix {
    /// An empty matrix, which starts as bits and widens when a row needs it.
    pub(crate) fn dense(width: usize) -> Self {
        Self { width, height: 0, cells: Cells::Bits(Vec::new()) }
    }

    /// An empty matrix that is sparse if this one is.
    pub(crate) fn empty_like(&self, width: usize) -> Self {
        if self.is_sparse() { Self::from_entries(0, width, Vec::new()) } else { Self::dense(width) }
    }

    /// A sparse matrix from rows, columns and values in any order. Entries for one cell add up.
    pub(crate) fn from_entries(height: usize, width: usize, mut listed: Vec<(usize, usize, f64)>) -> Self {
        listed.sort_by_key(|&(row, column, _)| (row, column));
        let (mut entries, mut ends) = (Vec::with_capacity(listed.len()), Vec::with_capacity(height));
        for cell in listed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let ((row, column, _), value) = (cell[0], cell.iter().map(|entry| entry.2).sum::<f64>());
            ends.resize(row, entries.len());
            entries.extend((value != 0.0).then_some((column, value)));
        }
        ends.resize(height, entries.len());
        Self { width, height, cells: Cells::Sparse { entries, ends } }
    }

    pub(crate) fn is_sparse(&self) -> bool {
        matches!(self.cells, Cells::Sparse { .. })
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn height(&self) -> usize {
        self.height
    }

    pub(crate) fn is_bits(&self) -> bool {
        matches!(self.cells, Cells::Bits(_))
    }

    pub(crate) fn push(&mut self, row: &[f64]) {
        assert_eq!(row.len(), self.width);
        // No short circuit, so that the tests vectorise.
        let all = |fits: fn(f64) -> bool| row.iter().fold(true, |all, &value| all & fits(value));
        loop {
            match &mut self.cells {
                Cells::Bits(words) if all(|value| (value == 0.0) | (value == 1.0)) => {
                    words.extend(bits::pack::<u64, _>(row, |value| value != 0.0));
                }
                Cells::Bytes(bytes) if all(|value| f64::from(value as u8) == value) => {
                    bytes.extend(row.iter().map(|&value| value as u8));
                }
                Cells::Singles(singles) if all(|value| (f64::from(value as f32) == value) | value.is_nan()) => {
                    singles.extend(row.iter().map(|&value| value as f32));
                }
                Cells::Doubles(doubles) => doubles.extend(row),
                Cells::Sparse { .. } => return self.push_entries(row.iter().copied().enumerate()),
                _ => {
                    self.widen();
                    continue;
                }
            }
            break;
        }
        self.height += 1;
    }

    /// Adds a row from its columns and values, in order of column. Any other cell is zero.
    pub(crate) fn push_entries(&mut self, row: impl IntoIterator<Item = (usize, f64)>) {
        if let Cells::Sparse { entries, ends } = &mut self.cells {
            entries.extend(row.into_iter().filter(|&(_, value)| value != 0.0));
            ends.push(entries.len());
            self.height += 1;
        } else {
            let mut values = vec![0.0; self.width];
            row.into_iter().for_each(|(column, value)| values[column] = value);
            self.push(&values);
        }
    }

    /// Like [`Self::push`], but several times as fast for the byte arrays that images and spikes come in.
    pub(crate) fn push_bytes(&mut self, row: &[u8]) {
        assert_eq!(row.len(), self.width);
        match &mut self.cells {
            Cells::Bits(words) if row.iter().fold(0, |any, byte| any | byte) <= 1 => {
                words.extend(bits::pack_bytes(row));
            }
            Cells::Bytes(bytes) => bytes.extend(row),
            _ => return self.push(&row.iter().map(|&byte| f64::from(byte)).collect::<Vec<_>>()),
        }
        self.height += 1;
    }

    /// Adds the rows of a dense matrix of the same width to a dense one.
    pub(super) fn append(&mut self, mut later: Self) {
        assert!(self.width == later.width && !self.is_sparse() && !later.is_sparse());
        loop {
            let is_narrower = self.is_bits() || self.cell_bytes() < later.cell_bytes();
            match (&mut self.cells, &later.cells) {
                (Cells::Bits(own), Cells::Bits(more)) => break own.extend(more),
                (Cells::Bytes(own), Cells::Bytes(more)) => break own.extend(more),
                (Cells::Singles(own), Cells::Singles(more)) => break own.extend(more),
                (Cells::Doubles(own), Cells::Doubles(more)) => break own.extend(more),
                _ if is_narrower => self.widen(),
                _ => later.widen(),
            }
        }
        self.height += later.height;
    }

    fn widen(&mut self) {
        self.cells = match &self.cells {
            Cells::Bits(_) => {
                let mut bytes = vec![0; self.height * self.width];
                for row in 0..self.height {
                    self.for_each_nonzero(row, |column, _| bytes[row * self.width + column] = 1);
                }
                Cells::Bytes(bytes)
            }
            Cells::Bytes(bytes) => Cells::Singles(bytes.iter().map(|&byte| f32::from(byte)).collect()),
            Cells::Singles(singles) => Cells::Doubles(singles.iter().map(|&single| f64::from(single)).collect()),
            Cells::Doubles(_) | Cells::Sparse { .. } => return,
        };
    }

    /// A row's words, if the matrix holds only zeros and ones.
    pub(crate) fn bits(&self, row: usize) -> Option<&[u64]> {
        let words = self.width.div_ceil(64);
        match &self.cells {
            Cells::Bits(all) => Some(&all[row * words..][..words]),
            _ => None,
        }
    }

    /// Visits a row's cells that are not zero, missing ones included, from left to right.
    pub(crate) fn for_each_nonzero(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        fn scan<T: Copy + Into<f64>>(cells: &[T], mut visit: impl FnMut(usize, f64)) {
            let values = cells.iter().map(|&cell| cell.into()).enumerate();
            values.filter(|&(_, value)| value != 0.0).for_each(|(column, value)| visit(column, value));
        }
        let span = row * self.width..(row + 1) * self.width;
        match &self.cells {
            Cells::Bits(_) => bits::for_each_one(self.bits(row).unwrap_or_default(), |column| visit(column, 1.0)),
            Cells::Bytes(bytes) => scan(&bytes[span], visit),
            Cells::Singles(singles) => scan(&singles[span], visit),
            Cells::Doubles(doubles) => scan(&doubles[span], visit),
            Cells::Sparse { entries, ends } => {
                sparse_row(entries, ends, row).iter().for_each(|&(column, value)| visit(column, value));
            }
        }
    }

    /// Writes `(cell - center) / scale` for each cell of a row, unless the matrix is one of bits or is sparse.
    #[inline(always)]
    pub(crate) fn write_scaled(&self, row: usize, scalings: &[(f64, f64)], slots: &mut [f32]) -> bool {
        #[inline(always)]
        fn scale<T: Copy + Into<f64>>(cells: &[T], scalings: &[(f64, f64)], slots: &mut [f32]) {
            for ((value, &cell), (center, scale)) in slots.iter_mut().zip(cells).zip(scalings) {
                *value = ((cell.into() - center) / scale) as f32;
            }
        }
        match &self.cells {
            Cells::Bytes(bytes) => scale(&bytes[row * self.width..], scalings, slots),
            Cells::Singles(singles) => scale(&singles[row * self.width..], scalings, slots),
            Cells::Doubles(doubles) => scale(&doubles[row * self.width..], scalings, slots),
            Cells::Bits(_) | Cells::Sparse { .. } => return false,
        }
        true
    }

    pub(crate) fn count_nonzero(&self, row: usize) -> usize {
        match &self.cells {
            Cells::Sparse { entries, ends } => sparse_row(entries, ends, row).len(),
            _ => self.entries(row).len(),
        }
    }

    /// What [`Self::for_each_nonzero`] visits.
    pub(crate) fn entries(&self, row: usize) -> Vec<(usize, f64)> {
        let mut entries = Vec::new();
        self.for_each_nonzero(row, |column, value| entries.push((column, value)));
        entries
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let index = row * self.width + column;
        match &self.cells {
            Cells::Bits(words) => f64::from(bits::get(&words[row * self.width.div_ceil(64)..], column)),
            Cells::Bytes(bytes) => bytes[index].into(),
            Cells::Singles(singles) => singles[index].into(),
            Cells::Doubles(doubles) => doubles[index],
            Cells::Sparse { entries, ends } => {
                let entries = sparse_row(entries, ends, row);
                entries.binary_search_by_key(&column, |entry| entry.0).map_or(0.0, |place| entries[place].1)
            }
        }
    }

    pub(crate) fn read_row(&self, row: usize, values: &mut [f64]) {
        values.fill(0.0);
        self.for_each_nonzero(row, |column, value| values[column] = value);
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        if !self.is_bits() {
            return self.copy(rows.iter().copied(), self.width);
        }
        let words = rows.iter().filter_map(|&row| self.bits(row)).flatten().copied().collect();
        Self { width: self.width, height: rows.len(), cells: Cells::Bits(words) }
    }

    /// The matrix with columns of zeros on the right.
    pub(crate) fn widened_to(&self, width: usize) -> Self {
        self.copy(0..self.height, width)
    }

    fn copy(&self, rows: impl Iterator<Item = usize>, width: usize) -> Self {
        let mut copy = self.empty_like(width);
        rows.for_each(|row| copy.push_entries(self.entries(row)));
        copy
    }

    /// The memory that the cells take.
    pub(crate) fn bytes(&self) -> usize {
        match &self.cells {
            Cells::Bits(words) => size_of_val(&words[..]),
            Cells::Sparse { entries, ends } => size_of_val(&entries[..]) + size_of_val(&ends[..]),
            _ => self.height * self.width * self.cell_bytes(),
        }
    }

    /// The bytes that one cell needs: 1 for bits too.
    pub(crate) fn cell_bytes(&self) -> usize {
        match self.cells {
            Cells::Bits(_) | Cells::Bytes(_) => 1,
            Cells::Singles(_) => 4,
            Cells::Doubles(_) | Cells::Sparse { .. } => 8,
        }
    }
}

fn sparse_row<'a>(entries: &'a [(usize, f64)], ends: &[usize], row: usize) -> &'a [(usize, f64)] {
    &entries[row.checked_sub(1).map_or(0, |before| ends[before])..ends[row]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_keeps_every_earlier_row() {
        let row_with = |value: f64| (0..70).map(|column| if column % 3 == 0 { value } else { 0.0 }).collect::<Vec<_>>();
        let rows = [1.0, 255.0, -0.5, f64::NAN, 0.1].map(row_with);
        let (mut matrix, mut values) = (CompactMatrix::dense(70), vec![0.0; 70]);
        for (count, cell_bytes) in [1, 1, 4, 4, 8].into_iter().enumerate() {
            matrix.push(&rows[count]);
            assert_eq!((matrix.is_bits(), matrix.cell_bytes()), (count == 0, cell_bytes));
            for (index, row) in rows[..=count].iter().enumerate() {
                matrix.read_row(index, &mut values);
                assert_eq!(format!("{values:?}"), format!("{row:?}"));
                assert_eq!(matrix.get(index, 69).to_bits(), row[69].to_bits());
            }
        }
    }

    #[test]
    fn bytes_pack_like_numbers() {
        let bytes: Vec<u8> = (0..131u32).map(|column| u8::from(column.count_ones() % 2 == 1)).collect();
        let mut matrix = CompactMatrix::dense(bytes.len());
        matrix.push_bytes(&bytes);
        matrix.push(&bytes.iter().map(|&byte| f64::from(byte)).collect::<Vec<_>>());
        assert!(matrix.is_bits());
        assert_eq!(matrix.bits(0), matrix.bits(1));
    }
}
