//! Chains that move together, on one thread, and their steps.

use std::{cell::RefCell, ops::Range};

use contradiv_kernels::{Key, MOST_BLOCKS, SIDE, ShortTile, Tile};
use ndarray::ArrayView2;

use super::{
    layer_states::LayerStates,
    model::{PassSpace, TwoLayerModel},
    products::Inputs,
    tiles::{ZERO_BLOCK, first_of},
    units::Streams,
    visible_draw::{FreeSlots, VisibleBuffers, VisibleDraw},
};
use crate::{
    engine::backend::AnnealStep,
    support::{dense::rows_of, parallel::even_ranges},
};

/// Rows are worth a thread of their own from this many.
const FEWEST_SHARED_ROWS: usize = 4;

/// Cuts rows into groups that fit a block and share evenly between threads. No result depends on the cuts: random numbers
/// are addressed by row, and every sum runs through the rows in order.
pub(super) fn group_ranges(rows: usize) -> impl Iterator<Item = Range<usize>> {
    let fewest = rows.div_ceil(SIDE);
    let shared = fewest.next_multiple_of(rayon::current_num_threads()).min(rows / FEWEST_SHARED_ROWS);
    even_ranges(rows, shared.max(fewest))
}

#[derive(Clone, Default)]
pub(super) struct PackedGroup {
    /// The index of its first chain.
    pub(super) first: usize,
    pub(super) ids: Vec<u64>,
    pub(super) visible: LayerStates,
    pub(super) hidden: LayerStates,
    /// If any slots are clamped, the others.
    free: Option<FreeSlots>,
}

/// What one thread needs to move one group after another.
#[derive(Default)]
pub(super) struct PackedWorkspace {
    pub(super) up: PassSpace,
    pub(super) down: PassSpace,
    buffers: VisibleBuffers,
}

impl PackedWorkspace {
    /// Lends the thread's own, with no sums remembered. `work` must not call on other threads.
    pub(super) fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static OWN: RefCell<PackedWorkspace> = RefCell::default();
        }
        OWN.with_borrow_mut(|own| {
            own.up.sums.forget();
            own.down.sums.forget();
            own.buffers.direct.forget();
            work(own)
        })
    }
}

impl PackedGroup {
    /// Becomes the free chains of a range, whose visible states are yet to be set.
    pub(super) fn reset(
        &mut self,
        model: &TwoLayerModel,
        chains: Range<usize>,
        id: impl Fn(usize) -> u64,
        is_soft: bool,
    ) {
        model.visible.reset(&mut self.visible, chains.len(), is_soft);
        model.reset_hidden(&mut self.hidden, chains.len());
        (self.first, self.free) = (chains.start, None);
        self.ids.clear();
        self.ids.extend(chains.map(id));
    }

    pub(super) fn chains(&self) -> Range<usize> {
        self.first..self.first + self.ids.len()
    }

    /// Clamps the cells of its rows that are not NaN, and draws the others from the reference.
    pub(super) fn clamp(&mut self, model: &TwoLayerModel, given: ArrayView2<'_, f32>, key: Key) {
        let words = model.visible.words.len();
        let mut free = FreeSlots { by_row: vec![[0; SIDE]; words], in_any_row: vec![0; words], rules_out: false };
        for (row, slots) in rows_of(given).enumerate() {
            let mut before = 0;
            model.visible.read_slots(model.kernels, slots, &mut self.visible, row, |word, missing| {
                let unlike_the_last = missing ^ (missing << 1 | std::mem::replace(&mut before, missing) >> (SIDE - 1));
                free.rules_out |= unlike_the_last & model.visible.words[word].later_categories != 0;
                free.by_row[word][row] = missing;
                free.in_any_row[word] |= missing;
            });
        }
        self.free = Some(free);
        self.draw_from_reference(model, key);
    }

    pub(super) fn draw_from_reference(&mut self, model: &TwoLayerModel, key: Key) {
        PackedWorkspace::with(|space| {
            self.draw_visible_from_sums(model, 0.0, key, space, |_, sums| sums.fill(ShortTile::ZERO))
        });
    }

