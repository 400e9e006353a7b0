//! From the gradient of any product to its next parameters.

use std::ops::Range;

use contradiv_kernels::{
    Kernels, OptimizerMoments, Rule, Step,
    elementary::{add_scaled, dot},
};
use ndarray::Array2;

use super::learner::{CENTERING_SLIDE, UpdateOptions};
use crate::{
    model::{
        expert::BlockRole,
        field::pair_graph::PairGraph,
        product::{
            Product,
            architecture::{Architecture, Projection},
        },
    },
    support::{dense::row_slices_mut, parallel::even_ranges},
};

/// Elementwise work on more cells than this is shared between threads.
pub(super) const SHARED_CELLS: usize = 1 << 15;
/// The group lasso rounds off the norm's corner at zero over this width.
const NORM_SMOOTHING: f32 = 1e-3;

pub(crate) struct Updater {
    pub(super) moments: Array2<f32>,
    /// The data's mean of each slot, if updates are centred.
    slot_means: Option<Vec<f32>>,
    pub(super) unit_means: Vec<f32>,
    sparsity: f32,
    group_lasso: f32,
    /// The blocks of weights that something else steps.
    spared: Vec<Range<usize>>,
}

impl Updater {
    pub(crate) fn new(update_options: UpdateOptions, moments: Array2<f32>, unit_means: Vec<f32>) -> Self {
        Self {
            moments,
            slot_means: update_options.slot_means,
            unit_means,
            sparsity: update_options.sparsity,
            group_lasso: update_options.group_lasso,
            spared: Vec::new(),
        }
    }

    /// The same, leaving these blocks of weights and their centring to the caller.
    pub(super) fn sparing(self, spared: Vec<Range<usize>>) -> Self {
        Self { spared, ..self }
    }

    pub(crate) fn apply(&mut self, product: &mut Product, step: Step, gradient: &mut [f32]) {
        self.apply_with(product, step, gradient, |_| ());
    }

    /// `adjust` may change the parameters after their step, before they are constrained.
    pub(super) fn apply_with(
        &mut self,
        product: &mut Product,
        step: Step,
        gradient: &mut [f32],
        adjust: impl FnOnce(&mut [f32]),
    ) {
        product.change(|architecture, parameters| {
            architecture.projections().iter().for_each(|projection| self.center(projection, gradient));
            self.center_pairs(architecture, gradient);
            self.penalize_edges(architecture, parameters, gradient);
            self.ascend(architecture, step, parameters, gradient);
            self.uncenter_pairs(architecture, gradient, parameters);
            architecture.projections().iter().for_each(|projection| self.uncenter(projection, gradient, parameters));
            adjust(parameters);
            // A mean's gradient grows as its precision. Adam has already divided that by its root.
            let power = if matches!(step.rule, Rule::Adam { .. }) { 1.0 } else { 2.0 };
            architecture.shorten_step(parameters, gradient, power);
            architecture.constrain(parameters);
        });
    }

    /// Moves the units' running means towards their activities over a batch.
    pub(crate) fn track(&mut self, activities: &[f32], total_weight: f32) {
        for (mean, activity) in self.unit_means.iter_mut().zip(activities).filter(|_| self.slot_means.is_some()) {
            *mean += CENTERING_SLIDE * (activity / total_weight - *mean);
        }
    }

    /// Unless the projection is not centred here.
    fn slot_means_for(&self, projection: &Projection) -> Option<&[f32]> {
        self.slot_means.as_deref().filter(|_| !self.spared.contains(&projection.weights))
    }

