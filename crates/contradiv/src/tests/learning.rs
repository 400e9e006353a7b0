//! Gradients and updates.

use super::{oracle::Oracle, *};
use crate::{
    backend::{General, GeneralLearner, ModelTerm, Packed, PackedLearner},
    sampler::Sampler,
};

/// The packed learner and the general one, in the same state.
fn both_learners(
    product: &Product,
    reference: &Independent,
    means: Option<Vec<f32>>,
    moments: usize,
) -> [Box<dyn Learner>; 2] {
    let (state, general) =
        (fresh_state(product, reference, moments), General::new(product.clone(), reference, Sampler::Gibbs));
    [
        Box::new(PackedLearner::new(Packed::new(product, reference), means.clone(), state.clone())),
        Box::new(GeneralLearner::new(general, ModelTerm::Chains, means, state)),
    ]
}

fn widened(values: impl IntoIterator<Item = f32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

#[test]
fn the_fused_update_equals_the_general_one() {
    let (product, reference) = rbm(133, 70, 0.2);
    let data = Dataset::from_slots(product.layout(), &reference_rows(&product, &reference, 300, 1));
    let rules: [fn(u64) -> Rule; 3] = [|_| Rule::Sgd, |_| Rule::Momentum, |updates| Rule::Adam { updates }];
    for (moments, rule) in rules.into_iter().enumerate() {
        for (means, l1, l2) in
            [(None, 0.0, 0.0), (Some((0..133).map(|unit| unit as f32 / 133.0).collect()), 0.003, 0.01)]
        {
            let [packed, general] = both_learners(&product, &reference, means, moments).map(|mut learner| {
                for update in 0..3 {
                    let rows: Vec<usize> = (0..300).skip(update).step_by(2).take(137).collect();
                    let (rows, chains) = rows.split_at(67);
                    let mut batch = even_batch(&data, rows, chains.len());
                    // Uneven weights with the same sum.
                    batch.row_weights[0] += 0.01;
                    batch.row_weights[66] -= 0.01;
                    learner.backend().set_chains(&data, chains, Key::new(0));
                    learner.learn(&batch, Step { rule: rule(update as u64), rate: 0.01, l1, l2 }, Key::new(0));
                }
                (learner.product().parameters().to_vec(), learner.state())
            });
            // Adam magnifies the rounding of a gradient that is nearly zero.
            assert_close(&widened(packed.0), &widened(general.0), if moments == 2 { 1e-3 } else { 1e-5 });
            assert_close(&widened(packed.1.moments), &widened(general.1.moments), 1e-4);
            assert_close(&widened(packed.1.unit_means), &widened(general.1.unit_means), 1e-5);
        }
    }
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
        product.architecture().clone().with_parameters(flipped)
    };
    let updated = |product: &Product, rows: &Array2<f32>, chains: &Array2<f32>, mean: Option<f32>| {
        let state = LearnerState { chains: chains.clone(), ..LearnerState::new(product, 0, rows) };
        let mut learner =
            PackedLearner::new(Packed::new(product, &reference), mean.map(|mean| vec![mean; VISIBLE]), state);
        let data = Dataset::from_slots(product.layout(), rows);
        learner.learn(&even_batch(&data, &all_rows(&data), 20), UNIT_STEP, Key::new(0));
        learner.product()
    };
    let gap = |mean: Option<f32>| {
        let direct = updated(&product, &rows, &chains, mean);
        let mirrored = flip(&updated(&flip(&product), &(1.0 - &rows), &(1.0 - &chains), mean.map(|mean| 1.0 - mean)));
        direct.parameters().iter().zip(mirrored.parameters()).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    };
    assert!(gap(Some(0.2)) < 1e-5 && gap(None) > 0.01);
}

#[test]
fn persistent_chains_give_the_enumerated_gradient_of_a_small_rbm() {
    let (product, reference) = rbm(4, 3, 2.0);
    let rows = reference_rows(&product, &reference, 13, 1);
    let (data, expected) = (Dataset::from_slots(product.layout(), &rows), Oracle::of(&product).gradient(&rows));
    let rows = all_rows(&data);
    let batch = even_batch(&data, &rows, 100);
    for backend in 0..2 {
        let estimate = |seed: u64| {
            let (learner, key) = (&mut *both_learners(&product, &reference, None, 0)[backend], Key::new(seed));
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
    for (backend, row_count, chain_count) in [(0, 1000, 10), (1, 1000, 10), (0, 3, 10), (1, 3, 10)] {
        let estimate = |seed: u64| {
            let data = Dataset::from_slots(
                product.layout(),
                &grid.draw(row_count + chain_count, &mut Random::new(Key::new(seed))),
            );
            let (learner, all) = (&mut *both_learners(&product, &reference, None, 0)[backend], all_rows(&data));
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
        let backend = General::new(product.clone(), &reference, Sampler::Gibbs);
        let mut learner = GeneralLearner::new(backend, ModelTerm::Exact, None, fresh_state(&product, &reference, 0));
        let found = change(&mut learner, &even_batch(&data, &all_rows(&data), 0), UNIT_STEP, Key::new(0));
        assert_close(&found, &Oracle::of(&product).gradient(&rows), 1e-5);
    }
}
