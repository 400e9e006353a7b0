//! Rules that divide rows into two parts, such that the one does not give the other away.

use std::{fmt, str::FromStr};

use indexmap::IndexMap;

use super::{
    identity::RowIdentity,
    locate::{locate, locate_role},
};
use crate::{
    data::{
        schema::{Schema, unmodelled::ColumnRole},
        table::{Table, TableKind, positions::by_position},
    },
    support::{
        error::{Error, Result, quoted},
        mention::OptionName,
        message::message,
        random::{Purpose, Random},
    },
};

/// Which rows must stay together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SplitRule {
    /// None: `random`.
    Random,
    /// Runs of this many rows, with the test runs spread evenly: `blocks:N`.
    Blocks(usize),
    /// The test rows are the last ones: `last`.
    Last,
    /// Rows that agree in at least this share of their columns, and so on from those: `identity:0.8`.
    Identity(f64),
    /// Rows with one value in this column: `group:COLUMN`.
    Group(String),
}

impl SplitRule {
    pub(crate) fn default_for(table: &Table, schema: &Schema) -> Self {
        match (table.kind, &table.keys[..]) {
            (TableKind::Alignment, _) => Self::Identity(0.8),
            (TableKind::Lines | TableKind::Positions, _) => Self::Last,
            (_, [(pictures, _)]) if table.read_settings.patches.is_some() => Self::Group(pictures.clone()),
            _ if locate_role(schema, table, ColumnRole::Date).is_some() => Self::Last,
            _ => Self::Random,
        }
    }

    pub(crate) fn rows_wanted(rows: usize, share: f64) -> usize {
        ((share * rows as f64).round() as usize).max(1)
    }

    /// The rows to keep and those to hold out, of a table that the schema has prepared.
    pub(crate) fn divide(&self, table: &Table, schema: &Schema, share: f64, seed: u64) -> Result<[Vec<usize>; 2]> {
        let (rule, rows) = (self, table.height());
        let wanted = Self::rows_wanted(rows, share);
        let mut random = Random::new(Purpose::Split.key(seed));
        let mut test: Vec<usize> = match rule {
            SplitRule::Random => random.permutation(rows)[..wanted].to_vec(),
            SplitRule::Last => (rows - wanted..rows).collect(),
            SplitRule::Blocks(length) => {
                let held_before = |block: usize| (block as f64 * share + 1e-9) as usize;
                let block = |row: usize| row / (*length).max(1);
                (0..rows).filter(|&row| held_before(block(row) + 1) > held_before(block(row))).collect()
            }
            SplitRule::Identity(identity) if table.kind == TableKind::Lines => {
                let positions = by_position(table)?;
                let likeness = RowIdentity::new(&positions, &(0..positions.width()).collect::<Vec<_>>(), *identity)?;
                whole_groups(&likeness.clusters(), wanted, &mut random)
            }
            SplitRule::Identity(identity) => whole_groups(
                &RowIdentity::new(table, &locate(schema, table)?, *identity)?.clusters(),
                wanted,
                &mut random,
            ),
            SplitRule::Group(column) => whole_groups(&groups_by(table, column)?, wanted, &mut random),
        };
        test.sort_unstable();
        if test.is_empty() || test.len() == rows {
            return Err(
                table.error(message!("its {rows} rows cannot be divided by {rule}; choose a finer rule with {}", [By]))
            );
        }
        let train: Vec<usize> = (0..rows).filter(|row| test.binary_search(row).is_err()).collect();
        Ok([train, test])
    }
}

fn groups_by(table: &Table, name: &str) -> Result<Vec<Vec<usize>>> {
    let values: Vec<String> = match table.keys.iter().find(|(label, _)| label.eq_ignore_ascii_case(name)) {
        Some((_, strings)) => (0..table.height()).map(|row| strings.cell(row).to_string()).collect(),
        None => {
            let column = table.find(name, OptionName::By.with("group"))?;
            (0..table.height()).map(|row| table.cell(row, column).to_string()).collect()
        }
    };
    let mut groups: IndexMap<String, Vec<usize>> = IndexMap::new();
    values.into_iter().zip(0..).for_each(|(value, row)| groups.entry(value).or_default().push(row));
    Ok(groups.into_values().collect())
}

/// Takes groups in random order, whenever that comes nearer to `wanted` rows. If none does, it takes the smallest.
fn whole_groups(groups: &[Vec<usize>], wanted: usize, random: &mut Random) -> Vec<usize> {
    let mut taken = Vec::new();
    for group in random.permutation(groups.len()).into_iter().map(|index| &groups[index]) {
        if (taken.len() + group.len()).abs_diff(wanted) < taken.len().abs_diff(wanted) {
            taken.extend(group);
        }
    }
    if taken.is_empty() { groups.iter().min_by_key(|group| group.len()).cloned().unwrap_or_default() } else { taken }
}

impl FromStr for SplitRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value)));
        let rule = match (name.to_lowercase().as_str(), value) {
            ("random", None) => Some(Self::Random),
            ("last", None) => Some(Self::Last),
            ("blocks", Some(length)) => length.parse().ok().filter(|&length| length > 0).map(Self::Blocks),
            ("identity", Some(share)) => share.parse().ok().map(Self::Identity),
            ("group", Some(column)) => Some(Self::Group(column.into())),
            _ => None,
        };
        rule.ok_or_else(|| {
            Error::options(format_args!(
                "{} is not random, blocks:N, last, identity:SHARE or group:COLUMN",
                quoted(text)
            ))
        })
    }
}

impl fmt::Display for SplitRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Random => formatter.write_str("random"),
            Self::Blocks(length) => write!(formatter, "blocks:{length}"),
            Self::Last => formatter.write_str("last"),
            Self::Identity(share) => write!(formatter, "identity:{share}"),
            Self::Group(column) => write!(formatter, "group:{column}"),
        }
    }
}
