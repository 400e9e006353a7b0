//! One fixed-point Gibbs step, shared between threads by strip and not by chain.
//!
//! Each thread then reads only the weights that it has just updated, and passes on its part of the visible sums. That is far
//! less than the weights that would otherwise cross between cores. Whole numbers add up the same in any grouping.

use contradiv_kernels::{Key, SIDE, ShortBlock, ShortTile, Tile};
use rayon::prelude::*;

use super::{
    bits::Bits,
    fields,
    fields::LayerSums,
    rbm::{PackedGroup, PackedWorkspace, Rbm},
    tiled::filled,
};
use crate::support::parallel::even_range;

/// One thread's strips, for each group of chains.
#[derive(Default)]
pub(super) struct StripShare(Vec<(Bits, LayerSums)>);

fn share_count(rbm: &Rbm) -> usize {
    rayon::current_num_threads().min(rbm.chain_weights.len())
}

/// Whether the sums that it passes on are fewer than the weights.
pub(super) fn suits(rbm: &Rbm, groups: &[PackedGroup]) -> bool {
    let chains: usize = groups.iter().map(|group| group.visible.rows()).sum();
    rbm.scale().is_some() && share_count(rbm) > 1 && chains * share_count(rbm) <= rbm.chain_weights.len() * SIDE
}

pub(super) fn take(
    rbm: &Rbm,
    groups: &mut [PackedGroup],
    hidden_is_drawn: bool,
    key: Key,
    shares: &mut Vec<StripShare>,
) {
    let (kernels, count, step) = (rbm.kernels, share_count(rbm), rbm.scale().map_or(0.0, f32::recip));
    shares.resize_with(count, StripShare::default);
    shares.par_iter_mut().enumerate().for_each(|(index, StripShare(parts))| {
        let strips = even_range(rbm.chain_weights.len(), count, index);
        let units = strips.clone().map(|strip| filled(rbm.shape[1], strip)).sum();
        parts.resize_with(groups.len(), || (Bits::zeros(0, 0), LayerSums::default()));
        for (group, (hidden, fields)) in groups.iter().zip(parts) {
            let rows = group.visible.rows();
            *hidden = Bits::zeros(rows, units);
            for (own, strip) in strips.clone().enumerate() {
                hidden.set_words(own, |words| {
                    if hidden_is_drawn {
                        return (0..).zip(words).for_each(|(row, word)| *word = group.hidden.word(strip, row));
                    }
                    let (mut sums, mut logits): ([ShortBlock; 1], _) = ([[ShortTile::ZERO; SIDE]], [Tile::ZERO; SIDE]);
                    fields::rounded(
                        kernels,
                        |word| [&rbm.rounded(strip).up[word]],
                        &rbm.anchor,
                        None,
                        &group.visible,
                        &mut sums,
                    );
                    kernels.widen(&sums[0][..rows], step, &rbm.parameters.strips[strip].bias, &mut logits);
                    kernels.draw(&logits[..rows], 1.0, &Tile::ZERO, key.at(0).at(strip as u64), &group.ids, words);
                });
            }
            fields.forget();
            fields.update(
                kernels,
                rbm.anchor.len(),
                |word, own| &rbm.rounded(strips.start + own).down[word],
                &[],
                hidden,
            );
        }
    });
    groups.par_iter_mut().enumerate().for_each(|(index, group)| {
        let rows = group.visible.rows();
        PackedWorkspace::with(|space| {
            let parts = || shares.iter().map(|StripShare(parts)| &parts[index].1.sums);
            let sums = space.visible_sums(rbm.anchor.len());
            for (word, sums) in sums.iter_mut().enumerate() {
                sums[..rows].fill(ShortTile::ZERO);
                parts().for_each(|part| kernels.add_shorts(&mut sums[..rows], &part[word]));
            }
            rbm.draw_visible_from_sums(group, 1.0, key.at(1), space);
        });
    });
}
