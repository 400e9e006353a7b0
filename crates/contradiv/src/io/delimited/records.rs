//! Lines cut into cells.

use std::io::{self, Read};

use crate::options::choices;

choices! {
    /// What stands between the cells of a line.
    pub enum Separator {
        /// A tab.
        Tab,
        /// A semicolon.
        Semicolon,
        /// A vertical bar.
        Bar,
        /// A comma.
        Comma,
        /// Any run of spaces and tabs.
        Space,
    }
}

impl Separator {
    /// The least likely to be part of a cell comes first.
    pub(super) const ALL: [Self; 5] = [Self::Tab, Self::Semicolon, Self::Bar, Self::Comma, Self::Space];

    fn byte(self) -> u8 {
        match self {
            Self::Tab => b'\t',
            Self::Semicolon => b';',
            Self::Bar => b'|',
            Self::Comma => b',',
            Self::Space => b' ',
        }
    }
}

/// The records of a text, less those whose cells are all empty.
pub(super) struct Records<R> {
    reader: csv::Reader<Spaced<R>>,
    record: csv::ByteRecord,
    separator: Separator,
}

impl<R: Read> Records<R> {
    pub(super) fn new(text: R, separator: Separator) -> Self {
        let text = Spaced { text, tabs_are_spaces: separator == Separator::Space };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator.byte()).has_headers(false).flexible(true).buffer_capacity(1 << 16);
        Self { reader: builder.from_reader(text), record: csv::ByteRecord::new(), separator }
    }

    /// Moves to the next record, and gives the line on which it ends.
    pub(super) fn advance(&mut self) -> io::Result<Option<usize>> {
        loop {
            let found = self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            })?;
            if !found {
                return Ok(None);
            }
            if !self.record.as_slice().trim_ascii().is_empty() {
                return Ok(Some(self.reader.position().line() as usize - 1));
            }
        }
    }

    /// The record's cells, without space around them.
    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let runs_are_one = self.separator == Separator::Space;
        self.record.iter().filter(move |cell| !(runs_are_one && cell.is_empty())).map(<[u8]>::trim_ascii)
    }
}

struct Spaced<R> {
    text: R,
    tabs_are_spaces: bool,
}

impl<R: Read> Read for Spaced<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        if self.tabs_are_spaces {
            buffer[..count].iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        Ok(count)
    }
}
