//! The recursions of many hidden Markov models at once, scaled at every step so that no line is too long.
//!
//! A vector holds state `s` of expert `m` at `s * experts + m`. Stored twice in a row, it has every rotation of the
//! states as a plain slice. A transition is then a sum over the rotations, and fills the lanes whether there are many
//! experts or many states. Where there are many lines too, experts with many states go to [`DenseHmm`].

use fearless_simd::{dispatch, f32x8, prelude::*, u32x8};

use crate::{
    Kernels,
    dense_markov::DenseHmm,
    elementary::{exp, ln, sum},
};

const LANES: usize = 8;
/// Symbols whose probabilities are worked out together, in three registers.
const RUN: usize = 3 * LANES;
/// From this many states an expert fills vectors by itself, and its transitions outweigh the rest of the work.
const MANY_STATES: usize = 16;
/// Vectors that are summed over the rotations together, in registers.
const BLOCK: usize = 4;

/// The sizes of a bank of hidden Markov models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HmmShape {
    /// How many models there are.
    pub experts: usize,
    /// The states of each.
    pub states: usize,
    /// The symbols that they emit.
    pub symbols: usize,
}

impl HmmShape {
    /// The three parts of a bank's plain numbers: `[experts, states]` for the start, `[experts, states, states]` for
    /// the transitions, and `[experts, states, symbols]` for the emissions.
    pub fn lengths(self) -> [usize; 3] {
        [1, self.states, self.symbols].map(|last| self.units().saturating_mul(last))
    }

    fn units(self) -> usize {
        self.experts.saturating_mul(self.states)
    }

    fn width(self) -> usize {
        self.units().next_multiple_of(LANES)
    }

    /// Each state's place in a vector, its place among the plain numbers, and the state itself.
    fn places(self) -> impl Iterator<Item = [usize; 3]> {
        let place =
            move |plain: usize| [plain % self.states * self.experts + plain / self.states, plain, plain % self.states];
        (0..self.units()).map(place)
    }
}

/// A bank's probabilities, as the recursions want them.
///
/// In a line, a code below the number of symbols has its emissions raised to the power beta. Adding that number to a
/// code gives the same symbol untempered.
#[derive(Clone, Debug)]
pub struct Hmms {
    kernels: Kernels,
    shape: HmmShape,
    start: Vec<f32>,
    /// For each rotation `d`, a vector of the transitions from state `s + d` into `s`.
    into: Vec<f32>,
    /// And of those out of `s` to `s + d`.
    out_of: Vec<f32>,
    /// A vector for each code.
    emissions: Vec<f32>,
    /// The tempered ones again: for each run of symbols, each state's in plain order.
    runs: Vec<[f32; RUN]>,
    /// Each expert by itself, if they have many states.
    dense: Vec<DenseHmm>,
}

/// The memory of the recursions, which one line after another can use.
#[derive(Debug, Default)]
pub struct Trellis {
    /// A vector for each position.
    stored: Vec<f32>,
    /// The message that is being passed.
    message: Vec<f32>,
    scaled: Scaled,
}

/// The product of two vectors, scaled to sum to 1 for each expert.
#[derive(Debug, Default)]
struct Scaled {
    doubled: Vec<f32>,
    /// Each expert's sum before scaling.
    totals: Vec<f32>,
    /// One over that, in each state's place.
    factors: Vec<f32>,
    product: Vec<f32>,
}

/// Expected numbers of starts, transitions and emissions, as vectors.
#[derive(Debug)]
struct Counts {
    starts: Vec<f32>,
    /// Still to be multiplied by the transitions' probabilities.
    moves: Vec<f32>,
    emissions: Vec<f32>,
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &values[at..at + LANES])
}

#[inline(always)]
fn vectors<S: Simd>(simd: S, values: &[f32]) -> impl Iterator<Item = f32x8<S>> {
    values.as_chunks().0.iter().map(
        #[inline(always)]
        move |lanes| f32x8::load_array_ref(simd, lanes),
    )
}

/// Sets `out` to `a * b`, or adds that to it.
#[inline(always)]
fn multiply<S: Simd, const ADD: bool>(simd: S, a: &[f32], b: &[f32], out: &mut [f32]) {
    for ((out, a), b) in out.as_chunks_mut().0.iter_mut().zip(vectors(simd, a)).zip(vectors(simd, b)) {
        (if ADD { a.mul_add(b, f32x8::load_array_ref(simd, out)) } else { a * b }).store_array(out);
    }
}

