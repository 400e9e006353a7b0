//! From a model to its description and arrays.

use std::{borrow::Cow, io};

use ndarray::Array2;

use super::{
    description::{FileDescription, ProductDescription, format_of},
    tensors,
    tensors::Tensor,
};
use crate::{
    data::layout::whitening::Whitening,
    model::{
        Classifier, FittedProduct, Model,
        checkpoint::{CheckpointState, LearnerState, NegativePhaseState},
        field::factorial::Independent,
    },
    support::dense::flat,
};

fn vector<'a>(name: &str, values: &'a [f32]) -> Tensor<'a> {
    (name.into(), vec![values.len()], values)
}

fn matrix<'a>(name: &str, values: &'a Array2<f32>) -> Tensor<'a> {
    (name.into(), values.shape().to_vec(), flat(values.view()))
}

fn reference_tensors(reference: &Independent) -> [Tensor<'_>; 2] {
    [vector("reference.linear", &reference.linear), vector("reference.precision", &reference.precision)]
}

fn learner_tensors(learner: &LearnerState) -> impl Iterator<Item = Tensor<'_>> {
    let step_size =
        learner.step_size.iter().map(|step_size| vector("training.stride", std::slice::from_ref(&step_size.0)));
    let scale = learner.scale.iter().map(|scale| vector("training.scale", std::slice::from_ref(scale)));
    let NegativePhaseState { chains, numbers } = &learner.negative_phase;
    let negative_phase = (!numbers.is_empty() || !chains.is_empty())
        .then(|| [matrix("training.other_chains", chains), vector("training.ladder", numbers)]);
    step_size.chain(scale).chain(negative_phase.into_iter().flatten()).chain([
        vector("training.unit_means", &learner.unit_means),
        matrix("training.moments", &learner.moments),
        matrix("training.chains", &learner.chains),
        matrix("training.hidden", &learner.hidden),
    ])
}

pub(super) fn encode(
    model: &Model,
    checkpoint_state: Option<&CheckpointState>,
    writer: &mut dyn io::Write,
) -> io::Result<()> {
    let Model { schema, products, reference, classifier, history, curve } = model;
    let mut tensors = Vec::new();
    for (index, (prefix, FittedProduct { product, reference, trajectory, .. })) in model.named_products().enumerate() {
        let blocks = product.blocks().iter();
        let mut own: Vec<Tensor<'_>> = blocks
            .map(|(block, range)| (block.name.clone(), block.shape.clone(), &product.parameters()[range.clone()]))
            .collect();
        own.extend(reference.iter().flat_map(reference_tensors));
        own.extend(
            trajectory
                .iter()
                .enumerate()
                .map(|(index, product)| vector(&format!("trail.{index}"), product.parameters())),
        );
        own.extend(
            checkpoint_state
                .iter()
                .filter_map(|checkpoint_state| checkpoint_state.learners.get(index))
                .flat_map(learner_tensors),
        );
        tensors.extend(own.into_iter().map(|(name, shape, values)| (format!("{prefix}{name}"), shape, values)));
    }
    if let Some(Whitening { mean, axes, spreads, .. }) = schema.geometry.whitening.as_deref() {
        tensors.extend([
            vector("whitening.mean", mean),
            matrix("whitening.axes", axes),
            vector("whitening.spreads", spreads),
        ]);
    }
    if let Some(Classifier { head, .. }) = classifier {
        tensors.extend(reference.iter().flat_map(reference_tensors).chain([matrix("head.weights", &head.weights)]));
    }
    let summary = |(index, fitted): (usize, &FittedProduct)| ProductDescription {
        class: classifier.as_ref().map(|classifier| classifier.labels[index].clone()),
        experts: fitted.product.specs(),
        share: fitted.share,
        updates: fitted.updates,
    };
    let description = FileDescription {
        version: format_of(model),
        schema: Cow::Borrowed(schema),
        products: products.iter().enumerate().map(summary).collect(),
        history: history.into(),
        curve: curve.into(),
        trials: checkpoint_state.and_then(|checkpoint_state| checkpoint_state.trials.clone()),
        data_fingerprint: checkpoint_state.map(|checkpoint_state| format!("{:016x}", checkpoint_state.data)),
    };
    tensors::write(writer, serde_json::to_string(&description).expect("the description is plain data"), tensors)
}
