//! Which rows agree in at least a given share of their columns.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::{
    data::table::{Table, cell::Cell},
    support::{
        budgets::ROW_IDENTITY_COMPARISONS,
        error::{Error, Result, quoted},
    },
};

const LANES: usize = 32;

/// Rows as bytes that are equal where their cells are.
pub(super) struct RowIdentity {
    symbols: Vec<u8>,
    /// The columns, padded with zeros to whole vectors.
    stride: usize,
    most_differences: usize,
}

impl RowIdentity {
    pub(super) fn new(table: &Table, columns: &[usize], identity: f64) -> Result<Self> {
        if !(identity > 0.0 && identity <= 1.0) {
            return Err(Error::options(format_args!("an identity of {identity} is no share of the columns; try 0.8")));
        }
        let (rows, stride) = (table.height(), columns.len().next_multiple_of(LANES));
        if (rows as f64).powi(2) * stride as f64 > ROW_IDENTITY_COMPARISONS {
            return Err(table.error(format_args!("its {rows} rows are too many to compare in pairs; thin them first")));
        }
        let mut symbols = vec![0; rows * stride];
        for (index, &column) in columns.iter().enumerate() {
            let mut known = HashMap::new();
            for row in 0..rows {
                let key = match table.cell(row, column) {
                    Cell::Number(value) => (Some((value + 0.0).to_bits()), None),
                    Cell::Text(text) => (None, Some(text)),
                    Cell::Missing => (None, None),
                };
                let next = known.len();
                symbols[row * stride + index] = u8::try_from(*known.entry(key).or_insert(next)).map_err(|_| {
                    let name = quoted(&table.name(column));
                    table.error(format_args!("column {name} has too many values to compare rows by identity; drop it"))
                })?;
            }
        }
        let fewest_matches = (identity * columns.len() as f64 - 1e-9).ceil() as usize;
        Ok(Self { symbols, stride, most_differences: columns.len() - fewest_matches })
    }

    fn rows(&self) -> usize {
        self.symbols.len() / self.stride
    }

    fn are_alike(&self, first: usize, second: usize) -> bool {
        let vectors = |row: usize| self.symbols[row * self.stride..][..self.stride].as_chunks::<LANES>().0;
        let mut differences = 0;
        vectors(first).iter().zip(vectors(second)).all(|(first, second)| {
            differences += usize::from(first.iter().zip(second).map(|(a, b)| u8::from(a != b)).sum::<u8>());
            differences <= self.most_differences
        })
    }

    /// For each row, how many are like it, itself included.
    pub(super) fn neighbour_counts(&self) -> Vec<usize> {
        (0..self.rows())
            .into_par_iter()
            .map(|row| (0..self.rows()).filter(|&other| self.are_alike(row, other)).count())
            .collect()
    }

    /// The rows in groups, such that no row is like one of another group.
    pub(super) fn clusters(&self) -> Vec<Vec<usize>> {
        let (mut unplaced, mut clusters): (Vec<usize>, _) = ((0..self.rows()).rev().collect(), Vec::new());
        while let Some(first) = unplaced.pop() {
            let (mut cluster, mut searched) = (vec![first], 0);
            while let Some(&member) = cluster.get(searched) {
                cluster.extend(unplaced.extract_if(.., |other| self.are_alike(member, *other)));
                searched += 1;
            }
            clusters.push(cluster);
        }
        clusters
    }
}
