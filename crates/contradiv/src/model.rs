//! A trained model, and the state of a run that is not finished.

use crate::{backend::LearnerState, data::Schema, field::Independent, product::Product, settings::Stage};

/// A product of experts, with how its data is read and how it was trained.
///
/// Get one from [`train`](crate::train()), [`Model::load`] or [`Model::from_rbm`].
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) schema: Schema,
    pub(crate) product: Product,
    /// The independent model of the training data. An import may have come without that data.
    pub(crate) reference: Option<Independent>,
    pub(crate) history: Vec<Stage>,
}

/// What a checkpoint holds beside its model.
pub(crate) struct Unfinished {
    pub(crate) learner: LearnerState,
    /// The fingerprint of the training data.
    pub(crate) data: u64,
}
