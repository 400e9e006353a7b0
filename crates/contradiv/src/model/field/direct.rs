//! All of a product's direct terms together, in the form that its samplers read.
//!
//! Given the hidden states, the sites have this field as well as their own logits. A forest alone is drawn exactly. Anything
//! more is swept, one column at a time.

use std::sync::Arc;

use contradiv_kernels::{Kernels, SIDE, Tile, TileBlock, elementary::add_scaled};
use ndarray::{Array2, ArrayView2};

use super::{
    direct_term::DirectTerm,
    pair_graph::{PairGraph, PairRun},
};
use crate::{
    data::layout::sites::{ActiveSlots, Sites},
    support::{
        bits,
        dense::{row_slices_mut, rows_of},
    },
};

#[derive(Clone, Debug)]
pub(crate) struct DirectField {
    pub(crate) sites: Arc<Sites>,
    pub(super) pairs: Pairs,
    /// Empty if there is none.
    pub(super) synchrony: Vec<f32>,
}

#[derive(Clone, Debug)]
pub(super) enum Pairs {
    Forest(Arc<PairGraph>, Vec<f32>),
    /// Laid out for the sweep, or empty if no pairs are coupled.
    Matrix(Vec<Tile>),
}

/// A term with its parameters.
pub(crate) type Term<'a> = (&'a DirectTerm, &'a [f32]);

impl DirectField {
    /// The shape for these terms, of which no two are of one kind. It must then be [set](Self::set).
    pub(crate) fn new(terms: &[&DirectTerm]) -> Option<Self> {
        let sites = terms.first()?.sites().clone();
        let pairs = match terms {
            [DirectTerm::Pairs(graph)] if graph.nodes().is_some() => {
                Pairs::Forest(graph.clone(), vec![0.0; graph.len()])
            }
            [DirectTerm::Synchrony(_)] => Pairs::Matrix(Vec::new()),
            _ => Pairs::Matrix(vec![Tile::ZERO; SIDE * sites.words().pow(2)]),
        };
        Some(Self { sites, pairs, synchrony: Vec::new() })
    }

    pub(crate) fn set<'a>(&mut self, terms: impl Iterator<Item = Term<'a>>) {
        let (mut complete, mut forest) = (None, None);
        for (term, parameters) in terms {
            match term.graph() {
                Some(graph) if graph.nodes().is_some() => forest = Some((graph, parameters)),
                Some(graph) => complete = Some((graph, parameters)),
                None => parameters.clone_into(&mut self.synchrony),
            }
        }
        match &mut self.pairs {
            Pairs::Forest(_, couplings) => forest.into_iter().for_each(|(_, own)| couplings.copy_from_slice(own)),
            Pairs::Matrix(matrix) => write_matrix(complete, forest, self.sites.words(), matrix),
        }
    }

    /// The graph and its couplings, if they are a forest and there is no other term.
    pub(crate) fn forest(&self) -> Option<(&PairGraph, &[f32])> {
        if let Pairs::Forest(graph, couplings) = &self.pairs { Some((graph, couplings)) } else { None }
    }

    /// The couplings as they are laid out for a sweep, if it has any to read.
    pub(crate) fn matrix(&self) -> Option<&[Tile]> {
        match &self.pairs {
            Pairs::Matrix(matrix) if !matrix.is_empty() => Some(matrix),
            _ => None,
        }
    }

    pub(crate) fn has_synchrony(&self) -> bool {
        !self.synchrony.is_empty()
    }

    pub(crate) fn add_log_f(&self, rows: &ActiveSlots, scale: f64, totals: &mut [f64]) {
        match &self.pairs {
            Pairs::Forest(graph, couplings) => {
                graph.for_each_active(rows, |row, place| totals[row] += scale * f64::from(couplings[place]))
            }
            Pairs::Matrix(matrix) if matrix.is_empty() => {}
            Pairs::Matrix(matrix) => {
                let words = self.sites.words();
                let coupling = |slot: usize, other: usize| matrix[tile_of(words, other, slot)].0[slot % SIDE];
                for (active, total) in rows.rows().zip(&mut *totals) {
                    let mut sum = 0.0;
                    for (index, &slot) in active.iter().enumerate() {
                        let earlier = active[..index].iter().map(|&other| coupling(slot as usize, other as usize));
                        sum += f64::from(earlier.sum::<f32>());
                    }
                    *total += scale * sum;
                }
            }
        }
        for (active, total) in rows.rows().zip(totals).filter(|_| self.has_synchrony()) {
            *total += scale * f64::from(self.synchrony[self.sites.active_bits(active)]);
        }
    }

    /// Adds the pairs' part of each slot's log odds, given the rest of its row.
    pub(crate) fn add_pair_log_odds(&self, rows: ArrayView2<'_, f32>, logits: &mut Array2<f32>) {
        match &self.pairs {
            Pairs::Forest(graph, couplings) => rows_of(rows)
                .zip(row_slices_mut(logits))
                .for_each(|(row, logits)| graph.add_product(couplings, 1.0, row, logits)),
            Pairs::Matrix(matrix) if matrix.is_empty() => {}
            Pairs::Matrix(matrix) => {
                let (words, active) = (self.sites.words(), self.sites.active_in(rows));
                let mut fields = vec![Tile::ZERO; rows.nrows() * words];
                Kernels::detect().add_listed_rows(matrix, active.rows(), words, &mut fields);
                for (logits, fields) in row_slices_mut(logits).zip(fields.chunks(words)) {
                    add_scaled(logits, 1.0, bytemuck::cast_slice(fields));
                }
            }
        }
    }

    /// Adds the synchrony's part of the same.
    pub(crate) fn add_synchrony_log_odds(&self, rows: ArrayView2<'_, f32>, logits: &mut Array2<f32>) {
        for (row, logits) in rows_of(rows).zip(row_slices_mut(logits)).filter(|_| self.has_synchrony()) {
            let mut count = 0;
            bits::for_each_one(&self.sites.binary, |slot| count += usize::from(row[slot] > 0.5));
            bits::for_each_one(&self.sites.binary, |slot| {
                let others = count - usize::from(row[slot] > 0.5);
                logits[slot] += self.synchrony[others + 1] - self.synchrony[others];
            });
        }
    }

    /// The work of one draw of one chain, in rough processor cycles.
    pub(crate) fn step_work(&self) -> f64 {
        let slots = (SIDE * self.sites.words()) as f64;
        // A guess, since the rows are not known here: a bit flips in one sweep of six, and a category in every other.
        let changed_rows: f64 = self.sites.list.iter().map(|site| if site.is_binary { 0.15 } else { 1.0 }).sum();
        match &self.pairs {
            Pairs::Forest(graph, _) => {
                4.0 * self.sites.slots as f64 + 4.0 * self.sites.list.len() as f64 + 0.3 * graph.len() as f64
            }
            Pairs::Matrix(matrix) if matrix.is_empty() => 3.0 * slots + 50.0 * changed_rows,
            Pairs::Matrix(_) => 3.0 * slots + (50.0 + slots / 5.0) * changed_rows,
        }
    }
}

