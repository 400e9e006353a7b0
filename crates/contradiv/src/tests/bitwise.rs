//! The chains of the packed and GPU backends, against enumeration and against the general backend.

use contradiv_kernels::Key;
use ndarray::Axis;

use super::{backends::BackendKind, oracle::Oracle, *};
use crate::{
    engine::{
        backend::{AnnealStep, Backend, Scorer, general::GeneralBackend, packed::backend::PackedBackend},
        exact::enumeration::Enumeration,
    },
    model::{product::tempered::TemperedProduct, settings::sampler::Sampler},
    support::dense::row_slices,
    task::conformance::grid::Grid,
};

const SAMPLES: usize = 60_000;

fn step_from(
    kind: BackendKind,
    product: &Product,
    reference: &Independent,
    rows: &Array2<f32>,
    beta: f32,
) -> Array2<f32> {
    let (mut backend, data) = (kind.backend(product, reference), Dataset::from_slots(product.layout(), rows));
    backend.set_chains(&data, &all_rows(&data), Key::new(0));
    backend.anneal(&[AnnealStep { from: beta, to: beta, key: Key::new(1) }], &mut vec![0.0; data.len()]);
    backend.chains()
}

/// A tempered RBM is an RBM.
fn tempered(product: &Product, reference: &Independent, beta: f32) -> Product {
    let mut tempered: Vec<f32> = product.parameters().iter().map(|parameter| beta * parameter).collect();
    tempered.iter_mut().zip(&reference.linear).for_each(|(bias, logit)| *bias += (1.0 - beta) * logit);
    Product::new(product.architecture().clone(), tempered)
}

#[test]
fn a_step_keeps_exact_samples_exact_with_several_tiles_of_hidden_units() {
    for (product, reference) in [rbm(7, 131, 0.3), rbm_on(&POTTS, 67, 0.3)] {
        for beta in [0.0, 0.3, 1.0] {
            let grid = Oracle::of(&tempered(&product, &reference, beta)).grid(None);
            let rows = grid.draw(SAMPLES, &mut Random::new(Key::new(2)));
            for kind in BackendKind::bitwise() {
                let moved = step_from(kind, &product, &reference, &rows, beta);
                assert_ne!(moved, rows);
                assert!(grid.misfit(&moved) < MOST_SIGMAS, "{kind:?} at beta {beta}");
            }
        }
    }
}

#[test]
fn a_step_keeps_exact_samples_exact_with_several_words_of_visible_units() {
    // Units in the same lane of different words would show shared random numbers.
    const WATCHED: [usize; 7] = [0, 1, 4, 32, 63, 64, 130];
    let (product, reference) = rbm(131, 6, 0.5);
    for beta in [0.0, 0.3, 1.0] {
        let tempered_model = tempered(&product, &reference, beta);
        let marginal = |watched: &[f32]| {
            let mut given = vec![f32::NAN; 131];
            WATCHED.iter().zip(watched).for_each(|(&unit, &value)| given[unit] = value);
            Enumeration::new(&tempered_model, Some(&given), 64).unwrap().log_sum()
        };
        let grid = Grid::new(&Layout::new([Support::Binary; 7]), None, |rows| row_slices(rows).map(marginal).collect())
            .unwrap();
        let rows =
            Enumeration::new(&tempered_model, None, 64).unwrap().draw(&mut Random::for_rows(Key::new(2), 0, SAMPLES));
        for kind in BackendKind::bitwise() {
            let watched = step_from(kind, &product, &reference, &rows, beta).select(Axis(1), &WATCHED);
            assert!(grid.misfit(&watched.as_standard_layout().into_owned()) < MOST_SIGMAS, "{kind:?} at beta {beta}");
        }
    }
}

#[test]
fn a_step_at_the_wrong_temperature_is_caught() {
    let (product, reference) = rbm(7, 131, 0.3);
    let grid = Oracle::of(&product).grid(None);
    let rows = grid.draw(SAMPLES, &mut Random::new(Key::new(2)));
    for kind in BackendKind::bitwise() {
        assert!(grid.misfit(&step_from(kind, &product, &reference, &rows, 0.85)) > MOST_SIGMAS, "{kind:?}");
    }
}

