//! log Z, exact and annealed.

use contradiv_kernels::Key;

use super::{backends::BackendKind, oracle::Oracle, *};
use crate::engine::{
    exact::enumeration::Enumeration,
    inference::{
        find_log_z,
        log_z::{LogZ, LogZMethod, LogZOptions},
    },
};

fn find(product: &Product, reference: &Independent, rows: &Array2<f32>, options: &LogZOptions, seed: u64) -> LogZ {
    let data = Dataset::from_slots(product.layout(), rows);
    find_log_z(target(product, reference), &data, &all_rows(&data), options, &mut backends::context().seed(seed))
        .unwrap()
        .1
}

fn annealed() -> LogZOptions {
    LogZOptions::new().method(LogZMethod::Ais)
}

#[test]
fn enumeration_of_either_layer_matches_the_oracle() {
    for (visible, hidden) in [(14, 10), (10, 14), (12, 300)] {
        let (product, reference) = rbm(visible, hidden, 2.0);
        let found = find(&product, &reference, &reference_rows(&product, &reference, 1, 0), &LogZOptions::new(), 0);
        assert!(found.annealing.is_none() && found.why_unreliable().is_none());
        assert_close(&[found.estimate.value], &[Oracle::of(&product).grid(None).log_sum], 1e-4);
    }
}

#[test]
fn short_annealing_is_unbiased_in_z_and_its_reverse_errs_high() {
    let mixed = product_of(&[Support::Binary, Support::Categorical(3), Support::Real], &["bernoulli:3", "mixture:1x3"]);
    let rbms =
        BackendKind::bitwise().into_iter().flat_map(|kind| [(kind, rbm(8, 70, 0.4)), (kind, rbm_on(&POTTS, 20, 0.8))]);
    for (kind, (product, reference)) in rbms.chain([(BackendKind::General, mixed)]) {
        let grid = Oracle::of(&product).grid(None);
        // A software adapter is slow, so it gets fewer runs, and shorter ones whose reverse errs more.
        let (runs, temperatures) = if kind == BackendKind::Gpu { (12, 6) } else { (60, 20) };
        let (rows, options) = (
            grid.draw(5000, &mut Random::new(Key::new(0))),
            annealed().temperatures(temperatures).device(kind.device()).precision(kind.precision()),
        );
        let runs: Vec<_> =
            (0..runs).map(|seed| find(&product, &reference, &rows, &options, seed).annealing.unwrap()).collect();
        assert_unbiased(
            &runs.iter().map(|run| vec![(run.forward - grid.log_sum).exp()]).collect::<Vec<_>>(),
            &[1.0],
            0.04,
        );
        let excess = Estimate::mean(&runs.iter().map(|run| run.reverse - grid.log_sum).collect::<Vec<_>>());
        assert!(excess.value > MOST_SIGMAS * excess.error && excess.value < 1.0, "{excess:?}");
    }
}

#[test]
fn default_annealing_is_reliable_and_close_on_an_enumerable_model() {
    let (product, reference) = rbm(100, 12, 1.0);
    let sum = Enumeration::new(&product, None, 1 << 12).unwrap();
    let rows = sum.draw(&mut Random::for_rows(Key::new(0), 0, 500));
    for kind in BackendKind::bitwise() {
        let found = find(&product, &reference, &rows, &annealed().device(kind.device()).precision(kind.precision()), 0);
        assert!(found.why_unreliable().is_none() && found.high - found.low < 0.2, "{found:?}");
        assert!((found.estimate.value - sum.log_sum()).abs() < MOST_SIGMAS * found.estimate.error, "{found:?}");
    }
}

#[test]
fn huge_hidden_biases_give_the_closed_form() {
    let (mut product, reference) = rbm(10, 4, 0.0);
    product.change(|_, all| all[..10].copy_from_slice(&reference.linear));
    product.change(|_, all| all[50..].copy_from_slice(&[1000.0, -1000.0, 1000.0, -1000.0]));
    let rows = reference_rows(&product, &reference, 10, 0);
    let visible: f64 = reference.linear.iter().map(|&bias| f64::from(bias).exp().ln_1p()).sum();
    assert_close(&product.log_f(&Array2::zeros((1, 10))), &[2000.0], 1e-6);
    for options in [LogZOptions::new(), annealed()] {
        let found = find(&product, &reference, &rows, &options, 0);
        assert_close(&[found.low, found.estimate.value, found.high], &[2000.0 + visible; 3], 1e-4);
    }
    // A GPU adds the weights in f32.
    for kind in BackendKind::bitwise() {
        let found = find(&product, &reference, &rows, &annealed().device(kind.device()).precision(kind.precision()), 0);
        assert_close(&[found.low, found.estimate.value, found.high], &[2000.0 + visible; 3], 1e-3);
    }
}

#[test]
fn a_mode_that_annealing_misses_makes_it_unreliable() {
    // Nearly all the mass is at all ones, behind a wall; the reference and most rows are at all zeros.
    const VISIBLE: usize = 60;
    let (mut product, mut reference) = rbm(VISIBLE, 1, 0.0);
    reference.linear.fill(-4.0);
    product.change(|_, all| all.copy_from_slice(&[vec![-4.0; VISIBLE], vec![8.0; VISIBLE], vec![-230.0]].concat()));
    let rows = Array2::from_shape_fn((10, VISIBLE), |(row, _)| f32::from(row < 3));
    let (exact, found) =
        (find(&product, &reference, &rows, &LogZOptions::new(), 0), find(&product, &reference, &rows, &annealed(), 0));
    assert!(found.estimate.value < exact.estimate.value - 5.0, "the test needs annealing to fail: {found:?}");
    assert!(found.why_unreliable().is_some(), "{found:?}");
}
