//! The backend for RBMs on binary and categorical columns. States are bits, and a product with them is a sum of the
//! weight rows that are on.

mod bits;
mod columns;
mod learner;
mod tiled;

use std::sync::Arc;

use contradiv_kernels::{Block, Kernels, SIDE, Tile};
use ndarray::Array2;
use rayon::prelude::*;

pub(crate) use self::learner::PackedLearner;
use self::{
    bits::{Bits, group_ranges},
    columns::ColumnDraw,
    tiled::{Strip, Tiled, ZERO_BLOCK, filled, to_tiles, values},
};
use super::{Backend, Rise, Scorer};
use crate::{
    data::Dataset,
    dense::lines_mut,
    field::Independent,
    product::{Architecture, Product},
    random::Key,
};

pub(crate) struct Packed {
    rbm: Rbm,
    groups: Vec<Group>,
    /// Whether each chain's hidden state has been drawn since its visible one, so that a sweep can start from it.
    hidden_is_drawn: bool,
}

struct Rbm {
    architecture: Arc<Architecture>,
    kernels: Kernels,
    shape: [usize; 2],
    parameters: Tiled,
    /// Each block of each strip, transposed, for the way from hidden to visible.
    transposed: Vec<Vec<Block>>,
    reference: Vec<Tile>,
}

/// Chains that move together, on one thread.
struct Group {
    /// The index of its first chain.
    first: u64,
    visible: Bits,
    hidden: Bits,
}

impl Strip {
    fn logits<'a>(&self, kernels: Kernels, visible: &Bits, scratch: &'a mut Block) -> &'a mut [Tile] {
        let logits = &mut scratch[..visible.rows()];
        logits.fill(self.bias);
        self.weights.iter().zip(visible.words()).for_each(|(block, words)| kernels.add_selected(block, words, logits));
        logits
    }
}

impl Rbm {
    /// `inspect` sees each strip's logits, before they are tempered.
    fn draw_hidden(
        &self,
        group: &mut Group,
        beta: f32,
        key: Key,
        scratch: &mut Block,
        mut inspect: impl FnMut(&[Tile]),
    ) {
        for (index, strip) in self.parameters.strips.iter().enumerate() {
            let (logits, key) = (strip.logits(self.kernels, &group.visible, scratch), key.at(index as u64));
            inspect(logits);
            group
                .hidden
                .set_words(index, |words| self.kernels.draw(logits, beta, &Tile::ZERO, key, group.first, words));
        }
    }

    fn draw_visible(&self, group: &mut Group, beta: f32, key: Key, scratch: &mut Block) {
        let (layout, rows) = (self.architecture.layout(), group.visible.rows());
        let mut columns = (!layout.is_binary()).then(|| ColumnDraw::new(self.kernels, layout, rows, group.first, key));
        for (index, (bias, reference)) in self.parameters.visible_bias.iter().zip(&self.reference).enumerate() {
            let logits = &mut scratch[..rows];
            logits.fill(*bias);
            for (blocks, words) in self.transposed.iter().zip(group.hidden.words()) {
                self.kernels.add_selected(&blocks[index], words, logits);
            }
            let (offset, key) = (Tile(reference.0.map(|logit| (1.0 - beta) * logit)), key.at(index as u64));
            match &mut columns {
                Some(columns) => columns.push(scratch, beta, &offset),
                None => group
                    .visible
                    .set_words(index, |words| self.kernels.draw(logits, beta, &offset, key, group.first, words)),
            }
        }
        if let Some(columns) = columns {
            columns.finish(&mut group.visible);
        }
    }

    /// How fast each slot's own term rises with beta.
    fn slopes(&self) -> Vec<f64> {
        let biases = values(&self.parameters.visible_bias).iter().zip(values(&self.reference));
        biases.map(|(&bias, &reference)| f64::from(bias) - f64::from(reference)).collect()
    }

    fn log_f(&self, visible: &Bits, visible_bias: &[f64]) -> Vec<f64> {
        let mut totals: Vec<f64> = (0..visible.rows()).map(|row| visible.dot(row, visible_bias)).collect();
        let mut scratch = ZERO_BLOCK;
        for (index, strip) in self.parameters.strips.iter().enumerate() {
            for (total, logits) in totals.iter_mut().zip(strip.logits(self.kernels, visible, &mut scratch)) {
                *total += self.kernels.softplus_sum(&logits.0[..filled(self.shape[1], index)], 1.0);
            }
        }
        totals
    }

    fn features(&self, visible: &Bits) -> Vec<f32> {
        let (mut features, mut scratch) = (vec![0.0; visible.rows() * self.shape[1]], ZERO_BLOCK);
        for (index, strip) in self.parameters.strips.iter().enumerate() {
            let units = filled(self.shape[1], index);
            for (row, logits) in
                features.chunks_mut(self.shape[1]).zip(strip.logits(self.kernels, visible, &mut scratch))
            {
                self.kernels.sigmoid(&mut logits.0);
                row[index * SIDE..][..units].copy_from_slice(&logits.0[..units]);
            }
        }
        features
    }
}

