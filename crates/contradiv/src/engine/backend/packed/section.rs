//! A run of one bank's hidden units with their weights: what one thread updates, and gives its inputs in one pass.

use std::ops::Range;

use contradiv_kernels::{DoubleReluShapes, Kernels, RoundedRows, SIDE, ShortBlock, Tile, TileBlock};

use super::{
    chain_weights::{ChainWeights, RoundedWeights},
    layer_states::LayerStates,
    products,
    products::{Anchor, Flips, Inputs, NumberProducts},
    tiles::{ZERO_BLOCK, first_of, tile_of, tile_weights},
    units::{HiddenUnits, UnitKind},
};
use crate::model::expert::linear_units::Units;

#[derive(Clone)]
pub(super) struct Section {
    /// Its bank's place in the product.
    pub(super) bank: usize,
    /// Its first unit's place in the bank.
    pub(super) first_unit: usize,
    /// Its first strip's place in the hidden layer.
    pub(super) first_word: usize,
    pub(super) units: HiddenUnits,
    /// One for each strip.
    pub(super) biases: Vec<Tile>,
    pub(super) strips: Vec<Strip>,
}

/// The weights of 64 hidden units.
#[derive(Clone)]
pub(super) struct Strip {
    /// `weights[word][i].0[j]` joins slot `64 word + i` to the strip's unit `j`.
    pub(super) weights: Vec<TileBlock>,
    pub(super) chain_weights: ChainWeights,
}

/// The memory in which a section's inputs are worked out.
pub(super) struct InputSpace {
    pub(super) reals: Vec<TileBlock>,
    pub(super) products: Box<NumberProducts>,
}

impl Default for InputSpace {
    fn default() -> Self {
        Self { reals: Vec::new(), products: Box::new(NumberProducts::NEW) }
    }
}

impl Section {
    /// From the bank's [terms](crate::expert::LinearUnits). Its chains' weights are yet to be made.
    pub(super) fn new(
        bank: usize,
        all: Units,
        own: Range<usize>,
        first_word: usize,
        terms: &[f32],
        slots: usize,
    ) -> Self {
        let kind = match all {
            Units::Binary(_) => UnitKind::Binary,
            Units::DoubleRelu(_) => UnitKind::DoubleRelu(Vec::new(), 0.0),
            Units::Categorical { states, .. } => UnitKind::Categorical { states, log_shares: Vec::new() },
        };
        let strip = |_| Strip {
            weights: vec![ZERO_BLOCK; slots.div_ceil(SIDE)],
            chain_weights: ChainWeights::Exact(Vec::new()),
        };
        let (units, strips) =
            (HiddenUnits { count: own.len(), kind }, (0..own.len().div_ceil(SIDE)).map(strip).collect());
        let mut section = Self { bank, first_unit: own.start, first_word, units, biases: Vec::new(), strips };
        let (weights, rest) = terms.split_at(all.count() * slots);
        section.set_weights(weights, slots);
        section.set_unit_terms(rest, all.count());
        section
    }

    /// Each strip's units, by their places in the bank.
    pub(super) fn strip_units(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let end = self.first_unit + self.units.count;
        (self.first_unit..end).step_by(SIDE).map(move |first| first..end.min(first + SIDE))
    }

    /// From those of the whole bank.
    pub(super) fn set_weights(&mut self, weights: &[f32], slots: usize) {
        for (units, strip) in self.strip_units().zip(&mut self.strips) {
            tile_weights(&weights[units.start * slots..units.end * slots], slots, &mut strip.weights);
        }
    }

    /// From the terms that follow the weights of a bank of `count` units.
    pub(super) fn set_unit_terms(&mut self, terms: &[f32], count: usize) {
        let (first_unit, own) = (self.first_unit, self.units.count);
        let part = |index: usize| &terms[index * count + first_unit..][..own];
        self.biases.clear();
        self.biases.extend((0..self.strips.len()).map(|strip| tile_of(part(0), strip)));
        match &mut self.units.kind {
            UnitKind::Binary => {}
            UnitKind::DoubleRelu(shapes, variance) => {
                shapes.clear();
                let tiles = part(1).chunks(SIDE).zip(part(2).chunks(SIDE));
                shapes.extend(tiles.map(|(gaps, skews)| DoubleReluShapes::new(gaps, skews)));
                *variance = shapes.iter().map(DoubleReluShapes::variance).sum();
            }
            UnitKind::Categorical { log_shares, .. } => part(1).clone_into(log_shares),
        }
    }

    /// Categories stay in f32, since a mixture's weights are large, and would force a coarse scale on all the others.
    pub(super) fn round(&mut self, kernels: Kernels, scale: Option<f32>) {
        let scale = scale.filter(|_| !matches!(self.units.kind, UnitKind::Categorical { .. }));
        self.strips
            .iter_mut()
            .for_each(|strip| strip.chain_weights = ChainWeights::new(kernels, &strip.weights, scale));
    }

    pub(super) fn rounded(&self, strip: usize) -> Option<&RoundedWeights> {
        self.strips[strip].chain_weights.rounded()
    }

    /// The inputs under the weights themselves.
    pub(super) fn exact_inputs<'a>(
        &'a self,
        kernels: Kernels,
        anchor: &Anchor,
        visible: &LayerStates,
        space: &'a mut InputSpace,
    ) -> Inputs<'a> {
        let (rows, reals) = (visible.rows(), first_of(&mut space.reals, self.strips.len(), || ZERO_BLOCK));
        for ((strip, &bias), reals) in self.strips.iter().zip(&self.biases).zip(&mut *reals) {
            products::write_exact(kernels, &strip.weights, bias, anchor, visible, &mut reals[..rows]);
        }
        Inputs { kernels, rows, biases: &self.biases, sums: None, reals }
    }

    /// The inputs under the weights that chains follow. `numbers` are those of the visible states, and `sums` has a block
    /// for each strip.
    pub(super) fn inputs<'a>(
        &'a self,
        kernels: Kernels,
        flips: &Flips<'_>,
        numbers: &RoundedRows,
        sums: &'a mut [ShortBlock],
        space: &'a mut InputSpace,
    ) -> Inputs<'a> {
        let Some(step) = self.rounded(0).map(|rounded| rounded.scale.recip()) else {
            return self.exact_inputs(kernels, flips.anchor, flips.inputs, space);
        };
        let up = |strip: usize| &self.rounded(strip).expect("a section's strips are alike").up;
        flips.write_sums(kernels, |strip, word| &up(strip)[word], self.units.count, sums);
        let (words, reals) =
            (flips.inputs.number_words(), first_of(&mut space.reals, self.strips.len(), || ZERO_BLOCK));
        let mut inputs =
            Inputs { kernels, rows: flips.inputs.rows(), biases: &self.biases, sums: Some((sums, step)), reals };
        if !words.is_empty() {
            for (strip, reals) in inputs.reals().iter_mut().enumerate() {
                space.products.add(kernels, up(strip)[words.clone()].iter(), &Tile([step; SIDE]), numbers, reals);
            }
        }
        inputs
    }
}
