//! Checking a table's cells against a schema and turning them into codes: bits, category numbers and reals.

use std::{collections::HashMap, sync::Arc};

use contradiv_kernels::Key;

use super::{
    cell::Cell,
    matrix::CompactMatrix,
    schema::{Binarize, Coding, GreyScale, Schema},
    spelling::NameFinder,
    table::{Table, TableKind},
    words::Words,
};
use crate::support::{
    error::{Error, Result},
    memory::GrowthGuard,
    random::{Purpose, Random},
};

/// Beyond this many standard deviations, a value's square would swamp or overflow f32 arithmetic.
const FARTHEST: f64 = 1e9;

/// What to do with the probabilities of `--binarize soft`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Soft {
    Keep,
    Draw,
}

/// The table's modelled columns, in the schema's order, with NaN for missing cells.
pub(super) fn recode(table: &Table, schema: &Schema, soft: Soft, seed: u64) -> Result<Arc<CompactMatrix>> {
    if schema.lengths.is_some() {
        return schema.recode_lines(table);
    }
    let sources = schema.locate(table)?;
    let in_place = table.words.is_empty() && sources.iter().copied().eq(0..table.width());
    let all = |wanted: fn(&Coding) -> bool| schema.columns.iter().all(|column| wanted(&column.coding));
    if in_place && table.numbers.is_bits() && all(|coding| *coding == Coding::Binary { labels: None }) {
        return Ok(table.numbers.clone());
    }
    let coders: Vec<Coder<'_>> = sources
        .iter()
        .zip(&schema.columns)
        .map(|(&at, column)| Coder::new(table, at, &column.coding, schema))
        .collect();
    let mut drawer = schema
        .grey
        .filter(|grey| grey.binarize == Binarize::Sample || (grey.binarize == Binarize::Soft && soft == Soft::Draw))
        .map(|_| Drawer { key: Purpose::Binarize.key(seed), seen: HashMap::new() });
    // Only cells that are not zero are visited, and the columns whose zero is anything but code zero.
    let is_plain = |coder: &Coder<'_>| coder.text.is_none() && coder.code_number(0.0) == Some(0.0);
    let awkward: Vec<usize> = (0..coders.len()).filter(|&column| !is_plain(&coders[column])).collect();
    let mut plain_at = vec![None; table.width()];
    coders
        .iter()
        .zip(0..)
        .filter(|(coder, _)| is_plain(coder))
        .for_each(|(coder, column)| plain_at[coder.source] = Some(column));

    let (mut matrix, mut growth, mut codes) =
        (table.numbers.empty_like(coders.len()), GrowthGuard::default(), Vec::new());
    for row in 0..table.height() {
        codes.clear();
        table
            .numbers
            .for_each_nonzero(row, |source, value| codes.extend(plain_at[source].map(|column| (column, value))));
        codes.extend(awkward.iter().map(|&column| (column, table.numbers.get(row, sources[column]))));
        codes.sort_by_key(|&(column, _)| column);
        for (column, value) in &mut codes {
            *value = coders[*column].code(row, *value).ok_or_else(|| coders[*column].refusal(table, row))?;
        }
        if let Some(drawer) = &mut drawer {
            drawer.draw(&mut codes, schema);
        }
        matrix.push_entries(codes.iter().copied());
        growth.check(matrix.bytes()).map_err(|message| table.error(message))?;
    }
    Ok(Arc::new(matrix))
}

/// Codes one column.
struct Coder<'a> {
    source: usize,
    coding: &'a Coding,
    grey: Option<GreyScale>,
    /// The labels that are numbers, sorted, each with its code.
    numbered: Vec<(f64, usize)>,
    /// For a column of text: the text, and the code of each entry of its dictionary.
    text: Option<(&'a Words, Vec<Option<f64>>)>,
}

