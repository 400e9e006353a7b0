//! The body of a binary array of any rank, which NPY and IDX files share. Its first axis counts the rows.

use crate::{
    data::table::{Table, matrix::CompactMatrix},
    io::{limits::check_shape, source::Source},
    support::{error::Result, memory::GrowthGuard},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::io) struct Element {
    pub(super) number: Number,
    pub(super) bytes: usize,
    pub(super) big_endian: bool,
}

pub(super) struct ArrayHeader {
    pub(super) element: Element,
    pub(super) shape: Vec<usize>,
    pub(super) column_major: bool,
}

impl Element {
    pub(super) fn is_supported(self) -> bool {
        matches!(self.bytes, 2 | 4 | 8) || (self.bytes == 1 && self.number != Number::Float)
    }

    fn decode(self, bytes: &[u8], values: &mut [f64]) {
        macro_rules! each {
            ($type:ty, $convert:expr) => {
                for (value, &bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = $convert(if self.big_endian {
                        <$type>::from_be_bytes(bytes)
                    } else {
                        <$type>::from_le_bytes(bytes)
                    });
                }
            };
        }
        match (self.number, self.bytes) {
            (Number::Unsigned, 1) => each!(u8, f64::from),
            (Number::Unsigned, 2) => each!(u16, f64::from),
            (Number::Unsigned, 4) => each!(u32, f64::from),
            (Number::Unsigned, _) => each!(u64, |value| value as f64),
            (Number::Signed, 1) => each!(i8, f64::from),
            (Number::Signed, 2) => each!(i16, f64::from),
            (Number::Signed, 4) => each!(i32, f64::from),
            (Number::Signed, _) => each!(i64, |value| value as f64),
            (Number::Float, 2) => each!(half::f16, f64::from),
            (Number::Float, 4) => each!(f32, f64::from),
            (Number::Float, _) => each!(f64, f64::from),
        }
    }
}

/// The rows and columns of an array, within the limits.
pub(super) fn flatten(source: &Source<'_>, shape: &[usize]) -> Result<(usize, usize)> {
    let (height, row_shape) = shape.split_first().unwrap_or((&0, &[]));
    let width = row_shape.iter().fold(1usize, |width, &axis| width.saturating_mul(axis));
    check_shape(&source.name, *height, width).map(|()| (*height, width))
}

pub(super) fn read(source: &mut Source<'_>, header: &ArrayHeader) -> Result<Table> {
    let ArrayHeader { element, shape, column_major } = header;
    let (height, width) = flatten(source, shape)?;
    let (row_shape, row_bytes) = (&shape[1..], width * element.bytes);
    let mut growth = GrowthGuard::default();
    let short = |source: &Source<'_>| {
        source.error(format_args!("it ends before its {height} rows do; copy or download it again"))
    };
    let (mut matrix, mut bytes, mut values) = (CompactMatrix::dense(width), Vec::new(), vec![0.0; width]);
    let mut singles = Vec::new();
    let mut push = |source: &Source<'_>, row: &[u8]| {
        match (element.number, element.bytes, element.big_endian) {
            (Number::Unsigned, 1, _) => matrix.push_bytes(row),
            // The commonest floats are spared a trip through f64.
            (Number::Float, 4, false) => {
                singles.clear();
                singles.extend(row.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
                matrix.push(&singles);
            }
            _ => {
                element.decode(row, &mut values);
                matrix.push(&values);
            }
        }
        growth.check(matrix.bytes()).map_err(|message| source.error(message))
    };
    if *column_major {
        source.read_up_to(height.saturating_mul(row_bytes), &mut bytes)?;
        if bytes.len() / row_bytes < height {
            return Err(short(source));
        }
        let (columns, mut row_buffer) = (column_major_order(row_shape), Vec::new());
        for row in 0..height {
            row_buffer.clear();
            columns.iter().for_each(|column| {
                row_buffer.extend(&bytes[(column * height + row) * element.bytes..][..element.bytes])
            });
            push(source, &row_buffer)?;
        }
    } else {
        let rows_at_once = (1usize << 18).div_ceil(row_bytes);
        for first in (0..height).step_by(rows_at_once) {
            let wanted = rows_at_once.min(height - first) * row_bytes;
            source.read_up_to(wanted, &mut bytes)?;
            if bytes.len() < wanted {
                return Err(short(source));
            }
            bytes.chunks_exact(row_bytes).try_for_each(|row| push(source, row))?;
        }
    }
    // Reading past the end makes a compressed stream verify its checksum.
    source.read_up_to(1, &mut bytes)?;
    if !bytes.is_empty() {
        return Err(source.error(format_args!("it goes on after its {height} rows; save one array to a file")));
    }
    let image = row_shape.iter().copied().filter(|&axis| axis > 1).collect::<Vec<_>>().try_into().ok();
    Ok(Table { image, ..Table::from_matrix(&source.name, matrix) })
}

/// For each cell of a row in row-major order, its place in column-major order.
fn column_major_order(shape: &[usize]) -> Vec<usize> {
    let (mut order, mut stride) = (vec![0], 1);
    for &axis in shape {
        order = order.iter().flat_map(|start| (0..axis).map(move |index| start + index * stride)).collect();
        stride *= axis;
    }
    order
}

/// The shape in which a table is written: with a third axis if its rows are pictures.
pub(super) fn shape_of(table: &Table) -> Vec<usize> {
    let image = table.image.filter(|[height, width]| height.checked_mul(*width) == Some(table.width()));
    image.map_or(vec![table.height(), table.width()], |[height, width]| vec![table.height(), height, width])
}

/// Writes the cells row by row, in the narrowest of `u8`, `f32` and `f64` that holds them all.
pub(super) fn write_cells(table: &Table, big_endian: bool, writer: &mut dyn std::io::Write) -> std::io::Result<()> {
    let (mut values, mut bytes) = (vec![0.0; table.width()], Vec::new());
    let cell_bytes = table.numbers.cell_bytes();
    for row in 0..table.height() {
        table.numbers.read_row(row, &mut values);
        bytes.clear();
        match cell_bytes {
            1 => bytes.extend(values.iter().map(|&value| value as u8)),
            4 => bytes.extend(values.iter().flat_map(|&value| (value as f32).to_le_bytes())),
            _ => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
        }
        if big_endian {
            bytes.chunks_exact_mut(cell_bytes).for_each(<[u8]>::reverse);
        }
        writer.write_all(&bytes)?;
    }
    Ok(())
}
