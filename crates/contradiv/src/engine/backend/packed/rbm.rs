//! An RBM in blocks, and the steps that a group of chains takes on it.

use std::{cell::RefCell, sync::Arc};

use contradiv_kernels::{Kernels, Key, SIDE, ShortBlock, Tile, TileBlock};
use rayon::prelude::*;

use super::{
    bits::Bits,
    chain_weights,
    chain_weights::ChainWeights,
    columns::ColumnDraw,
    fields,
    fields::{Anchor, LayerSums},
    tiled::{Strip, Tiled, ZERO_BLOCK, filled, to_tiles, values},
};
use crate::{
    model::{
        checkpoint::FINEST_SCALE,
        field::factorial::Independent,
        product::{Product, architecture::Architecture},
        settings::hardware::Precision,
    },
    support::bits::pack,
};

pub(super) struct Rbm {
    pub(super) architecture: Arc<Architecture>,
    pub(super) kernels: Kernels,
    pub(super) shape: [usize; 2],
    pub(super) parameters: Tiled,
    /// One for each strip, all of one kind.
    pub(super) chain_weights: Vec<ChainWeights>,
    pub(super) reference: Vec<Tile>,
    pub(super) anchor: Vec<u64>,
    coarsest_scale: f32,
}

/// Chains that move together, on one thread.
pub(super) struct PackedGroup {
    /// The index of its first chain.
    pub(super) first: usize,
    pub(super) ids: [u64; SIDE],
    pub(super) visible: Bits,
    pub(super) hidden: Bits,
}

/// What one thread needs to move one group after another.
pub(super) struct PackedWorkspace {
    logits: TileBlock,
    hidden: LayerSums,
    visible: LayerSums,
}

impl PackedWorkspace {
    pub(super) fn visible_sums(&mut self, tiles: usize) -> &mut [ShortBlock] {
        self.visible.sums(tiles)
    }

    /// Lends the thread's own, with no sums remembered. `work` must not call on other threads.
    pub(super) fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static OWN: RefCell<Box<PackedWorkspace>> = RefCell::new(Box::new(PackedWorkspace { logits: ZERO_BLOCK, hidden: LayerSums::default(), visible: LayerSums::default() }));
        }
        OWN.with_borrow_mut(|own| {
            own.hidden.forget();
            own.visible.forget();
            work(own)
        })
    }
}

impl Strip {
    /// From the weights themselves.
    pub(super) fn logits<'a>(
        &self,
        kernels: Kernels,
        anchor: &Anchor,
        visible: &Bits,
        scratch: &'a mut TileBlock,
    ) -> &'a mut [Tile] {
        let logits = &mut scratch[..visible.rows()];
        fields::exact(kernels, |word| &self.weights[word], self.bias, anchor, visible, logits);
        logits
    }
}

impl Rbm {
    pub(super) fn new(product: &Product, reference: &Independent, precision: Precision) -> Self {
        let (shape, means) =
            (product.packed_shape().expect("the plan packs only RBMs"), reference.over(product.layout()).means());

        let mut rbm = Self {
            architecture: product.architecture().clone(),
            kernels: Kernels::detect(),
            shape,
            parameters: Tiled::from_flat(shape, product.parameters()),
            chain_weights: Vec::new(),
            reference: to_tiles(&reference.linear),
            anchor: pack::<u64, _>(&means, |mean| mean > 0.5).collect(),
            coarsest_scale: chain_weights::coarsest_scale(means.iter().sum(), shape[1]),
        };
        rbm.round_from((precision == Precision::Auto).then_some(FINEST_SCALE));
        rbm
    }

    /// What chains multiply the weights by before they round them, if they do.
    pub(super) fn scale(&self) -> Option<f32> {
        self.chain_weights[0].rounded().map(|rounded| rounded.scale)
    }

    /// Takes the finest scale from this one down at which no sum can overflow, or f32 if that would be too coarse.
    pub(super) fn round_from(&mut self, scale: Option<f32>) {
        let scale = scale.filter(|&scale| scale >= self.coarsest_scale);
        self.chain_weights =
            self.parameters.strips.par_iter().map(|strip| ChainWeights::new(self.kernels, strip, scale)).collect();
        self.guard();
    }

    /// To be called after any change of the weights.
    pub(super) fn guard(&mut self) {
        if !chain_weights::fit(&self.chain_weights) {
            self.round_from(self.scale().map(|scale| scale / 2.0));
        }
    }

    /// Shows `visit` each strip's logits, as the chains' model has them.
    pub(super) fn hidden_logits(
        &self,
        visible: &Bits,
        space: &mut PackedWorkspace,
        mut visit: impl FnMut(usize, &[Tile]),
    ) {
        let (kernels, strips, scale) = (self.kernels, &self.parameters.strips, self.scale());
        if scale.is_some() {
            space.hidden.update(
                kernels,
                strips.len(),
                |strip, word| &self.rounded(strip).up[word],
                &self.anchor,
                visible,
            );
        }
        for (index, strip) in strips.iter().enumerate() {
            match scale {
                Some(scale) => kernels.widen(
                    &space.hidden.sums[index][..visible.rows()],
                    scale.recip(),
                    &strip.bias,
                    &mut space.logits,
                ),
                None => _ = strip.logits(kernels, &self.anchor, visible, &mut space.logits),
            }
            visit(index, &space.logits[..visible.rows()]);
        }
    }

