//! Binary columns that exclude each other, which experts see as one categorical column.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

/// The probability that a row breaks a group's rule, which all the ways of breaking it share evenly. Samples never do.
const BROKEN_SHARE: f64 = 1e-6;

/// It has a category for each of its columns, and then one for none of them unless it is exhaustive. Its slots lie where its
/// first column's would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ExclusiveGroup {
    /// In order, counted among the schema's.
    pub(crate) columns: Vec<usize>,
    /// Whether exactly one of them is on, and not just at most one.
    pub(crate) exhaustive: bool,
}

/// What one row's cells say of a group.
pub(crate) struct GroupCell {
    /// The category, or NaN.
    pub(crate) code: f64,
    /// If it is NaN, the categories that it cannot be.
    pub(crate) ruled_out: Vec<usize>,
    /// What turns the log-probability of the category into that of the cells.
    pub(crate) log_share: f64,
}

impl ExclusiveGroup {
    pub(crate) fn categories(&self) -> usize {
        self.columns.len() + usize::from(!self.exhaustive)
    }

    /// Reads the group from the codes of a whole row. Cells that break the rule say nothing of the category.
    pub(crate) fn read(&self, codes: &[f64]) -> GroupCell {
        let members =
            |is: fn(f64) -> bool| (0..self.columns.len()).filter(move |&member| is(codes[self.columns[member]]));
        let (on, missing) = (|| members(|code| code == 1.0), || members(f64::is_nan));
        let known =
            |code: usize| GroupCell { code: code as f64, ruled_out: Vec::new(), log_share: (-BROKEN_SHARE).ln_1p() };
        match (on().count(), missing().count(), self.exhaustive) {
            (1, ..) => known(on().sum()),
            (0, 0, false) => known(self.columns.len()),
            (0, 1, true) => known(missing().sum()),
            (0, 1.., _) => {
                GroupCell { code: f64::NAN, ruled_out: members(|code| code == 0.0).collect(), log_share: 0.0 }
            }
            (_, missing, _) => {
                let size = self.columns.len() as f64;
                let log_ways = size * LN_2 + (-(self.categories() as f64) / size.exp2()).ln_1p();
                GroupCell {
                    code: f64::NAN,
                    ruled_out: Vec::new(),
                    log_share: BROKEN_SHARE.ln() + missing as f64 * LN_2 - log_ways,
                }
            }
        }
    }
}

/// All of a schema's groups, indexed by column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<ExclusiveGroup>", into = "Vec<ExclusiveGroup>")]
pub(crate) struct Groups {
    list: Vec<ExclusiveGroup>,
    /// Each grouped column in order, with its group and its category.
    members: Vec<[usize; 3]>,
    /// The grouped columns that are not the first of their group, in order.
    followers: Vec<usize>,
}

impl Groups {
    pub(crate) fn list(&self) -> &[ExclusiveGroup] {
        &self.list
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// A column's group and its category there.
    pub(crate) fn of(&self, column: usize) -> Option<(&ExclusiveGroup, usize)> {
        let [_, group, category] = self.members[self.members.binary_search_by_key(&column, |member| member[0]).ok()?];
        Some((&self.list[group], category))
    }

    /// The column whose slots stand for this one.
    pub(crate) fn leader(&self, column: usize) -> usize {
        self.of(column).map_or(column, |(group, _)| group.columns[0])
    }

    /// How many columns before this one have no slots of their own.
    pub(super) fn followers_before(&self, column: usize) -> usize {
        self.followers.partition_point(|&follower| follower < column)
    }

    /// Whether each group has two or more suitable columns, in order, and shares none.
    pub(super) fn are_sound(&self, suits: impl Fn(usize) -> bool) -> bool {
        self.list.iter().all(|group| group.columns.len() >= 2 && group.columns.is_sorted())
            && self.members.is_sorted_by(|a, b| a[0] < b[0])
            && self.members.iter().all(|member| suits(member[0]))
    }
}

impl From<Vec<ExclusiveGroup>> for Groups {
    fn from(list: Vec<ExclusiveGroup>) -> Self {
        let of_group = |(index, group): (usize, &ExclusiveGroup)| {
            Vec::from_iter(group.columns.iter().enumerate().map(|(category, &column)| [column, index, category]))
        };
        let mut members: Vec<[usize; 3]> = list.iter().enumerate().flat_map(of_group).collect();
        members.sort_unstable();
        let followers = members.iter().filter(|[.., category]| *category > 0).map(|[column, ..]| *column).collect();
        Self { list, members, followers }
    }
}

impl From<Groups> for Vec<ExclusiveGroup> {
    fn from(groups: Groups) -> Self {
        groups.list
    }
}
