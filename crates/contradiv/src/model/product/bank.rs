//! One bank of experts within a product.

use std::{ops::Range, sync::Arc};

use crate::model::expert::{Expert, spec::ExpertSpec};

#[derive(Debug)]
pub(crate) struct Bank {
    pub(crate) spec: ExpertSpec,
    pub(crate) expert: Arc<dyn Expert>,
    pub(crate) parameters: Range<usize>,
    /// What the expert's methods are given: its form, which lies after all parameters, or else its parameters.
    pub(crate) range: Range<usize>,
}
