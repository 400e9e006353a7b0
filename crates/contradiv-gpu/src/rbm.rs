//! An RBM's parameters, data and chains on the device, and the steps of its chains.

use crate::{
    device::Gpu,
    kernel::{Arguments, Array, Kernel, LANES},
    shape::{Shape, padded, words},
    stream::Stream,
};

/// A visible column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// One slot, which is on or off.
    Binary,
    /// This many slots, of which one is on.
    Categorical(usize),
}

/// Either layer of the chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// The slots of the columns.
    Visible,
    /// The hidden units.
    Hidden,
}

/// An RBM and a set of its chains. At temperature beta its logits are `beta` times its own, and `1 - beta` times the
/// reference's. Every random number comes from the key of a call, the chain and the unit.
pub struct Rbm {
    pub(crate) stream: Stream,
    pub(crate) shape: Shape,
    /// How many columns there are, unless all are binary.
    mixed_columns: Option<usize>,
    pub(crate) chains: usize,
}

impl Rbm {
    /// `parameters` are the visible biases, the weights unit by unit, and the hidden biases. `reference` has a logit
    /// for each visible slot.
    pub fn new(gpu: &Gpu, columns: &[Column], hidden: usize, parameters: &[f32], reference: &[f32]) -> Self {
        let (mut stream, shape) = (Stream::new(gpu), Shape { slots: reference.len(), hidden });
        assert_eq!(parameters.len(), shape.slots + shape.slots * hidden + hidden);
        let all = shape.to_device(parameters);
        stream.write(Array::Weights, &all[..shape.weights()]);
        stream.write(Array::Biases, &all[shape.weights()..]);
        stream.write(Array::Transposed, &shape.transposed(parameters));
        stream.write(Array::Reference, &shape.join_layers(reference, &[]));
        let places = columns.iter().scan(0, |next, column| {
            let (first, levels) = (*next, if let Column::Categorical(levels) = *column { levels as u32 } else { 0 });
            *next += levels.max(1);
            Some([first, levels])
        });
        stream.write(Array::Columns, &places.collect::<Vec<_>>());
        let mixed_columns = columns.iter().any(|&column| column != Column::Binary).then_some(columns.len());
        Self { stream, shape, mixed_columns, chains: 0 }
    }

    /// In the order that [`Self::new`] takes.
    pub fn parameters(&mut self) -> Vec<f32> {
        let weights = self.stream.read(Array::Weights, self.shape.weights(), f32::NAN);
        self.shape.to_host(&weights, &self.stream.read(Array::Biases, self.shape.units(), f32::NAN))
    }

    /// Whether no bias has overflowed. A weight that has soon takes one with it.
    pub fn biases_are_finite(&mut self) -> bool {
        self.stream.read(Array::Biases, self.shape.units(), f32::NAN).iter().all(|bias| bias.is_finite())
    }

    /// Keeps rows of visible bits, for batches and chains to name by their index. `write` gives each in turn.
    pub fn set_data(&mut self, rows: usize, write: impl FnMut(usize, &mut [u32])) {
        self.stream.write_rows(Array::Data, [rows, words(self.shape.slots)], write);
    }

    /// How many steps of the chains may be queued without making a stop wait long.
    pub fn steps_at_once(&self) -> usize {
        (self.stream.gpu().work_at_once() / (self.chains.max(1) as u64 * self.shape.weights() as u64)) as usize
    }

    fn resize(&mut self, chains: usize) {
        self.chains = chains;
        self.stream.reserve(Array::Visible, chains * words(self.shape.slots));
        self.stream.reserve(Array::Hidden, chains * words(self.shape.hidden));
        if self.mixed_columns.is_some() {
            self.stream.reserve(Array::Field, chains * padded(self.shape.slots));
        }
    }

    fn locate(&self, layer: Layer) -> (Array, usize) {
        match layer {
            Layer::Visible => (Array::Visible, words(self.shape.slots)),
            Layer::Hidden => (Array::Hidden, words(self.shape.hidden)),
        }
    }

