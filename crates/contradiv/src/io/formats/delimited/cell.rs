//! What one cell of text means.

use crate::support::options::choices;

choices! {
    /// The mark between a number's whole part and its fraction. The other mark may group thousands.
    pub enum Decimal {
        /// As in 1,234.5.
        Point,
        /// As in 1.234,5.
        Comma,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token {
    Missing,
    Number(f64),
    Text,
}

#[inline]
pub(super) fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"?" | b"NA" | b"na" | b"N/A" | b"n/a" | b"#N/A" | b"<NA>" | b"NULL" | b"null")
        || cell.eq_ignore_ascii_case(b"nan")
}

/// `cell` has no space around it.
#[inline(always)]
pub(super) fn parse(cell: &[u8], decimal: Decimal) -> Token {
    if let &[digit @ b'0'..=b'9'] = cell {
        return Token::Number((digit - b'0').into());
    }
    parse_short(cell, decimal).map_or_else(|| parse_longer(cell, decimal), Token::Number)
}

/// A few plain digits and perhaps a mark. Both sides of the division are exact, so it rounds correctly.
#[inline(always)]
fn parse_short(cell: &[u8], decimal: Decimal) -> Option<f64> {
    const POWERS: [f64; 9] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
    let (mark, digits) = (if decimal == Decimal::Point { b'.' } else { b',' }, cell.strip_prefix(b"-").unwrap_or(cell));
    if digits.len() > POWERS.len() || !matches!(digits, [b'1'..=b'9', ..] | [b'0', b'.' | b',', ..]) {
        return None;
    }
    let (mut whole, mut places) = (0u32, None);
    for (index, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => whole = whole * 10 + u32::from(byte - b'0'),
            _ if byte == mark && places.is_none() => places = Some(digits.len() - 1 - index),
            _ => return None,
        }
    }
    let value = f64::from(whole) / POWERS[places.unwrap_or(0)];
    Some(if digits.len() < cell.len() { -value } else { value })
}

fn parse_longer(cell: &[u8], decimal: Decimal) -> Token {
    let plain = || fast_float2::parse(cell).ok().filter(|_| decimal == Decimal::Point || !cell.contains(&b'.'));
    match plain().or_else(|| parse_marked(cell, decimal)) {
        Some(value) if f64::is_nan(value) => Token::Missing,
        Some(value) if !is_label(cell, value) => Token::Number(value),
        _ if is_missing(cell) => Token::Missing,
        _ => Token::Text,
    }
}

/// Whether digits would lose something as a number: leading zeros, or their last places.
#[inline]
fn is_label(cell: &[u8], value: f64) -> bool {
    (matches!(cell, [b'0', b'0'..=b'9', ..]) || value >= 9.007e15) && cell.iter().all(u8::is_ascii_digit)
}

/// A number with a decimal comma, grouped thousands, a typographic minus, or a no-break space beside it.
#[cold]
fn parse_marked(cell: &[u8], decimal: Decimal) -> Option<f64> {
    let (mark, grouping) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    if !cell.iter().take(6).any(u8::is_ascii_digit) {
        return None;
    }
    let text = std::str::from_utf8(cell).ok()?.trim().replace('\u{2212}', "-");
    let (whole, fraction) = text.split_once(mark).unwrap_or((&text, ""));
    let mut groups = whole.trim_start_matches(['-', '+']).split(grouping);
    let first = groups.next()?;
    let is_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|group| group.len() == 3);
    let plain = format!("{}{}{fraction}", whole.replace(grouping, ""), if fraction.is_empty() { "" } else { "." });
    (is_grouped || !whole.contains(grouping)).then(|| plain.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::{Decimal::*, Token::*, *};

    #[test]
    fn cells_are_read_by_the_decimal_mark() {
        let cases = [
            ("1,234.5", Number(1234.5), Text),
            ("-1.234,5", Text, Number(-1234.5)),
            ("1,5", Text, Number(1.5)),
            ("1,5e-3", Text, Number(0.0015)),
            ("0.123", Number(0.123), Text),
            ("1.234", Number(1.234), Number(1234.0)),
            ("-39.107", Number(-39.107), Number(-39107.0)),
            ("999999999", Number(999_999_999.0), Number(999_999_999.0)),
            ("1e3", Number(1000.0), Number(1000.0)),
            ("NaN", Missing, Missing),
            ("?", Missing, Missing),
            ("007", Text, Text),
            ("12345678901234567", Text, Text),
            ("-", Text, Text),
        ];
        for (cell, with_point, with_comma) in cases {
            assert_eq!([Point, Comma].map(|mark| parse(cell.as_bytes(), mark)), [with_point, with_comma], "{cell}");
        }
    }
}
