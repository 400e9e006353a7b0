//! Products of weights with the states of a layer, which give the other layer its inputs.
//!
//! A product with bits is a sum of weight rows, reached by the flips from some state whose sum is known. That is the
//! *anchor*, the likeliest state, so that columns of mostly ones cost as little as those of mostly zeros. In fixed point it
//! may also be the chain's own last state, if that is nearer. Whole numbers give the same sum either way.

use std::ops::Range;

use contradiv_kernels::{
    BitBlock, Kernels, Logits, MOST_BLOCKS, PairedBlock, RoundedRows, SIDE, ShortBlock, ShortFlips, ShortTile, Tile,
    TileBlock, WideTile,
};

use super::{layer_states::LayerStates, tiles::first_of};

/// The likeliest state of a layer, as words. Any that it lacks are zero.
pub(super) type Anchor = [u64];

fn anchor_word(anchor: &Anchor, word: usize) -> u64 {
    anchor.get(word).copied().unwrap_or(0)
}

/// Gives `work` that word for every row.
fn with_anchor(anchor: &Anchor, word: usize, work: impl FnOnce(&[u64])) {
    match anchor_word(anchor, word) {
        0 => work(&[0; SIDE]),
        bits => work(&[bits; SIDE]),
    }
}

/// Writes one tile of outputs in f32, from its block of weights for each word of the inputs.
pub(super) fn write_exact(
    kernels: Kernels,
    weights: &[TileBlock],
    mut bias: Tile,
    anchor: &Anchor,
    inputs: &LayerStates,
    outputs: &mut [Tile],
) {
    for (block, &bits) in weights.iter().zip(anchor).filter(|(_, bits)| **bits != 0) {
        kernels.add_flips(block, &[0], &[bits], std::slice::from_mut(&mut bias));
    }
    outputs.fill(bias);
    weights.iter().enumerate().for_each(|(word, block)| add_exact(kernels, block, anchor, inputs, word, outputs));
}

/// Adds the terms of one word of inputs, less those of the anchor.
pub(super) fn add_exact(
    kernels: Kernels,
    weights: &TileBlock,
    anchor: &Anchor,
    inputs: &LayerStates,
    word: usize,
    outputs: &mut [Tile],
) {
    with_anchor(anchor, word, |before| kernels.add_flips(weights, before, inputs.word(word), outputs));
    if let Some(numbers) = inputs.numbers_of(word) {
        kernels.add_block_product(weights, numbers, outputs);
    }
}

/// The bits of some words of a layer, and where their flips are counted from.
#[derive(Clone)]
pub(super) struct Flips<'a> {
    pub(super) inputs: &'a LayerStates,
    pub(super) words: Range<usize>,
    pub(super) anchor: &'a Anchor,
    /// The bits to which the sums already belong, if they are to be followed.
    pub(super) before: Option<&'a [BitBlock]>,
}

impl Flips<'_> {
    /// Writes the fixed-point sums of `units` outputs. `block` gives the weights for a tile of them and a word of inputs.
    pub(super) fn write_sums<'w>(
        &self,
        kernels: Kernels,
        block: impl Fn(usize, usize) -> &'w ShortBlock,
        units: usize,
        sums: &mut [ShortBlock],
    ) {
        let Self { inputs, words, anchor, before } = self.clone();
        let last = sums.len() - 1;
        let blocks = |word: usize| -> [_; MOST_BLOCKS] { std::array::from_fn(|tile| block(tile.min(last), word)) };
        let add = |word: usize, before: &[u64], now: &[u64], start, sums: &mut [ShortBlock]| {
            let next_blocks = blocks((word + 1).min(words.end - 1));
            kernels.add_short_flips(&ShortFlips { blocks: blocks(word), next_blocks, before, now, start }, units, sums);
        };
        if let Some(before) = before {
            return words.clone().for_each(|word| add(word, &before[word], inputs.word(word), None, sums));
        }
        let cleared = if words.is_empty() { inputs.rows() } else { 1 };
        sums.iter_mut().for_each(|sums| sums[..cleared].fill(ShortTile::ZERO));
        for word in words.clone().filter(|&word| anchor_word(anchor, word) != 0) {
            add(word, &[0], &[anchor[word]], None, sums);
        }
        let anchor_sums = std::array::from_fn(|tile| sums[tile.min(last)][0]);
        for word in words.clone() {
            let start = (word == words.start).then_some(&anchor_sums);
            with_anchor(anchor, word, |before| add(word, before, inputs.word(word), start, sums));
        }
    }
}

