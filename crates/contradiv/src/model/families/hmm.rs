//! Hidden Markov models as experts: `f(v, beta) = sum over paths of p(path) * prod p(v_t | state_t)^beta`.
//!
//! Here they read a row's columns from left to right, and so multiply with any family. Their parameters do not depend
//! on the length, and [`TemperedLines`](crate::model::product::tempered_lines::TemperedLines) applies them to lines of any.

use contradiv_kernels::{HmmShape, Hmms, Kernels, Trellis, elementary::add_scaled};
use ndarray::{ArrayView2, ArrayViewMut2, aview1};

use crate::{
    data::layout::{Layout, support::Support},
    model::{
        expert::{
            Block, Expert, Hidden, Tail,
            capabilities::{
                BankProperties, Capabilities,
                learning::{DerivedParameters, Maximizer},
                sampling::{Standalone, StandaloneExpert},
            },
            spec::ExpertSpec,
        },
        field::Field,
    },
    support::{
        dense::{parts, row_slices_mut, rows_of},
        error::{Error, Result},
        message::message,
        numeric::log_sum_exp_f32,
        random::Random,
    },
};

/// No logit lies further than this below the largest of its row, which keeps the recursions clear of underflow.
const LOGIT_RANGE: f32 = 18.0;
/// EM gives each row of probabilities this many imagined cases, shared evenly.
const PRIOR_COUNTS: f32 = 0.1;

/// The derived parameters are the logs of the probabilities, and the sums are expected counts.
#[derive(Debug)]
pub(super) struct Hmm(HmmShape);

impl Hmm {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        let states = spec.states().ok_or_else(|| {
            Error::options(format_args!("{spec} needs a number of states, as in hmm:{}x4", spec.count()))
        })?;
        match layout.columns() {
            [(first @ Support::Categorical(symbols), _), rest @ ..] if rest.iter().all(|(other, _)| other == first) => {
                Ok(Self(HmmShape { experts: spec.count(), states, symbols: *symbols }))
            }
            _ => Err(Error::options(message!(
                "{spec} models sequences; give lines of text ({}), an alignment, or categorical columns \
                 that all have the same categories",
                [Format = "lines"]
            ))),
        }
    }

    fn tables(&self, derived: &[f32], beta: f32) -> Hmms {
        Hmms::new(Kernels::detect(), self.0, derived, beta)
    }

    fn line(&self, row: &[f32]) -> Vec<u16> {
        let symbol = |slots: &[f32]| slots.iter().position(|&slot| slot != 0.0).unwrap_or(0) as u16;
        row.chunks_exact(self.0.symbols).map(symbol).collect()
    }

    fn lines(&self, rows: ArrayView2<'_, f32>) -> Vec<Vec<u16>> {
        rows_of(rows).map(|row| self.line(row)).collect()
    }

    /// The place of each distribution's numbers: over first states, next states or symbols.
    fn distributions(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let HmmShape { experts, states, symbols } = self.0;
        let sizes = [(states, experts), (states, experts * states), (symbols, experts * states)];
        sizes.into_iter().flat_map(|(size, count)| std::iter::repeat_n(size, count)).scan(0, |end, size| {
            *end += size;
            Some(*end - size..*end)
        })
    }
}

/// The share of a line's positions that each expert is expected to spend in each state.
pub(crate) fn occupancies(hmms: &Hmms, shape: HmmShape, line: &[u16], trellis: &mut Trellis) -> Vec<f32> {
    let mut sums = vec![0.0; shape.lengths().iter().sum()];
    hmms.add_counts(&[line.to_vec()], &[1.0 / line.len() as f32], trellis, &mut sums);
    parts(&sums, shape.lengths())[2].chunks(shape.symbols).map(|counts| counts.iter().sum()).collect()
}

impl Expert for Hmm {
    fn blocks(&self) -> Vec<Block> {
        let HmmShape { experts, states, symbols } = self.0;
        vec![
            Block::new("start", [experts, states]),
            Block::new("transitions", [experts, states, states]),
            Block::new("emissions", [experts, states, symbols]),
        ]
    }

    fn tail(&self) -> Tail {
        Tail::Integrable
    }

