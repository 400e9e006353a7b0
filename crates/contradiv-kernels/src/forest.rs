//! Exact draws of columns that are coupled along a forest, for up to 64 rows at once, with a row to each lane.
//!
//! Each column passes a message to its parent, from the leaves up. Each is then drawn given its parent, from the roots down.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use crate::{
    Kernels, Key, SIDE, Tile,
    elementary::{EXPONENT_LIMIT, exp, ln},
    random::RowStreams,
};

/// A binary or categorical column.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// One for each category, or the only one of a binary column.
    pub slots: Range<usize>,
    /// Whether it also has the state in which no slot is on.
    pub is_binary: bool,
}

/// A site with its edge to its parent.
#[derive(Clone, Debug, PartialEq)]
pub struct ForestNode {
    /// The column.
    pub site: Site,
    /// A root has none.
    pub parent: Option<Site>,
    /// Where the edge's couplings begin: for each of the site's slots, one for each of the parent's.
    pub first_coupling: usize,
}

impl ForestNode {
    /// The largest size of a coupling at which the saturation of exponentials does not show in the draws.
    pub fn coupling_limit(&self) -> f32 {
        if self.site.is_binary { 24.0 } else { 16.0 }
    }
}

impl Kernels {
    /// Draws every node in each row, from `key.at(ids[row])`. Parents come before their children.
    ///
    /// `factors` are the exponentials of the couplings. `logits[slot].0[row]` is overwritten, and bit `row` of `words[slot]` is
    /// set if that slot was drawn on.
    pub fn draw_forest(
        self,
        nodes: &[ForestNode],
        factors: &[f32],
        logits: &mut [Tile],
        key: Key,
        ids: &[u64],
        words: &mut [u64],
    ) {
        dispatch!(self.0, simd => {
            for node in nodes.iter().rev() {
                pass_up(node, &factors[node.first_coupling..], logits);
            }
            let streams = RowStreams::new(key, ids);
            for (index, node) in nodes.iter().enumerate() {
                weigh_by_parent(node, &factors[node.first_coupling..], logits);
                let slots = node.site.slots.clone();
                draw(simd, &node.site, &streams.uniforms(index), &mut logits[slots.clone()], &mut words[slots]);
            }
        });
    }
}

#[inline(always)]
fn update(tile: &mut Tile, other: &Tile, change: impl Fn(f32, f32) -> f32) {
    for row in 0..SIDE {
        tile.0[row] = change(tile.0[row], other.0[row]);
    }
}

/// The weight of the state in which no slot is on.
#[inline(always)]
fn weight_of_off(site: &Site) -> Tile {
    Tile([if site.is_binary { 1.0 } else { 0.0 }; SIDE])
}

/// Turns a site's logits into weights, and adds its message to its parent's logits.
#[inline(always)]
fn pass_up(ForestNode { site, parent, .. }: &ForestNode, factors: &[f32], tiles: &mut [Tile]) {
    let own = &mut tiles[site.slots.clone()];
    if site.is_binary {
        update(&mut own[0], &Tile::ZERO, |logit, _| exp(logit));
    } else {
        let mut highest = own[0];
        for tile in &own[1..] {
            update(&mut highest, tile, |highest, logit| if logit > highest { logit } else { highest });
        }
        for tile in own {
            // Exactly zero, so that no coupling revives a category that is ruled out.
            update(
                tile,
                &highest,
                |logit, highest| if highest - logit < EXPONENT_LIMIT { exp(logit - highest) } else { 0.0 },
            );
        }
    }
    let Some(parent) = parent else { return };
    for (column, parent_slot) in parent.slots.clone().enumerate() {
        let mut total = weight_of_off(site);
        for (line, weights) in tiles[site.slots.clone()].iter().enumerate() {
            let factor = factors[line * parent.slots.len() + column];
            update(&mut total, weights, |total, weight| total + factor * weight);
        }
        if parent.is_binary {
            let mut if_off = weight_of_off(site);
            for weights in &tiles[site.slots.clone()] {
                update(&mut if_off, weights, |total, weight| total + weight);
            }
            update(&mut total, &if_off, |total, if_off| total / if_off);
        }
        update(&mut tiles[parent_slot], &total, |logit, total| logit + ln(total));
    }
}

/// Multiplies a site's weights by the factors that its parent's state selects.
#[inline(always)]
fn weigh_by_parent(ForestNode { site, parent, .. }: &ForestNode, factors: &[f32], tiles: &mut [Tile]) {
    let Some(parent) = parent else { return };
    for (slot, factors) in site.slots.clone().zip(factors.chunks(parent.slots.len())) {
        let mut selected = Tile([1.0; SIDE]);
        for (states, &factor) in tiles[parent.slots.clone()].iter().zip(factors) {
            update(&mut selected, states, |selected, state| if state > 0.0 { factor } else { selected });
        }
        update(&mut tiles[slot], &selected, |weight, factor| weight * factor);
    }
}

