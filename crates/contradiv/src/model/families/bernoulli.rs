//! The hidden units of a restricted Boltzmann machine: `f(v, beta) = 1 + exp(beta (w . v + b))`.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::{binary_units, binary_units::EnumerableUnits, linear_layer::LinearLayer, unit_conditionals};
use crate::{
    data::layout::{Layout, sites::Sites},
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            capabilities::{
                Capabilities,
                exact::LinearInputs,
                learning::Conditionals,
                sampling::{BinaryUnits, Standalone, StandaloneExpert},
            },
            linear_units::{LinearUnits, Units},
            spec::ExpertSpec,
        },
        field::{Field, FieldMoments, factorial::Factorial},
    },
    support::{
        dense::{Scratch, add_product, add_sparse_product, flat_mut, rows_of},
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
    layer: LinearLayer,
}

impl Bernoulli {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        Ok(Self { layer: LinearLayer::new(spec, layout)? })
    }
}

impl BinaryUnits for Bernoulli {
    fn count(&self) -> usize {
        self.layer.units
    }

    fn logits(&self, parameters: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        self.layer.inputs(parameters, rows)
    }

    /// The gradient is linear in both layers, so their means serve as well as their states.
    fn add_sums(&self, on: Scratch, rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        self.layer.add_gradient(on, rows, weights, gradient);
    }

    fn add_to_field(&self, parameters: &[f32], states: ArrayView2<'_, f32>, field: &mut Field) {
        add_sparse_product(states, self.layer.weights(parameters), flat_mut(&mut field.linear));
    }
}

impl Expert for Bernoulli {
    fn blocks(&self) -> Vec<Block> {
        self.layer.blocks().into()
    }

    fn tail(&self) -> Tail {
        Tail::Linear
    }

    fn initialize(&self, parameters: &mut [f32], _examples: ArrayView2<'_, f32>, random: &mut Random) {
        self.layer.initialize(parameters, INITIAL_SPREAD, INITIAL_BIAS, random);
    }

    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        binary_units::add_log_f(self, parameters, rows, beta, totals);
    }

    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        binary_units::add_gradient(self, parameters, rows, weights, gradient);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn linear_units(&self) -> Option<&dyn LinearUnits> {
        Some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            conditionals: Some(self),
            enumerable: Some(self),
            linear_inputs: Some(self),
            binary_units: Some(self),
            standalone: Some(self),
            ..Capabilities::default()
        }
    }
}

impl Standalone for Bernoulli {
    /// A unit is a mixture of the even distribution and one that its weights tilt.
    fn standalone_experts(&self, parameters: &[f32], layout: &Layout) -> Vec<StandaloneExpert> {
        let zeros = vec![0.0; layout.slots()];
        let standalone = |(weights, bias): (&[f32], &f32)| {
            let [off, on] = [&zeros, weights].map(|linear| Factorial::new(layout, linear, &zeros));
            let mut start = vec![0.0, bias + (on.log_normalizer(None) - off.log_normalizer(None)) as f32];
            softmax(&mut start);
            StandaloneExpert { start, transitions: Vec::new(), means: vec![off.means(), on.means()] }
        };
        rows_of(self.layer.weights(parameters)).zip(self.layer.biases(parameters)).map(standalone).collect()
    }
}

impl LinearUnits for Bernoulli {
    fn units(&self) -> Units {
        Units::Binary(self.layer.units)
    }

    fn has_plain_weights(&self) -> bool {
        true
    }
}

impl LinearInputs for Bernoulli {
    fn inputs(&self, parameters: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        self.layer.inputs(parameters, rows)
    }

    fn input_weights<'a>(&self, parameters: &'a [f32]) -> ArrayView2<'a, f32> {
        self.layer.weights(parameters)
    }

    fn add_log_f_of_inputs(&self, _parameters: &[f32], inputs: Scratch, totals: &mut [f64]) {
        binary_units::add_log_f_of_logits(&inputs, 1.0, totals);
    }
}

impl Conditionals for Bernoulli {
    fn add_log_odds(&self, parameters: &[f32], sites: &Sites, rows: ArrayView2<'_, f32>, logits: &mut Array2<f32>) {
        unit_conditionals::add_log_odds(&self.layer, parameters, sites, rows, logits);
    }

    fn add_log_odds_gradient(
        &self,
        parameters: &[f32],
        sites: &Sites,
        rows: ArrayView2<'_, f32>,
        residuals: &Array2<f32>,
        sums: &mut [f32],
    ) {
        unit_conditionals::add_log_odds_gradient(&self.layer, parameters, sites, rows, residuals, sums);
    }
}

impl Smooth for Bernoulli {
    fn add_slopes(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        self.layer.add_slopes(parameters, &binary_units::logit_slopes(self, parameters, rows, beta), slopes);
    }
}

impl EnumerableUnits for Bernoulli {
    fn constants(&self, parameters: &[f32]) -> Vec<f64> {
        self.layer.biases(parameters).iter().map(|&bias| bias.into()).collect()
    }

    /// Half of the listed units are on, which is too many for a sparse product.
    fn add_listed_to_field(&self, parameters: &[f32], states: ArrayView2<'_, f32>, field: &mut Field) {
        add_product(states, self.layer.weights(parameters), flat_mut(&mut field.linear));
    }

    fn add_moment_sums(&self, states: Scratch, moments: &FieldMoments, weights: &[f32], gradient: &mut [f32]) {
        self.add_sums(states, moments.means.view(), weights, gradient);
    }
}
