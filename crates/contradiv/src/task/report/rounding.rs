//! The precision of the numbers in a report.

/// Four digits are all that a figure shows, and keep the JSON short.
pub(super) fn four_digits(value: impl Into<f64>) -> f64 {
    let value = value.into();
    format!("{value:.3e}").parse().unwrap_or(value)
}
