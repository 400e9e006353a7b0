//! Midpoint quadrature over one or two real columns, refined until it settles.

use super::{enumeration::Enumeration, lattice::Lattice};
use crate::model::product::Product;

/// A point this many nats below the highest holds no mass that matters.
const NEGLIGIBLE: f64 = 22.0;
const MOST_POINTS: usize = 1 << 22;

/// The points along an axis of the first lattice, and the change in the log sum, on doubling them, that is let stand.
#[derive(Clone, Copy)]
pub(super) struct Refinement(usize, f64);

pub(super) const FOR_A_LIKELIHOOD: Refinement = Refinement(128, 1e-3);
pub(super) const FOR_A_GRADIENT: Refinement = Refinement(64, 1e-2);

/// The first quadrature that has settled, or else the finest that has at most `most_states` points. `None` if even two
/// coarse ones are too large.
pub(super) fn refined<'a>(
    product: &'a Product,
    given: Option<&'a [f32]>,
    most_states: usize,
    Refinement(first, tolerance): Refinement,
) -> Option<Enumeration<'a>> {
    let mut lattice = Lattice::new(product, given)?;
    let over = |lattice: Lattice<'a>| Enumeration::over_lattice(product, given, lattice, most_states.min(MOST_POINTS));
    over(lattice.with_points(2 * first))?;
    lattice.narrow(&over(lattice.clone())?.heavy_states(NEGLIGIBLE));
    let (mut points, mut sum) = (first, over(lattice.with_points(first))?);
    while sum.error.is_none_or(|error| error > tolerance) {
        points *= 2;
        let Some(mut finer) = over(lattice.with_points(points)) else { break };
        finer.error = Some((finer.log_sum() - sum.log_sum()).abs());
        sum = finer;
    }
    Some(sum)
}

/// The same, only if it has settled.
pub(super) fn settled<'a>(
    product: &'a Product,
    given: Option<&'a [f32]>,
    most_states: usize,
) -> Option<Enumeration<'a>> {
    refined(product, given, most_states, FOR_A_LIKELIHOOD)
        .filter(|sum| sum.error.is_some_and(|error| error <= FOR_A_LIKELIHOOD.1))
}
