//! From a model to its description and arrays.

use std::{borrow::Cow, io};

use ndarray::Array2;

use super::{
    description::{Description, FORMAT_VERSION, Summary},
    tensors::{self, Tensor},
};
use crate::{
    backend::{LearnerState, TemperingState},
    data::Whitening,
    dense::flat,
    field::Independent,
    model::{Classifier, Member, Model, Unfinished},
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
    let stride = learner.stride.iter().map(|stride| vector("training.stride", std::slice::from_ref(&stride.0)));
    let scale = learner.scale.iter().map(|scale| vector("training.scale", std::slice::from_ref(scale)));
    let TemperingState { chains, numbers } = &learner.tempering;
    let tempering =
        (!numbers.is_empty()).then(|| [matrix("training.other_chains", chains), vector("training.ladder", numbers)]);
    stride.chain(scale).chain(tempering.into_iter().flatten()).chain([
        vector("training.unit_means", &learner.unit_means),
        matrix("training.moments", &learner.moments),
        matrix("training.chains", &learner.chains),
        matrix("training.hidden", &learner.hidden),
    ])
}

pub(super) fn encode(model: &Model, unfinished: Option<&Unfinished>, writer: &mut dyn io::Write) -> io::Result<()> {
    let Model { schema, members, reference, classifier, history, curve } = model;
    let mut tensors = Vec::new();
    for (index, (prefix, Member { product, reference, trail, .. })) in model.named_members().enumerate() {
        let blocks = product.blocks().iter();
        let mut own: Vec<Tensor<'_>> = blocks
            .map(|(block, range)| (block.name.clone(), block.shape.clone(), &product.parameters()[range.clone()]))
            .collect();
        own.extend(reference.iter().flat_map(reference_tensors));
        own.extend(
            trail.iter().enumerate().map(|(stop, product)| vector(&format!("trail.{stop}"), product.parameters())),
        );
        own.extend(unfinished.iter().filter_map(|unfinished| unfinished.learners.get(index)).flat_map(learner_tensors));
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
    let summary = |(index, member): (usize, &Member)| Summary {
        class: classifier.as_ref().map(|classifier| classifier.labels[index].clone()),
        experts: member.product.specs(),
        share: member.share,
        updates: member.updates,
    };
    let description = Description {
        version: FORMAT_VERSION,
        schema: Cow::Borrowed(schema),
        products: members.iter().enumerate().map(summary).collect(),
        history: history.into(),
        curve: curve.into(),
        trials: unfinished.and_then(|unfinished| unfinished.trials.clone()),
        data_fingerprint: unfinished.map(|unfinished| format!("{:016x}", unfinished.data)),
    };
    tensors::write(writer, serde_json::to_string(&description).expect("the description is plain data"), tensors)
}
