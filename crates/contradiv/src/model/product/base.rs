//! Each column's own distribution, and the choice of it that keeps Z finite.

use contradiv_kernels::{Kernels, elementary::add_scaled};
use ndarray::ArrayView2;

use super::bank::Bank;
use crate::{
    data::layout::Layout,
    model::{
        expert::{Block, LOG_PRECISION_LIMIT, Tail},
        field::factorial::Independent,
    },
    support::{
        dense::{Scratch, flat_mut, rows_of},
        error::{Error, Result},
    },
};

/// Where experts carry the shape of the real columns, the base starts this wide, as a log precision.
const WIDE_START: f32 = -3.0;

/// The base of the real columns. Discrete ones always have a bias for each slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    /// Constant: everywhere, or in the layout's box.
    Flat,
    /// A Gaussian whose mean stays at the data's. Under heavy tails a learned mean could raise a mode far from any row.
    Centered,
    Gaussian,
}

impl Base {
    /// The least that gives a finite Z, whatever the parameters.
    pub(super) fn choose(layout: &Layout, banks: &[Bank]) -> Result<Self> {
        let with_tail = |tails: &[Tail]| banks.iter().find(|bank| tails.contains(&bank.expert.tail()));
        let is_unbounded = !layout.real_slots().is_empty() && with_tail(&[Tail::Boxed]).is_none();
        if let Some(bank) = with_tail(&[Tail::Quadratic]).filter(|_| is_unbounded) {
            return Err(Error::options(format_args!(
                "{} can outgrow the Gaussian base of real columns, so the product may have no finite Z; \
                 use it on discrete columns only, or in the box that unigauss experts bring",
                bank.spec
            )));
        }
        Ok(if with_tail(&[Tail::Logarithmic, Tail::Linear, Tail::Quadratic]).is_some() {
            Self::Gaussian
        } else if with_tail(&[Tail::Integrable, Tail::Boxed]).is_some() {
            Self::Flat
        } else if banks.iter().any(|bank| bank.expert.capabilities().properties.is_whitened) {
            Self::Centered
        } else {
            Self::Gaussian
        })
    }

    pub(super) fn blocks(self, layout: &Layout) -> [Block; 2] {
        let precisions = if self == Self::Flat { 0 } else { layout.real_slots().len() };
        [Block::new("bias", [layout.slots()]), Block::new("log_precision", [precisions])]
    }

    /// The slots whose bias stays at zero.
    fn pinned(self, layout: &Layout) -> &[usize] {
        if self == Self::Gaussian { &[] } else { layout.real_slots() }
    }

    pub(super) fn write(self, layout: &Layout, parameters: &[f32], distribution: &mut Independent) {
        let (bias, log_precisions) = parameters.split_at(layout.slots());
        distribution.linear.copy_from_slice(bias);
        self.pinned(layout).iter().for_each(|&slot| distribution.linear[slot] = 0.0);
        layout
            .real_slots()
            .iter()
            .zip(log_precisions)
            .for_each(|(&slot, log)| distribution.precision[slot] = log.exp());
    }

    /// Starts at the reference, but wide if a bank starts as a fit to the real columns itself.
    pub(super) fn initialize(self, layout: &Layout, banks: &[Bank], reference: &Independent, parameters: &mut [f32]) {
        let is_carried =
            |bank: &Bank| bank.expert.tail() == Tail::Integrable || bank.expert.capabilities().properties.is_real_only;
        let widening = if banks.iter().any(is_carried) { WIDE_START } else { 0.0 };
        let (bias, log_precisions) = parameters.split_at_mut(layout.slots());
        bias.copy_from_slice(&reference.linear);
        for (&slot, log) in layout.real_slots().iter().zip(log_precisions) {
            *log = reference.precision[slot].ln() + widening;
            bias[slot] *= widening.exp();
        }
        self.pinned(layout).iter().for_each(|&slot| bias[slot] = 0.0);
    }

    /// Adds the weighted sums of the slots, and of the squares of the real ones: the rows' own, if they are not given.
    pub(super) fn add_sums(
        self,
        layout: &Layout,
        rows: ArrayView2<'_, f32>,
        squares: Option<ArrayView2<'_, f32>>,
        weights: &[f32],
        totals: &mut [f32],
    ) {
        let (sums, square_sums) = totals.split_at_mut(layout.slots());
        let mut all_squares = Scratch::zeros(1, if square_sums.is_empty() { 0 } else { layout.slots() });
        let all_squares = flat_mut(&mut all_squares);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (row, &weight) in rows_of(rows).zip(weights) {
                    add_scaled(sums, weight, row);
                    if squares.is_none() {
                        all_squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value * value);
                    }
                }
            },
        );
        squares
            .into_iter()
            .flat_map(rows_of)
            .zip(weights)
            .for_each(|(row, &weight)| add_scaled(all_squares, weight, row));
        square_sums.iter_mut().zip(layout.real_slots()).for_each(|(sum, &slot)| *sum += all_squares[slot]);
    }

    /// Turns those sums into the gradient.
    pub(super) fn pull_back(self, layout: &Layout, distribution: &Independent, sums: &mut [f32]) {
        self.pinned(layout).iter().for_each(|&slot| sums[slot] = 0.0);
        let log_precisions = sums[layout.slots()..].iter_mut().zip(layout.real_slots());
        log_precisions.for_each(|(slope, &slot)| *slope *= -0.5 * distribution.precision[slot]);
    }
}

pub(super) fn constrain(layout: &Layout, parameters: &mut [f32]) {
    parameters[layout.slots()..].iter_mut().for_each(|log| *log = log.clamp(-LOG_PRECISION_LIMIT, LOG_PRECISION_LIMIT));
}