    pub(super) fn rounded(&self, strip: usize) -> &chain_weights::Rounded {
        self.chain_weights[strip].rounded().expect("the mirrors are all of one kind")
    }

    fn transposed(&self, strip: usize) -> &[TileBlock] {
        let ChainWeights::Exact(blocks) = &self.chain_weights[strip] else {
            unreachable!("the mirrors are all of one kind")
        };
        blocks
    }

    /// `inspect` sees each strip's logits, before they are tempered.
    pub(super) fn draw_hidden(
        &self,
        group: &mut PackedGroup,
        beta: f32,
        key: Key,
        space: &mut PackedWorkspace,
        mut inspect: impl FnMut(&[Tile]),
    ) {
        let PackedGroup { ids, visible, hidden, .. } = group;
        self.hidden_logits(visible, space, |index, logits| {
            inspect(logits);
            hidden.set_words(index, |words| {
                self.kernels.draw(logits, beta, &Tile::ZERO, key.at(index as u64), ids, words)
            });
        });
    }

    pub(super) fn draw_visible(&self, group: &mut PackedGroup, beta: f32, key: Key, space: &mut PackedWorkspace) {
        if self.scale().is_some() {
            space.visible.update(
                self.kernels,
                self.reference.len(),
                |word, strip| &self.rounded(strip).down[word],
                &[],
                &group.hidden,
            );
        }
        self.draw_visible_from_sums(group, beta, key, space);
    }

    /// In fixed point, the workspace must already hold the visible sums.
    pub(super) fn draw_visible_from_sums(
        &self,
        group: &mut PackedGroup,
        beta: f32,
        key: Key,
        space: &mut PackedWorkspace,
    ) {
        let (kernels, layout, rows, scale) =
            (self.kernels, self.architecture.layout(), group.visible.rows(), self.scale());
        let mut columns = (!layout.is_binary()).then(|| ColumnDraw::new(kernels, layout, &group.ids[..rows], key));
        for (index, (bias, reference)) in self.parameters.visible_bias.iter().zip(&self.reference).enumerate() {
            let logits = &mut space.logits[..rows];
            match scale {
                Some(scale) => kernels.widen(&space.visible.sums[index], scale.recip(), bias, logits),
                None => {
                    fields::exact(kernels, |strip| &self.transposed(strip)[index], *bias, &[], &group.hidden, logits)
                }
            }
            let (offset, key) = (Tile(reference.0.map(|logit| (1.0 - beta) * logit)), key.at(index as u64));
            match &mut columns {
                Some(columns) => columns.push(&mut space.logits, beta, &offset),
                None => {
                    group.visible.set_words(index, |words| kernels.draw(logits, beta, &offset, key, &group.ids, words))
                }
            }
        }
        if let Some(columns) = columns {
            columns.finish(&mut group.visible);
        }
    }

    /// How fast each slot's own term rises with beta.
    pub(super) fn slopes(&self) -> Vec<f64> {
        let biases = values(&self.parameters.visible_bias).iter().zip(values(&self.reference));
        biases.map(|(&bias, &reference)| f64::from(bias) - f64::from(reference)).collect()
    }

    /// Adds `sign` times the hidden units' part of each row's `log f`, from the weights themselves. There is no anchor,
    /// so that a row's score does not depend on the reference.
    pub(super) fn add_hidden_terms(&self, visible: &Bits, sign: f64, totals: &mut [f64]) {
        let mut scratch = ZERO_BLOCK;
        for (index, strip) in self.parameters.strips.iter().enumerate() {
            for (total, logits) in totals.iter_mut().zip(strip.logits(self.kernels, &[], visible, &mut scratch)) {
                *total += sign * self.kernels.softplus_sum(&logits.0[..filled(self.shape[1], index)], 1.0);
            }
        }
    }

    /// Adds `sign` times what each row's `log f` gains from the chains' rounded model to the real one.
    pub(super) fn add_rounding_errors(
        &self,
        visible: &Bits,
        sign: f64,
        space: &mut PackedWorkspace,
        totals: &mut [f64],
    ) {
        if self.scale().is_none() {
            return;
        }
        self.add_hidden_terms(visible, sign, totals);
        self.hidden_logits(visible, space, |index, logits| {
            for (total, logits) in totals.iter_mut().zip(logits) {
                *total -= sign * self.kernels.softplus_sum(&logits.0[..filled(self.shape[1], index)], 1.0);
            }
        });
    }

    pub(super) fn features(&self, visible: &Bits) -> Vec<f32> {
        let (mut features, mut scratch) = (vec![0.0; visible.rows() * self.shape[1]], ZERO_BLOCK);
        for (index, strip) in self.parameters.strips.iter().enumerate() {
            let units = filled(self.shape[1], index);
            for (row, logits) in
                features.chunks_mut(self.shape[1]).zip(strip.logits(self.kernels, &[], visible, &mut scratch))
            {
                self.kernels.sigmoid(&mut logits.0);
                row[index * SIDE..][..units].copy_from_slice(&logits.0[..units]);
            }
        }
        features
    }
}
