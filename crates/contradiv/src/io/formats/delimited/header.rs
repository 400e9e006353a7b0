//! Telling a header from a first row of data.

use std::collections::HashSet;

use super::cell::{Decimal, Token, parse};
use crate::support::message::{Message, message};

/// A line of the sample.
pub(super) struct CandidateRecord {
    pub(super) line: usize,
    pub(super) cells: Vec<String>,
}

/// The sampled records under the first, against which that is judged.
pub(super) struct Body<'a> {
    pub(super) rest: Vec<&'a CandidateRecord>,
    pub(super) decimal: Decimal,
}

impl Body<'_> {
    fn token(&self, cell: &str) -> Token {
        match parse(cell.as_bytes(), self.decimal) {
            Token::Text if cell.bytes().all(|byte| byte.is_ascii_digit()) => Token::Number(cell.parse().unwrap_or(0.0)),
            token => token,
        }
    }

    /// A column's numbers, if they outnumber its words.
    fn numbers(&self, column: usize) -> Option<Vec<f64>> {
        let tokens = || self.rest.iter().map(|record| self.token(&record.cells[column]));
        let numbers: Vec<f64> =
            tokens().filter_map(|token| if let Token::Number(value) = token { Some(value) } else { None }).collect();
        (numbers.len() > tokens().filter(|token| *token == Token::Text).count()).then_some(numbers)
    }

    pub(super) fn are_whole(&self) -> bool {
        self.rest
            .iter()
            .flat_map(|record| &record.cells)
            .all(|cell| cell.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()))
    }

    pub(super) fn has_row_names(&self) -> bool {
        let mut seen = HashSet::new();
        self.rest.iter().all(|record| seen.insert(&record.cells[0]))
    }

    pub(super) fn is_header(&self, first: &CandidateRecord, width: usize) -> Result<bool, Message> {
        let cells = &first.cells[..width.min(first.cells.len())];
        // Each cell that stands over a column of numbers, with those numbers.
        let over_numbers: Vec<(Token, Vec<f64>)> = cells
            .iter()
            .enumerate()
            .filter_map(|(column, cell)| Some((self.token(cell), self.numbers(column)?)))
            .collect();
        let words = over_numbers.iter().filter(|(token, _)| *token == Token::Text).count();
        let numbered: Vec<(f64, &[f64])> = over_numbers
            .iter()
            .filter_map(
                |(token, below)| if let Token::Number(value) = token { Some((*value, &below[..])) } else { None },
            )
            .collect();
        if words > numbered.len() || counts_columns(&numbered) {
            return Ok(true);
        }
        let steps = numbered.len() >= 3 && numbered.is_sorted_by(|a, b| a.0 < b.0);
        if words > 0 || (steps && numbered.iter().any(is_far_out)) {
            let line = first.line;
            return Err(message!(
                "line {line}: this row may be a header, or data with a slip in it; correct it, or say what it is with \
                 {} or {}",
                [Header = true],
                [Header = false]
            ));
        }
        // With no numbers to go by, a header is a row of distinct words that never come again.
        let mut seen = HashSet::new();
        let recurs =
            |column: usize, cell: &str| self.rest.iter().any(|record| record.cells[column].eq_ignore_ascii_case(cell));
        let is_name = |(column, cell): (usize, &String)| {
            cell.is_empty() || (self.token(cell) == Token::Text && seen.insert(cell.clone()) && !recurs(column, cell))
        };
        Ok(numbered.is_empty() && cells.iter().enumerate().all(is_name))
    }
}

/// Whether numbers run 0, 1, 2 or 2001, 2002, 2003, as pandas and spreadsheets name columns, and not by chance.
fn counts_columns(numbered: &[(f64, &[f64])]) -> bool {
    let is_run =
        numbered.len() >= 2 && numbered.windows(2).all(|pair| pair[0].0.fract() == 0.0 && pair[1].0 == pair[0].0 + 1.0);
    let stands_out = |(value, below): &(f64, &[f64])| {
        below.len() >= 5
            && (below.iter().all(|other| other.fract() != 0.0)
                || (*value > 1.0 && below.iter().all(|other| other < value)))
    };
    is_run
        && (numbered.len() >= 8
            || numbered.iter().any(is_far_out)
            || (numbered.last().is_some_and(stands_out) && (numbered[0].0 == 0.0 || numbered.len() >= 3)))
}

/// Whether a number lies more than their whole range away from the numbers below it.
fn is_far_out((value, below): &(f64, &[f64])) -> bool {
    let (low, high) =
        below.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &other| (low.min(other), high.max(other)));
    below.len() >= 20 && low < high && !(2.0 * low - high..=2.0 * high - low).contains(value)
}
