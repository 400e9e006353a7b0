//! How many steps the chains take for each update.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::support::{
    error::{Error, Result, quoted},
    mention::{IntoOptionValue, OptionValue},
};

/// The sampler's steps for each update: fixed, as in `5`, or rising evenly over the run, as in `1..25`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Steps {
    first: u32,
    last: u32,
}

impl Steps {
    /// The same number for every update.
    pub fn fixed(steps: u32) -> Self {
        Self::rising(steps, steps)
    }

    /// From `first` at the start of the run to `last` at its end.
    pub fn rising(first: u32, last: u32) -> Self {
        Self { first, last }
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.first == self.last
    }

    /// Fixed at the number that a run ends with.
    pub(crate) fn last(self) -> Self {
        Self::fixed(self.last)
    }

    pub(crate) fn is_valid(self) -> bool {
        1 <= self.first && self.first <= self.last
    }

    /// Each count gets an equal share of the run.
    pub(crate) fn at(self, update: usize, updates: usize) -> usize {
        let counts = u128::from(self.last - self.first) + 1;
        self.first as usize + (counts * update as u128 / updates as u128) as usize
    }
}

impl FromStr for Steps {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let steps = first.parse().and_then(|first| Ok(Self { first, last: last.parse()? }));
        steps.ok().filter(|steps| steps.is_valid()).ok_or_else(|| {
            Error::options(format_args!(
                "{} is not a number of steps such as 5, or a rising range such as 1..25",
                quoted(text)
            ))
        })
    }
}

impl IntoOptionValue for Steps {
    fn into_option_value(self) -> OptionValue {
        if self.is_fixed() { OptionValue::Number(self.to_string()) } else { OptionValue::Word(self.to_string()) }
    }
}

impl fmt::Display for Steps {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.first)?;
        if self.is_fixed() { Ok(()) } else { write!(formatter, "..{}", self.last) }
    }
}

impl TryFrom<String> for Steps {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Steps> for String {
    fn from(steps: Steps) -> Self {
        steps.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rising_steps_give_each_count_an_equal_share() {
        let steps: Steps = "2..4".parse().unwrap();
        assert_eq!((0..6).map(|update| steps.at(update, 6)).collect::<Vec<_>>(), [2, 2, 3, 3, 4, 4]);
        assert_eq!(Steps::fixed(7).at(5, 6), 7);
        assert!(["0", "5..2", "1..", "many"].iter().all(|text| text.parse::<Steps>().is_err()));
    }
}
