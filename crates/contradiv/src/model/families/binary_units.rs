//! Experts of the form `1 + exp(beta * logit)`, each with a hidden switch. Arrays have a column for each expert.

use contradiv_kernels::Kernels;
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use crate::{
    model::{
        expert::{Hidden, capabilities::BinaryUnits},
        field::Field,
    },
    support::{
        dense::{Scratch, flat_mut, row_slices, row_slices_mut},
        random::Random,
    },
};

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

pub(super) fn add_log_f(logits: &Array2<f32>, beta: f32, totals: &mut [f64]) {
    let kernels = Kernels::detect();
    totals.iter_mut().zip(row_slices(logits)).for_each(|(total, logits)| *total += kernels.softplus_sum(logits, beta));
}

pub(crate) fn probabilities(mut logits: Scratch, beta: f32) -> Scratch {
    if beta != 1.0 {
        *logits *= beta;
    }
    Kernels::detect().sigmoid(flat_mut(&mut logits));
    logits
}

/// The derivatives of `log f` in the logits.
pub(super) fn slopes(logits: Scratch, beta: f32) -> Scratch {
    let mut slopes = probabilities(logits, beta);
    *slopes *= beta;
    slopes
}

/// `beta` where a switch is drawn on, and 0 elsewhere.
fn draw(logits: Scratch, beta: f32, random: &mut [Random]) -> Scratch {
    let mut states = probabilities(logits, beta);
    row_slices_mut(&mut states).zip(random).for_each(|(row, random)| random.turn_on(row, beta));
    states
}

pub(super) fn states(listed: ArrayView2<'_, usize>) -> Scratch {
    let mut states = Scratch::zeros(listed.nrows(), listed.ncols());
    states.zip_mut_with(&listed, |state, &on| *state = on as f32);
    states
}

/// The [`states`], once each has been given the constants of the switches that are on.
pub(super) fn listed(listed: ArrayView2<'_, usize>, own: &[f64], constants: &mut [f64]) -> Scratch {
    let states = states(listed);
    for (constant, state) in constants.iter_mut().zip(row_slices(&states)) {
        *constant += state.iter().zip(own).map(|(&on, own)| f64::from(on) * own).sum::<f64>();
    }
    states
}
