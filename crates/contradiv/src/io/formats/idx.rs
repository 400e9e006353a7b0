//! IDX, the format of MNIST: two zero bytes, a type, a rank, big-endian sizes, then the array.

use std::io::{self, Write};

use super::{
    array,
    array::{ArrayHeader, Element, Number},
};
use crate::{
    data::table::Table,
    io::source::Source,
    support::{error::Result, message::message},
};

const TYPES: [(u8, Number, usize); 6] = [
    (0x08, Number::Unsigned, 1),
    (0x09, Number::Signed, 1),
    (0x0b, Number::Signed, 2),
    (0x0c, Number::Signed, 4),
    (0x0d, Number::Float, 4),
    (0x0e, Number::Float, 8),
];

/// The element and rank that a file's first bytes give, if they are IDX's.
pub(in crate::io) fn recognize(magic: &[u8]) -> Option<(Element, usize)> {
    let &[0, 0, code, rank @ 1..=255, ..] = magic else { return None };
    let &(_, number, bytes) = TYPES.iter().find(|(known, ..)| *known == code)?;
    Some((Element { number, bytes, big_endian: true }, rank.into()))
}

pub(in crate::io) fn read(source: &mut Source<'_>) -> Result<Table> {
    let (element, rank) =
        recognize(&source.start).ok_or_else(|| source.error(message!("it is not an IDX file; set {}", [Format])))?;
    let mut header = vec![0; 4 + 4 * rank];
    source.read_exact(&mut header)?;
    let shape = header[4..].as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
    array::read(source, &ArrayHeader { element, shape, column_major: false })
}

pub(in crate::io) fn write(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    let code = match table.numbers.cell_bytes() {
        1 => 0x08,
        4 => 0x0d,
        _ => 0x0e,
    };
    let shape = array::shape_of(table);
    writer.write_all(&[0, 0, code, shape.len() as u8])?;
    for size in shape {
        writer.write_all(&u32::try_from(size).map_err(io::Error::other)?.to_be_bytes())?;
    }
    array::write_cells(table, true, writer)
}