impl Packed {
    /// # Panics
    /// If the product is not such an RBM.
    pub(crate) fn new(product: &Product, reference: &Independent) -> Self {
        let (shape, kernels) = (product.packed_shape().expect("the plan packs only RBMs"), Kernels::detect());
        let parameters = Tiled::from_flat(shape, product.parameters());
        let transpose = |strip: &Strip| {
            let mut blocks = vec![ZERO_BLOCK; strip.weights.len()];
            strip.weights.iter().zip(&mut blocks).for_each(|(block, transposed)| kernels.transpose(block, transposed));
            blocks
        };
        let transposed = parameters.strips.iter().map(transpose).collect();
        let (architecture, reference) = (product.architecture().clone(), to_tiles(&reference.linear));
        let rbm = Rbm { architecture, kernels, shape, parameters, transposed, reference };
        Self { rbm, groups: Vec::new(), hidden_is_drawn: false }
    }

    fn replace_chains(&mut self, count: usize, visible: impl Fn(std::ops::Range<usize>) -> Bits) {
        let group = |rows: std::ops::Range<usize>| Group {
            first: rows.start as u64,
            hidden: Bits::zeros(rows.len(), self.rbm.shape[1]),
            visible: visible(rows),
        };
        (self.groups, self.hidden_is_drawn) = (group_ranges(count).map(group).collect(), false);
    }

    fn unpack(&self, units: usize, layer: fn(&Group) -> &Bits) -> Array2<f32> {
        let rows = || self.groups.iter().map(layer).flat_map(|bits| (0..bits.rows()).map(move |row| (bits, row)));
        let mut slots = Array2::zeros((rows().count(), units));
        lines_mut(&mut slots)
            .zip(rows())
            .for_each(|(line, (bits, row))| bits.for_each_on(row, |unit| line[unit] = 1.0));
        slots
    }
}

impl Backend for Packed {
    fn draw_chains(&mut self, count: usize, key: Key) {
        let visible = self.rbm.shape[0];
        self.replace_chains(count, |rows| Bits::zeros(rows.len(), visible));
        self.groups.par_iter_mut().for_each(|group| self.rbm.draw_visible(group, 0.0, key, &mut { ZERO_BLOCK }));
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], _key: Key) {
        debug_assert!(!data.is_soft() && !rows.iter().any(|&row| data.has_gap(row)), "such rows are not bits");
        self.replace_chains(rows.len(), |range| Bits::from_data(data, &rows[range]));
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        self.groups.par_iter_mut().for_each(|group| {
            let mut scratch = ZERO_BLOCK;
            for step in 0..steps {
                let key = key.at(step as u64);
                if step > 0 || !self.hidden_is_drawn {
                    self.rbm.draw_hidden(group, 1.0, key.at(0), &mut scratch, |_| ());
                }
                self.rbm.draw_visible(group, 1.0, key.at(1), &mut scratch);
            }
        });
        self.hidden_is_drawn &= steps == 0;
    }

    fn anneal(&mut self, rises: &[Rise], log_weights: &mut [f64]) {
        let (rbm, slopes) = (&self.rbm, self.rbm.slopes());
        let mut rest = log_weights;
        let shares =
            self.groups.iter().map(|group| rest.split_off_mut(..group.visible.rows()).expect("one for each chain"));
        let shares: Vec<&mut [f64]> = shares.collect();
        self.groups.par_iter_mut().zip(shares).for_each(|(group, log_weights)| {
            let mut scratch = ZERO_BLOCK;
            for &Rise { from, to, key } in rises {
                let rise = f64::from(to) - f64::from(from);
                (0..)
                    .zip(&mut *log_weights)
                    .for_each(|(row, weight)| *weight += rise * group.visible.dot(row, &slopes));
                // The logits that weigh this rung also start its step.
                let weigh = |logits: &[Tile]| rbm.kernels.add_softplus_rise(logits, from, to, log_weights);
                rbm.draw_hidden(group, to, key.at(0), &mut scratch, weigh);
                rbm.draw_visible(group, to, key.at(1), &mut scratch);
            }
        });
        self.hidden_is_drawn = false;
    }

    fn weigh(&mut self, from: f32, to: f32) -> Vec<f64> {
        let (rbm, slopes, rise) = (&self.rbm, self.rbm.slopes(), f64::from(to) - f64::from(from));
        let gains = self.groups.par_iter().flat_map_iter(|Group { visible, .. }| {
            let (mut gains, mut scratch): (Vec<f64>, _) =
                ((0..visible.rows()).map(|row| rise * visible.dot(row, &slopes)).collect(), ZERO_BLOCK);
            for strip in &rbm.parameters.strips {
                rbm.kernels.add_softplus_rise(strip.logits(rbm.kernels, visible, &mut scratch), from, to, &mut gains);
            }
            gains
        });
        gains.collect()
    }

    fn chains(&self) -> Array2<f32> {
        self.unpack(self.rbm.shape[0], |group| &group.visible)
    }
}

impl Scorer for Packed {
    fn log_f(&self) -> Vec<f64> {
        let visible_bias: Vec<f64> =
            values(&self.rbm.parameters.visible_bias).iter().map(|&bias| bias.into()).collect();
        self.groups.par_iter().flat_map_iter(|group| self.rbm.log_f(&group.visible, &visible_bias)).collect()
    }

    fn features(&self) -> Array2<f32> {
        let flat: Vec<f32> = self.groups.par_iter().flat_map_iter(|group| self.rbm.features(&group.visible)).collect();
        Array2::from_shape_vec((flat.len() / self.rbm.shape[1], self.rbm.shape[1]), flat).expect("whole rows")
    }
}