#[test]
fn new_chains_follow_the_reference_and_then_reach_the_product() {
    let mixed = [Support::Categorical(4), Support::Binary, Support::Categorical(3)];
    for (product, reference) in [rbm(6, 5, 1.0), rbm_on(&mixed, 5, 1.0)] {
        for kind in BackendKind::bitwise() {
            let mut backend = kind.backend(&product, &reference);
            backend.draw_chains(SAMPLES, Key::new(0));
            let at_zero = Oracle::of(&tempered(&product, &reference, 0.0)).grid(None);
            assert!(at_zero.misfit(&backend.chains()) < MOST_SIGMAS, "{kind:?}");
            backend.sweep(30, Key::new(1));
            assert!(Oracle::of(&product).grid(None).misfit(&backend.chains()) < MOST_SIGMAS, "{kind:?}");
        }
    }
}

#[test]
fn neighbouring_chains_draw_independently() {
    let ((product, reference), (pair, mut both)) = (rbm(3, 1, 0.0), rbm(6, 1, 0.0));
    both.linear = reference.linear.repeat(2);
    let grid = Oracle::of(&tempered(&pair, &both, 0.0)).grid(None);
    for kind in BackendKind::bitwise() {
        let mut backend = kind.backend(&product, &reference);
        backend.draw_chains(2 * SAMPLES, Key::new(0));
        assert!(grid.misfit(&backend.chains().into_shape_with_order((SAMPLES, 6)).unwrap()) < MOST_SIGMAS, "{kind:?}");
    }
}

fn awkward_rbms() -> impl Iterator<Item = (Product, Independent)> {
    let binary = [(1, 1), (64, 64), (65, 63), (150, 130), (300, 5)].map(|(visible, hidden)| rbm(visible, hidden, 0.5));
    binary.into_iter().chain([rbm_on(&POTTS, 33, 0.5)])
}

#[test]
fn scores_and_features_equal_the_general_ones() {
    for (product, reference) in awkward_rbms() {
        let rows = reference_rows(&product, &reference, 133, 1);
        let data = Dataset::from_slots(product.layout(), &rows);
        let (mut packed, mut general) = (
            PackedBackend::new(&product, &reference, crate::Precision::Auto),
            GeneralBackend::new(product.clone(), &reference, Sampler::Gibbs),
        );
        packed.set_chains(&data, &all_rows(&data), Key::new(0));
        general.set_chains(&data, &all_rows(&data), Key::new(0));
        let oracle = Oracle::of(&product);
        assert_close(&packed.log_f(), &row_slices(&rows).map(|row| oracle.log_f(row)).collect::<Vec<_>>(), 1e-4);
        assert!(packed.features().iter().zip(general.features()).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}

#[test]
fn annealing_weights_are_the_change_in_log_f() {
    // A GPU gives each thread more rows when there are many.
    for ((product, reference), count) in awkward_rbms().zip([1, 133, 9000, 3500, 4000, 133]) {
        let rows = reference_rows(&product, &reference, count, 1);
        let data = Dataset::from_slots(product.layout(), &rows);
        let [from, to] = [0.7, 0.4].map(|beta| TemperedProduct::new(&product, &reference, beta).log_f(&rows));
        let expected: Vec<f64> = to.iter().zip(from).map(|(to, from)| 1.0 + to - from).collect();
        for kind in BackendKind::unrounded() {
            let (mut backend, mut log_weights) = (kind.backend(&product, &reference), vec![1.0; count]);
            backend.set_chains(&data, &all_rows(&data), Key::new(0));
            assert_eq!(backend.chains(), rows);
            assert_close(
                &backend.log_f_change(0.7, 0.4),
                &expected.iter().map(|weight| weight - 1.0).collect::<Vec<_>>(),
                1e-4,
            );
            backend.anneal(&[AnnealStep { from: 0.7, to: 0.4, key: Key::new(0) }], &mut log_weights);
            assert_close(&log_weights, &expected, 1e-4);
        }
    }
}
