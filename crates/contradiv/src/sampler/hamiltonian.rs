//! Hamiltonian Monte Carlo over the real columns, in the metric of their whitening if they have one.

use contradiv_kernels::Kernels;
use ndarray::{Array2, ArrayView2};

use super::{Chains, GROUP_ROWS, mass::Mass};
use crate::{
    dense::{Scratch, flat, flat_mut, lines, lines_mut},
    field::Field,
    product::Rung,
};

/// Each costs one gradient.
pub(crate) const LEAPS: usize = 10;
/// Each chain's leaps are a random share of the stride, from this up to 1. That breaks cycles, and lets a chain into
/// narrow places.
const SHORTEST_SHARE: f64 = 0.3;
const TARGET_ACCEPTANCE: f32 = 0.8;

/// The longest leap, in standard deviations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stride(pub(crate) f32);

impl Default for Stride {
    fn default() -> Self {
        Self(0.2)
    }
}

impl Stride {
    /// Moves towards the stride that is accepted as often as it should be, by at most a factor of `exp(gain)`.
    pub(crate) fn adapt(&mut self, acceptance: f32, gain: f32) {
        self.0 = (self.0 * (gain * (acceptance - TARGET_ACCEPTANCE)).exp()).clamp(1e-6, 2.0);
    }
}

/// Returns the sum of the chains' chances of accepting their trajectories.
pub(super) fn step(rung: &Rung<'_>, stride: Stride, chains: &mut Chains<'_>) -> f32 {
    let log_f = &mut [0.0; GROUP_ROWS][..chains.rows.nrows()];
    rung.add_log_f(chains.rows, log_f);
    let accepted = fly(rung, stride, chains, log_f);
    if let Some(whitening) = rung.product.layout().whitening().filter(|_| chains.given.is_none()) {
        rescale(rung, &whitening.mean, chains, log_f);
    }
    accepted
}

fn fly(rung: &Rung<'_>, stride: Stride, chains: &mut Chains<'_>, log_f: &mut [f64]) -> f32 {
    let (layout, count) = (rung.product.layout(), chains.rows.nrows());
    let (mass, mut velocities) = (Mass::new(rung, chains.given), Scratch::zeros(count, layout.real_slots().len()));
    let (mut leaps, mut log_odds) = (Scratch::copy(velocities.view()), [0.0; GROUP_ROWS]);
    for ((velocity, leap), random) in lines_mut(&mut velocities).zip(lines_mut(&mut leaps)).zip(&mut *chains.random) {
        random.fill_normal(velocity);
        leap.fill(stride.0 * (SHORTEST_SHARE + (1.0 - SHORTEST_SHARE) * random.uniform()) as f32);
    }
    let (mut velocities, mut rows) = (mass.color(velocities), Scratch::copy(chains.rows.view()));
    mass.add_energies(1.0, &velocities, &mut log_odds);
    // The loops run over all cells at once, since a row is too short to vectorise well.
    let mut reals = Scratch::copy(layout.reals(rows.view()).view());
    let base = Field::repeat(&rung.base, count);
    let [linear, precision] = [&base.linear, &base.precision].map(|natural| layout.reals(natural.view()));
    for leap in 0..=LEAPS {
        let mut slopes = Scratch::copy(linear.view());
        add_products(&mut slopes, -1.0, precision.view(), &reals);
        rung.add_expert_slopes(if layout.is_real() { &reals } else { &rows }, &mut slopes);
        add_products(
            &mut velocities,
            if leap == 0 || leap == LEAPS { 0.5 } else { 1.0 },
            leaps.view(),
            &mass.accelerate(slopes),
        );
        if leap < LEAPS {
            add_products(&mut reals, 1.0, leaps.view(), &velocities);
        }
        if !layout.is_real() || leap == LEAPS {
            layout.set_reals(&reals, &mut rows);
        }
    }
    mass.add_energies(-1.0, &velocities, &mut log_odds);
    accept(rung, &rows, &log_odds, chains, log_f)
}

/// Stretches or shrinks each row about the mean. Under heavy tails rows differ in size by orders of magnitude, which
/// leaps of one length would take thousands of steps to cross.
fn rescale(rung: &Rung<'_>, mean: &[f32], chains: &mut Chains<'_>, log_f: &mut [f64]) {
    let (mut rows, mut log_odds) = (Scratch::copy(chains.rows.view()), [0.0; GROUP_ROWS]);
    let mut reals = Scratch::copy(rung.product.layout().reals(rows.view()).view());
    for ((row, log_odds), random) in lines_mut(&mut reals).zip(&mut log_odds).zip(&mut *chains.random) {
        // From about what a Gaussian would accept, up to a factor of e.
        let log_scale = (mean.len() as f64).powf(-0.5 * random.uniform()) * random.normal();
        let scale = log_scale.exp() as f32;
        row.iter_mut().zip(mean).for_each(|(value, mean)| *value = mean + scale * (*value - mean));
        *log_odds = mean.len() as f64 * log_scale;
    }
    rung.product.layout().set_reals(&reals, &mut rows);
    accept(rung, &rows, &log_odds, chains, log_f);
}

/// Metropolis's test of proposed rows, with `log_odds` for all that counts beside the rise of `log_f`.
fn accept(rung: &Rung<'_>, rows: &Array2<f32>, log_odds: &[f64], chains: &mut Chains<'_>, log_f: &mut [f64]) -> f32 {
    let (proposed, mut accepted) = (&mut [0.0; GROUP_ROWS][..rows.nrows()], 0.0);
    rung.add_log_f(rows, proposed);
    for (index, ((old, new), random)) in lines_mut(chains.rows).zip(lines(rows)).zip(&mut *chains.random).enumerate() {
        let rise = proposed[index] - log_f[index] + log_odds[index];
        let chance = if rise.is_finite() { rise.min(0.0).exp() } else { 0.0 };
        if random.uniform() < chance {
            old.copy_from_slice(new);
            log_f[index] = proposed[index];
        }
        accepted += chance as f32;
    }
    accepted
}

/// Adds `scale * left * right`, cell by cell.
fn add_products(totals: &mut Array2<f32>, scale: f32, left: ArrayView2<'_, f32>, right: &Array2<f32>) {
    let cells = flat_mut(totals).iter_mut().zip(flat(left)).zip(flat(right.view()));
    Kernels::detect().vectorize(
        #[inline(always)]
        || cells.for_each(|((total, left), right)| *total += scale * left * right),
    );
}
