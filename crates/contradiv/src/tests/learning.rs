//! Gradients and updates.

use contradiv_kernels::Key;

use super::{backends::BackendKind, oracle::Oracle, *};
use crate::{
    engine::backend::{
        general::{GeneralBackend, learner::GeneralLearner},
        learner::UpdateOptions,
    },
    model::settings::{method::ModelTerm, sampler::Sampler},
};

fn widened(values: impl IntoIterator<Item = f32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

/// The parameters and state after three updates of `count` rows and three more chains.
fn after_updates(
    kind: BackendKind,
    model: &(Product, Independent),
    count: usize,
    moments: usize,
    update_options: &UpdateOptions,
) -> (Vec<f32>, LearnerState) {
    let (product, reference) = model;
    let data = Dataset::from_slots(product.layout(), &reference_rows(product, reference, 4 * count + 12, 1));
    let mut learner =
        kind.learner(product, reference, update_options.clone(), fresh_state(product, reference, moments));
    let (l1, l2) = if update_options.slot_means.is_some() { (0.003, 0.01) } else { (0.0, 0.0) };
    for updates in 0..3 {
        let rows: Vec<usize> = (updates as usize..).step_by(2).take(2 * count + 3).collect();
        let (rows, chains) = rows.split_at(count);
        let mut batch = even_batch(&data, rows, chains.len());
        // Uneven weights with the same sum.
        batch.row_weights[0] += 0.01;
        batch.row_weights[count - 1] -= 0.01;
        learner.backend().set_chains(&data, chains, Key::new(0));
        let rule = [Rule::Sgd, Rule::Momentum, Rule::Adam { updates }][moments];
        learner.learn(&batch, Step { rule, rate: 0.01, l1, l2 }, Key::new(0));
    }
    (learner.product().parameters().to_vec(), learner.state())
}

fn assert_updates_agree(
    kinds: &[BackendKind],
    model: &(Product, Independent),
    count: usize,
    moments: usize,
    update_options: &UpdateOptions,
) {
    let general = after_updates(BackendKind::General, model, count, moments, update_options);
    for &kind in kinds {
        let (parameters, state) = after_updates(kind, model, count, moments, update_options);
        // Adam magnifies the rounding of a gradient that is nearly zero.
        assert_close(&widened(parameters), &widened(general.0.clone()), if moments == 2 { 1e-3 } else { 1e-5 });
        assert_close(&widened(state.moments), &widened(general.1.moments.clone()), 1e-4);
        assert_close(&widened(state.unit_means), &widened(general.1.unit_means.clone()), 1e-5);
    }
}

fn centered((product, _): &(Product, Independent)) -> UpdateOptions {
    let slots = product.layout().slots();
    UpdateOptions {
        slot_means: Some((0..slots).map(|slot| slot as f32 / slots as f32).collect()),
        sparsity: 0.0,
        group_lasso: 0.0,
    }
}

#[test]
fn the_fused_update_equals_the_general_one() {
    let model = rbm(133, 70, 0.2);
    for moments in 0..3 {
        for update_options in [UpdateOptions::default(), centered(&model)] {
            assert_updates_agree(&BackendKind::unrounded(), &model, 67, moments, &update_options);
        }
    }
    // The large ones give a GPU's threads several rows each.
    for (model, count) in [(rbm_on(&POTTS, 33, 0.2), 40), (rbm(1100, 1000, 0.02), 530), (rbm(300, 520, 0.05), 530)] {
        assert_updates_agree(&BackendKind::unrounded(), &model, count, 1, &centered(&model));
    }
}

#[test]
fn the_sparsity_penalty_is_the_same_on_every_backend() {
    let model = rbm(133, 70, 0.2);
    assert_updates_agree(
        &BackendKind::unrounded(),
        &model,
        67,
        0,
        &UpdateOptions { sparsity: 0.5, ..centered(&model) },
    );
}

#[test]
fn centered_updates_do_not_depend_on_which_value_is_called_one() {
    const VISIBLE: usize = 9;
    let (product, reference) = rbm(VISIBLE, 5, 1.0);
    let (rows, chains) = (reference_rows(&product, &reference, 20, 1), reference_rows(&product, &reference, 20, 2));
    // The same model, of 1 - v.
    let flip = |product: &Product| {
        let mut flipped = product.parameters().to_vec();
        let (joined, biases) = flipped.split_at_mut(VISIBLE * 6);
        biases
            .iter_mut()
            .zip(joined.chunks(VISIBLE).skip(1))
            .for_each(|(bias, weights)| *bias += weights.iter().sum::<f32>());
        joined.iter_mut().for_each(|parameter| *parameter = -*parameter);
        Product::new(product.architecture().clone(), flipped)
    };
    let updated =
        |kind: BackendKind, product: &Product, rows: &Array2<f32>, chains: &Array2<f32>, mean: Option<f32>| {
            let state = LearnerState { chains: chains.clone(), ..LearnerState::new(product, 0, rows) };
            let update_options =
                UpdateOptions { slot_means: mean.map(|mean| vec![mean; VISIBLE]), sparsity: 0.0, group_lasso: 0.0 };
            let mut learner = kind.learner(product, &reference, update_options, state);
            let data = Dataset::from_slots(product.layout(), rows);
            learner.learn(&even_batch(&data, &all_rows(&data), 20), UNIT_STEP, Key::new(0));
            learner.product()
        };
    let gap = |kind: BackendKind, mean: Option<f32>| {
        let direct = updated(kind, &product, &rows, &chains, mean);
        let flipped =
            flip(&updated(kind, &flip(&product), &(1.0 - &rows), &(1.0 - &chains), mean.map(|mean| 1.0 - mean)));
        direct.parameters().iter().zip(flipped.parameters()).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    };
    for kind in BackendKind::all() {
        let rounding = if kind == BackendKind::Fixed { 1e-3 } else { 1e-5 };
        assert!(gap(kind, Some(0.2)) < rounding && gap(kind, None) > 0.01, "{kind:?}");
    }
}

#[test]
fn persistent_chains_give_the_enumerated_gradient_of_a_small_rbm() {
    let (product, reference) = rbm(4, 3, 2.0);
    let rows = reference_rows(&product, &reference, 13, 1);
    let (data, expected) = (Dataset::from_slots(product.layout(), &rows), Oracle::of(&product).gradient(&rows));
    let rows = all_rows(&data);
    let batch = even_batch(&data, &rows, 100);
    for kind in BackendKind::all() {
        let estimate = |seed: u64| {
            let (learner, key) = (&mut *kind.plain_learner(&product, &reference), Key::new(seed));
            learner.backend().draw_chains(100, key);
            // At rate zero the chains move just as in training, hidden states drawn ahead included.
            for update in 100..130 {
                learner.backend().sweep(1, key.at(update).at(0));
                learner.learn(&batch, Step { rate: 0.0, ..UNIT_STEP }, key.at(update).at(1));
            }
            change(learner, &batch, UNIT_STEP, key)
        };
        assert_unbiased(&(0..200).map(estimate).collect::<Vec<_>>(), &expected, 0.005);
    }
}

#[test]
fn the_expected_gradient_is_zero_on_the_models_own_rows_whatever_the_counts() {
    let (product, reference) = rbm(4, 3, 2.0);
    let grid = Oracle::of(&product).grid(None);
    for (kind, row_count, chain_count) in
        BackendKind::all().into_iter().flat_map(|kind| [(kind, 1000, 10), (kind, 3, 10)])
    {
        let estimate = |seed: u64| {
            let data = Dataset::from_slots(
                product.layout(),
                &grid.draw(row_count + chain_count, &mut Random::new(Key::new(seed))),
            );
            let (learner, all) = (&mut *kind.plain_learner(&product, &reference), all_rows(&data));
            learner.backend().set_chains(&data, &all[row_count..], Key::new(0));
            learner.backend().sweep(1, Key::new(seed).at(0));
            change(learner, &even_batch(&data, &all[..row_count], chain_count), UNIT_STEP, Key::new(0))
        };
        assert_unbiased(&(0..400).map(estimate).collect::<Vec<_>>(), &vec![0.0; product.parameters().len()], 0.02);
    }
}

#[test]
fn the_exact_gradient_is_the_same_from_either_layer() {
    for (visible, hidden) in [(10, 3), (9, 12)] {
        let (product, reference) = rbm(visible, hidden, 1.0);
        let rows = reference_rows(&product, &reference, 5, 1);
        let data = Dataset::from_slots(product.layout(), &rows);
        let backend = GeneralBackend::new(product.clone(), &reference, Sampler::Gibbs);
        let mut learner = GeneralLearner::new(
            backend,
            ModelTerm::Exact,
            UpdateOptions::default(),
            fresh_state(&product, &reference, 0),
        );
        let found = change(&mut learner, &even_batch(&data, &all_rows(&data), 0), UNIT_STEP, Key::new(0));
        assert_close(&found, &Oracle::of(&product).gradient(&rows), 1e-5);
    }
}
