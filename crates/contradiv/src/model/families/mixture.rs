//! Mixtures as experts: `f(v, beta) = sum_k pi_k p_k(v)^beta`, with each `p_k` normalised and independent over columns.

use contradiv_kernels::elementary::add_scaled;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::components::Components;
use crate::{
    data::layout::{Layout, support::Support},
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            capabilities::{
                Capabilities,
                exact::{Enumerable, LinearInputs},
                learning::{DerivedParameters, Maximizer},
                sampling::{Standalone, StandaloneExpert},
            },
            linear_units::{LinearUnits, Units},
            spec::ExpertSpec,
        },
        field::{Field, FieldMoments, factorial::Factorial},
    },
    support::{
        dense::{Scratch, flat, flat_mut, parts_mut, row_slices, row_slices_mut},
        error::{Error, Result},
        numeric::{log_sum_exp_f32, softmax},
        random::Random,
    },
};

/// EM gives each component this many imagined rows like the whole data, so that an empty one stays finite.
const PRIOR_ROWS: f32 = 0.01;
/// And each discrete column this many of each value, shared among the components.
const PRIOR_COUNTS: f32 = 1.0;

/// The components of all the mixtures lie in one list, mixture after mixture. Before them come the logits of their
/// shares, or among the derived parameters their logs.
#[derive(Debug)]
pub(super) struct Mixture {
    mixtures: usize,
    states: usize,
    components: Components,
}

impl Mixture {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        let states = spec.states().ok_or_else(|| {
            let count = spec.count();
            Error::options(format_args!("{spec} needs a number of states; one mixture of {count} is mixture:1x{count}"))
        })?;
        let components = Components { count: spec.count().saturating_mul(states), layout: layout.clone() };
        Ok(Self { mixtures: spec.count(), states, components })
    }

    fn count(&self) -> usize {
        self.components.count
    }

    /// `log(pi_k p_k(row)^beta)` for every row and component.
    fn log_terms(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32) -> Scratch {
        let (log_shares, components) = derived.split_at(self.count());
        let mut terms = self.components.log_densities(components, rows);
        for row in row_slices_mut(&mut terms) {
            row.iter_mut().zip(log_shares).for_each(|(term, log_share)| *term = beta * *term + log_share);
        }
        terms
    }

    fn add_log_sums(&self, log_terms: &Scratch, totals: &mut [f64]) {
        for (total, row) in totals.iter_mut().zip(row_slices(log_terms)) {
            *total += row.chunks_exact(self.states).map(log_sum_exp_f32).sum::<f64>();
        }
    }

    fn responsibilities(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32) -> Scratch {
        let mut terms = self.log_terms(derived, rows, beta);
        flat_mut(&mut terms).chunks_exact_mut(self.states).for_each(softmax);
        terms
    }

    fn one_hot(&self, states: ArrayView2<'_, usize>) -> Scratch {
        let mut chosen = Scratch::zeros(states.nrows(), self.count());
        states.indexed_iter().for_each(|((row, mixture), state)| chosen[[row, mixture * self.states + state]] = 1.0);
        chosen
    }
}

impl Expert for Mixture {
    fn blocks(&self) -> Vec<Block> {
        let layout = &self.components.layout;
        vec![
            Block::new("mixing", [self.mixtures, self.states]),
            Block::weights("locations", self.count(), layout),
            Block::new("log_precisions", [self.count(), layout.real_slots().len()]),
        ]
    }

    fn tail(&self) -> Tail {
        Tail::Integrable
    }

    /// Each component lies at one example in the real columns, and leans gently towards it in the others. Together the
    /// mixtures are about as wide as the data.
    fn initialize(&self, parameters: &mut [f32], examples: ArrayView2<'_, f32>, random: &mut Random) {
        let layout = &self.components.layout;
        let lean = 1.0 / (self.mixtures as f32 * layout.slots() as f32).sqrt();
        let typical = examples.sum_axis(Axis(0)) / examples.nrows() as f32;
        let [_, locations, log_precisions] = parts_mut(parameters, self.components.parameter_lengths());
        log_precisions.fill(2.0 * (self.states as f32).ln() / layout.slots() as f32 - (self.mixtures as f32).ln());
        for (location, example) in locations.chunks_exact_mut(layout.slots()).zip(examples.rows().into_iter().cycle()) {
            for (slot, value) in location.iter_mut().enumerate() {
                *value = lean * (example[slot] - typical[slot] + 0.1 * random.normal() as f32);
            }
            layout.real_slots().iter().for_each(|&slot| location[slot] /= lean);
        }
    }

