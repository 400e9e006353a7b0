//! Chains in fixed point, and the guard that sends them back to f32.

use contradiv_kernels::Key;

use super::{backends::BackendKind, oracle::Oracle, *};
use crate::{
    engine::backend::{
        AnnealStep, Backend, Scorer,
        learner::UpdateOptions,
        packed::{backend::PackedBackend, learner::PackedLearner},
    },
    model::{product::tempered::TemperedProduct, settings::hardware::Precision},
};

const SAMPLES: usize = 60_000;

/// The first unit's positive weights add up to `reach`, of which its bias takes back all but a little. No other
/// unit adds to the reach of the first slot.
fn reaching(reach: f32) -> (Product, Independent) {
    let (mut product, reference) = rbm(7, 70, 0.3);
    product.change(|_, all| {
        all[7..7 + 7 * 70].iter_mut().step_by(7).for_each(|weight| *weight = 0.0);
        all[7..14].copy_from_slice(&[reach - 1.7, 0.9, -0.6, 0.8, -0.3, -0.7, -0.1]);
        all[7 + 7 * 70] = 1.7 - reach;
    });
    (product, reference)
}

#[test]
fn a_step_keeps_exact_samples_exact_just_inside_and_just_outside_the_guard() {
    for (reach, scale) in [(15.9, Some(2048.0)), (16.1, Some(1024.0)), (255.9, Some(128.0)), (256.1, None)] {
        let (product, reference) = reaching(reach);
        let (grid, mut backend) =
            (Oracle::of(&product).grid(None), PackedBackend::new(&product, &reference, Precision::Auto));
        assert_eq!(backend.scale(), scale);
        let data = Dataset::from_slots(product.layout(), &grid.draw(SAMPLES, &mut Random::new(Key::new(0))));
        backend.set_chains(&data, &all_rows(&data), Key::new(0));
        // Later steps follow the flips of the one before.
        for steps in [1, 5] {
            backend.sweep(steps, Key::new(steps as u64));
            assert!(grid.misfit(&backend.chains()) < MOST_SIGMAS, "{reach} after {steps}");
        }
        assert_eq!(PackedBackend::new(&product, &reference, Precision::F32).scale(), None);
    }
}

#[test]
fn on_weights_that_need_no_rounding_both_kernels_move_alike_and_learn_alike_on_average() {
    // A strong bias makes the last state nearer than the anchor, and a weak one the reverse.
    for ((mut product, reference), bias) in
        [(rbm(200, 130, 0.5), 4.0), (rbm(200, 130, 0.1), 0.5), (rbm_on(&POTTS, 33, 0.5), 1.0)]
    {
        product.change(|_, all| {
            all.iter_mut()
                .for_each(|value| *value = (*value * 64.0 * if value.abs() > 0.5 { bias } else { 1.0 }).round() / 64.0)
        });
        let data = Dataset::from_slots(product.layout(), &reference_rows(&product, &reference, 70, 0));
        let run = |kind: BackendKind, seed: u64| {
            let mut learner = kind.plain_learner(&product, &reference);
            learner.backend().draw_chains(70, Key::new(0));
            learner.backend().sweep(20, Key::new(1));
            let chains = learner.backend().chains();
            (chains, change(&mut *learner, &even_batch(&data, &all_rows(&data), 70), UNIT_STEP, Key::new(seed)))
        };
        // The key of an update decides how the activities are rounded.
        let (fixed, exact): (Vec<_>, _) =
            ((0..100).map(|seed| run(BackendKind::Fixed, seed)).collect(), run(BackendKind::Packed, 0));
        assert_eq!(fixed[0].0, exact.0);
        assert_unbiased(&fixed.into_iter().map(|(_, change)| change).collect::<Vec<_>>(), &exact.1, 5e-5);
    }
}

#[test]
fn annealing_weights_end_on_the_real_model() {
    let (product, reference) = reaching(255.0);
    let rows = reference_rows(&product, &reference, 50, 0);
    let (data, mut backend) =
        (Dataset::from_slots(product.layout(), &rows), PackedBackend::new(&product, &reference, Precision::Auto));
    let [at_zero, at_one] = [0.0, 1.0].map(|beta| TemperedProduct::new(&product, &reference, beta).log_f(&rows));
    for (from, to) in [(0.0, 1.0), (1.0, 0.0)] {
        let expected: Vec<f64> =
            at_one.iter().zip(&at_zero).map(|(one, zero)| f64::from(to - from) * (one - zero)).collect();
        backend.set_chains(&data, &all_rows(&data), Key::new(0));
        assert!(
            backend.log_f_change(from, to).iter().zip(&expected).any(|(rounded, real)| (rounded - real).abs() > 0.01)
        );
        let mut log_weights = vec![0.0; 50];
        backend.anneal(&[AnnealStep { from, to, key: Key::new(0) }], &mut log_weights);
        assert_close(&log_weights, &expected, 1e-4);
    }
}

