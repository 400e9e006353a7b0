//! Where each column's numbers lie in the rows that experts see.

use std::{ops::Range, sync::Arc};

use ndarray::{Array2, ArrayView2};

use super::{
    geometry::{Geometry, GeometryNeeds},
    lines::Lengths,
    whitening::Whitening,
};
use crate::support::dense::{Scratch, add_product, flat_mut, product, row_slices, row_slices_mut};

/// The values that one column can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// 0 or 1, in one slot.
    Binary,
    /// One of this many categories, as one slot for each: 1 in the category's own and 0 in the others.
    Categorical(usize),
    /// A whole number from 0 to this maximum, in one slot. The base holds a factor `1 / count!`, so that a linear
    /// field gives a Poisson distribution.
    Count(usize),
    /// A real number in one slot, scaled to mean 0 and variance 1 on the training rows.
    Real,
}

impl Support {
    fn slots(self) -> usize {
        match self {
            Self::Categorical(levels) => levels,
            Self::Binary | Self::Count(_) | Self::Real => 1,
        }
    }

    /// How many values there are, if they can be listed.
    pub(crate) fn states(self) -> Option<usize> {
        match self {
            Self::Binary => Some(2),
            Self::Categorical(levels) => Some(levels),
            Self::Count(maximum) => Some(maximum + 1),
            Self::Real => None,
        }
    }

    /// Writes the value with this index among [`Self::states`] into the column's slots.
    pub(crate) fn write_state(self, state: usize, slots: &mut [f32]) {
        if let Self::Categorical(_) = self {
            slots.fill(0.0);
            slots[state] = 1.0;
        } else {
            slots[0] = state as f32;
        }
    }

    /// The inverse of [`Self::write_state`]. From means, it gives the nearest state.
    pub(crate) fn read_state(self, slots: &[f32]) -> usize {
        match self {
            Self::Categorical(_) => (0..slots.len()).max_by(|&a, &b| slots[a].total_cmp(&slots[b])).unwrap_or(0),
            Self::Binary | Self::Count(_) | Self::Real => slots[0].round() as usize,
        }
    }
}

/// The columns of a model, each with its run of *slots*. Experts see a row as one `f32` for each slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    columns: Vec<(Support, Range<usize>)>,
    runs: Vec<(Support, Range<usize>)>,
    real_slots: Vec<usize>,
    count_slots: Vec<usize>,
    /// For each slot, if the real ones lie in a box.
    lows: Vec<f32>,
    highs: Vec<f32>,
    whitening: Option<Arc<Whitening>>,
    /// If rows are lines of varying length, for every position of which the one column stands.
    lengths: Option<Lengths>,
}

const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// The real slots of some rows, copied only if there are others.
pub(crate) enum Reals<'a> {
    All(ArrayView2<'a, f32>),
    Selected(Scratch),
}

impl Reals<'_> {
    pub(crate) fn view(&self) -> ArrayView2<'_, f32> {
        match self {
            Self::All(rows) => rows.view(),
            Self::Selected(rows) => rows.view(),
        }
    }
}

impl Layout {
    /// The layout of these columns, in order.
    pub fn new(supports: impl IntoIterator<Item = Support>) -> Self {
        let mut layout = Self {
            columns: Vec::new(),
            runs: Vec::new(),
            real_slots: Vec::new(),
            count_slots: Vec::new(),
            lows: Vec::new(),
            highs: Vec::new(),
            whitening: None,
            lengths: None,
        };
        for support in supports {
            let slots = layout.slots()..layout.slots() + support.slots();
            match support {
                Support::Real => layout.real_slots.push(slots.start),
                Support::Count(_) => layout.count_slots.push(slots.start),
                Support::Binary | Support::Categorical(_) => {}
            }
            match layout.runs.last_mut() {
                Some((last @ (Support::Binary | Support::Real), run)) if support == *last => run.end = slots.end,
                _ => layout.runs.push((support, slots.clone())),
            }
            layout.columns.push((support, slots));
        }
        layout
    }

    /// The length of a row.
    pub fn slots(&self) -> usize {
        self.columns.last().map_or(0, |(_, slots)| slots.end)
    }

    /// Each column's support and slots.
    pub fn columns(&self) -> &[(Support, Range<usize>)] {
        &self.columns
    }

    /// The slots of the real columns.
    pub fn real_slots(&self) -> &[usize] {
        &self.real_slots
    }

    pub(crate) fn count_slots(&self) -> &[usize] {
        &self.count_slots
    }

    /// The columns, with neighbouring binary or real ones joined so that a kernel can take them at once.
    pub(crate) fn runs(&self) -> &[(Support, Range<usize>)] {
        &self.runs
    }

