//! The one error type, whose message names the file, the place and the cure.

use std::fmt;

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in one line fit to show a user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The sorts of [`Error`] that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A data or model file is missing, damaged, or does not suit the task.
    Input,
    /// The options are invalid, or ask for something that this product of experts cannot do.
    Options,
    /// The work was sound but could not be completed: a full disk, say.
    Failed,
    /// Training left the parameters unusable.
    Diverged,
    /// The observer asked for a stop, and the task has no partial result.
    Interrupted,
}

impl Error {
    /// An error of the given kind. Line breaks, which may come from a user's file, are shown as escapes.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let mut line = String::new();
        for character in message.to_string().chars() {
            if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
        }
        Self { kind, message: line }
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn input(source: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, format_args!("{source}: {message}"))
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub(crate) fn options(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Options, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A user's text as a message quotes it: cut short, since a misread file can put megabytes in one cell.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("'{}...'", &text[..end]),
        None => format!("'{text}'"),
    }
}

/// A count with its noun, as in "1 row" and "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
