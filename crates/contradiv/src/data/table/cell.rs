//! One value of a table.

use std::fmt;

/// One value of a [`Table`](crate::Table).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// An empty cell.
    Missing,
    /// A number.
    Number(f64),
    /// Anything else.
    Text(&'a str),
}

impl Cell<'_> {
    pub(crate) fn from_number(value: f64) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Number(value) }
    }

    /// A label as it is written out: as a number, if it is plainly one.
    pub(crate) fn from_label(label: &str) -> Cell<'_> {
        let text = Cell::Text(label);
        text.plain_number().map_or(text, Cell::Number)
    }

    /// The number that the cell holds, or spells just as it would be written: `7`, but not `007` or `7.0`.
    pub(crate) fn plain_number(self) -> Option<f64> {
        match self {
            Self::Text(text) => self.number().filter(|&number| Self::Number(number).to_string() == text),
            _ => self.number(),
        }
    }

    /// The number that the cell holds or spells.
    pub(crate) fn number(self) -> Option<f64> {
        match self {
            Self::Missing => None,
            Self::Number(value) => Some(value),
            Self::Text(text) => text.parse().ok().filter(|value: &f64| !value.is_nan()),
        }
    }
}

/// Shows a number in the shortest form that reads back the same, and a missing cell as nothing.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Missing => Ok(()),
            Self::Number(0.0) => formatter.write_str("0"),
            Self::Number(value) if (1e-5..1e16).contains(&value.abs()) => write!(formatter, "{value}"),
            Self::Number(value) => write!(formatter, "{value:e}"),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}