    pub(crate) fn is_binary(&self) -> bool {
        matches!(self.runs[..], [(Support::Binary, _)])
    }

    /// Whether every column is binary or categorical.
    pub(crate) fn is_bits(&self) -> bool {
        self.real_slots.is_empty() && self.count_slots.is_empty()
    }

    pub(crate) fn is_real(&self) -> bool {
        matches!(self.runs[..], [(Support::Real, _)])
    }

    pub(crate) fn with_geometry(mut self, geometry: &Geometry) -> Self {
        let boxed = if geometry.bounds.is_some() { self.slots() } else { 0 };
        [self.lows, self.highs] = UNBOUNDED.map(|bound| vec![bound; boxed]);
        for (&slot, &own) in self.real_slots.iter().zip(geometry.bounds.iter().flatten()) {
            [self.lows[slot], self.highs[slot]] = own;
        }
        Self { whitening: geometry.whitening.clone(), ..self }
    }

    pub(crate) fn with_lengths(self, lengths: Option<Lengths>) -> Self {
        Self { lengths, ..self }
    }

    pub(crate) fn lengths(&self) -> Option<&Lengths> {
        self.lengths.as_ref()
    }

    pub(crate) fn is_lines(&self) -> bool {
        self.lengths.is_some()
    }

    /// How many columns a row has, or positions a line, on average.
    pub(crate) fn cells(&self) -> f64 {
        let Some(lengths) = &self.lengths else { return self.columns.len() as f64 };
        let total =
            |power: i32| lengths.iter().map(|&(length, lines)| (length as f64).powi(power) * lines as f64).sum::<f64>();
        total(1) / total(0)
    }

    pub(crate) fn without_geometry(&self) -> Self {
        self.clone().with_geometry(&Geometry::default())
    }

    /// The parts of a geometry that this has.
    pub(crate) fn geometry(&self) -> GeometryNeeds {
        GeometryNeeds { bounds: self.is_boxed(), whitening: self.whitening.is_some() }
    }

    pub(crate) fn whitening(&self) -> Option<&Whitening> {
        self.whitening.as_deref()
    }

    pub(crate) fn is_boxed(&self) -> bool {
        !self.lows.is_empty()
    }

    pub(crate) fn bounds(&self, slot: usize) -> [f32; 2] {
        if self.is_boxed() { [self.lows[slot], self.highs[slot]] } else { UNBOUNDED }
    }

    /// Whether no slot of a row lies outside the box.
    pub(crate) fn holds(&self, row: &[f32]) -> bool {
        let cells = row.iter().zip(&self.lows).zip(&self.highs);
        // No short circuit, so that the test vectorises.
        !cells.fold(false, |any, ((value, low), high)| any | (value < low) | (value > high))
    }

    /// Whether these slots, from `first` on, are numbers in any box that there is.
    #[inline(always)]
    pub(crate) fn holds_from(&self, first: usize, cells: &[f32]) -> bool {
        let first = first.min(self.lows.len());
        let bounds = self.lows[first..].iter().zip(&self.highs[first..]);
        cells.iter().zip(bounds).fold(true, |all, (value, (low, high))| all & (value >= low) & (value <= high))
    }

    /// Moves a row to the nearest point of the box.
    #[inline(always)]
    pub(super) fn confine(&self, row: &mut [f32]) {
        for ((value, &low), &high) in row.iter_mut().zip(&self.lows).zip(&self.highs) {
            *value = if *value < low {
                low
            } else if *value > high {
                high
            } else {
                *value
            };
        }
    }

    pub(crate) fn reals<'a>(&self, rows: ArrayView2<'a, f32>) -> Reals<'a> {
        if self.is_real() { Reals::All(rows) } else { Reals::Selected(Scratch::select_columns(rows, &self.real_slots)) }
    }

    /// The inverse of [`Self::reals`].
    pub(crate) fn set_reals(&self, reals: &Array2<f32>, rows: &mut Array2<f32>) {
        if self.is_real() {
            return rows.assign(reals);
        }
        for (row, reals) in row_slices_mut(rows).zip(row_slices(reals)) {
            self.real_slots.iter().zip(reals).for_each(|(&slot, &value)| row[slot] = value);
        }
    }

    /// Adds `left * right`, which has a column for each real slot, to rows of all slots.
    pub(crate) fn add_to_reals(&self, left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, rows: &mut Array2<f32>) {
        if self.is_real() {
            return add_product(left, right, flat_mut(rows));
        }
        for (row, reals) in row_slices_mut(rows).zip(row_slices(&product(left, right))) {
            self.real_slots.iter().zip(reals).for_each(|(&slot, value)| row[slot] += value);
        }
    }
}
