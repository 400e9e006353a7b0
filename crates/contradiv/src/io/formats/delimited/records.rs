//! Lines cut into cells.

use std::io::{self, BufRead};

use csv_core::ReadRecordResult;

use crate::{io::limits::MOST_COLUMNS, support::options::choices};

/// A line is cut into no more cells than this, which is already too many columns.
const MOST_CELLS: usize = 4 * MOST_COLUMNS;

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

/// The records of a text whose lines all end in `\n`, less those whose cells are all empty.
pub(super) struct Records<R> {
    text: R,
    separator: Separator,
    /// Made for the first quote, since it is costly to build and most pieces have none.
    unquoter: Option<csv_core::Reader>,
    lines: usize,
    line: Vec<u8>,
    /// The record's cells, in `line` or, if it has quotes, in `unquoted`. Only the first `count` bounds are its own.
    ends: Vec<usize>,
    count: usize,
    unquoted: Vec<u8>,
    has_quotes: bool,
}

impl<R: BufRead> Records<R> {
    /// The text comes after `lines` lines of its file.
    pub(super) fn new(text: R, separator: Separator, lines: usize) -> Self {
        let (unquoter, line, ends, unquoted) = Default::default();
        Self { text, separator, unquoter, lines, line, ends, count: 0, unquoted, has_quotes: false }
    }

    /// The text after the present record, and the lines before it.
    pub(super) fn rest(&self) -> (&R, usize) {
        (&self.text, self.lines)
    }

    pub(super) fn into_rest(self) -> (R, usize) {
        (self.text, self.lines)
    }

    /// Moves to the next record, and gives the line on which it starts.
    pub(super) fn advance(&mut self) -> io::Result<Option<usize>> {
        while self.read_line()? {
            let first_line = self.lines;
            self.has_quotes = memchr::memchr(b'"', &self.line).is_some();
            // Most lines have no quotes, and cutting those is several times as fast as parsing them.
            if self.has_quotes {
                self.unquote(first_line)?
            } else {
                self.cut()
            }
            if self.cells().any(|cell| !cell.is_empty()) {
                return Ok(Some(first_line));
            }
        }
        Ok(None)
    }

    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.lines += 1;
        // As `read_until` does, but with a vectorised search.
        while let available @ [_, ..] = self.text.fill_buf()? {
            let end = memchr::memchr(b'\n', available);
            let taken = end.map_or(available.len(), |end| end + 1);
            self.line.extend_from_slice(&available[..taken]);
            self.text.consume(taken);
            if end.is_some() {
                break;
            }
        }
        if self.separator == Separator::Space {
            self.line.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        Ok(self.line.ends_with(b"\n"))
    }

    fn cut(&mut self) {
        let (separator, length, mut count) = (self.separator.byte(), self.line.len(), 0);
        let most = length.min(MOST_CELLS);
        self.ends.resize(self.ends.len().max(most + 1), 0);
        // Eight bytes at a time: a search for each separator would cost more than most cells are long.
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
        self.line.resize(length.next_multiple_of(8), 0);
        for (start, &word) in (0..).step_by(8).zip(self.line.as_chunks().0) {
            let differences = u64::from_le_bytes(word) ^ u64::from_ne_bytes([separator; 8]);
            let mut found = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            while found != 0 {
                self.ends[count.min(most)] = start + found.trailing_zeros() as usize / 8;
                (count, found) = (count + 1, found & (found - 1));
            }
        }
        self.count = count.min(most) + 1;
        self.ends[self.count - 1] = length - 1;
    }

    /// A quoted cell may hold separators, and go on over several lines.
    fn unquote(&mut self, first_line: usize) -> io::Result<()> {
        let mut written = 0;
        self.count = 0;
        loop {
            self.unquoted.resize(self.unquoted.len().max(written + self.line.len()), 0);
            self.ends.resize(self.ends.len().max(self.count + self.line.len().min(MOST_CELLS) + 1), 0);
            let unquoter = self
                .unquoter
                .get_or_insert_with(|| csv_core::ReaderBuilder::new().delimiter(self.separator.byte()).build());
            let (result, _, bytes, cells) =
                unquoter.read_record(&self.line, &mut self.unquoted[written..], &mut self.ends[self.count..]);
            (written, self.count) = (written + bytes, self.count + cells);
            if result == ReadRecordResult::Record {
                return Ok(());
            }
            if result != ReadRecordResult::InputEmpty || !self.read_line()? {
                let message = format!("line {first_line} opens a quote that does not end; close or remove it");
                return Err(io::Error::other(message));
            }
        }
    }

    /// The record's cells, without space around them.
    #[inline]
    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let (bytes, gap) = if self.has_quotes { (&self.unquoted, 0) } else { (&self.line, 1) };
        let (keeps_empty, mut start) = (self.separator != Separator::Space, 0);
        self.ends[..self.count].iter().filter_map(move |&end| {
            let cell = &bytes[std::mem::replace(&mut start, end + gap)..end];
            (keeps_empty || !cell.is_empty()).then(|| cell.trim_ascii())
        })
    }
}
