//! A list of normalised distributions with independent columns, of which mixtures and uni-gauss experts are made.
//!
//! A bank's parameters are a logit for each component, which the family interprets, then each one's location in every slot
//! (a logit or log rate if discrete, a mean if real), and then its log precision in every real one.
//!
//! A component's derived parameters are its log density's constant, its natural parameters, and its ellipsoid. The sums
//! that stand for a gradient are its mass, and its sums of the slots and of their squares, in the first three of those places.

use std::f32::consts::TAU;

use contradiv_kernels::{
    Ellipsoids, Kernels,
    elementary::{exp, sum},
};
use ndarray::{Array2, ArrayView2};

use crate::{
    data::layout::Layout,
    model::{
        expert::{LOG_PRECISION_LIMIT, capabilities::learning::StepScaling},
        field::{Field, factorial::Factorial},
    },
    support::dense::{
        Scratch, add_product, as_rows, flat, flat_mut, parts, parts_mut, product, row_slices, row_slices_mut,
        weigh_rows, zip_cells,
    },
};

#[derive(Debug)]
pub(super) struct Components {
    pub(super) count: usize,
    /// The columns that they cover.
    pub(super) layout: Layout,
}

impl Components {
    fn ellipsoids(&self) -> Ellipsoids {
        Ellipsoids { count: self.count, dimensions: self.layout.real_slots().len() }
    }

    /// The lengths of the logits, of the locations and of the log precisions.
    pub(super) fn parameter_lengths(&self) -> [usize; 3] {
        [self.count, self.count * self.layout.slots(), self.count * self.layout.real_slots().len()]
    }

    fn derived_lengths(&self) -> [usize; 4] {
        let naturals = self.count.saturating_mul(self.layout.slots());
        [self.count, naturals, naturals, self.ellipsoids().packed_len()]
    }

    pub(super) fn derived_length(&self) -> usize {
        self.derived_lengths().into_iter().fold(0, usize::saturating_add)
    }