/// Replaces a site's weights by its state.
#[inline(always)]
fn draw<S: Simd>(simd: S, site: &Site, uniforms: &Tile, tiles: &mut [Tile], words: &mut [u64]) {
    let mut point = weight_of_off(site);
    for weights in &*tiles {
        update(&mut point, weights, |total, weight| total + weight);
    }
    update(&mut point, uniforms, |total, uniform| total * uniform);
    let (mut passed, mut reached) = (Tile::ZERO, Tile::ZERO);
    for (tile, word) in tiles.iter_mut().zip(words) {
        for row in 0..SIDE {
            passed.0[row] += tile.0[row];
            let has_reached = if passed.0[row] >= point.0[row] { 1.0 } else { 0.0 };
            tile.0[row] = has_reached - reached.0[row];
            reached.0[row] = has_reached;
        }
        *word = 0;
        for (quarter, states) in tile.load(simd).into_iter().enumerate() {
            *word |= states.simd_gt(0.0).to_bitmask() << (16 * quarter);
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A binary site, one of three categories, a binary one and one of two categories, from slot `first` on.
    pub(crate) fn four_sites(first: usize) -> [Site; 4] {
        [(0..1, true), (1..4, false), (4..5, true), (5..7, false)]
            .map(|(slots, is_binary)| Site { slots: first + slots.start..first + slots.end, is_binary })
    }

    /// Every state of those sites, as a bit for each of their seven slots.
    pub(crate) fn states_of_four_sites() -> impl Iterator<Item = usize> + Clone {
        (0..128usize).filter(|bits| (bits & 0b1110).count_ones() == 1 && (bits & 0b110_0000).count_ones() == 1)
    }

    /// `counts` has an entry for each pattern of seven bits.
    pub(crate) fn assert_follows(counts: &[f64], log_f: impl Fn(usize) -> f64) {
        let (states, draws) = (states_of_four_sites(), counts.iter().sum::<f64>());
        assert_eq!(states.clone().map(|state| counts[state]).sum::<f64>(), draws);
        let total: f64 = states.clone().map(|state| log_f(state).exp()).sum();
        for state in states {
            let expected = draws * log_f(state).exp() / total;
            assert!(
                (counts[state] - expected).abs() < 4.5 * expected.sqrt() + 1.0,
                "{state:b}: {} {expected}",
                counts[state]
            );
        }
    }

    pub(crate) fn wavy(index: usize) -> f32 {
        (1.0 + 2.3 * index as f32).sin()
    }

    #[test]
    fn draws_follow_the_joint_distribution_with_every_kind_of_edge() {
        let sites = four_sites(0);
        for parents in [[None, Some(0), Some(0), Some(1)], [None, None, Some(1), Some(2)]] {
            let node = |site: usize| ForestNode {
                site: sites[site].clone(),
                parent: parents[site].map(|parent: usize| sites[parent].clone()),
                first_coupling: 6 * site,
            };
            let (nodes, couplings) = ([0, 1, 2, 3].map(node), Vec::from_iter((0..24).map(|index| 1.5 * wavy(index))));
            let log_f = |bits: usize| {
                let on = |site: &Site| site.slots.clone().position(|slot| bits >> slot & 1 == 1);
                let edge = |node: &ForestNode| {
                    let parent = node.parent.as_ref()?;
                    Some(couplings[node.first_coupling + on(&node.site)? * parent.slots.len() + on(parent)?])
                };
                let logits = (0..7).filter(|slot| bits >> slot & 1 == 1).map(|slot| wavy(30 + slot));
                logits.chain(nodes.iter().filter_map(edge)).sum::<f32>().into()
            };
            let factors = Vec::from_iter(couplings.iter().map(|coupling| coupling.exp()));
            for kernels in Kernels::all() {
                let mut counts = [0.0; 128];
                for draw in 0..1000 {
                    let (mut logits, mut words) =
                        (std::array::from_fn::<_, 7, _>(|slot| Tile([wavy(30 + slot); SIDE])), [0; 7]);
                    kernels.draw_forest(
                        &nodes,
                        &factors,
                        &mut logits,
                        Key::new(draw),
                        &Vec::from_iter(0..50),
                        &mut words,
                    );
                    (0..50).for_each(|row| {
                        counts[(0..7).map(|slot| (words[slot] as usize >> row & 1) << slot).sum::<usize>()] += 1.0
                    });
                }
                assert_follows(&counts, log_f);
            }
        }
    }
}
