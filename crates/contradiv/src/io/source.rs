//! Opening a file as a stream of bytes, gzipped or not.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

pub(super) struct Source<'a> {
    /// What messages call it.
    pub(super) name: String,
    /// Its first bytes, which `reader` also gives.
    pub(super) magic: Vec<u8>,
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
        match source.magic.starts_with(&[0x1f, 0x8b]) {
            true => Self::peek(source.name, MultiGzDecoder::new(source.reader)),
            false => Ok(source),
        }
    }

    fn peek(name: String, mut reader: impl Read + 'a) -> Result<Self> {
        let mut magic = Vec::new();
        (&mut reader).take(16).read_to_end(&mut magic).map_err(|cause| read_error(&name, &cause))?;
        if magic.is_empty() {
            return Err(Error::input(name, "it is empty; give a file with rows of data"));
        }
        let reader = Box::new(BufReader::with_capacity(BUFFER_BYTES, Cursor::new(magic.clone()).chain(reader)));
        Ok(Self { name, magic, reader })
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(&self.name, message)
    }

    pub(super) fn read_exact(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.reader.read_exact(bytes).map_err(|cause| read_error(&self.name, &cause))
    }

    /// Up to `count` bytes. Memory grows with what arrives, not with what a header claimed.
    pub(super) fn read_up_to(&mut self, count: usize, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        (&mut self.reader)
            .take(count as u64)
            .read_to_end(bytes)
            .map(drop)
            .map_err(|cause| read_error(&self.name, &cause))
    }
}

pub(super) fn read_error(name: &str, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::input(name, "it ends too soon; copy or download it again"),
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            Error::input(name, format_args!("it is damaged ({cause}); copy or download it again"))
        }
        io::ErrorKind::Other => Error::input(name, cause),
        _ => Error::input(name, format_args!("cannot read it: {cause}")),
    }
}
