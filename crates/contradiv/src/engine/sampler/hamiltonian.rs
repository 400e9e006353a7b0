//! Hamiltonian Monte Carlo over the real columns, in the metric of their whitening if they have one.

use contradiv_kernels::{Kernels, elementary::add_scaled};
use ndarray::{Array2, ArrayView2};

use super::{
    chains::{Chains, GROUP_ROWS},
    mass::{MassMatrix, add_kinetic_energies},
    whitened_force::WhitenedForce,
};
use crate::{
    model::{field::Field, product::tempered::TemperedProduct, step_size::StepSize},
    support::{
        dense::{Scratch, flat, flat_mut, row_slices, row_slices_mut, stretch_rows, zip_cells},
        random::Random,
    },
};

/// Each costs one gradient.
pub(super) const LEAPFROG_STEPS: usize = 10;
/// Each chain's leapfrog steps are a random share of the step size, from this up to 1. That breaks cycles, and lets a chain
/// into narrow places.
const SHORTEST_SHARE: f64 = 0.3;
/// Whole multiples of this add up in `f64` with no rounding.
const CHANCE_GRAIN: f64 = 1.0 / (1 << 20) as f64;

/// What the leaps need beside the product.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leapfrog<'a> {
    pub(crate) step_size: StepSize,
    /// Set to the product at its temperature, if it has such a force.
    pub(crate) force: Option<&'a WhitenedForce>,
}

/// Returns the sum of the chains' chances of accepting their trajectories.
pub(super) fn step(tempered: &TemperedProduct<'_>, leapfrog: Leapfrog<'_>, chains: &mut Chains<'_>) -> f64 {
    let (log_f, mut log_odds) = (&mut [0.0; GROUP_ROWS][..chains.rows.nrows()], [0.0; GROUP_ROWS]);
    match tempered.product.layout().whitening().filter(|_| chains.given.is_none()) {
        Some(whitening) => rescale(tempered, &whitening.mean, chains, log_f),
        None => tempered.add_log_f(chains.rows, log_f),
    }
    let proposals = match leapfrog.force.filter(|_| chains.given.is_none()) {
        Some(force) => leap_whitened(tempered, force, leapfrog.step_size, chains, &mut log_odds),
        None => leap_in_slots(tempered, leapfrog.step_size, chains, &mut log_odds),
    };
    let proposed = &mut [0.0; GROUP_ROWS][..log_f.len()];
    tempered.add_log_f(&proposals, proposed);
    accept(&proposals, proposed, &log_odds, chains, log_f)
}

/// The ends of trajectories from fresh velocities, under any smooth banks and clamps. The kinetic energy that each
/// loses is added to its `log_odds`.
fn leap_in_slots(
    tempered: &TemperedProduct<'_>,
    step_size: StepSize,
    chains: &mut Chains<'_>,
    log_odds: &mut [f64],
) -> Scratch {
    let (layout, mass) = (tempered.product.layout(), MassMatrix::new(tempered, chains.given));
    let dimensions = layout.real_slots().len();
    let (normals, sizes) = draw_starts(step_size, chains.random, dimensions, dimensions);
    let (mut velocities, mut rows) = (mass.to_velocities(normals), Scratch::copy(chains.rows.view()));
    let mut reals = Scratch::copy(layout.reals(rows.view()).view());
    let base = Field::repeat(&tempered.base, rows.nrows());
    let [linear, precision] = [&base.linear, &base.precision].map(|natural| layout.reals(natural.view()));
    mass.add_energies(1.0, &velocities, log_odds);
    integrate(&mut reals, &mut velocities, flat(sizes.view()), |reals, velocities| {
        if !layout.is_real() {
            layout.set_reals(reals, &mut rows);
        }
        let mut slopes = Scratch::copy(linear.view());
        subtract_products(&mut slopes, precision.view(), reals);
        tempered.add_expert_slopes(if layout.is_real() { reals } else { &rows }, &mut slopes);
        add_scaled_rows(velocities, 1.0, flat(sizes.view()), &mass.accelerate(slopes));
    });
    mass.add_energies(-1.0, &velocities, log_odds);
    layout.set_reals(&reals, &mut rows);
    rows
}

/// The same trajectories in whitened coordinates, where the mass is 1.
fn leap_whitened(
    tempered: &TemperedProduct<'_>,
    force: &WhitenedForce,
    step_size: StepSize,
    chains: &mut Chains<'_>,
    log_odds: &mut [f64],
) -> Scratch {
    let (layout, mut rows) = (tempered.product.layout(), Scratch::copy(chains.rows.view()));
    let (mut velocities, sizes) = draw_starts(step_size, chains.random, layout.real_slots().len(), force.width());
    let starts = force.whiten(layout.reals(rows.view()).view());
    let mut positions = Scratch::copy(starts.view());
    add_kinetic_energies(1.0, &velocities, log_odds);
    integrate(&mut positions, &mut velocities, flat(sizes.view()), |positions, velocities| {
        force.kick(tempered.product, positions, flat(sizes.view()), velocities)
    });
    add_kinetic_energies(-1.0, &velocities, log_odds);
    // Only the move is turned back into slots, so that the two roots' rounding cannot make a row drift.
    zip_cells(flat_mut(&mut positions), flat(starts.view()), |position, start| *position -= start);
    force.add_moves(layout, &positions, &mut rows);
    rows
}

