//! A base and a list of banks of experts, multiplied, with all their parameters in one flat list.

mod base;
mod rung;

use std::{any::Any, ops::Range, sync::Arc};

use ndarray::{Array2, ArrayView2, s};

pub(crate) use self::{base::fit_independent, rung::Rung};
use crate::{
    data::Layout,
    error::{Error, Result},
    expert::{Bernoulli, Block, Expert, ExpertSpec, Registry, Role, listable::Moments},
    field::Independent,
    random::{Key, Random},
};

const MOST_PARAMETERS: usize = 1 << 30;

#[derive(Clone, Debug)]
pub(crate) struct Product {
    architecture: Arc<Architecture>,
    pub(crate) parameters: Vec<f32>,
}

/// All of a product but its parameters.
#[derive(Debug)]
pub(crate) struct Architecture {
    layout: Arc<Layout>,
    base: Range<usize>,
    banks: Vec<Bank>,
    /// With names such as `experts.0.weights`.
    blocks: Vec<(Block, Range<usize>)>,
}

#[derive(Debug)]
pub(crate) struct Bank {
    pub(crate) spec: ExpertSpec,
    pub(crate) expert: Arc<dyn Expert>,
    pub(crate) range: Range<usize>,
}

/// A block of weights and the biases that follow it: what centring works on.
pub(crate) struct Projection {
    pub(crate) weights: Range<usize>,
    pub(crate) bias: Range<usize>,
    /// Among the units of all projections.
    pub(crate) units: Range<usize>,
}

impl Architecture {
    pub(crate) fn new(layout: Arc<Layout>, specs: &[ExpertSpec], registry: &Registry) -> Result<Arc<Self>> {
        let mut placed: Vec<(Block, Range<usize>)> = Vec::new();
        let mut place = |prefix: &str, blocks: Vec<Block>| {
            let start = placed.last().map_or(0, |(_, range)| range.end);
            let mut end = start;
            for block in blocks {
                let range = end..end.saturating_add(block.len());
                end = range.end;
                placed.push((Block { name: format!("{prefix}.{}", block.name), ..block }, range));
            }
            start..end
        };
        let base = place("base", base::blocks(&layout).into());
        let mut banks = Vec::new();
        for spec in specs {
            let expert = registry.build(spec, &layout)?;
            base::require_finite_z(&layout, spec, expert.tail())?;
            if spec.count() > 0 {
                let range = place(&format!("experts.{}", banks.len()), expert.blocks());
                banks.push(Bank { spec: spec.clone(), expert, range });
            }
        }
        let architecture = Self { layout, base, banks, blocks: placed };
        if architecture.len() > MOST_PARAMETERS {
            let message =
                format_args!("the model would have more than {MOST_PARAMETERS} parameters; use fewer experts");
            return Err(Error::options(message));
        }
        Ok(Arc::new(architecture))
    }

    /// The number of parameters.
    pub(crate) fn len(&self) -> usize {
        self.blocks.last().map_or(0, |(_, range)| range.end)
    }

    pub(crate) fn blocks(&self) -> &[(Block, Range<usize>)] {
        &self.blocks
    }

    pub(crate) fn with_parameters(self: Arc<Self>, parameters: Vec<f32>) -> Product {
        assert_eq!(parameters.len(), self.len());
        Product { architecture: self, parameters }
    }

    pub(crate) fn with_zeros(self: Arc<Self>) -> Product {
        let zeros = vec![0.0; self.len()];
        self.with_parameters(zeros)
    }
}

