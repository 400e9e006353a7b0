//! Hidden units whose inputs are `w . v + b`. A bank's parameters start with the weights, unit by unit, and then the biases.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use crate::{
    data::layout::Layout,
    model::expert::{Block, spec::ExpertSpec},
    support::{
        dense::{Scratch, add_product, as_rows, flat_mut, parts, parts_mut, weigh_rows},
        error::Result,
        random::Random,
    },
};

#[derive(Debug)]
pub(super) struct LinearLayer {
    pub(super) units: usize,
    pub(super) layout: Layout,
}

impl LinearLayer {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        Ok(Self { units: spec.plain_count()?, layout: layout.clone() })
    }

    pub(super) fn blocks(&self) -> [Block; 2] {
        [Block::weights("weights", self.units, &self.layout), Block::bias("bias", self.units)]
    }

    /// The lengths of the weights and of the biases.
    pub(super) fn lengths(&self) -> [usize; 2] {
        [self.units * self.layout.slots(), self.units]
    }

    /// Draws the weights with this standard deviation, and gives every unit this bias.
    pub(super) fn initialize(&self, parameters: &mut [f32], spread: f64, bias: f32, random: &mut Random) {
        let [weights, biases] = parts_mut(parameters, self.lengths());
        weights.fill_with(|| (spread * random.normal()) as f32);
        biases.fill(bias);
    }

    /// A row for each unit.
    pub(super) fn weights<'a>(&self, parameters: &'a [f32]) -> ArrayView2<'a, f32> {
        as_rows(parts(parameters, self.lengths())[0], self.units)
    }

    pub(super) fn biases<'a>(&self, parameters: &'a [f32]) -> &'a [f32] {
        parts(parameters, self.lengths())[1]
    }

    /// Each row's input to each unit.
    pub(super) fn inputs(&self, parameters: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        let mut inputs = Scratch::repeat(rows.nrows(), self.biases(parameters));
        add_product(rows, self.weights(parameters).t(), flat_mut(&mut inputs));
        inputs
    }

    /// Adds the weighted rows' gradient in the weights and biases, from their derivatives in the inputs.
    pub(super) fn add_gradient(
        &self,
        mut by_input: Scratch,
        rows: ArrayView2<'_, f32>,
        weights: &[f32],
        gradient: &mut [f32],
    ) {
        let [by_weight, by_bias] = parts_mut(gradient, self.lengths());
        weigh_rows(&mut by_input, weights, by_bias);
        add_product(by_input.t(), rows, by_weight);
    }

    /// Adds each row's gradient in its real slots, from its derivatives in the inputs.
    pub(super) fn add_slopes(&self, parameters: &[f32], by_input: &Array2<f32>, slopes: ArrayViewMut2<'_, f32>) {
        let weights = self.layout.reals(self.weights(parameters));
        add_product(by_input.view(), weights.view(), slopes.into_slice().expect("row-major"));
    }
}
