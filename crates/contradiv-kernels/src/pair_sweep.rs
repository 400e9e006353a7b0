//! Gibbs sweeps over columns that are coupled in pairs, or through the number of them that are on.
//!
//! A chain keeps each slot's *local field*, the sum of its couplings with the slots that are on, and a list of its flips. A sweep
//! takes one word of slots at a time, in all the chains. It first adds the flips that this word's fields have not yet seen, so
//! the chains share each reading of the couplings, which seldom fit the cache.
//!
//! Noise is added to all the logits at once, logistic for bits and Gumbel for categories, so that each column's draw is then a
//! comparison. Bits are compared 64 at a time, and the sweep jumps to the next one that flips.

use std::{borrow::Borrow, hint::select_unpredictable, ops::Range};

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use crate::{
    BitBlock, Kernels, Key, SIDE, Site, Tile, TileBlock,
    elementary::ln,
    instructions::prefetch,
    pair_tiles::{Flip, PairTile},
    random::uniform_tile,
};

/// Categories change so often that 64 chains read most of the couplings. So those of the next word are fetched during the work that
/// needs no memory: a part as large as one over these while noise is added, and during each column's draw.
const FETCHED_WITH_NOISE: usize = 3;
const FETCHED_WITH_COLUMN: usize = 9;

/// What ties the columns together.
#[derive(Clone, Copy)]
pub struct PairTerms<'a> {
    /// In order. Neighbouring binary columns are joined into one.
    pub runs: &'a [Site],
    /// The slots of binary columns, and those of categorical ones, as a bit for each.
    pub binary: &'a [u64],
    /// See `binary`.
    pub categorical: &'a [u64],
    /// A term for each number of binary slots that are on, or empty.
    pub synchrony: &'a [f32],
    /// What that and the couplings are multiplied by.
    pub beta: f32,
}

/// The pair terms.
#[derive(Clone, Copy)]
pub struct Couplings<'a, T> {
    /// For each word, a tile for every slot of every word: the couplings between the two. It is symmetric, and empty if
    /// there are none. Whole numbers must be small enough that no local field overflows.
    pub matrix: &'a [T],
    /// What a 1 in the matrix stands for.
    pub step: f32,
}

/// Up to 64 chains. Each slice but the last has a block for every word of slots.
pub struct PairChains<'a> {
    /// The terms in single slots. They are overwritten.
    pub logits: &'a mut [TileBlock],
    /// The slots that may change, unless all may.
    pub free: Option<&'a [BitBlock]>,
    /// The states.
    pub bits: &'a mut [BitBlock],
    /// Each chain's random numbers are addressed by this.
    pub ids: &'a [u64],
}

/// The local fields of some chains, which last from one sweep to the next.
pub struct LocalFields<T: PairTile> {
    words: Vec<WordFields<T>>,
    /// For each chain, in order.
    flips: Vec<Vec<Flip<T>>>,
    /// The states that those flips lead to, or none.
    bits: Vec<BitBlock>,
}

#[derive(Clone)]
struct WordFields<T> {
    tiles: [T; SIDE],
    /// How many of each chain's flips its tile includes.
    seen: [usize; SIDE],
}

/// What one chain has found among a categorical column's slots so far, since they may lie in several words.
#[derive(Clone, Copy)]
struct Candidates {
    old: usize,
    new: usize,
    highest: f32,
}

/// One word of slots in all the chains.
struct WordSweep<'a, T: PairTile> {
    terms: PairTerms<'a>,
    word: usize,
    /// That word's part of the matrix.
    couplings: &'a [T],
    /// What the local fields are multiplied by.
    factor: f32,
    /// What has not yet been fetched of the next word's part.
    next_couplings: &'a [T],
    logits: &'a mut TileBlock,
    free: &'a BitBlock,
    fields: &'a mut [T; SIDE],
    bits: &'a mut [BitBlock],
    flips: &'a mut [Vec<Flip<T>>],
}

