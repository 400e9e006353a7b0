//! What each kind of hidden unit makes of its inputs: a draw, a term of `log f`, and an expected state.

use contradiv_kernels::{
    DoubleReluShapes, Key, SIDE, Tile, TileBlock,
    elementary::{exp, sum},
};

use super::{
    layer_states::LayerStates,
    products::Inputs,
    tiles::{filled, values_mut},
};
use crate::support::{dense::Scratch, random::Random};

/// Some hidden units of one kind, with those of their parameters that are neither weights nor biases.
#[derive(Clone)]
pub(super) struct HiddenUnits {
    pub(super) count: usize,
    pub(super) kind: UnitKind,
}

#[derive(Clone)]
pub(super) enum UnitKind {
    Binary,
    /// With the shapes of each tile, and the sum of the units' variances.
    DoubleRelu(Vec<DoubleReluShapes>, f64),
    /// In groups of `states`, of which one is on.
    Categorical {
        states: usize,
        log_shares: Vec<f32>,
    },
}

/// Which rows draw, and from which random numbers.
#[derive(Clone, Copy)]
pub(super) struct Streams<'a> {
    pub(super) key: Key,
    /// Earlier rows are left as they are.
    pub(super) first_row: usize,
    /// One for each row from the first on.
    pub(super) ids: &'a [u64],
}

impl HiddenUnits {
    /// Roughly the sum of the units' variances, which says how much a rounding of their weights matters.
    pub(super) fn variance(&self) -> f64 {
        match self.kind {
            UnitKind::Binary => 0.25 * self.count as f64,
            UnitKind::DoubleRelu(_, variance) => variance,
            UnitKind::Categorical { .. } => 0.0,
        }
    }

    /// Writes the states into the words from `first_word` on. Each tile's key is that of its place in the layer, `place`
    /// for the first, so no draw depends on how the layer was cut.
    pub(super) fn draw(
        &self,
        inputs: &mut Inputs<'_>,
        beta: f32,
        Streams { key, first_row, ids }: Streams<'_>,
        place: usize,
        states: &mut LayerStates,
        first_word: usize,
    ) {
        let (kernels, rows, key) =
            (inputs.kernels, first_row..inputs.rows, |tile: usize| key.at((place + tile) as u64));
        match &self.kind {
            UnitKind::Binary => {
                for tile in 0..inputs.biases.len() {
                    let words = &mut states.bits[first_word + tile][rows.clone()];
                    kernels.draw(inputs.logits(tile, first_row), beta, &Tile::ZERO, key(tile), ids, words);
                    words.iter_mut().for_each(|word| *word &= u64::MAX >> (SIDE - filled(self.count, tile)));
                }
            }
            UnitKind::DoubleRelu(shapes, _) => {
                for (tile, (shapes, inputs)) in shapes.iter().zip(&*inputs.reals()).enumerate() {
                    let numbers = &mut states.numbers_of_mut(first_word + tile).expect("they are numbers")[first_row..];
                    kernels.draw_double_relu(shapes, &inputs[rows.clone()], beta, key(tile), ids, numbers);
                    numbers.iter_mut().for_each(|numbers| numbers.0[filled(self.count, tile)..].fill(0.0));
                }
            }
            UnitKind::Categorical { states: size, log_shares } => {
                let (blocks, mut shares) = (inputs.reals(), Scratch::zeros(1, self.count));
                let shares = shares.as_slice_mut().expect("it is new");
                for (row, &id) in rows.zip(ids) {
                    let mut random = Random::new(key(0).at(id));
                    write_log_terms(blocks, row, beta, log_shares, shares);
                    states.bits[first_word..][..blocks.len()].iter_mut().for_each(|words| words[row] = 0);
                    for (group, shares) in shares.chunks_exact_mut(*size).enumerate() {
                        normalize(shares);
                        let unit = group * size + random.choose(shares);
                        states.bits[first_word + unit / SIDE][row] |= 1 << (unit % SIDE);
                    }
                }
            }
        }
    }

