//! NumPy's file of one array.

use std::io::{self, Write};

use ndarray_npy::npy::header::Header;

use super::{
    array,
    array::{ArrayHeader, Element, Number},
};
use crate::{
    data::table::{Table, builder::TableBuilder, cell::Cell},
    io::source::Source,
    support::{error::Result, message::message},
};

pub(in crate::io) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit when it reads.
const MOST_HEADER_BYTES: usize = 10_000;

pub(in crate::io) fn read(source: &mut Source<'_>) -> Result<Table> {
    let header = read_header(source)?;
    let descriptor = header.type_descriptor.as_string().map_or("records", String::as_str);
    let column_major = header.layout.is_fortran();
    if let Some(characters) = descriptor.strip_prefix("<U").and_then(|length| length.parse().ok()) {
        return read_strings(source, &header.shape, characters, column_major);
    }
    let element = element(descriptor).ok_or_else(|| {
        source.error(format_args!("its array holds {descriptor}, not plain numbers; save it as numbers, or as CSV"))
    })?;
    array::read(source, &ArrayHeader { element, column_major, shape: header.shape })
}

/// Strings of a fixed number of UTF-32 characters, padded with zeros. An empty one is missing.
fn read_strings(source: &mut Source<'_>, shape: &[usize], characters: usize, column_major: bool) -> Result<Table> {
    let (height, width) = array::flatten(source, shape)?;
    let (size, mut bytes) = (characters.saturating_mul(4), Vec::new());
    source.read_up_to(size.saturating_mul(height * width), &mut bytes)?;
    if size == 0 || bytes.len() / size < height * width || shape.len() > 2 {
        return Err(source.error("its strings do not fill a table of rows and columns; save them again, or as CSV"));
    }
    let mut builder = TableBuilder::new(&source.name, width);
    for row in 0..height {
        for column in 0..width {
            let index = if column_major { column * height + row } else { row * width + column };
            let codes = bytes[index * size..][..size].as_chunks().0.iter().map(|&code| u32::from_le_bytes(code));
            let text: String = codes.take_while(|&code| code != 0).filter_map(char::from_u32).collect();
            builder.set(column, if text.is_empty() { Cell::Missing } else { Cell::Text(&text) });
        }
        builder.end_row()?;
    }
    Ok(Table::from_builder(builder))
}

fn read_header(source: &mut Source<'_>) -> Result<Header> {
    let length = match source.start.strip_prefix(MAGIC) {
        Some(&[1, _, low, high, ..]) => 10 + usize::from(u16::from_le_bytes([low, high])),
        Some(&[2 | 3, _, a, b, c, d, ..]) => 12usize.saturating_add(u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(source.error(message!("it is not an NPY file; save it with numpy.save, or set {}", [Format]))),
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

pub(in crate::io) fn write(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    use ndarray_npy::{WritableElement, npy::header::Layout};
    let type_descriptor = match table.numbers.cell_bytes() {
        1 => u8::type_descriptor(),
        4 => f32::type_descriptor(),
        _ => f64::type_descriptor(),
    };
    let header = Header { type_descriptor, layout: Layout::Standard, shape: array::shape_of(table) };
    writer.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
    array::write_cells(table, false, writer)
}
