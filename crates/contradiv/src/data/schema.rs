//! What a model remembers of its training file, so that every later file is read the same way.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{
    layout::{Layout, Support},
    table::Table,
};
use crate::{
    error::{Result, counted, quoted},
    options::choices,
};

choices! {
    /// What a column's values are taken to be.
    pub enum ColumnKind {
        /// One of two values.
        Binary,
        /// One of a few values, in no order.
        Categorical,
        /// A measurement.
        Real,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    /// Whether the training file had a header. If not, each name is the column's number from 1.
    pub(crate) named: bool,
    pub(crate) columns: Vec<Column>,
    /// The file's other columns.
    pub(crate) set_aside: Vec<SetAside>,
    pub(crate) grey: Option<GreyScale>,
    /// Height and width, when the columns make a picture.
    pub(crate) image: Option<[usize; 2]>,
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
    Real {
        center: f64,
        scale: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SetAside {
    pub(crate) name: String,
    /// From 0, among all of the file's columns.
    pub(crate) position: usize,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Role {
    Dropped,
    Weights,
    Identifier,
    Date,
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GreyScale {
    pub(crate) binarize: Binarize,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Coding {
    pub(crate) fn kind(&self) -> ColumnKind {
        match self {
            Self::Binary { .. } | Self::Grey => ColumnKind::Binary,
            Self::Categorical { .. } => ColumnKind::Categorical,
            Self::Real { .. } => ColumnKind::Real,
        }
    }

    /// The cell that each state stands for, unless the state is itself the number.
    pub(crate) fn labels(&self) -> Option<&[String]> {
        match self {
            Self::Binary { labels } => labels.as_ref().map(|labels| &labels[..]),
            Self::Categorical { levels } => Some(levels),
            Self::Grey | Self::Real { .. } => None,
        }
    }

    fn support(&self) -> Support {
        match self {
            Self::Binary { .. } | Self::Grey => Support::Binary,
            Self::Categorical { levels } => Support::Categorical(levels.len()),
            Self::Real { .. } => Support::Real,
        }
    }
}

impl Schema {
    /// Unnamed columns of 0 and 1.
    pub(crate) fn binary(width: usize) -> Self {
        let column = |index: usize| Column { name: (index + 1).to_string(), coding: Coding::Binary { labels: None } };
        Self { named: false, columns: (0..width).map(column).collect(), set_aside: Vec::new(), grey: None, image: None }
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::new(self.columns.iter().map(|column| column.coding.support()))
    }

    /// Why a schema read from a file cannot be used, if it cannot.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let sound = |column: &Column| match &column.coding {
            Coding::Binary { .. } => true,
            Coding::Grey => self.grey.is_some_and(|grey| grey.low < grey.high),
            Coding::Categorical { levels } => !levels.is_empty(),
            Coding::Real { scale, .. } => *scale > 0.0,
        };
        let positions = || self.set_aside.iter().map(|column| column.position);
        if self.columns.is_empty() || !self.columns.iter().all(sound) {
            Some("its columns are invalid")
        } else if !positions().is_sorted_by(|a, b| a < b) || positions().any(|position| position >= self.file_width()) {
            Some("its unused columns are out of order")
        } else if self.image.is_some_and(|[height, width]| height.checked_mul(width) != Some(self.columns.len())) {
            Some("its image shape does not match its columns")
        } else {
            None
        }
    }

    fn file_width(&self) -> usize {
        self.columns.len() + self.set_aside.len()
    }

    /// Where in `table` each modelled column is: by name when both have names, otherwise by position.
    pub(crate) fn locate(&self, table: &Table) -> Result<Vec<usize>> {
        if let (true, Some(names)) = (self.named, table.names()) {
            let finder = NameFinder::new(names);
            let find = |column: &Column| {
                finder.find(&column.name).ok_or_else(|| {
                    let name = quoted(&column.name);
                    table.error(format_args!("the model's column {name} is not in the header; add or rename it"))
                })
            };
            return self.columns.iter().map(find).collect();
        }
        if table.width() == self.columns.len() {
            return Ok((0..table.width()).collect());
        }
        if table.width() != self.file_width() {
            let (found, needed) = (counted(table.width(), "column"), self.file_width());
            return Err(table.error(format_args!("it has {found}, but the model was trained on a file of {needed}")));
        }
        let is_aside = |position: &usize| self.set_aside.binary_search_by_key(position, |aside| aside.position).is_ok();
        Ok((0..table.width()).filter(|position| !is_aside(position)).collect())
    }

    /// Where in `table` the row weights are, if the model had any and the table has them too.
    pub(crate) fn locate_weights(&self, table: &Table) -> Option<usize> {
        let weights = self.set_aside.iter().find(|column| column.role == Role::Weights)?;
        match table.names() {
            Some(names) if self.named => NameFinder::new(names).find(&weights.name),
            _ => (table.width() == self.file_width()).then_some(weights.position),
        }
    }

    /// The columns in a line or two, as in "3 binary (a, b, c), 784 real".
    pub(crate) fn summary(&self) -> String {
        const MOST_NAMED: usize = 8;
        let describe = |kind: ColumnKind| {
            let of_kind = self.columns.iter().filter(|column| column.coding.kind() == kind);
            let names: Vec<&str> = of_kind.map(|column| column.name.as_str()).collect();
            match names.len() {
                0 => None,
                count if count > MOST_NAMED || (!self.named && count == self.file_width()) => {
                    Some(format!("{count} {kind}"))
                }
                count => Some(format!("{count} {kind} ({})", names.join(", "))),
            }
        };
        let kinds = [ColumnKind::Binary, ColumnKind::Categorical, ColumnKind::Real];
        kinds.into_iter().filter_map(describe).collect::<Vec<_>>().join(", ")
    }

    /// What was done to the file beyond taking its columns as they are, a sentence each.
    pub(crate) fn remarks(&self) -> Vec<String> {
        const MOST_NAMED: usize = 8;
        let mut remarks = Vec::new();
        if let Some(GreyScale { binarize, low, high }) = self.grey {
            remarks.push(format!("values from {low} to {high} are made binary by --binarize {binarize}"));
        }
        if !self.set_aside.is_empty() {
            let named = self.set_aside.iter().take(MOST_NAMED);
            let mut names: Vec<String> =
                named.map(|column| format!("{} ({})", quoted(&column.name), column.role)).collect();
            names.extend(
                (self.set_aside.len() > MOST_NAMED).then(|| format!("{} more", self.set_aside.len() - MOST_NAMED)),
            );
            remarks.push(format!("columns set aside, not modelled: {}", names.join(", ")));
        }
        let is_real = |column: &Column| column.coding.kind() == ColumnKind::Real;
        if self.image.is_some() && self.columns.iter().all(is_real) {
            remarks
                .push("the pixels are modelled as real numbers; for ink on paper, --binarize fits far better".into());
        }
        remarks
    }
}

/// Finds names exactly, or in another letter case where only one matches.
pub(super) struct NameFinder<'a> {
    exact: HashMap<&'a str, usize>,
    folded: HashMap<String, Option<usize>>,
}

impl<'a> NameFinder<'a> {
    pub(super) fn new(names: &'a [String]) -> Self {
        let mut folded = HashMap::new();
        for (index, name) in names.iter().enumerate() {
            folded.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(index));
        }
        Self { exact: names.iter().map(String::as_str).zip(0..).collect(), folded }
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.folded.get(&name.to_lowercase())?)
    }
}