fn write_matrix(
    complete: Option<(&PairGraph, &[f32])>,
    forest: Option<(&PairGraph, &[f32])>,
    words: usize,
    matrix: &mut [Tile],
) {
    if let Some((graph, parameters)) = complete {
        for PairRun { slot, partners, couplings } in graph.runs() {
            let (mut partner, mut rest) = (partners.start, &parameters[couplings.clone()]);
            while !rest.is_empty() {
                let (own, later) = rest.split_at(rest.len().min(SIDE - partner % SIDE));
                matrix[tile_of(words, *slot, partner)].0[partner % SIDE..][..own.len()].copy_from_slice(own);
                (partner, rest) = (partner + own.len(), later);
            }
        }
        mirror_lower_triangle(words, matrix.as_chunks_mut().0);
    }
    let Some((graph, parameters)) = forest else { return };
    for PairRun { slot, partners, couplings } in graph.runs() {
        for (partner, coupling) in partners.clone().zip(&parameters[couplings.clone()]) {
            for [from, to] in [[*slot, partner], [partner, *slot]] {
                let cell = &mut matrix[tile_of(words, from, to)].0[to % SIDE];
                *cell = coupling + if complete.is_some() { *cell } else { 0.0 };
            }
        }
    }
}

/// The tile of the matrix that has the coupling of two slots, in the lane of the second.
fn tile_of(words: usize, slot: usize, partner: usize) -> usize {
    partner / SIDE * SIDE * words + slot
}

fn mirror_lower_triangle(words: usize, blocks: &mut [TileBlock]) {
    let (kernels, mut transposed) = (Kernels::detect(), [Tile::ZERO; SIDE]);
    for word in 0..words {
        for earlier in 0..word {
            let places = [earlier * words + word, word * words + earlier];
            let [lower, upper] = blocks.get_disjoint_mut(places).expect("they lie off the diagonal");
            kernels.transpose(lower, upper);
        }
        let diagonal = &mut blocks[word * words + word];
        kernels.transpose(diagonal, &mut transposed);
        for (line, (tile, mirrored)) in diagonal.iter_mut().zip(&transposed).enumerate() {
            tile.0[line..].copy_from_slice(&mirrored.0[line..]);
        }
    }
}
