//! A product of linear units as one model of two layers, and the passes between them.

use std::ops::Range;

use contradiv_kernels::{Kernels, MOST_BLOCKS, RoundedRows, SIDE, ShortBlock, Tile};
use rayon::prelude::*;

use super::{
    chain_weights,
    chain_weights::{ChainWeights, RoundedWeights},
    layer_states::LayerStates,
    products,
    products::{Flips, Inputs, LayerSums},
    section::{InputSpace, Section, Strip},
    tiles::{ZERO_BLOCK, first_of},
    units::UnitKind,
    visible::VisibleLayer,
    visible_draw::VisibleDraw,
};
use crate::model::{
    checkpoint::FINEST_SCALE,
    expert::linear_units::Units,
    field::factorial::Independent,
    product::{Product, linear_bank::LinearBank},
    settings::hardware::Precision,
};

/// The hidden layer holds the binary units of all banks, then the dReLU units, then the categories. Each bank begins a word.
#[derive(Clone)]
pub(super) struct TwoLayerModel {
    pub(super) kernels: Kernels,
    pub(super) visible: VisibleLayer,
    pub(super) sections: Vec<Section>,
    /// For each hidden word, its section and its strip in that.
    places: Vec<[usize; 2]>,
    /// The hidden words that are numbers. All before them are binary units.
    pub(super) number_words: Range<usize>,
    /// Where each bank's units begin among the product's features, and then their number.
    pub(super) first_features: Vec<usize>,
    /// What chains multiply the weights by before they round them, if they do.
    scale: Option<f32>,
}

/// The memory for one pass between the layers.
#[derive(Default)]
pub(super) struct PassSpace {
    pub(super) sums: LayerSums,
    numbers: RoundedRows,
    pub(super) inputs: InputSpace,
}

/// Cuts tiles into runs of two, whose sums fill the registers, and a last one of three where that is needed.
fn paired(tiles: usize) -> impl Iterator<Item = Range<usize>> {
    let runs = (tiles / 2).max(1);
    const { assert!(MOST_BLOCKS >= 3) };
    (0..runs).map(move |run| 2 * run..if run + 1 == runs { tiles } else { 2 * run + 2 })
}

