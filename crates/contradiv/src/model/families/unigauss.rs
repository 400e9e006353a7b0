//! Uni-gauss experts: `pi N(v; mean, diagonal) + (1 - pi) / r` over the real columns, in a box of volume `r`.
//!
//! Up to a constant that is `f(v, beta) = 1 + (odds r N(v))^beta`, which makes each expert a binary unit like an RBM's.

use contradiv_kernels::elementary::{add_scaled, dot};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::{binary_units, binary_units::EnumerableUnits, components::Components};
use crate::{
    data::layout::{Layout, support::Support},
    model::{
        expert::{
            Block, BlockRole, Expert, Hidden, Smooth, Tail,
            capabilities::{BankProperties, Capabilities, learning::DerivedParameters, sampling::BinaryUnits},
            spec::ExpertSpec,
        },
        field::{Field, FieldMoments},
    },
    support::{
        dense::{Scratch, flat_mut, parts_mut, rows_of},
        error::Result,
        numeric::quantile,
        random::Random,
    },
};

/// How far the means start from the data's, in standard deviations, and how far the log precisions from each other.
const LEAN: f32 = 0.5;
const JITTER: f32 = 0.1;
const NORMAL_ENTROPY: f32 = 1.42;

/// The parameters are the log odds of being on, then the components'. The derived parameters are the components', with
/// the odds and the volume in their constants.
#[derive(Debug)]
pub(super) struct UniGauss {
    layout: Layout,
    components: Components,
    log_volume: f32,
}

impl UniGauss {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        let components =
            Components { count: spec.plain_count()?, layout: Layout::new(vec![Support::Real; spec.reals(layout)?]) };
        let sides = layout.real_slots().iter().map(|&slot| layout.bounds(slot));
        Ok(Self { layout: layout.clone(), components, log_volume: sides.map(|[low, high]| (high - low).ln()).sum() })
    }
}

impl BinaryUnits for UniGauss {
    fn count(&self) -> usize {
        self.components.count
    }

    fn logits(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        self.components.log_densities(derived, self.layout.reals(rows).view())
    }

    fn add_sums(&self, on: Scratch, rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        self.components.add_sums(on, weights, self.layout.reals(rows).view(), None, sums);
    }

    fn add_to_field(&self, derived: &[f32], states: ArrayView2<'_, f32>, field: &mut Field) {
        let [linear, precision] = self.components.naturals(derived);
        self.layout.add_to_reals(states, linear, &mut field.linear);
        self.layout.add_to_reals(states, precision, &mut field.precision);
    }
}

impl Expert for UniGauss {
    fn blocks(&self) -> Vec<Block> {
        let shape = [self.count(), self.layout.real_slots().len()];
        let means = Block { role: BlockRole::Means, ..Block::new("means", shape) };
        vec![Block::new("log_odds", [self.count()]), means, Block::new("log_precisions", shape)]
    }

    fn tail(&self) -> Tail {
        Tail::Boxed
    }

    /// Vague experts, each leaning to an example.
    ///
    /// Where experts outnumber the columns they share them out, and each starts as a slab across its own part of one.
    /// Left vague, several would settle on the same part, and no gradient leads from there to a part that has none.
    fn initialize(&self, parameters: &mut [f32], examples: ArrayView2<'_, f32>, random: &mut Random) {
        let [_, means, log_precisions] = parts_mut(parameters, self.components.parameter_lengths());
        let (reals, width) = (self.layout.reals(examples), self.layout.real_slots().len());

        for (mean, example) in means.chunks_exact_mut(width).zip(rows_of(reals.view()).cycle()) {
            // All lean equally far. One that did not would tell no rows apart, and stay on for good.
            let size = (dot(example, example) / width as f32).sqrt().max(1e-3);
            add_scaled(mean, LEAN / size, example);
        }
        // Together they are about as wide as the data.
        log_precisions.fill_with(|| JITTER * random.normal() as f32 - (self.count() as f32).ln());
        let slabs = |expert: usize| (self.count() - expert % width).div_ceil(width);
        for expert in (0..self.count()).filter(|&expert| slabs(expert) > 1) {
            let (column, share) = (expert % width, ((expert / width) as f32 + 0.5) / slabs(expert) as f32);
            let (values, slabs) = (reals.view().column(column).to_owned(), slabs(expert) as f32);
            let middle = quantile(values.view(), share);
            let reach = quantile((values - middle).abs().view(), 1.0 / slabs);
            means[expert * width + column] = middle;
            // Narrow enough to tell the parts apart, but with its own rows within two deviations.
            log_precisions[expert * width + column] = 2.0 * (1.6 * slabs).min(2.0 / reach).ln();
        }
        let mut derived = Scratch::zeros(1, self.length());
        self.components.prepare(parameters, flat_mut(&mut derived));
        let logits = self.logits(flat_mut(&mut derived), examples);
        // With every expert off a chain is lost in the box, so together they must outweigh its volume from the start.
        let margin = 2.0 * (self.log_volume - width as f32 * NORMAL_ENTROPY).max(0.0) / self.count() as f32;
        for (expert, log_odds) in parameters[..self.count()].iter_mut().enumerate() {
            let share_on = 1.0 / slabs(expert).max(2) as f32;
            *log_odds = margin - self.log_volume - quantile(logits.column(expert), 1.0 - share_on);
        }
    }

    fn add_log_f(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        binary_units::add_log_f(self, derived, rows, beta, totals);
    }

    fn add_gradient(&self, derived: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        binary_units::add_gradient(self, derived, rows, weights, sums);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        self.components.constrain(parameters);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            properties: BankProperties { is_real_only: true, ..BankProperties::default() },
            derived: Some(self),
            step_scaling: Some(&self.components),
            enumerable: Some(self),
            binary_units: Some(self),
            ..Capabilities::default()
        }
    }
}

impl DerivedParameters for UniGauss {
    fn length(&self) -> usize {
        self.components.derived_length()
    }

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]) {
        let log_odds = &parameters[..self.count()];
        self.components.prepare(parameters, derived);
        derived.iter_mut().zip(log_odds).for_each(|(constant, log_odds)| *constant += log_odds + self.log_volume);
    }

    fn pull_back(&self, parameters: &[f32], derived: &[f32], sums: &mut [f32], gradient: &mut [f32]) {
        gradient[..self.count()].iter_mut().zip(&*sums).for_each(|(slope, mass)| *slope += mass);
        self.components.pull_back(parameters, derived, sums, gradient);
    }
}

impl Smooth for UniGauss {
    fn add_slopes(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        let (shares, reals) = (binary_units::logit_slopes(self, derived, rows, beta), self.layout.reals(rows));
        self.components.add_slopes(derived, reals.view(), &shares, slopes.into_slice().expect("row-major"));
    }
}

impl EnumerableUnits for UniGauss {
    fn constants(&self, derived: &[f32]) -> Vec<f64> {
        (0..self.count()).map(|index| self.components.field_constant(derived, index)).collect()
    }

    fn add_moment_sums(&self, states: Scratch, moments: &FieldMoments, weights: &[f32], sums: &mut [f32]) {
        let [means, squares] = [&moments.means, &moments.squares].map(|moment| self.layout.reals(moment.view()));
        self.components.add_sums(states, weights, means.view(), Some(squares.view()), sums);
    }
}
