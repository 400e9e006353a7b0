//! One bank of experts within a product.

use std::{ops::Range, sync::Arc};

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::model::expert::{Expert, spec::ExpertSpec};

#[derive(Debug)]
pub(crate) struct Bank {
    pub(crate) spec: ExpertSpec,
    pub(crate) expert: Arc<dyn Expert>,
    pub(crate) parameters: Range<usize>,
    /// What the expert's methods are given: its derived parameters, which lie after all the others, or else its own.
    pub(crate) range: Range<usize>,
}

impl Bank {
    pub(super) fn summed_range(&self) -> Range<usize> {
        let length = self.expert.capabilities().derived.map_or(self.range.len(), |derived| derived.sums_length());
        self.range.start..self.range.start + length
    }

    pub(crate) fn feature_count(&self) -> usize {
        match self.expert.capabilities().linear_filters {
            Some(filters) => filters.count(),
            None => self.expert.hidden().map_or(0, |hidden| hidden.features()),
        }
    }

    /// Writes each row's filter outputs or expected hidden states. `values` are those of the whole product.
    pub(super) fn write_features(
        &self,
        values: &[f32],
        rows: ArrayView2<'_, f32>,
        mut features: ArrayViewMut2<'_, f32>,
    ) {
        let (parameters, derived) = (&values[self.parameters.clone()], &values[self.range.clone()]);
        match (self.expert.capabilities().linear_filters, self.expert.hidden()) {
            (Some(filters), _) => features.assign(&filters.outputs(parameters, derived, rows)),
            (None, Some(hidden)) => hidden.expect(derived, rows, features),
            (None, None) => {}
        }
    }
}
