//! Telling dates from other cells, and whether they are in order. Their values are never needed.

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

/// As in 20240131.
pub(super) fn is_compact_date(value: i64) -> bool {
    let (year, month, day) = (value / 10_000, value / 100 % 100, value % 100);
    (1800..2200).contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day)
}

/// Whether text is shaped like a date or a time of day.
pub(super) fn is_date(text: &str) -> bool {
    let text = text.to_lowercase();
    let numbers: Vec<&str> = parts(&text, char::is_ascii_digit).collect();
    let is_filler = |word: &str| matches!(word, "t" | "z" | "am" | "pm" | "utc" | "gmt" | "st" | "nd" | "rd" | "th");
    let words: Vec<&str> = parts(&text, |c| c.is_alphabetic()).filter(|word| !is_filler(word)).collect();
    let is_year = |part: &str| part.len() == 4 && (part.starts_with("19") || part.starts_with("20"));
    let is_short = |part: &str| part.len() <= 2;
    match (&words[..], &numbers[..]) {
        ([month], [_, ..]) => month_number(month).is_some(),
        ([], [a, b]) if text.contains(':') => is_short(a) && b.len() == 2,
        ([], [year, month]) => is_year(year) && month.len() == 2 && text.contains('-'),
        ([], [a, b, c, ..]) => is_short(b) && (is_year(a) || is_short(a)) && (is_year(c) || is_short(c)),
        _ => false,
    }
}

/// The first date that comes before the one above it, if no way of reading the dates puts them all in order.
pub(super) fn first_out_of_order(dates: &[String]) -> Option<usize> {
    // Where the year, the month and the day stand among the numbers.
    let readings = [[0, 1, 2], [2, 1, 0], [2, 0, 1]].map(|order| {
        let times: Vec<_> = dates.iter().map(|date| in_order(&date.to_lowercase(), order)).collect::<Option<_>>()?;
        Some(times.windows(2).position(|pair| pair[1] < pair[0]).map_or(usize::MAX, |row| row + 1))
    });
    readings.into_iter().flatten().max().filter(|&row| row < dates.len())
}

/// A date's numbers from the most significant down, or `None` if that order makes no date of it.
fn in_order(date: &str, [year, month, day]: [usize; 3]) -> Option<Vec<u64>> {
    let mut numbers: Vec<u64> = parts(date, char::is_ascii_digit).filter_map(|part| part.parse().ok()).collect();
    if let Some(named) = parts(date, |c| c.is_alphabetic()).find_map(month_number) {
        numbers.insert(month.min(numbers.len()), named);
    }
    if let [_] | [_, _] = numbers[..] {
        return (numbers[0] > 31).then_some(numbers);
    }
    let [year, month, day] = [*numbers.get(year)?, *numbers.get(month)?, *numbers.get(day)?];
    // Two digits mean 1969 to 2068, as in POSIX. Times of day are left out, since they may be on a 12-hour clock.
    let year = if year < 100 { 1969 + (year + 31) % 100 } else { year };
    (month <= 12 && day <= 31).then(|| vec![year, month, day])
}

fn parts(text: &str, is_part: fn(&char) -> bool) -> impl Iterator<Item = &str> {
    text.split(move |c| !is_part(&c)).filter(|part| !part.is_empty())
}

fn month_number(word: &str) -> Option<u64> {
    MONTHS.iter().zip(1..).find(|(month, _)| word.len() >= 3 && month.starts_with(word)).map(|(_, number)| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_is_judged_however_dates_are_written() {
        for dates in [
            ["12/31/1999", "01/03/2000"],
            ["31.12.99", "03.01.00"],
            ["Sept 30, 2024", "Oct 1, 2024"],
            ["2024-01-31T09:00", "2024-02-01T08:00"],
            ["20240131", "20240201"],
        ] {
            let [early, late] = dates.map(String::from);
            assert_eq!(first_out_of_order(&[early.clone(), late.clone()]), None, "{dates:?}");
            assert_eq!(first_out_of_order(&[late, early]), Some(1), "{dates:?}");
        }
    }

    #[test]
    fn dates_are_told_from_other_text() {
        let dates = ["2024-01-31", "31/1/24", "31.01.2024", "2024-01-31T09:30:00Z", "Jan 31, 2024", "9:30", "2024-01"];
        assert_eq!(dates.into_iter().find(|text| !is_date(text)), None);
        let others = ["0/1", "1-5", "18-24", "1,234,567", "1.234,56", "May", "HG00096_A", "t1", "2024.5"];
        assert_eq!(others.into_iter().find(|text| is_date(text)), None);
    }
}
