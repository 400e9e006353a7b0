//! Distributions with independent columns.

use std::ops::Range;

use contradiv_kernels::Kernels;

use super::{poisson::Poisson, truncated::Truncated};
use crate::{
    data::layout::{
        Layout,
        support::{Support, is_free},
    },
    support::{
        numeric::{log_factorial, log_sum_exp, log_sum_exp_f32, softmax},
        random::Random,
    },
};

/// `exp(linear . v - precision . v^2 / 2)`, with a number of each kind for every slot.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Independent {
    pub(crate) linear: Vec<f32>,
    pub(crate) precision: Vec<f32>,
}

impl Independent {
    pub(crate) fn zeros(layout: &Layout) -> Self {
        Self { linear: vec![0.0; layout.slots()], precision: vec![0.0; layout.slots()] }
    }

    pub(crate) fn over<'a>(&'a self, layout: &'a Layout) -> Factorial<'a> {
        Factorial::new(layout, &self.linear, &self.precision)
    }

    /// `self^(1 - beta) * other^beta`.
    pub(crate) fn blend(&self, other: &Self, beta: f32) -> Self {
        let blend = |from: &[f32], to: &[f32]| from.iter().zip(to).map(|(a, b)| (1.0 - beta) * a + beta * b).collect();
        Self { linear: blend(&self.linear, &other.linear), precision: blend(&self.precision, &other.precision) }
    }
}

/// A view of one distribution. Where a method takes `given`, that is a row with NaN in its free slots: the others
/// are clamped, and sums run over the free ones only.
#[derive(Clone, Copy)]
pub(crate) struct Factorial<'a> {
    layout: &'a Layout,
    linear: &'a [f32],
    precision: &'a [f32],
    /// Whether sums and draws pass over the free real slots.
    is_discrete: bool,
}

impl<'a> Factorial<'a> {
    pub(crate) fn new(layout: &'a Layout, linear: &'a [f32], precision: &'a [f32]) -> Self {
        Self { layout, linear, precision, is_discrete: false }
    }

    /// The same, for when something else accounts for the free real slots.
    pub(crate) fn discrete(self) -> Self {
        Self { is_discrete: true, ..self }
    }

    fn own(self, parts: &'a [(Support, Range<usize>)]) -> impl Iterator<Item = &'a (Support, Range<usize>)> {
        parts.iter().filter(move |(support, _)| !self.is_discrete || *support != Support::Real)
    }

    fn real(self, slot: usize) -> Truncated {
        Truncated::new(self.linear[slot], self.precision[slot], self.layout.bounds(slot))
    }
    /// The unnormalised log density of a row's slots, leaving out any that are NaN.
    pub(crate) fn log_f(self, row: &[f32]) -> f64 {
        if !self.layout.holds(row) {
            return f64::NEG_INFINITY;
        }
        let counts = self.layout.count_slots().iter().map(|&slot| row[slot]).filter(|count| !count.is_nan());
        let log_factorials: f64 = counts.map(|count| log_factorial(count.into())).sum();
        Kernels::detect().quadratic_sum(row, self.linear, self.precision) - log_factorials
    }

    pub(crate) fn log_normalizer(self, given: Option<&[f32]>) -> f64 {
        let parts = if given.is_some() { self.layout.columns() } else { self.layout.runs() };
        let free = self.own(parts).filter(|(_, slots)| given.is_none_or(|given| is_free(given, slots)));
        let of_part = |part: &(Support, Range<usize>)| match (part, given) {
            ((Support::Categorical(_), slots), Some(given)) => {
                log_sum_exp(slots.clone().filter(|&slot| given[slot].is_nan()).map(|slot| self.linear[slot].into()))
            }
            _ => self.log_normalizer_of(part),
        };
        free.map(of_part).sum::<f64>() + given.map_or(0.0, |given| self.log_f(given))
    }

    /// The summed log-likelihood of rows, from the count, sum and sum of squares of each slot. It lacks the
    /// factorials of any counts, which those do not give.
    pub(crate) fn total_log_likelihood(self, sums: &[[f64; 3]]) -> f64 {
        let terms = sums.iter().zip(self.linear).zip(self.precision);
        let log_f = terms
            .map(|(([_, sum, squares], &a), &precision)| f64::from(a) * sum - 0.5 * f64::from(precision) * squares);
        let normalizers =
            self.layout.columns().iter().map(|column| sums[column.1.start][0] * self.log_normalizer_of(column));
        log_f.sum::<f64>() - normalizers.sum::<f64>()
    }

    fn log_normalizer_of(self, (support, slots): &(Support, Range<usize>)) -> f64 {
        match support {
            Support::Binary if slots.len() == 1 => log_sum_exp_f32(&[0.0, self.linear[slots.start]]),
            Support::Binary => Kernels::detect().softplus_sum(&self.linear[slots.clone()], 1.0),
            Support::Categorical(_) => log_sum_exp_f32(&self.linear[slots.clone()]),
            Support::Count(maximum) => Poisson::new(self.linear[slots.start], *maximum).log_normalizer(),
            Support::Real => slots.clone().map(|slot| self.real(slot).log_normalizer()).sum(),
        }
    }

    pub(crate) fn means(self) -> Vec<f32> {
        let mut means = vec![0.0; self.linear.len()];
        self.moments(None, &mut means, &mut vec![0.0; self.linear.len()]);
        means
    }

    /// Writes the mean of every slot, and the mean square of the real ones.
    pub(crate) fn moments(self, given: Option<&[f32]>, means: &mut [f32], squares: &mut [f32]) {
        for (support, slots) in self.own(self.layout.runs()) {
            let cells = &mut means[slots.clone()];
            cells.copy_from_slice(&self.linear[slots.clone()]);
            match support {
                Support::Binary => Kernels::detect().sigmoid(cells),
                Support::Categorical(_) => category_shares(given, slots, cells),
                Support::Count(maximum) => cells[0] = Poisson::new(cells[0], *maximum).mean() as f32,
                Support::Real => {
                    for (slot, cell) in slots.clone().zip(cells) {
                        let (mean, variance) = self.real(slot).moments();
                        (*cell, squares[slot]) = (mean as f32, (mean * mean + variance) as f32);
                    }
                }
            }
        }
        for (slot, &value) in given.unwrap_or_default().iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            (means[slot], squares[slot]) = (value, value * value);
        }
    }