    /// Together the experts start as a mild disturbance of the base.
    fn initialize(&self, parameters: &mut [f32], _examples: ArrayView2<'_, f32>, random: &mut Random) {
        let (paths, emissions) = parameters.split_at_mut(parameters.len() - self.0.lengths()[2]);
        paths.fill_with(|| random.normal() as f32);
        emissions.fill_with(|| (random.normal() / (self.0.experts as f64).sqrt()) as f32);
    }

    fn add_log_f(&self, derived: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let logs = self.tables(derived, beta).log_likelihoods(&self.lines(rows), &mut Trellis::default());
        totals.iter_mut().zip(logs).for_each(|(total, log)| *total += log);
    }

    fn add_gradient(&self, derived: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        self.tables(derived, 1.0).add_counts(&self.lines(rows), weights, &mut Trellis::default(), sums);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        for own in self.distributions() {
            let floor = parameters[own.clone()].iter().copied().fold(f32::MIN, f32::max) - LOGIT_RANGE;
            parameters[own].iter_mut().filter(|logit| **logit < floor).for_each(|logit| *logit = floor);
        }
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            properties: BankProperties { hmm_shape: Some(self.0), ..BankProperties::default() },
            derived: Some(self),
            maximizer: (self.0.experts == 1).then_some(self),
            standalone: Some(self),
            ..Capabilities::default()
        }
    }
}

impl Standalone for Hmm {
    fn standalone_experts(&self, derived: &[f32], layout: &Layout) -> Vec<StandaloneExpert> {
        let shares: Vec<Vec<f32>> =
            self.distributions().map(|own| derived[own].iter().map(|log| log.exp()).collect()).collect();
        let (starts, rest) = shares.split_at(self.0.experts);
        let (transitions, emissions) = rest.split_at(rest.len() / 2);
        let experts = starts.iter().zip(transitions.chunks(self.0.states)).zip(emissions.chunks(self.0.states));
        let standalone = experts.map(|((start, transitions), emissions)| StandaloneExpert {
            start: start.clone(),
            transitions: transitions.to_vec(),
            means: emissions.iter().map(|shares| shares.repeat(layout.columns().len())).collect(),
        });
        standalone.collect()
    }
}

impl DerivedParameters for Hmm {
    fn length(&self) -> usize {
        self.0.lengths().into_iter().fold(0, usize::saturating_add)
    }

    fn prepare(&self, parameters: &[f32], derived: &mut [f32]) {
        derived.copy_from_slice(parameters);
        // A file need not have kept to the limits.
        self.constrain(derived);
        for own in self.distributions() {
            let total = log_sum_exp_f32(&derived[own.clone()]) as f32;
            derived[own].iter_mut().for_each(|log| *log -= total);
        }
    }

    fn pull_back(&self, _parameters: &[f32], derived: &[f32], sums: &mut [f32], gradient: &mut [f32]) {
        for own in self.distributions() {
            let total: f32 = sums[own.clone()].iter().sum();
            own.for_each(|index| gradient[index] += sums[index] - total * derived[index].exp());
        }
    }
}

impl Maximizer for Hmm {
    fn maximize(&self, sums: &[f32], rows: usize, parameters: &mut [f32]) {
        for own in self.distributions() {
            let prior = PRIOR_COUNTS / (rows * own.len()) as f32;
            own.for_each(|index| parameters[index] = (sums[index] + prior).ln());
        }
    }
}

impl Hidden for Hmm {
    fn add_draw(
        &self,
        derived: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        let (hmms, mut trellis, symbols) = (self.tables(derived, beta), Trellis::default(), self.0.symbols);
        let emissions = parts(derived, self.0.lengths())[2];
        for ((row, linear), random) in rows_of(rows).zip(row_slices_mut(&mut field.linear)).zip(random) {
            let add = |position: usize, state: usize| {
                add_scaled(&mut linear[position * symbols..], beta, &emissions[state * symbols..][..symbols]);
            };
            hmms.draw_paths(&self.line(row), &mut trellis, || random.uniform() as f32, add);
        }
    }

    fn features(&self) -> usize {
        self.0.lengths()[0]
    }

    fn expect(&self, derived: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        let (hmms, mut trellis) = (self.tables(derived, 1.0), Trellis::default());
        for (row, mut features) in rows_of(rows).zip(features.rows_mut()) {
            features.assign(&aview1(&occupancies(&hmms, self.0, &self.line(row), &mut trellis)));
        }
    }
}