impl Scaled {
    #[inline(always)]
    fn set<S: Simd>(&mut self, simd: S, shape: HmmShape, a: &[f32], b: &[f32]) {
        let width = shape.width();
        multiply::<S, false>(simd, a, b, &mut self.product[..width]);
        if shape.states >= MANY_STATES && LANES.is_multiple_of(shape.experts) {
            self.total_by_vector(simd, shape);
        } else {
            self.total_by_state(simd, shape);
        }
        multiply::<S, false>(simd, &self.product, &self.factors, &mut self.doubled[..width]);
        multiply::<S, false>(simd, &self.product, &self.factors, &mut self.doubled[shape.units()..][..width]);
    }

    /// Sets the totals and their factors.
    #[inline(always)]
    fn total_by_state<S: Simd>(&mut self, simd: S, shape: HmmShape) {
        let experts = shape.experts;
        // Lanes past the last expert spill into the next state's place, so the last chunk must be written first.
        for first in (0..experts.div_ceil(LANES)).rev().map(|chunk| chunk * LANES) {
            let mut total = f32x8::splat(simd, f32::MIN_POSITIVE);
            for state in 0..shape.states {
                total += load(simd, &self.product, state * experts + first);
            }
            total.store_slice(&mut self.totals[first..first + LANES]);
            let factor = f32x8::splat(simd, 1.0) / total;
            for state in 0..shape.states {
                factor.store_slice(&mut self.factors[state * experts + first..][..LANES]);
            }
        }
    }

    /// The same in fewer steps, where each lane belongs to one expert in every vector.
    #[inline(always)]
    fn total_by_vector<S: Simd>(&mut self, simd: S, shape: HmmShape) {
        let (mut total, mut span) = (f32x8::splat(simd, f32::MIN_POSITIVE), LANES);
        for vector in vectors(simd, &self.product[..shape.width()]) {
            total += vector;
        }
        while span > shape.experts {
            span /= 2;
            let lanes = total.to_array();
            total += f32x8::load_array(simd, std::array::from_fn(|lane| lanes[(lane ^ span) % LANES]));
        }
        total.store_slice(&mut self.totals[..LANES]);
        let factor = f32x8::splat(simd, 1.0) / total;
        for factors in self.factors[..shape.width()].as_chunks_mut().0 {
            factor.store_array(factors);
        }
    }

    /// One transition, forwards or backwards by the choice of `rotations`.
    #[inline(always)]
    fn pass<S: Simd>(&self, simd: S, shape: HmmShape, rotations: &[f32], message: &mut [f32]) {
        if shape.states >= MANY_STATES {
            return self.pass_in_registers(simd, shape, rotations, message);
        }
        multiply::<S, false>(simd, rotations, &self.doubled, message);
        for (turn, rotation) in rotations.chunks_exact(shape.width()).enumerate().skip(1) {
            multiply::<S, true>(simd, rotation, &self.doubled[turn * shape.experts..], message);
        }
    }

    /// The same sums, for rotations so many that storing each partial one would be most of the work.
    #[inline(always)]
    fn pass_in_registers<S: Simd>(&self, simd: S, shape: HmmShape, rotations: &[f32], message: &mut [f32]) {
        let (blocks, rest) = message.as_chunks_mut::<LANES>().0.as_chunks_mut::<BLOCK>();
        for (index, block) in blocks.iter_mut().enumerate() {
            self.sum_rotations(simd, shape, rotations, index * BLOCK * LANES, block);
        }
        let first = blocks.len() * BLOCK * LANES;
        if let Some(block) = rest.first_chunk_mut::<3>() {
            self.sum_rotations(simd, shape, rotations, first, block);
        } else if let Some(block) = rest.first_chunk_mut::<2>() {
            self.sum_rotations(simd, shape, rotations, first, block);
        } else if let Some(block) = rest.first_chunk_mut::<1>() {
            self.sum_rotations(simd, shape, rotations, first, block);
        }
    }

