//! Checked rows, ready to be handed to a backend as slots or as bits.

use std::{ops::Range, sync::Arc};

use contradiv_kernels::{Kernels, Key};
use ndarray::Array2;

use super::{
    classes::Labels,
    dependents::FullRows,
    layout::{Layout, Support},
    lines::Line,
    matrix::CompactMatrix,
    recode::{Soft, recode},
    schema::{Coding, ColumnRole, Schema},
    table::Table,
    weights::row_weights,
};
use crate::support::{
    dense::{row_slices, row_slices_mut},
    error::Result,
    numeric::log_factorial,
};

/// A row pays this for each cell outside the box. So little mass then lies there that densities still sum to 1.
const LOG_SHARE_OUTSIDE: f64 = -13.8;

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
    whole: Option<FullRows>,
    labels: Option<Labels>,
}

impl Dataset {
    /// Every row of a table that [`Schema::prepare`] gave, unweighted.
    pub(crate) fn new(table: &Table, schema: &Schema, soft: Soft, seed: u64) -> Result<Self> {
        table.require_rows()?;
        Ok(Self { labels: Labels::of(table, schema), ..Self::coded(recode(table, schema, soft, seed)?, schema) })
    }

    fn coded(codes: Arc<CompactMatrix>, schema: &Schema) -> Self {
        let scaling =
            |coding: &Coding| if let Coding::Real { center, scale } = *coding { (center, scale) } else { (0.0, 1.0) };
        let scalings = schema.free_columns().map(|(_, column)| scaling(&column.coding)).collect();
        let (codes, whole) = FullRows::reduce(codes, schema);
        Self { whole, ..Self::from_codes(Arc::new(schema.layout()), codes, scalings) }
    }

    /// The same rows, once their schema has been given a geometry.
    pub(crate) fn with_geometry(self, schema: &Schema) -> Self {
        Self {
            weights: self.weights,
            labels: self.labels,
            ..Self::coded(self.whole.map_or(self.codes, |whole| whole.codes), schema)
        }
    }

