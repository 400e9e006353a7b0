//! The copy of the couplings that chains read in fixed point, where that is safe and pays.

use contradiv_kernels::{Couplings, Kernels, SIDE, ShortTile};

use super::chain_weights::coarsest_scale;
use crate::model::{checkpoint::FINEST_SCALE, field::direct::DirectField};

/// The couplings of fewer words of slots stay in the second-level cache as they are.
const FEWEST_WORDS: usize = 8;

#[derive(Clone)]
pub(super) struct RoundedPairs {
    scale: f32,
    matrix: Vec<ShortTile>,
}

impl RoundedPairs {
    /// Takes the finest scale at which no local field can overflow, unless that is too coarse.
    pub(super) fn new(kernels: Kernels, field: &DirectField) -> Option<Self> {
        let (words, sites) = (field.sites.words(), &field.sites.list);
        let exact = field.matrix().filter(|_| words >= FEWEST_WORDS)?;
        let reaches = exact.chunks(SIDE * words).map(|couplings| kernels.largest_local_field(couplings, sites));
        let (reach, count) = (reaches.fold(0.0, f32::max), sites.len() as f32);
        // Rounding adds at most a half for each site.
        let fits = |scale: &f32| scale * reach + count / 2.0 < f32::from(i16::MAX);
        let scales = std::iter::successors(Some(FINEST_SCALE), |scale| Some(scale / 2.0));
        let scale = scales.take_while(|&scale| scale >= coarsest_scale(count, count / 2.0)).find(fits)?;
        let mut matrix = Vec::with_capacity(exact.len());
        kernels.round_tiles(exact, scale, &mut matrix);
        Some(Self { scale, matrix })
    }

    pub(super) fn couplings(&self) -> Couplings<'_, ShortTile> {
        Couplings { matrix: &self.matrix, step: self.scale.recip() }
    }
}
