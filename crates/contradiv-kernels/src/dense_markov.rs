//! The recursions of one hidden Markov model with many states, over many lines at once.
//!
//! Each line is a row of a matrix, so a transition is a dense product, and so are the counts of transitions. Lines are
//! taken longest first, which makes those that reach a position the first rows.

use std::cmp::Reverse;

use fearless_simd::{dispatch, f32x8, prelude::*};

use crate::{
    Kernels, MatrixView,
    elementary::ln,
    panels::{PANEL, Panels},
};

/// Enough rows to pay for a pass over the counts of transitions, in whole tiles of the products.
const GROUP_LINES: usize = 96;
/// A group of long lines has fewer of them, so that it stores about this many numbers at most.
const GROUP_VALUES: usize = 1 << 24;

/// One model's probabilities. Each vector of states is padded with zeros to `width`.
#[derive(Clone, Debug)]
pub(crate) struct DenseHmm {
    kernels: Kernels,
    states: usize,
    symbols: usize,
    width: usize,
    start: Vec<f32>,
    /// The transitions, with a row for each state that is left.
    out_of: Panels,
    /// Their transpose.
    into: Panels,
    /// A vector for each code: the tempered symbols, and then the same untempered.
    emissions: Vec<f32>,
}

/// Lines that go through the recursions together, longest first, each with its place among all the lines.
struct Group<'a>(&'a [(usize, &'a [u16])]);

impl Group<'_> {
    fn longest(&self) -> usize {
        self.0[0].1.len()
    }

    fn symbols(&self) -> usize {
        self.0.iter().map(|(_, line)| line.len()).sum()
    }

    /// The lines that have this position.
    fn reaching(&self, position: usize) -> &[(usize, &[u16])] {
        &self.0[..self.0.partition_point(|(_, line)| line.len() > position)]
    }
}

/// What the forward pass finds for each symbol of a group, position after position.
#[derive(Default)]
struct Filtered {
    /// The states, given the line up to there.
    shares: Vec<f32>,
    /// The probability of the symbol, given those before it.
    totals: Vec<f32>,
}

/// Expected counts, in the form of the model's own vectors.
struct Counts {
    starts: Vec<f32>,
    /// Still to be multiplied by the transitions' probabilities.
    moves: Vec<f32>,
    emissions: Vec<f32>,
}

impl DenseHmm {
    /// From plain probabilities: `[states]`, `[states, states]`, and `[states, symbols]` both tempered and not.
    pub(crate) fn new(kernels: Kernels, start: &[f32], transitions: &[f32], emissions: [&[f32]; 2]) -> Self {
        let (states, symbols) = (start.len(), emissions[0].len() / start.len());
        let width = states.next_multiple_of(PANEL);
        let mut vectors = vec![0.0; 2 * symbols * width];
        for (code, vector) in vectors.chunks_exact_mut(width).enumerate() {
            let shares = emissions[code / symbols][code % symbols..].iter().step_by(symbols);
            vector.iter_mut().zip(shares).for_each(|(own, &share)| *own = share);
        }
        Self {
            kernels,
            states,
            symbols,
            width,
            start: [start, &vec![0.0; width - states]].concat(),
            out_of: Panels::new(states, |from, to| transitions[from * states + to]),
            into: Panels::new(states, |to, from| transitions[from * states + to]),
            emissions: vectors,
        }
    }

    /// Adds each line's log probability, which is the same to the bit whatever the other lines are.
    pub(crate) fn add_log_likelihoods(&self, lines: &[Vec<u16>], totals: &mut [f64]) {
        self.for_each_group(lines, |group, filtered| {
            let mut shares = filtered.totals.iter();
            for position in 0..group.longest() {
                for (&(place, _), &share) in group.reaching(position).iter().zip(&mut shares) {
                    totals[place] += f64::from(ln(share));
                }
            }
        });
    }

    /// The forward-backward pass: adds the weighted lines' expected starts, transitions and emissions to plain numbers.
    pub(crate) fn add_counts(&self, lines: &[Vec<u16>], weights: &[f32], [starts, moves, emissions]: [&mut [f32]; 3]) {
        let Self { states, symbols, width, .. } = *self;
        let zeros = |vectors: usize| vec![0.0; vectors * width];
        let mut counts = Counts { starts: zeros(1), moves: zeros(width), emissions: zeros(2 * symbols) };
        self.for_each_group(lines, |group, filtered| self.smooth(group, filtered, weights, &mut counts));
        for state in 0..states {
            starts[state] += counts.starts[state];
            for (to, sum) in moves[state * states..][..states].iter_mut().enumerate() {
                *sum += counts.moves[state * width + to] * self.out_of.get(state, to);
            }
            for (code, vector) in counts.emissions.chunks_exact(width).enumerate() {
                emissions[state * symbols + code % symbols] += vector[state];
            }
        }
    }

    /// Runs the forward pass on one group of the lines after another.
    fn for_each_group(&self, lines: &[Vec<u16>], mut visit: impl FnMut(&Group<'_>, &Filtered)) {
        let mut lines: Vec<_> = lines.iter().map(Vec::as_slice).enumerate().collect();
        lines.retain(|(_, line)| !line.is_empty());
        lines.sort_by_key(|(_, line)| Reverse(line.len()));
        let (mut rest, mut filtered) = (&lines[..], Filtered::default());
        while let Some((_, longest)) = rest.first() {
            let count = (GROUP_VALUES / (longest.len() * self.width)).clamp(1, GROUP_LINES.min(rest.len()));
            let group = Group(&rest[..count]);
            self.filter(&group, &mut filtered);
            visit(&group, &filtered);
            rest = &rest[count..];
        }
    }

    fn filter(&self, group: &Group<'_>, Filtered { shares, totals }: &mut Filtered) {
        let (width, mut earlier) = (self.width, 0);
        shares.resize(group.symbols() * width, 0.0);
        totals.clear();
        for position in 0..group.longest() {
            let (lines, first) = (group.reaching(position), totals.len() * width);
            let (before, predicted) = shares[..first + lines.len() * width].split_at_mut(first);
            if position == 0 {
                predicted.chunks_exact_mut(width).for_each(|own| own.copy_from_slice(&self.start));
            } else {
                self.out_of.multiply(self.kernels, &before[earlier..][..predicted.len()], predicted);
            }
            dispatch!(self.kernels.0, simd => for (own, (_, line)) in predicted.chunks_exact_mut(width).zip(lines) {
                totals.push(observe(simd, self.emissions(line[position]), own));
            });
            earlier = first;
        }
    }

    fn smooth(&self, group: &Group<'_>, filtered: &Filtered, weights: &[f32], counts: &mut Counts) {
        let (width, mut end) = (self.width, filtered.totals.len());
        // For each line that goes on, the message of the next position and all after it, on arriving at each state.
        // It carries the line's weight.
        let (mut later, mut messages) = (Vec::new(), Vec::new());
        for position in (0..group.longest()).rev() {
            let lines = group.reaching(position);
            let first = end - lines.len();
            let shares = &filtered.shares[first * width..end * width];
            messages.resize(later.len(), 0.0);
            if !later.is_empty() {
                self.into.multiply(self.kernels, &later, &mut messages);
                self.kernels.add_product(self.rows(&shares[..later.len()]).t(), self.rows(&later), &mut counts.moves);
            }
            messages.resize(shares.len(), 1.0);
            let rows = shares.chunks_exact(width).zip(messages.chunks_exact_mut(width));
            let rows = rows.zip(lines).zip(&filtered.totals[first..]);
            dispatch!(self.kernels.0, simd => for (((shares, message), &(place, line)), total) in rows {
                // Scaling afresh at each position keeps rounding errors from building up along a line.
                let (sum, code) = (dot(simd, shares, message), line[position]);
                let scale = if sum == 0.0 { 0.0 } else { weights[place] / sum };
                add_products(simd, scale, shares, message, &mut counts.emissions[usize::from(code) * width..][..width]);
                if position == 0 {
                    add_products(simd, scale, shares, message, &mut counts.starts);
                }
                multiply(simd, scale / total, self.emissions(code), message);
            });
            std::mem::swap(&mut later, &mut messages);
            end = first;
        }
    }

    fn rows<'a>(&self, vectors: &'a [f32]) -> MatrixView<'a> {
        MatrixView::new(vectors, vectors.len() / self.width, self.width)
    }

    #[inline(always)]
    fn emissions(&self, code: u16) -> &[f32] {
        &self.emissions[usize::from(code) * self.width..][..self.width]
    }
}

