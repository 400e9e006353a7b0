//! Recognising the columns that label rows and should not be modelled: dates, identifiers, and those that say nothing.

use std::collections::HashSet;

use super::{
    schema::Role,
    spelling::truth_labels,
    survey::{MOST_LISTED, Survey},
    table::Table,
    words::Words,
};

/// Why a column should be set aside, if it should.
pub(super) fn recognize(table: &Table, column: usize, survey: &Survey) -> Option<Role> {
    match table.words.get(&column) {
        Some(words) => recognize_text(table, words, survey),
        None if survey.count == 0 => Some(Role::Empty),
        None => recognize_numbers(table, column, survey),
    }
}

fn recognize_text(table: &Table, words: &Words, survey: &Survey) -> Option<Role> {
    let distinct = words.dictionary.len();
    let filled = (0..table.height()).filter(|&row| words.code(row).is_some()).count();
    let never_repeats = distinct == filled && filled >= 5;
    if filled == 0 {
        Some(Role::Empty)
    } else if words.dictionary.iter().all(|text| is_date(text)) {
        Some(Role::Date)
    } else if distinct == 1 && survey.count == 0 && filled > 1 && truth_labels(words).is_none() {
        Some(Role::Constant)
    } else if survey.count == filled {
        // Numbers are kept as text only when they are padded with zeros or too long to compute with.
        (never_repeats && survey.whole).then_some(Role::Identifier)
    } else if 2 * survey.count > filled || dressed_number(words).is_some() {
        // Most likely a measurement with a slip in it, which the user should hear about.
        None
    } else {
        (never_repeats || (distinct > MOST_LISTED && 2 * distinct > filled)).then_some(Role::Identifier)
    }
}

fn recognize_numbers(table: &Table, column: usize, survey: &Survey) -> Option<Role> {
    let rows = table.height();
    if !survey.whole || survey.count < rows || survey.distinct.len() < rows.clamp(3, MOST_LISTED) {
        return None;
    }
    let values = || (0..rows).map(|row| table.numbers.get(row, column) as i64);
    let name = table.name(column);
    let name = name.to_lowercase();
    let last_word = name.rsplit(['_', ' ', '.', '-']).next().unwrap_or_default();
    let named_as_one = matches!(last_word, "" | "id" | "index") || name.starts_with("unnamed");
    let steps = || values().zip(values().skip(1)).map(|(a, b)| b.saturating_sub(a));
    let counts_rows = rows >= 10 && steps().all(|step| step == 1);
    // A spreadsheet counts days from 1900, so 20,000 to 60,000 is 1954 to 2064.
    let counts_days = rows >= 20
        && values().all(|day| (20_000..60_000).contains(&day))
        && steps().all(|step| (1..=31).contains(&step));
    if counts_days || values().all(is_compact_date) {
        Some(Role::Date)
    } else {
        let mut seen = HashSet::new();
        (counts_rows || (named_as_one && values().all(|value| seen.insert(value)))).then_some(Role::Identifier)
    }
}

/// An entry such as `12%`, `$3.50` or `1 200`, if most of the column is numbers dressed like that.
pub(super) fn dressed_number(words: &Words) -> Option<usize> {
    let is_dressed = |text: &String| {
        let bare =
            text.replace(['%', '$', '€', '£', '¥', '(', ')', ',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}'], "");
        text.parse::<f64>().is_err() && bare.trim_start_matches(['-', '+']).parse::<u64>().is_ok()
    };
    let dressed = || (0..words.dictionary.len()).filter(|&entry| is_dressed(&words.dictionary[entry]));
    dressed().next().filter(|_| 2 * dressed().count() > words.dictionary.len())
}

/// As in 20240131.
fn is_compact_date(value: i64) -> bool {
    let (year, month, day) = (value / 10_000, value / 100 % 100, value % 100);
    (1800..2200).contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day)
}

/// Whether text is shaped like a date or a time of day. Its value is never needed, so the order of parts is free.
fn is_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let text = text.to_lowercase();
    let parts = |is_part: fn(&char) -> bool| text.split(move |c| !is_part(&c)).filter(|part| !part.is_empty());
    let numbers: Vec<&str> = parts(char::is_ascii_digit).collect();
    let is_month = |word: &str| word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word));
    let is_filler = |word: &str| matches!(word, "t" | "z" | "am" | "pm" | "utc" | "gmt" | "st" | "nd" | "rd" | "th");
    let words: Vec<&str> = parts(|c| c.is_alphabetic()).filter(|word| !is_filler(word)).collect();
    let is_year = |part: &str| part.len() == 4 && (part.starts_with("19") || part.starts_with("20"));
    let is_short = |part: &str| part.len() <= 2;
    match (&words[..], &numbers[..]) {
        ([month], [_, ..]) => is_month(month),
        ([], [a, b]) if text.contains(':') => is_short(a) && b.len() == 2,
        ([], [year, month]) => is_year(year) && month.len() == 2 && text.contains('-'),
        ([], [a, b, c, ..]) => is_short(b) && (is_year(a) || is_short(a)) && (is_year(c) || is_short(c)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_date;

    #[test]
    fn dates_are_told_from_other_text() {
        let dates = ["2024-01-31", "31/1/24", "31.01.2024", "2024-01-31T09:30:00Z", "Jan 31, 2024", "9:30", "2024-01"];
        assert_eq!(dates.into_iter().find(|text| !is_date(text)), None);
        let others = ["0/1", "1-5", "18-24", "1,234,567", "1.234,56", "May", "HG00096_A", "t1", "2024.5"];
        assert_eq!(others.into_iter().find(|text| is_date(text)), None);
    }
}