    /// The vectors of a message from the place `first` on.
    #[inline(always)]
    fn sum_rotations<S: Simd, const N: usize>(
        &self,
        simd: S,
        shape: HmmShape,
        rotations: &[f32],
        first: usize,
        block: &mut [[f32; LANES]; N],
    ) {
        let mut sums = [f32x8::splat(simd, 0.0); N];
        for (turn, rotation) in rotations.chunks_exact(shape.width()).enumerate() {
            let rotation = &rotation[first..][..N * LANES];
            let shares = &self.doubled[first + turn * shape.experts..][..N * LANES];
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, rotation, index * LANES).mul_add(load(simd, shares, index * LANES), *sum);
            }
        }
        for (sum, lanes) in sums.into_iter().zip(block) {
            sum.store_array(lanes);
        }
    }
}

impl Trellis {
    fn fit(&mut self, shape: HmmShape, stored: usize) {
        let (width, Scaled { doubled, totals, factors, product }) = (shape.width(), &mut self.scaled);
        self.stored.resize(stored * width, 0.0);
        self.message.resize(width, 0.0);
        for vector in [doubled, totals, factors, product] {
            vector.clear();
            vector.resize(2 * width + LANES, 0.0);
        }
    }
}

impl Hmms {
    /// From the logs of the plain probabilities, which must lie above about -30.
    pub fn new(kernels: Kernels, shape: HmmShape, logs: &[f32], beta: f32) -> Self {
        let (HmmShape { states, symbols, .. }, width) = (shape, shape.width());
        let powers = |logs: &[f32], beta: f32| -> Vec<f32> {
            kernels.vectorize(
                #[inline(always)]
                || logs.iter().map(|log| exp(beta * log)).collect(),
            )
        };
        let (all, first_emission) = (powers(logs, 1.0), logs.len() - shape.lengths()[2]);
        let (transitions, tempered) = (&all[shape.units()..], powers(&logs[first_emission..], beta));
        let [mut start, mut into, mut out_of, mut emissions] =
            [1, states, states, 2 * symbols].map(|vectors| vec![0.0; vectors * width]);
        let mut runs = vec![[1.0; RUN]; symbols.div_ceil(RUN) * shape.units()];
        for [place, plain, state] in shape.places() {
            start[place] = all[plain];
            for turn in 0..states {
                let other = (state + turn) % states;
                into[turn * width + place] = transitions[(plain - state + other) * states + state];
                out_of[turn * width + place] = transitions[plain * states + other];
            }
            let [tempered, full] = [&tempered, &all[first_emission..]].map(|all| &all[plain * symbols..][..symbols]);
            (0..).zip(tempered.iter().chain(full)).for_each(|(code, &share)| emissions[code * width + place] = share);
            for (run, shares) in tempered.chunks(RUN).enumerate() {
                runs[run * shape.units() + plain][..shares.len()].copy_from_slice(shares);
            }
        }
        let expert = |expert: usize| {
            let own = |last: usize| expert * states * last..(expert + 1) * states * last;
            let emissions = [&tempered[own(symbols)], &all[first_emission..][own(symbols)]];
            DenseHmm::new(kernels, &all[own(1)], &transitions[own(states)], emissions)
        };
        let dense = if states >= MANY_STATES { (0..shape.experts).map(expert).collect() } else { Vec::new() };
        Self { kernels, shape, start, into, out_of, emissions, runs, dense }
    }

    #[inline(always)]
    fn emissions(&self, code: u16) -> &[f32] {
        &self.emissions[usize::from(code) * self.shape.width()..][..self.shape.width()]
    }

