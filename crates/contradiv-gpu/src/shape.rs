//! An RBM's sizes, and its parameters' order on the host and on the device.
//!
//! On the host they are flat: the visible biases, the weights unit by unit, and the hidden biases.

use crate::kernel::{Arguments, GROUPS, LANES};

/// How many 32-bit words hold a row of so many units. Unit `i` is bit `i % 32` of word `i / 32`.
pub fn words(units: usize) -> usize {
    units.div_ceil(GROUPS)
}

pub(crate) fn padded(units: usize) -> usize {
    words(units) * GROUPS
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) slots: usize,
    pub(crate) hidden: usize,
}

impl Shape {
    pub(crate) fn weights(self) -> usize {
        padded(self.slots) * padded(self.hidden)
    }

    pub(crate) fn units(self) -> usize {
        padded(self.slots) + padded(self.hidden)
    }

    /// For the product that gives the hidden units' logits.
    pub(crate) fn upwards(self, rows: usize, beta: f32) -> Arguments {
        let (inputs, outputs, first_bias) = (self.slots as u32, self.hidden as u32, (words(self.slots) * LANES) as u32);
        Arguments { rows: rows as u32, inputs, outputs, first_bias, beta, ..Arguments::default() }
    }

    /// For the product that gives the visible slots' logits.
    pub(crate) fn downwards(self, rows: usize, beta: f32) -> Arguments {
        Arguments { first_bias: 0, ..Self { slots: self.hidden, hidden: self.slots }.upwards(rows, beta) }
    }

    /// One number for each visible slot and hidden unit, in the device's order. Those not given are zero.
    pub(crate) fn join_layers(self, visible: &[f32], hidden: &[f32]) -> Vec<f32> {
        let mut units = vec![0.0; self.units()];
        units[..visible.len()].copy_from_slice(visible);
        units[padded(self.slots)..][..hidden.len()].copy_from_slice(hidden);
        units
    }

    pub(crate) fn split_layers(self, units: &[f32]) -> (&[f32], &[f32]) {
        (&units[..self.slots], &units[padded(self.slots)..][..self.hidden])
    }

    /// The weights slot by slot, and then the biases.
    pub(crate) fn to_device(self, flat: &[f32]) -> Vec<f32> {
        let mut all = Vec::with_capacity(self.weights() + self.units());
        all.resize(self.weights(), 0.0);
        self.for_each_weight(|on_host, on_device| all[on_device] = flat[on_host]);
        all.extend(self.join_layers(&flat[..self.slots], &flat[flat.len() - self.hidden..]));
        all
    }

    pub(crate) fn to_host(self, weights: &[f32], biases: &[f32]) -> Vec<f32> {
        let (visible, hidden) = self.split_layers(biases);
        let mut flat = vec![0.0; self.slots + self.slots * self.hidden + self.hidden];
        flat[..self.slots].copy_from_slice(visible);
        flat[self.slots + self.slots * self.hidden..].copy_from_slice(hidden);
        self.for_each_weight(|on_host, on_device| flat[on_host] = weights[on_device]);
        flat
    }

    /// The weights unit by unit, padded.
    pub(crate) fn transposed(self, flat: &[f32]) -> Vec<f32> {
        let mut transposed = vec![0.0; self.weights()];
        let rows = flat[self.slots..].chunks(self.slots).take(self.hidden);
        for (padded_row, row) in transposed.chunks_mut(padded(self.slots)).zip(rows) {
            padded_row[..self.slots].copy_from_slice(row);
        }
        transposed
    }

    /// A word of hidden units at a time, so that both sides stay in the cache.
    fn for_each_weight(self, mut visit: impl FnMut(usize, usize)) {
        for first in (0..self.hidden).step_by(GROUPS) {
            for slot in 0..self.slots {
                for unit in first..self.hidden.min(first + GROUPS) {
                    visit(self.slots + unit * self.slots + slot, slot * padded(self.hidden) + unit);
                }
            }
        }
    }
}
