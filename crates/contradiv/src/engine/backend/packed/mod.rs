//! The backend for RBMs on binary and categorical columns. States are bits, and a product with them is a sum of the
//! weight rows that are on.

mod bits;
mod chain_weights;
mod columns;
pub(crate) mod factory;
mod fields;
pub(crate) mod learner;
mod rbm;
mod single_step;
mod summed;
mod tiled;
mod update;

use contradiv_kernels::{Key, Tile};
use ndarray::Array2;
use rayon::prelude::*;

use self::{
    bits::{Bits, group_ranges},
    rbm::{PackedGroup, PackedWorkspace, Rbm},
    tiled::values,
};
use crate::{
    data::dataset::Dataset,
    engine::backend::{AnnealStep, Backend, Scorer, states::States, stream_ids::StreamIds},
    model::{field::factorial::Independent, product::Product, settings::hardware::Precision},
    support::dense::row_slices_mut,
};

/// A stretch of steps reads about this many weights for each chain.
const STRETCH_WEIGHTS: usize = 1 << 24;

pub(crate) struct PackedBackend {
    rbm: Rbm,
    groups: Vec<PackedGroup>,
    ids: StreamIds,
    /// Whether each chain's hidden state has been drawn since its visible one, so that a sweep can start from it.
    hidden_is_drawn: bool,
    shares: Vec<single_step::StripShare>,
}

impl PackedBackend {
    /// # Panics
    /// If the product is not such an RBM.
    pub(crate) fn new(product: &Product, reference: &Independent, precision: Precision) -> Self {
        Self {
            rbm: Rbm::new(product, reference, precision),
            groups: Vec::new(),
            ids: StreamIds::default(),
            hidden_is_drawn: false,
            shares: Vec::new(),
        }
    }

    #[cfg(test)]
    pub(crate) fn scale(&self) -> Option<f32> {
        self.rbm.scale()
    }

    fn replace_chains(&mut self, count: usize, visible: impl Fn(std::ops::Range<usize>) -> Bits) {
        let group = |rows: std::ops::Range<usize>| PackedGroup {
            first: rows.start,
            ids: std::array::from_fn(|row| self.ids.of(rows.start + row)),
            hidden: Bits::zeros(rows.len(), self.rbm.shape[1]),
            visible: visible(rows),
        };
        (self.groups, self.hidden_is_drawn) = (group_ranges(count).map(group).collect(), false);
    }

    fn walk(&mut self, beta: f32, steps: usize, key: Key) {
        let walk = |group: &mut PackedGroup, space: &mut PackedWorkspace| {
            for step in 0..steps {
                let key = key.at(step as u64);
                if step > 0 || !self.hidden_is_drawn {
                    self.rbm.draw_hidden(group, beta, key.at(0), space, |_| ());
                }
                self.rbm.draw_visible(group, beta, key.at(1), space);
            }
        };
        self.groups.par_iter_mut().for_each(|group| PackedWorkspace::with(|space| walk(group, space)));
        self.hidden_is_drawn &= steps == 0;
    }

    fn unpack(&self, units: usize, layer: fn(&PackedGroup) -> &Bits) -> Array2<f32> {
        let rows = || self.groups.iter().map(layer).flat_map(|bits| (0..bits.rows()).map(move |row| (bits, row)));
        let mut slots = Array2::zeros((rows().count(), units));
        row_slices_mut(&mut slots)
            .zip(rows())
            .for_each(|(line, (bits, row))| bits.for_each_on(row, |unit| line[unit] = 1.0));
        slots
    }
}

impl Backend for PackedBackend {
    fn set_ids(&mut self, ids: StreamIds) {
        self.groups.iter_mut().for_each(|group| group.ids = std::array::from_fn(|row| ids.of(group.first + row)));
        self.ids = ids;
    }

