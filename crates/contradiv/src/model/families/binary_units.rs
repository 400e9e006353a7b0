//! All that follows from a bank's experts being `1 + exp(beta * logit)`, each with a binary hidden unit. A family gives
//! only its logits and what their parts add to a field and to a gradient. Arrays have a column for each unit.

use contradiv_kernels::Kernels;
use ndarray::{ArrayView2, ArrayViewMut2};

use crate::{
    model::{
        expert::{
            Hidden,
            capabilities::{exact::Enumerable, sampling::BinaryUnits},
        },
        field::{Field, FieldMoments},
    },
    support::{
        dense::{Scratch, flat_mut, row_slices, row_slices_mut},
        random::Random,
    },
};

/// Binary units whose joint states can be listed.
pub(super) trait EnumerableUnits: BinaryUnits {
    /// The part of each unit's logit that does not depend on the row.
    fn constants(&self, derived: &[f32]) -> Vec<f64>;

    fn add_listed_to_field(&self, derived: &[f32], states: ArrayView2<'_, f32>, field: &mut Field) {
        self.add_to_field(derived, states, field);
    }

    /// As [`BinaryUnits::add_sums`], over rows of which only the moments are known.
    fn add_moment_sums(&self, states: Scratch, moments: &FieldMoments, weights: &[f32], sums: &mut [f32]);
}

#[doc(hidden)]
impl<S: BinaryUnits> Hidden for S {
    fn add_draw(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        self.add_to_field(derived, draw(self.logits(derived, rows), beta, random).view(), field);
    }

    fn features(&self) -> usize {
        self.count()
    }

    fn expect(&self, derived: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        features.assign(&probabilities(self.logits(derived, rows), 1.0));
    }
}

impl<S: EnumerableUnits> Enumerable for S {
    fn radices(&self) -> Vec<usize> {
        vec![2; self.count()]
    }

    fn add_states(&self, derived: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, constants: &mut [f64]) {
        let (own, states) = (self.constants(derived), to_numbers(states));
        for (constant, state) in constants.iter_mut().zip(row_slices(&states)) {
            *constant += state.iter().zip(&own).map(|(&on, own)| f64::from(on) * own).sum::<f64>();
        }
        self.add_listed_to_field(derived, states.view(), field);
    }

    fn add_state_gradient(
        &self,
        _derived: &[f32],
        states: ArrayView2<'_, usize>,
        moments: &FieldMoments,
        weights: &[f32],
        sums: &mut [f32],
    ) {
        self.add_moment_sums(to_numbers(states), moments, weights, sums);
    }
}

pub(super) fn add_log_f(
    units: &impl BinaryUnits,
    derived: &[f32],
    rows: ArrayView2<'_, f32>,
    beta: f32,
    totals: &mut [f64],
) {
    add_log_f_of_logits(&units.logits(derived, rows), beta, totals);
}

pub(super) fn add_log_f_of_logits(logits: &Scratch, beta: f32, totals: &mut [f64]) {
    let kernels = Kernels::detect();
    totals.iter_mut().zip(row_slices(logits)).for_each(|(total, logits)| *total += kernels.softplus_sum(logits, beta));
}

pub(super) fn add_gradient(
    units: &impl BinaryUnits,
    derived: &[f32],
    rows: ArrayView2<'_, f32>,
    weights: &[f32],
    sums: &mut [f32],
) {
    units.add_sums(probabilities(units.logits(derived, rows), 1.0), rows, weights, sums);
}

pub(crate) fn probabilities(mut logits: Scratch, beta: f32) -> Scratch {
    if beta != 1.0 {
        *logits *= beta;
    }
    Kernels::detect().sigmoid(flat_mut(&mut logits));
    logits
}

/// The derivatives of `log f` in the logits.
pub(super) fn logit_slopes(units: &impl BinaryUnits, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32) -> Scratch {
    let mut slopes = probabilities(units.logits(derived, rows), beta);
    *slopes *= beta;
    slopes
}

/// `beta` where a unit is drawn on, and 0 elsewhere.
fn draw(logits: Scratch, beta: f32, random: &mut [Random]) -> Scratch {
    let mut states = probabilities(logits, beta);
    row_slices_mut(&mut states).zip(random).for_each(|(row, random)| random.turn_on(row, beta));
    states
}

fn to_numbers(listed: ArrayView2<'_, usize>) -> Scratch {
    let mut states = Scratch::zeros(listed.nrows(), listed.ncols());
    states.zip_mut_with(&listed, |state, &on| *state = on as f32);
    states
}
