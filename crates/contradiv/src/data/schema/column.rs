//! The kinds of column, and how each is coded.

use serde::{Deserialize, Serialize};

use crate::{data::layout::support::Support, support::options::choices};

/// Well within the whole numbers that f32 holds exactly.
pub(crate) const LARGEST_COUNT: usize = 1 << 20;
pub(crate) const MOST_LEVELS: usize = 10_000;

choices! {
    /// What a column's values are taken to be.
    pub enum ColumnKind {
        /// One of two values.
        Binary,
        /// One of a few values, in no order.
        Categorical,
        /// How many times something happened.
        Count,
        /// A measurement.
        Real,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) coding: Coding,
}

/// How a column's cells become the numbers that experts see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Coding {
    Binary {
        /// The cells that mean off and on, unless they are 0 and 1.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        labels: Option<[String; 2]>,
    },
    /// Binary by way of the schema's [`GreyScale`].
    Grey,
    Categorical {
        levels: Vec<String>,
    },
    Count {
        maximum: usize,
    },
    Real {
        center: f64,
        scale: f64,
    },
}

impl Coding {
    pub(crate) fn kind(&self) -> ColumnKind {
        match self {
            Self::Binary { .. } | Self::Grey => ColumnKind::Binary,
            Self::Categorical { .. } => ColumnKind::Categorical,
            Self::Count { .. } => ColumnKind::Count,
            Self::Real { .. } => ColumnKind::Real,
        }
    }

    /// The cell that each state stands for, unless the state is itself the number.
    pub(crate) fn labels(&self) -> Option<&[String]> {
        match self {
            Self::Binary { labels } => labels.as_ref().map(|labels| &labels[..]),
            Self::Categorical { levels } => Some(levels),
            Self::Grey | Self::Count { .. } | Self::Real { .. } => None,
        }
    }

    pub(super) fn support(&self) -> Support {
        match self {
            Self::Binary { .. } | Self::Grey => Support::Binary,
            Self::Categorical { levels } => Support::Categorical(levels.len()),
            Self::Count { maximum } => Support::Count(*maximum),
            Self::Real { .. } => Support::Real,
        }
    }
}

choices! {
    /// How grey values become binary, once the training range has been mapped to 0-1.
    pub enum Binarize {
        /// On from one half upwards.
        Threshold,
        /// On with that probability, drawn once for each row.
        Sample,
        /// Trained on as probabilities. Likelihoods are those of drawn rows, since grey rows have none.
        Soft,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GreyScale {
    pub(crate) binarize: Binarize,
    pub(crate) low: f64,
    pub(crate) high: f64,
}
