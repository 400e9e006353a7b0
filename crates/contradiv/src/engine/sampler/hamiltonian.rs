//! Hamiltonian Monte Carlo over the real columns, in the metric of their whitening if they have one.

use contradiv_kernels::Kernels;
use ndarray::{Array2, ArrayView2};

use super::{
    chains::{Chains, GROUP_ROWS},
    mass::MassMatrix,
};
use crate::{
    model::{field::Field, product::tempered::TemperedProduct, step_size::StepSize},
    support::dense::{Scratch, flat, flat_mut, row_slices, row_slices_mut},
};

/// Each costs one gradient.
pub(crate) const LEAPFROG_STEPS: usize = 10;
/// Each chain's leapfrog steps are a random share of the step size, from this up to 1. That breaks cycles, and lets a chain
/// into narrow places.
const SHORTEST_SHARE: f64 = 0.3;

/// Returns the sum of the chains' chances of accepting their trajectories.
pub(super) fn step(tempered: &TemperedProduct<'_>, step_size: StepSize, chains: &mut Chains<'_>) -> f32 {
    let log_f = &mut [0.0; GROUP_ROWS][..chains.rows.nrows()];
    tempered.add_log_f(chains.rows, log_f);
    let accepted = leapfrog(tempered, step_size, chains, log_f);
    if let Some(whitening) = tempered.product.layout().whitening().filter(|_| chains.given.is_none()) {
        rescale(tempered, &whitening.mean, chains, log_f);
    }
    accepted
}

/// Proposes the end of a leapfrog trajectory from a fresh velocity.
fn leapfrog(tempered: &TemperedProduct<'_>, step_size: StepSize, chains: &mut Chains<'_>, log_f: &mut [f64]) -> f32 {
    let (layout, count) = (tempered.product.layout(), chains.rows.nrows());
    let (mass, mut velocities) =
        (MassMatrix::new(tempered, chains.given), Scratch::zeros(count, layout.real_slots().len()));
    let (mut sizes, mut log_odds) = (Scratch::copy(velocities.view()), [0.0; GROUP_ROWS]);
    for ((velocity, size), random) in
        row_slices_mut(&mut velocities).zip(row_slices_mut(&mut sizes)).zip(&mut *chains.random)
    {
        random.fill_normal(velocity);
        size.fill(step_size.0 * (SHORTEST_SHARE + (1.0 - SHORTEST_SHARE) * random.uniform()) as f32);
    }
    let (mut velocities, mut rows) = (mass.to_velocities(velocities), Scratch::copy(chains.rows.view()));
    mass.add_energies(1.0, &velocities, &mut log_odds);
    // The loops run over all cells at once, since a row is too short to vectorise well.
    let mut reals = Scratch::copy(layout.reals(rows.view()).view());
    let base = Field::repeat(&tempered.base, count);
    let [linear, precision] = [&base.linear, &base.precision].map(|natural| layout.reals(natural.view()));
    for step in 0..=LEAPFROG_STEPS {
        let mut slopes = Scratch::copy(linear.view());
        add_products(&mut slopes, -1.0, precision.view(), &reals);
        tempered.add_expert_slopes(if layout.is_real() { &reals } else { &rows }, &mut slopes);
        add_products(
            &mut velocities,
            if step == 0 || step == LEAPFROG_STEPS { 0.5 } else { 1.0 },
            sizes.view(),
            &mass.accelerate(slopes),
        );
        if step < LEAPFROG_STEPS {
            add_products(&mut reals, 1.0, sizes.view(), &velocities);
        }
        if !layout.is_real() || step == LEAPFROG_STEPS {
            layout.set_reals(&reals, &mut rows);
        }
    }
    mass.add_energies(-1.0, &velocities, &mut log_odds);
    accept(tempered, &rows, &log_odds, chains, log_f)
}

/// Stretches or shrinks each row about the mean. Under heavy tails rows differ in size by orders of magnitude, which
/// steps of one length would take thousands of trajectories to cross.
fn rescale(tempered: &TemperedProduct<'_>, mean: &[f32], chains: &mut Chains<'_>, log_f: &mut [f64]) {
    let (mut rows, mut log_odds) = (Scratch::copy(chains.rows.view()), [0.0; GROUP_ROWS]);
    let mut reals = Scratch::copy(tempered.product.layout().reals(rows.view()).view());
    for ((row, log_odds), random) in row_slices_mut(&mut reals).zip(&mut log_odds).zip(&mut *chains.random) {
        // From about what a Gaussian would accept, up to a factor of e.
        let log_scale = (mean.len() as f64).powf(-0.5 * random.uniform()) * random.normal();
        let scale = log_scale.exp() as f32;
        row.iter_mut().zip(mean).for_each(|(value, mean)| *value = mean + scale * (*value - mean));
        *log_odds = mean.len() as f64 * log_scale;
    }
    tempered.product.layout().set_reals(&reals, &mut rows);
    accept(tempered, &rows, &log_odds, chains, log_f);
}

/// Metropolis's test of proposed rows, with `log_odds` for all that counts beside the change in `log_f`.
fn accept(
    tempered: &TemperedProduct<'_>,
    rows: &Array2<f32>,
    log_odds: &[f64],
    chains: &mut Chains<'_>,
    log_f: &mut [f64],
) -> f32 {
    let (proposed, mut accepted) = (&mut [0.0; GROUP_ROWS][..rows.nrows()], 0.0);
    tempered.add_log_f(rows, proposed);
    for (index, ((old, new), random)) in
        row_slices_mut(chains.rows).zip(row_slices(rows)).zip(&mut *chains.random).enumerate()
    {
        let log_ratio = proposed[index] - log_f[index] + log_odds[index];
        let chance = if log_ratio.is_finite() { log_ratio.min(0.0).exp() } else { 0.0 };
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