/// Standard normal rows, padded with zeros to `width`, and each chain's step.
fn draw_starts(step_size: StepSize, random: &mut [Random], dimensions: usize, width: usize) -> (Scratch, Scratch) {
    let (mut normals, mut sizes) = (Scratch::zeros(random.len(), width), Scratch::zeros(random.len(), 1));
    for ((normal, size), random) in row_slices_mut(&mut normals).zip(flat_mut(&mut sizes)).zip(random) {
        random.fill_normal(&mut normal[..dimensions]);
        *size = step_size.0 * (SHORTEST_SHARE + (1.0 - SHORTEST_SHARE) * random.uniform()) as f32;
    }
    (normals, sizes)
}

/// The leapfrog, with its half steps taken by the positions, which needs one force fewer than if the velocities took
/// them.
/// `kick` adds a whole step's change to the velocities.
fn integrate(
    positions: &mut Array2<f32>,
    velocities: &mut Array2<f32>,
    sizes: &[f32],
    mut kick: impl FnMut(&Array2<f32>, &mut Array2<f32>),
) {
    add_scaled_rows(positions, 0.5, sizes, velocities);
    for step in 1..=LEAPFROG_STEPS {
        kick(positions, velocities);
        add_scaled_rows(positions, if step == LEAPFROG_STEPS { 0.5 } else { 1.0 }, sizes, velocities);
    }
}

/// Stretches or shrinks each row about the mean. Under heavy tails rows differ in size by orders of magnitude, which
/// steps of one length would take thousands of trajectories to cross.
///
/// `log_f` starts at zero, and ends as that of the rows.
fn rescale(tempered: &TemperedProduct<'_>, mean: &[f32], chains: &mut Chains<'_>, log_f: &mut [f64]) {
    let (layout, mut scales, mut log_odds) = (tempered.product.layout(), [0.0; GROUP_ROWS], [0.0; GROUP_ROWS]);
    for ((scale, log_odds), random) in scales.iter_mut().zip(&mut log_odds).zip(&mut *chains.random) {
        // From about what a Gaussian would accept, up to a factor of e.
        let log_scale = (mean.len() as f64).powf(-0.5 * random.uniform()) * random.normal();
        (*scale, *log_odds) = (log_scale.exp() as f32, mean.len() as f64 * log_scale);
    }
    let mut rows = stretch_rows(layout.reals(chains.rows.view()).view(), mean, &scales);
    if !layout.is_real() {
        let reals = std::mem::replace(&mut rows, Scratch::copy(chains.rows.view()));
        layout.set_reals(&reals, &mut rows);
    }
    let proposed = &mut [0.0; GROUP_ROWS][..log_f.len()];
    tempered.add_log_f_and_stretched([chains.rows, &rows], &scales, [log_f, proposed]);
    accept(&rows, proposed, &log_odds, chains, log_f);
}

/// Metropolis's test of rows whose `log f` is `proposed`, with `log_odds` for all else that counts.
fn accept(rows: &Array2<f32>, proposed: &[f64], log_odds: &[f64], chains: &mut Chains<'_>, log_f: &mut [f64]) -> f64 {
    let mut accepted = 0.0;
    for (index, ((old, new), random)) in
        row_slices_mut(chains.rows).zip(row_slices(rows)).zip(&mut *chains.random).enumerate()
    {
        let log_ratio = proposed[index] - log_f[index] + log_odds[index];
        let chance = if log_ratio.is_finite() { log_ratio.min(0.0).exp() } else { 0.0 };
        if random.uniform() < chance {
            old.copy_from_slice(new);
            log_f[index] = proposed[index];
        }
        accepted += (chance / CHANCE_GRAIN).floor() * CHANCE_GRAIN;
    }
    accepted
}

/// Subtracts `left * right`, cell by cell.
fn subtract_products(totals: &mut Array2<f32>, left: ArrayView2<'_, f32>, right: &Array2<f32>) {
    let cells = flat_mut(totals).iter_mut().zip(flat(left)).zip(flat(right.view()));
    Kernels::detect().vectorize(
        #[inline(always)]
        || cells.for_each(|((total, left), right)| *total -= left * right),
    );
}

/// Adds each row of `rates` times that share of its size.
fn add_scaled_rows(totals: &mut Array2<f32>, share: f32, sizes: &[f32], rates: &Array2<f32>) {
    Kernels::detect().vectorize(
        #[inline(always)]
        || {
            for ((total, size), rate) in row_slices_mut(totals).zip(sizes).zip(row_slices(rates)) {
                add_scaled(total, share * size, rate);
            }
        },
    );
}
