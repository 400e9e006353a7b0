//! Checked rows, ready to be handed to a backend as slots or as bits.

pub(crate) mod bit_columns;
pub(crate) mod covariance;
mod full_rows;
pub(crate) mod hash;
pub(crate) mod labels;
pub(crate) mod log_terms;

use std::{ops::Range, sync::Arc};

use contradiv_kernels::Kernels;
use ndarray::Array2;

use self::{full_rows::FullRows, labels::Labels};
use crate::{
    data::{
        layout::{
            Layout,
            lines::{Line, clamped_line},
            row_shape::CodedRows,
            support::Support,
        },
        schema::{Schema, column::Coding},
        table::matrix::CompactMatrix,
    },
    support::{
        bits,
        dense::{row_slices, row_slices_mut},
    },
};

#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    layout: Arc<Layout>,
    codes: Arc<CompactMatrix>,
    /// Each column's centre and scale; 0 and 1 unless it is real.
    scalings: Vec<(f64, f64)>,
    /// The slots of a row whose codes are all zero, from which any row differs only at its other codes.
    blank: Vec<f32>,
    /// The same, as a bit for each slot.
    blank_bits: Vec<u64>,
    /// With a mean of 1.
    weights: Option<Vec<f32>>,
    /// The rows that have a missing cell, in order.
    gappy: Vec<usize>,
    /// Whether any binary cell is a probability.
    soft: bool,
    /// What `codes` lacks, if some columns have no slot.
    full_rows: Option<Arc<FullRows>>,
    labels: Option<Labels>,
}

impl Dataset {
    /// Unweighted rows, from the codes of all of the schema's columns.
    pub(crate) fn new(codes: Arc<CompactMatrix>, schema: &Schema) -> Self {
        let scaling =
            |coding: &Coding| if let Coding::Real { center, scale } = *coding { (center, scale) } else { (0.0, 1.0) };
        let scalings = schema.free_columns().map(|(_, column)| scaling(&column.coding)).collect();
        let layout = Arc::new(schema.layout());
        let (codes, full_rows) = FullRows::reduce(codes, schema, &layout);
        Self { full_rows, ..Self::from_codes(layout, codes, scalings) }
    }

    /// The weights must have a mean of 1.
    pub(crate) fn with_weights(self, weights: Option<Vec<f32>>) -> Self {
        Self { weights, ..self }
    }

    pub(crate) fn with_labels(self, labels: Option<Labels>) -> Self {
        Self { labels, ..self }
    }

    /// The same rows, once their schema has been given a geometry.
    pub(crate) fn with_geometry(self, schema: &Schema) -> Self {
        Self {
            weights: self.weights,
            labels: self.labels,
            ..Self::new(self.full_rows.map_or(self.codes, |full_rows| full_rows.codes.clone()), schema)
        }
    }