    fn add_log_f(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        self.add_log_sums(&self.log_terms(derived, rows, beta), totals);
    }

    fn add_gradient(&self, derived: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        self.components.add_sums(
            self.responsibilities(derived, rows, 1.0),
            weights,
            rows,
            None,
            &mut sums[self.count()..],
        );
    }

    fn constrain(&self, parameters: &mut [f32]) {
        self.components.constrain(parameters);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn linear_units(&self) -> Option<&dyn LinearUnits> {
        self.components.layout.real_slots().is_empty().then_some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            derived: Some(self),
            step_scaling: Some(&self.components),
            maximizer: (self.mixtures == 1).then_some(self),
            enumerable: Some(self),
            linear_inputs: Some(self),
            standalone: Some(self),
            ..Capabilities::default()
        }
    }
}

impl Standalone for Mixture {
    fn standalone_experts(&self, derived: &[f32], layout: &Layout) -> Vec<StandaloneExpert> {
        let ((log_shares, derived), zeros) = (derived.split_at(self.count()), vec![0.0; layout.slots()]);
        let standalone = |(log_shares, linear): (&[f32], &[f32])| StandaloneExpert {
            start: log_shares.iter().map(|log| log.exp()).collect(),
            transitions: Vec::new(),
            means: linear.chunks(zeros.len()).map(|linear| Factorial::new(layout, linear, &zeros).means()).collect(),
        };
        let linear = flat(self.components.naturals(derived)[0]).chunks(self.states * zeros.len());
        log_shares.chunks(self.states).zip(linear).map(standalone).collect()
    }
}

impl DerivedParameters for Mixture {
    fn length(&self) -> usize {
        self.count().saturating_add(self.components.derived_length())
    }

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]) {
        let (mixing, (log_shares, derived)) = (&parameters[..self.count()], derived.split_at_mut(self.count()));
        for (logits, log_shares) in mixing.chunks(self.states).zip(log_shares.chunks_mut(self.states)) {
            let total = log_sum_exp_f32(logits) as f32;
            log_shares.iter_mut().zip(logits).for_each(|(log_share, logit)| *log_share = logit - total);
        }
        self.components.prepare(parameters, derived);
    }

    fn pull_back(&self, parameters: &[f32], derived: &[f32], sums: &mut [f32], gradient: &mut [f32]) {
        let (count, [masses, ..]) = (self.count(), self.components.sums(&sums[self.count()..]));
        let total = masses.iter().sum::<f32>() / self.mixtures as f32;
        for ((slope, mass), log_share) in gradient.iter_mut().zip(masses).zip(derived) {
            *slope += mass - total * log_share.exp();
        }
        self.components.pull_back(parameters, &derived[count..], &sums[count..], gradient);
    }
}

impl Maximizer for Mixture {
    fn maximize(&self, sums: &[f32], rows: usize, parameters: &mut [f32]) {
        let ([masses, sums, squares], layout) = (self.components.sums(&sums[self.count()..]), &self.components.layout);
        let [mixing, locations, log_precisions] = parts_mut(parameters, self.components.parameter_lengths());
        let (prior, extra) = (PRIOR_ROWS / rows as f32, PRIOR_COUNTS / (rows as f32 * self.states as f32));
        let mut log_precisions = log_precisions.iter_mut();
        for (index, (logit, &mass)) in mixing.iter_mut().zip(masses).enumerate() {
            *logit = (mass + prior).ln();
            let cells =
                layout.columns().iter().flat_map(|(support, slots)| slots.clone().map(move |slot| (support, slot)));
            for (support, cell) in cells.map(|(support, slot)| (support, index * layout.slots() + slot)) {
                locations[cell] = match support {
                    Support::Binary => ((sums[cell] + extra) / ((mass - sums[cell]).max(0.0) + extra)).ln(),
                    Support::Categorical(_) | Support::Count(_) => ((sums[cell] + extra) / (mass + extra)).ln(),
                    Support::Real => {
                        let mean = sums[cell] / (mass + prior);
                        let variance = (squares[cell] + prior) / (mass + prior) - mean * mean;
                        *log_precisions.next().expect("one for each real cell") = -variance.max(0.0).ln();
                        mean
                    }
                };
            }
        }
    }
}

