//! Working out, from the start of a text, how its table is written: separator, decimal mark, title and header.

use std::collections::{BTreeMap, HashSet};

use super::{
    cell::{Decimal, Token, parse},
    header::{Body, CandidateRecord},
    records::{Records, Separator},
};
use crate::{
    data::table::read_settings::ReadSettings,
    io::{limits::MOST_COLUMNS, read_options::ReadOptions},
    support::{
        error::quoted,
        message::{Message, message},
    },
};

const MOST_SAMPLED_RECORDS: usize = 1000;

pub(super) struct Dialect {
    pub(super) separator: Separator,
    pub(super) decimal: Decimal,
    pub(super) width: usize,
    /// The records above the table.
    pub(super) titles: usize,
    pub(super) has_header: bool,
    /// The columns in which the sample holds text.
    pub(super) text_columns: Vec<usize>,
}

/// An error is a message for the user, who can settle any ambiguity with an option.
pub(super) fn sniff(head: &[u8], options: &ReadOptions) -> Result<Dialect, Message> {
    // What was said of the training file settles only what this one leaves open.
    let ReadSettings { header, separator: earlier_separator, decimal: earlier_decimal, .. } = &options.earlier;
    let mut settled = options.clone().header(options.header.or(*header));
    sniff_as_told(head, &settled).or_else(|_| {
        settled.separator = options.separator.or(earlier_separator.as_ref().and_then(|name| name.parse().ok()));
        settled.decimal = options.decimal.or(earlier_decimal.as_ref().and_then(|name| name.parse().ok()));
        sniff_as_told(head, &settled)
    })
}

/// Whether text is lines of words that no separator makes into a table.
pub(in crate::io) fn is_prose(start: &[u8]) -> bool {
    let records = sample(start, Separator::Space);
    let cells = || records.iter().flat_map(|record| &record.cells);
    let words =
        cells().filter(|cell| cell.trim_matches(|c: char| c.is_ascii_punctuation()).chars().all(char::is_alphabetic));
    let is_table = |separator: Separator| matches!(usual_width(&sample(start, separator)), (2.., 0.6..));
    let is_wordy = cells().count() >= 3 * records.len() && 10 * words.count() >= 9 * cells().count();
    records.len() >= 10 && is_wordy && !Separator::ALL.into_iter().any(is_table)
}

fn sniff_as_told(head: &[u8], options: &ReadOptions) -> Result<Dialect, Message> {
    let separator = options.separator.unwrap_or_else(|| separator(head));
    let records = sample(head, separator);
    let (width, _) = usual_width(&records);
    let titles = records
        .iter()
        .take(records.len().saturating_sub(1))
        .take_while(|record| is_title(record, width, &records))
        .count();
    let (above, table) = records.split_at(titles);
    let Some((first, rest)) = table.split_first() else { return Err("it has no rows of data".into()) };
    let decimal = options.decimal.map_or_else(|| decimal(table, separator), Ok)?;
    let body = Body { rest: rest.iter().filter(|record| record.cells.len() >= width).collect(), decimal };
    let cells: HashSet<&String> = first.cells.iter().collect();
    let has_known_names =
        !options.earlier_names.is_empty() && options.earlier_names.iter().all(|name| cells.contains(name));
    let given = options.header.or(has_known_names.then_some(true));
    let mut has_header = given.map_or_else(|| body.is_header(first, width), Ok)?;
    let mut titles = titles;
    if let (false, None, Some(last)) = (has_header, options.header, above.last()) {
        if separator == Separator::Comma
            && options.separator.is_none()
            && width == 2
            && last.cells.len() == 1
            && body.are_whole()
        {
            let line = first.line;
            return Err(message!(
                "line {line}: this may be one column with decimal commas, or two under a title; say which with \
                 {} or {}",
                [Separator = Separator::Semicolon],
                [Separator = Separator::Comma]
            ));
        }
        // NumPy comments out its header, and R leaves the column of row names without one.
        let names = header_names(last.cells.iter().cloned());
        let named = names.len() - usize::from(names[0] == "#");
        let fits = named == width || (named + 1 == width && names[0] != "#" && body.has_row_names());
        if fits && names.iter().filter(|name| !name.is_empty()).count() > 1 {
            (titles, has_header) = (titles - 1, true);
        }
    }
    let rows = || records[titles + usize::from(has_header)..].iter().filter(|record| record.cells.len() >= width);
    let holds_text =
        |&column: &usize| rows().any(|record| parse(record.cells[column].as_bytes(), decimal) == Token::Text);
    Ok(Dialect { separator, decimal, width, titles, has_header, text_columns: (0..width).filter(holds_text).collect() })
}

/// A header's cells without the mark that made it a comment.
pub(super) fn header_names(cells: impl Iterator<Item = String>) -> Vec<String> {
    let mut names: Vec<String> = cells.collect();
    if let Some(name) = names.first().and_then(|first| first.strip_prefix("# ")) {
        names[0] = name.trim().into();
    }
    names
}

