//! A sum over every state of one layer: the hidden variables, or the columns with a lattice for any real ones.
//!
//! A forest alone has no hidden variables, and so is the sum over their one joint state.

use std::{ops::Range, sync::OnceLock};

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::{completions::Completions, forest_sum::ForestSum, lattice::Lattice};
use crate::{
    data::layout::support::{Support, is_free},
    engine::sampler::{chains::Chains, hamiltonian::Leapfrog, step_chains},
    model::{
        expert::capabilities::exact::Enumerable,
        field::{Clamps, Field, direct_draw::draw_sites, pair_graph::PairGraph},
        product::{Product, bank::Bank, tempered::TemperedProduct},
        settings::sampler::Sampler,
    },
    support::{
        dense::{row_slices, row_slices_mut},
        numeric::log_sum_exp,
        parallel::add_in_parallel,
        random::{Random, cumulative_shares, pick},
    },
};

/// States are handled this many at a time, as one batch.
const CHUNK: usize = 256;
/// A chunk this many nats below the whole sum adds nothing to an f32 gradient.
const NEGLIGIBLE: f64 = 25.0;
/// A draw from a lattice is even within its cell. These steps give it the density's shape there.
const SMOOTHING_STEPS: usize = 30;
/// A state that couples real slots counts as one for each of them, up to this many.
const DEAREST_STATE: usize = 64;

pub(crate) struct Enumeration<'a> {
    product: &'a Product,
    /// NaN in the slots that are summed over.
    given: Option<&'a [f32]>,
    layer: Layer<'a>,
    /// A faster way to the terms of a visible layer.
    completions: Option<Completions<'a>>,
    radices: Vec<usize>,
    /// The variables that are columns with some categories ruled out, and the categories that their digits stand for.
    restricted: Vec<(usize, Vec<usize>)>,
    states: usize,
    chunk_log_sums: OnceLock<Vec<f64>>,
    /// Cumulative, for drawing a chunk.
    chunk_shares: OnceLock<Vec<f64>>,
    /// Of a quadrature's log sum.
    pub(super) error: Option<f64>,
}

enum Layer<'a> {
    /// A lattice for the free real columns if there are any, then the free discrete ones by index. Hidden states are
    /// summed by the experts.
    Visible(Option<Lattice<'a>>, Vec<usize>),
    /// Every bank's hidden variables. The free columns are summed or integrated in closed form, or along a forest.
    Hidden,
}

/// The free discrete columns with their radices, and how many real ones are free.
fn free_columns(product: &Product, given: Option<&[f32]>) -> (Vec<usize>, Vec<usize>, usize) {
    let columns = product.layout().columns().iter().enumerate();
    let free = columns.filter(|(_, (_, slots))| given.is_none_or(|given| is_free(given, slots)));
    let reals = free.clone().filter(|(_, (support, _))| *support == Support::Real).count();
    let radix = |column: usize, all: usize| allowed_categories(product, given, column).map_or(all, |own| own.len());
    let (discrete, radices) =
        free.filter_map(|(column, (support, _))| Some((column, radix(column, support.states()?)))).unzip();
    (discrete, radices, reals)
}

/// Those of a free column, if some are ruled out.
fn allowed_categories(product: &Product, given: Option<&[f32]>, column: usize) -> Option<Vec<usize>> {
    let own = Some(&given?[product.layout().columns()[column].1.clone()]).filter(|own| own.contains(&0.0))?;
    Some((0..own.len()).filter(|&category| own[category].is_nan()).collect())
}

fn forest_of(product: &Product) -> Option<(&PairGraph, &[f32])> {
    product.direct()?.forest()
}

/// The work of summing along the product's forest, if it has one.
fn forest_work(product: &Product) -> f64 {
    forest_of(product).map_or(0.0, |(graph, _)| ForestSum::work(graph))
}