impl Candidates {
    const NONE: Self = Self { old: usize::MAX, new: usize::MAX, highest: f32::NEG_INFINITY };
}

impl<T: PairTile> Default for LocalFields<T> {
    fn default() -> Self {
        Self { words: Vec::new(), flips: Vec::new(), bits: Vec::new() }
    }
}

impl<T: PairTile> LocalFields<T> {
    /// To be called before they serve other chains or other couplings.
    pub fn forget(&mut self) {
        self.bits.clear();
    }

    /// Starts from no fields, and a flip for each slot that is on.
    fn restart(&mut self, terms: PairTerms<'_>, bits: &[BitBlock], chains: usize) {
        self.words.clear();
        self.words.resize(bits.len(), WordFields { tiles: [T::zeroed(); SIDE], seen: [0; SIDE] });
        self.flips.resize_with(chains, Vec::new);
        for (chain, flips) in self.flips.iter_mut().enumerate() {
            flips.clear();
            for (word, block) in bits.iter().enumerate() {
                let mut on = block[chain] & (terms.binary[word] | terms.categorical[word]);
                while on != 0 {
                    flips.push(Flip { slot: (word * SIDE) as u32 + on.trailing_zeros(), sign: 1.into() });
                    on &= on - 1;
                }
            }
        }
    }

    /// The first word was swept longest ago, so every word has the flips that it has.
    fn drop_seen_flips(&mut self) {
        let seen_by_all = self.words[0].seen;
        for (flips, seen) in self.flips.iter_mut().zip(seen_by_all) {
            flips.drain(..seen);
        }
        for word in &mut self.words {
            word.seen.iter_mut().zip(seen_by_all).for_each(|(own, dropped)| *own -= dropped);
        }
    }
}

impl Kernels {
    /// Adds to each row of `fields` the couplings of the slots that its list names. `matrix` is as in [`Couplings`].
    pub fn add_listed_rows<'a>(
        self,
        matrix: &[Tile],
        lists: impl Iterator<Item = &'a [u32]> + Clone,
        words: usize,
        fields: &mut [Tile],
    ) {
        dispatch!(self.0, simd => for (word, couplings) in matrix.chunks_exact(SIDE * words).enumerate() {
            for (list, fields) in lists.clone().zip(fields.chunks_exact_mut(words)) {
                add_flips(simd, couplings, list.iter().map(|&slot| Flip { slot, sign: 1.0 }), &mut fields[word]);
            }
        });
    }

    /// Draws each free column in turn, given all the others.
    pub fn sweep_pairs<T: PairTile>(
        self,
        terms: PairTerms<'_>,
        couplings: Couplings<'_, T>,
        chains: PairChains<'_>,
        fields: &mut LocalFields<T>,
        key: Key,
    ) {
        let PairChains { logits, free, bits, ids } = chains;
        if fields.bits != bits {
            fields.restart(terms, bits, ids.len());
        }
        let mut active = [0; SIDE];
        for (block, binary) in bits.iter().zip(terms.binary).filter(|_| !terms.synchrony.is_empty()) {
            active.iter_mut().zip(block).for_each(|(count, word)| *count += (word & binary).count_ones() as usize);
        }
        let (mut candidates, slots) = ([Candidates::NONE; SIDE], SIDE * bits.len());
        let couplings_of = |word: usize| couplings.matrix.get(word * slots..(word + 1) * slots).unwrap_or_default();
        for (word, (WordFields { tiles, seen }, logits)) in fields.words.iter_mut().zip(logits).enumerate() {
            let mut sweep = WordSweep {
                terms,
                word,
                couplings: couplings_of(word),
                factor: terms.beta * couplings.step,
                next_couplings: couplings_of((word + 1) % bits.len()),
                logits,
                free: free.map_or(&[u64::MAX; SIDE], |free| &free[word]),
                fields: tiles,
                bits,
                flips: &mut fields.flips,
            };
            let runs = &terms.runs[terms.runs.partition_point(|run| run.slots.end <= word * SIDE)..];
            dispatch!(self.0, simd => sweep.add_unseen_flips(simd, seen));
            dispatch!(self.0, simd => sweep.add_noise(simd, key, ids));
            for Site { slots, is_binary } in runs.iter().take_while(|run| run.slots.start < (word + 1) * SIDE) {
                match is_binary {
                    true => dispatch!(self.0, simd => sweep.draw_bits(simd, slots, &mut active)),
                    false => dispatch!(self.0, simd => sweep.draw_category(simd, slots, &mut candidates)),
                }
            }
            seen.iter_mut().zip(&fields.flips).for_each(|(seen, flips)| *seen = flips.len());
        }
        fields.drop_seen_flips();
        bits.clone_into(&mut fields.bits);
    }
}

