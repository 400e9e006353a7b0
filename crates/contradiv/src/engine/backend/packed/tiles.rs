//! Flat parameters cut into the tiles and blocks that the kernels take, and padded with zeros.

use contradiv_kernels::{SIDE, Tile, TileBlock};

pub(super) const ZERO_BLOCK: TileBlock = [Tile::ZERO; SIDE];

/// Tile `index` of some numbers.
pub(super) fn tile_of(flat: &[f32], index: usize) -> Tile {
    let (mut tile, own) = (Tile::ZERO, &flat[index * SIDE..][..filled(flat.len(), index)]);
    tile.0[..own.len()].copy_from_slice(own);
    tile
}

/// From a row of weights for each of up to 64 units, to a tile of units for each slot.
pub(super) fn tile_weights(by_unit: &[f32], slots: usize, blocks: &mut [TileBlock]) {
    for (word, block) in blocks.iter_mut().enumerate() {
        for (unit, row) in by_unit.chunks_exact(slots).enumerate() {
            block.iter_mut().zip(&row[word * SIDE..]).for_each(|(tile, &weight)| tile.0[unit] = weight);
        }
    }
}

/// The inverse of [`tile_weights`].
pub(super) fn flatten_weights(blocks: &[TileBlock], slots: usize, by_unit: &mut [f32]) {
    for (word, block) in blocks.iter().enumerate() {
        for (unit, row) in by_unit.chunks_exact_mut(slots).enumerate() {
            block.iter().zip(&mut row[word * SIDE..]).for_each(|(tile, weight)| *weight = tile.0[unit]);
        }
    }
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

/// The first `count` items of a buffer that keeps its memory when fewer are wanted.
pub(super) fn first_of<T>(buffer: &mut Vec<T>, count: usize, new: impl FnMut() -> T) -> &mut [T] {
    buffer.resize_with(buffer.len().max(count), new);
    &mut buffer[..count]
}
