//! The copies of an RBM's weights that chains read, in fixed point where that is safe.

use contradiv_kernels::{Kernels, Reach, SIDE, ShortBlock, ShortTile, TileBlock};

use super::tiled::{Strip, ZERO_BLOCK};

const COARSEST_SCALE: f32 = 128.0;
/// The divergence, in nats, that rounding may put between the model that chains follow and the real one.
const MOST_DIVERGENCE: f32 = 0.05;

/// The least scale at which rounding is harmless, for rows with this many slots on.
///
/// Each rounding error has variance `1 / (12 scale^2)`, and counts where both of its units are on. The divergence is half
/// the variance of the energy's error, and a hidden unit's variance is at most a quarter.
pub(super) fn coarsest_scale(slots_on: f32, hidden: usize) -> f32 {
    (slots_on * hidden as f32 / (96.0 * MOST_DIVERGENCE)).sqrt().max(COARSEST_SCALE)
}

/// That of one strip, with a block for each word of visible slots.
pub(super) enum ChainWeights {
    /// Each block transposed, for the way down. The way up reads the weights themselves.
    Exact(Vec<TileBlock>),
    Rounded(Rounded),
}

pub(super) struct Rounded {
    pub(super) scale: f32,
    pub(super) up: Vec<ShortBlock>,
    pub(super) down: Vec<ShortBlock>,
    /// Of each block's hidden units, and of its slots.
    reaches: Vec<[Reach; 2]>,
}

impl ChainWeights {
    pub(super) fn new(kernels: Kernels, strip: &Strip, scale: Option<f32>) -> Self {
        let words = strip.weights.len();
        let blocks = || vec![[ShortTile::ZERO; SIDE]; words];
        let mut chain_weights = match scale {
            Some(scale) => {
                Self::Rounded(Rounded { scale, up: blocks(), down: blocks(), reaches: vec![[Reach::NONE; 2]; words] })
            }
            None => Self::Exact(vec![ZERO_BLOCK; words]),
        };
        strip.weights.iter().enumerate().for_each(|(word, block)| chain_weights.set(kernels, word, block));
        chain_weights
    }

    pub(super) fn set(&mut self, kernels: Kernels, word: usize, weights: &TileBlock) {
        match self {
            Self::Exact(transposed) => kernels.transpose(weights, &mut transposed[word]),
            Self::Rounded(Rounded { scale, up, down, reaches }) => {
                reaches[word] = kernels.round(weights, *scale, &mut up[word], &mut down[word])
            }
        }
    }

    pub(super) fn rounded(&self) -> Option<&Rounded> {
        if let Self::Rounded(rounded) = self { Some(rounded) } else { None }
    }
}

/// The guard: whether every unit's sum stays in range, whatever the other layer's state.
pub(super) fn fit(chain_weights: &[ChainWeights]) -> bool {
    let strips = || chain_weights.iter().filter_map(ChainWeights::rounded).map(|rounded| &rounded.reaches);
    let fits = |parts: &mut dyn Iterator<Item = &Reach>| parts.fold(Reach::NONE, Reach::and).fits();
    let words = strips().next().map_or(0, Vec::len);
    strips().all(|strip| fits(&mut strip.iter().map(|[hidden, _]| hidden)))
        && (0..words).all(|word| fits(&mut strips().map(|strip| &strip[word][1])))
}
