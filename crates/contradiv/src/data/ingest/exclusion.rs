//! Finding binary columns that exclude each other, wherever they lie in the table.
//!
//! Groups in which exactly one column is on are looked for first, as exact covers of the rows. The other columns are then
//! gathered greedily into groups in which at most one is on. Rare columns miss each other by chance, so each group must be
//! too unlikely for that.

use crate::{
    data::{
        dataset::{Dataset, bit_columns::BitColumns},
        schema::{Schema, column::Coding, groups::ExclusiveGroup},
    },
    support::{bits, numeric::log_factorial},
};

/// Only the commonest columns are looked at: at most so many, in at most so many cells.
const MOST_COLUMNS: usize = 1 << 13;
const MOST_CELLS: usize = 1 << 31;
/// A group's evidence must pass the log of the number of groups that were on offer by this many nats.
const MARGIN: f64 = 5.0;
/// The search for an exact cover from one column ends at this many dead ends.
const MOST_DEAD_ENDS: usize = 32;

/// The binary columns, commonest first. A set of them, or of rows, has a bit for each.
struct Candidates {
    /// Among the schema's.
    columns: Vec<usize>,
    counts: Vec<usize>,
    rows: usize,
    cells: BitColumns,
    /// For each row, the columns that are on.
    by_row: Vec<Vec<u64>>,
    /// For each column, those that are ever on with it, itself among them.
    conflicts: Vec<Vec<u64>>,
}

/// The schema must have no groups yet.
pub(super) fn find_groups(schema: &Schema, data: &Dataset) -> Vec<ExclusiveGroup> {
    let Some(candidates) = Candidates::new(schema, data) else { return Vec::new() };
    let (count, mut groups) = (candidates.columns.len(), Vec::new());
    let mut ungrouped = Vec::from_iter(bits::pack::<u64, _>(&candidates.columns, |_| true));
    for exhaustive in [true, false] {
        let mut open = ungrouped.clone();
        for first in 0..count {
            if !bits::get(&open, first) {
                continue;
            }
            bits::flip(&mut open, first);
            let members =
                if exhaustive { candidates.exact_cover(first, &open) } else { candidates.gather(first, &open) };
            if members.len() >= 2 {
                members.iter().for_each(|&member| bits::flip(&mut ungrouped, member));
                members[1..].iter().for_each(|&member| bits::flip(&mut open, member));
                let mut columns = Vec::from_iter(members.iter().map(|&member| candidates.columns[member]));
                columns.sort_unstable();
                groups.push(ExclusiveGroup { columns, exhaustive });
            }
        }
    }
    groups.sort_by_key(|group| group.columns[0]);
    groups
}

fn without(set: &[u64], others: &[u64]) -> Vec<u64> {
    set.iter().zip(others).map(|(own, other)| own & !other).collect()
}

fn first_one(words: impl Iterator<Item = u64>) -> Option<usize> {
    words.enumerate().find(|&(_, word)| word != 0).map(|(index, word)| 64 * index + word.trailing_zeros() as usize)
}

/// One level of the search for an exact cover.
struct Choice {
    member: usize,
    /// The rows in which every member so far is known to be off.
    uncovered: Vec<u64>,
    /// The columns that exclude every member so far, less those that were tried as the next.
    open: Vec<u64>,
}

impl Candidates {
    fn new(schema: &Schema, data: &Dataset) -> Option<Self> {
        let (sums, rows) = (data.slot_sums(), data.len());
        let sum = |place: usize| sums[data.layout().columns()[place].1.start][1];
        let places = schema.free_columns().enumerate();
        let binary =
            places.filter(|(place, (_, column))| matches!(column.coding, Coding::Binary { .. }) && sum(*place) > 0.0);
        let mut binary: Vec<(usize, usize)> = binary.map(|(place, (column, _))| (place, column)).collect();
        binary.sort_by(|a, b| sum(b.0).total_cmp(&sum(a.0)));
        let (places, columns): (Vec<usize>, Vec<usize>) =
            binary.into_iter().take(MOST_COLUMNS.min(MOST_CELLS / rows)).unzip();
        if columns.len() < 2 {
            return None;
        }
        let cells = BitColumns::new(data, &places, &Vec::from_iter(0..rows));
        let none = vec![0; columns.len().div_ceil(64)];
        let (mut by_row, mut conflicts, mut counts) =
            (vec![none.clone(); rows], vec![none; columns.len()], vec![0; columns.len()]);
        let on = |column: usize| cells.states_of(column).last().expect("it has two states");
        (0..columns.len())
            .for_each(|column| bits::for_each_one(on(column), |row| bits::flip(&mut by_row[row], column)));
        for (column, (conflicts, count)) in conflicts.iter_mut().zip(&mut counts).enumerate() {
            bits::for_each_one(on(column), |row| {
                *count += 1;
                conflicts.iter_mut().zip(&by_row[row]).for_each(|(all, own)| *all |= own);
            });
        }
        Some(Self { columns, counts, rows, cells, by_row, conflicts })
    }

    /// Minus the log of the chance that an independent column misses so many rows.
    fn evidence(&self, column: usize, covered: usize) -> f64 {
        -(self.counts[column] as f64) * (-(covered as f64) / self.rows as f64).ln_1p()
    }

    /// The first column and some open ones, of which exactly one is on in every row that has all their cells, or else none.
    fn exact_cover(&self, first: usize, open: &[u64]) -> Vec<usize> {
        let off = |column: usize| self.cells.states_of(column).next().expect("it has two states");
        let mut path =
            vec![Choice { member: first, uncovered: off(first).to_vec(), open: without(open, &self.conflicts[first]) }];
        let mut dead_ends = 0;
        while let Some(last) = path.last_mut().filter(|_| dead_ends < MOST_DEAD_ENDS) {
            let Some(row) = first_one(last.uncovered.iter().copied()) else {
                let members = Vec::from_iter(path.iter().map(|choice| choice.member));
                return if self.is_beyond_chance(&members) { members } else { Vec::new() };
            };
            match first_one(last.open.iter().zip(&self.by_row[row]).map(|(open, on)| open & on)) {
                Some(member) => {
                    bits::flip(&mut last.open, member);
                    let uncovered = last.uncovered.iter().zip(off(member)).map(|(own, off)| own & off).collect();
                    let open = without(&last.open, &self.conflicts[member]);
                    path.push(Choice { member, uncovered, open });
                }
                None => {
                    path.pop();
                    dead_ends += 1;
                }
            }
        }
        Vec::new()
    }

    fn is_beyond_chance(&self, members: &[usize]) -> bool {
        let (mut covered, mut evidence) = (0, 0.0);
        for &member in members {
            evidence += self.evidence(member, covered);
            covered += self.counts[member];
        }
        let [all, chosen] = [self.columns.len(), members.len()].map(|count| count as f64);
        evidence > log_factorial(all) - log_factorial(chosen) - log_factorial(all - chosen) + MARGIN
    }

    /// The first column, and each commonest open one that excludes all before it beyond chance.
    fn gather(&self, first: usize, open: &[u64]) -> Vec<usize> {
        let least = 2.0 * (self.columns.len() as f64).ln() + MARGIN;
        let (mut members, mut covered, mut open) =
            (vec![first], self.counts[first], without(open, &self.conflicts[first]));
        while let Some(next) = first_one(open.iter().copied()).filter(|&next| self.evidence(next, covered) > least) {
            (covered, open) = (covered + self.counts[next], without(&open, &self.conflicts[next]));
            members.push(next);
        }
        members
    }
}
