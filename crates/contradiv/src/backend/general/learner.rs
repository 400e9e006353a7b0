//! The gradient and the update of any product.

use contradiv_kernels::{Kernels, Moments, Step};
use ndarray::{Array2, ArrayView2, ArrayViewMut1, aview1, linalg::general_mat_vec_mul};

use super::{General, Group};
use crate::{
    backend::{Backend, Batch, CENTERING_SLIDE, Learner, LearnerState},
    data::lines_mut,
    enumeration::Enumeration,
    expert::Role,
    numeric::add_in_parallel,
    product::{Product, Projection},
    random::Key,
};

/// Where the model's expectation in the gradient comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModelTerm {
    Chains,
    /// Missing cells are then summed out exactly too.
    Enumeration,
}

pub(crate) struct GeneralLearner {
    backend: General,
    model_term: ModelTerm,
    moments: Array2<f32>,
    /// The data's mean of each slot, if updates are centred.
    slot_means: Option<Vec<f32>>,
    unit_means: Vec<f32>,
}

impl GeneralLearner {
    pub(crate) fn new(
        mut backend: General,
        model_term: ModelTerm,
        slot_means: Option<Vec<f32>>,
        state: LearnerState,
    ) -> Self {
        backend.set_slots(&state.chains);
        Self { backend, model_term, moments: state.moments, slot_means, unit_means: state.unit_means }
    }

    fn add_groups(&self, groups: &[Group], weights: &[f32], gradient: &mut [f32]) {
        add_in_parallel(groups.len(), gradient, |index, gradient| {
            let Group { ids, rows, .. } = &groups[index];
            self.backend.product.add_gradient(rows.view(), &weights[ids[0] as usize..][..ids.len()], gradient);
        });
    }

    fn enumeration<'a>(&'a self, given: Option<&'a [f32]>) -> Enumeration<'a> {
        Enumeration::new(&self.backend.product, given, usize::MAX).expect("the plan has checked that a layer is small")
    }

    fn add_data_term(&self, batch: &Batch<'_>, key: Key, gradient: &mut [f32]) {
        if self.model_term == ModelTerm::Chains {
            return self.add_groups(&self.backend.completed(batch.data, batch.rows, key), &batch.row_weights, gradient);
        }
        let weighted = batch.rows.iter().copied().zip(batch.row_weights.iter().copied());
        let (gappy, complete): (Vec<_>, Vec<_>) = weighted.partition(|&(row, _)| batch.data.has_gap(row));
        let (rows, weights): (Vec<_>, Vec<_>) = complete.into_iter().unzip();
        self.add_groups(&self.backend.completed(batch.data, &rows, key), &weights, gradient);
        add_in_parallel(gappy.len(), gradient, |index, gradient| {
            let (row, weight) = gappy[index];
            self.enumeration(batch.data.slots(&[row]).as_slice()).add_gradient(weight, gradient);
        });
    }

    fn subtract_model_term(&self, batch: &Batch<'_>, gradient: &mut [f32]) {
        match self.model_term {
            ModelTerm::Chains => {
                let negated: Vec<f32> = batch.chain_weights.iter().map(|weight| -weight).collect();
                self.add_groups(&self.backend.groups, &negated, gradient);
            }
            ModelTerm::Enumeration => self.enumeration(None).add_gradient(-batch.total_weight(), gradient),
        }
    }

    fn center(&self, projection: &Projection, slot_means: &[f32], gradient: &mut [f32]) {
        let (before, bias) = gradient.split_at_mut(projection.bias.start);
        let (visible, weights) = before.split_at_mut(projection.weights.start);
        let units = bias.iter().zip(&self.unit_means[projection.units.clone()]);
        for (weights, (unit_slope, unit_mean)) in weights.chunks_exact_mut(slot_means.len()).zip(units) {
            for ((slope, slot_mean), slot_slope) in weights.iter_mut().zip(slot_means).zip(&*visible) {
                *slope -= unit_slope * slot_mean + unit_mean * slot_slope;
            }
        }
    }

    /// Leaves each parameter's change in `gradient`.
    fn ascend(&mut self, step: Step, gradient: &mut [f32]) {
        let (product, kernels) = (&mut self.backend.product, Kernels::detect());
        for (block, range) in product.architecture().clone().blocks() {
            let step = if block.role == Role::Weights { step } else { step.without_penalties() };
            let mut kept = lines_mut(&mut self.moments).map(|moment| &mut moment[range.clone()]);
            let moments = Moments { first: kept.next().unwrap_or_default(), second: kept.next().unwrap_or_default() };
            kernels.ascend(step, &mut product.parameters[range.clone()], &mut gradient[range.clone()], moments);
        }
    }
}

impl Learner for GeneralLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let projections = self.backend.product.projections();
        let mut gradient = vec![0.0; self.backend.product.parameters.len()];
        self.add_data_term(batch, key, &mut gradient);
        let activities = self.backend.product.unit_activities(&gradient);
        self.subtract_model_term(batch, &mut gradient);

        if let Some(slot_means) = &self.slot_means {
            projections.iter().for_each(|projection| self.center(projection, slot_means, &mut gradient));
        }
        self.ascend(step, &mut gradient);
        if let Some(slot_means) = &self.slot_means {
            let parameters = &mut self.backend.product.parameters;
            for Projection { weights, bias, units } in projections {
                let changes = ArrayView2::from_shape((bias.len(), slot_means.len()), &gradient[weights]);
                let changes = changes.expect("sized by `Block::weights`");
                let mut hidden_bias = ArrayViewMut1::from(&mut parameters[bias]);
                general_mat_vec_mul(-1.0, &changes, &aview1(slot_means), 1.0, &mut hidden_bias);
                let mut visible_bias = ArrayViewMut1::from(&mut parameters[..slot_means.len()]);
                for (changes, unit_mean) in changes.rows().into_iter().zip(&self.unit_means[units]) {
                    visible_bias.scaled_add(-unit_mean, &changes);
                }
            }
            let total = batch.total_weight();
            for (mean, activity) in self.unit_means.iter_mut().zip(activities) {
                *mean += CENTERING_SLIDE * (activity / total - *mean);
            }
        }
        self.backend.product.constrain();
    }

    fn is_finite(&self) -> bool {
        self.backend.product.parameters.iter().all(|parameter| parameter.is_finite())
    }

    fn product(&self) -> Product {
        self.backend.product.clone()
    }

    fn state(&self) -> LearnerState {
        let (moments, unit_means) = (self.moments.clone(), self.unit_means.clone());
        LearnerState { moments, unit_means, chains: self.backend.chains(), hidden: Array2::zeros((0, 0)) }
    }
}
