//! What one cell of text means.

use crate::options::choices;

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

const MISSING: [&[u8]; 10] = [b"", b"?", b"NA", b"na", b"N/A", b"n/a", b"#N/A", b"<NA>", b"NULL", b"null"];

/// `cell` has no space around it.
#[inline]
pub(super) fn parse(cell: &[u8], decimal: Decimal) -> Token {
    if let &[digit @ b'0'..=b'9'] = cell {
        return Token::Number((digit - b'0').into());
    }
    let plain = || fast_float2::parse(cell).ok().filter(|_| decimal == Decimal::Point || !cell.contains(&b'.'));
    match plain().or_else(|| parse_marked(cell, decimal)) {
        Some(value) if f64::is_nan(value) => Token::Missing,
        Some(value) if !is_label(cell, value) => Token::Number(value),
        _ if MISSING.contains(&cell) => Token::Missing,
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
