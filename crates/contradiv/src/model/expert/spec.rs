//! The short text that names a bank of experts, as in `bernoulli:500`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    data::layout::Layout,
    support::{
        error::{Error, Result, quoted},
        message::message,
    },
};

/// A family, a number of experts and, for some families, a number of states: `KIND:COUNT` or `KIND:COUNTxSTATES`.
/// The families `tree`, `pairwise` and `synchrony` are one expert each, and need only their name.
///
/// ```
/// let spec: contradiv::ExpertSpec = "mixture:2x15".parse()?;
/// assert_eq!((spec.kind(), spec.count(), spec.states()), ("mixture", 2, Some(15)));
/// # Ok::<(), contradiv::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ExpertSpec {
    kind: String,
    /// It is 1 if it is not written.
    count: Option<usize>,
    states: Option<usize>,
}

const KINDS_WITHOUT_A_COUNT: [&str; 3] = ["pairwise", "synchrony", "tree"];

impl ExpertSpec {
    pub(crate) fn bernoulli(count: usize) -> Self {
        Self { kind: "bernoulli".into(), count: Some(count), states: None }
    }

    pub(crate) fn hmm(count: usize, states: usize) -> Self {
        Self { kind: "hmm".into(), count: Some(count), states: Some(states) }
    }

    pub(crate) fn with_states(&self, states: usize) -> Self {
        Self { states: Some(states), ..self.clone() }
    }

    pub(crate) fn with_count(&self, count: usize) -> Self {
        Self { count: Some(count), ..self.clone() }
    }

    /// The family's tag.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// How many experts the bank holds.
    pub fn count(&self) -> usize {
        self.count.unwrap_or(1)
    }

    /// How many states each expert has, if that was given. It is never zero.
    pub fn states(&self) -> Option<usize> {
        self.states
    }

    /// The count, for a family that takes no states.
    pub(crate) fn plain_count(&self) -> Result<usize> {
        match self.states {
            None => Ok(self.count()),
            Some(_) => {
                Err(Error::options(format_args!("{self} takes no states; write {}:{}", self.kind, self.count())))
            }
        }
    }

    /// The number of real columns, for a family that needs some.
    pub(crate) fn reals(&self, layout: &Layout) -> Result<usize> {
        match layout.real_slots().len() {
            0 => Err(Error::options(message!(
                "{self} models real columns, and there are none; mark them with {}, or use bernoulli",
                [Columns = ("NAME", "real")]
            ))),
            reals => Ok(reals),
        }
    }
}

impl FromStr for ExpertSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lowered = text.trim().to_lowercase();
        if KINDS_WITHOUT_A_COUNT.contains(&lowered.as_str()) {
            return Ok(Self { kind: lowered, count: None, states: None });
        }
        let parsed = lowered.split_once(':').and_then(|(kind, size)| {
            let number = |digits: &str| digits.parse::<u32>().ok().map(|number| number as usize);
            let (count, states) = match size.split_once('x') {
                Some((count, states)) => (number(count)?, Some(number(states).filter(|&states| states > 0)?)),
                None => (number(size)?, None),
            };
            Some(Self { kind: kind.into(), count: Some(count), states })
        });
        parsed.ok_or_else(|| {
            let text = quoted(text);
            Error::options(format_args!(
                "{text} is not KIND:COUNT or KIND:COUNTxSTATES; try bernoulli:100 or mixture:1x15, or one of tree, pairwise and synchrony"
            ))
        })
    }
}

impl fmt::Display for ExpertSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.kind)?;
        self.count.map_or(Ok(()), |count| write!(formatter, ":{count}"))?;
        self.states.map_or(Ok(()), |states| write!(formatter, "x{states}"))
    }
}

impl From<ExpertSpec> for String {
    fn from(spec: ExpertSpec) -> Self {
        spec.to_string()
    }
}

impl TryFrom<String> for ExpertSpec {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
