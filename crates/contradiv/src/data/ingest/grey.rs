//! Grey values on their way to bits.

use std::collections::HashMap;

use contradiv_kernels::Key;

use super::{locate::locate, survey::Survey};
use crate::{
    data::{
        schema::{
            Schema,
            column::{Binarize, Coding},
        },
        table::Table,
    },
    support::random::{Purpose, Random},
};

/// What to do with the probabilities of [`Binarize::Soft`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GreyValues {
    Keep,
    Draw,
}

/// Draws bits from probabilities. A row's draw depends on its content and on how often that has come before, not on
/// its place, so a row gets the same bits alone as in a file, and repeated rows still get independent ones.
pub(super) struct BitSampler {
    key: Key,
    seen: HashMap<Key, u64>,
}

impl BitSampler {
    /// `None` if the schema's grey values, if any, are not to be drawn.
    pub(super) fn new(schema: &Schema, grey_values: GreyValues, seed: u64) -> Option<Self> {
        let binarize = schema.grey?.binarize;
        let is_drawn = binarize == Binarize::Sample || (binarize == Binarize::Soft && grey_values == GreyValues::Draw);
        is_drawn.then(|| Self { key: Purpose::Binarize.key(seed), seen: HashMap::new() })
    }

    pub(super) fn draw(&mut self, codes: &mut [(usize, f64)], schema: &Schema) {
        let filled = codes.iter().filter(|(_, code)| *code != 0.0);
        let content = filled.fold(self.key, |key, &(column, code)| key.at(code.to_bits() ^ column as u64));
        let occurrence = self.seen.entry(content).and_modify(|count| *count += 1).or_insert(0);
        let key = content.at(*occurrence);
        for (column, code) in codes {
            if *code > 0.0 && matches!(schema.columns[*column].coding, Coding::Grey) {
                *code = f64::from(Random::new(key.at(*column as u64)).uniform() < *code);
            }
        }
    }
}

/// A warning if the table's grey values seem to be on another scale than the training file's.
pub(crate) fn grey_scale_warning(schema: &Schema, table: &Table) -> Option<String> {
    let (grey, sources, surveys) = (schema.grey?, locate(schema, table).ok()?, Survey::of_columns(table));
    let greys = sources
        .iter()
        .zip(&schema.columns)
        .filter(|(_, column)| column.coding == Coding::Grey)
        .map(|(&at, _)| &surveys[at]);
    let (low, high) =
        greys.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), own| (low.min(own.low), high.max(own.high)));
    let ratio = (high - low) / (grey.high - grey.low);
    (ratio > 2.0 || (ratio > 0.0 && ratio < 0.02)).then(|| {
        format!(
            "{}: its values run from {low} to {high}, but the training file's ran from {} to {}; check their scale",
            table.source, grey.low, grey.high
        )
    })
}
