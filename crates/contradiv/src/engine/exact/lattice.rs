//! The points of a midpoint quadrature over one or two real columns.
//!
//! Points are even in `asinh` of a coordinate, so they are dense among the data and still reach into heavy tails.

use std::ops::Range;

use ndarray::Array2;

use crate::{data::layout::whitening::Whitening, model::product::Product};

const MOST_DIMENSIONS: usize = 2;
/// `asinh` of 10,000 standard deviations, beyond which mass is ignored.
const REACH: f64 = 9.9;
/// `asinh` of 6, within which there are always points.
const NEAR: f64 = 2.5;
const SURVEY_POINTS: usize = 40;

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
    pub(super) fn new(product: &'a Product, given: Option<&[f32]>) -> Option<Self> {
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

    pub(super) fn with_points(&self, points: usize) -> Self {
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

    /// Gives up the far ranges that hold none of the `heavy` points, which are given by their digits.
    pub(super) fn narrow(&mut self, heavy: &Array2<usize>) {
        for (axis, span) in self.spans.iter_mut().enumerate() {
            let (start, width) = (span.start, (span.end - span.start) / self.points as f64);
            let middles = heavy.column(axis).mapv(|digit| start + (digit as f64 + 0.5) * width);
            span.start = span.start.max(middles.fold(-NEAR, |low, middle| low.min(middle - 1.5 * width)));
            span.end = span.end.min(middles.fold(NEAR, |high, middle| high.max(middle + 1.5 * width)));
        }
    }
}