    /// Takes in a symbol, and predicts the next position's states.
    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, code: u16, trellis: &mut Trellis) {
        trellis.scaled.set(simd, self.shape, &trellis.message, self.emissions(code));
        trellis.scaled.pass(simd, self.shape, &self.into, &mut trellis.message);
    }

    /// Takes in a symbol from the other side.
    #[inline(always)]
    fn observe_backwards<S: Simd>(&self, simd: S, code: u16, message: &mut [f32], scaled: &mut Scaled) {
        scaled.set(simd, self.shape, message, self.emissions(code));
        scaled.pass(simd, self.shape, &self.out_of, message);
    }

    /// The sum of the experts' log probabilities of a line.
    pub fn log_likelihood(&self, line: &[u16], trellis: &mut Trellis) -> f64 {
        trellis.fit(self.shape, 0);
        trellis.message.copy_from_slice(&self.start);
        let mut total = 0.0;
        dispatch!(self.kernels.0, simd => for &code in line {
            self.observe(simd, code, trellis);
            let totals = &mut trellis.scaled.totals[..self.shape.experts.next_multiple_of(LANES)];
            totals.as_chunks_mut::<LANES>().0.iter_mut().flatten().for_each(|total| *total = ln(*total));
            total += sum(&totals[..self.shape.experts]);
        });
        total
    }

    /// The same for each of many lines.
    pub fn log_likelihoods(&self, lines: &[Vec<u16>], trellis: &mut Trellis) -> Vec<f64> {
        if self.dense.is_empty() {
            return lines.iter().map(|line| self.log_likelihood(line, trellis)).collect();
        }
        let mut totals = vec![0.0; lines.len()];
        self.dense.iter().for_each(|expert| expert.add_log_likelihoods(lines, &mut totals));
        totals
    }

    /// Stores each position's states given the symbols up to it.
    fn filter(&self, line: &[u16], trellis: &mut Trellis) {
        let width = self.shape.width();
        trellis.fit(self.shape, line.len());
        trellis.message.copy_from_slice(&self.start);
        dispatch!(self.kernels.0, simd => for (position, &code) in line.iter().enumerate() {
            self.observe(simd, code, trellis);
            let Scaled { product, factors, .. } = &trellis.scaled;
            multiply::<_, false>(simd, product, factors, &mut trellis.stored[position * width..][..width]);
        });
    }

    /// Adds the weighted lines' expected counts to plain numbers.
    pub fn add_counts(&self, lines: &[Vec<u16>], weights: &[f32], trellis: &mut Trellis, sums: &mut [f32]) {
        if self.dense.is_empty() {
            let mut counts = self.counts();
            lines.iter().zip(weights).for_each(|(line, &weight)| self.add_line(line, weight, trellis, &mut counts));
            return self.add_plain(&counts, sums);
        }
        let (starts, rest) = sums.split_at_mut(self.shape.units());
        let (moves, emissions) = rest.split_at_mut(self.shape.lengths()[1]);
        let HmmShape { states, symbols, .. } = self.shape;
        let parts = starts.chunks_mut(states).zip(moves.chunks_mut(states * states));
        for ((expert, (starts, moves)), emissions) in
            self.dense.iter().zip(parts).zip(emissions.chunks_mut(states * symbols))
        {
            expert.add_counts(lines, weights, [starts, moves, emissions]);
        }
    }

    /// Counts that are all zero.
    fn counts(&self) -> Counts {
        let [starts, moves, emissions] =
            [1, self.shape.states, self.shape.symbols].map(|vectors| vec![0.0; vectors * self.shape.width()]);
        Counts { starts, moves, emissions }
    }

    /// The forward-backward pass: adds `weight` times a line's expected counts.
    fn add_line(&self, line: &[u16], weight: f32, trellis: &mut Trellis, counts: &mut Counts) {
        self.filter(line, trellis);
        let (shape, width, Trellis { stored, message, scaled }) = (self.shape, self.shape.width(), trellis);
        let (mut later, mut shares) = (vec![0.0; scaled.doubled.len()], vec![0.0; width]);
        message.fill(1.0);
        dispatch!(self.kernels.0, simd => for (position, filtered) in stored.chunks_exact(width).enumerate().rev() {
            scaled.set(simd, shape, filtered, message);
            for ((share, filtered), factor) in shares.iter_mut().zip(filtered).zip(&scaled.factors) {
                *share = weight * filtered * factor;
            }
            let symbol = usize::from(line[position]) % shape.symbols;
            multiply::<_, true>(simd, &shares, message, &mut counts.emissions[symbol * width..][..width]);
            if position == 0 {
                multiply::<_, true>(simd, &shares, message, &mut counts.starts);
            }
            // `later` is still zero at the last position, which has no transition out of it.
            for (turn, moves) in counts.moves.chunks_exact_mut(width).enumerate() {
                multiply::<_, true>(simd, &shares, &later[turn * shape.experts..], moves);
            }
            self.observe_backwards(simd, line[position], message, scaled);
            std::mem::swap(&mut later, &mut scaled.doubled);
        });
    }

    /// Adds the counts to plain numbers.
    fn add_plain(&self, counts: &Counts, sums: &mut [f32]) {
        let (HmmShape { states, symbols, .. }, width) = (self.shape, self.shape.width());
        let (starts, rest) = sums.split_at_mut(self.shape.units());
        let (moves, emissions) = rest.split_at_mut(self.shape.lengths()[1]);
        for [place, plain, state] in self.shape.places() {
            starts[plain] += counts.starts[place];
            for (turn, at) in (0..states).map(|turn| (turn, turn * width + place)) {
                moves[plain * states + (state + turn) % states] += counts.moves[at] * self.out_of[at];
            }
            let own = counts.emissions[place..].iter().step_by(width);
            emissions[plain * symbols..].iter_mut().zip(own).for_each(|(sum, count)| *sum += count);
        }
    }

    /// Draws each expert's path by backward sampling. `visit` gets each position with the plain place of its state.
    pub fn draw_paths(
        &self,
        line: &[u16],
        trellis: &mut Trellis,
        mut uniform: impl FnMut() -> f32,
        mut visit: impl FnMut(usize, usize),
    ) {
        self.filter(line, trellis);
        let (HmmShape { experts, states, .. }, width) = (self.shape, self.shape.width());
        let mut running = vec![0.0; states];
        for expert in 0..experts {
            let mut next = None;
            for (position, filtered) in trellis.stored.chunks_exact(width).enumerate().rev() {
                let mut total = 0.0;
                for (state, running) in running.iter_mut().enumerate() {
                    let place = state * experts + expert;
                    let turn = |next: usize| if next < state { next + states - state } else { next - state };
                    total += filtered[place] * next.map_or(1.0, |next| self.out_of[turn(next) * width + place]);
                    *running = total;
                }
                let point = uniform() * total;
                let state = running.iter().filter(|&&running| running < point).count();
                visit(position, expert * states + state);
                next = Some(state);
            }
        }
    }

    /// Starts a walk along a line, whose symbols may change on the way: stores what lies after each position.
    pub fn begin_walk(&self, line: &[u16], trellis: &mut Trellis) {
        trellis.fit(self.shape, line.len());
        let Trellis { stored, message, scaled } = trellis;
        message.fill(1.0);
        dispatch!(self.kernels.0, simd => for (after, &code) in stored.chunks_exact_mut(message.len()).zip(line).rev() {
            after.copy_from_slice(message);
            self.observe_backwards(simd, code, message, scaled);
        });
        message.copy_from_slice(&self.start);
    }

    /// Moves the walk past its position, which holds this code.
    pub fn advance(&self, code: u16, trellis: &mut Trellis) {
        dispatch!(self.kernels.0, simd => self.observe(simd, code, trellis));
    }

    /// At the walk's position, adds to each symbol's logit every expert's log probability of it given both sides.
    pub fn add_logits(&self, position: usize, trellis: &mut Trellis, logits: &mut [f32]) {
        let (shape, width, Trellis { stored, message, scaled }) = (self.shape, self.shape.width(), trellis);
        dispatch!(self.kernels.0, simd => {
            scaled.set(simd, shape, message, &stored[position * width..][..width]);
            for (run, logits) in self.runs.chunks_exact(shape.units()).zip(logits.chunks_mut(RUN)) {
                add_run_logits(simd, shape, run, &scaled.doubled, logits);
            }
        });
    }
}

