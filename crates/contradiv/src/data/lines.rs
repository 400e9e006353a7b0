//! Lines of text as sequences of varying length: their schema, their codes, and the way back to text.
//!
//! As a row of numbers, a line has each symbol's index plus one, NaN where a symbol is hidden, and then zeros.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    builder::Builder,
    cell::Cell,
    infer::{MOST_LEVELS, limited},
    matrix::CompactMatrix,
    options::ColumnOptions,
    schema::{Coding, Column, Schema},
    table::{Table, TableKind},
};
use crate::support::{
    error::{Error, Result, quoted},
    memory,
};

/// Stands for a hidden symbol in any line.
pub(crate) const HIDDEN: char = char::REPLACEMENT_CHARACTER;
/// So do these, for a model that has never seen them.
const PLACEHOLDERS: [char; 2] = ['?', '_'];
/// Fills out lines that have a column for each position. It cannot be part of one, so a model learns where they end.
pub(crate) const LINE_END: &str = "\n";
/// Such lines may be this long.
const MOST_POSITIONS: usize = 10_000;

/// The recursions keep a vector for each position.
pub(crate) const LONGEST_LINE: usize = 1_000_000;

/// A symbol that is free to move is its index. One that is clamped has the number of symbols added.
pub(crate) type Line = Vec<u16>;

/// Each length that the training lines had, in order, with how many had it.
pub(crate) type Lengths = Arc<[(usize, usize)]>;

/// Lines as rows of numbers, as wide as the longest.
pub(crate) fn lines_to_rows(lines: &[Line], symbols: usize) -> ndarray::Array2<f32> {
    let shape = (lines.len(), lines.iter().map(Vec::len).max().unwrap_or(1));
    let number = |&code: &u16| (usize::from(code) % symbols + 1) as f32;
    ndarray::Array2::from_shape_fn(shape, |(row, position)| lines[row].get(position).map_or(0.0, number))
}

/// The inverse, with every symbol free.
pub(crate) fn row_to_line(row: &[f32]) -> Line {
    row.iter().take_while(|&&number| number > 0.0).map(|&number| number as u16 - 1).collect()
}

impl Table {
    pub(crate) fn line(&self, row: usize) -> &str {
        self.words.get(&0).and_then(|words| words.get(row)).unwrap_or_default()
    }

    /// Whole lines with a column for each position, for experts that need rows of one length.
    pub(crate) fn by_position(&self) -> Result<Self> {
        let width = (0..self.height()).map(|row| self.line(row).chars().count()).max().unwrap_or(0);
        if width > MOST_POSITIONS {
            return Err(self.error(format_args!(
                "it has a line of {width} symbols, and only hmm experts take more than {MOST_POSITIONS}; use those"
            )));
        }
        memory::check_available(8 * width * self.height())
            .map_err(|need| self.error(format_args!("{need}; use hmm experts")))?;
        let mut builder = Builder::new(&self.source, width);
        for row in 0..self.height() {
            let symbols = self.line(row).split_inclusive(|_| true).chain(std::iter::repeat(LINE_END));
            for (column, symbol) in symbols.take(width).enumerate() {
                builder.hold_text(column);
                builder.set(column, if symbol.starts_with(HIDDEN) { Cell::Missing } else { Cell::Text(symbol) });
            }
            builder.end_row()?;
        }
        let Self { numbers, words, .. } = builder.finish();
        Ok(Self { numbers, words, kind: TableKind::Positions, ..self.clone() })
    }
}

impl Schema {
    /// One categorical column stands for every position.
    pub(super) fn of_lines(table: &Table, options: &ColumnOptions) -> Result<Self> {
        if let Some(option) = options.typed().first() {
            return Err(Error::options(format_args!("lines of varying length have no columns; leave out {option}")));
        }
        let (mut symbols, mut lengths) = (BTreeSet::new(), BTreeMap::new());
        for line in (0..table.height()).map(|row| table.line(row)) {
            symbols.extend(line.chars().filter(|&symbol| symbol != HIDDEN));
            *lengths.entry(line.chars().count()).or_default() += 1;
        }
        if symbols.is_empty() {
            return Err(table.error("every symbol in it is hidden; give lines that show some"));
        }
        let coding = limited(table, 0, symbols.into_iter().map(String::from).collect())?;
        Ok(Self {
            columns: vec![Column { name: "1".into(), coding }],
            kind: TableKind::Lines,
            reading: table.reading.clone(),
            lengths: Some(lengths.into_iter().collect()),
            ..Self::default()
        })
    }

    pub(super) fn lines_are_sound(&self) -> bool {
        let Some(lengths) = &self.lengths else { return self.kind != TableKind::Lines };
        let is_text = matches!(&self.columns[..], [Column { coding: Coding::Categorical { levels }, .. }] if levels.len() <= MOST_LEVELS);
        let is_sound = |&(length, lines): &(usize, usize)| (1..=LONGEST_LINE).contains(&length) && lines > 0;
        is_text && self.kind == TableKind::Lines && !lengths.is_empty() && lengths.iter().all(is_sound)
    }

    pub(crate) fn symbols(&self) -> &[String] {
        self.columns[0].coding.labels().unwrap_or_default()
    }

    /// A sparse row for each line.
    pub(super) fn recode_lines(&self, table: &Table) -> Result<Arc<CompactMatrix>> {
        if table.kind != TableKind::Lines {
            return Err(table.error("the model is one of lines of text; read this file with --format lines"));
        }
        let hidden = PLACEHOLDERS.into_iter().chain([HIDDEN]).map(|symbol| (symbol, f64::NAN));
        let known = self.symbols().iter().zip(1..).filter_map(|(text, code)| Some((text.chars().next()?, code.into())));
        let numbers: HashMap<char, f64, foldhash::fast::RandomState> = hidden.chain(known).collect();
        let lengths = || (0..table.height()).map(|row| table.line(row).chars().count());
        memory::check_available(32 * lengths().sum::<usize>())
            .map_err(|need| table.error(format_args!("{need}; use less text")))?;
        let mut codes = CompactMatrix::from_entries(0, lengths().max().unwrap_or(0), Vec::new());
        for row in 0..table.height() {
            let number = |(position, symbol): (usize, char)| {
                numbers.get(&symbol).map(|&number| (position, number)).ok_or_else(|| {
                    let (place, position, symbol) = (table.place(row), position + 1, quoted(&symbol.to_string()));
                    table.error(format_args!(
                        "{place}, position {position}: {symbol} is not among the training lines' symbols; remove it, \
                         or treat it as hidden with --missing"
                    ))
                })
            };
            codes.push_entries(table.line(row).chars().enumerate().map(number).collect::<Result<Vec<_>>>()?);
        }
        Ok(Arc::new(codes))
    }

    pub(super) fn spell(&self, row: &[f32]) -> String {
        row_to_line(row).into_iter().map(|code| self.symbols()[usize::from(code)].as_str()).collect()
    }
}
