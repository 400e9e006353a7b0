//! Opening a file as a stream of bytes, gzipped or not.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Take},
    path::Path,
};

use flate2::bufread::MultiGzDecoder;

use super::limits::MOST_FILE_BYTES;
use crate::support::{
    error::{Error, Result},
    memory::GrowthGuard,
    message::Message,
};

const BUFFER_BYTES: usize = 1 << 16;
const START_BYTES: u64 = 1 << 14;

pub(super) struct Source<'a> {
    /// What messages call it.
    pub(super) name: String,
    /// Its first bytes, which `reader` also gives.
    pub(super) start: Vec<u8>,
    pub(super) reader: Box<dyn BufRead + 'a>,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::input(&name, format_args!("cannot open it: {cause}")))?;
        Self::new(name, file)
    }

    pub(super) fn new(name: String, reader: impl Read + 'a) -> Result<Self> {
        let source = Self::peek(name, reader)?;
        match source.start.starts_with(&[0x1f, 0x8b]) {
            true => Self::peek(source.name, MultiGzDecoder::new(source.reader)),
            false => Ok(source),
        }
    }

    fn peek(name: String, mut reader: impl Read + 'a) -> Result<Self> {
        let mut start = Vec::new();
        (&mut reader).take(START_BYTES).read_to_end(&mut start).map_err(|cause| read_error(&name, &cause))?;
        if start.is_empty() {
            return Err(Error::input(name, "it is empty; give a file with rows of data"));
        }
        let limited = Limited(Cursor::new(start.clone()).chain(reader).take(MOST_FILE_BYTES));
        Ok(Self { name, start, reader: Box::new(BufReader::with_capacity(BUFFER_BYTES, limited)) })
    }

    pub(super) fn error(&self, message: impl Into<Message>) -> Error {
        Error::input(&self.name, message)
    }

    pub(super) fn read_exact(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.reader.read_exact(bytes).map_err(|cause| read_error(&self.name, &cause))
    }

    /// Up to `count` bytes. Memory grows with what arrives, not with what a header claimed.
    pub(super) fn read_up_to(&mut self, count: usize, bytes: &mut Vec<u8>) -> Result<()> {
        const PIECE: usize = 8 << 20;
        let mut growth = GrowthGuard::default();
        bytes.clear();
        loop {
            let mut piece = (&mut self.reader).take(PIECE.min(count - bytes.len()) as u64);
            if piece.read_to_end(bytes).map_err(|cause| read_error(&self.name, &cause))? < PIECE {
                return Ok(());
            }
            growth.check(bytes.len()).map_err(|message| self.error(message))?;
        }
    }

    pub(super) fn read_all(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_up_to(usize::MAX, &mut bytes).map(|()| bytes)
    }
}

/// Fails at its limit, where [`Take`] would seem to end.
struct Limited<R>(Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::Error::other(format!(
                "it holds more than the limit of {} GB; divide it",
                MOST_FILE_BYTES >> 30
            )));
        }
        self.0.read(buffer)
    }
}

pub(super) fn read_error(name: &str, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::input(name, "it ends too soon; copy or download it again"),
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            Error::input(name, format_args!("it is damaged ({cause}); copy or download it again"))
        }
        io::ErrorKind::Other => Error::input(name, cause.to_string()),
        _ => Error::input(name, format_args!("cannot read it: {cause}")),
    }
}
