//! The Poisson distribution cut off at a maximum: `p(k)` in proportion to `exp(linear k) / k!`.

use crate::support::numeric::log_factorial;

/// Terms this much smaller than the largest are left out of sums.
const NEGLIGIBLE: f64 = 1e-10;

#[derive(Clone, Copy)]
pub(crate) struct Poisson {
    linear: f64,
    rate: f64,
    mode: usize,
    maximum: usize,
}

impl Poisson {
    pub(crate) fn new(linear: f32, maximum: usize) -> Self {
        let (linear, rate) = (f64::from(linear), f64::from(linear).exp());
        Self { linear, rate, mode: (rate as usize).min(maximum), maximum }
    }

    /// Each count that matters with its term, relative to the mode's, outwards from the mode.
    fn terms(self) -> impl Iterator<Item = (usize, f64)> {
        use std::iter::successors;
        let matters = |&(_, term): &(usize, f64)| term > NEGLIGIBLE;
        let up =
            move |&(k, term): &(usize, f64)| (k < self.maximum).then(|| (k + 1, term * self.rate / (k + 1) as f64));
        let down = move |&(k, term): &(usize, f64)| (k > 0).then(|| (k - 1, term * k as f64 / self.rate));
        let mode = Some((self.mode, 1.0));
        successors(mode, up).take_while(matters).chain(successors(mode, down).skip(1).take_while(matters))
    }

    /// Whether the count is usually zero and the maximum out of reach, so that the uncut closed forms hold.
    fn is_rare(self) -> bool {
        self.rate < 1.0 && self.maximum >= 16
    }

    fn total(self) -> f64 {
        if self.is_rare() { self.rate.exp() } else { self.terms().map(|(_, term)| term).sum() }
    }

    pub(crate) fn log_normalizer(self) -> f64 {
        self.mode as f64 * self.linear - log_factorial(self.mode as f64) + self.total().ln()
    }

    pub(crate) fn mean(self) -> f64 {
        if self.is_rare() {
            return self.rate;
        }
        self.terms().map(|(count, term)| count as f64 * term).sum::<f64>() / self.total()
    }

    /// The count that a uniform number picks.
    pub(crate) fn pick(self, uniform: f64) -> usize {
        if self.is_rare() && uniform < 1.0 - self.rate {
            return 0;
        }
        let mut remaining = uniform * self.total();
        let passed = self.terms().find(|(_, term)| {
            remaining -= term;
            remaining < 0.0
        });
        passed.map_or(self.mode, |(count, _)| count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_match_the_full_series_on_both_sides_of_the_maximum() {
        for linear in [-50.0, -3.0, -0.1, 0.5, 3.0, 6.0, 800.0] {
            let logs: Vec<f64> = (0..=60).map(|k| f64::from(linear) * f64::from(k) - log_factorial(k.into())).collect();
            let log_normalizer = crate::support::numeric::log_sum_exp(logs.iter().copied());
            let mean: f64 = logs.iter().zip(0..).map(|(log, k)| f64::from(k) * (log - log_normalizer).exp()).sum();
            let poisson = Poisson::new(linear, 60);
            assert!((poisson.log_normalizer() - log_normalizer).abs() < 1e-8 && (poisson.mean() - mean).abs() < 1e-7);
        }
    }
}
