//! One fixed-point Gibbs step, shared between threads by hidden unit and not by chain.
//!
//! Each thread then reads only the weights that it has just updated, and passes on its part of the visible sums. That is far
//! less than the weights that would otherwise cross between cores. Whole numbers add up the same in any grouping.

use contradiv_kernels::{Key, SIDE, ShortBlock, ShortTile};
use rayon::prelude::*;

use super::{
    group::{PackedGroup, PackedWorkspace},
    layer_states::LayerStates,
    model::TwoLayerModel,
    products::Flips,
    tiles::first_of,
    units::Streams,
};
use crate::support::parallel::even_range;

/// What one thread's sections add to the visible sums of each group of chains.
#[derive(Clone, Default)]
pub(super) struct PartialSums {
    hidden: LayerStates,
    sums: Vec<ShortBlock>,
}

fn share_count(model: &TwoLayerModel) -> usize {
    rayon::current_num_threads().min(model.sections.len())
}

/// Whether all units are binary, and the sums that it passes on are fewer than the weights.
pub(super) fn suits(model: &TwoLayerModel, chains: usize) -> bool {
    let (words, shares) = (model.hidden_words(), share_count(model));
    model.scale().is_some() && model.number_words.start == words && shares > 1 && chains * shares <= words * SIDE
}

/// The chains must be free.
pub(super) fn take(
    model: &TwoLayerModel,
    groups: &mut [PackedGroup],
    hidden_is_drawn: bool,
    key: Key,
    shares: &mut Vec<PartialSums>,
) {
    let (count, words) = (share_count(model), model.visible.words.len());
    shares.resize_with(count, PartialSums::default);
    shares.par_iter_mut().enumerate().for_each(|(index, PartialSums { hidden, sums })| {
        let sections = even_range(model.sections.len(), count, index);
        let first_word =
            |section: usize| model.sections.get(section).map_or(model.hidden_words(), |own| own.first_word);
        let sums = first_of(sums, groups.len() * words, || [ShortTile::ZERO; SIDE]);
        for (group, sums) in groups.iter().zip(sums.chunks_mut(words)) {
            if !hidden_is_drawn {
                let streams = Streams { key: key.at(0), first_row: 0, ids: &group.ids };
                model.reset_hidden(hidden, group.ids.len());
                PackedWorkspace::with(|space| {
                    model.pass_up(sections.clone(), &group.visible, &mut space.up, |section, inputs| {
                        section.units.draw(inputs, 1.0, streams, section.first_word, hidden, section.first_word)
                    })
                });
            }
            let inputs = if hidden_is_drawn { &group.hidden } else { &*hidden };
            let flips = Flips {
                inputs,
                words: first_word(sections.start)..first_word(sections.end),
                anchor: &[],
                before: None,
            };
            model.visible_runs().for_each(|run| model.write_visible_sums(&flips, run.clone(), &mut sums[run]));
        }
    });
    groups.par_iter_mut().enumerate().for_each(|(index, group)| {
        let add_up = |word: usize, sums: &mut [ShortTile]| {
            let mut parts = shares.iter().map(|share| &share.sums[index * words + word]);
            sums.copy_from_slice(&parts.next().expect("there are shares")[..sums.len()]);
            parts.for_each(|part| model.kernels.add_shorts(sums, part));
        };
        PackedWorkspace::with(|space| group.draw_visible_from_sums(model, 1.0, key.at(1), space, add_up));
    });
}
