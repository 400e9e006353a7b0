//! Rows of numbers, held in the narrowest form that loses nothing.

/// A growing matrix. NaN marks a missing cell.
#[derive(Clone, Debug)]
pub(crate) struct Matrix {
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
}

impl Matrix {
    /// An empty matrix, which starts as bits and widens when a row needs it.
    pub(crate) fn dense(width: usize) -> Self {
        Self { width, height: 0, cells: Cells::Bits(Vec::new()) }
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
                    let pack = |chunk: &[f64]| chunk.iter().rfold(0, |word, &bit| word << 1 | u64::from(bit != 0.0));
                    words.extend(row.chunks(64).map(pack));
                }
                Cells::Bytes(bytes) if all(|value| f64::from(value as u8) == value) => {
                    bytes.extend(row.iter().map(|&value| value as u8));
                }
                Cells::Singles(singles) if all(|value| (f64::from(value as f32) == value) | value.is_nan()) => {
                    singles.extend(row.iter().map(|&value| value as f32));
                }
                Cells::Doubles(doubles) => doubles.extend(row),
                _ => {
                    self.widen();
                    continue;
                }
            }
            break;
        }
        self.height += 1;
    }

    /// Like [`Self::push`], but several times as fast for the byte arrays that images and spikes come in.
    pub(crate) fn push_bytes(&mut self, row: &[u8]) {
        assert_eq!(row.len(), self.width);
        match &mut self.cells {
            Cells::Bits(words) if row.iter().fold(0, |any, byte| any | byte) <= 1 => {
                words.extend(row.chunks(64).map(pack_bytes));
            }
            Cells::Bytes(bytes) => bytes.extend(row),
            _ => return self.push(&row.iter().map(|&byte| f64::from(byte)).collect::<Vec<_>>()),
        }
        self.height += 1;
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
            Cells::Doubles(_) => return,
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
            Cells::Bits(_) => {
                for (index, &word) in self.bits(row).into_iter().flatten().enumerate() {
                    let mut remaining = word;
                    while remaining != 0 {
                        visit(index * 64 + remaining.trailing_zeros() as usize, 1.0);
                        remaining &= remaining - 1;
                    }
                }
            }
            Cells::Bytes(bytes) => scan(&bytes[span], visit),
            Cells::Singles(singles) => scan(&singles[span], visit),
            Cells::Doubles(doubles) => scan(&doubles[span], visit),
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let index = row * self.width + column;
        match &self.cells {
            Cells::Bits(words) => (words[row * self.width.div_ceil(64) + column / 64] >> (column % 64) & 1) as f64,
            Cells::Bytes(bytes) => bytes[index].into(),
            Cells::Singles(singles) => singles[index].into(),
            Cells::Doubles(doubles) => doubles[index],
        }
    }

    pub(crate) fn read_row(&self, row: usize, values: &mut [f64]) {
        values.fill(0.0);
        self.for_each_nonzero(row, |column, value| values[column] = value);
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let (mut selected, mut values) = (Self::dense(self.width), vec![0.0; self.width]);
        for &row in rows {
            self.read_row(row, &mut values);
            selected.push(&values);
        }
        selected
    }

    /// The bytes that one cell needs: 1 for bits too.
    pub(crate) fn cell_bytes(&self) -> usize {
        match self.cells {
            Cells::Bits(_) | Cells::Bytes(_) => 1,
            Cells::Singles(_) => 4,
            Cells::Doubles(_) => 8,
        }
    }
}

/// Packs up to 64 bytes that are each 0 or 1.
fn pack_bytes(bytes: &[u8]) -> u64 {
    let mut padded = [0; 64];
    padded[..bytes.len()].copy_from_slice(bytes);
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    padded.as_chunks().0.iter().rfold(0, |word, eight| word << 8 | gather(eight))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_keeps_every_earlier_row() {
        let row_with = |value: f64| (0..70).map(|column| if column % 3 == 0 { value } else { 0.0 }).collect::<Vec<_>>();
        let rows = [1.0, 255.0, -0.5, f64::NAN, 0.1].map(row_with);
        let (mut matrix, mut values) = (Matrix::dense(70), vec![0.0; 70]);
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
        let mut matrix = Matrix::dense(bytes.len());
        matrix.push_bytes(&bytes);
        matrix.push(&bytes.iter().map(|&byte| f64::from(byte)).collect::<Vec<_>>());
        assert!(matrix.is_bits());
        assert_eq!(matrix.bits(0), matrix.bits(1));
    }
}