impl<'a> Enumeration<'a> {
    /// Lists the smaller layer. `None` if neither can be listed in `most_states` states.
    pub(crate) fn new(product: &'a Product, given: Option<&'a [f32]>, most_states: usize) -> Option<Self> {
        let (layout, (columns, radices, reals)) = (product.layout(), free_columns(product, given));

        let visible =
            Self::over(product, given, Layer::Visible(None, columns), radices, most_states).filter(|_| reals == 0);
        // A Gaussian that couples columns has no closed form in a box.
        let is_coupled = layout.whitening().is_some();
        let is_swept = product.direct().is_some() && forest_of(product).is_none();
        let banks = product.indirect_banks().map(|(bank, _)| Some(bank.expert.capabilities().enumerable?.radices()));
        let radices = banks.collect::<Option<Vec<_>>>().filter(|_| !(is_swept || is_coupled && layout.is_boxed()));
        let mut most_states = most_states / if is_coupled { reals.clamp(1, DEAREST_STATE) } else { 1 };
        if forest_of(product).is_some() {
            most_states = (most_states / (1 + (forest_work(product) / product.row_work()) as usize)).max(1);
        }
        let hidden =
            radices.and_then(|radices| Self::over(product, given, Layer::Hidden, radices.concat(), most_states));
        visible.into_iter().chain(hidden).min_by_key(|sum| sum.states)
    }

    /// Lists the free cells of a row through the banks' inputs, if they are discrete and that takes at most `work`.
    pub(crate) fn by_inputs(product: &'a Product, given: &'a [f32], work: f64) -> Option<Self> {
        let (columns, radices, 0) = free_columns(product, Some(given)) else { return None };
        let most_states = (work / Completions::work(product, columns.len())?) as usize;
        let sum = Self::over(product, Some(given), Layer::Visible(None, columns.clone()), radices, most_states)?;
        Some(Self { completions: Some(Completions::new(product, given, &columns)), ..sum })
    }

    pub(super) fn over_lattice(
        product: &'a Product,
        given: Option<&'a [f32]>,
        lattice: Lattice<'a>,
        most_states: usize,
    ) -> Option<Self> {
        let (columns, radices, reals) = free_columns(product, given);
        let radices = [vec![lattice.points; reals], radices].concat();
        Self::over(product, given, Layer::Visible(Some(lattice), columns), radices, most_states)
    }

    fn over(
        product: &'a Product,
        given: Option<&'a [f32]>,
        layer: Layer<'a>,
        radices: Vec<usize>,
        most_states: usize,
    ) -> Option<Self> {
        let states = radices.iter().try_fold(1usize, |states, &radix| states.checked_mul(radix))?;
        let columns = if let Layer::Visible(_, columns) = &layer { &columns[..] } else { &[] };
        let variables = (radices.len() - columns.len()..).zip(columns);
        let restricted =
            variables.filter_map(|(variable, &column)| Some((variable, allowed_categories(product, given, column)?)));
        let sum = Self {
            restricted: restricted.collect(),
            product,
            given,
            layer,
            completions: None,
            radices,
            states,
            chunk_log_sums: OnceLock::new(),
            chunk_shares: OnceLock::new(),
            error: None,
        };
        (states <= most_states).then_some(sum)
    }

    pub(super) fn states(&self) -> usize {
        self.states
    }

    pub(super) fn work(&self) -> f64 {
        let layout = self.product.layout();
        let is_coupled = matches!(self.layer, Layer::Hidden) && layout.whitening().is_some();
        let factoring = if is_coupled { (layout.real_slots().len() as f64).powi(3) + 2e4 } else { 0.0 };
        // As training sharpens a product, its lattice doubles about twice along each axis.
        let refining = if let Layer::Visible(Some(lattice), _) = &self.layer {
            4f64.powi(lattice.slots.len() as i32)
        } else {
            1.0
        };
        let along_forest = if matches!(self.layer, Layer::Hidden) { 4.0 * forest_work(self.product) } else { 0.0 };
        refining * self.states as f64 * (4.0 * self.product.row_work() + factoring + along_forest)
    }

    pub(crate) fn log_sum(&self) -> f64 {
        log_sum_exp(self.chunk_log_sums().iter().copied())
    }

