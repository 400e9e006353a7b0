//! The copies of the weights that chains read, in fixed point where that is safe.

use contradiv_kernels::{Kernels, Reach, SIDE, ShortBlock, ShortTile, TileBlock};

use super::tiles::ZERO_BLOCK;

const COARSEST_SCALE: f32 = 128.0;
/// The divergence, in nats, that rounding may put between the model that chains follow and the real one.
const MOST_DIVERGENCE: f32 = 0.05;

/// The least scale at which rounding is harmless, from the sums of the slots' mean squares and of the units' variances.
///
/// Each rounding error has variance `1 / (12 scale^2)`, and counts by the product of its two states. The divergence is half
/// the variance of the energy's error.
pub(super) fn coarsest_scale(slot_squares: f32, unit_variances: f32) -> f32 {
    (slot_squares * unit_variances / (24.0 * MOST_DIVERGENCE)).sqrt().max(COARSEST_SCALE)
}

/// Those of one strip, with a block for each word of visible slots.
#[derive(Clone)]
pub(super) enum ChainWeights {
    /// Each block transposed, for the way down. The way up reads the weights themselves.
    Exact(Vec<TileBlock>),
    Rounded(RoundedWeights),
}

#[derive(Clone)]
pub(super) struct RoundedWeights {
    pub(super) scale: f32,
    pub(super) up: Vec<ShortBlock>,
    pub(super) down: Vec<ShortBlock>,
    /// Of each block's hidden units, and of its slots.
    reaches: Vec<[Reach; 2]>,
}

impl ChainWeights {
    pub(super) fn new(kernels: Kernels, weights: &[TileBlock], scale: Option<f32>) -> Self {
        let blocks = || vec![[ShortTile::ZERO; SIDE]; weights.len()];
        let reaches = || vec![[Reach::NONE; 2]; weights.len()];
        let mut copies = match scale {
            Some(scale) => Self::Rounded(RoundedWeights { scale, up: blocks(), down: blocks(), reaches: reaches() }),
            None => Self::Exact(vec![ZERO_BLOCK; weights.len()]),
        };
        weights.iter().enumerate().for_each(|(word, block)| copies.set(kernels, word, block));
        copies
    }

    pub(super) fn set(&mut self, kernels: Kernels, word: usize, weights: &TileBlock) {
        match self {
            Self::Exact(transposed) => kernels.transpose(weights, &mut transposed[word]),
            Self::Rounded(RoundedWeights { scale, up, down, reaches }) => {
                reaches[word] = kernels.round(weights, *scale, &mut up[word], &mut down[word])
            }
        }
    }

    pub(super) fn rounded(&self) -> Option<&RoundedWeights> {
        if let Self::Rounded(rounded) = self { Some(rounded) } else { None }
    }
}

/// The guard: whether every unit's sum stays in range, whatever the other layer's state.
pub(super) fn fit<'a>(strips: impl Iterator<Item = &'a RoundedWeights> + Clone) -> bool {
    let reaches = || strips.clone().map(|rounded| &rounded.reaches);
    let words = reaches().next().map_or(0, Vec::len);
    reaches().all(|strip| strip.iter().map(|[hidden, _]| hidden).fold(Reach::NONE, Reach::and).fits())
        && (0..words).all(|word| reaches().map(|strip| &strip[word][1]).fold(Reach::NONE, Reach::and).fits())
}
