//! The inner loops of contradiv, over plain slices.
//!
//! Each kernel is written once on portable vectors and compiled for every instruction set; [`Kernels`] picks one at
//! run time. This crate is internal to contradiv, and its API may change in any version.

mod bernoulli;
mod bits;
mod blocks;
mod categories;
mod dense_markov;
mod distances;
mod double_relu;
pub mod elementary;
mod fixed;
mod forest;
mod gradient;
mod instructions;
pub mod linalg;
mod logistic;
mod markov;
mod matrix;
mod numbers;
mod pair_sweep;
mod pair_tiles;
mod panels;
mod prefix_tree;
mod random;
mod rounded_force;
mod sparse;
mod states;
mod step;
mod update;

pub use bernoulli::Logits;
pub use bits::{BitBlock, transpose_bits};
pub use blocks::{SIDE, Tile, TileBlock};
pub use distances::Ellipsoids;
pub use double_relu::DoubleReluShapes;
pub use fixed::{MOST_BLOCKS, Reach, ShortBlock, ShortFlips, ShortTile};
pub use forest::{ForestNode, Site};
pub use gradient::{Activities, CHUNK_ROWS, FlippedRows, Gradient, RoundedActivities};
pub use markov::{HmmShape, Hmms, Trellis};
pub use matrix::MatrixView;
pub use numbers::{PairedBlock, RoundedRows, WideTile};
pub use pair_sweep::{Couplings, LocalFields, PairChains, PairTerms};
pub use pair_tiles::PairTile;
pub use random::Key;
pub use rounded_force::{RoundedForce, RoundedMap};
pub use step::{OptimizerMoments, Rule, Step, adam_corrections};
pub use update::{Centering, Penalized};

use fearless_simd::{Level, dispatch};

/// The kernels, compiled for one instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(Level);

impl Kernels {
    /// The kernels for the widest vectors that this processor has.
    pub fn detect() -> Self {
        Self(Level::new())
    }

    /// Runs `work` with these instructions at the compiler's disposal. Mark the closure `#[inline(always)]`, and keep
    /// it to elementwise loops over [`elementary`] functions, which the compiler vectorises.
    #[inline]
    pub fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        dispatch!(self.0, _simd => work())
    }

    /// The kernels for every instruction set that this processor can run, the portable one first.
    #[cfg(test)]
    fn all() -> Vec<Self> {
        let best = Level::new();
        let mut levels = vec![Level::fallback(), Level::baseline(), best];
        #[cfg(target_arch = "x86_64")]
        levels.extend(best.as_sse4_2().map(Level::Sse4_2).into_iter().chain(best.as_avx2().map(Level::Avx2)));
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        levels.into_iter().map(Self).collect()
    }
}
