//! Statistical tests of the core against plain `f64` oracles.
//!
//! Seeds are fixed and were never searched. Tolerances are [`MOST_SIGMAS`] standard errors, so a correct implementation
//! would fail about one comparison in 100,000 under fresh seeds.

pub(crate) mod backends;
mod bitwise;
mod direct;
mod discrete;
mod fixed;
mod learning;
pub(crate) mod linear_units;
mod lines;
mod mixed;
pub(crate) mod oracle;

mod partition;
mod real;

use contradiv_kernels::{Key, Rule, Step};
use ndarray::Array2;

use crate::{
    data::{
        dataset::Dataset,
        layout::{Layout, support::Support},
    },
    engine::{
        backend::learner::{Batch, Learner},
        inference::log_z::Target,
    },
    model::{checkpoint::LearnerState, families::registry::Registry, field::factorial::Independent, product::Product},
    support::{dense::row_slices_mut, estimate::Estimate, random::Random},
    task::conformance::{grid::MOST_SIGMAS, random_product},
};

/// With this, a parameter's change is its gradient.
pub(crate) const UNIT_STEP: Step = Step { rule: Rule::Sgd, rate: 1.0, l1: 0.0, l2: 0.0 };

pub(crate) fn product_of(supports: &[Support], specs: &[&str]) -> (Product, Independent) {
    let specs: Vec<_> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
    let layout = Layout::new(supports.iter().copied());
    random_product(&Registry::default(), &specs, &layout, &mut Random::new(Key::new(0))).unwrap()
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// An RBM whose weights lie within `spread` of zero.
pub(crate) fn rbm(visible: usize, hidden: usize, spread: f32) -> (Product, Independent) {
    rbm_on(&vec![Support::Binary; visible], hidden, spread)
}

fn rbm_on(supports: &[Support], hidden: usize, spread: f32) -> (Product, Independent) {
    let (mut product, reference) = product_of(supports, &[&format!("bernoulli:{hidden}")]);
    let slots = product.layout().slots();
    product.change(|_, all| all[slots..][..slots * hidden].iter_mut().for_each(|weight| *weight *= spread));
    (product, reference)
}

/// Columns that straddle words and tiles, and one that is wider than a tile.
const POTTS: [Support; 5] =
    [Support::Categorical(3), Support::Binary, Support::Categorical(70), Support::Binary, Support::Categorical(2)];

pub(crate) fn reference_rows(product: &Product, reference: &Independent, count: usize, seed: u64) -> Array2<f32> {
    let (mut rows, mut random) = (Array2::zeros((count, product.layout().slots())), Random::new(Key::new(seed)));
    row_slices_mut(&mut rows).for_each(|row| reference.over(product.layout()).draw(None, &mut random, row));
    rows
}

fn fresh_state(product: &Product, reference: &Independent, moments: usize) -> LearnerState {
    LearnerState::new(product, moments, &reference_rows(product, reference, 8, 0))
}

fn target<'a>(product: &'a Product, reference: &'a Independent) -> Target<'a> {
    Target { product, reference, trajectory: &[] }
}

pub(crate) fn all_rows(data: &Dataset) -> Vec<usize> {
    (0..data.len()).collect()
}

pub(crate) fn even_batch<'a>(data: &'a Dataset, rows: &'a [usize], chains: usize) -> Batch<'a> {
    let even = |count: usize| vec![1.0 / count as f32; count];
    let (row_weights, chain_weights) = (even(rows.len()), even(chains));
    let (total_rows, total_weight) = (rows.len(), row_weights.iter().sum());
    Batch {
        data,
        rows,
        ids: Default::default(),
        row_weights,
        chain_weights,
        ranks: Default::default(),
        total_rows,
        total_weight,
    }
}

/// The change of each parameter in one update.
pub(crate) fn change(learner: &mut dyn Learner, batch: &Batch<'_>, step: Step, key: Key) -> Vec<f64> {
    let before = learner.product().parameters().to_vec();
    learner.learn(batch, step, key);
    learner.product().parameters().iter().zip(before).map(|(after, before)| f64::from(after - before)).collect()
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "at {index}: {found} against {expected}");
    }
}

/// Each of `repeats` is an independent estimate of `expected`. They must also be sharp enough to show a fault.
pub(crate) fn assert_unbiased(repeats: &[Vec<f64>], expected: &[f64], largest_error: f64) {
    for (index, expected) in expected.iter().enumerate() {
        let Estimate { value, error } = Estimate::mean(&repeats.iter().map(|repeat| repeat[index]).collect::<Vec<_>>());
        assert!(error < largest_error, "at {index}: the standard error is {error}");
        assert!(
            (value - expected).abs() < MOST_SIGMAS * error + 1e-5,
            "at {index}: {value} ± {error} against {expected}"
        );
    }
}