    /// Some of the rows, with their weights scaled to a mean of 1 again.
    pub(crate) fn select(&self, rows: &[usize], schema: &Schema) -> Self {
        let codes = self.all_codes().select(rows);
        let mean = rows.iter().map(|&row| f64::from(self.weight(row))).sum::<f64>() / rows.len() as f64;
        Self {
            weights: self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row] / mean as f32).collect()),
            labels: self.labels.as_ref().map(|labels| labels.select(rows)),
            ..Self::new(Arc::new(codes), schema)
        }
    }

    /// Some of the rows as they are, weights included. Two more follow them, so that a plan for these suits all: the
    /// longest line, and a row with a gap if there is one.
    pub(crate) fn shard(&self, rows: Range<usize>, schema: &Schema) -> Self {
        let lengths = (0..self.len()).map_while(|row| Some((row, self.varying_length(row)?)));
        let longest = lengths.max_by_key(|&(_, length)| length).map_or(0, |(row, _)| row);
        let rows: Vec<usize> = rows.chain([longest]).chain(self.gappy.first().copied()).collect();
        let weights = self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect());
        Self { weights, soft: self.soft, ..self.select(&rows, schema) }
    }

    /// These rows and then those of another, without weights or labels.
    pub(crate) fn followed_by(&self, later: &Self, schema: &Schema) -> Self {
        let mut codes = CompactMatrix::clone(self.all_codes());
        (0..later.len()).for_each(|row| codes.push_entries(later.all_codes().entries(row)));
        Self::new(Arc::new(codes), schema)
    }

    /// Those of every column, with a slot or not.
    fn all_codes(&self) -> &CompactMatrix {
        self.full_rows.as_ref().map_or(&self.codes, |full_rows| &full_rows.codes)
    }

    /// Rows given as slots.
    pub(crate) fn from_slots(layout: &Arc<Layout>, rows: &Array2<f32>) -> Self {
        let mut codes = CompactMatrix::dense(layout.columns().len());
        for row in row_slices(rows) {
            let code = |(support, slots): &(Support, Range<usize>)| match support {
                Support::Categorical(_) if !row[slots.start].is_nan() => support.read_state(&row[slots.clone()]) as f64,
                _ => row[slots.start].into(),
            };
            codes.push(&layout.columns().iter().map(code).collect::<Vec<_>>());
        }
        Self::from_codes(layout.clone(), Arc::new(codes), vec![(0.0, 1.0); layout.columns().len()])
    }

    fn from_codes(layout: Arc<Layout>, codes: Arc<CompactMatrix>, scalings: Vec<(f64, f64)>) -> Self {
        let gappy = (0..codes.height()).filter(|&row| codes.has_gap(row)).collect();
        let is_binary = |column: usize| layout.columns()[column].0 == Support::Binary;
        let is_soft = |row: usize| {
            let mut is_soft = false;
            codes.for_each_nonzero(row, |column, code| is_soft |= code < 1.0 && is_binary(column));
            is_soft
        };
        let soft = !codes.is_narrow() && (0..layout.columns().len()).any(is_binary) && (0..codes.height()).any(is_soft);
        let mut data = Self {
            layout,
            codes,
            scalings,
            blank: Vec::new(),
            blank_bits: Vec::new(),
            weights: None,
            gappy,
            soft,
            full_rows: None,
            labels: None,
        };
        let mut blank = vec![0.0; data.layout.slots()];
        (0..data.scalings.len()).for_each(|column| data.write_code(column, 0.0, &mut blank));
        (data.blank_bits, data.blank) = (bits::pack::<u64, _>(&blank, |slot| slot != 0.0).collect(), blank);
        data
    }

    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub(crate) fn len(&self) -> usize {
        self.codes.height()
    }

    pub(crate) fn weight(&self, row: usize) -> f32 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// A row of a data set of lines, with the symbols that it shows clamped.
    pub(crate) fn line(&self, row: usize) -> Line {
        clamped_line(&self.codes, row, self.layout.slots())
    }

    /// A row's length, unless all rows have the same.
    pub(crate) fn varying_length(&self, row: usize) -> Option<usize> {
        self.layout.row_shape().varying_length(&self.codes, row)
    }

    /// The length of a row of a data set of lines.
    pub(crate) fn length(&self, row: usize) -> usize {
        self.codes.count_nonzero(row)
    }

    pub(crate) fn longest(&self) -> usize {
        (0..self.len()).map(|row| self.length(row)).max().unwrap_or(0)
    }

    pub(crate) fn gappy_rows(&self) -> &[usize] {
        &self.gappy
    }

    pub(crate) fn complete_rows(&self) -> Vec<usize> {
        (0..self.len()).filter(|&row| !self.has_gap(row)).collect()
    }

    pub(crate) fn has_gap(&self, row: usize) -> bool {
        self.gappy.binary_search(&row).is_ok()
    }

    /// A cell as the user gave it, or NaN. The column counts among all of the schema's.
    pub(crate) fn code(&self, row: usize, column: usize) -> f64 {
        self.all_codes().get(row, column)
    }

    /// As the user gave them, before any rule filled a gap.
    pub(crate) fn rows_with_missing_cells(&self) -> usize {
        let Some(FullRows { codes, .. }) = self.full_rows.as_deref() else { return self.gappy.len() };
        (0..self.len()).filter(|&row| codes.has_gap(row)).count()
    }

    /// How many rows have a dependent cell that their slots do not account for.
    pub(crate) fn rows_with_unused_cells(&self) -> usize {
        self.full_rows.as_ref().map_or(0, |full_rows| full_rows.rows_with_unused_cells)
    }

    pub(crate) fn rows_that_break_a_group(&self) -> usize {
        self.full_rows.as_ref().map_or(0, |full_rows| full_rows.rows_that_break_a_group)
    }

    pub(crate) fn is_soft(&self) -> bool {
        self.soft
    }

    fn write_code(&self, column: usize, code: f64, row: &mut [f32]) {
        let (support, slots) = &self.layout.columns()[column];
        let (center, scale) = self.scalings[column];
        match support {
            _ if code.is_nan() => row[slots.clone()].fill(f32::NAN),
            Support::Categorical(_) => support.write_state(code as usize, &mut row[slots.clone()]),
            Support::Binary | Support::Count(_) | Support::Real => row[slots.start] = ((code - center) / scale) as f32,
        }
    }

    /// The rows as slots, with NaN in those of missing cells, but for any categories that are ruled out. A row outside the box is moved to its edge.
    pub(crate) fn slots(&self, rows: &[usize]) -> Array2<f32> {
        let mut slots = Array2::zeros((rows.len(), self.layout.slots()));
        self.write_slots(rows, &mut slots);
        slots
    }

    pub(crate) fn write_slots(&self, rows: &[usize], slots: &mut Array2<f32>) {
        let (layout, codes) = (&self.layout, &self.codes);
        let has_a_slot_a_column = !layout.has_categories();
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (&row, own) in rows.iter().zip(row_slices_mut(slots)) {
                    if has_a_slot_a_column && layout.real_slots().is_empty() {
                        codes.read_row_as(row, own, |code| code as f32);
                    } else if !(has_a_slot_a_column && codes.write_scaled(row, &self.scalings, own)) {
                        self.write_columns(row, own);
                    }
                    layout.confine(own);
                    let ruled_out = self.full_rows.as_ref().and_then(|full_rows| full_rows.ruled_out.get(&row));
                    ruled_out.into_iter().flatten().for_each(|&slot| own[slot] = 0.0);
                }
            },
        );
    }

    /// A row's slots, column by column.
    fn write_columns(&self, row: usize, slots: &mut [f32]) {
        let Some(codes) = self.codes.byte_cells(row).filter(|_| self.layout.real_slots().is_empty()) else {
            slots.copy_from_slice(&self.blank);
            return self.codes.for_each_nonzero(row, |column, code| self.write_code(column, code, slots));
        };
        slots.fill(0.0);
        for ((support, own), &code) in self.layout.columns().iter().zip(codes) {
            let (slot, value) = support.slot_of(code.into());
            slots[own.start + slot] = value;
        }
        bits::for_each_one(self.codes.gaps(row), |column| self.write_code(column, f64::NAN, slots));
    }

    /// Writes a complete row of binary and categorical columns as a bit for each slot.
    pub(crate) fn write_bits(&self, row: usize, words: &mut [u64]) {
        if let Some(packed) = self.codes.bits(row).filter(|_| self.layout.is_binary()) {
            return words.copy_from_slice(packed);
        }
        if let Some(codes) = self.codes.byte_cells(row) {
            words.fill(0);
            for ((support, slots), &code) in self.layout.columns().iter().zip(codes) {
                let (offset, bit) = if *support == Support::Binary { (0, code) } else { (code.into(), 1) };
                let slot: usize = slots.start + offset;
                words[slot / 64] |= u64::from(bit) << (slot % 64);
            }
            return;
        }
        words.copy_from_slice(&self.blank_bits);
        self.codes.for_each_nonzero(row, |column, code| {
            let (support, slots) = &self.layout.columns()[column];
            bits::flip(words, slots.start);
            if *support != Support::Binary {
                bits::flip(words, slots.start + code as usize);
            }
        });
    }

    /// Whether one is a clone of the other.
    #[cfg(feature = "gpu")]
    pub(crate) fn shares_rows_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.codes, &other.codes) && Arc::ptr_eq(&self.layout, &other.layout)
    }

    /// The weighted count, sum and sum of squares of each slot, over the cells that are not missing.
    pub(crate) fn slot_sums(&self) -> Vec<[f64; 3]> {
        self.layout.row_shape().slot_sums(self)
    }
}