    pub(super) fn add_sums(&self, weight: f32, sums: &mut [f32]) {
        let log_sum = self.log_sum();
        let term_weights = |log_terms: Vec<f64>| -> Vec<f32> {
            // The floor keeps products clear of slow subnormal numbers.
            let share = |log_share: f64| if log_share < -2.0 * NEGLIGIBLE { 0.0 } else { log_share.exp() as f32 };
            log_terms.into_iter().map(|log_term| weight * share(log_term - log_sum)).collect()
        };
        let chunks = self.chunk_log_sums().iter().enumerate();
        let heavy: Vec<usize> = chunks.filter(|(_, own)| log_sum - *own < NEGLIGIBLE).map(|(chunk, _)| chunk).collect();
        add_in_parallel(heavy.len(), sums, |index, sums| {
            let digits = self.digits(self.chunk(heavy[index]));
            if let Layer::Visible(lattice, columns) = &self.layer {
                let (rows, log_terms) = self.weighed_rows(lattice.as_ref(), columns, &digits);
                return self.product.add_sums(rows.view(), &term_weights(log_terms), sums);
            }
            let (field, log_terms) = self.fields(&digits);
            let weights = term_weights(log_terms);
            let mut moments = field.moments(self.product.layout(), self.given, &weights);
            if let Some((forest, (bank, ..))) = forest_of(self.product).zip(self.product.direct_banks().next()) {
                for ((linear, means), &weight) in
                    row_slices(&field.linear).zip(row_slices_mut(&mut moments.means)).zip(&weights)
                {
                    ForestSum::new(forest, linear, self.given).add_moments(
                        means,
                        weight,
                        &mut sums[bank.range.clone()],
                    );
                }
            }
            self.product.add_base_sums(moments.means.view(), Some(moments.squares.view()), &weights, sums);
            self.for_each_bank(&digits, |bank, enumerable, derived, states| {
                enumerable.add_state_gradient(derived, states, &moments, &weights, &mut sums[bank.range.clone()]);
            });
        });
    }

    /// The mean of each slot, if the states are those of discrete columns. It takes no gradient and no rows.
    pub(super) fn discrete_means(&self) -> Option<Vec<f32>> {
        let (Layer::Visible(None, columns), Some(given)) = (&self.layer, self.given) else { return None };
        let (layout, log_sum) = (self.product.layout(), self.log_sum());
        let mut means: Vec<f64> = given.iter().map(|&slot| if slot.is_nan() { 0.0 } else { slot.into() }).collect();
        for states in (0..self.chunk_log_sums().len()).map(|chunk| self.chunk(chunk)) {
            for (digits, log_term) in row_slices(&self.digits(states.clone())).zip(self.log_terms(states)) {
                let share = (log_term - log_sum).exp();
                for (&column, &digit) in columns.iter().zip(digits) {
                    let (support, slots) = &layout.columns()[column];
                    let (slot, value) = support.slot_of(digit);
                    means[slots.start + slot] += share * f64::from(value);
                }
            }
        }
        Some(means.into_iter().map(|mean| mean as f32).collect())
    }