impl<'a> Coder<'a> {
    fn new(table: &'a Table, source: usize, coding: &'a Coding, schema: &Schema) -> Self {
        let labels = coding.labels().unwrap_or_default();
        let mut numbered: Vec<_> = labels
            .iter()
            .zip(0..)
            .filter_map(|(label, code)| Some((Cell::Text(label).number()? + 0.0, code)))
            .collect();
        numbered.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut coder = Self { source, coding, grey: schema.grey, numbered, text: None };
        if let Some(words) = table.words.get(&source) {
            let finder = NameFinder::new(labels);
            let code = |text: &String| {
                let truth = ["false", "true"].iter().position(|truth| text.eq_ignore_ascii_case(truth));
                let as_bit = truth.filter(|_| *coding == Coding::Binary { labels: None });
                let named = finder.find(text).or(as_bit).map(|code| code as f64);
                // X, and the other letters that stand for several residues.
                let is_ambiguous = [table.kind, schema.kind].contains(&TableKind::Alignment) && text.len() == 1;
                named.or_else(|| coder.code_number(Cell::Text(text).number()?)).or(is_ambiguous.then_some(f64::NAN))
            };
            coder.text = Some((words, words.dictionary.iter().map(code).collect()));
        }
        coder
    }

    #[inline]
    fn code(&self, row: usize, value: f64) -> Option<f64> {
        match &self.text {
            Some((words, codes)) => words.code(row).map_or(Some(f64::NAN), |entry| codes[entry]),
            None if value.is_nan() => Some(f64::NAN),
            None => self.code_number(value),
        }
    }

    #[inline]
    fn code_number(&self, value: f64) -> Option<f64> {
        match self.coding {
            // Bits may stand for words such as true and false, but not for other numbers.
            Coding::Binary { .. } if self.numbered.is_empty() => (value == 0.0 || value == 1.0).then_some(value),
            Coding::Binary { .. } | Coding::Categorical { .. } => {
                let found = self.numbered.binary_search_by(|(label, _)| label.total_cmp(&(value + 0.0)));
                found.ok().map(|place| self.numbered[place].1 as f64)
            }
            Coding::Grey => {
                let GreyScale { binarize, low, high } = self.grey.filter(|_| value.is_finite())?;
                let share = ((value - low) / (high - low)).clamp(0.0, 1.0) as f32;
                Some(if binarize == Binarize::Threshold { f64::from(share >= 0.5) } else { share.into() })
            }
            Coding::Count { maximum } => {
                (value.fract() == 0.0 && (0.0..=*maximum as f64).contains(&value)).then_some(value)
            }
            Coding::Real { center, scale } => ((value - center).abs() < FARTHEST * scale).then_some(value),
        }
    }

    fn refusal(&self, table: &Table, row: usize) -> Error {
        let is_number = table.cell(row, self.source).number().is_some_and(f64::is_finite);
        let message = match self.coding {
            Coding::Binary { labels } => {
                let [off, on] = labels.as_ref().map_or(["0", "1"], |labels| labels.each_ref().map(String::as_str));
                format!(
                    "is neither {off} nor {on}; train with --binarize for grey values, or set a kind with --columns"
                )
            }
            Coding::Categorical { .. } => "is not a category of the training rows; empty the cell to treat it as \
                                           missing, or train again with such rows or with another kind in --columns"
                .into(),
            Coding::Count { maximum } => {
                format!(
                    "is not a whole number from 0 to {maximum}; correct it, or train with another kind in --columns"
                )
            }
            Coding::Real { .. } if is_number => "is absurdly far from the training values; check its units".into(),
            Coding::Grey | Coding::Real { .. } => "is not a finite number; correct it, or empty the cell".into(),
        };
        table.cell_error(row, self.source, message)
    }
}

/// Draws bits from probabilities. A row's draw depends on its content and on how often that has come before, not on
/// its place, so a row gets the same bits alone as in a file, and repeated rows still get independent ones.
struct Drawer {
    key: Key,
    seen: HashMap<Key, u64>,
}

impl Drawer {
    fn draw(&mut self, codes: &mut [(usize, f64)], schema: &Schema) {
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