#[test]
fn forty_thousand_columns_do_not_overflow() {
    const COLUMNS: usize = 40_000;
    // At the finest scale either sum would wrap, the second to a negative number.
    for (weight, scale) in [(1.0 / 512.0, Some(256.0)), (0.03125, None)] {
        let (mut product, mut reference) = rbm(COLUMNS, 1, 0.0);
        reference.linear.fill(-3.0);
        product.change(|_, all| {
            all[..COLUMNS].fill(30.0);
            all[COLUMNS..]
                .iter_mut()
                .zip(0..)
                .for_each(|(value, slot)| *value = if slot % 2 == 0 { 2.0 * weight } else { 0.0 });
            all[2 * COLUMNS] = -weight * COLUMNS as f32;
        });
        let data = Dataset::from_slots(product.layout(), &Array2::ones((2, COLUMNS)));
        let mut backend = PackedBackend::new(&product, &reference, Precision::Auto);
        backend.set_chains(&data, &[0, 1], Key::new(0));
        assert_eq!(backend.scale(), scale);
        // The unit's logit is zero, so only the columns' own terms rise with beta.
        assert_close(&backend.log_f_change(0.0, 1.0), &[33.0 * COLUMNS as f64; 2], 1e-3);
        assert_close(&backend.log_f(), &[30.0 * COLUMNS as f64 + 2f64.ln(); 2], 1e-3);
    }
}

#[test]
fn an_update_that_passes_the_guard_lowers_the_scale_for_good() {
    let (mut product, reference) = rbm(20, 3, 0.0);
    product.change(|_, all| all.fill(0.0));
    let data = Dataset::from_slots(product.layout(), &Array2::ones((1, 20)));
    let mut learner = BackendKind::Fixed.plain_learner(&product, &reference);
    let mut scales = vec![learner.state().scale];
    for rate in [5.0, 1000.0] {
        learner.backend().set_chains(
            &Dataset::from_slots(product.layout(), &Array2::zeros((1, 20))),
            &[0],
            Key::new(0),
        );
        learner.learn(&even_batch(&data, &[0], 1), Step { rate, ..UNIT_STEP }, Key::new(0));
        scales.push(learner.state().scale);
    }
    // The first update adds 2.5 to each of a unit's 20 weights.
    assert_eq!(scales, [Some(2048.0), Some(512.0), None]);
    let state = LearnerState { scale: scales[1], ..fresh_state(&product, &reference, 0) };
    let resumed = PackedLearner::new(
        PackedBackend::new(&product, &reference, Precision::Auto),
        &product,
        UpdateOptions::default(),
        state,
    );
    assert_eq!(resumed.state().scale, scales[1]);
}

/// Enough slots for the couplings to be rounded, with columns that straddle words.
fn wide_pairwise(specs: &[&str]) -> (Product, Independent) {
    let (mut product, reference) = product_of(&POTTS.repeat(7), specs);
    product.change(|_, all| all.iter_mut().for_each(|value| *value = (*value * 16.0).round() / 64.0));
    (product, reference)
}

#[test]
fn on_couplings_that_need_no_rounding_both_sweeps_move_alike() {
    for specs in [&["pairwise"][..], &["pairwise", "synchrony", "bernoulli:5"]] {
        let (product, reference) = wide_pairwise(specs);
        let data = Dataset::from_slots(product.layout(), &reference_rows(&product, &reference, 70, 0));
        let [fixed, exact] = [Precision::Auto, Precision::F32].map(|precision| {
            let mut backend = PackedBackend::new(&product, &reference, precision);
            assert_eq!(backend.coupling_scale(), Some(2048.0));
            backend.set_chains(&data, &all_rows(&data), Key::new(0));
            let start = backend.chains();
            backend.sweep(5, Key::new(1));
            assert_ne!(backend.chains(), start);
            backend.chains()
        });
        assert_eq!(fixed, exact, "{specs:?}");
    }
}

#[test]
fn local_fields_do_not_overflow_on_either_side_of_the_guard() {
    const COLUMNS: usize = 512;
    for (coupling, scale) in [(63.0 / 2048.0, Some(2048.0)), (66.0 / 2048.0, Some(1024.0)), (0.25, None)] {
        let (mut product, reference) = product_of(&[Support::Binary; COLUMNS], &["pairwise"]);
        product.change(|_, all| {
            all[..COLUMNS].fill(0.0);
            all[COLUMNS..].fill(coupling);
        });
        let mut backend = PackedBackend::new(&product, &reference, Precision::Auto);
        assert_eq!(backend.coupling_scale(), scale);
        // A sum that wrapped would be negative, and turn its column off.
        let ones = Array2::ones((2, COLUMNS));
        backend.set_chains(&Dataset::from_slots(product.layout(), &ones), &[0, 1], Key::new(0));
        backend.sweep(1, Key::new(1));
        assert_eq!(backend.chains(), ones);
    }
}

#[test]
fn a_sweep_after_an_update_reads_the_new_couplings() {
    let (product, reference) = wide_pairwise(&["pairwise"]);
    let data = Dataset::from_slots(product.layout(), &reference_rows(&product, &reference, 16, 0));
    let rows = all_rows(&data);
    let sweep = |backend: &mut dyn Backend| {
        backend.set_chains(&data, &rows, Key::new(0));
        backend.sweep(2, Key::new(1));
        backend.chains()
    };
    let mut learner = BackendKind::Fixed.plain_learner(&product, &reference);
    let before = sweep(learner.backend());
    learner.learn(&even_batch(&data, &rows, rows.len()), UNIT_STEP, Key::new(2));
    let mut fresh = PackedBackend::new(&learner.product(), &reference, Precision::Auto);
    assert!(fresh.coupling_scale().is_some());
    let after = sweep(learner.backend());
    assert_ne!(after, before);
    assert_eq!(after, sweep(&mut fresh));
}