impl Hidden for Mixture {
    fn add_draw(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        let mut shares = self.responsibilities(derived, rows, beta);
        for (row, random) in row_slices_mut(&mut shares).zip(random) {
            for shares in row.chunks_exact_mut(self.states) {
                let chosen = random.choose(shares);
                shares.fill(0.0);
                shares[chosen] = beta;
            }
        }
        self.components.add_to_field(&derived[self.count()..], shares.view(), field);
    }

    fn features(&self) -> usize {
        self.count()
    }

    fn expect(&self, derived: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        features.assign(&self.responsibilities(derived, rows, 1.0));
    }
}

impl LinearUnits for Mixture {
    fn units(&self) -> Units {
        Units::Categorical { groups: self.mixtures, states: self.states }
    }

    /// A component's bias is the constant that normalises it.
    fn write_terms(&self, derived: &[f32], terms: &mut [f32]) {
        let (log_shares, components) = derived.split_at(self.count());
        let (constants, weights) = (&components[..self.count()], flat(self.components.naturals(components)[0]));
        let own = parts_mut(terms, [weights.len(), self.count(), self.count()]);
        own.into_iter().zip([weights, constants, log_shares]).for_each(|(own, part)| own.copy_from_slice(part));
    }

    /// The slopes in the biases and the weights are the components' masses and sums, from which all else follows.
    fn add_term_gradient(&self, _derived: &[f32], slopes: &[f32], sums: &mut [f32]) {
        let (count, weights) = (self.count(), self.count() * self.components.layout.slots());
        let [_, masses, slot_sums] = parts_mut(sums, [count, count, weights]);
        add_scaled(slot_sums, 1.0, &slopes[..weights]);
        add_scaled(masses, 1.0, &slopes[weights..]);
    }
}

impl Smooth for Mixture {
    fn add_slopes(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, slopes: ArrayViewMut2<'_, f32>) {
        let mut shares = self.responsibilities(derived, rows, beta);
        *shares *= beta;
        self.components.add_slopes(&derived[self.count()..], rows, &shares, slopes.into_slice().expect("row-major"));
    }
}

impl LinearInputs for Mixture {
    fn inputs(&self, derived: &[f32], rows: ArrayView2<'_, f32>) -> Scratch {
        self.log_terms(derived, rows, 1.0)
    }

    fn input_weights<'a>(&self, derived: &'a [f32]) -> ArrayView2<'a, f32> {
        self.components.naturals(&derived[self.count()..])[0]
    }

    fn add_log_f_of_inputs(&self, _derived: &[f32], inputs: Scratch, totals: &mut [f64]) {
        self.add_log_sums(&inputs, totals);
    }
}

impl Enumerable for Mixture {
    fn radices(&self) -> Vec<usize> {
        vec![self.states; self.mixtures]
    }

    fn add_states(&self, derived: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, constants: &mut [f64]) {
        let (log_shares, derived) = derived.split_at(self.count());
        let own =
            |(index, &log_share): (usize, &f32)| f64::from(log_share) + self.components.field_constant(derived, index);
        let own: Vec<f64> = log_shares.iter().enumerate().map(own).collect();
        states.indexed_iter().for_each(|((row, mixture), state)| constants[row] += own[mixture * self.states + state]);
        self.components.add_to_field(derived, self.one_hot(states).view(), field);
    }

    fn add_state_gradient(
        &self,
        _derived: &[f32],
        states: ArrayView2<'_, usize>,
        moments: &FieldMoments,
        weights: &[f32],
        sums: &mut [f32],
    ) {
        let (means, squares) = (moments.means.view(), Some(moments.squares.view()));
        self.components.add_sums(self.one_hot(states), weights, means, squares, &mut sums[self.count()..]);
    }
}