impl TwoLayerModel {
    /// Every bank must have linear units, or be direct.
    pub(super) fn new(product: &Product, reference: &Independent, precision: Precision) -> Self {
        let mut banks: Vec<(usize, LinearBank<'_>)> = LinearBank::each(product).enumerate().collect();
        let counts = banks.iter().scan(0, |end, (_, bank)| {
            *end += bank.units.count();
            Some(*end)
        });
        let first_features = [0].into_iter().chain(counts).collect();
        banks.sort_by_key(|(_, bank)| match bank.units {
            Units::Binary(_) => 0,
            Units::DoubleRelu(_) => 1,
            Units::Categorical { .. } => 2,
        });
        let all_strips: usize = banks.iter().map(|(_, bank)| bank.units.count().div_ceil(SIDE)).sum();
        let (mut sections, mut places, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        for (index, bank) in banks {
            let (count, terms) = (bank.units.count(), bank.terms(&mut terms));
            let strips = count.div_ceil(SIDE);
            // No result depends on these cuts, so they may follow the number of threads.
            let runs: Vec<Range<usize>> = match bank.units {
                Units::Categorical { .. } => std::iter::once(0..strips).collect(),
                _ if all_strips < 2 * rayon::current_num_threads() => {
                    (0..strips).map(|strip| strip..strip + 1).collect()
                }
                _ => paired(strips).collect(),
            };
            for run in runs {
                let units = run.start * SIDE..count.min(run.end * SIDE);
                let section = Section::new(index, bank.units, units, places.len(), terms, product.layout().slots());
                places.extend((0..run.len()).map(|strip| [sections.len(), strip]));
                sections.push(section);
            }
        }
        let words =
            |is: fn(&UnitKind) -> bool| places.iter().filter(|[section, _]| is(&sections[*section].units.kind)).count();
        let binary = words(|kind| matches!(kind, UnitKind::Binary));
        let number_words = binary..binary + words(|kind| matches!(kind, UnitKind::DoubleRelu(..)));
        let (kernels, visible) = (Kernels::detect(), VisibleLayer::new(product, reference));
        let mut model = Self { kernels, visible, sections, places, number_words, first_features, scale: None };
        model.round_from((precision == Precision::Auto).then_some(FINEST_SCALE));
        model
    }

    pub(super) fn slots(&self) -> usize {
        self.visible.layout.slots()
    }

    pub(super) fn hidden_words(&self) -> usize {
        self.places.len()
    }

    pub(super) fn features(&self) -> usize {
        self.first_features[self.first_features.len() - 1]
    }

    /// For each hidden word, its units' places among the product's features.
    pub(super) fn feature_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.sections.iter().flat_map(|section| {
            let first = self.first_features[section.bank];
            section.strip_units().map(move |units| first + units.start..first + units.end)
        })
    }

    pub(super) fn reset_hidden(&self, states: &mut LayerStates, rows: usize) {
        states.reset(rows, self.hidden_words(), self.number_words.clone());
    }

    pub(super) fn scale(&self) -> Option<f32> {
        self.scale
    }

    fn strip(&self, word: usize) -> &Strip {
        let [section, strip] = self.places[word];
        &self.sections[section].strips[strip]
    }

    fn rounded(&self, word: usize) -> &RoundedWeights {
        self.strip(word).chain_weights.rounded().expect("only categories stay in f32 while others are rounded")
    }

    fn coarsest_scale(&self) -> f32 {
        let variance: f64 = self.sections.iter().map(|section| section.units.variance()).sum();
        chain_weights::coarsest_scale(self.visible.mean_squares, variance as f32)
    }

    /// Takes the finest scale from this one down at which no sum can overflow, or f32 if that would be too coarse.
    pub(super) fn round_from(&mut self, scale: Option<f32>) {
        self.scale = scale.filter(|&scale| scale >= self.coarsest_scale());
        self.sections.par_iter_mut().for_each(|section| section.round(self.kernels, self.scale));
        self.guard();
    }

    /// To be called after any change of the parameters.
    pub(super) fn guard(&mut self) {
        let Some(scale) = self.scale else { return };
        let strips = (0..self.number_words.end).map(|word| self.rounded(word));
        if scale < self.coarsest_scale() || !chain_weights::fit(strips) {
            self.round_from(Some(scale / 2.0));
        }
    }

    /// Shows `visit` the inputs of some sections, under the weights that chains follow.
    pub(super) fn pass_up(
        &self,
        sections: Range<usize>,
        visible: &LayerStates,
        PassSpace { sums, numbers, inputs }: &mut PassSpace,
        mut visit: impl FnMut(&Section, &mut Inputs<'_>),
    ) {
        if self.scale.is_some() && !visible.numbers.is_empty() {
            numbers.set(self.kernels, &visible.numbers, visible.rows());
        }
        sums.update(self.kernels, self.hidden_words(), self.visible.flips(visible), |flips, sums| {
            for section in &self.sections[sections] {
                let sums = &mut sums[section.first_word..][..section.strips.len()];
                visit(section, &mut section.inputs(self.kernels, flips, numbers, sums, inputs));
            }
        });
    }

    /// Shows `visit` the inputs of every section, under the weights themselves. There is no anchor, so that a row's score
    /// does not depend on the reference.
    pub(super) fn pass_up_exactly(
        &self,
        visible: &LayerStates,
        space: &mut InputSpace,
        mut visit: impl FnMut(&Section, &mut Inputs<'_>),
    ) {
        self.sections
            .iter()
            .for_each(|section| visit(section, &mut section.exact_inputs(self.kernels, &[], visible, space)));
    }

    /// Writes the fixed-point sums of some visible words, from flips of binary units.
    pub(super) fn write_visible_sums(&self, flips: &Flips<'_>, words: Range<usize>, sums: &mut [ShortBlock]) {
        let slots = self.slots().min(words.end * SIDE) - words.start * SIDE;
        flips.write_sums(self.kernels, |tile, hidden| &self.rounded(hidden).down[words.start + tile], slots, sums);
    }

    pub(super) fn visible_runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        paired(self.visible.words.len())
    }

    /// Draws the visible states given the hidden ones.
    pub(super) fn pass_down(&self, hidden: &LayerStates, space: &mut PassSpace, mut draw: VisibleDraw<'_>) {
        let PassSpace { sums, numbers, inputs: InputSpace { reals, products } } = space;
        let (kernels, rows, step) = (self.kernels, hidden.rows(), self.scale.map_or(0.0, f32::recip));
        let (summed, exact) = match self.scale {
            Some(_) => (0..self.number_words.start, self.number_words.end..self.hidden_words()),
            None => (0..0, 0..self.hidden_words()),
        };
        let multiplied = summed.end..exact.start;
        if !multiplied.is_empty() {
            numbers.set(kernels, &hidden.numbers, rows);
        }
        draw.begin();
        let flips = Flips { inputs: hidden, words: summed, anchor: &[], before: None };
        sums.update(kernels, self.visible.words.len(), flips, |flips, sums| {
            for words in self.visible_runs() {
                let (sums, reals) = (&mut sums[words.clone()], first_of(reals, words.len(), || ZERO_BLOCK));
                let is_needed = words.clone().any(|word| draw.needs(word));
                if is_needed {
                    self.write_visible_sums(flips, words.clone(), sums);
                }
                let biases = &self.visible.biases[words.clone()];
                let mut inputs = Inputs { kernels, rows, biases, sums: Some((sums, step)), reals };
                if is_needed && flips.words.len() < self.hidden_words() {
                    for (word, reals) in words.clone().zip(inputs.reals()).filter(|&(word, _)| draw.needs(word)) {
                        if !multiplied.is_empty() {
                            let weights = multiplied.clone().map(|hidden| &self.rounded(hidden).down[word]);
                            products.add(kernels, weights, &Tile([step; SIDE]), numbers, reals);
                        }
                        for index in exact.clone() {
                            let ChainWeights::Exact(down) = &self.strip(index).chain_weights else { unreachable!() };
                            products::add_exact(kernels, &down[word], &[], hidden, index, reals);
                        }
                    }
                }
                draw.push(words.start, &mut inputs);
            }
        });
        draw.finish();
    }
}
