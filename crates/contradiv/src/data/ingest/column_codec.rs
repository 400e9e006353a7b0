//! One column's cells to codes, and its slots back to cells.

use crate::{
    data::{
        layout::Layout,
        schema::{
            Schema,
            column::{Binarize, Coding, GreyScale},
        },
        table::{Table, TableKind, byte_row::Float, cell::Cell, spelling::NameFinder, text_column::TextColumn},
    },
    support::{error::Error, message::message},
};

/// Beyond this many standard deviations, a value's square would swamp or overflow f32 arithmetic.
const FARTHEST: f64 = 1e9;

/// Codes one column.
pub(super) struct ColumnEncoder<'a> {
    /// The column's place in the table.
    pub(super) source: usize,
    coding: &'a Coding,
    grey: Option<GreyScale>,
    /// The labels that are numbers, sorted, each with its code.
    numbered: Vec<(f64, f64)>,
    /// Whether no two of those are one number, as `1` and `1.0` are.
    are_distinct: bool,
    /// For a column of text: the text, and the code of each entry of its dictionary.
    text: Option<(&'a TextColumn, Vec<Option<f64>>)>,
}

impl<'a> ColumnEncoder<'a> {
    pub(super) fn new(table: &'a Table, source: usize, coding: &'a Coding, schema: &Schema) -> Self {
        let labels = coding.labels().unwrap_or_default();
        let mut numbered: Vec<_> = labels
            .iter()
            .zip(0u32..)
            .filter_map(|(label, code)| Some((Cell::Text(label).number()? + 0.0, f64::from(code))))
            .collect();
        numbered.sort_by(|a, b| a.0.total_cmp(&b.0));
        let are_distinct = numbered.is_sorted_by(|a, b| a.0 < b.0);
        let mut encoder = Self { source, coding, grey: schema.grey, numbered, are_distinct, text: None };
        if let Some(strings) = table.text_columns.get(&source) {
            let finder = NameFinder::new(labels);
            let code = |text: &String| {
                let truth = ["false", "true"].iter().position(|truth| text.eq_ignore_ascii_case(truth));
                let as_bit = truth.filter(|_| *coding == Coding::Binary { labels: None });
                let named = finder.find(text).or(as_bit).map(|code| code as f64);
                // X, and the other letters that stand for several residues.
                let is_ambiguous = [table.kind, schema.kind].contains(&TableKind::Alignment) && text.len() == 1;
                named.or_else(|| encoder.code_number(Cell::Text(text).number()?)).or(is_ambiguous.then_some(f64::NAN))
            };
            encoder.text = Some((strings, strings.dictionary.iter().map(code).collect()));
        }
        encoder
    }

    /// Whether a cell of this number has it as its code.
    pub(super) fn keeps(&self, value: f64) -> bool {
        self.text.is_none() && self.code_number(value) == Some(value)
    }

    /// NaN for a missing cell, and `None` for one that the coding refuses.
    #[inline]
    pub(super) fn code(&self, row: usize, value: f64) -> Option<f64> {
        match &self.text {
            Some((strings, codes)) => strings.code(row).map_or(Some(f64::NAN), |entry| codes[entry]),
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
                // Labels mostly count up from the first, which tells a value's place without a search.
                let guess = (value - self.numbered.first()?.0).low_byte();
                if let Some(&(_, code)) = self.numbered.get(usize::from(guess)).filter(|(label, _)| *label == value)
                    && self.are_distinct
                {
                    return Some(code);
                }
                let found = self.numbered.binary_search_by(|(label, _)| label.total_cmp(&(value + 0.0)));
                found.ok().map(|place| self.numbered[place].1)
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

    pub(super) fn refusal(&self, table: &Table, row: usize) -> Error {
        let is_number = table.cell(row, self.source).number().is_some_and(f64::is_finite);
        let message = match self.coding {
            Coding::Binary { labels } => {
                let [off, on] = labels.as_ref().map_or(["0", "1"], |labels| labels.each_ref().map(String::as_str));
                message!(
                    "is neither {off} nor {on}; train with {} for grey values, or set a kind with {}",
                    [Binarize],
                    [Columns]
                )
            }
            Coding::Categorical { .. } => message!(
                "is not a category of the training rows; empty the cell to treat it as \
                                           missing, or train again with such rows or with another kind in {}",
                [Columns]
            ),
            Coding::Count { maximum } => {
                message!(
                    "is not a whole number from 0 to {maximum}; correct it, or train with another kind in {}",
                    [Columns]
                )
            }
            Coding::Real { .. } if is_number => "is absurdly far from the training values; check its units".into(),
            Coding::Grey | Coding::Real { .. } => "is not a finite number; correct it, or empty the cell".into(),
        };
        table.cell_error(row, self.source, message)
    }
}

/// One column of a row of slots. Where the slots are means, a discrete column gets its likeliest value.
pub(super) fn decode_cell<'a>(schema: &'a Schema, layout: &Layout, column: usize, row: &[f32]) -> Cell<'a> {
    let coding = &schema.columns[column].coding;
    if let Coding::Real { scale, .. } = *coding {
        return Cell::Number(rounded(schema.real_value(layout, column, row), scale));
    }
    let (support, slots) = &layout.columns()[schema.geometry.place(column).expect("only real columns lack a slot")];
    let own_state = || support.read_state(&row[slots.clone()]);
    let state =
        || schema.geometry.groups.of(column).map_or_else(own_state, |(_, category)| (own_state() == category).into());
    match (coding, coding.labels(), schema.grey) {
        (Coding::Grey, _, Some(grey)) => Cell::Number(if state() == 0 { grey.low } else { grey.high }),
        (_, Some(labels), _) => Cell::from_label(&labels[state()]),
        _ => Cell::Number(state() as f64),
    }
}

/// Drops the digits below a millionth of the column's spread, which are f32 noise.
fn rounded(value: f64, scale: f64) -> f64 {
    let shift = 10f64.powi((6 - scale.log10().floor() as i32).max(0));
    if (value * shift).is_finite() { (value * shift).round() / shift } else { value }
}
