//! Each method's chains, against enumeration.

use contradiv_kernels::Key;
use ndarray::Array2;

use super::{negative_phase::NegativePhaseInputs, *};
use crate::{
    data::dataset::Dataset,
    task::conformance::grid::{Grid, MOST_SIGMAS},
    tests::{
        UNIT_STEP, all_rows, assert_unbiased, backends::BackendKind, change, even_batch, oracle::Oracle, rbm,
        reference_rows,
    },
};

fn inputs(update: usize, steps: usize, seed: u64) -> NegativePhaseInputs {
    NegativePhaseInputs { update, steps, data_key: Key::new(0), key: Key::new(seed).at(update as u64) }
}

#[test]
fn coupled_chains_give_the_true_gradient_where_plain_cd_does_not() {
    let (product, reference) = rbm(5, 3, 3.0);
    let rows = reference_rows(&product, &reference, 10, 1);
    let (data, expected) = (Dataset::from_slots(product.layout(), &rows), Oracle::of(&product).gradient(&rows));
    let rows = all_rows(&data).repeat(20);
    let estimates = |kind: BackendKind, phase: &mut dyn NegativePhase| -> Vec<Vec<f64>> {
        let estimate = |seed| {
            let (mut learner, mut batch) =
                (kind.plain_learner(&product, &reference), even_batch(&data, &rows, rows.len()));
            phase.move_chains(&mut learner, &mut batch, inputs(0, 1, seed));
            change(&mut *learner, &batch, UNIT_STEP, Key::new(0))
        };
        (0..if kind == BackendKind::Gpu { 20 } else { 400 }).map(estimate).collect()
    };
    for kind in BackendKind::all() {
        assert_unbiased(
            &estimates(kind, &mut UnbiasedCd::default()),
            &expected,
            if kind == BackendKind::Gpu { 0.03 } else { 0.005 },
        );
    }
    let plain = estimates(BackendKind::Packed, &mut ContrastiveDivergence);
    let bias =
        |index: usize| (plain.iter().map(|own| own[index]).sum::<f64>() / plain.len() as f64 - expected[index]).abs();
    assert!((0..expected.len()).any(|index| bias(index) > 0.04));
}

#[test]
fn tempered_chains_cross_an_energy_barrier_that_plain_ones_cannot() {
    const VISIBLE: usize = 10;
    let (mut product, mut reference) = rbm(VISIBLE, 1, 0.0);
    reference.linear.fill(-0.5);
    product.change(|_, all| all.copy_from_slice(&[vec![-3.5; VISIBLE], vec![7.0; VISIBLE], vec![-34.0]].concat()));
    let grid: Grid = Oracle::of(&product).grid(None);
    let data = Dataset::from_slots(product.layout(), &Array2::zeros((4000, VISIBLE)));
    for kind in [BackendKind::General, BackendKind::Fixed] {
        let misfit = |is_tempered: bool| {
            let mut learner = kind.plain_learner(&product, &reference);
            learner.backend().set_chains(&data, &all_rows(&data), Key::new(0));
            let tempered =
                ParallelTempering::new(learner.backend(), 4000, &NegativePhaseState::default(), &Ranks::default())
                    .unwrap();
            let mut phase: Box<dyn NegativePhase> =
                if is_tempered { Box::new(tempered) } else { Box::new(PersistentCd::default()) };
            (0..150).for_each(|update| {
                phase.move_chains(&mut learner, &mut even_batch(&data, &[0], 4000), inputs(update, 1, 0))
            });
            grid.misfit(&learner.backend().chains())
        };
        assert!(misfit(true) < MOST_SIGMAS && misfit(false) > MOST_SIGMAS, "{kind:?}");
    }
}

#[test]
fn watched_chains_return_to_the_rows_if_stuck_or_astray_and_are_left_alone_if_they_mix() {
    const VISIBLE: usize = 10;
    const CHAINS: usize = 200;
    let rows_with_ones = |count: usize| Array2::from_shape_fn((CHAINS, VISIBLE), |(row, _)| f32::from(row < count));
    // All the columns copy the hidden unit, as firmly as the weight says.
    let share_of_ones = |weight: f32, start: usize, is_watched: bool| {
        let (mut product, reference) = rbm(VISIBLE, 1, 0.0);
        let hidden_bias = -0.5 * weight * VISIBLE as f32;
        product.change(|_, all| {
            all.copy_from_slice(&[vec![-0.5 * weight; VISIBLE], vec![weight; VISIBLE], vec![hidden_bias]].concat())
        });
        let [data, start] =
            [CHAINS / 2, start].map(|ones| Dataset::from_slots(product.layout(), &rows_with_ones(ones)));
        let (mut learner, rows) = (BackendKind::Fixed.plain_learner(&product, &reference), all_rows(&data));
        learner.backend().set_chains(&start, &rows, Key::new(0));
        let watch = ChainWatch::new(vec![0.5; VISIBLE], CHAINS, &NegativePhaseState::default(), &Ranks::default());
        let mut phase = if is_watched { PersistentCd::watched(watch) } else { PersistentCd::default() };
        for update in 0..60 {
            phase.move_chains(&mut learner, &mut even_batch(&data, &rows, CHAINS), inputs(update, 5, 0));
        }
        (learner.backend().chains().mean().unwrap(), phase.warning().is_some())
    };
    for start in [0, CHAINS / 4] {
        let [(alone, _), (watched, has_warned)] =
            [false, true].map(|is_watched| share_of_ones(12.0, start, is_watched));
        assert!(alone < 0.26 && (watched - 0.5).abs() < 0.01 && has_warned, "{alone} {watched}");
    }
    assert_eq!(share_of_ones(0.5, 0, true), share_of_ones(0.5, 0, false));
}
