//! Drawing a visible layer that has categorical columns, whose slots may straddle tiles.

use contradiv_kernels::{Kernels, Key, SIDE, Tile, TileBlock, elementary::add_scaled};

use super::{bits::Bits, tiled::ZERO_BLOCK};
use crate::data::layout::{Layout, support::Support};

/// One group's draw. It takes the logits a tile of slots at a time, and draws each column once it has all of them.
pub(super) struct ColumnDraw<'a> {
    kernels: Kernels,
    layout: &'a Layout,
    ids: &'a [u64],
    key: Key,
    next_column: usize,
    /// From that column's first slot on: each slot's logit in every row.
    waiting: Vec<Tile>,
    /// For each slot, the rows in which it is on.
    by_slot: Vec<u64>,
}

impl<'a> ColumnDraw<'a> {
    pub(super) fn new(kernels: Kernels, layout: &'a Layout, ids: &'a [u64], key: Key) -> Self {
        let (waiting, by_slot) = (Vec::with_capacity(2 * SIDE), vec![0; layout.slots().next_multiple_of(SIDE)]);
        Self { kernels, layout, ids, key, next_column: 0, waiting, by_slot }
    }

    /// The next 64 slots' logits are `offset + beta * logits[row]`.
    pub(super) fn push(&mut self, logits: &mut TileBlock, beta: f32, offset: &Tile) {
        for row in logits[..self.ids.len()].iter_mut().filter(|_| beta != 1.0) {
            let untempered = std::mem::replace(row, *offset);
            add_scaled(&mut row.0, beta, &untempered.0);
        }
        self.waiting.extend_from_slice(&ZERO_BLOCK);
        self.kernels.transpose(logits, self.waiting.last_chunk_mut().expect("just added"));

        let mut rest = &mut self.waiting[..];
        for (support, slots) in &self.layout.columns()[self.next_column..] {
            if rest.len() < slots.len() {
                break;
            }
            let (own, key) = (rest.split_off_mut(..slots.len()).expect("long enough"), self.key.at(slots.start as u64));
            if *support == Support::Binary {
                let mut words = [0; 2];
                self.kernels.draw_categories(&mut [Tile::ZERO, own[0]], key, self.ids, &mut words);
                self.by_slot[slots.start] = words[1];
            } else {
                self.kernels.draw_categories(own, key, self.ids, &mut self.by_slot[slots.clone()]);
            }
            self.next_column += 1;
        }
        let left = rest.len();
        self.waiting.drain(..self.waiting.len() - left);
    }

    pub(super) fn finish(self, visible: &mut Bits) {
        visible.set_by_unit(self.by_slot.as_chunks().0);
    }
}