impl Product {
    pub(crate) fn architecture(&self) -> &Arc<Architecture> {
        &self.architecture
    }

    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.architecture.layout
    }

    pub(crate) fn blocks(&self) -> &[(Block, Range<usize>)] {
        &self.architecture.blocks
    }

    /// Each bank with its parameters.
    pub(crate) fn banks(&self) -> impl Iterator<Item = (&Bank, &[f32])> {
        self.architecture.banks.iter().map(|bank| (bank, &self.parameters[bank.range.clone()]))
    }

    pub(crate) fn specs(&self) -> Vec<ExpertSpec> {
        self.banks().map(|(bank, _)| bank.spec.clone()).collect()
    }

    /// The numbers of visible and hidden units, if this is a binary RBM. Its parameters are then the visible biases,
    /// the weights unit by unit, and the hidden biases.
    pub(crate) fn rbm_shape(&self) -> Option<[usize; 2]> {
        let [bank] = &self.architecture.banks[..] else { return None };
        let hidden = (&*bank.expert as &dyn Any).downcast_ref::<Bernoulli>()?.units();
        self.layout().is_binary().then(|| [self.layout().slots(), hidden])
    }

    pub(crate) fn projections(&self) -> Vec<Projection> {
        let mut units = 0..0;
        let pairs = self.blocks().windows(2).filter_map(|pair| {
            let [(first, weights), (second, bias)] = pair else { return None };
            let is_pair = (first.role, second.role) == (Role::Weights, Role::Bias) && first.shape[0] == bias.len();
            is_pair.then(|| {
                units = units.end..units.end + bias.len();
                Projection { weights: weights.clone(), bias: bias.clone(), units: units.clone() }
            })
        });
        pairs.collect()
    }

    /// The activity of each projection's units on some rows, which is those rows' gradient in the units' biases.
    pub(crate) fn unit_activities(&self, gradient: &[f32]) -> Vec<f32> {
        self.projections().into_iter().flat_map(|projection| &gradient[projection.bias]).copied().collect()
    }

    pub(crate) fn base(&self) -> Independent {
        base::distribution(self.layout(), &self.parameters[self.architecture.base.clone()])
    }

    /// Starts the base at the reference, and each bank where it likes.
    pub(crate) fn initialize(&mut self, reference: &Independent, examples: ArrayView2<'_, f32>, key: Key) {
        let Architecture { layout, base, banks, .. } = &*self.architecture;
        base::set(layout, reference, &mut self.parameters[base.clone()]);
        for (bank, mut random) in banks.iter().zip(Random::for_rows(key, 0, banks.len())) {
            bank.expert.initialize(&mut self.parameters[bank.range.clone()], examples, &mut random);
        }
    }

    pub(crate) fn constrain(&mut self) {
        let Architecture { layout, base, banks, .. } = &*self.architecture;
        base::constrain(layout, &mut self.parameters[base.clone()]);
        banks.iter().for_each(|bank| bank.expert.constrain(&mut self.parameters[bank.range.clone()]));
    }

    /// The unnormalised log density of each row.
    pub(crate) fn log_f(&self, rows: &Array2<f32>) -> Vec<f64> {
        Rung::top(self).log_f(rows)
    }

    /// Adds the weighted sum of the rows' gradients of [`Self::log_f`].
    pub(crate) fn add_gradient(&self, rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        let squares = rows.mapv(|value| value * value);
        self.add_base_gradient(Moments { means: rows.reborrow(), squares: squares.view() }, weights, gradient);
        for (bank, parameters) in self.banks() {
            bank.expert.add_gradient(parameters, rows, weights, &mut gradient[bank.range.clone()]);
        }
    }

    pub(crate) fn add_base_gradient(&self, moments: Moments<'_>, weights: &[f32], gradient: &mut [f32]) {
        let range = &self.architecture.base;
        base::add_gradient(
            self.layout(),
            &self.parameters[range.clone()],
            moments,
            weights,
            &mut gradient[range.clone()],
        );
    }

    /// How many features each bank gives.
    pub(crate) fn feature_counts(&self) -> impl Iterator<Item = usize> {
        self.banks().map(|(bank, _)| bank.expert.hidden().map_or(0, |hidden| hidden.features()))
    }

    /// Each row's expected hidden states, bank after bank.
    pub(crate) fn features(&self, rows: &Array2<f32>) -> Array2<f32> {
        let mut features = Array2::zeros((rows.nrows(), self.feature_counts().sum()));
        let mut start = 0;
        for (bank, parameters) in self.banks() {
            let Some(hidden) = bank.expert.hidden() else { continue };
            hidden.expect(parameters, rows.view(), features.slice_mut(s![.., start..start + hidden.features()]));
            start += hidden.features();
        }
        features
    }
}
