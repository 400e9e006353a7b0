//! Distributions with independent columns, in natural parameters: the form of every product given its hidden states.

use std::{f64::consts::TAU, ops::Range};

use contradiv_kernels::Kernels;
use ndarray::{Array2, ArrayViewMut2};

use crate::{
    data::{Layout, Support, lines},
    numeric::{log_sum_exp_f32, softmax},
    poisson::{Poisson, log_factorial},
    random::Random,
};

/// For each chain, the distribution `exp(linear . v - precision . v^2 / 2)` from which its next row is drawn.
///
/// Both arrays have a row for each chain and a column for each slot. Only real slots have a precision.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub(crate) linear: Array2<f32>,
    pub(crate) precision: Array2<f32>,
}

impl Field {
    /// The linear terms, to add to.
    pub fn linear_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        self.linear.view_mut()
    }

    /// The precisions, to add to.
    pub fn precision_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        self.precision.view_mut()
    }

    pub(crate) fn rows<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = Factorial<'a>> {
        lines(&self.linear).zip(lines(&self.precision)).map(|(linear, precision)| Factorial {
            layout,
            linear,
            precision,
        })
    }
}

/// One such distribution, with parameters of its own.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Independent {
    pub(crate) linear: Vec<f32>,
    pub(crate) precision: Vec<f32>,
}

impl Independent {
    pub(crate) fn over<'a>(&'a self, layout: &'a Layout) -> Factorial<'a> {
        Factorial { layout, linear: &self.linear, precision: &self.precision }
    }

    /// `self^(1 - beta) * other^beta`.
    pub(crate) fn blend(&self, other: &Self, beta: f32) -> Self {
        let blend = |from: &[f32], to: &[f32]| from.iter().zip(to).map(|(a, b)| (1.0 - beta) * a + beta * b).collect();
        Self { linear: blend(&self.linear, &other.linear), precision: blend(&self.precision, &other.precision) }
    }

    /// A field in which each of `chains` chains has this distribution.
    pub(crate) fn repeat(&self, chains: usize) -> Field {
        let repeat = |values: &[f32]| {
            Array2::from_shape_vec((chains, values.len()), values.repeat(chains)).expect("the length fits the shape")
        };
        Field { linear: repeat(&self.linear), precision: repeat(&self.precision) }
    }
}

/// A view of one distribution. Where a method takes `given`, that is a row with NaN in its free slots: the others
/// are clamped, and sums run over the free ones only.
#[derive(Clone, Copy)]
pub(crate) struct Factorial<'a> {
    layout: &'a Layout,
    linear: &'a [f32],
    precision: &'a [f32],
}

impl Factorial<'_> {
    /// The unnormalised log density of a row's slots, leaving out any that are NaN.
    pub(crate) fn log_f(self, row: &[f32]) -> f64 {
        let term = |((&value, &linear), &precision): ((&f32, &f32), &f32)| {
            let value = if value.is_nan() { 0.0 } else { f64::from(value) };
            value * (f64::from(linear) - 0.5 * f64::from(precision) * value)
        };
        let counts = self.layout.count_slots().iter().map(|&slot| row[slot]).filter(|count| !count.is_nan());
        let log_factorials: f64 = counts.map(|count| log_factorial(count.into())).sum();
        row.iter().zip(self.linear).zip(self.precision).map(term).sum::<f64>() - log_factorials
    }

    pub(crate) fn log_normalizer(self, given: Option<&[f32]>) -> f64 {
        let parts = if given.is_some() { self.layout.columns() } else { self.layout.runs() };
        let free = parts.iter().filter(|(_, slots)| given.is_none_or(|given| given[slots.start].is_nan()));
        free.map(|part| self.log_normalizer_of(part)).sum::<f64>() + given.map_or(0.0, |given| self.log_f(given))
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
            Support::Real => {
                let (linear, precision) = (f64::from(self.linear[slots.start]), f64::from(self.precision[slots.start]));
                0.5 * (linear * linear / precision + (TAU / precision).ln())
            }
        }
    }

    pub(crate) fn means(self, given: Option<&[f32]>, means: &mut [f32]) {
        let kernels = Kernels::detect();
        means.copy_from_slice(self.linear);
        for (support, slots) in self.layout.runs() {
            match support {
                Support::Binary => kernels.sigmoid(&mut means[slots.clone()]),
                Support::Categorical(_) => softmax(&mut means[slots.clone()]),
                Support::Count(maximum) => {
                    means[slots.start] = Poisson::new(means[slots.start], *maximum).mean() as f32
                }
                Support::Real => means[slots.start] /= self.precision[slots.start],
            }
        }
        clamp(given, means);
    }

    /// The mean square of each real slot, from the result of [`Self::means`].
    pub(crate) fn mean_squares(self, given: Option<&[f32]>, means: &[f32], squares: &mut [f32]) {
        for &slot in self.layout.real_slots() {
            let is_free = given.is_none_or(|given| given[slot].is_nan());
            squares[slot] = means[slot] * means[slot] + if is_free { 1.0 / self.precision[slot] } else { 0.0 };
        }
    }

    pub(crate) fn draw(self, given: Option<&[f32]>, random: &mut Random, row: &mut [f32]) {
        row.copy_from_slice(self.linear);
        for (support, slots) in self.layout.runs() {
            let (precision, cells) = (self.precision[slots.start], &mut row[slots.clone()]);
            match support {
                Support::Binary => {
                    Kernels::detect().sigmoid(cells);
                    cells.iter_mut().for_each(|p| *p = f32::from(random.uniform() < f64::from(*p)));
                }
                Support::Categorical(_) => {
                    softmax(cells);
                    support.write_state(random.choose(cells), cells);
                }
                Support::Count(maximum) => cells[0] = Poisson::new(cells[0], *maximum).pick(random.uniform()) as f32,
                Support::Real => cells[0] = cells[0] / precision + random.normal() as f32 / precision.sqrt(),
            }
        }
        clamp(given, row);
    }
}

fn clamp(given: Option<&[f32]>, row: &mut [f32]) {
    for (cell, &value) in row.iter_mut().zip(given.unwrap_or_default()) {
        *cell = if value.is_nan() { *cell } else { value };
    }
}
