//! Midpoint quadrature over one or two real columns, refined until it settles.
//!
//! Points are even in `asinh` of a coordinate, so they are dense among the data and still reach into heavy tails.

use std::ops::Range;

use super::enumeration::Enumeration;
use crate::{data::layout::whitening::Whitening, model::product::Product};

const MOST_DIMENSIONS: usize = 2;
/// `asinh` of 10,000 standard deviations, beyond which mass is ignored.
const REACH: f64 = 9.9;
/// `asinh` of 6, within which there are always points.
const NEAR: f64 = 2.5;
/// A point this many nats below the highest holds no mass that matters.
const NEGLIGIBLE: f64 = 22.0;
const SURVEY_POINTS: usize = 40;
const MOST_POINTS: usize = 1 << 22;

/// The points along an axis of the first lattice, and the change in the log sum, on doubling them, that is let stand.
#[derive(Clone, Copy)]
pub(super) struct Refinement(usize, f64);

pub(super) const FOR_A_LIKELIHOOD: Refinement = Refinement(128, 1e-3);
pub(super) const FOR_A_GRADIENT: Refinement = Refinement(64, 1e-2);

/// The points along each free real column, or along each principal axis if the lattice is turned.
#[derive(Clone)]
pub(super) struct Lattice<'a> {
    pub(super) slots: Vec<usize>,
    spans: Vec<Range<f64>>,
    pub(super) points: usize,
    /// For each slot in turn, each point and the log of its cell's width.
    nodes: Vec<(f32, f64)>,
    turned: Option<&'a Whitening>,
}

impl<'a> Lattice<'a> {
    fn new(product: &'a Product, given: Option<&[f32]>) -> Option<Self> {
        let layout = product.layout();
        let is_free = |slot: &usize| given.is_none_or(|given| given[*slot].is_nan());
        let slots: Vec<usize> = layout.real_slots().iter().copied().filter(is_free).collect();
        let span = |&slot: &usize| {
            let [low, high] = layout.bounds(slot).map(|bound| f64::from(bound).asinh().clamp(-REACH, REACH));
            low..high
        };
        let turned = layout.whitening().filter(|_| slots.len() == layout.real_slots().len() && !layout.is_boxed());
        let lattice = Self { spans: slots.iter().map(span).collect(), slots, points: 0, nodes: Vec::new(), turned };
        (1..=MOST_DIMENSIONS).contains(&lattice.slots.len()).then(|| lattice.with_points(SURVEY_POINTS))
    }

    fn with_points(&self, points: usize) -> Self {
        let nodes = self.spans.iter().flat_map(|span| {
            let width = (span.end - span.start) / points as f64;
            let middles = (0..points).map(move |point| span.start + (point as f64 + 0.5) * width);
            middles.map(move |middle| (middle.sinh() as f32, (width * middle.cosh()).ln()))
        });
        Self { points, nodes: nodes.collect(), ..self.clone() }
    }

    /// Puts a point in a row, and returns the log volume of its cell.
    pub(super) fn place(&self, digits: &[usize], row: &mut [f32]) -> f64 {
        let nodes = digits.iter().enumerate().map(|(axis, digit)| self.nodes[axis * self.points + digit]);
        self.write(nodes.clone().map(|(point, _)| point), row);
        nodes.map(|(_, log_width)| log_width).sum()
    }

    /// Puts in a row any point of a cell, from a number between 0 and 1 for each axis.
    pub(super) fn place_within(&self, digits: &[usize], offsets: &[f64], row: &mut [f32]) {
        let points = self.spans.iter().zip(digits).zip(offsets).map(|((span, &digit), offset)| {
            (span.start + (digit as f64 + offset) * (span.end - span.start) / self.points as f64).sinh() as f32
        });
        self.write(points, row);
    }

    fn write(&self, points: impl Iterator<Item = f32> + Clone, row: &mut [f32]) {
        let Some(Whitening { mean, axes, spreads, .. }) = self.turned else {
            return self.slots.iter().zip(points).for_each(|(&slot, point)| row[slot] = point);
        };
        for (real, &slot) in self.slots.iter().enumerate() {
            let steps = points.clone().enumerate().map(|(axis, point)| point * spreads[axis] * axes[[axis, real]]);
            row[slot] = mean[real] + steps.sum::<f32>();
        }
    }

    /// What turning adds to the log volume of every cell.
    pub(super) fn log_jacobian(&self) -> f64 {
        self.turned.iter().flat_map(|whitening| &whitening.spreads).map(|&spread| f64::from(spread).ln()).sum()
    }

    /// Gives up the far ranges in which a survey found nothing.
    fn narrow(&mut self, survey: &Enumeration<'_>) {
        let heavy = survey.heavy_states(NEGLIGIBLE);
        for (axis, span) in self.spans.iter_mut().enumerate() {
            let (start, width) = (span.start, (span.end - span.start) / self.points as f64);
            let middles = heavy.column(axis).mapv(|digit| start + (digit as f64 + 0.5) * width);
            span.start = span.start.max(middles.fold(-NEAR, |low, middle| low.min(middle - 1.5 * width)));
            span.end = span.end.min(middles.fold(NEAR, |high, middle| high.max(middle + 1.5 * width)));
        }
    }
}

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
    lattice.narrow(&over(lattice.clone())?);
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