    pub(crate) fn draw(self, given: Option<&[f32]>, random: &mut Random, row: &mut [f32]) {
        for (support, slots) in self.own(self.layout.runs()) {
            let (linear, cells) = (&self.linear[slots.clone()], &mut row[slots.clone()]);
            match support {
                Support::Binary => {
                    cells.copy_from_slice(linear);
                    Kernels::detect().sigmoid(cells);
                    random.turn_on(cells, 1.0);
                }
                Support::Categorical(_) => {
                    cells.copy_from_slice(linear);
                    category_shares(given, slots, cells);
                    support.write_state(random.choose(cells), cells);
                }
                Support::Count(maximum) => cells[0] = Poisson::new(linear[0], *maximum).pick(random.uniform()) as f32,
                Support::Real => self.draw_reals(slots.clone(), random, cells),
            }
        }
        clamp(given, row);
    }

    /// A box cuts off little, so all are drawn without it at once, and only those that fall outside are drawn again.
    fn draw_reals(self, slots: Range<usize>, random: &mut Random, cells: &mut [f32]) {
        random.fill_normal(cells);
        let naturals = self.linear[slots.clone()].iter().zip(&self.precision[slots.clone()]);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (cell, (linear, precision)) in cells.iter_mut().zip(naturals) {
                    *cell = (linear + *cell * precision.sqrt()) / precision;
                }
            },
        );
        let is_outside = !self.layout.holds_from(slots.start, cells);
        for (slot, cell) in slots.zip(cells).take_while(|_| is_outside) {
            let [low, high] = self.layout.bounds(slot);
            if !(low..=high).contains(cell) {
                *cell = (self.real(slot).draw(random) as f32).clamp(low, high);
            }
        }
    }
}

/// Replaces a categorical column's logits by the probabilities of the categories that are not ruled out.
fn category_shares(given: Option<&[f32]>, slots: &Range<usize>, logits: &mut [f32]) {
    for (logit, known) in logits.iter_mut().zip(given.map_or(&[][..], |given| &given[slots.clone()])) {
        *logit = if *known == 0.0 { f32::NEG_INFINITY } else { *logit };
    }
    softmax(logits);
}

fn clamp(given: Option<&[f32]>, row: &mut [f32]) {
    for (cell, &value) in row.iter_mut().zip(given.unwrap_or_default()) {
        *cell = if value.is_nan() { *cell } else { value };
    }
}
