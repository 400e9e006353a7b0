//! The update of one section. Where its weights are plain parameters, each block of them gets its gradient, its step and its
//! copies while it is in the first-level cache, so the whole gradient never exists in memory.

use std::cell::RefCell;

use contradiv_kernels::{
    Activities, CHUNK_ROWS, Centering, Gradient, Kernels, Key, OptimizerMoments, Penalized, RoundedActivities, SIDE,
    ShortBlock, ShortTile, Step, Tile, TileBlock,
};

use super::{
    layer_states::LayerStates,
    section::{InputSpace, Section, Strip},
    tiles::{ZERO_BLOCK, filled, first_of, values_mut},
    units::{Streams, UnitKind},
    update_rows::{CHUNK_BLOCKS, UpdateRows},
    visible::VisibleLayer,
};

/// What training keeps for one section.
pub(super) struct SectionLearner {
    /// Whether its weights are stepped here. Otherwise their gradient goes back to their bank.
    pub(super) is_fused: bool,
    pub(super) strips: Vec<StripLearner>,
    /// The chains' next hidden states, in a block for each block of the update's rows.
    pub(super) drawn: Vec<LayerStates>,
}

pub(super) struct StripLearner {
    /// Each of the optimiser's moments of the weights, if they are stepped here.
    pub(super) moments: Vec<Vec<TileBlock>>,
    /// The gradient in the weights, where it must exist whole.
    pub(super) slopes: Vec<TileBlock>,
    /// What centring subtracts from each activity.
    pub(super) unit_means: Tile,
    /// The weighted sum of the centred activities, which is the gradient in the biases, and the data's part of that.
    pub(super) total: Tile,
    pub(super) data_total: Tile,
    /// The gradient in the gaps and skews of dReLU units.
    pub(super) shape_slopes: [Tile; 2],
    /// What centring takes from each visible bias, and from each of the strip's own.
    pub(super) slot_shifts: Vec<Tile>,
    pub(super) unit_shifts: Tile,
}

/// What the update of every section reads.
pub(super) struct Update<'a> {
    pub(super) kernels: Kernels,
    pub(super) visible: &'a VisibleLayer,
    pub(super) rows: &'a UpdateRows,
    /// The data's mean of each slot, or zeros if updates are not centred.
    pub(super) slot_means: &'a [Tile],
    pub(super) step: Step,
    pub(super) sparsity: f32,
    pub(super) key: Key,
}

#[derive(Default)]
struct UpdateSpace {
    sums: Vec<ShortBlock>,
    inputs: InputSpace,
    /// Each strip's chunks in turn.
    activities: Vec<[Tile; CHUNK_ROWS]>,
    rounded: Vec<RoundedActivities>,
    summed: Vec<TileBlock>,
}

impl StripLearner {
    pub(super) fn new(moments: Vec<Vec<TileBlock>>, words: usize) -> Self {
        Self {
            moments,
            slopes: Vec::new(),
            unit_means: Tile::ZERO,
            total: Tile::ZERO,
            data_total: Tile::ZERO,
            shape_slopes: [Tile::ZERO; 2],
            slot_shifts: vec![Tile::ZERO; words],
            unit_shifts: Tile::ZERO,
        }
    }
}