/// The product over the experts would underflow, so its exponents are kept apart, and one logarithm serves them all.
#[inline(always)]
fn add_run_logits<S: Simd>(simd: S, shape: HmmShape, run: &[[f32; RUN]], shares: &[f32], logits: &mut [f32]) {
    let (mut mantissas, mut exponents) = ([f32x8::splat(simd, 1.0); 3], [u32x8::splat(simd, 0); 3]);
    for (expert, states) in run.chunks_exact(shape.states).enumerate() {
        let mut sums = [f32x8::splat(simd, 0.0); 3];
        for (state, emissions) in states.iter().enumerate() {
            let share = shares[state * shape.experts + expert];
            for (sum, emissions) in sums.iter_mut().zip(vectors(simd, emissions)) {
                *sum = emissions.mul_add(share, *sum);
            }
        }
        for part in 0..3 {
            let bits: u32x8<S> = (mantissas[part] * sums[part]).bitcast();
            exponents[part] += bits >> 23;
            mantissas[part] = ((bits & 0x007f_ffff) | 1f32.to_bits()).bitcast();
        }
    }
    let mut logs = [[0.0; LANES]; 3];
    for part in 0..3 {
        let (mantissas, exponents) = (mantissas[part].to_array(), exponents[part].to_array());
        for lane in 0..LANES {
            let exponent = exponents[lane] as i32 - 127 * shape.experts as i32;
            logs[part][lane] = ln(mantissas[lane]) + exponent as f32 * std::f32::consts::LN_2;
        }
    }
    logits.iter_mut().zip(logs.as_flattened()).for_each(|(logit, log)| *logit += log);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Key, blocks::tests::random_values};

    /// A line's log probability, with its expected counts added to `sums`, by unscaled recursions in `f64`.
    fn scalar(shape: HmmShape, logs: &[f32], beta: f32, line: &[u16], weight: f32, sums: &mut [f64]) -> f64 {
        let (HmmShape { states, symbols, .. }, [starts, moves, _]) = (shape, shape.lengths());
        let share = |place: usize| f64::from(logs[place]).exp();
        let mut log_likelihood = 0.0;
        for first in (0..starts).step_by(states) {
            let transition = |from: usize, to: usize| starts + (first + from) * states + to;
            let emission =
                |state: usize, code: u16| starts + moves + (first + state) * symbols + code as usize % symbols;
            let emit = |state: usize, code: u16| {
                share(emission(state, code)).powf(if usize::from(code) < symbols { beta.into() } else { 1.0 })
            };
            let [mut before, mut after] = [0; 2].map(|_| vec![vec![1.0; states]; line.len()]);
            for (position, state) in (0..line.len()).flat_map(|position| (0..states).map(move |s| (position, s))) {
                let arrive = |from: usize| before[position - 1][from] * share(transition(from, state));
                let predicted = if position == 0 { share(first + state) } else { (0..states).map(arrive).sum() };
                before[position][state] = predicted * emit(state, line[position]);
            }
            let total: f64 = before[line.len() - 1].iter().sum();
            for (position, state) in (0..line.len()).rev().flat_map(|position| (0..states).map(move |s| (position, s)))
            {
                let scale = f64::from(weight) * before[position][state] / total;
                if let Some(&next) = line.get(position + 1) {
                    let leave = |to: usize| share(transition(state, to)) * emit(to, next) * after[position + 1][to];
                    (0..states).for_each(|to| sums[transition(state, to)] += scale * leave(to));
                    after[position][state] = (0..states).map(leave).sum();
                }
                sums[emission(state, line[position])] += scale * after[position][state];
                sums[first + state] += if position == 0 { scale * after[0][state] } else { 0.0 };
            }
            log_likelihood += total.ln();
        }
        log_likelihood
    }

    #[test]
    fn recursions_equal_scalar_ones_for_few_states_and_for_many() {
        let code = |line: u64, position: u64| {
            (Key::new(if position < 3 { line % 9 } else { line }).at(position).bits() % 10) as u16
        };
        let lines: Vec<Vec<u16>> =
            (0..300).map(|line| (0..=line * 7 % 12).map(|at| code(line, at)).collect()).collect();
        let weights: Vec<f32> = (0..lines.len()).map(|line| (line % 4) as f32 - 1.0).collect();
        for (experts, states) in [(3, 4), (1, MANY_STATES), (1, 21), (2, 19), (3, 17), (1, 78)] {
            let shape = HmmShape { experts, states, symbols: 5 };
            let values = random_values(Key::new(0), shape.lengths().iter().sum());
            let logs: Vec<f32> = values.iter().map(|value| value - 3.0).collect();
            let mut expected_sums = vec![0.0; logs.len()];
            let of_line = |(line, &weight): (&Vec<u16>, _)| scalar(shape, &logs, 0.6, line, weight, &mut expected_sums);
            let expected: Vec<f64> = lines.iter().zip(&weights).map(of_line).collect();
            for kernels in Kernels::all() {
                let (hmms, trellis) = (Hmms::new(kernels, shape, &logs, 0.6), &mut Trellis::default());
                for ((line, found), expected) in lines.iter().zip(hmms.log_likelihoods(&lines, trellis)).zip(&expected)
                {
                    assert!((found - expected).abs() < 1e-4, "{shape:?}");
                    assert!((hmms.log_likelihood(line, trellis) - expected).abs() < 1e-4, "{shape:?}");
                    assert_eq!(hmms.log_likelihoods(std::slice::from_ref(line), trellis), [found]);
                }
                let mut sums = vec![1.0; logs.len()];
                hmms.add_counts(&lines, &weights, trellis, &mut sums);
                for (&found, expected) in sums.iter().zip(&expected_sums) {
                    assert!((f64::from(found) - 1.0 - expected).abs() < 1e-4 * (1.0 + expected.abs()), "{shape:?}");
                }
            }
        }
    }
}
