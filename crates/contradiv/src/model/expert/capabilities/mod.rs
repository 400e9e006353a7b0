//! What the built-in families offer beyond [`Expert`](super::Expert). None of it is yet open to other crates.
//!
//! Each ability is a small trait, in the file named after the code that uses it.

pub(crate) mod exact;
pub(crate) mod features;
pub(crate) mod learning;
pub(crate) mod sampling;

use contradiv_kernels::HmmShape;

use self::{
    exact::{Enumerable, LinearInputs, Normalized},
    features::LinearFilters,
    learning::{Conditionals, DataStart, DerivedParameters, Maximizer, StepScaling},
    sampling::{BinaryUnits, FilterBank, Standalone},
};
use crate::model::field::direct_term::DirectTerm;

/// A bank's properties and its optional abilities. The default has none of either.
#[derive(Clone, Copy, Default)]
pub struct Capabilities<'a> {
    pub(crate) properties: BankProperties,

    /// The term that the bank is, if it ties columns together directly. Its parameters are the term's.
    pub(crate) direct: Option<&'a DirectTerm>,

    // For learning.
    pub(crate) data_start: Option<&'a dyn DataStart>,
    pub(crate) conditionals: Option<&'a dyn Conditionals>,
    pub(crate) derived: Option<&'a dyn DerivedParameters>,
    pub(crate) step_scaling: Option<&'a dyn StepScaling>,
    pub(crate) maximizer: Option<&'a dyn Maximizer>,

    // For exact sums.
    pub(crate) enumerable: Option<&'a dyn Enumerable>,
    pub(crate) linear_inputs: Option<&'a dyn LinearInputs>,
    pub(crate) normalized: Option<&'a dyn Normalized>,

    // For samplers.
    pub(crate) binary_units: Option<&'a dyn BinaryUnits>,
    pub(crate) filter_bank: Option<&'a dyn FilterBank>,
    pub(crate) standalone: Option<&'a dyn Standalone>,

    // For features and reports.
    pub(crate) linear_filters: Option<&'a dyn LinearFilters>,
}

/// Plain facts about a bank, which do not depend on its parameters.
#[derive(Clone, Copy, Default)]
pub(crate) struct BankProperties {
    /// Whether `f` ignores the discrete columns.
    pub(crate) is_real_only: bool,
    /// Whether the bank needs the layout's whitening. Its hidden states then couple the real columns.
    pub(crate) is_whitened: bool,
    /// Whether the bank needs the layout's forest.
    pub(crate) is_on_a_forest: bool,
    /// Whether its start is the best fit that the bank can have alone.
    pub(crate) starts_fitted: bool,
    /// Its size, if the bank is made of hidden Markov models, and so can read lines of any length.
    pub(crate) hmm_shape: Option<HmmShape>,
}
