//! The packed backend's chains, against enumeration and against the general backend.

use ndarray::Axis;

use super::{oracle::Oracle, *};
use crate::{
    backend::{Backend, General, Packed},
    conformance::Grid,
    dense::lines,
    exact::Enumeration,
    product::Rung,
    sampler::Sampler,
};

const SAMPLES: usize = 60_000;

fn step_from(product: &Product, reference: &Independent, rows: &Array2<f32>, beta: f32) -> Array2<f32> {
    let (mut backend, data) = (Packed::new(product, reference), Dataset::from_slots(product.layout(), rows));
    backend.set_chains(&data, &all_rows(&data), Key::new(0));
    backend.anneal(beta, beta, Key::new(1), &mut vec![0.0; data.len()]);
    backend.chains()
}

/// A rung of an RBM is an RBM.
fn tempered(product: &Product, reference: &Independent, beta: f32) -> Product {
    let mut tempered: Vec<f32> = product.parameters().iter().map(|parameter| beta * parameter).collect();
    tempered.iter_mut().zip(&reference.linear).for_each(|(bias, logit)| *bias += (1.0 - beta) * logit);
    product.architecture().clone().with_parameters(tempered)
}

#[test]
fn a_step_keeps_exact_samples_exact_with_several_tiles_of_hidden_units() {
    let (product, reference) = rbm(7, 131, 0.3);
    for beta in [0.0, 0.3, 1.0] {
        let grid = Oracle::of(&tempered(&product, &reference, beta)).grid(None);
        let rows = grid.draw(SAMPLES, &mut Random::new(Key::new(2)));
        let moved = step_from(&product, &reference, &rows, beta);
        assert_ne!(moved, rows);
        assert!(grid.misfit(&moved) < ALARM, "beta {beta}");
    }
}

#[test]
fn a_step_keeps_exact_samples_exact_with_several_words_of_visible_units() {
    // Units in the same lane of different words would show shared random numbers.
    const WATCHED: [usize; 7] = [0, 1, 16, 63, 64, 128, 130];
    let (product, reference) = rbm(131, 6, 0.5);
    for beta in [0.0, 0.3, 1.0] {
        let rung = tempered(&product, &reference, beta);
        let marginal = |watched: &[f32]| {
            let mut given = vec![f32::NAN; 131];
            WATCHED.iter().zip(watched).for_each(|(&unit, &value)| given[unit] = value);
            Enumeration::new(&rung, Some(&given), 64).unwrap().log_sum()
        };
        let grid =
            Grid::new(&Layout::new([Support::Binary; 7]), None, |rows| lines(rows).map(marginal).collect()).unwrap();
        let rows = Enumeration::new(&rung, None, 64).unwrap().sampler()(&mut Random::for_rows(Key::new(2), 0, SAMPLES));
        let watched = step_from(&product, &reference, &rows, beta).select(Axis(1), &WATCHED);
        assert!(grid.misfit(&watched.as_standard_layout().into_owned()) < ALARM, "beta {beta}");
    }
}

#[test]
fn a_step_at_the_wrong_temperature_is_caught() {
    let (product, reference) = rbm(7, 131, 0.3);
    let grid = Oracle::of(&product).grid(None);
    let rows = grid.draw(SAMPLES, &mut Random::new(Key::new(2)));
    assert!(grid.misfit(&step_from(&product, &reference, &rows, 0.85)) > ALARM);
}

#[test]
fn fresh_chains_follow_the_reference_and_then_reach_the_product() {
    let (product, reference) = rbm(6, 5, 1.0);
    let mut backend = Packed::new(&product, &reference);
    backend.draw_chains(SAMPLES, Key::new(0));
    assert!(Oracle::of(&tempered(&product, &reference, 0.0)).grid(None).misfit(&backend.chains()) < ALARM);
    backend.sweep(30, Key::new(1));
    assert!(Oracle::of(&product).grid(None).misfit(&backend.chains()) < ALARM);
}

#[test]
fn scores_features_and_annealing_weights_equal_the_general_ones() {
    for (visible, hidden) in [(1, 1), (64, 64), (65, 63), (150, 130)] {
        let (product, reference) = rbm(visible, hidden, 0.5);
        let rows = reference_rows(&product, &reference, 133, 1);
        let data = Dataset::from_slots(product.layout(), &rows);
        let (mut packed, mut general) =
            (Packed::new(&product, &reference), General::new(product.clone(), &reference, Sampler::Gibbs));
        packed.set_chains(&data, &all_rows(&data), Key::new(0));
        general.set_chains(&data, &all_rows(&data), Key::new(0));
        assert_eq!(packed.chains(), rows);
        assert_close(
            &packed.log_f(),
            &lines(&rows).map(|row| Oracle::of(&product).log_f(row)).collect::<Vec<_>>(),
            1e-4,
        );
        assert!(packed.features().iter().zip(general.features()).all(|(a, b)| (a - b).abs() < 1e-5));

        let mut log_weights = vec![1.0; data.len()];
        packed.anneal(0.7, 0.4, Key::new(0), &mut log_weights);
        let [from, to] = [0.7, 0.4].map(|beta| Rung::new(&product, &reference, beta).log_f(&rows));
        assert_close(&log_weights, &to.iter().zip(from).map(|(to, from)| 1.0 + to - from).collect::<Vec<_>>(), 1e-4);
    }
}
