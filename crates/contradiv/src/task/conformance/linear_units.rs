//! A product's declared linear units against its banks' own methods.

use contradiv_kernels::{Key, Rule, Step};
use ndarray::{Array2, s};

use super::fault::require;
use crate::{
    data::dataset::Dataset,
    engine::backend::{
        Backend, Scorer,
        learner::{Batch, Learner, UpdateOptions},
        packed::{backend::PackedBackend, learner::PackedLearner},
        states::States,
        updater::Updater,
    },
    model::{
        checkpoint::LearnerState,
        field::factorial::Independent,
        product::{Product, linear_bank::LinearBank, tempered::TemperedProduct},
        settings::hardware::Precision,
    },
    support::error::Result,
};

const TOLERANCE: f64 = 1e-3;

pub(super) fn check_declared(product: &Product) -> Result<()> {
    LinearBank::each(product).try_for_each(|LinearBank { bank, units, .. }| {
        let features = bank.expert.hidden().map(|hidden| hidden.features());
        require(features == Some(units.count()), || {
            format!("{} needs a hidden feature for each linear unit", bank.spec)
        })
    })
}

/// The packed backend must find the same `log f`, at two temperatures, and take the same step.
pub(super) fn check_terms(product: &Product, reference: &Independent, rows: &Array2<f32>) -> Result<()> {
    let mut backend = PackedBackend::new(product, reference, Precision::F32);
    backend.set_states(&States::from_rows(rows));
    let (top, tempered) = (product.log_f(rows), TemperedProduct::new(product, reference, 0.3).log_f(rows));
    let changes = backend.log_f_change(1.0, 0.3);
    for (row, (found, change)) in backend.log_f().into_iter().zip(changes).enumerate() {
        let is_right = (found - top[row]).abs() < TOLERANCE && (found + change - tempered[row]).abs() < TOLERANCE;
        require(is_right, || "its linear units do not give its log f".into())?;
    }

    let half = rows.nrows() / 2;
    let [data, chains] = [0, half].map(|first| rows.slice(s![first..first + half, ..]).to_owned());
    let (weights, mut sums) = (vec![1.0 / half as f32; half], vec![0.0; product.sums_len()]);
    product.add_sums(data.view(), &weights, &mut sums);
    product.add_sums(chains.view(), &vec![-weights[0]; half], &mut sums);
    let (mut expected, gradient) = (product.clone(), product.pull_back(&mut sums));
    let state = LearnerState { chains, ..LearnerState::new(product, 0, &data) };
    let step = Step { rule: Rule::Sgd, rate: 1.0, l1: 0.0, l2: 0.0 };
    Updater::new(UpdateOptions::default(), state.moments.clone(), Vec::new()).apply(&mut expected, step, gradient);

    let mut learner = PackedLearner::new(backend, product, UpdateOptions::default(), state);
    let batch = Batch {
        data: &Dataset::from_slots(product.layout(), &data),
        rows: &Vec::from_iter(0..half),
        ids: Default::default(),
        row_weights: weights.clone(),
        chain_weights: weights,
        ranks: Default::default(),
        total_rows: half,
        total_weight: 1.0,
    };
    learner.learn(&batch, step, Key::new(0));
    let found = learner.product();
    let mut pairs = found.parameters().iter().zip(expected.parameters());
    require(pairs.all(|(found, expected)| f64::from(found - expected).abs() < TOLERANCE), || {
        "its linear units do not give its gradient, or its weights are constrained and so are not plain".into()
    })
}
