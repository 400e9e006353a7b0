//! Exact sums, gradients and samples, by listing every state of the smaller layer.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use crate::{
    data::{lines, lines_mut},
    expert::listable::{Listable, Moments},
    field::{Field, Independent},
    numeric::{add_in_parallel, log_sum_exp},
    product::{Bank, Product},
    random::Random,
};

/// States are handled this many at a time, as one batch.
const CHUNK: usize = 256;

/// The sum of a product over all rows, or over all completions of one row.
pub(crate) struct Enumeration<'a> {
    product: &'a Product,
    base: Independent,
    /// NaN in the slots that are summed over.
    given: Option<&'a [f32]>,
    layer: Layer,
    radices: Vec<usize>,
    states: usize,
}

enum Layer {
    /// The free columns, by index. Hidden states are summed by the experts.
    Visible(Vec<usize>),
    /// Every bank's hidden variables. The free columns are summed or integrated in closed form.
    Hidden,
}

impl<'a> Enumeration<'a> {
    /// `None` if neither layer can be listed in `most_states` states.
    pub(crate) fn new(product: &'a Product, given: Option<&'a [f32]>, most_states: usize) -> Option<Self> {
        let columns = product.layout().columns();
        let is_free = |&column: &usize| given.is_none_or(|given| given[columns[column].1.start].is_nan());
        let free: Vec<usize> = (0..columns.len()).filter(is_free).collect();
        let visible: Option<Vec<usize>> = free.iter().map(|&column| columns[column].0.states()).collect();
        let hidden: Option<Vec<_>> = product.banks().map(|(bank, _)| Some(bank.expert.listable()?.radices())).collect();
        let layers = [(Layer::Visible(free), visible), (Layer::Hidden, hidden.map(|banks| banks.concat()))];
        let sized = layers.into_iter().filter_map(|(layer, radices)| {
            let radices = radices?;
            let states = radices.iter().try_fold(1usize, |states, &radix| states.checked_mul(radix))?;
            (states <= most_states).then_some((layer, radices, states))
        });
        let (layer, radices, states) = sized.min_by_key(|&(_, _, states)| states)?;
        Some(Self { product, base: product.base(), given, layer, radices, states })
    }

    pub(crate) fn states(&self) -> usize {
        self.states
    }

    /// The log of the sum: log Z, or the unnormalised log marginal of the given cells.
    pub(crate) fn log_sum(&self) -> f64 {
        log_sum_exp(self.chunk_log_sums())
    }

    /// Adds `weight` times the gradient of [`Self::log_sum`].
    pub(crate) fn add_gradient(&self, weight: f32, gradient: &mut [f32]) {
        let log_sum = self.log_sum();
        let weigh = |log_terms: Vec<f64>| -> Vec<f32> {
            log_terms.into_iter().map(|log_term| weight * (log_term - log_sum).exp() as f32).collect()
        };
        add_in_parallel(self.chunks(), gradient, |chunk, gradient| {
            let digits = self.digits(self.chunk(chunk));
            if let Layer::Visible(columns) = &self.layer {
                let rows = self.rows(columns, &digits);
                return self.product.add_gradient(rows.view(), &weigh(self.product.log_f(&rows)), gradient);
            }
            let (field, log_terms) = self.fields(&digits);
            let (mut means, mut squares) = (Array2::zeros(field.linear.dim()), Array2::zeros(field.linear.dim()));
            let outputs = lines_mut(&mut means).zip(lines_mut(&mut squares));
            for (distribution, (means, squares)) in field.rows(self.product.layout()).zip(outputs) {
                distribution.means(self.given, means);
                distribution.mean_squares(self.given, means, squares);
            }
            let (moments, weights) = (Moments { means: means.view(), squares: squares.view() }, weigh(log_terms));
            self.product.add_base_gradient(moments, &weights, gradient);
            self.for_each_bank(&digits, |bank, listable, parameters, states| {
                listable.add_state_gradient(parameters, states, moments, &weights, &mut gradient[bank.range.clone()]);
            });
        });
    }

    /// The mean of each slot, which is the gradient in the base's biases.
    pub(crate) fn means(&self) -> Vec<f32> {
        let mut gradient = vec![0.0; self.product.parameters.len()];
        self.add_gradient(1.0, &mut gradient);
        gradient[..self.product.layout().slots()].to_vec()
    }

