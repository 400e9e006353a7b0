//! Text with one kind of line end and a limit on the length of a line.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(in crate::io) const MOST_LINE_BYTES: usize = 64 << 20;

/// The text as UTF-8 without a byte-order mark, with every line, the last included, ended by `\n`.
pub(in crate::io) fn plain_lines<'a>(bytes: impl Read + 'a) -> impl Read + 'a {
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
            if self.after_return || buffer[..count].contains(&b'\r') {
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