impl CodedRows for Dataset {
    fn codes(&self) -> &CompactMatrix {
        &self.codes
    }

    fn scalings(&self) -> &[(f64, f64)] {
        &self.scalings
    }

    fn row_weight(&self, row: usize) -> f64 {
        self.weight(row).into()
    }

    fn column_slots(&self, rows: &[usize]) -> Array2<f32> {
        self.slots(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_bits_and_sums_do_not_depend_on_how_codes_are_held() {
        use Support::{Binary, Categorical, Count, Real};
        let kinds =
            [&[Binary][..], &[Categorical(2), Binary], &[Binary, Categorical(5)], &[Count(9)], &[Real, Count(9)]];
        for kinds in kinds {
            let layout = Arc::new(Layout::new(kinds.iter().copied().cycle().take(70)));
            let mut slots = Array2::zeros((100, layout.slots()));
            for (row, own) in row_slices_mut(&mut slots).enumerate() {
                for (column, (support, place)) in layout.columns().iter().enumerate() {
                    let state = (row * row + column / 2) % support.states().unwrap_or(4);
                    support.write_state(state, &mut own[place.clone()]);
                    if row % 3 == 1 && (row + column) % 7 == 0 {
                        own[place.clone()].fill(f32::NAN);
                    }
                }
            }
            let (data, rows) = (Dataset::from_slots(&layout, &slots), Vec::from_iter(0..100));
            let mut entries = CompactMatrix::from_entries(0, 70, Vec::new());
            rows.iter().for_each(|&row| entries.push_entries(data.codes.entries(row)));
            let sparse = Dataset::from_codes(layout.clone(), Arc::new(entries), data.scalings.clone());
            assert!(data.codes.is_narrow() && !data.is_soft());
            assert_eq!(data.slot_sums(), sparse.slot_sums());
            for data in [data, sparse] {
                assert_eq!(data.slots(&rows).mapv(f32::to_bits), slots.mapv(f32::to_bits));
                assert_eq!(data.gappy_rows(), Vec::from_iter((1..100).step_by(3)));
                for (row, own) in row_slices(&slots).enumerate().filter(|&(row, _)| layout.is_bits() && row % 3 != 1) {
                    let mut words = vec![u64::MAX; layout.slots().div_ceil(64)];
                    data.write_bits(row, &mut words);
                    assert!(bits::pack::<u64, _>(own, |slot| slot == 1.0).eq(words));
                }
            }
        }
    }
}
