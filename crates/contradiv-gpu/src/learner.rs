//! An optimiser's memory on the device, and the three kernels of an update.

use crate::{
    kernel::{Arguments, Array, Kernel, LANES},
    rbm::Rbm,
    shape::{padded, words},
};

const MOMENTS: [Array; 2] = [Array::FirstMoments, Array::SecondMoments];

/// How a gradient becomes a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The rate times the gradient.
    Sgd,
    /// The rate times a velocity.
    Momentum,
    /// Adam, with the factors that correct the bias of its two moments.
    Adam([f32; 2]),
}

/// One step of gradient ascent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// How the gradient becomes a change.
    pub rule: Rule,
    /// The learning rate.
    pub rate: f32,
    /// The L1 penalty.
    pub l1: f32,
    /// The L2 penalty.
    pub l2: f32,
    /// What a weight's L1 penalty gains from the mean size of its unit's weights.
    pub sparsity: f32,
    /// The share of the hidden units' running means that the batch replaces. At 0 the update is not centred.
    pub centering: f32,
}

/// The two terms of a gradient, whose weights have equal sums.
#[derive(Clone, Copy, Debug)]
pub struct Terms<'a> {
    /// Indices into the data.
    pub rows: &'a [usize],
    /// One for each of those rows.
    pub row_weights: &'a [f32],
    /// One for each chain.
    pub chain_weights: &'a [f32],
}

/// The part of training that lives beside an [`Rbm`].
#[derive(Debug)]
pub struct Learner {
    moments: usize,
}

impl Learner {
    /// Each moment is in the order of the parameters. The means are those that centring subtracts.
    pub fn new(rbm: &mut Rbm, moments: &[&[f32]], visible_means: &[f32], hidden_means: &[f32]) -> Self {
        let Rbm { stream, shape, .. } = rbm;
        MOMENTS.into_iter().zip(moments).for_each(|(array, flat)| stream.write(array, &shape.to_device(flat)));
        stream.write(Array::Means, &shape.join_layers(visible_means, hidden_means));
        stream.reserve(Array::UnitSizes, padded(shape.hidden));
        stream.reserve(Array::VisibleShifts, words(shape.hidden) * padded(shape.slots));
        stream.reserve(Array::HiddenShifts, words(shape.slots) * padded(shape.hidden));
        Self { moments: moments.len() }
    }

    /// One moment after another.
    pub fn moments(&self, rbm: &mut Rbm) -> Vec<f32> {
        let Rbm { stream, shape, .. } = rbm;
        let read = |&array: &Array| {
            let all = stream.read(array, shape.weights() + shape.units(), f32::NAN);
            shape.to_host(&all, &all[shape.weights()..])
        };
        MOMENTS[..self.moments].iter().flat_map(read).collect()
    }

    /// The hidden units' running means.
    pub fn hidden_means(&self, rbm: &mut Rbm) -> Vec<f32> {
        rbm.shape.split_layers(&rbm.stream.read(Array::Means, rbm.shape.units(), f32::NAN)).1.to_vec()
    }

    /// Steps up the gradient, and from the same probabilities draws the chains' hidden layer.
    pub fn learn(&self, rbm: &mut Rbm, terms: Terms<'_>, step: Step, key: u64) {
        let (Rbm { stream, shape, chains, .. }, Terms { rows: batch, row_weights, chain_weights }) = (rbm, terms);
        assert_eq!((row_weights.len(), chain_weights.len()), (batch.len(), *chains));
        let (rows, visible_words, hidden_words) = (batch.len() + *chains, words(shape.slots), words(shape.hidden));
        let mut activities = Kernel::Activities.deep(hidden_words, rows);
        activities.words += visible_words.div_ceil(LANES);
        let gradient = Kernel::Gradient.deep(hidden_words, shape.slots);
        stream.reserve(Array::Activities, padded(rows) * padded(shape.hidden));
        stream.reserve(Array::ActivitySums, activities.blocks * 2 * padded(shape.hidden));
        stream.reserve(Array::BySlot, padded(shape.slots) * words(rows));
        stream.reserve(Array::SlotSums, activities.blocks * padded(shape.slots));

        let (rule, corrections) = match step.rule {
            Rule::Sgd => (0, [0.0; 2]),
            Rule::Momentum => (1, [0.0; 2]),
            Rule::Adam(corrections) => (2, corrections),
        };
        let shared = Arguments {
            data_rows: batch.len() as u32,
            activity_blocks: activities.blocks as u32,
            gradient_blocks: gradient.blocks as u32,
            rule,
            rate: step.rate,
            l1: step.l1,
            l2: step.l2,
            sparsity: step.sparsity,
            corrections,
            slide: step.centering / row_weights.iter().sum::<f32>(),
            ..shape.upwards(1, 1.0).keyed(key)
        };
        let weights = row_weights.iter().copied().chain(chain_weights.iter().map(|weight| -weight));
        let feed =
            stream.feed(batch.len() + rows, batch.iter().map(|&row| row as u32).chain(weights.map(f32::to_bits)));
        stream.call(activities, Arguments { rows: rows as u32, feed, ..shared });
        if step.sparsity > 0.0 {
            stream.call(Kernel::Sizes.flat(hidden_words, 1), shared);
        }
        stream.call(gradient, Arguments { rows: shape.slots as u32, inputs: rows as u32, ..shared });
        stream.call(Kernel::Biases.flat(visible_words + hidden_words, 1), shared);
    }
}