    /// Some of the rows, with their weights scaled to a mean of 1 again.
    pub(crate) fn select(&self, rows: &[usize], schema: &Schema) -> Self {
        let codes = self.all_codes().select(rows);
        let mean = rows.iter().map(|&row| f64::from(self.weight(row))).sum::<f64>() / rows.len() as f64;
        Self {
            weights: self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row] / mean as f32).collect()),
            labels: self.labels.as_ref().map(|labels| labels.select(rows)),
            ..Self::coded(Arc::new(codes), schema)
        }
    }

    /// Some of the rows as they are, weights included. Two more follow them, so that a plan for these suits all: the
    /// longest line, and a row with a gap if there is one.
    pub(crate) fn portion(&self, rows: Range<usize>, schema: &Schema) -> Self {
        let longest = (0..self.len()).take_while(|_| self.layout.is_lines()).max_by_key(|&row| self.length(row));
        let rows: Vec<usize> = rows.chain([longest.unwrap_or(0)]).chain(self.gappy.first().copied()).collect();
        let weights = self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect());
        Self { weights, soft: self.soft, ..self.select(&rows, schema) }
    }

    /// These rows and then those of another, without weights or labels.
    pub(crate) fn followed_by(&self, later: &Self, schema: &Schema) -> Self {
        let mut codes = CompactMatrix::clone(self.all_codes());
        (0..later.len()).for_each(|row| codes.push_entries(later.all_codes().entries(row)));
        Self::coded(Arc::new(codes), schema)
    }

    /// Those of every column, with a slot or not.
    fn all_codes(&self) -> &CompactMatrix {
        self.whole.as_ref().map_or(&self.codes, |whole| &whole.codes)
    }

    /// The rows of positive weight of a table as the user has it, transformed and weighted.
    pub(crate) fn weighted(table: &Table, schema: &Schema, soft: Soft, seed: u64) -> Result<Self> {
        Self::of_weighted_rows(&*schema.weighted_rows(table)?, schema, soft, seed)
    }

    /// The same, of a table that [`Schema::weighted_rows`] gave.
    pub(crate) fn of_weighted_rows(table: &Table, schema: &Schema, soft: Soft, seed: u64) -> Result<Self> {
        let data = Self::new(table, schema, soft, seed)?;
        Ok(Self { weights: row_weights(table, schema.locate_role(table, ColumnRole::Weights), schema)?, ..data })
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
        let (mut gappy, mut soft) = (Vec::new(), false);
        for row in (0..codes.height()).filter(|_| !codes.is_bits()) {
            let mut has_gap = false;
            codes.for_each_nonzero(row, |column, code| {
                has_gap |= code.is_nan();
                soft |= code < 1.0 && layout.columns()[column].0 == Support::Binary;
            });
            gappy.extend(has_gap.then_some(row));
        }
        let mut data = Self {
            layout,
            codes,
            scalings,
            blank: Vec::new(),
            blank_bits: Vec::new(),
            weights: None,
            gappy,
            soft,
            whole: None,
            labels: None,
        };
        let mut blank = vec![0.0; data.layout.slots()];
        (0..data.scalings.len()).for_each(|column| data.write_code(column, 0.0, &mut blank));
        let word = |slots: &[f32]| slots.iter().rfold(0, |word, &slot| word << 1 | u64::from(slot != 0.0));
        (data.blank_bits, data.blank) = (blank.chunks(64).map(word).collect(), blank);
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
        let (mut line, symbols) = (Vec::new(), self.layout.slots() as u16);
        self.codes
            .for_each_nonzero(row, |_, code| line.push(if code.is_nan() { 0 } else { code as u16 - 1 + symbols }));
        line
    }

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
        let Some(FullRows { codes, .. }) = &self.whole else { return self.gappy.len() };
        (0..self.len()).filter(|&row| (0..codes.width()).any(|column| codes.get(row, column).is_nan())).count()
    }

    /// How many rows have a dependent cell that their slots do not account for.
    pub(crate) fn rows_with_unused_cells(&self) -> usize {
        self.whole.as_ref().map_or(0, |whole| whole.rows_with_unused_cells)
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

    /// The rows as slots, with NaN in those of missing cells. A row outside the box is moved to its edge.
    pub(crate) fn slots(&self, rows: &[usize]) -> Array2<f32> {
        let mut slots = Array2::zeros((rows.len(), self.layout.slots()));
        self.write_slots(rows, &mut slots);
        slots
    }

    pub(crate) fn write_slots(&self, rows: &[usize], slots: &mut Array2<f32>) {
        let has_a_slot_a_column = self.layout.is_real() || self.layout.is_binary();
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (&row, line) in rows.iter().zip(row_slices_mut(slots)) {
                    if !(has_a_slot_a_column && self.codes.write_scaled(row, &self.scalings, line)) {
                        line.copy_from_slice(&self.blank);
                        self.codes.for_each_nonzero(row, |column, code| self.write_code(column, code, line));
                    }
                    self.layout.confine(line);
                }
            },
        );
    }

    /// Writes a complete row of binary and categorical columns as a bit for each slot.
    pub(crate) fn write_bits(&self, row: usize, words: &mut [u64]) {
        if let Some(bits) = self.codes.bits(row).filter(|_| self.layout.is_binary()) {
            return words.copy_from_slice(bits);
        }
        words.copy_from_slice(&self.blank_bits);
        let mut flip = |slot: usize| words[slot / 64] ^= 1 << (slot % 64);
        self.codes.for_each_nonzero(row, |column, code| {
            let (support, slots) = &self.layout.columns()[column];
            flip(slots.start);
            if *support != Support::Binary {
                flip(slots.start + code as usize);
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
        let mut sums = vec![[0.0; 3]; self.layout.slots()];
        let mut zero_weights = vec![(0..self.len()).map(|row| f64::from(self.weight(row))).sum(); self.codes.width()];
        let mut add = |column: usize, code: f64, weight: f64| {
            let (support, slots) = &self.layout.columns()[column];
            let (center, scale) = self.scalings[column];
            let (slot, value) = match support {
                Support::Categorical(_) => (slots.start + code as usize, 1.0),
                Support::Binary | Support::Count(_) => (slots.start, code),
                Support::Real => (slots.start, (code - center) / scale),
            };
            let [count, sum, squares] = &mut sums[slot];
            (*count, *sum, *squares) = (*count + weight, *sum + weight * value, *squares + weight * value * value);
        };
        for row in 0..self.len() {
            let weight = f64::from(self.weight(row));
            self.codes.for_each_nonzero(row, |column, code| {
                let (column, code) = if self.layout.is_lines() { (0, code - 1.0) } else { (column, code) };
                zero_weights[column] -= weight;
                if !code.is_nan() {
                    add(column, code, weight);
                }
            });
        }
        // A line's zeros only pad it.
        zero_weights.retain(|_| !self.layout.is_lines());
        zero_weights.into_iter().enumerate().for_each(|(column, weight)| add(column, 0.0, weight));
        for (_, slots) in self.layout.columns() {
            let count = sums[slots.clone()].iter().map(|[count, ..]| count).sum();
            sums[slots.clone()].iter_mut().for_each(|sum| sum[0] = count);
        }
        sums
    }

    /// The weighted sum of `ln(count!)` over every count.
    pub(crate) fn total_log_factorial(&self) -> f64 {
        let mut total = 0.0;
        for row in (0..self.len()).filter(|_| !self.layout.count_slots().is_empty()) {
            self.codes.for_each_nonzero(row, |column, code| {
                if matches!(self.layout.columns()[column].0, Support::Count(_)) && !code.is_nan() {
                    total += f64::from(self.weight(row)) * log_factorial(code);
                }
            });
        }
        total
    }

    /// For each row, what turns a log density of its slots into one in the user's units.
    pub(crate) fn log_jacobians(&self) -> Vec<f64> {
        let log_scales: Vec<f64> = self.scalings.iter().map(|(_, scale)| scale.ln()).collect();
        let mut jacobians = vec![-log_scales.iter().sum::<f64>(); self.len()];
        let log_stretches = self.whole.iter().flat_map(|whole| &whole.log_stretches);
        jacobians.iter_mut().zip(log_stretches).for_each(|(jacobian, log_stretch)| *jacobian -= log_stretch);
        for &row in self.gappy.iter().filter(|_| !self.layout.real_slots().is_empty()) {
            self.codes.for_each_nonzero(row, |column, code| {
                jacobians[row] += if code.is_nan() { log_scales[column] } else { 0.0 };
            });
        }
        jacobians
    }

    /// The rows that lie outside the box, each with what its log density loses against its nearest point inside.
    pub(crate) fn rows_outside(&self) -> Vec<(usize, f64)> {
        let loss = |row: usize| {
            let cells = self.layout.columns().iter().zip(&self.scalings).enumerate();
            let distances = cells.map(|(column, ((_, slots), (center, scale)))| {
                let [low, high] = self.layout.bounds(slots.start).map(f64::from);
                let value = (self.codes.get(row, column) - center) / scale;
                (low - value).max(value - high)
            });
            distances
                .filter(|&distance| distance > 0.0)
                .map(|distance| 2.0 * distance.ln_1p() - LOG_SHARE_OUTSIDE)
                .sum()
        };
        let rows = (0..self.len()).take_while(|_| self.layout.is_boxed());
        rows.map(|row| (row, loss(row))).filter(|&(_, loss)| loss > 0.0).collect()
    }

    /// A hash of a row's cells, as a child of `key`.
    pub(crate) fn content_key(&self, row: usize, mut key: Key) -> Key {
        self.codes.for_each_nonzero(row, |column, code| {
            key = key.at(column as u64).at(if code.is_nan() { u64::MAX } else { code.to_bits() });
        });
        key
    }

    /// A hash of every row and weight, by which a checkpoint knows its data.
    pub(crate) fn fingerprint(&self) -> u64 {
        let add_row = |key: Key, row| self.content_key(row, key.at(self.weight(row).to_bits().into()));
        let labels = self.labels.iter().flat_map(|labels| (0..self.len()).filter_map(|row| labels.get(row)));
        let key = labels.flat_map(str::bytes).fold(Key::new(0), |key, byte| key.at(byte.into()));
        (0..self.len()).fold(key, add_row).bits()
    }
}