fn sample(head: &[u8], separator: Separator) -> Vec<CandidateRecord> {
    let mut records = Records::new(head, separator, 0);
    let next = || {
        let line = records.advance().ok()??;
        let cells = records.cells().take(MOST_COLUMNS + 1);
        Some(CandidateRecord { line, cells: cells.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect() })
    };
    std::iter::from_fn(next).take(MOST_SAMPLED_RECORDS).collect()
}

/// The commonest number of cells, and the share of the records that have it. Comments do not count.
fn usual_width(records: &[CandidateRecord]) -> (usize, f64) {
    let is_comment = |record: &&CandidateRecord| record.cells.first().is_some_and(|first| first.starts_with('#'));
    let mut counted: Vec<&CandidateRecord> = records.iter().filter(|record| !is_comment(record)).collect();
    if counted.is_empty() {
        counted.extend(records);
    }
    let mut counts = BTreeMap::new();
    counted.iter().for_each(|record| *counts.entry(record.cells.len()).or_insert(0) += 1);
    let usual = counts.into_iter().max_by_key(|&(_, count)| count);
    usual.map_or((1, 0.0), |(width, count)| (width, f64::from(count) / counted.len() as f64))
}

fn separator(head: &[u8]) -> Separator {
    let fit = |separator: Separator| {
        let records = sample(head, separator);
        let (width, share) = usual_width(&records);
        let is_number = |cell: &String| parse(cell.as_bytes(), Decimal::Comma) != Token::Text;
        let ends_in_numbers = records.last().is_some_and(|record| record.cells.iter().all(is_number));
        let ends_in_one_cell = records.last().is_some_and(|record| record.cells.len() == 1) && share < 0.9;
        (width > 1 && !(separator == Separator::Space && ends_in_one_cell)).then_some((
            separator,
            share,
            ends_in_numbers,
        ))
    };
    let fits: Vec<_> = Separator::ALL.into_iter().filter_map(fit).collect();
    let best = fits.iter().map(|&(_, share, _)| share).fold(0.0, f64::max);
    let mut close = fits.into_iter().filter(|&(_, share, _)| share >= 0.6 * best);
    match (close.next(), close.next()) {
        // As in "1,5 2,5".
        (Some((Separator::Comma, _, false)), Some((Separator::Space, _, true))) => Separator::Space,
        (Some((separator, ..)), _) => separator,
        (None, _) => Separator::Semicolon,
    }
}

fn is_title(record: &CandidateRecord, width: usize, all: &[CandidateRecord]) -> bool {
    let filled: Vec<&String> = record.cells.iter().filter(|cell| !cell.is_empty()).collect();
    let texts = filled
        .iter()
        .filter(|cell| [Decimal::Point, Decimal::Comma].map(|mark| parse(cell.as_bytes(), mark)) == [Token::Text; 2]);
    let is_prose = 2 * texts.count() >= filled.len();
    let is_comment = record.cells[0] == "#" && record.cells.len() != width || record.cells[0].starts_with("# ");
    // A spreadsheet pads a title with empty cells. A row that is merely gappy starts as some other row does.
    let starts_uniquely = || all.iter().filter(|other| other.cells[0] == record.cells[0]).count() == 1;
    let is_padded = !record.cells[0].is_empty() && 2 * filled.len() <= width && filled.len() <= 2;
    is_comment || (is_prose && (record.cells.len() != width || (is_padded && starts_uniquely())))
}

fn decimal(records: &[CandidateRecord], separator: Separator) -> Result<Decimal, Message> {
    let (mut only_point, mut only_comma, mut either) = (0, 0, None);
    for (record, cell) in records.iter().flat_map(|record| record.cells.iter().map(move |cell| (record, cell))) {
        match [Decimal::Point, Decimal::Comma].map(|mark| parse(cell.as_bytes(), mark)) {
            [Token::Number(_), Token::Text] => only_point += 1,
            [Token::Text, Token::Number(_)] => only_comma += 1,
            [Token::Number(_), Token::Number(_)] if cell.contains(',') => either = either.or(Some((record.line, cell))),
            _ => {}
        }
    }
    match either {
        _ if only_comma > only_point => Ok(Decimal::Comma),
        _ if only_point > 0 => Ok(Decimal::Point),
        Some(_) if separator == Separator::Semicolon => Ok(Decimal::Comma),
        Some((line, cell)) => {
            let cell = quoted(cell);
            Err(message!(
                "line {line}: the comma in {cell} may mark a fraction or group thousands; say which with {} or {}",
                [Decimal = Decimal::Comma],
                [Decimal = Decimal::Point]
            ))
        }
        None => Ok(Decimal::Point),
    }
}
