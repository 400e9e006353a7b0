//! What a task asks of a plan.

use crate::{
    data::dataset::Dataset,
    model::settings::{Settings, hardware::Precision, method::ModelTerm, sampler::Sampler},
};

/// The default is free chains, with the sampler and the precision left to the plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs<'a> {
    pub(crate) sampler: Option<Sampler>,
    pub(crate) precision: Option<Precision>,
    /// Rows that will be put in the backend as they are, gaps and probabilities included.
    pub(crate) data: Option<&'a Dataset>,
    pub(crate) model_term: ModelTerm,
    /// The penalty on each unit's squared L1 norm.
    pub(crate) sparsity: f64,
    pub(crate) group_lasso: f64,
}

impl<'a> Needs<'a> {
    pub(crate) fn for_training(settings: &Settings, data: &'a Dataset) -> Self {
        Self {
            sampler: Some(settings.sampler),
            precision: Some(settings.precision),
            data: Some(data),
            model_term: settings.method.model_term(),
            sparsity: settings.sparsity,
            group_lasso: settings.group_lasso,
        }
    }
}
