//! The recursions of one hidden Markov model with many states, over many lines at once.
//!
//! Each distinct prefix of one length is a row of a matrix, so a transition is a dense product, and so are the counts of
//! transitions. Lines that begin alike share their forward messages, and their backward ones add up.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::{
    Kernels, MatrixView,
    elementary::ln,
    panels::{PANEL, Panels},
    prefix_tree::PrefixTree,
};

/// Enough rows to pay for a pass over the counts of transitions, even where most lines have ended.
const GROUP_LINES: usize = 256;
/// A group of long lines has fewer of them, so that it stores about this many numbers at most.
const GROUP_VALUES: usize = 1 << 24;
/// A line's backward message is scaled afresh this often, so that rounding errors do not build up along it.
const RESCALING_INTERVAL: usize = 8;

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

/// Some lines, and what the forward pass finds for each of their prefixes.
#[derive(Default)]
struct Filtered {
    tree: PrefixTree,
    /// The states, given the prefix.
    shares: Vec<f32>,
    /// One over the probability of its last symbol, given the others.
    factors: Vec<f32>,
}

/// Expected counts, in the form of the model's own vectors.
struct Counts {
    /// These and the moves are still to be multiplied by their probabilities.
    starts: Vec<f32>,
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
        self.for_each_group(lines, |places, Filtered { tree, factors, .. }| {
            let (mut earlier, mut logs) = (vec![0.0], Vec::new());
            for level in &tree.levels {
                for (prefix, &factor) in
                    tree.prefixes[level.prefixes.clone()].iter().zip(&factors[level.prefixes.clone()])
                {
                    let log = earlier[prefix.parent] - f64::from(ln(factor));
                    places[prefix.ending.clone()].iter().for_each(|&place| totals[place] += log);
                    logs.push(log);
                }
                std::mem::swap(&mut earlier, &mut logs);
                logs.clear();
            }
        });
    }

    /// The forward-backward pass: adds the weighted lines' expected starts, transitions and emissions to plain numbers.
    pub(crate) fn add_counts(&self, lines: &[Vec<u16>], weights: &[f32], [starts, moves, emissions]: [&mut [f32]; 3]) {
        let Self { states, symbols, width, .. } = *self;
        let zeros = |vectors: usize| vec![0.0; vectors * width];
        let mut counts = Counts { starts: zeros(1), moves: zeros(width), emissions: zeros(2 * symbols) };
        self.for_each_group(lines, |places, filtered| {
            self.smooth(filtered, &places.iter().map(|&place| weights[place]).collect::<Vec<_>>(), &mut counts);
        });
        for state in 0..states {
            starts[state] += counts.starts[state] * self.start[state];
            for (to, sum) in moves[state * states..][..states].iter_mut().enumerate() {
                *sum += counts.moves[state * width + to] * self.out_of.get(state, to);
            }
            for (code, vector) in counts.emissions.chunks_exact(width).enumerate() {
                emissions[state * symbols + code % symbols] += vector[state];
            }
        }
    }

    /// Runs the forward pass on one group of the lines after another. `visit` gets the places of the group's lines too.
    fn for_each_group(&self, lines: &[Vec<u16>], mut visit: impl FnMut(&[usize], &Filtered)) {
        let mut places: Vec<usize> = (0..lines.len()).filter(|&place| !lines[place].is_empty()).collect();
        places.sort_by_key(|&place| &lines[place]);
        let (mut rest, mut filtered) = (&places[..], Filtered::default());
        while !rest.is_empty() {
            let mut values = 0;
            let has_room = |&&place: &&usize| {
                values += lines[place].len() * self.width;
                values <= GROUP_VALUES
            };
            let (group, later) = rest.split_at(rest.iter().take(GROUP_LINES).take_while(has_room).count().max(1));
            filtered.tree.rebuild(&group.iter().map(|&place| &lines[place][..]).collect::<Vec<_>>());
            self.filter(&mut filtered);
            visit(group, &filtered);
            rest = later;
        }
    }

    fn filter(&self, Filtered { tree, shares, factors }: &mut Filtered) {
        let (width, mut predicted) = (self.width, self.start.clone());
        shares.resize(shares.len().max(tree.prefixes.len() * width), 0.0);
        factors.clear();
        for level in &tree.levels {
            let shares = &mut shares[level.prefixes.start * width..level.prefixes.end * width];
            let rows = shares.chunks_exact_mut(width).zip(&tree.prefixes[level.prefixes.clone()]);
            dispatch!(self.kernels.0, simd => for (shares, prefix) in rows {
                let (predicted, emissions) = (&predicted[prefix.parent * width..][..width], self.emissions(prefix.code));
                let factor = dot(simd, predicted, emissions).recip();
                multiply::<_, false>(simd, factor, predicted, emissions, shares);
                factors.push(factor);
            });
            predicted.resize(level.parents * width, 0.0);
            self.out_of.multiply(self.kernels, &shares[..predicted.len()], &mut predicted);
        }
    }

    /// The backward pass. A prefix's message is the weighted sum of those of its lines.
    fn smooth(&self, Filtered { tree, shares, factors }: &Filtered, weights: &[f32], counts: &mut Counts) {
        // For each prefix that has longer lines, their messages on arriving at each state of the next position.
        let (width, mut later, mut messages) = (self.width, Vec::new(), Vec::new());
        for (position, level) in tree.levels.iter().enumerate().rev() {
            let own = level.prefixes.clone();
            let shares = &shares[own.start * width..own.end * width];
            messages.resize(later.len(), 0.0);
            if !later.is_empty() {
                self.into.multiply(self.kernels, &later, &mut messages);
                self.kernels.add_product(self.rows(&shares[..later.len()]).t(), self.rows(&later), &mut counts.moves);
            }
            messages.resize(shares.len(), 0.0);
            later.clear();
            later.resize(position.checked_sub(1).map_or(1, |before| tree.levels[before].parents) * width, 0.0);
            let rows = shares.chunks_exact(width).zip(messages.chunks_exact_mut(width));
            let rows = rows.zip(&tree.prefixes[own.clone()]).zip(&factors[own]);
            dispatch!(self.kernels.0, simd => for (((shares, message), prefix), factor) in rows {
                let mut scale = 1.0;
                if !prefix.ending.is_empty() {
                    let weight: f32 = weights[prefix.ending.clone()].iter().sum();
                    message.iter_mut().for_each(|value| *value += weight);
                } else if position.is_multiple_of(RESCALING_INTERVAL) && prefix.longer.len() == 1 {
                    let sum = dot(simd, shares, message);
                    scale = if sum == 0.0 { 0.0 } else { weights[prefix.longer.start] / sum };
                }
                let emitted = &mut counts.emissions[usize::from(prefix.code) * width..][..width];
                multiply::<_, true>(simd, scale, shares, message, emitted);
                let parent = &mut later[prefix.parent * width..][..width];
                multiply::<_, true>(simd, scale * factor, self.emissions(prefix.code), message, parent);
            });
        }
        counts.starts.iter_mut().zip(later).for_each(|(count, message)| *count += message);
    }

    fn rows<'a>(&self, vectors: &'a [f32]) -> MatrixView<'a> {
        MatrixView::new(vectors, vectors.len() / self.width, self.width)
    }

    #[inline(always)]
    fn emissions(&self, code: u16) -> &[f32] {
        &self.emissions[usize::from(code) * self.width..][..self.width]
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sums = f32x16::splat(simd, 0.0);
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        sums = f32x16::load_array_ref(simd, a).mul_add(f32x16::load_array_ref(simd, b), sums);
    }
    let (low, high) = sums.split();
    let (low, high) = (low + high).split();
    let [a, b, c, d] = (low + high).to_array();
    (a + c) + (b + d)
}

/// Sets `out` to `scale * a * b`, or adds that to it.
#[inline(always)]
fn multiply<S: Simd, const ADD: bool>(simd: S, scale: f32, a: &[f32], b: &[f32], out: &mut [f32]) {
    for ((out, a), b) in out.as_chunks_mut().0.iter_mut().zip(a.as_chunks().0).zip(b.as_chunks().0) {
        let (a, b) = (f32x16::load_array_ref(simd, a), f32x16::load_array_ref(simd, b) * scale);
        (if ADD { a.mul_add(b, f32x16::load_array_ref(simd, out)) } else { a * b }).store_array(out);
    }
}
