//! A mean with its standard error.

/// A mean and its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

impl Estimate {
    pub(crate) fn mean(values: &[f64]) -> Self {
        Self::weighted_mean(values, |_| 1.0)
    }

    /// That of the values themselves, and not of their mean.
    pub(crate) fn variance(values: &[f64]) -> f64 {
        Self::mean(values).error.powi(2) * values.len() as f64
    }

    pub(crate) fn weighted_mean(values: &[f64], weight: impl Fn(usize) -> f64) -> Self {
        let weighted = || values.iter().enumerate().map(|(index, value)| (weight(index), value));
        let total: f64 = weighted().map(|(weight, _)| weight).sum();
        let value = weighted().map(|(weight, value)| weight * value).sum::<f64>() / total;
        let spread: f64 = weighted().map(|(weight, other)| (weight * (other - value) / total).powi(2)).sum();
        let count = values.len() as f64;
        Self { value, error: (spread * count / (count - 1.0).max(1.0)).sqrt() }
    }
}