    fn draw_chains(&mut self, count: usize, key: Key) {
        let visible = self.rbm.shape[0];
        self.replace_chains(count, |rows| Bits::zeros(rows.len(), visible));
        self.groups
            .par_iter_mut()
            .for_each(|group| PackedWorkspace::with(|space| self.rbm.draw_visible(group, 0.0, key, space)));
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], _key: Key) {
        assert!(!data.is_soft() && !rows.iter().any(|&row| data.has_gap(row)), "such rows are not bits");
        self.replace_chains(rows.len(), |range| Bits::from_data(data, &rows[range]));
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        if steps == 1 && single_step::suits(&self.rbm, &self.groups) {
            return single_step::take(
                &self.rbm,
                &mut self.groups,
                std::mem::take(&mut self.hidden_is_drawn),
                key.at(0),
                &mut self.shares,
            );
        }
        self.walk(1.0, steps, key);
    }

    /// Chains follow the rounded model. On reaching or leaving the top rung, the weights take one more step to or from the
    /// real one.
    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]) {
        let (rbm, slopes, mut rest) = (&self.rbm, self.rbm.slopes(), log_weights);
        let shares =
            self.groups.iter().map(|group| rest.split_off_mut(..group.visible.rows()).expect("one for each chain"));
        let shares: Vec<&mut [f64]> = shares.collect();
        let anneal = |group: &mut PackedGroup, log_weights: &mut [f64], space: &mut PackedWorkspace| {
            for &AnnealStep { from, to, key } in steps {
                if (from == 1.0) != (to == 1.0) {
                    rbm.add_rounding_errors(&group.visible, if to == 1.0 { 1.0 } else { -1.0 }, space, log_weights);
                }
                let rise = f64::from(to) - f64::from(from);
                (0..)
                    .zip(&mut *log_weights)
                    .for_each(|(row, weight)| *weight += rise * group.visible.dot(row, &slopes));
                // The logits that weigh this rung also start its step.
                let log_f_change = |logits: &[Tile]| rbm.kernels.add_softplus_rise(logits, from, to, log_weights);
                rbm.draw_hidden(group, to, key.at(0), space, log_f_change);
                rbm.draw_visible(group, to, key.at(1), space);
            }
        };
        self.groups
            .par_iter_mut()
            .zip(shares)
            .for_each(|(group, log_weights)| PackedWorkspace::with(|space| anneal(group, log_weights, space)));
        self.hidden_is_drawn = false;
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        let (rbm, slopes, rise) = (&self.rbm, self.rbm.slopes(), f64::from(to) - f64::from(from));
        let gains = self.groups.par_iter().flat_map_iter(|PackedGroup { visible, .. }| {
            let mut gains: Vec<f64> = (0..visible.rows()).map(|row| rise * visible.dot(row, &slopes)).collect();
            PackedWorkspace::with(|space| {
                rbm.hidden_logits(visible, space, |_, logits| {
                    rbm.kernels.add_softplus_rise(logits, from, to, &mut gains)
                })
            });
            gains
        });
        gains.collect()
    }

    fn sweep_at(&mut self, beta: f32, steps: usize, key: Key) {
        if beta == 1.0 {
            return self.sweep(steps, key);
        }
        self.hidden_is_drawn = false;
        self.walk(beta, steps, key);
    }

    fn steps_at_once(&self) -> usize {
        (STRETCH_WEIGHTS / (self.rbm.shape[0] * self.rbm.shape[1])).clamp(10, 50)
    }

    fn states(&self) -> States {
        let (width, rows) = (self.rbm.anchor.len(), || {
            self.groups.iter().flat_map(|group| (0..group.visible.rows()).map(move |row| (group, row)))
        });
        let words = rows().flat_map(|(group, row)| (0..width).map(move |word| group.visible.word(word, row))).collect();
        States::from_bits(
            Array2::from_shape_vec((rows().count(), width), words).expect("whole rows"),
            self.rbm.shape[0],
        )
    }

    fn set_states(&mut self, states: &States) {
        let slots = self.rbm.shape[0];
        self.replace_chains(states.len(), |rows| {
            Bits::from_rows(rows.len(), slots, |row, words| states.write_bits(rows.start + row, words))
        });
    }

    fn chains(&self) -> Array2<f32> {
        self.unpack(self.rbm.shape[0], |group| &group.visible)
    }
}

impl Scorer for PackedBackend {
    fn log_f(&self) -> Vec<f64> {
        let visible_bias: Vec<f64> =
            values(&self.rbm.parameters.visible_bias).iter().map(|&bias| bias.into()).collect();
        let log_f = self.groups.par_iter().flat_map_iter(|PackedGroup { visible, .. }| {
            let mut totals: Vec<f64> = (0..visible.rows()).map(|row| visible.dot(row, &visible_bias)).collect();
            self.rbm.add_hidden_terms(visible, 1.0, &mut totals);
            totals
        });
        log_f.collect()
    }

    fn features(&self) -> Array2<f32> {
        let flat: Vec<f32> = self.groups.par_iter().flat_map_iter(|group| self.rbm.features(&group.visible)).collect();
        Array2::from_shape_vec((flat.len() / self.rbm.shape[1], self.rbm.shape[1]), flat).expect("whole rows")
    }
}
