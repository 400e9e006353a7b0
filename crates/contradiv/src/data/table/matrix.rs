//! Rows of numbers, held in the narrowest form that loses nothing.

use std::mem::take;

use super::byte_row::{ByteRow, Float};
use crate::support::bits;

/// A growing matrix. NaN marks a missing cell.
#[derive(Clone, Debug)]
pub(crate) struct CompactMatrix {
    width: usize,
    height: usize,
    cells: Cells,
    /// Bits and bytes hold zero for a missing cell, and have a 1 here. Each row starts a new word, and the rows after
    /// the last that has a gap are left out.
    gaps: Vec<u64>,
    /// Kept so that adding a row allocates nothing.
    incoming: ByteRow,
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
        Self::new(width, 0, Cells::Bits(Vec::new()))
    }

    fn new(width: usize, height: usize, cells: Cells) -> Self {
        Self { width, height, cells, gaps: Vec::new(), incoming: ByteRow::default() }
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
        Self::new(width, height, Cells::Sparse { entries, ends })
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

    /// Whether every cell is 0, 1 or missing.
    pub(crate) fn is_bits(&self) -> bool {
        matches!(self.cells, Cells::Bits(_))
    }

    /// Whether every cell is a whole number from 0 to 255, or missing.
    pub(crate) fn is_narrow(&self) -> bool {
        matches!(self.cells, Cells::Bits(_) | Cells::Bytes(_))
    }

    fn row_words(&self) -> usize {
        self.width.div_ceil(64)
    }

    pub(crate) fn push<T: Float>(&mut self, row: &[T]) {
        assert_eq!(row.len(), self.width);
        if self.is_narrow() && self.incoming.set(row) {
            let incoming = take(&mut self.incoming);
            self.push_bytes(&incoming.bytes);
            if any_bits(&incoming.gaps) != 0 {
                self.gaps.resize((self.height - 1) * self.row_words(), 0);
                self.gaps.extend(bits::pack_bytes(&incoming.gaps));
            }
            self.incoming = incoming;
            return;
        }
        let values = || row.iter().map(|&value| value.into());
        // No short circuit, so that the test vectorises.
        let are_singles =
            || values().fold(true, |all, value: f64| all & ((f64::from(value as f32) == value) | value.is_nan()));
        loop {
            match &mut self.cells {
                Cells::Singles(singles) if are_singles() => break singles.extend(values().map(|value| value as f32)),
                Cells::Doubles(doubles) => break doubles.extend(values()),
                Cells::Sparse { .. } => return self.push_entries(values().enumerate()),
                _ => self.widen(),
            }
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

    /// Like [`Self::push`], for the byte arrays that images and spikes come in.
    pub(crate) fn push_bytes(&mut self, row: &[u8]) {
        assert_eq!(row.len(), self.width);
        if self.is_bits() && any_bits(row) > 1 {
            self.widen();
        }
        match &mut self.cells {
            Cells::Bits(words) => words.extend(bits::pack_bytes(row)),
            Cells::Bytes(bytes) => bytes.extend(row),
            _ => return self.push(&row.iter().map(|&byte| f32::from(byte)).collect::<Vec<_>>()),
        }
        self.height += 1;
    }

    /// Adds the rows of a dense matrix of the same width to a dense one.
    pub(super) fn append(&mut self, mut later: Self) {
        assert!(self.width == later.width && !self.is_sparse() && !later.is_sparse());
        loop {
            let is_narrower = self.cells.bits_each() < later.cells.bits_each();
            match (&mut self.cells, &later.cells) {
                (Cells::Bits(own), Cells::Bits(more)) => break own.extend(more),
                (Cells::Bytes(own), Cells::Bytes(more)) => break own.extend(more),
                (Cells::Singles(own), Cells::Singles(more)) => break own.extend(more),
                (Cells::Doubles(own), Cells::Doubles(more)) => break own.extend(more),
                _ if is_narrower => self.widen(),
                _ => later.widen(),
            }
        }
        if !later.gaps.is_empty() {
            self.gaps.resize(self.height * self.row_words(), 0);
            self.gaps.extend(later.gaps);
        }
        self.height += later.height;
    }

    fn widen(&mut self) {
        let (width, rows) = (self.width, 0..self.height);
        self.cells = match &self.cells {
            Cells::Bits(_) => {
                let mut bytes = vec![0; self.height * width];
                for (row, words) in rows.filter_map(|row| Some((row, self.bits(row)?))) {
                    bits::for_each_one(words, |column| bytes[row * width + column] = 1);
                }
                Cells::Bytes(bytes)
            }
            Cells::Bytes(bytes) => {
                let mut singles: Vec<f32> = bytes.iter().map(|&byte| byte.into()).collect();
                rows.for_each(|row| self.mark_gaps(row, &mut singles[row * width..][..width]));
                self.gaps = Vec::new();
                Cells::Singles(singles)
            }
            Cells::Singles(singles) => Cells::Doubles(singles.iter().map(|&single| f64::from(single)).collect()),
            Cells::Doubles(_) | Cells::Sparse { .. } => return,
        };
    }

    /// A row's words, if the matrix is one of bits. A missing cell is 0.
    #[inline]
    pub(crate) fn bits(&self, row: usize) -> Option<&[u64]> {
        let Cells::Bits(all) = &self.cells else { return None };
        Some(&all[row * self.row_words()..][..self.row_words()])
    }

    /// A row's cells, if the matrix is one of bytes. A missing cell is 0.
    #[inline]
    pub(crate) fn byte_cells(&self, row: usize) -> Option<&[u8]> {
        let Cells::Bytes(all) = &self.cells else { return None };
        Some(&all[row * self.width..][..self.width])
    }

    /// In a matrix of bits or bytes, a bit for each of a row's cells that is 1 if it is missing. It may be empty if none is.
    #[inline]
    pub(crate) fn gaps(&self, row: usize) -> &[u64] {
        self.gaps.get(row * self.row_words()..(row + 1) * self.row_words()).unwrap_or_default()
    }

    pub(crate) fn has_gap(&self, row: usize) -> bool {
        fn any_nan<T: Float>(cells: &[T]) -> bool {
            cells.iter().fold(false, |any, cell| any | cell.is_nan())
        }
        match &self.cells {
            Cells::Bits(_) | Cells::Bytes(_) => self.gaps(row).iter().any(|&word| word != 0),
            Cells::Singles(singles) => any_nan(&singles[row * self.width..][..self.width]),
            Cells::Doubles(doubles) => any_nan(&doubles[row * self.width..][..self.width]),
            Cells::Sparse { entries, ends } => sparse_row(entries, ends, row).iter().any(|entry| entry.1.is_nan()),
        }
    }

    /// Puts NaN in the places of a row's [`Self::gaps`].
    #[inline(always)]
    fn mark_gaps<T: Copy + From<f32>>(&self, row: usize, values: &mut [T]) {
        let (gaps, missing) = (self.gaps(row), T::from(f32::NAN));
        if gaps.iter().any(|&word| word != 0) {
            bits::zip_bits(gaps, values, |value, is_gap| *value = if is_gap { missing } else { *value });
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
            Cells::Bits(_) | Cells::Bytes(_) => {
                for index in 0..self.row_words() {
                    let (first, gaps) = (64 * index, self.gaps(row).get(index).copied().unwrap_or(0));
                    let bytes = self.byte_cells(row).map(|bytes| &bytes[first..self.width.min(first + 64)]);
                    let filled = match bytes {
                        Some(bytes) => bits::not_zero(bytes),
                        None => self.bits(row).unwrap_or_default()[index],
                    };
                    bits::for_each_one(&[filled | gaps], |place| {
                        let known = bytes.map_or(1.0, |bytes| bytes[place].into());
                        visit(first + place, [known, f64::NAN][(gaps >> place & 1) as usize]);
                    });
                }
            }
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
        self.mark_gaps(row, slots);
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
            _ if !self.gaps(row).is_empty() && bits::get(self.gaps(row), column) => f64::NAN,
            Cells::Bits(words) => f64::from(bits::get(&words[row * self.row_words()..], column)),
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
        self.read_row_as(row, values, |value| value);
    }

    /// A row in `f32` or `f64`, with no negative zeros.
    #[inline(always)]
    pub(crate) fn read_row_as<T: Copy + From<f32>>(&self, row: usize, values: &mut [T], convert: impl Fn(f64) -> T) {
        #[inline(always)]
        fn copy<C: Copy + Into<f64>, T>(cells: &[C], values: &mut [T], convert: impl Fn(f64) -> T) {
            for (value, &cell) in values.iter_mut().zip(cells) {
                *value = convert(cell.into() + 0.0);
            }
        }
        let (values, [zero, one]) = (&mut values[..self.width], [0.0, 1.0].map(T::from));
        match &self.cells {
            Cells::Bits(words) => {
                bits::zip_bits(&words[row * self.row_words()..], values, |value, bit| {
                    *value = if bit { one } else { zero }
                });
            }
            Cells::Bytes(bytes) => copy(&bytes[row * self.width..], values, convert),
            Cells::Singles(singles) => copy(&singles[row * self.width..], values, convert),
            Cells::Doubles(doubles) => copy(&doubles[row * self.width..], values, convert),
            Cells::Sparse { entries, ends } => {
                values.fill(zero);
                sparse_row(entries, ends, row).iter().for_each(|&(column, value)| values[column] = convert(value));
            }
        }
        self.mark_gaps(row, values);
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        if !self.is_bits() {
            return self.copy(rows.iter().copied(), self.width);
        }
        let words = rows.iter().filter_map(|&row| self.bits(row)).flatten().copied().collect();
        let mut selected = Self::new(self.width, rows.len(), Cells::Bits(words));
        for (place, &row) in rows.iter().enumerate().filter(|&(_, &row)| self.has_gap(row)) {
            selected.gaps.resize(place * self.row_words(), 0);
            selected.gaps.extend(self.gaps(row));
        }
        selected
    }

    /// The matrix with columns of zeros on the right.
    pub(crate) fn widened_to(&self, width: usize) -> Self {
        self.copy(0..self.height, width)
    }

    fn copy(&self, rows: impl Iterator<Item = usize>, width: usize) -> Self {
        let mut copy = self.empty_like(width);
        if self.is_sparse() {
            rows.for_each(|row| copy.push_entries(self.entries(row)));
            return copy;
        }
        let mut values = vec![0.0; width];
        for row in rows {
            self.read_row(row, &mut values);
            copy.push(&values);
        }
        copy
    }

    /// The memory that the cells take.
    pub(crate) fn bytes(&self) -> usize {
        let cells = match &self.cells {
            Cells::Bits(words) => size_of_val(&words[..]),
            Cells::Sparse { entries, ends } => size_of_val(&entries[..]) + size_of_val(&ends[..]),
            cells => self.height * self.width * (cells.bits_each() / 8),
        };
        cells + size_of_val(&self.gaps[..])
    }

    /// The bytes of the narrowest of `u8`, `f32` and `f64` that holds every cell.
    pub(crate) fn cell_bytes(&self) -> usize {
        if self.gaps.is_empty() { self.cells.bits_each().div_ceil(8) } else { size_of::<f32>() }
    }
}

impl Cells {
    fn bits_each(&self) -> usize {
        match self {
            Self::Bits(_) => 1,
            Self::Bytes(_) => 8,
            Self::Singles(_) => 32,
            Self::Doubles(_) | Self::Sparse { .. } => 64,
        }
    }
}

/// The bits that any of the bytes has.
fn any_bits(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |any, byte| any | byte)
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
    fn bits_and_bytes_keep_their_gaps() {
        let row = |value: f64, gap: usize| -> Vec<f64> {
            (0..70).map(|column| if column == gap { f64::NAN } else { value * (column % 2) as f64 }).collect()
        };
        let check = |matrix: &CompactMatrix, rows: &[Vec<f64>]| {
            for (index, row) in rows.iter().enumerate() {
                let [mut read, mut visited] = [9.0, 0.0].map(|value| vec![value; 70]);
                matrix.read_row(index, &mut read);
                matrix.for_each_nonzero(index, |column, value| visited[column] = value);
                let got = (0..70).map(|column| matrix.get(index, column)).collect();
                assert_eq!(format!("{:?}", [read, visited, got]), format!("{:?}", [row; 3]));
                assert_eq!(matrix.has_gap(index), row.iter().any(|value| value.is_nan()));
            }
        };
        let of = |rows: &[Vec<f64>]| {
            let mut matrix = CompactMatrix::dense(70);
            rows.iter().for_each(|row| matrix.push(row));
            matrix
        };
        let rows = [row(1.0, 99), row(1.0, 65), row(1.0, 99), row(200.0, 3), row(1.0, 99), row(256.0, 0)];
        for count in 1..=rows.len() {
            let (rows, matrix) = (&rows[..count], of(&rows[..count]));
            assert_eq!((matrix.is_bits(), matrix.is_narrow()), (count <= 3, count <= 5));
            assert_eq!((matrix.cell_bytes(), matrix.select(&[0]).cell_bytes()), (if count == 1 { 1 } else { 4 }, 1));
            check(&matrix, rows);
            check(
                &matrix.select(&(0..count).rev().collect::<Vec<_>>()),
                &rows.iter().rev().cloned().collect::<Vec<_>>(),
            );
            for split in 0..=count {
                let mut joined = of(&rows[..split]);
                joined.append(of(&rows[split..]));
                check(&joined, rows);
            }
        }
    }

    #[test]
    fn only_bytes_are_taken_for_bytes() {
        for value in [-1.0, 0.5, 255.5, 256.0, 1e-30, 8_388_608.0, 4_503_599_627_370_496.0, f32::INFINITY] {
            let [mut singles, mut doubles] = [0; 2].map(|_| CompactMatrix::dense(1));
            singles.push(&[value]);
            doubles.push(&[f64::from(value)]);
            assert_eq!([singles.get(0, 0), doubles.get(0, 0)], [f64::from(value); 2]);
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