    /// A source of exact samples, which pays for the sum once.
    pub(crate) fn sampler(&self) -> impl Fn(&mut [Random]) -> Array2<f32> {
        let chunk_shares = cumulative_shares(&self.chunk_log_sums());
        move |random| {
            let chunks: Vec<usize> = random.iter_mut().map(|random| pick(&chunk_shares, random)).collect();
            let mut order: Vec<usize> = (0..random.len()).collect();
            order.sort_by_key(|&row| chunks[row]);
            let mut states = vec![0; random.len()];
            for rows in order.chunk_by(|&a, &b| chunks[a] == chunks[b]) {
                let chunk = self.chunk(chunks[rows[0]]);
                let shares = cumulative_shares(&self.log_terms(chunk.clone()));
                rows.iter().for_each(|&row| states[row] = chunk.start + pick(&shares, &mut random[row]));
            }
            self.draw_given_states(&self.digits(states.into_iter()), random)
        }
    }

    fn draw_given_states(&self, digits: &Array2<usize>, random: &mut [Random]) -> Array2<f32> {
        if let Layer::Visible(columns) = &self.layer {
            return self.rows(columns, digits);
        }
        let (field, _) = self.fields(digits);
        let mut rows = Array2::zeros(field.linear.dim());
        for ((distribution, row), random) in field.rows(self.product.layout()).zip(lines_mut(&mut rows)).zip(random) {
            distribution.draw(self.given, random, row);
        }
        rows
    }

    fn chunks(&self) -> usize {
        self.states.div_ceil(CHUNK)
    }

    fn chunk(&self, index: usize) -> Range<usize> {
        index * CHUNK..self.states.min((index + 1) * CHUNK)
    }

    fn chunk_log_sums(&self) -> Vec<f64> {
        (0..self.chunks()).into_par_iter().map(|chunk| log_sum_exp(self.log_terms(self.chunk(chunk)))).collect()
    }

    fn log_terms(&self, states: Range<usize>) -> Vec<f64> {
        let digits = self.digits(states);
        match &self.layer {
            Layer::Visible(columns) => self.product.log_f(&self.rows(columns, &digits)),
            Layer::Hidden => self.fields(&digits).1,
        }
    }

    /// Each state's value of each variable.
    fn digits(&self, states: impl ExactSizeIterator<Item = usize>) -> Array2<usize> {
        let mut digits = Array2::zeros((states.len(), self.radices.len()));
        for (mut rest, digits) in states.zip(lines_mut(&mut digits)) {
            for (digit, radix) in digits.iter_mut().zip(&self.radices) {
                (rest, *digit) = (rest / radix, rest % radix);
            }
        }
        digits
    }

    fn rows(&self, columns: &[usize], digits: &Array2<usize>) -> Array2<f32> {
        let layout = self.product.layout();
        let mut rows = Array2::zeros((digits.nrows(), layout.slots()));
        if let Some(given) = self.given {
            lines_mut(&mut rows).for_each(|row| row.copy_from_slice(given));
        }
        for (row, digits) in lines_mut(&mut rows).zip(lines(digits)) {
            for (&column, &digit) in columns.iter().zip(digits) {
                let (support, slots) = &layout.columns()[column];
                support.write_state(digit, &mut row[slots.clone()]);
            }
        }
        rows
    }

    /// Each hidden state's field, and the log of its term in the sum.
    fn fields(&self, digits: &Array2<usize>) -> (Field, Vec<f64>) {
        let (mut field, mut log_terms) = (self.base.repeat(digits.nrows()), vec![0.0; digits.nrows()]);
        self.for_each_bank(digits, |_, listable, parameters, states| {
            listable.add_states(parameters, states, &mut field, &mut log_terms);
        });
        for (log_term, distribution) in log_terms.iter_mut().zip(field.rows(self.product.layout())) {
            *log_term += distribution.log_normalizer(self.given);
        }
        (field, log_terms)
    }

    fn for_each_bank(
        &self,
        digits: &Array2<usize>,
        mut visit: impl FnMut(&Bank, &dyn Listable, &[f32], ArrayView2<'_, usize>),
    ) {
        let mut start = 0;
        for (bank, parameters) in self.product.banks() {
            let listable = bank.expert.listable().expect("the hidden layer is chosen only if every bank is listable");
            let end = start + listable.radices().len();
            visit(bank, listable, parameters, digits.slice(s![.., start..end]));
            start = end;
        }
    }
}

/// Running totals of the probabilities that log weights give.
pub(crate) fn cumulative_shares(log_weights: &[f64]) -> Vec<f64> {
    let log_total = log_sum_exp(log_weights.iter().copied());
    let running = log_weights.iter().scan(0.0, |total, log_weight| {
        *total += (log_weight - log_total).exp();
        Some(*total)
    });
    running.collect()
}

/// An index drawn by the result of [`cumulative_shares`].
pub(crate) fn pick(cumulative: &[f64], random: &mut Random) -> usize {
    let point = random.uniform();
    cumulative.partition_point(|&total| total <= point).min(cumulative.len() - 1)
}
