//! What a run begins from: the independent model, or its tree, and other experts that barely change it.

use std::sync::Arc;

use ndarray::{Array2, Axis, aview1};

use crate::{
    data::dataset::Dataset,
    model::{
        FittedProduct,
        checkpoint::LearnerState,
        expert::BlockRole,
        field::factorial::Independent,
        product::{Product, architecture::Architecture, reference::fit_independent},
        settings::Settings,
    },
    support::{
        dense::row_slices_mut,
        random::{Purpose, Random},
    },
};

/// Examples are at most this many cells, within these numbers of rows.
const EXAMPLE_CELLS: usize = 1 << 18;
const EXAMPLE_ROWS: [usize; 2] = [64, 1024];

/// A product before its first update.
pub(super) struct InitialProduct {
    pub(super) product: Product,
    pub(super) reference: Independent,
    pub(super) examples: Array2<f32>,
}

impl InitialProduct {
    pub(super) fn new(data: &Dataset, architecture: Arc<Architecture>, seed: u64) -> Self {
        let reference = fit_independent(data);
        let examples = Self::examples(data, &reference, seed);
        let mut product =
            Product::initial(architecture, &reference, examples.view(), Purpose::Initialize.key(seed).at(1));
        product.change(|architecture, parameters| architecture.fit_start(data, parameters));
        Self { product, reference, examples }
    }

    /// Gives each unit random weights of about unit length, and keeps its input at the mean row as it was.
    ///
    /// From weights near zero, a short run leaves all the units in the few directions that it has learned. These keep the
    /// other directions too, which matters when the units are a classifier's features.
    pub(super) fn randomize_weights(&mut self, seed: u64) {
        let (mut random, mean) = (Random::new(Purpose::Initialize.key(seed).at(2)), self.examples.mean_axis(Axis(0)));
        let (mean, blocks) = (mean.expect("there are examples"), self.product.blocks().to_vec());
        let spread = (mean.len() as f64).sqrt().recip();
        self.product.change(|_, parameters| {
            for pair in blocks
                .windows(2)
                .filter(|pair| [pair[0].0.role, pair[1].0.role] == [BlockRole::Weights, BlockRole::Bias])
            {
                let (weights, biases) = parameters[pair[0].1.start..pair[1].1.end].split_at_mut(pair[0].1.len());
                weights.fill_with(|| (spread * random.normal()) as f32);
                for (unit, bias) in weights.chunks(mean.len()).zip(biases) {
                    *bias -= mean.dot(&aview1(unit));
                }
            }
        });
    }

    /// Some of the rows, with their gaps drawn from the independent model.
    pub(super) fn examples(data: &Dataset, reference: &Independent, seed: u64) -> Array2<f32> {
        let (mut random, count) =
            (Random::new(Purpose::Initialize.key(seed).at(0)), EXAMPLE_CELLS / data.layout().slots());
        let rows: Vec<usize> =
            (0..count.clamp(EXAMPLE_ROWS[0], EXAMPLE_ROWS[1])).map(|_| random.below(data.len())).collect();
        let mut examples = data.layout().row_shape().examples(data, &rows);
        let has_gaps = examples.iter().any(|slot| slot.is_nan());
        for example in row_slices_mut(&mut examples).filter(|_| has_gaps) {
            let given = example.to_vec();
            reference.over(data.layout()).draw(Some(&given), &mut random, example);
        }
        examples
    }

    /// The product and its learner's state before the first update.
    pub(super) fn fitted(&self, settings: &Settings) -> (FittedProduct, LearnerState) {
        let Self { product, reference, examples } = self;
        let fitted = FittedProduct {
            product: product.clone(),
            reference: Some(reference.clone()),
            trajectory: Vec::new(),
            share: 1.0,
            updates: 0,
        };
        (fitted, LearnerState::new(product, settings.optimizer.moments(), examples))
    }
}