    fn center(&self, projection: &Projection, gradient: &mut [f32]) {
        let Some(slot_means) = self.slot_means_for(projection) else { return };
        let (before, bias) = gradient.split_at_mut(projection.bias.start);
        let (visible, weights) = before.split_at_mut(projection.weights.start);
        let units = bias.iter().zip(&self.unit_means[projection.units.clone()]);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (weights, (unit_slope, unit_mean)) in weights.chunks_exact_mut(slot_means.len()).zip(units) {
                    for ((slope, slot_mean), slot_slope) in weights.iter_mut().zip(slot_means).zip(&*visible) {
                        *slope -= unit_slope * slot_mean + unit_mean * slot_slope;
                    }
                }
            },
        );
    }

    fn center_pairs(&self, architecture: &Architecture, gradient: &mut [f32]) {
        let Some(slot_means) = &self.slot_means else { return };
        for (graph, couplings) in architecture.pair_graphs() {
            let (visible, own) = gradient[..couplings.end].split_at_mut(couplings.start);
            graph.add_outer_product(-1.0, slot_means, visible, own);
        }
    }

    fn uncenter_pairs(&self, architecture: &Architecture, changes: &[f32], parameters: &mut [f32]) {
        let Some(slot_means) = &self.slot_means else { return };
        architecture
            .pair_graphs()
            .for_each(|(graph, own)| graph.add_product(&changes[own], -1.0, slot_means, parameters));
    }

    /// The group lasso: the couplings of two columns shrink together, in proportion to their share of the pair's norm.
    fn penalize_edges(&self, architecture: &Architecture, parameters: &[f32], gradient: &mut [f32]) {
        let is_penalized = |(graph, _): &(&PairGraph, _)| self.group_lasso > 0.0 && graph.nodes().is_none();
        for (graph, own) in architecture.pair_graphs().filter(is_penalized) {
            let (couplings, slopes) = (&parameters[own.clone()], &mut gradient[own]);
            graph.for_each_edge(|_, lines| {
                let square: f32 =
                    lines.iter().map(|line| dot(&couplings[line.clone()], &couplings[line.clone()])).sum();
                let pull = self.group_lasso / (square + NORM_SMOOTHING.powi(2)).sqrt();
                lines.iter().for_each(|line| add_scaled(&mut slopes[line.clone()], -pull, &couplings[line.clone()]));
            });
        }
    }

    /// Leaves each parameter's change in `gradient`.
    fn ascend(&mut self, architecture: &Architecture, step: Step, parameters: &mut [f32], gradient: &mut [f32]) {
        for (block, range) in architecture.blocks() {
            if self.spared.contains(range) {
                continue;
            }
            if !block.role.is_penalized() {
                self.ascend_range(step.without_penalties(), range.clone(), parameters, gradient);
            } else if self.sparsity == 0.0 || block.role == BlockRole::Couplings {
                self.ascend_range(step, range.clone(), parameters, gradient);
            } else {
                // To each weight, the squared norm is an L1 penalty that grows with the rest of its unit.
                for unit in even_ranges(range.len(), block.shape[0])
                    .map(|unit| range.start + unit.start..range.start + unit.end)
                {
                    let mean_size =
                        parameters[unit.clone()].iter().map(|weight| weight.abs()).sum::<f32>() / unit.len() as f32;
                    self.ascend_range(
                        Step { l1: step.l1 + self.sparsity * mean_size, ..step },
                        unit,
                        parameters,
                        gradient,
                    );
                }
            }
        }
    }

    fn ascend_range(&mut self, step: Step, range: Range<usize>, parameters: &mut [f32], gradient: &mut [f32]) {
        let mut kept = row_slices_mut(&mut self.moments).map(|moment| &mut moment[range.clone()]);
        let moments =
            OptimizerMoments { first: kept.next().unwrap_or_default(), second: kept.next().unwrap_or_default() };
        ascend(step, &mut parameters[range.clone()], &mut gradient[range.clone()], moments);
    }

    fn uncenter(&self, projection: &Projection, changes: &[f32], parameters: &mut [f32]) {
        let Some(slot_means) = self.slot_means_for(projection) else { return };
        let (visible_bias, hidden_bias) = parameters.split_at_mut(projection.bias.start);
        let units = hidden_bias.iter_mut().zip(&self.unit_means[projection.units.clone()]);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for (changes, (bias, unit_mean)) in
                    changes[projection.weights.clone()].chunks_exact(slot_means.len()).zip(units)
                {
                    *bias -= dot(changes, slot_means);
                    add_scaled(visible_bias, -unit_mean, changes);
                }
            },
        );
    }
}

fn ascend(step: Step, parameters: &mut [f32], gradient: &mut [f32], moments: OptimizerMoments<'_>) {
    if parameters.len() <= SHARED_CELLS {
        return Kernels::detect().ascend(step, parameters, gradient, moments);
    }
    let half = parameters.len() / 2;
    let [parameters, gradient, first, second] =
        [parameters, gradient, moments.first, moments.second].map(|values| values.split_at_mut(half.min(values.len())));
    rayon::join(
        || ascend(step, parameters.0, gradient.0, OptimizerMoments { first: first.0, second: second.0 }),
        || ascend(step, parameters.1, gradient.1, OptimizerMoments { first: first.1, second: second.1 }),
    );
}
