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
                if is_tempered { Box::new(tempered) } else { Box::new(PersistentCd) };
            (0..150).for_each(|update| {
                phase.move_chains(&mut learner, &mut even_batch(&data, &[0], 4000), inputs(update, 1, 0))
            });
            grid.misfit(&learner.backend().chains())
        };
        assert!(misfit(true) < MOST_SIGMAS && misfit(false) > MOST_SIGMAS, "{kind:?}");
    }
}