    /// One layer of every chain, as rows of bits.
    pub fn states(&mut self, layer: Layer) -> Vec<u32> {
        let (array, words) = self.locate(layer);
        self.stream.read(array, self.chains * words, 0)
    }

    /// Sets one layer of every chain, and so their number.
    pub fn set_states(&mut self, layer: Layer, rows: &[u32]) {
        let (array, words) = self.locate(layer);
        self.resize(rows.len() / words);
        self.stream.write(array, rows);
    }

    /// Replaces the chains by these rows of the data.
    pub fn start_at_rows(&mut self, rows: &[usize]) {
        self.resize(rows.len());
        let feed = self.stream.feed(rows.len(), rows.iter().map(|&row| row as u32));
        let launch = Kernel::Gather.flat(words(self.shape.slots).div_ceil(LANES), rows.len());
        self.stream.call(launch, Arguments { feed, inputs: 1, ..self.shape.downwards(rows.len(), 1.0) });
    }

    /// Replaces the chains by `count` draws from the reference.
    pub fn start_at_reference(&mut self, count: usize, key: u64) {
        self.resize(count);
        self.draw_visible(0.0, key);
    }

    /// Draws the visible layer given the hidden one.
    pub fn draw_visible(&mut self, beta: f32, key: u64) {
        let (arguments, words) = (self.shape.downwards(self.chains, beta).keyed(key), words(self.shape.slots));
        let Some(columns) = self.mixed_columns else {
            return self.stream.call(Kernel::DrawVisible.deep(words, self.chains), arguments);
        };
        self.stream.call(Kernel::Field.deep(words, self.chains), arguments);
        let launch = Kernel::Pick.flat(columns.div_ceil(LANES), self.chains);
        self.stream.call(launch, Arguments { inputs: columns as u32, ..arguments });
    }

    /// Draws the hidden layer given the visible one, at beta 1.
    pub fn draw_hidden(&mut self, key: u64) {
        let launch = Kernel::DrawHidden.deep(words(self.shape.hidden), self.chains);
        self.stream.call(launch, self.shape.upwards(self.chains, 1.0).keyed(key));
    }

    /// For each pair of betas in turn, adds to each chain's weight the change in its `log f` from the first to the
    /// second, and steps at the second with a key for each layer.
    pub fn anneal(&mut self, rungs: impl Iterator<Item = ([f32; 2], [u64; 2])>, log_weights: &mut [f64]) {
        let gains = self.sum_increments(|rbm| {
            for (betas, [hidden_key, visible_key]) in rungs {
                rbm.add_increments(betas, hidden_key);
                rbm.draw_visible(betas[1], visible_key);
            }
        });
        log_weights.iter_mut().zip(gains).for_each(|(log_weight, gain)| *log_weight += gain);
    }

    /// The change in each chain's `log f` between two betas. The visible layer stays, and the hidden one is spoilt.
    pub fn weigh(&mut self, betas: [f32; 2]) -> Vec<f64> {
        self.sum_increments(|rbm| rbm.add_increments(betas, 0))
    }

    fn add_increments(&mut self, [last_beta, beta]: [f32; 2], key: u64) {
        let launch = Kernel::Weigh.deep(words(self.shape.hidden), self.chains);
        self.stream.call(launch, Arguments { last_beta, ..self.shape.upwards(self.chains, beta).keyed(key) });
    }

    fn sum_increments(&mut self, add: impl FnOnce(&mut Self)) -> Vec<f64> {
        let shares = 2 * words(self.shape.hidden) * LANES;
        self.stream.write(Array::Increments, &vec![0f32; self.chains * shares]);
        add(self);
        let increments = self.stream.read(Array::Increments, self.chains * shares, f32::NAN);
        increments.chunks(shares).map(|shares| shares.iter().map(|&share| f64::from(share)).sum()).collect()
    }
}