#[inline(always)]
fn add_flips<S: Simd, T: PairTile>(
    simd: S,
    couplings: &[T],
    flips: impl Iterator<Item: Borrow<Flip<T>>>,
    fields: &mut T,
) {
    if !couplings.is_empty() {
        fields.add_flips(simd, couplings, flips);
    }
}

#[inline(always)]
fn prefetch_first<T: PairTile>(tiles: &mut &[T], count: usize) {
    let (first, rest) = tiles.split_at(count.min(tiles.len()));
    for tile in first {
        for line in bytemuck::bytes_of(tile).as_chunks::<64>().0 {
            prefetch(line);
        }
    }
    *tiles = rest;
}

impl<T: PairTile> WordSweep<'_, T> {
    /// The bits of this word that lie in a range of slots.
    #[inline(always)]
    fn mask_of(&self, slots: &Range<usize>) -> u64 {
        let (first, end) = (slots.start.saturating_sub(self.word * SIDE), (slots.end - self.word * SIDE).min(SIDE));
        u64::MAX << first & u64::MAX >> (SIDE - end)
    }

    #[inline(always)]
    fn add_unseen_flips<S: Simd>(&mut self, simd: S, seen: &[usize; SIDE]) {
        for ((flips, &seen), fields) in self.flips.iter().zip(seen).zip(&mut *self.fields) {
            add_flips(simd, self.couplings, flips[seen..].iter(), fields);
        }
    }

    #[inline(always)]
    fn add_noise<S: Simd>(&mut self, simd: S, key: Key, ids: &[u64]) {
        for ((&id, free), logits) in ids.iter().zip(self.free).zip(&mut *self.logits) {
            let (binary, categorical) = (self.terms.binary[self.word] & free, self.terms.categorical[self.word] & free);
            if binary | categorical == 0 {
                continue;
            }
            let uniforms = uniform_tile(simd, key.at(id).at(self.word as u64));
            // Both kinds of noise are minus the log of a positive number.
            let mut positive = [0.0; SIDE];
            if categorical == 0 {
                for slot in 0..SIDE {
                    positive[slot] = uniforms[slot] / (1.0 - uniforms[slot]);
                }
            } else {
                prefetch_first(&mut self.next_couplings, self.bits.len() / FETCHED_WITH_NOISE);
                for slot in 0..SIDE {
                    positive[slot] = -ln(uniforms[slot]);
                }
                let mut rest = binary;
                while rest != 0 {
                    let slot = rest.trailing_zeros() as usize;
                    positive[slot] = uniforms[slot] / (1.0 - uniforms[slot]);
                    rest &= rest - 1;
                }
            }
            for (logit, positive) in logits.0.iter_mut().zip(positive) {
                *logit -= ln(positive);
            }
        }
    }

    /// `active` is the number of binary slots that are on in each chain, if there is a synchrony.
    #[inline(always)]
    fn draw_bits<S: Simd>(&mut self, simd: S, slots: &Range<usize>, active: &mut [usize; SIDE]) {
        let (PairTerms { synchrony, beta, .. }, mask) = (self.terms, self.mask_of(slots));
        // What the synchrony gains as the number of active slots rises to this one.
        let rise = |to: usize| match synchrony.get(to.wrapping_sub(1)..to.wrapping_add(1)) {
            Some(&[lower, upper]) => beta * (upper - lower),
            _ => 0.0,
        };
        for (chain, (listed, active)) in self.flips.iter_mut().zip(active).enumerate() {
            let (bits, fields) = (&mut self.bits[self.word][chain], &mut self.fields[chain]);
            let (mut pending, logits) = (mask & self.free[chain], self.logits[chain].load(simd));
            while pending != 0 {
                let (to_turn_on, to_stay_on) = (-rise(active.wrapping_add(1)), -rise(*active));
                let (mut turns_on, mut stays_on, own) = (0, 0, fields.reals(simd));
                for quarter in 0..4 {
                    let inputs = own[quarter].mul_add(self.factor, logits[quarter]);
                    turns_on |= inputs.simd_gt(to_turn_on).to_bitmask() << (16 * quarter);
                    stays_on |= inputs.simd_gt(to_stay_on).to_bitmask() << (16 * quarter);
                }
                let flips = (turns_on & !*bits | !stays_on & *bits) & pending;
                if flips == 0 {
                    break;
                }
                let bit = flips.trailing_zeros();
                let change = 1 - 2 * (*bits >> bit & 1) as isize;
                let flip = Flip { slot: (self.word * SIDE) as u32 + bit, sign: (change as i8).into() };
                *bits ^= 1 << bit;
                *active = active.wrapping_add_signed(change);
                pending &= u64::MAX << bit << 1;
                listed.push(flip);
                add_flips(simd, self.couplings, [flip].into_iter(), fields);
            }
        }
    }

    /// Looks at the column's slots in this word, and draws it if they are its last.
    #[inline(always)]
    fn draw_category<S: Simd>(&mut self, simd: S, slots: &Range<usize>, candidates: &mut [Candidates; SIDE]) {
        let (mask, first, closed) = (self.mask_of(slots), self.word * SIDE, f32x16::splat(simd, f32::NEG_INFINITY));
        let candidates = &mut candidates[..self.flips.len()];
        for (chain, found) in candidates.iter_mut().enumerate() {
            prefetch_first(&mut self.next_couplings, self.bits.len() / FETCHED_WITH_COLUMN);
            let (open, on) = (mask & self.free[chain], mask & self.bits[self.word][chain]);
            let (mut inputs, fields) = (self.logits[chain].load(simd), self.fields[chain].reals(simd));
            for quarter in 0..4 {
                let is_open = mask32x16::from_bitmask(simd, open >> (16 * quarter) & 0xffff);
                inputs[quarter] = is_open.select(fields[quarter].mul_add(self.factor, inputs[quarter]), closed);
            }
            let (highest, mut places) = (inputs[0].max(inputs[1]).max(inputs[2].max(inputs[3])).reduce_max(), 0);
            for (quarter, own) in inputs.iter().enumerate() {
                places |= own.simd_eq(highest).to_bitmask() << (16 * quarter);
            }
            let is_better = highest > found.highest;
            found.old = select_unpredictable(on != 0, first + on.trailing_zeros() as usize, found.old);
            found.new = select_unpredictable(is_better, first + places.trailing_zeros() as usize, found.new);
            found.highest = select_unpredictable(is_better, highest, found.highest);
        }
        if slots.end > first + SIDE {
            return;
        }
        for (chain, (found, listed)) in candidates.iter_mut().zip(&mut *self.flips).enumerate() {
            let Candidates { old, new, .. } = std::mem::replace(found, Candidates::NONE);
            if new.max(old) == usize::MAX {
                continue;
            }
            // Whether the category changes is a coin toss, so no branch asks.
            let (sign, length) = (T::Number::from(i8::from(new != old)), listed.len());
            let flips = [Flip { slot: new as u32, sign }, Flip { slot: old as u32, sign: -sign }];
            self.bits[old / SIDE][chain] ^= 1 << (old % SIDE);
            self.bits[new / SIDE][chain] ^= 1 << (new % SIDE);
            listed.extend_from_slice(&flips);
            listed.truncate(length + 2 * usize::from(new != old));
            add_flips(simd, self.couplings, flips.into_iter(), &mut self.fields[chain]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forest::tests::{assert_follows, four_sites, wavy};

    #[test]
    fn chains_reach_the_joint_distribution_and_keep_their_fields_across_a_words_edge() {
        const FIRST: usize = 62;
        let (runs, synchrony, beta) = (four_sites(FIRST), [0.0, 1.5, -0.5], 0.8);
        let words_of = |bits: usize| [(bits as u64) << FIRST, bits as u64 >> (SIDE - FIRST)];
        let site_of = |slot: usize| runs.iter().position(|site| site.slots.contains(&(FIRST + slot)));
        let coupling = |a: usize, b: usize| if site_of(a) == site_of(b) { 0.0 } else { wavy(a.min(b) * 7 + a.max(b)) };
        let (mut matrix, mut logits) = (vec![Tile::ZERO; 4 * SIDE], [Tile::ZERO; 2]);
        for a in 0..7 {
            logits[(FIRST + a) / SIDE].0[(FIRST + a) % SIDE] = wavy(50 + a);
            (0..7)
                .for_each(|b| matrix[(FIRST + b) / SIDE * 2 * SIDE + FIRST + a].0[(FIRST + b) % SIDE] = coupling(a, b));
        }
        let on = |bits: usize| (0..7).filter(move |slot| bits >> slot & 1 == 1);
        let log_f = |bits: usize| {
            let pairs: f32 =
                on(bits).flat_map(|a| on(bits).map(move |b| (a, b))).map(|(a, b)| coupling(a, b) / 2.0).sum();
            let direct = pairs + synchrony[(bits & 0b1_0001).count_ones() as usize];
            f64::from(on(bits).map(|slot| wavy(50 + slot)).sum::<f32>() + beta * direct)
        };
        let (binary, categorical) = (words_of(0b1_0001), words_of(0b110_1110));
        let terms = PairTerms { runs: &runs, binary: &binary, categorical: &categorical, synchrony: &synchrony, beta };
        for kernels in Kernels::all() {
            let mut counts = [0.0; 128];
            for group in 0..200 {
                let ids = Vec::from_iter(50 * group..50 * (group + 1));
                let (mut bits, mut fields) = (words_of(0b10_0010).map(|word| [word; SIDE]), LocalFields::default());
                for step in 0..20 {
                    let logits = &mut logits.map(|tile| [tile; SIDE]);
                    let chains = PairChains { logits, free: None, bits: &mut bits, ids: &ids };
                    kernels.sweep_pairs(
                        terms,
                        Couplings { matrix: &matrix, step: 1.0 },
                        chains,
                        &mut fields,
                        Key::new(step),
                    );
                }
                for (chain, kept) in fields.words[1].tiles[..ids.len()].iter().enumerate() {
                    let state = (bits[0][chain] >> FIRST | bits[1][chain] << (SIDE - FIRST)) as usize;
                    let (list, mut fresh) =
                        (Vec::from_iter(on(state).map(|slot| (FIRST + slot) as u32)), [Tile::ZERO; 2]);
                    kernels.add_listed_rows(&matrix, [&list[..]].into_iter(), 2, &mut fresh);
                    // The last word has seen every flip.
                    assert!(kept.0.iter().zip(fresh[1].0).all(|(kept, fresh)| (kept - fresh).abs() < 1e-4));
                    counts[state] += 1.0;
                }
            }
            assert_follows(&counts, log_f);
        }
    }
}
