//! The two kinds of number in which a sweep can read couplings and keep local fields.

use std::{borrow::Borrow, ops::Neg};

use bytemuck::Pod;
use fearless_simd::{dispatch, f32x16, i16x32, prelude::*};

use crate::{Kernels, ShortTile, Site, Tile, blocks::Quarters, fixed::to_shorts};

/// A change of one slot.
#[derive(Clone, Copy)]
pub struct Flip<T: PairTile> {
    pub(crate) slot: u32,
    /// 1 if it turned on, and -1 if it turned off.
    pub(crate) sign: T::Number,
}

/// The couplings of one slot with the 64 of a word, or a sum of those.
pub trait PairTile: Pod {
    /// What each lane holds.
    type Number: Copy + From<i8> + Neg<Output = Self::Number>;

    /// Adds each flip's tile of `couplings`, with its sign.
    fn add_flips<S: Simd>(&mut self, simd: S, couplings: &[Self], flips: impl Iterator<Item: Borrow<Flip<Self>>>);

    /// The lanes, in registers.
    fn reals<S: Simd>(&self, simd: S) -> Quarters<S>;
}

impl PairTile for Tile {
    type Number = f32;

    #[inline(always)]
    fn add_flips<S: Simd>(&mut self, simd: S, couplings: &[Self], flips: impl Iterator<Item: Borrow<Flip<Self>>>) {
        let mut total = self.load(simd);
        for flip in flips {
            let Flip { slot, sign } = *flip.borrow();
            let tile = couplings[slot as usize].load(simd);
            for quarter in 0..4 {
                total[quarter] = tile[quarter].mul_add(sign, total[quarter]);
            }
        }
        self.store(total);
    }

    #[inline(always)]
    fn reals<S: Simd>(&self, simd: S) -> Quarters<S> {
        self.load(simd)
    }
}

impl PairTile for ShortTile {
    type Number = i16;

    #[inline(always)]
    fn add_flips<S: Simd>(&mut self, simd: S, couplings: &[Self], flips: impl Iterator<Item: Borrow<Flip<Self>>>) {
        let mut total = self.load(simd);
        for flip in flips {
            let Flip { slot, sign } = *flip.borrow();
            let (tile, sign) = (couplings[slot as usize].load(simd), i16x32::splat(simd, sign));
            total = [total[0] + tile[0] * sign, total[1] + tile[1] * sign];
        }
        self.store(total);
    }

    #[inline(always)]
    fn reals<S: Simd>(&self, simd: S) -> Quarters<S> {
        self.load_reals(simd)
    }
}

impl Kernels {
    /// A bound on the size of any local field in one word of slots, from that word's couplings with every slot.
    pub fn largest_local_field(self, couplings: &[Tile], sites: &[Site]) -> f32 {
        dispatch!(self.0, simd => largest_local_field(simd, couplings, sites))
    }

    /// For a power of two, appends `scale * tiles` to the nearest whole numbers.
    pub fn round_tiles(self, tiles: &[Tile], scale: f32, rounded: &mut Vec<ShortTile>) {
        dispatch!(self.0, simd => for tile in tiles {
            let mut own = ShortTile::ZERO;
            own.store(to_shorts(tile.load(simd), [f32x16::splat(simd, scale); 4], 0.0));
            rounded.push(own);
        });
    }
}

#[inline(always)]
fn largest_local_field<S: Simd>(simd: S, couplings: &[Tile], sites: &[Site]) -> f32 {
    let zeros = [f32x16::splat(simd, 0.0); 4];
    let mut total = zeros;
    for site in sites {
        // At most one slot of a site is on.
        let mut largest = zeros;
        for tile in &couplings[site.slots.clone()] {
            let tile = tile.load(simd);
            for quarter in 0..4 {
                largest[quarter] = largest[quarter].max(tile[quarter].abs());
            }
        }
        for quarter in 0..4 {
            total[quarter] += largest[quarter];
        }
    }
    total[0].max(total[1]).max(total[2].max(total[3])).reduce_max()
}
