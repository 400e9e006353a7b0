//! Streams of random numbers, each addressed by its seed and by what it is for.

use std::convert::Infallible;

use contradiv_kernels::{Kernels, Key};
use rand::{RngExt, TryRng, rand_core::utils, seq::SliceRandom};
use rand_distr::{Gamma, StandardNormal};

use super::numeric::log_sum_exp;

/// The first branch under a seed. The numbers are part of what a seed means: never reuse or change one.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Binarize = 0,
    Initialize = 1,
    Shuffle = 2,
    Chains = 3,
    Update = 4,
    Health = 5,
    Partition = 6,
    Completion = 7,
    Sample = 8,
    Split = 9,
    Tuning = 10,
    Classes = 11,
    HeldOut = 12,
    Report = 13,
}

impl Purpose {
    pub(crate) fn key(self, seed: u64) -> Key {
        Key::new(seed).at(self as u64)
    }
}

/// A repeatable stream of random numbers. Each chain has its own, so results do not depend on the thread count.
#[derive(Clone, Debug)]
pub struct Random(Stream);

impl Random {
    pub(crate) fn new(key: Key) -> Self {
        Self(Stream { key, drawn: 0 })
    }

    /// One stream for each of the rows `first..first + count`.
    pub(crate) fn for_rows(key: Key, first: usize, count: usize) -> Vec<Self> {
        (first..first + count).map(|row| Self::new(key.at(row as u64))).collect()
    }

    /// A number from 0 up to, but not including, 1.
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// A standard normal number.
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// An index below `count`, which must be positive.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    /// An index drawn with the given probabilities, which must sum to 1.
    pub fn choose(&mut self, probabilities: &[f32]) -> usize {
        let mut remaining = self.uniform();
        let passed = probabilities.iter().position(|&probability| {
            remaining -= f64::from(probability);
            remaining < 0.0
        });
        // Rounding can leave the total a little short of 1.
        passed.or_else(|| probabilities.iter().rposition(|&probability| probability > 0.0)).unwrap_or(0)
    }

    /// A draw from the gamma distribution of rate 1. A shape of 0 gives 0.
    pub(crate) fn gamma(&mut self, shape: f64) -> f64 {
        Gamma::new(shape, 1.0).map_or(0.0, |gamma| self.0.sample(gamma))
    }

    /// A key from which a kernel can make any number of draws.
    pub(crate) fn key(&mut self) -> Key {
        self.0.next_key()
    }

    pub(crate) fn fill_normal(&mut self, values: &mut [f32]) {
        Kernels::detect().fill_normal(self.key(), values);
    }

    /// Replaces each probability by `on`, with that probability, or by 0.
    pub(crate) fn turn_on(&mut self, probabilities: &mut [f32], on: f32) {
        Kernels::detect().turn_on(self.key(), probabilities, on);
    }

    /// Puts the numbers below the slice's length in it, in random order.
    pub(crate) fn permute(&mut self, order: &mut [usize]) {
        order.iter_mut().enumerate().for_each(|(index, number)| *number = index);
        order.shuffle(&mut self.0);
    }

    /// The numbers below `count` in random order.
    pub(crate) fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order = vec![0; count];
        self.permute(&mut order);
        order
    }
}

/// Kept apart from [`Random`] so that `rand`'s traits stay out of the public API.
#[derive(Clone, Debug)]
struct Stream {
    key: Key,
    drawn: u64,
}

impl Stream {
    fn next_key(&mut self) -> Key {
        self.drawn += 1;
        self.key.at(self.drawn)
    }
}

impl TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|bits| (bits >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next_key().bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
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

/// As many indices as there are weights, each about as often as its weight says, in random order. One uniform number
/// serves them all, so nearly even weights give nearly every index once.
pub(crate) fn resample(log_weights: &[f64], random: &mut Random) -> Vec<usize> {
    resample_to(log_weights.len(), log_weights, random)
}

/// The same for any number of indices.
pub(crate) fn resample_to(count: usize, log_weights: &[f64], random: &mut Random) -> Vec<usize> {
    let (cumulative, offset) = (cumulative_shares(log_weights), random.uniform());
    let index = |rank: usize| {
        cumulative.partition_point(|&total| total <= (rank as f64 + offset) / count as f64).min(cumulative.len() - 1)
    };
    random.permutation(count).into_iter().map(index).collect()
}