    fn visible_draw<'a>(
        &'a mut self,
        model: &'a TwoLayerModel,
        beta: f32,
        key: Key,
        buffers: &'a mut VisibleBuffers,
    ) -> (&'a LayerStates, VisibleDraw<'a>) {
        let (Self { ids, visible: states, hidden, free, .. }, layer) = (self, &model.visible);
        let (kernels, is_fixed_point) = (model.kernels, model.scale().is_some());
        (hidden, VisibleDraw { kernels, layer, beta, is_fixed_point, key, ids, free: free.as_ref(), states, buffers })
    }

    /// Draws the visible states from fixed-point sums, which `write` gives for each word in turn.
    pub(super) fn draw_visible_from_sums(
        &mut self,
        model: &TwoLayerModel,
        beta: f32,
        key: Key,
        space: &mut PackedWorkspace,
        write: impl Fn(usize, &mut [ShortTile]),
    ) {
        let (rows, step) = (self.ids.len(), model.scale().map_or(0.0, f32::recip));
        let sums = first_of(&mut space.down.sums.sums, 1, || [ShortTile::ZERO; SIDE]);
        let reals = first_of(&mut space.down.inputs.reals, 1, || ZERO_BLOCK);
        let (_, mut draw) = self.visible_draw(model, beta, key, &mut space.buffers);
        draw.begin();
        for (word, biases) in model.visible.biases.chunks(1).enumerate() {
            write(word, &mut sums[0][..rows]);
            draw.push(word, &mut Inputs { kernels: model.kernels, rows, biases, sums: Some((sums, step)), reals });
        }
        draw.finish();
    }

    fn draw_visible(&mut self, model: &TwoLayerModel, beta: f32, key: Key, space: &mut PackedWorkspace) {
        let (hidden, draw) = self.visible_draw(model, beta, key, &mut space.buffers);
        model.pass_down(hidden, &mut space.down, draw);
    }

    /// Takes Gibbs steps at one temperature. The first starts from the hidden states, if they are drawn.
    pub(super) fn sweep(&mut self, model: &TwoLayerModel, beta: f32, steps: usize, hidden_is_drawn: bool, key: Key) {
        PackedWorkspace::with(|space| {
            for step in 0..steps {
                let key = key.at(step as u64);
                if step > 0 || !hidden_is_drawn {
                    let streams = Streams { key: key.at(0), first_row: 0, ids: &self.ids };
                    model.pass_up(0..model.sections.len(), &self.visible, &mut space.up, |section, inputs| {
                        let word = section.first_word;
                        section.units.draw(inputs, beta, streams, word, &mut self.hidden, word);
                    });
                }
                self.draw_visible(model, beta, key.at(1), space);
            }
        });
    }

    /// Chains follow the rounded model. On reaching or leaving the last rung, the weights take one more step to or from the
    /// real one.
    pub(super) fn anneal(&mut self, model: &TwoLayerModel, steps: &[AnnealStep], log_weights: &mut [f64]) {
        PackedWorkspace::with(|space| {
            for &AnnealStep { from, to, key } in steps {
                if (from == 1.0) != (to == 1.0) && model.scale().is_some() {
                    self.add_rounding_errors(model, if to == 1.0 { 1.0 } else { -1.0 }, space, log_weights);
                }
                model.visible.add_log_f_change(
                    model.kernels,
                    &self.visible,
                    f64::from(to) - f64::from(from),
                    log_weights,
                );
                // The inputs that weigh this rung also start its step.
                let streams = Streams { key: key.at(0), first_row: 0, ids: &self.ids };
                model.pass_up(0..model.sections.len(), &self.visible, &mut space.up, |section, inputs| {
                    let word = section.first_word;
                    section.units.draw(inputs, to, streams, word, &mut self.hidden, word);
                    section.units.add_log_f_change(inputs, [from, to], log_weights);
                });
                self.draw_visible(model, to, key.at(1), space);
            }
        });
    }

    /// Adds `sign` times what each chain's `log f` gains from the rounded model to the real one.
    fn add_rounding_errors(&self, model: &TwoLayerModel, sign: f64, space: &mut PackedWorkspace, totals: &mut [f64]) {
        model.pass_up_exactly(&self.visible, &mut space.up.inputs, |section, inputs| {
            section.units.add_log_f(inputs, 1.0, sign, totals)
        });
        model.pass_up(0..model.sections.len(), &self.visible, &mut space.up, |section, inputs| {
            section.units.add_log_f(inputs, 1.0, -sign, totals)
        });
    }

    /// What each chain's `log f` gains between two temperatures of the model that chains follow.
    pub(super) fn log_f_change(&self, model: &TwoLayerModel, from: f32, to: f32) -> Vec<f64> {
        let mut totals = vec![0.0; self.ids.len()];
        model.visible.add_log_f_change(model.kernels, &self.visible, f64::from(to) - f64::from(from), &mut totals);
        PackedWorkspace::with(|space| {
            model.pass_up(0..model.sections.len(), &self.visible, &mut space.up, |section, inputs| {
                section.units.add_log_f_change(inputs, [from, to], &mut totals)
            })
        });
        totals
    }

    pub(super) fn log_f(&self, model: &TwoLayerModel) -> Vec<f64> {
        let mut totals = vec![0.0; self.ids.len()];
        model.visible.add_log_f(model.kernels, &self.visible, &mut totals);
        PackedWorkspace::with(|space| {
            model.pass_up_exactly(&self.visible, &mut space.up.inputs, |section, inputs| {
                section.units.add_log_f(inputs, 1.0, 1.0, &mut totals)
            })
        });
        totals
    }

    /// Each chain's expected hidden states, one chain after another.
    pub(super) fn features(&self, model: &TwoLayerModel) -> Vec<f32> {
        let (mut features, mut ranges) = (vec![0.0; self.ids.len() * model.features()], model.feature_ranges());
        PackedWorkspace::with(|space| {
            model.pass_up_exactly(&self.visible, &mut space.up.inputs, |section, inputs| {
                section.units.expect(inputs, &[0.0; SIDE], [[Tile::ZERO; 2]; MOST_BLOCKS].iter_mut());
                for (block, range) in inputs.reals().iter().zip(&mut ranges) {
                    for (row, expected) in features.chunks_mut(model.features()).zip(block) {
                        row[range.clone()].copy_from_slice(&expected.0[..range.len()]);
                    }
                }
            })
        });
        features
    }
}
