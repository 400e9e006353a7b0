//! What a model remembers of its training file, so that every later file is read the same way.

use serde::{Deserialize, Serialize};

use super::{
    geometry::Geometry,
    layout::{Layout, Support},
    lines::Lengths,
    table::{Reading, TableKind},
    transform::Transforms,
};
use crate::support::{
    error::{counted, quoted},
    options::choices,
};

/// Well within the whole numbers that f32 holds exactly.
pub(super) const LARGEST_COUNT: usize = 1 << 20;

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    /// Whether the training file had a header. If not, each name is the column's number from 1.
    pub(crate) named: bool,
    pub(crate) columns: Vec<Column>,
    /// The file's other columns.
    pub(crate) set_aside: Vec<SetAside>,
    pub(crate) grey: Option<GreyScale>,
    /// Height and width, when the columns make a picture.
    pub(crate) image: Option<[usize; 2]>,
    #[serde(rename = "nature")]
    pub(crate) kind: TableKind,
    pub(crate) reading: Reading,
    pub(crate) transforms: Transforms,
    /// Only for lines of varying length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lengths: Option<Lengths>,
    #[serde(flatten)]
    pub(crate) geometry: Geometry,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SetAside {
    pub(crate) name: String,
    /// From 0, among all of the file's columns.
    pub(crate) position: usize,
    pub(crate) role: ColumnRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ColumnRole {
    Dropped,
    Weights,
    Label,
    Identifier,
    Date,
    Constant,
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

    fn support(&self) -> Support {
        match self {
            Self::Binary { .. } | Self::Grey => Support::Binary,
            Self::Categorical { levels } => Support::Categorical(levels.len()),
            Self::Count { maximum } => Support::Count(*maximum),
            Self::Real { .. } => Support::Real,
        }
    }
}

impl Schema {
    /// Unnamed columns of 0 and 1.
    pub(crate) fn binary(width: usize) -> Self {
        Self::uniform(width, Coding::Binary { labels: None })
    }

    /// Unnamed columns of these categories.
    pub(crate) fn categorical(width: usize, levels: Vec<String>) -> Self {
        Self::uniform(width, Coding::Categorical { levels })
    }

    fn uniform(width: usize, coding: Coding) -> Self {
        let column = |index: usize| Column { name: (index + 1).to_string(), coding: coding.clone() };
        Self { columns: (0..width).map(column).collect(), ..Self::default() }
    }

    pub(crate) fn layout(&self) -> Layout {
        let layout = Layout::new(self.free_columns().map(|(_, column)| column.coding.support()));
        layout.with_geometry(&self.geometry).with_lengths(self.lengths.clone())
    }

    /// The columns that have slots, each with its index.
    pub(crate) fn free_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns.iter().enumerate().filter(|&(index, _)| self.geometry.place(index).is_ok())
    }

    /// Why a schema read from a file cannot be used, if it cannot.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let sound = |column: &Column| match &column.coding {
            Coding::Binary { .. } => true,
            Coding::Grey => self.grey.is_some_and(|grey| grey.low < grey.high),
            Coding::Categorical { levels } => !levels.is_empty(),
            Coding::Count { maximum } => *maximum <= LARGEST_COUNT,
            Coding::Real { scale, .. } => *scale > 0.0,
        };
        let positions = || self.set_aside.iter().map(|column| column.position);
        if self.columns.is_empty()
            || !self.columns.iter().all(sound)
            || !self.geometry_is_sound()
            || !self.lines_are_sound()
        {
            Some("its columns are invalid")
        } else if !positions().is_sorted_by(|a, b| a < b) || positions().any(|position| position >= self.file_width()) {
            Some("its unused columns are out of order")
        } else if self.image.is_some_and(|[height, width]| height.checked_mul(width) != Some(self.columns.len())) {
            Some("its image shape does not match its columns")
        } else {
            None
        }
    }

    /// Its name, or else as in "column 3".
    pub(crate) fn column_title(&self, column: usize) -> String {
        format!("{}{}", if self.named { "" } else { "column " }, self.columns[column].name)
    }

    pub(super) fn file_width(&self) -> usize {
        self.columns.len() + self.set_aside.len()
    }

    /// The columns in a line or two, as in "3 binary (a, b, c), 784 real".
    pub(crate) fn summary(&self) -> String {
        const MOST_NAMED: usize = 8;
        if let Some([(shortest, _), .., (longest, _)] | [(shortest @ longest, _)]) = self.lengths.as_deref() {
            return format!("lines of {shortest} to {longest} symbols, from an alphabet of {}", self.symbols().len());
        }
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
        let kinds = [ColumnKind::Binary, ColumnKind::Categorical, ColumnKind::Count, ColumnKind::Real];
        kinds.into_iter().filter_map(describe).collect::<Vec<_>>().join(", ")
    }

    /// What was done to the file beyond taking its columns as they are, a sentence each.
    pub(crate) fn remarks(&self) -> Vec<String> {
        const MOST_NAMED: usize = 8;
        let mut remarks = Vec::new();
        if let Some(GreyScale { binarize, low, high }) = self.grey {
            remarks.push(format!("values from {low} to {high} are made binary by --binarize {binarize}"));
        }
        let Transforms { returns, remove_mean, reweight } = self.transforms;
        remarks.extend(returns.map(|returns| format!("prices are turned into {returns} returns")));
        remarks.extend(remove_mean.then(|| "each row's mean is removed".into()));
        remarks.extend(
            reweight.map(|identity| format!("rows that are at least {identity} identical share one row's weight")),
        );
        remarks.extend(self.reading.patches.map(|side| format!("pictures are cut into patches of {side} x {side}")));
        if let (TableKind::Alignment, Some(levels)) = (self.kind, self.columns[0].coding.labels()) {
            remarks.push(format!("each column has the symbols {}, and any other letter is missing", levels.concat()));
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
        if let [first, rest @ ..] = &self.geometry.dependents[..] {
            let (name, dimensions) = (quoted(&self.columns[first.column].name), self.reals().count() - 1 - rest.len());
            let others = if rest.is_empty() { "is".into() } else { format!("and {} more are", rest.len()) };
            remarks.push(format!(
                "whitening dropped {}: column {name} {others} constant or given by the others, so densities are over {}",
                counted(1 + rest.len(), "null direction"),
                counted(dimensions, "real dimension"),
            ));
        }
        let is_real = |column: &Column| column.coding.kind() == ColumnKind::Real;
        if self.image.is_some() && self.reading.patches.is_none() && self.columns.iter().all(is_real) {
            remarks
                .push("the pixels are modelled as real numbers; for ink on paper, --binarize fits far better".into());
        }
        remarks
    }
}