impl Update<'_> {
    /// Finds the section's gradient. The weights take their step at once if `may_step` and they are fused. Otherwise their
    /// slopes are written.
    pub(super) fn learn(&self, section: &mut Section, learner: &mut SectionLearner, may_step: bool) {
        thread_local! {
            static SPACE: RefCell<UpdateSpace> = RefCell::default();
        }
        SPACE.with_borrow_mut(|space| {
            self.write_activities(section, learner, space);
            for (index, (strip, own)) in section.strips.iter_mut().zip(&mut learner.strips).enumerate() {
                let role = StripRole { word: section.first_word + index, index, is_fused: learner.is_fused, may_step };
                self.learn_strip(strip, own, role, space);
            }
        });
    }

    fn chunks(&self) -> usize {
        self.rows.weights.len().div_ceil(CHUNK_ROWS)
    }

    /// Writes the weighted, centred activities of every row and chain. Both terms see the model that the chains follow, so
    /// that their difference vanishes where that fits the data.
    fn write_activities(&self, section: &Section, learner: &mut SectionLearner, space: &mut UpdateSpace) {
        let (kernels, UpdateRows { weights, data_rows, chain_ids, .. }) = (self.kernels, self.rows);
        let (strips, blocks) = (section.strips.len(), self.rows.blocks());
        let activities = first_of(&mut space.activities, strips * self.chunks(), || [Tile::ZERO; CHUNK_ROWS]);
        let sums = first_of(&mut space.sums, strips, || [ShortTile::ZERO; SIDE]);
        for own in &mut learner.strips {
            (own.total, own.shape_slopes) = (Tile::ZERO, [Tile::ZERO; 2]);
        }
        let drawn = first_of(&mut learner.drawn, blocks.len(), LayerStates::default);
        for (index, ((block, drawn), weights)) in blocks.iter().zip(drawn).zip(weights.chunks(SIDE)).enumerate() {
            let flips = self.visible.flips(&block.states);
            let inputs = &mut section.inputs(kernels, &flips, &block.rounded, sums, &mut space.inputs);
            let (first, rows) = (index * SIDE, weights.len());
            let first_chain = data_rows.saturating_sub(first).min(rows);
            if first_chain < rows {
                // The inputs are at hand, so the chains' next hidden states come almost free.
                let ids = &chain_ids[first + first_chain - data_rows..];
                let streams = Streams { key: self.key.at(2), first_row: first_chain, ids };
                let has_numbers = matches!(section.units.kind, UnitKind::DoubleRelu(..));
                drawn.reset(rows, strips, if has_numbers { 0..strips } else { 0..0 });
                section.units.draw(inputs, 1.0, streams, section.first_word, drawn, 0);
            }
            section.units.expect(inputs, weights, learner.strips.iter_mut().map(|own| &mut own.shape_slopes));
            let targets = activities.chunks_mut(self.chunks()).map(|chunks| &mut chunks.as_flattened_mut()[first..]);
            for ((expected, own), target) in inputs.reals().iter().zip(&mut learner.strips).zip(targets) {
                for part in [0..first_chain, first_chain..rows] {
                    let (weights, target) = (&weights[part.clone()], &mut target[part.clone()]);
                    kernels.center_and_scale(&expected[part.clone()], &own.unit_means, weights, target, &mut own.total);
                    if first + part.end == *data_rows {
                        own.data_total = own.total;
                    }
                }
            }
        }
    }

    fn learn_strip(&self, strip: &mut Strip, own: &mut StripLearner, role: StripRole, space: &mut UpdateSpace) {
        let (kernels, chunks, total) = (self.kernels, self.chunks(), own.total);
        let exact = &space.activities[role.index * chunks..][..chunks];
        let activities = if strip.chain_weights.rounded().is_some() {
            let rounded = first_of(&mut space.rounded, chunks, RoundedActivities::default);
            let rows = exact.as_flattened()[..self.rows.weights.len()].chunks(CHUNK_ROWS);
            for (chunk, (rounded, rows)) in rounded.iter_mut().zip(rows).enumerate() {
                rounded.set(kernels, rows, self.key.at(3).at(role.word as u64).at(chunk as u64));
            }
            Activities::Rounded(rounded)
        } else {
            Activities::Exact(exact)
        };
        let step = (role.is_fused && role.may_step).then(|| self.begin_step(strip, own));
        for (word, terms) in self.rows.words.iter().enumerate() {
            let (slots, summed) =
                (filled(self.visible.layout.slots(), word), first_of(&mut space.summed, 1, || ZERO_BLOCK));
            let summed = (!terms.numbers.is_empty()).then(|| {
                let sums = &mut summed[0][..slots];
                sums.fill(Tile::ZERO);
                match activities {
                    Activities::Rounded(chunks) => {
                        let inputs = terms.rounded.iter().zip(terms.numbers.chunks(CHUNK_BLOCKS));
                        for (chunk, (rounded, blocks)) in chunks.iter().zip(inputs) {
                            let activities = chunk.blocks()[..blocks.len()].iter();
                            space.inputs.products.add(kernels, activities, chunk.steps(), rounded, sums);
                        }
                    }
                    Activities::Exact(chunks) => {
                        for (activities, numbers) in chunks.as_flattened().as_chunks().0.iter().zip(&terms.numbers) {
                            kernels.add_block_product(activities, numbers, sums);
                        }
                    }
                }
                &summed[0]
            });
            let (anchor, flips) = (self.visible.anchor[word], &terms.flips[..chunks]);
            let gradient = Gradient { activities, total: &total, anchor, flips, summed };
            match &step {
                Some(step) => self.step_block(strip, own, word, gradient, step),
                None => {
                    // A bank that takes its gradient back has it centred with the rest of its parameters.
                    let means = if role.is_fused { &self.slot_means[word] } else { &Tile::ZERO };
                    let slopes = first_of(&mut own.slopes, self.rows.words.len(), || ZERO_BLOCK);
                    kernels.write_gradient(gradient, means, &mut slopes[word][..slots]);
                }
            }
        }
    }

    /// Steps fused weights by the slopes that [`Self::learn`] wrote, once all the ranks have added theirs.
    pub(super) fn step_by_slopes(&self, section: &mut Section, learner: &mut SectionLearner) {
        for (strip, own) in section.strips.iter_mut().zip(&mut learner.strips) {
            let (step, slopes) = (self.begin_step(strip, own), std::mem::take(&mut own.slopes));
            for (word, slopes) in slopes.iter().enumerate() {
                let activities = Activities::Exact(&[]);
                let gradient = Gradient { activities, total: &Tile::ZERO, anchor: 0, flips: &[], summed: Some(slopes) };
                self.step_block(strip, own, word, gradient, &step);
            }
            own.slopes = slopes;
        }
    }

    fn begin_step(&self, strip: &Strip, own: &mut StripLearner) -> Penalized {
        own.unit_shifts = Tile::ZERO;
        let weights = &strip.weights.as_flattened()[..self.visible.layout.slots()];
        Penalized::new(self.kernels, self.step, self.sparsity, weights)
    }

    fn step_block(
        &self,
        strip: &mut Strip,
        own: &mut StripLearner,
        word: usize,
        gradient: Gradient<'_>,
        step: &Penalized,
    ) {
        let centering = Centering {
            slot_means: &self.slot_means[word],
            unit_means: &own.unit_means,
            slot_shifts: &mut own.slot_shifts[word],
            unit_shifts: &mut own.unit_shifts,
        };
        let mut kept = own.moments.iter_mut().map(|moment| values_mut(&mut moment[word]));
        let moments =
            OptimizerMoments { first: kept.next().unwrap_or_default(), second: kept.next().unwrap_or_default() };
        let block = &mut strip.weights[word];
        let weights = &mut block[..filled(self.visible.layout.slots(), word)];
        self.kernels.update_block(gradient, step, weights, moments, centering);
        strip.chain_weights.set(self.kernels, word, block);
    }
}

#[derive(Clone, Copy)]
struct StripRole {
    /// Its place in the hidden layer, and in its section.
    word: usize,
    index: usize,
    is_fused: bool,
    may_step: bool,
}