/// Turns predicted states into those given one more symbol, and returns its probability.
#[inline(always)]
fn observe<S: Simd>(simd: S, emissions: &[f32], shares: &mut [f32]) -> f32 {
    let total = dot(simd, emissions, shares);
    multiply(simd, total.recip(), emissions, shares);
    total
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sums = f32x8::splat(simd, 0.0);
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        sums = f32x8::load_array_ref(simd, a).mul_add(f32x8::load_array_ref(simd, b), sums);
    }
    let (low, high) = sums.split();
    let [a, b, c, d] = (low + high).to_array();
    (a + c) + (b + d)
}

/// Multiplies `values` by `scale * factors`.
#[inline(always)]
fn multiply<S: Simd>(simd: S, scale: f32, factors: &[f32], values: &mut [f32]) {
    for (values, factors) in values.as_chunks_mut().0.iter_mut().zip(factors.as_chunks().0) {
        (f32x8::load_array_ref(simd, factors) * scale * f32x8::load_array_ref(simd, values)).store_array(values);
    }
}

/// Adds `scale * a * b` to `sums`.
#[inline(always)]
fn add_products<S: Simd>(simd: S, scale: f32, a: &[f32], b: &[f32], sums: &mut [f32]) {
    for ((sums, a), b) in sums.as_chunks_mut().0.iter_mut().zip(a.as_chunks().0).zip(b.as_chunks().0) {
        let scaled = f32x8::load_array_ref(simd, b) * scale;
        scaled.mul_add(f32x8::load_array_ref(simd, a), f32x8::load_array_ref(simd, sums)).store_array(sums);
    }
}
