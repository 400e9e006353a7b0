//! One layer's logits from the other layer's bits, for a group of chains.
//!
//! A sum of weight rows is reached by the flips from some state whose sum is known. That is the *anchor*, the likeliest
//! state, so that columns of mostly ones cost as little as those of mostly zeros. In fixed point it may also be the chain's
//! own last state, if that is nearer. Whole numbers give the same sum either way.

use contradiv_kernels::{Kernels, SIDE, ShortBlock, ShortTile, Tile, TileBlock};

use super::bits::Bits;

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

/// Writes the logits of one tile of outputs, from its block for each word of the inputs.
pub(super) fn exact<'a>(
    kernels: Kernels,
    block: impl Fn(usize) -> &'a TileBlock,
    mut bias: Tile,
    anchor: &Anchor,
    inputs: &Bits,
    logits: &mut [Tile],
) {
    for (word, &bits) in anchor.iter().enumerate().filter(|(_, bits)| **bits != 0) {
        kernels.add_flips(block(word), &[0], &[bits], std::slice::from_mut(&mut bias));
    }
    logits.fill(bias);
    for (word, now) in inputs.words().enumerate() {
        with_anchor(anchor, word, |before| kernels.add_flips(block(word), before, now, logits));
    }
}

/// Writes the sums of `N` tiles of outputs. They must already be those of `before`, if there is one.
pub(super) fn rounded<'a, const N: usize>(
    kernels: Kernels,
    blocks: impl Fn(usize) -> [&'a ShortBlock; N],
    anchor: &Anchor,
    before: Option<&Bits>,
    inputs: &Bits,
    sums: &mut [ShortBlock; N],
) {
    if let Some(before) = before {
        for (word, (before, now)) in before.words().zip(inputs.words()).enumerate() {
            kernels.add_short_flips(blocks(word), before, now, sums);
        }
        return;
    }
    sums.iter_mut().for_each(|sums| sums[0] = ShortTile::ZERO);
    for (word, &bits) in anchor.iter().enumerate().filter(|(_, bits)| **bits != 0) {
        kernels.add_short_flips(blocks(word), &[0], &[bits], sums);
    }
    for sums in &mut *sums {
        let start = sums[0];
        sums[..inputs.rows()].fill(start);
    }
    for (word, now) in inputs.words().enumerate() {
        with_anchor(anchor, word, |before| kernels.add_short_flips(blocks(word), before, now, sums));
    }
}

/// A group's fixed-point sums for one layer, which last from step to step while the weights stay the same.
#[derive(Default)]
pub(super) struct LayerSums {
    /// For each tile of outputs.
    pub(super) sums: Vec<ShortBlock>,
    /// The inputs that they belong to.
    inputs: Option<Bits>,
}

impl LayerSums {
    pub(super) fn forget(&mut self) {
        self.inputs = None;
    }

    /// Room for the sums of so many tiles.
    pub(super) fn sums(&mut self, tiles: usize) -> &mut [ShortBlock] {
        self.sums.resize_with(self.sums.len().max(tiles), || [ShortTile::ZERO; SIDE]);
        &mut self.sums[..tiles]
    }

    /// `block` gives the weights for a tile of outputs and a word of inputs.
    pub(super) fn update<'a>(
        &mut self,
        kernels: Kernels,
        tiles: usize,
        block: impl Fn(usize, usize) -> &'a ShortBlock,
        anchor: &Anchor,
        inputs: &Bits,
    ) {
        let from_anchor = || inputs.distance(kernels, |word, _| anchor_word(anchor, word));
        // Flips go both ways, and the second loop makes each a little dearer.
        let before = self
            .inputs
            .take()
            .filter(|before| 5 * inputs.distance(kernels, |word, row| before.word(word, row)) < 4 * from_anchor());
        let before = before.as_ref();
        // Two tiles fill the registers, and halve the loops.
        let (pairs, last) = self.sums(tiles).as_chunks_mut::<2>();
        for (pair, sums) in pairs.iter_mut().enumerate() {
            rounded(kernels, |word| [block(2 * pair, word), block(2 * pair + 1, word)], anchor, before, inputs, sums);
        }
        if let Some(sums) = last.first_chunk_mut::<1>() {
            rounded(kernels, |word| [block(tiles - 1, word)], anchor, before, inputs, sums);
        }
        self.inputs = Some(inputs.clone());
    }
}
