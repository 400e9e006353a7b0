//! Where each column's numbers lie in the rows that experts see.

mod fixed_columns;
pub(crate) mod forest;
pub(crate) mod lines;
pub(crate) mod row_shape;
pub(crate) mod sites;
pub(crate) mod support;
pub(crate) mod whitening;

use std::{ops::Range, sync::Arc};

use ndarray::{Array2, ArrayView2};

use self::{
    fixed_columns::FixedColumns,
    forest::Forest,
    lines::{Lengths, Lines},
    row_shape::RowShape,
    support::Support,
    whitening::Whitening,
};
use crate::support::dense::{Scratch, add_product, flat_mut, product, row_slices, row_slices_mut};

/// The columns of a model, each with its run of *slots*. Experts see a row as one `f32` for each slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    columns: FixedColumns,
    runs: Vec<(Support, Range<usize>)>,
    real_slots: Vec<usize>,
    count_slots: Vec<usize>,
    /// For each slot, if the real ones lie in a box.
    lows: Vec<f32>,
    highs: Vec<f32>,
    whitening: Option<Arc<Whitening>>,
    forest: Option<Forest>,
    /// If rows are lines of varying length, for every position of which the one column stands.
    lines: Option<Lines>,
}

const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// What a product needs fitted to the rows before it is built: a box around the real slots, their whitening, or a forest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GeometryNeeds {
    pub(crate) bounds: bool,
    pub(crate) whitening: bool,
    pub(crate) forest: bool,
}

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
            columns: FixedColumns::default(),
            runs: Vec::new(),
            real_slots: Vec::new(),
            count_slots: Vec::new(),
            lows: Vec::new(),
            highs: Vec::new(),
            whitening: None,
            forest: None,
            lines: None,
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
            layout.columns.0.push((support, slots));
        }
        layout
    }

    /// The length of a row.
    pub fn slots(&self) -> usize {
        self.columns.slots()
    }

    /// Each column's support and slots.
    pub fn columns(&self) -> &[(Support, Range<usize>)] {
        &self.columns.0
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

    pub(crate) fn has_categories(&self) -> bool {
        self.runs.iter().any(|(support, _)| matches!(support, Support::Categorical(_)))
    }

    pub(crate) fn is_real(&self) -> bool {
        matches!(self.runs[..], [(Support::Real, _)])
    }

    /// With lengths, rows are lines of text, and the one column stands for every position.
    pub(crate) fn with_lengths(self, lengths: Option<Lengths>) -> Self {
        Self { lines: lengths.map(|lengths| Lines { symbols: self.slots(), lengths }), ..self }
    }

    pub(crate) fn lengths(&self) -> Option<&Lengths> {
        self.lines.as_ref().map(|lines| &lines.lengths)
    }

    pub(crate) fn row_shape(&self) -> &dyn RowShape {
        match &self.lines {
            Some(lines) => lines,
            None => &self.columns,
        }
    }

    /// The same columns, with a box of these bounds on the real slots and with this whitening.
    pub(crate) fn with_geometry(mut self, bounds: Option<&[[f32; 2]]>, whitening: Option<Arc<Whitening>>) -> Self {
        let boxed = if bounds.is_some() { self.slots() } else { 0 };
        [self.lows, self.highs] = UNBOUNDED.map(|bound| vec![bound; boxed]);
        for (&slot, &own) in self.real_slots.iter().zip(bounds.unwrap_or_default()) {
            [self.lows[slot], self.highs[slot]] = own;
        }
        Self { whitening, ..self }
    }

    pub(crate) fn with_forest(self, forest: Option<Forest>) -> Self {
        Self { forest, ..self }
    }

    pub(crate) fn forest(&self) -> Option<&Forest> {
        self.forest.as_ref()
    }

    pub(crate) fn without_geometry(&self) -> Self {
        self.clone().with_geometry(None, None).with_forest(None)
    }

    /// The parts of a geometry that this has.
    pub(crate) fn geometry(&self) -> GeometryNeeds {
        GeometryNeeds { bounds: self.is_boxed(), whitening: self.whitening.is_some(), forest: self.forest.is_some() }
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
    pub(crate) fn confine(&self, row: &mut [f32]) {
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
