//! Text with one kind of line end and a limit on the length of a line.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    limits::MOST_LINE_BYTES,
    source::{Source, read_error},
};
use crate::support::{
    error::{Error, Result},
    memory::GrowthGuard,
};

/// The lines of a text file, for a reader that keeps what it reads.
pub(super) struct TextLines<'a> {
    name: &'a str,
    text: Box<dyn BufRead + 'a>,
    line: Vec<u8>,
    number: usize,
    bytes: usize,
    growth: GrowthGuard,
}

impl<'a> TextLines<'a> {
    pub(super) fn new(source: &'a mut Source<'_>) -> Self {
        let text = Box::new(BufReader::with_capacity(1 << 16, plain_lines(&mut source.reader)));
        Self { name: &source.name, text, line: Vec::new(), number: 0, bytes: 0, growth: GrowthGuard::default() }
    }

    /// The next line's number, and the line without its end.
    pub(super) fn next(&mut self) -> Result<Option<(usize, &str)>> {
        self.line.clear();
        self.text.read_until(b'\n', &mut self.line).map_err(|cause| read_error(self.name, &cause))?;
        let Some((_, line)) = self.line.split_last() else { return Ok(None) };
        // What is made of a line takes a few times its length.
        (self.number, self.bytes) = (self.number + 1, self.bytes + 3 * line.len() + 16);
        self.growth.check(self.bytes).map_err(|message| Error::input(self.name, message))?;
        as_text(self.name, self.number, line).map(|line| Some((self.number, line)))
    }
}

#[inline]
pub(super) fn as_text<'a>(source: &str, line: usize, bytes: &'a [u8]) -> Result<&'a str> {
    std::str::from_utf8(bytes)
        .map_err(|_| Error::input(source, format_args!("line {line} is not UTF-8 text; save the file as UTF-8")))
}

/// The text as UTF-8 without a byte-order mark, with every line, the last included, ended by `\n`.
pub(super) fn plain_lines<'a>(bytes: impl Read + 'a) -> impl Read + 'a {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    PlainLines { text, after_return: false, line_bytes: 0 }
}

struct PlainLines<R> {
    text: R,
    after_return: bool,
    line_bytes: usize,
}

impl<R: Read> Read for PlainLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let mut count = self.text.read(buffer)?;
            if count == 0 {
                let ends_a_line = !buffer.is_empty() && std::mem::take(&mut self.line_bytes) > 0;
                buffer.iter_mut().take(ends_a_line.into()).for_each(|byte| *byte = b'\n');
                return Ok(ends_a_line.into());
            }
            if self.after_return || memchr::memchr(b'\r', &buffer[..count]).is_some() {
                count = self.drop_returns(&mut buffer[..count]);
            }
            let last_end = buffer[..count].iter().rposition(|&byte| byte == b'\n');
            self.line_bytes = last_end.map_or(self.line_bytes + count, |end| count - end - 1);
            if self.line_bytes > MOST_LINE_BYTES {
                let message =
                    format!("a line is longer than {} MB; put each row on a line of its own", MOST_LINE_BYTES >> 20);
                return Err(io::Error::other(message));
            }
            if count > 0 {
                return Ok(count);
            }
        }
    }
}

impl<R> PlainLines<R> {
    /// Returns how many bytes are left.
    fn drop_returns(&mut self, bytes: &mut [u8]) -> usize {
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.after_return && byte == b'\n'));
            self.after_return = byte == b'\r';
        }
        kept
    }
}