/// A group's fixed-point sums for one layer, which last from step to step while the weights stay the same.
#[derive(Default)]
pub(super) struct LayerSums {
    /// For each tile of outputs.
    pub(super) sums: Vec<ShortBlock>,
    /// The inputs that they belong to, or none.
    inputs: Vec<BitBlock>,
}

impl LayerSums {
    pub(super) fn forget(&mut self) {
        self.inputs.clear();
    }

    /// Lends `work` the sums of so many tiles, which it must bring up to date with the flips that it is given. Those are
    /// from the last inputs or from the anchor, whichever are fewer.
    pub(super) fn update(
        &mut self,
        kernels: Kernels,
        tiles: usize,
        from_anchor: Flips<'_>,
        work: impl FnOnce(&Flips<'_>, &mut [ShortBlock]),
    ) {
        let Flips { inputs, words, anchor, .. } = from_anchor.clone();
        let follows = !self.inputs.is_empty()
            && kernels.vectorize(
                #[inline(always)]
                || {
                    let (mut from_last, mut from_anchor) = (0, 0);
                    for word in words {
                        for (now, last) in inputs.word(word).iter().zip(&self.inputs[word]) {
                            from_last += (now ^ last).count_ones();
                            from_anchor += (now ^ anchor_word(anchor, word)).count_ones();
                        }
                    }
                    // Flips go both ways, and the second loop makes each a little dearer.
                    9 * from_last < 8 * from_anchor
                },
            );
        let flips = Flips { before: follows.then_some(&self.inputs), ..from_anchor };
        work(&flips, first_of(&mut self.sums, tiles, || [ShortTile::ZERO; SIDE]));
        self.inputs.clone_from(&inputs.bits);
    }
}

/// The memory for products with numbers in fixed point.
pub(super) struct NumberProducts {
    paired: PairedBlock,
    /// They are zero between calls.
    sums: [WideTile; SIDE],
}

impl NumberProducts {
    pub(super) const NEW: Self = Self { paired: PairedBlock::ZERO, sums: [WideTile::ZERO; SIDE] };

    /// Adds to one tile of outputs the product of the rows with a block for each of their words. `steps` is what one unit of
    /// each output's weights is worth.
    pub(super) fn add<'w>(
        &mut self,
        kernels: Kernels,
        weights: impl Iterator<Item = &'w ShortBlock>,
        steps: &Tile,
        inputs: &RoundedRows,
        outputs: &mut [Tile],
    ) {
        for (word, block) in weights.enumerate().filter(|&(word, _)| !inputs.is_zero(word)) {
            kernels.pair(block, &mut self.paired);
            kernels.add_paired_product(&self.paired, inputs, word, &mut self.sums);
        }
        kernels.drain_wide_sums(&mut self.sums, inputs, steps, outputs);
    }
}

/// The inputs of some tiles of units in each row. They stay as fixed-point sums until they are needed as numbers, since a
/// draw of bits is faster without.
pub(super) struct Inputs<'a> {
    pub(super) kernels: Kernels,
    pub(super) rows: usize,
    pub(super) biases: &'a [Tile],
    /// With what one unit of them is worth.
    pub(super) sums: Option<(&'a [ShortBlock], f32)>,
    /// They hold the inputs unless `sums` does.
    pub(super) reals: &'a mut [TileBlock],
}

impl Inputs<'_> {
    /// Those of one tile, from row `first` on.
    pub(super) fn logits(&self, tile: usize, first: usize) -> Logits<'_> {
        let rows = first..self.rows;
        match self.sums {
            Some((sums, step)) => Logits::Sums { sums: &sums[tile][rows], step, bias: &self.biases[tile] },
            None => Logits::Reals(&self.reals[tile][rows]),
        }
    }

    /// A block for each tile.
    pub(super) fn reals(&mut self) -> &mut [TileBlock] {
        if let Some((sums, step)) = self.sums.take() {
            for ((sums, bias), reals) in sums.iter().zip(self.biases).zip(&mut *self.reals) {
                self.kernels.widen(&sums[..self.rows], step, bias, reals);
            }
        }
        self.reals
    }
}
