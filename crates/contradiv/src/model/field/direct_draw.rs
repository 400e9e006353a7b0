//! Drawing the sites of up to 64 chains under a direct field. Every backend gives it logits and takes back bits.

use contradiv_kernels::{
    BitBlock, Couplings, Kernels, Key, LocalFields, PairChains, PairTerms, SIDE, ShortTile, Tile, TileBlock,
    elementary::exp, transpose_bits,
};
use ndarray::Array2;

use super::{
    Clamps,
    direct::{DirectField, Pairs},
    pair_graph::PairGraph,
};
use crate::support::{
    bits,
    dense::{row_slices, row_slices_mut},
    random::Random,
};

/// The logit of a clamped slot, which no sum of couplings outweighs.
pub(crate) const CERTAIN: f32 = 1e9;

/// The memory of a draw, which one thread reuses.
#[derive(Default)]
pub(crate) struct DirectSpace {
    /// For each word of slots, a tile for each chain. The caller writes them, tempered, and the draw overwrites them.
    pub(crate) logits: Vec<TileBlock>,
    fields: LocalFields<Tile>,
    rounded_fields: LocalFields<ShortTile>,
    tiles: Vec<Tile>,
    words: Vec<u64>,
    factors: Vec<f32>,
}

/// Both arrays have a block for each word of slots.
pub(crate) struct DirectDraw<'a> {
    pub(crate) beta: f32,
    pub(crate) key: Key,
    pub(crate) ids: &'a [u64],
    pub(crate) bits: &'a mut [BitBlock],
    /// All slots are free unless this is given.
    pub(crate) free: Option<&'a [BitBlock]>,
    /// A copy of the field's matrix, for a sweep to read in its place.
    pub(crate) rounded: Option<Couplings<'a, ShortTile>>,
}

impl DirectSpace {
    /// To be called before it serves other chains or other couplings.
    pub(crate) fn forget(&mut self) {
        self.fields.forget();
        self.rounded_fields.forget();
    }

    /// Makes room for the logits.
    pub(crate) fn prepare(&mut self, field: &DirectField) {
        self.logits.resize(field.sites.words(), [Tile::ZERO; SIDE]);
    }
}

impl DirectDraw<'_> {
    /// Leaves the chains' distribution given their logits invariant.
    pub(crate) fn run(mut self, field: &DirectField, space: &mut DirectSpace) {
        match &field.pairs {
            Pairs::Forest(graph, couplings) => self.draw_forest(graph, couplings, space),
            Pairs::Matrix(matrix) => self.sweep(field, matrix, space),
        }
    }

    fn free_in(&self, word: usize, chain: usize) -> u64 {
        self.free.map_or(u64::MAX, |free| free[word][chain])
    }

    fn draw_forest(&mut self, graph: &PairGraph, couplings: &[f32], space: &mut DirectSpace) {
        let (kernels, beta, DirectSpace { logits, tiles, words, factors, .. }) = (Kernels::detect(), self.beta, space);
        tiles.resize(SIDE * logits.len(), Tile::ZERO);
        words.resize(tiles.len(), 0);
        for (word, (block, by_slot)) in logits.iter_mut().zip(tiles.as_chunks_mut().0).enumerate() {
            for (chain, tile) in block[..self.ids.len()].iter_mut().enumerate().filter(|_| self.free.is_some()) {
                let (clamped, on) = (!self.free_in(word, chain), self.bits[word][chain]);
                for (slots, logit) in [(clamped & on, CERTAIN), (clamped & !on, -CERTAIN)] {
                    bits::zip_bits(&[slots], &mut tile.0, |own, is_set| *own = if is_set { logit } else { *own });
                }
            }
            kernels.transpose(block, by_slot);
        }
        factors.resize(couplings.len(), 0.0);
        kernels.vectorize(
            #[inline(always)]
            || {
                for (factor, coupling) in factors.iter_mut().zip(couplings) {
                    *factor = exp(beta * coupling);
                }
            },
        );
        kernels.draw_forest(graph.nodes().unwrap_or_default(), factors, tiles, self.key, self.ids, words);
        for (word, drawn) in words.as_chunks_mut().0.iter_mut().enumerate() {
            transpose_bits(drawn);
            for (chain, drawn) in drawn[..self.ids.len()].iter().enumerate() {
                let changed = graph.sites.mask(word) & self.free_in(word, chain);
                self.bits[word][chain] = self.bits[word][chain] & !changed | drawn & changed;
            }
        }
    }

    fn sweep(self, field: &DirectField, matrix: &[Tile], space: &mut DirectSpace) {
        let (Self { beta, key, ids, bits, free, rounded }, DirectField { sites, synchrony, .. }) = (self, field);
        let (runs, binary, categorical) = (&sites.runs[..], &sites.binary[..], &sites.categorical[..]);
        let terms = PairTerms { runs, binary, categorical, synchrony, beta };
        let chains = PairChains { logits: &mut space.logits, free, bits, ids };
        let kernels = Kernels::detect();
        match rounded {
            Some(couplings) => kernels.sweep_pairs(terms, couplings, chains, &mut space.rounded_fields, key),
            None => kernels.sweep_pairs(terms, Couplings { matrix, step: 1.0 }, chains, &mut space.fields, key),
        }
    }
}

/// The same for rows of slots, each with its own stream. The sites of `rows` are overwritten by a step from `before`.
pub(crate) fn draw_sites(
    (field, beta): (&DirectField, f32),
    linear: &Array2<f32>,
    before: &Array2<f32>,
    given: Clamps<'_>,
    random: &mut [Random],
    rows: &mut Array2<f32>,
) {
    let (mut space, words) = (DirectSpace::default(), field.sites.words());
    let (mut inputs, mut outputs) = (row_slices(linear).zip(row_slices(before)).enumerate(), row_slices_mut(rows));
    space.prepare(field);
    for streams in random.chunks_mut(SIDE) {
        let (mut states, mut free) = (vec![[0; SIDE]; words], vec![[u64::MAX; SIDE]; words]);
        for (chain, (row, (linear, before))) in inputs.by_ref().take(streams.len()).enumerate() {
            for (block, own) in space.logits.iter_mut().zip(linear.chunks(SIDE)) {
                block[chain].0[..own.len()].copy_from_slice(own);
            }
            states.iter_mut().zip(bits::pack(before, |slot| slot > 0.5)).for_each(|(block, word)| block[chain] = word);
            let missing = bits::pack(given.at(row).unwrap_or_default(), f32::is_nan);
            free.iter_mut().zip(missing).for_each(|(block, word)| block[chain] = word);
        }
        let ids: Vec<u64> = streams.iter_mut().map(|random| random.key().bits()).collect();
        space.forget();
        DirectDraw { beta, key: Key::new(0), ids: &ids, bits: &mut states, free: Some(&free), rounded: None }
            .run(field, &mut space);
        for (chain, row) in outputs.by_ref().take(ids.len()).enumerate() {
            for slot in field.sites.runs.iter().flat_map(|run| run.slots.clone()) {
                row[slot] = (states[slot / SIDE][chain] >> (slot % SIDE) & 1) as f32;
            }
        }
    }
}
