//! One term of `log f` that ties discrete columns together with no hidden state between them. It is linear in its parameters.

use std::sync::Arc;

use contradiv_kernels::{BitBlock, Kernels, SIDE, Tile, TileBlock, elementary::add_scaled, transpose_bits};
use ndarray::{Array2, ArrayView2};

use super::pair_graph::{PairGraph, PairRun};
use crate::{
    data::layout::sites::{ActiveSlots, Sites},
    support::{
        bits,
        dense::{row_slices, rows_of},
    },
};

#[derive(Clone, Debug)]
pub(crate) enum DirectTerm {
    /// A coupling for each pair of slots that are both on.
    Pairs(Arc<PairGraph>),
    /// A potential for each number of binary slots that are on, from 0.
    Synchrony(Arc<Sites>),
}

impl DirectTerm {
    pub(crate) fn sites(&self) -> &Arc<Sites> {
        match self {
            Self::Pairs(graph) => &graph.sites,
            Self::Synchrony(sites) => sites,
        }
    }

    pub(crate) fn graph(&self) -> Option<&PairGraph> {
        if let Self::Pairs(graph) = self { Some(graph) } else { None }
    }

    /// Visits each row's number with the place of each parameter that counts in it.
    #[inline(always)]
    fn for_each_active(&self, rows: &ActiveSlots, mut visit: impl FnMut(usize, usize)) {
        match self {
            Self::Pairs(graph) => graph.for_each_active(rows, visit),
            Self::Synchrony(sites) => {
                rows.rows().enumerate().for_each(|(row, active)| visit(row, sites.active_bits(active)))
            }
        }
    }

    pub(crate) fn add_log_f(&self, parameters: &[f32], rows: &ActiveSlots, scale: f64, totals: &mut [f64]) {
        self.for_each_active(rows, |row, place| totals[row] += scale * f64::from(parameters[place]));
    }

    pub(crate) fn add_gradient(&self, rows: &ActiveSlots, weights: &[f32], gradient: &mut [f32]) {
        self.for_each_active(rows, |row, place| gradient[place] += weights[row]);
    }

    /// Adds the gradient of each slot's log odds, given the rest of its row, times its residual. There are at most 64 rows,
    /// and all their columns are sites.
    pub(crate) fn add_log_odds_gradient(
        &self,
        rows: ArrayView2<'_, f32>,
        residuals: &Array2<f32>,
        gradient: &mut [f32],
    ) {
        let each = rows_of(rows).zip(row_slices(residuals));
        match self {
            Self::Pairs(graph) if graph.nodes().is_none() => add_outer_products(graph, rows, residuals, gradient),
            Self::Pairs(graph) => {
                each.for_each(|(row, residuals)| graph.add_outer_product(1.0, row, residuals, gradient))
            }
            Self::Synchrony(sites) => {
                for ((row, residuals), active) in each.zip(sites.active_in(rows).rows()) {
                    let count = sites.active_bits(active);
                    bits::for_each_one(&sites.binary, |slot| {
                        let others = count - usize::from(row[slot] > 0.5);
                        gradient[others + 1] += residuals[slot];
                        gradient[others] -= residuals[slot];
                    });
                }
            }
        }
    }
}

/// [`PairGraph::add_outer_product`] for all the rows of a complete graph, a block at a time. It costs only the slots that are on.
fn add_outer_products(graph: &PairGraph, rows: ArrayView2<'_, f32>, residuals: &Array2<f32>, gradient: &mut [f32]) {
    const ZERO_BLOCK: TileBlock = [Tile::ZERO; SIDE];
    let (kernels, words) = (Kernels::detect(), graph.sites.words());
    let (mut by_slot, mut blocks): (Vec<BitBlock>, _) = (vec![[0; SIDE]; words], vec![ZERO_BLOCK; words]);
    for (index, (row, residuals)) in rows_of(rows).zip(row_slices(residuals)).enumerate() {
        by_slot.iter_mut().zip(bits::pack(row, |slot| slot > 0.5)).for_each(|(block, word)| block[index] = word);
        blocks
            .iter_mut()
            .zip(residuals.chunks(SIDE))
            .for_each(|(block, own)| block[index].0[..own.len()].copy_from_slice(own));
    }
    by_slot.iter_mut().for_each(transpose_bits);
    let mut sums = ZERO_BLOCK;
    for runs in graph.runs().chunk_by(|a, b| a.slot / SIDE == b.slot / SIDE) {
        let word = runs[0].slot / SIDE;
        for other in 0..=word {
            let mut by_partner = ZERO_BLOCK;
            kernels.add_flips(&blocks[word], &[0; SIDE], &by_slot[other], &mut by_partner);
            kernels.transpose(&by_partner, &mut sums);
            kernels.add_flips(&blocks[other], &[0; SIDE], &by_slot[word], &mut sums);
            kernels.vectorize(
                #[inline(always)]
                || {
                    for PairRun { slot, couplings, .. } in runs {
                        let own = gradient[couplings.clone()].get_mut(other * SIDE..).unwrap_or_default();
                        add_scaled(own, 1.0, &sums[slot % SIDE].0);
                    }
                },
            );
        }
    }
}
