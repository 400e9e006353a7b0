//! The one error type, whose message names the file, the place and the cure.

use std::fmt;

use super::{
    flags::as_flag,
    message::{Message, Spelling, message},
};

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in one line fit to show a user.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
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
        Self::from_message(kind, message.to_string())
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn from_message(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn input(source: impl fmt::Display, message: impl Into<Message>) -> Self {
        Self::from_message(ErrorKind::Input, message!("{source}: {}", message))
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub(crate) fn options(message: impl Into<Message>) -> Self {
        Self::from_message(ErrorKind::Options, message)
    }

    /// The message on one line, with its options as a front end spells them.
    pub(crate) fn spelled(&self, spelling: Spelling) -> String {
        let mut line = String::new();
        for character in self.message.spelled(spelling).chars() {
            if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
        }
        line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spelled(as_flag))
    }
}

// A caller sees only the kind and the text, so those are all that is shown and compared.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Error").field("kind", &self.kind).field("message", &self.to_string()).finish()
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.to_string() == other.to_string()
    }
}

impl Eq for Error {}

impl std::error::Error for Error {}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        error.message
    }
}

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
