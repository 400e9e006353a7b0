//! The hidden units of a restricted Boltzmann machine: `f(v, beta) = 1 + exp(beta (w . v + b))`.

use ndarray::{ArrayView2, ArrayViewMut2};

use super::binary_units;
use crate::{
    data::layout::Layout,
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            capabilities::{BinaryUnits, Capabilities, Enumerable, StandaloneExpert},
            spec::ExpertSpec,
        },
        field::{Field, FieldMoments, factorial::Factorial},
    },
    support::{
        dense::{Scratch, add_product, add_sparse_product, as_rows, flat_mut, rows_of, weigh_rows},
        error::Result,
        numeric::softmax,
        random::Random,
    },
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
        Ok(Self { units: spec.plain_count()?, layout: layout.clone() })
    }

    pub(crate) fn units(&self) -> usize {
        self.units
    }

    fn split<'a>(&self, parameters: &'a [f32]) -> (ArrayView2<'a, f32>, &'a [f32]) {
        let (weights, bias) = parameters.split_at(self.units * self.layout.slots());
        (as_rows(weights, self.units), bias)
    }
}

impl BinaryUnits for Bernoulli {
    fn count(&self) -> usize {
        self.units
    }

    fn logits(&self, parameters: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        let (weights, bias) = self.split(parameters);
        let mut logits = Scratch::repeat(rows.nrows(), bias);
        add_product(rows, weights.t(), flat_mut(&mut logits));
        logits
    }

    /// The gradient is linear in both layers, so their means serve as well as their states.
    fn add_sums(&self, mut on: Scratch, rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        let (outer, sums) = gradient.split_at_mut(self.units * self.layout.slots());
        weigh_rows(&mut on, weights, sums);
        add_product(on.t(), rows, outer);
    }

    fn add_to_field(&self, parameters: &[f32], states: ArrayView2<'_, f32>, field: &mut Field) {
        add_sparse_product(states, self.split(parameters).0, flat_mut(&mut field.linear));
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
        binary_units::add_log_f(&self.logits(parameters, rows), beta, totals);
    }

    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        self.add_sums(binary_units::probabilities(self.logits(parameters, rows), 1.0), rows, weights, gradient);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> &dyn Capabilities {
        self
    }
}

impl Capabilities for Bernoulli {
    /// A unit is a mixture of the even distribution and one that its weights tilt.
    fn standalone_experts(&self, parameters: &[f32], layout: &Layout) -> Option<Vec<StandaloneExpert>> {
        let ((weights, biases), zeros) = (self.split(parameters), vec![0.0; layout.slots()]);
        let standalone = |(weights, bias): (&[f32], &f32)| {
            let [off, on] = [&zeros, weights].map(|linear| Factorial::new(layout, linear, &zeros));
            let mut start = vec![0.0, bias + (on.log_normalizer(None) - off.log_normalizer(None)) as f32];
            softmax(&mut start);
            StandaloneExpert { start, transitions: Vec::new(), means: vec![off.means(), on.means()] }
        };
        Some(rows_of(weights).zip(biases).map(standalone).collect())
    }

    fn binary_units(&self) -> Option<&dyn BinaryUnits> {
        Some(self)
    }

    fn enumerable(&self) -> Option<&dyn Enumerable> {
        Some(self)
    }
}

impl Smooth for Bernoulli {
    fn add_slopes(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        let (shares, weights) = (binary_units::slopes(self.logits(parameters, rows), beta), self.split(parameters).0);
        add_product(shares.view(), self.layout.reals(weights).view(), slopes.into_slice().expect("row-major"));
    }
}

impl Enumerable for Bernoulli {
    fn radices(&self) -> Vec<usize> {
        vec![2; self.units]
    }

    fn add_states(&self, parameters: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, constants: &mut [f64]) {
        let (weights, bias) = self.split(parameters);
        let bias: Vec<f64> = bias.iter().map(|&bias| bias.into()).collect();
        add_product(binary_units::listed(states, &bias, constants).view(), weights, flat_mut(&mut field.linear));
    }

    fn add_state_gradient(
        &self,
        _parameters: &[f32],
        states: ArrayView2<'_, usize>,
        moments: &FieldMoments,
        weights: &[f32],
        gradient: &mut [f32],
    ) {
        self.add_sums(binary_units::states(states), moments.means.view(), weights, gradient);
    }
}
