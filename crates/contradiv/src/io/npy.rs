//! NumPy's file of one array.

use std::io::{self, Write};

use ndarray_npy::npy::header::Header;

use super::{
    array::{self, ArrayHeader, Element, Number},
    source::Source,
};
use crate::{data::Table, error::Result};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit when it reads.
const MOST_HEADER_BYTES: usize = 10_000;

pub(super) fn read(source: &mut Source<'_>) -> Result<Table> {
    let header = read_header(source)?;
    let descriptor = header.type_descriptor.as_string().map_or("records", String::as_str);
    let element = element(descriptor).ok_or_else(|| {
        source.error(format_args!("its array holds {descriptor}, not plain numbers; save it as numbers, or as CSV"))
    })?;
    array::read(source, &ArrayHeader { element, column_major: header.layout.is_fortran(), shape: header.shape })
}

fn read_header(source: &mut Source<'_>) -> Result<Header> {
    let length = match source.magic.strip_prefix(MAGIC) {
        Some(&[1, _, low, high, ..]) => 10 + usize::from(u16::from_le_bytes([low, high])),
        Some(&[2 | 3, _, a, b, c, d, ..]) => 12usize.saturating_add(u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(source.error("it is not an NPY file; save it with numpy.save, or set --format")),
    };
    let mut bytes = vec![0; length.min(MOST_HEADER_BYTES)];
    source.read_exact(&mut bytes)?;
    // A plain array's header has one brace and one bracket. Deep nesting would take the parser exponential time.
    let openings = bytes.iter().skip(10).filter(|byte| b"{[(".contains(byte)).count();
    if length > MOST_HEADER_BYTES || openings > 4 {
        return Err(source.error("its array holds records, not plain numbers; save it as numbers, or as CSV"));
    }
    Header::from_reader(&mut &bytes[..]).map_err(|_| source.error("its NPY header is damaged; save it again"))
}

/// From a type such as `<f4`.
fn element(descriptor: &str) -> Option<Element> {
    let number = match descriptor.get(1..2)? {
        "b" | "u" => Number::Unsigned,
        "i" => Number::Signed,
        "f" => Number::Float,
        _ => return None,
    };
    let element =
        Element { number, bytes: descriptor.get(2..)?.parse().ok()?, big_endian: descriptor.starts_with('>') };
    element.is_supported().then_some(element)
}

pub(super) fn write(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    use ndarray_npy::{WritableElement, npy::header::Layout};
    let type_descriptor = match table.numbers.cell_bytes() {
        1 => u8::type_descriptor(),
        4 => f32::type_descriptor(),
        _ => f64::type_descriptor(),
    };
    let header = Header { type_descriptor, layout: Layout::Standard, shape: vec![table.height(), table.width()] };
    writer.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
    array::write_cells(table, false, writer)
}
