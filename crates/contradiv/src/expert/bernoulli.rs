//! The hidden units of a restricted Boltzmann machine: `f(v, beta) = 1 + exp(beta (w . v + b))`.

use contradiv_kernels::Kernels;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis, aview1, linalg::general_mat_mul};

use super::{
    Block, Expert, ExpertSpec, Field, Hidden, Layout, Random, Tail,
    listable::{Listable, Moments},
};
use crate::{
    data::{lines, lines_mut},
    error::{Error, Result},
};

const INITIAL_SPREAD: f64 = 0.01;
/// Units that start mostly off stay sparser, which makes the packed backend faster and has not hurt held-out rows.
const INITIAL_BIAS: f32 = -1.5;

#[derive(Debug)]
pub(crate) struct Bernoulli {
    units: usize,
    layout: Layout,
}

impl Bernoulli {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        match spec.states() {
            None => Ok(Self { units: spec.count(), layout: layout.clone() }),
            Some(_) => Err(Error::options(format_args!("{spec} takes no states; write bernoulli:{}", spec.count()))),
        }
    }

    pub(crate) fn units(&self) -> usize {
        self.units
    }

    fn split<'a>(&self, parameters: &'a [f32]) -> (ArrayView2<'a, f32>, ArrayView1<'a, f32>) {
        let (weights, bias) = parameters.split_at(self.units * self.layout.slots());
        (ArrayView2::from_shape((self.units, self.layout.slots()), weights).expect("sized by `blocks`"), aview1(bias))
    }

    fn logits(&self, parameters: &[f32], rows: ArrayView2<'_, f32>) -> Array2<f32> {
        let (weights, bias) = self.split(parameters);
        let mut logits = Array2::zeros((rows.nrows(), self.units));
        general_mat_mul(1.0, &rows, &weights.t(), 0.0, &mut logits);
        logits + bias
    }

    fn probabilities(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32) -> Array2<f32> {
        let (mut logits, kernels) = (self.logits(parameters, rows) * beta, Kernels::detect());
        lines_mut(&mut logits).for_each(|row| kernels.sigmoid(row));
        logits
    }

    /// The gradient is linear in both layers, so their means serve as well as their states.
    fn add_outer_products(
        &self,
        hidden: Array2<f32>,
        visible: ArrayView2<'_, f32>,
        weights: &[f32],
        total: &mut [f32],
    ) {
        let hidden = hidden * aview1(weights).insert_axis(Axis(1));
        let (outer, sums) = total.split_at_mut(self.units * self.layout.slots());
        let mut outer = ArrayViewMut2::from_shape((self.units, self.layout.slots()), outer).expect("sized by `blocks`");
        general_mat_mul(1.0, &hidden.t(), &visible, 1.0, &mut outer);
        ArrayViewMut1::from(sums).scaled_add(1.0, &hidden.sum_axis(Axis(0)));
    }
}

impl Expert for Bernoulli {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::weights("weights", self.units, &self.layout), Block::bias("bias", self.units)]
    }

    fn tail(&self) -> Tail {
        Tail::Linear
    }

    fn initialize(&self, parameters: &mut [f32], _examples: ArrayView2<'_, f32>, random: &mut Random) {
        parameters[..self.units * self.layout.slots()].fill_with(|| (INITIAL_SPREAD * random.normal()) as f32);
        parameters[self.units * self.layout.slots()..].fill(INITIAL_BIAS);
    }

    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let kernels = Kernels::detect();
        for (total, logits) in totals.iter_mut().zip(lines(&self.logits(parameters, rows))) {
            *total += kernels.softplus_sum(logits, beta);
        }
    }

    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        self.add_outer_products(self.probabilities(parameters, rows, 1.0), rows, weights, gradient);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn listable(&self) -> Option<&dyn Listable> {
        Some(self)
    }
}

impl Hidden for Bernoulli {
    fn add_draw(
        &self,
        parameters: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        let mut hidden = self.probabilities(parameters, rows, beta);
        for (units, random) in lines_mut(&mut hidden).zip(random) {
            units.iter_mut().for_each(|unit| *unit = if random.uniform() < f64::from(*unit) { beta } else { 0.0 });
        }
        general_mat_mul(1.0, &hidden, &self.split(parameters).0, 1.0, &mut field.linear);
    }

    fn features(&self) -> usize {
        self.units
    }

    fn expect(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        features.assign(&self.probabilities(parameters, rows, 1.0));
    }
}

impl Listable for Bernoulli {
    fn radices(&self) -> Vec<usize> {
        vec![2; self.units]
    }

    fn add_states(&self, parameters: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, constants: &mut [f64]) {
        let (weights, bias) = self.split(parameters);
        general_mat_mul(1.0, &states.mapv(|state| state as f32), &weights, 1.0, &mut field.linear);
        for (constant, state) in constants.iter_mut().zip(states.rows()) {
            *constant += state.iter().zip(bias).map(|(&on, &bias)| on as f64 * f64::from(bias)).sum::<f64>();
        }
    }

    fn add_state_gradient(
        &self,
        _parameters: &[f32],
        states: ArrayView2<'_, usize>,
        moments: Moments<'_>,
        weights: &[f32],
        gradient: &mut [f32],
    ) {
        self.add_outer_products(states.mapv(|state| state as f32), moments.means, weights, gradient);
    }
}