    /// The linear terms and the precisions, with a row for each component.
    pub(super) fn naturals<'a>(&self, derived: &'a [f32]) -> [ArrayView2<'a, f32>; 2] {
        let [_, linear, precision, _] = parts(derived, self.derived_lengths());
        [linear, precision].map(|values| as_rows(values, self.count))
    }

    pub(super) fn prepare(&self, parameters: &[f32], derived: &mut [f32]) {
        let (slots, reals) = (self.layout.slots(), self.layout.real_slots());
        let [_, locations, log_precisions] = parts(parameters, self.parameter_lengths());
        let [constants, linear, precision, packed] = parts_mut(derived, self.derived_lengths());
        let (means, mut roots) =
            (self.layout.reals(as_rows(locations, self.count)), Scratch::zeros(self.count, reals.len()));
        zip_cells(flat_mut(&mut roots), log_precisions, |root, log| *root = exp(0.5 * log));
        linear.copy_from_slice(locations);
        for (index, (linear, precision)) in linear.chunks_mut(slots).zip(precision.chunks_mut(slots)).enumerate() {
            let own = index * reals.len()..(index + 1) * reals.len();
            let roots = &flat(roots.view())[own.clone()];
            for (&slot, root) in reals.iter().zip(roots) {
                precision[slot] = root * root;
                linear[slot] *= root * root;
            }
            self.ellipsoids().set(packed, index, &flat(means.view())[own.clone()], roots);
            let peak = 0.5 * (sum(&log_precisions[own]) - reals.len() as f64 * f64::from(TAU.ln()));
            constants[index] =
                (peak - Factorial::new(&self.layout, linear, precision).discrete().log_normalizer(None)) as f32;
        }
    }

    /// Each row's log density under each component, less the factorials of any counts.
    pub(super) fn log_densities(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        let [constants, linear, _, packed] = parts(derived, self.derived_lengths());
        let mut logs = Scratch::repeat(rows.nrows(), constants);
        if !self.layout.is_real() {
            let mut discrete = Scratch::copy(rows);
            row_slices_mut(&mut discrete)
                .for_each(|row| self.layout.real_slots().iter().for_each(|&slot| row[slot] = 0.0));
            add_product(discrete.view(), as_rows(linear, self.count).t(), flat_mut(&mut logs));
        }
        let reals = self.layout.reals(rows);
        Kernels::detect().subtract_half_squares(self.ellipsoids(), packed, flat(reals.view()), flat_mut(&mut logs));
        logs
    }

    /// What a component's log density adds to its field's terms. It is found from the rounded natural parameters, since
    /// it must cancel against them.
    pub(super) fn field_constant(&self, derived: &[f32], index: usize) -> f64 {
        let [linear, precision] = self.naturals(derived);
        let squares = self
            .layout
            .real_slots()
            .iter()
            .map(|&slot| f64::from(linear[[index, slot]]).powi(2) / f64::from(precision[[index, slot]]));
        f64::from(derived[index]) - 0.5 * squares.sum::<f64>()
    }

    /// Adds to each row's field the components, each times its share in that row.
    pub(super) fn add_to_field(&self, derived: &[f32], shares: ArrayView2<'_, f32>, field: &mut Field) {
        let [linear, precision] = self.naturals(derived);
        add_product(shares, linear, flat_mut(&mut field.linear));
        if !self.layout.real_slots().is_empty() {
            add_product(shares, precision, flat_mut(&mut field.precision));
        }
    }

    /// Adds each component's share times the gradient of its log density in the real slots.
    pub(super) fn add_slopes(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        shares: &Array2<f32>,
        slopes: &mut [f32],
    ) {
        let [linear, precision] = self.naturals(derived).map(|natural| self.layout.reals(natural));
        let mut pulls = product(shares.view(), precision.view());
        zip_cells(flat_mut(&mut pulls), flat(self.layout.reals(rows).view()), |pull, value| *pull *= value);
        zip_cells(slopes, flat(pulls.view()), |slope, pull| *slope -= pull);
        add_product(shares.view(), linear.view(), slopes);
    }

    /// `squares` are those of the rows, if they are not given.
    pub(super) fn add_sums(
        &self,
        mut shares: Scratch,
        weights: &[f32],
        rows: ArrayView2<'_, f32>,
        squares: Option<ArrayView2<'_, f32>>,
        totals: &mut [f32],
    ) {
        let [masses, sums, square_sums, _] = parts_mut(totals, self.derived_lengths());
        weigh_rows(&mut shares, weights, masses);
        add_product(shares.t(), rows, sums);
        match squares {
            _ if self.layout.real_slots().is_empty() => {}
            Some(squares) => add_product(shares.t(), squares, square_sums),
            None => {
                let mut squares = Scratch::zeros(rows.nrows(), rows.ncols());
                zip_cells(flat_mut(&mut squares), flat(rows), |square, value| *square = value * value);
                add_product(shares.t(), squares.view(), square_sums);
            }
        }
    }

    /// The masses, the sums and the sums of squares.
    pub(super) fn sums<'a>(&self, totals: &'a [f32]) -> [&'a [f32]; 3] {
        let [masses, sums, squares, _] = parts(totals, self.derived_lengths());
        [masses, sums, squares]
    }

    /// Each parameter's gradient is what the rows assigned to its component show, less what the component expects. The
    /// logits are left to the family.
    pub(super) fn pull_back(&self, parameters: &[f32], derived: &[f32], totals: &[f32], gradient: &mut [f32]) {
        let (slots, reals) = (self.layout.slots(), self.layout.real_slots());
        let ([masses, sums, squares], [linear, precision]) = (self.sums(totals), self.naturals(derived).map(flat));
        let [_, locations, log_precisions] = parts_mut(gradient, self.parameter_lengths());
        let ([_, own_locations, _], mut spare) =
            (parts(parameters, self.parameter_lengths()), Scratch::zeros(2, slots));
        let [means, unused] = parts_mut(flat_mut(&mut spare), [slots; 2]);
        for (index, &mass) in masses.iter().enumerate() {
            let [sums, squares, linear, precision, own] =
                [sums, squares, linear, precision, own_locations].map(|values| &values[index * slots..][..slots]);
            means.copy_from_slice(own);
            Factorial::new(&self.layout, linear, precision).discrete().moments(None, means, unused);
            for (&slot, slope) in reals.iter().zip(&mut log_precisions[index * reals.len()..]) {
                let spread = squares[slot] - means[slot] * (2.0 * sums[slot] - mass * means[slot]);
                *slope += 0.5 * (mass - precision[slot] * spread);
            }
            let terms = sums.iter().zip(&*means).zip(precision);
            for (slope, ((sum, mean), &precision)) in locations[index * slots..].iter_mut().zip(terms) {
                *slope += (sum - mass * mean) * if precision > 0.0 { precision } else { 1.0 };
            }
        }
    }

    pub(super) fn constrain(&self, parameters: &mut [f32]) {
        let [.., log_precisions] = parts_mut(parameters, self.parameter_lengths());
        log_precisions.iter_mut().for_each(|log| *log = log.clamp(-LOG_PRECISION_LIMIT, LOG_PRECISION_LIMIT));
    }
}

impl StepScaling for Components {
    /// A narrow component's means would otherwise overshoot.
    fn shorten_step(&self, parameters: &mut [f32], changes: &[f32], power: f32) {
        let [_, locations, log_precisions] = parts_mut(parameters, self.parameter_lengths());
        let [_, moves, log_changes] = parts(changes, self.parameter_lengths());
        let (slots, reals) = (self.layout.slots(), self.layout.real_slots());
        let mut excess = Scratch::copy(as_rows(log_precisions, self.count));
        zip_cells(flat_mut(&mut excess), log_changes, |log, change| {
            *log = 1.0 - exp(-0.5 * power * (*log - change).max(0.0))
        });
        for ((locations, moves), excess) in
            locations.chunks_mut(slots).zip(moves.chunks(slots)).zip(row_slices(&excess))
        {
            reals.iter().zip(excess).for_each(|(&slot, excess)| locations[slot] -= excess * moves[slot]);
        }
    }
}