    /// Adds `sign` times the units' part of each row's `log f` at one temperature.
    pub(super) fn add_log_f(&self, inputs: &mut Inputs<'_>, beta: f32, sign: f64, totals: &mut [f64]) {
        let (kernels, blocks) = (inputs.kernels, &*inputs.reals());
        let mut terms = Scratch::zeros(1, self.count);
        let terms = terms.as_slice_mut().expect("it is new");
        for (row, total) in totals.iter_mut().enumerate() {
            // Tile by tile, so that the total does not depend on how the layer was cut.
            let tiles = blocks.iter().enumerate().map(|(tile, block)| (block[row], filled(self.count, tile)));
            match &self.kind {
                UnitKind::Binary => {
                    tiles.for_each(|(tile, units)| *total += sign * kernels.softplus_sum(&tile.0[..units], beta))
                }
                UnitKind::DoubleRelu(shapes, _) => {
                    for ((mut tile, units), shapes) in tiles.zip(shapes) {
                        kernels.double_relu_log_integrals(shapes, beta, std::slice::from_mut(&mut tile));
                        *total += sign * sum(&tile.0[..units]);
                    }
                }
                UnitKind::Categorical { states, log_shares } => {
                    write_log_terms(blocks, row, beta, log_shares, terms);
                    *total += sign * terms.chunks_exact_mut(*states).map(normalize).sum::<f64>();
                }
            }
        }
    }

    /// Adds what each row's `log f` gains between two temperatures.
    pub(super) fn add_log_f_change(&self, inputs: &mut Inputs<'_>, [from, to]: [f32; 2], totals: &mut [f64]) {
        let kernels = inputs.kernels;
        match &self.kind {
            UnitKind::Binary => {
                inputs.reals().iter().for_each(|logits| kernels.add_softplus_rise(logits, from, to, totals))
            }
            // Padding has no input, and so gains nothing.
            UnitKind::DoubleRelu(shapes, _) => {
                for (shapes, block) in shapes.iter().zip(&*inputs.reals()) {
                    for (inputs, total) in block.iter().zip(&mut *totals) {
                        let (mut before, mut after) = ([*inputs], [*inputs]);
                        kernels.double_relu_log_integrals(shapes, from, &mut before);
                        kernels.double_relu_log_integrals(shapes, to, &mut after);
                        *total += sum(&after[0].0) - sum(&before[0].0);
                    }
                }
            }
            UnitKind::Categorical { .. } => {
                self.add_log_f(inputs, to, 1.0, totals);
                self.add_log_f(inputs, from, -1.0, totals);
            }
        }
    }

    /// Replaces the inputs by the expected states, which are the slopes of `log f` in them. For dReLU units, each row's
    /// weight times the slopes in the gaps and the skews is added to the tile's `shape_slopes`.
    pub(super) fn expect<'s>(
        &self,
        inputs: &mut Inputs<'_>,
        weights: &[f32],
        shape_slopes: impl Iterator<Item = &'s mut [Tile; 2]>,
    ) {
        let (kernels, rows, blocks) = (inputs.kernels, inputs.rows, inputs.reals());
        match &self.kind {
            UnitKind::Binary => blocks.iter_mut().for_each(|block| kernels.sigmoid(values_mut(&mut block[..rows]))),
            UnitKind::DoubleRelu(shapes, _) => {
                for ((block, shapes), slopes) in blocks.iter_mut().zip(shapes).zip(shape_slopes) {
                    kernels.double_relu_means(shapes, &mut block[..rows], weights, slopes);
                }
            }
            UnitKind::Categorical { states, log_shares } => {
                let mut shares = Scratch::zeros(1, self.count);
                let shares = shares.as_slice_mut().expect("it is new");
                for row in 0..rows {
                    write_log_terms(blocks, row, 1.0, log_shares, shares);
                    shares.chunks_exact_mut(*states).for_each(|shares| _ = normalize(shares));
                    for (block, shares) in blocks.iter_mut().zip(shares.chunks(SIDE)) {
                        block[row].0[..shares.len()].copy_from_slice(shares);
                    }
                }
            }
        }
        let (last, units) = (blocks.len() - 1, filled(self.count, blocks.len() - 1));
        blocks[last][..rows].iter_mut().filter(|_| units < SIDE).for_each(|row| row.0[units..].fill(0.0));
    }
}

/// Writes each category's `log_share + beta * input` in one row.
fn write_log_terms(inputs: &[TileBlock], row: usize, beta: f32, log_shares: &[f32], terms: &mut [f32]) {
    for ((terms, log_shares), block) in terms.chunks_mut(SIDE).zip(log_shares.chunks(SIDE)).zip(inputs) {
        for ((term, log_share), input) in terms.iter_mut().zip(log_shares).zip(&block[row].0) {
            *term = log_share + beta * input;
        }
    }
}

/// Replaces log terms by their shares of the sum, and returns the log of that.
fn normalize(terms: &mut [f32]) -> f64 {
    let peak = terms.iter().copied().fold(f32::MIN, f32::max);
    terms.iter_mut().for_each(|term| *term = exp(*term - peak));
    let total = sum(terms);
    terms.iter_mut().for_each(|term| *term /= total as f32);
    f64::from(peak) + total.ln()
}