    pub(crate) fn draw(&self, random: &mut [Random]) -> Array2<f32> {
        let chunk_shares = self.chunk_shares.get_or_init(|| cumulative_shares(self.chunk_log_sums()));
        let chunks: Vec<usize> = random.iter_mut().map(|random| pick(chunk_shares, random)).collect();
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

    fn draw_given_states(&self, digits: &Array2<usize>, random: &mut [Random]) -> Array2<f32> {
        let layout = self.product.layout();
        let Layer::Visible(lattice, columns) = &self.layer else {
            let mut rows = Array2::zeros((digits.nrows(), layout.slots()));
            let (field, given) = (self.field_and_constants(digits).0, Clamps::Shared(self.given));
            field.draw(layout, given, random, &mut rows);
            if let Some(direct) = self.product.direct() {
                draw_sites((direct, 1.0), &field.linear, &rows.clone(), given, random, &mut rows);
            }
            return rows;
        };
        let mut rows = self.discrete_rows(columns, digits);
        let Some(lattice) = lattice else { return rows };
        for ((row, digits), random) in row_slices_mut(&mut rows).zip(row_slices(digits)).zip(&mut *random) {
            lattice.place_within(digits, &[random.uniform(), random.uniform()], row);
        }
        let (tempered, given) =
            (TemperedProduct::untempered(self.product), self.given.map(|_| self.blank_rows(digits.nrows())));
        let mut chains = Chains { rows: &mut rows, given: given.as_ref(), random };
        (0..SMOOTHING_STEPS)
            .for_each(|_| _ = step_chains(Sampler::Metropolis, &tempered, Leapfrog::default(), &mut chains));
        rows
    }

    /// The digits of the states that lie within `depth` nats of the likeliest.
    pub(super) fn heavy_states(&self, depth: f64) -> Array2<usize> {
        let log_terms = self.log_terms(0..self.states);
        let floor = log_terms.iter().copied().fold(f64::NEG_INFINITY, f64::max) - depth;
        let heavy: Vec<usize> = (0..self.states).filter(|&state| log_terms[state] >= floor).collect();
        self.digits(heavy.into_iter())
    }

    fn chunk(&self, index: usize) -> Range<usize> {
        index * CHUNK..self.states.min((index + 1) * CHUNK)
    }

    fn chunk_log_sums(&self) -> &[f64] {
        self.chunk_log_sums.get_or_init(|| {
            let chunks = (0..self.states.div_ceil(CHUNK)).into_par_iter();
            chunks.map(|chunk| log_sum_exp(self.log_terms(self.chunk(chunk)).iter().copied())).collect()
        })
    }

    fn log_terms(&self, states: Range<usize>) -> Vec<f64> {
        let digits = self.digits(states);
        if let Some(completions) = &self.completions {
            return completions.log_f(&digits);
        }
        match &self.layer {
            Layer::Visible(lattice, columns) => self.weighed_rows(lattice.as_ref(), columns, &digits).1,
            Layer::Hidden => self.fields(&digits).1,
        }
    }

    /// Each state's value of each variable.
    fn digits(&self, states: impl ExactSizeIterator<Item = usize>) -> Array2<usize> {
        let mut digits = Array2::zeros((states.len(), self.radices.len()));
        for (mut rest, digits) in states.zip(row_slices_mut(&mut digits)) {
            for (digit, radix) in digits.iter_mut().zip(&self.radices) {
                (rest, *digit) = (rest / radix, rest % radix);
            }
            self.restricted.iter().for_each(|(variable, allowed)| digits[*variable] = allowed[digits[*variable]]);
        }
        digits
    }

    fn blank_rows(&self, count: usize) -> Array2<f32> {
        match self.given {
            Some(given) => ndarray::aview1(given).insert_axis(Axis(0)).select(Axis(0), &vec![0; count]),
            None => Array2::zeros((count, self.product.layout().slots())),
        }
    }

    fn discrete_rows(&self, columns: &[usize], digits: &Array2<usize>) -> Array2<f32> {
        let mut rows = self.blank_rows(digits.nrows());
        for (row, digits) in row_slices_mut(&mut rows).zip(row_slices(digits)) {
            for (&column, &digit) in columns.iter().zip(&digits[digits.len() - columns.len()..]) {
                let (support, slots) = &self.product.layout().columns()[column];
                support.write_state(digit, &mut row[slots.clone()]);
            }
        }
        rows
    }

    /// Each visible state's row, and the log of its term in the sum.
    fn weighed_rows(
        &self,
        lattice: Option<&Lattice<'_>>,
        columns: &[usize],
        digits: &Array2<usize>,
    ) -> (Array2<f32>, Vec<f64>) {
        let mut rows = self.discrete_rows(columns, digits);
        let mut log_terms = vec![lattice.map_or(0.0, Lattice::log_jacobian); digits.nrows()];
        if let Some(lattice) = lattice {
            for ((row, digits), log_term) in row_slices_mut(&mut rows).zip(row_slices(digits)).zip(&mut log_terms) {
                *log_term += lattice.place(&digits[..lattice.slots.len()], row);
            }
        }
        TemperedProduct::untempered(self.product).add_log_f(&rows, &mut log_terms);
        (rows, log_terms)
    }

    /// Each hidden state's field, and the log of its term in the sum.
    fn fields(&self, digits: &Array2<usize>) -> (Field, Vec<f64>) {
        let (field, mut log_terms) = self.field_and_constants(digits);
        field.add_log_normalizers(self.product.layout(), self.given, &mut log_terms);
        if let Some(forest) = forest_of(self.product) {
            for (log_term, linear) in log_terms.iter_mut().zip(row_slices(&field.linear)) {
                *log_term += ForestSum::new(forest, linear, self.given).log_gain;
            }
        }
        (field, log_terms)
    }

    /// Each hidden state's field, and the part of its term that no column changes.
    fn field_and_constants(&self, digits: &Array2<usize>) -> (Field, Vec<f64>) {
        let (mut field, mut log_terms) =
            (Field::repeat(self.product.base(), digits.nrows()), vec![0.0; digits.nrows()]);
        self.for_each_bank(digits, |_, enumerable, derived, states| {
            enumerable.add_states(derived, states, &mut field, &mut log_terms)
        });
        (field, log_terms)
    }

    fn for_each_bank(
        &self,
        digits: &Array2<usize>,
        mut visit: impl FnMut(&Bank, &dyn Enumerable, &[f32], ArrayView2<'_, usize>),
    ) {
        let mut start = 0;
        for (bank, derived) in self.product.indirect_banks() {
            let enumerable =
                bank.expert.capabilities().enumerable.expect("the hidden layer is chosen only if it is listable");
            let end = start + enumerable.radices().len();
            visit(bank, enumerable, derived, digits.slice(s![.., start..end]));
            start = end;
        }
    }
}
