//! Recognising the columns that label rows and should not be modelled: dates, identifiers, and those that say nothing.

use std::collections::HashSet;

use crate::data::{
    ingest::{
        dates::{is_compact_date, is_date},
        survey::{MOST_LISTED, Survey},
    },
    schema::unmodelled::ColumnRole,
    table::{Table, spelling::truth_labels, text_column::TextColumn},
};

/// Why a column should be left out, if it should.
pub(super) fn unmodelled_role(table: &Table, column: usize, survey: &Survey) -> Option<ColumnRole> {
    // What pandas and R call the index of a frame, which may repeat after frames are joined.
    let name = table.name(column);
    let is_index = (name.is_empty() && column == 0) || name.starts_with("__index_level_") || name == "Unnamed: 0";
    let otherwise = (is_index && survey.whole).then_some(ColumnRole::Identifier);
    let role = match table.text_columns.get(&column) {
        Some(strings) => role_of_text(table, strings, survey),
        None if survey.count == 0 => Some(ColumnRole::Empty),
        None => role_of_numbers(table, column, survey),
    };
    role.or(otherwise)
}

fn role_of_text(table: &Table, strings: &TextColumn, survey: &Survey) -> Option<ColumnRole> {
    let distinct = strings.dictionary.len();
    let filled = (0..table.height()).filter(|&row| strings.code(row).is_some()).count();
    let never_repeats = distinct == filled && filled >= 5;
    if filled == 0 {
        Some(ColumnRole::Empty)
    } else if strings.dictionary.iter().all(|text| is_date(text)) {
        Some(ColumnRole::Date)
    } else if distinct == 1 && survey.count == 0 && filled > 1 && truth_labels(strings).is_none() {
        Some(ColumnRole::Constant)
    } else if survey.count == filled {
        // Numbers are kept as text only when they are padded with zeros or too long to compute with.
        (never_repeats && survey.whole).then_some(ColumnRole::Identifier)
    } else if 2 * survey.count > filled || formatted_number(strings).is_some() {
        // Most likely a measurement with a slip in it, which the user should hear about.
        None
    } else {
        (never_repeats || (distinct > MOST_LISTED && 2 * distinct > filled)).then_some(ColumnRole::Identifier)
    }
}

fn role_of_numbers(table: &Table, column: usize, survey: &Survey) -> Option<ColumnRole> {
    let rows = table.height();
    if !survey.whole || survey.count < rows || survey.distinct.len() < rows.clamp(3, MOST_LISTED) {
        return None;
    }
    let values = || (0..rows).map(|row| table.numbers.get(row, column) as i64);
    let name = table.name(column);
    let name = name.to_lowercase();
    let last_word = name.rsplit(['_', ' ', '.', '-']).next().unwrap_or_default();
    let named_as_one = matches!(last_word, "id" | "index");
    let steps = || values().zip(values().skip(1)).map(|(a, b)| b.saturating_sub(a));
    let counts_rows = rows >= 10 && steps().all(|step| step == 1);
    // A spreadsheet counts days from 1900, so 20,000 to 60,000 is 1954 to 2064.
    let counts_days = rows >= 20
        && values().all(|day| (20_000..60_000).contains(&day))
        && steps().all(|step| (1..=31).contains(&step));
    if counts_days || values().all(is_compact_date) {
        Some(ColumnRole::Date)
    } else {
        let mut seen = HashSet::new();
        (counts_rows || (named_as_one && values().all(|value| seen.insert(value)))).then_some(ColumnRole::Identifier)
    }
}

/// An entry such as `12%`, `$3.50` or `1 200`, if most of the column is numbers written like that.
pub(super) fn formatted_number(strings: &TextColumn) -> Option<usize> {
    let is_formatted = |text: &String| {
        let bare =
            text.replace(['%', '$', '€', '£', '¥', '(', ')', ',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}'], "");
        text.parse::<f64>().is_err() && bare.trim_start_matches(['-', '+']).parse::<u64>().is_ok()
    };
    let formatted = || (0..strings.dictionary.len()).filter(|&entry| is_formatted(&strings.dictionary[entry]));
    formatted().next().filter(|_| 2 * formatted().count() > strings.dictionary.len())
}
