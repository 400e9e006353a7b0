//! An RBM's parameters, cut into the blocks that the kernels take and padded with zeros.

use contradiv_kernels::{SIDE, Tile, TileBlock};

/// One number for each parameter of an RBM.
pub(super) struct Tiled {
    pub(super) visible_bias: Vec<Tile>,
    pub(super) strips: Vec<Strip>,
}

/// All that belongs to 64 hidden units. One thread updates it, with no need to share.
pub(super) struct Strip {
    /// `weights[word][i].0[j]` joins visible unit `64 word + i` to the strip's unit `j`.
    pub(super) weights: Vec<TileBlock>,
    pub(super) bias: Tile,
}

pub(super) const ZERO_BLOCK: TileBlock = [Tile::ZERO; SIDE];

impl Tiled {
    /// From the order of [`Product::packed_shape`](crate::model::product::Product::packed_shape).
    pub(super) fn from_flat([visible, hidden]: [usize; 2], flat: &[f32]) -> Self {
        let (visible_bias, rest) = flat.split_at(visible);
        let (weights, hidden_bias) = rest.split_at(visible * hidden);
        let strip = |(units, bias): (&[f32], Tile)| {
            let mut weights = vec![ZERO_BLOCK; visible.div_ceil(SIDE)];
            for (unit, row) in units.chunks_exact(visible).enumerate() {
                weights.as_flattened_mut().iter_mut().zip(row).for_each(|(tile, &weight)| tile.0[unit] = weight);
            }
            Strip { weights, bias }
        };
        let strips = weights.chunks(SIDE * visible).zip(to_tiles(hidden_bias)).map(strip).collect();
        Self { visible_bias: to_tiles(visible_bias), strips }
    }

    pub(super) fn to_flat(&self, [visible, hidden]: [usize; 2]) -> Vec<f32> {
        let mut flat = Vec::with_capacity(visible + visible * hidden + hidden);
        flat.extend(&values(&self.visible_bias)[..visible]);
        for unit in 0..hidden {
            let tiles = &self.strips[unit / SIDE].weights.as_flattened()[..visible];
            flat.extend(tiles.iter().map(|tile| tile.0[unit % SIDE]));
        }
        flat.extend(self.strips.iter().flat_map(|strip| strip.bias.0).take(hidden));
        flat
    }

    pub(super) fn is_finite(&self) -> bool {
        // No short circuit, so that the test vectorises.
        let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
        let strip_is_finite =
            |strip: &Strip| is_finite(&strip.bias.0) && is_finite(values(strip.weights.as_flattened()));
        is_finite(values(&self.visible_bias)) && self.strips.iter().all(strip_is_finite)
    }
}

pub(super) fn to_tiles(flat: &[f32]) -> Vec<Tile> {
    let mut tiles = vec![Tile::ZERO; flat.len().div_ceil(SIDE)];
    values_mut(&mut tiles)[..flat.len()].copy_from_slice(flat);
    tiles
}

pub(super) fn values(tiles: &[Tile]) -> &[f32] {
    bytemuck::cast_slice(tiles)
}

pub(super) fn values_mut(tiles: &mut [Tile]) -> &mut [f32] {
    bytemuck::cast_slice_mut(tiles)
}

/// How many of the 64 places of tile `index` hold one of `units` units.
pub(super) fn filled(units: usize, index: usize) -> usize {
    (units - index * SIDE).min(SIDE)
}
