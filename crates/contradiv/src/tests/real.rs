//! The families for real columns: their formulas, and their sums and chains with and without clamped cells.

use std::f64::consts::TAU;

use contradiv_kernels::Key;
use ndarray::{Array1, ArrayView1, Axis, array, aview1};

use super::*;
use crate::{
    engine::{
        backend::{Backend, Clampable, general::GeneralBackend},
        context::Context,
        exact::Exact,
        inference::{
            find_log_z,
            log_z::{LogZMethod, LogZOptions},
        },
        plan::Plan,
        sampler::why_unusable,
    },
    model::settings::sampler::Sampler,
    support::dense::{as_rows, row_slices},
    task::conformance::grid::Grid,
};

const GAP: f32 = f32::NAN;
const PLANE: [Support; 2] = [Support::Real; 2];

fn block(product: &Product, name: &str) -> Array2<f64> {
    let (block, range) = product.blocks().iter().find(|(block, _)| block.name.ends_with(name)).unwrap();
    as_rows(&product.parameters()[range.clone()], block.shape[0]).mapv(f64::from)
}

/// Densities may differ by a constant.
fn assert_follows(product: &Product, log_f: impl Fn(ArrayView1<'_, f64>) -> f64) {
    let rows = array![[0.0, 0.0], [0.3, -1.2], [2.0, 0.7], [-1.4, 2.2]];
    let expected: Vec<f64> = rows.mapv(f64::from).rows().into_iter().map(log_f).collect();
    let steps = |logs: &[f64]| logs.iter().map(|log| log - logs[0]).collect::<Vec<_>>();
    assert_close(&steps(&product.log_f(&rows)), &steps(&expected), 1e-4);
}

fn outputs(product: &Product, row: ArrayView1<'_, f64>) -> Array1<f64> {
    let whitening = product.layout().whitening().unwrap();
    let whitened =
        whitening.metric.inverse_root.mapv(f64::from).dot(&(&row - &aview1(&whitening.mean).mapv(f64::from)));
    let [bias, log_gains] = ["0.bias", "log_gains"].map(|name| block(product, name).remove_axis(Axis(1)));
    (block(product, "directions").dot(&whitened) + bias) * log_gains.exp()
}

#[test]
fn each_family_has_its_textbook_density() {
    let (product, _) = product_of(&PLANE, &["student-t:1"]);
    let alpha = 0.5 + block(&product, "log_tails")[[0, 0]].exp();
    assert_follows(&product, |row| {
        let u = outputs(&product, row);
        -alpha * (1.0 + u[0] * u[0] / 2.0).ln() - u[1] * u[1] / 2.0
    });

    let ((product, _), sigmoid) = (product_of(&PLANE, &["logistic:3"]), |u: f64| 1.0 / (1.0 + (-u).exp()));
    assert_follows(&product, |row| outputs(&product, row).mapv(|u| (sigmoid(u) * sigmoid(-u)).ln()).sum());

    let (product, _) = product_of(&PLANE, &["unigauss:3"]);
    let [log_odds, means, log_precisions] = ["log_odds", "means", "log_precisions"].map(|name| block(&product, name));
    let volume: f64 =
        (0..2).map(|slot| product.layout().bounds(slot)).map(|[low, high]| f64::from(high - low)).product();
    assert_follows(&product, |row| {
        let densities =
            (log_precisions.exp() / TAU).sqrt() * (-0.5 * log_precisions.exp() * (&means - &row).powi(2)).exp();
        let on = log_odds.column(0).mapv(sigmoid);
        (&on * &densities.product_axis(Axis(1)) + (1.0 - &on) / volume).ln().sum()
    });
}

#[test]
fn annealing_agrees_with_quadrature_in_two_dimensions() {
    let three = ["student-t:3", "unigauss:2", "bernoulli:2"];
    let alone =
        ["gaussian:2", "unigauss:4", "student-t:2", "student-t:5", "logistic:3", "xca:1", "bernoulli:4", "mixture:2x2"];
    for specs in alone.chunks(1).chain([&three[..]]) {
        let (product, reference) = product_of(&PLANE, specs);
        let rows = Exact::whole(&product).unwrap().draw(&mut Random::for_rows(Key::new(0), 0, 200));
        let data = Dataset::from_slots(product.layout(), &rows);
        let [annealed, summed] = [LogZMethod::Ais, LogZMethod::Quadrature].map(|method| {
            let options = LogZOptions::new().method(method).temperatures(300).chains(200);
            find_log_z(target(&product, &reference), &data, &all_rows(&data), &options, &mut Context::new()).unwrap().1
        });
        let (gap, error) = (annealed.estimate.value - summed.estimate.value, annealed.estimate.error);
        assert!(
            annealed.why_unreliable().is_none() && error < 0.02 && gap.abs() < MOST_SIGMAS * error,
            "{specs:?}: {gap} ± {error}"
        );
    }
}

#[test]
fn sums_and_chains_over_missing_cells_match_the_grid() {
    const SAMPLES: usize = 6000;
    let mut far_starts = 0;
    let columns = [Support::Real, Support::Binary, Support::Real, Support::Real];
    let given = array![[GAP, GAP, 0.8, GAP], [-0.4, 1.0, GAP, 1.1]];
    for specs in
        [&["gaussian:1", "bernoulli:2"][..], &["student-t:4"], &["logistic:3", "mixture:1x2"], &["xca:1", "unigauss:2"]]
    {
        let (product, reference) = product_of(&columns, specs);
        for given in row_slices(&given) {
            let grid = Grid::new(product.layout(), Some(given), |rows| product.log_f(rows)).unwrap();
            if let Some(sum) = Exact::row(&product, given) {
                let means = aview1(&grid.probabilities).dot(&grid.points.mapv(f64::from));
                assert_close(&[sum.log_sum()], &[grid.log_sum], 2e-3);
                assert_close(
                    &sum.means(&product).into_iter().map(f64::from).collect::<Vec<_>>(),
                    &means.to_vec(),
                    5e-3,
                );
                assert!(grid.misfit(&sum.draw(&mut Random::for_rows(Key::new(0), 0, SAMPLES))) < MOST_SIGMAS);
            } else {
                assert!(given[0].is_nan() && specs[0] != "gaussian:1", "{specs:?} should have a sum");
            }
            for sampler in
                [Sampler::Gibbs, Sampler::Hmc].into_iter().filter(|&sampler| why_unusable(sampler, &product).is_none())
            {
                let mut backend = GeneralBackend::new(product.clone(), &reference, sampler);
                let clamps = aview1(given).insert_axis(Axis(0)).select(Axis(0), &[0; SAMPLES]);
                backend.clamp_chains(&clamps, &(0..SAMPLES as u64).collect::<Vec<_>>(), Key::new(0));
                far_starts += usize::from(grid.misfit(&backend.chains()) > MOST_SIGMAS);
                backend.sweep(25, Key::new(1));
                let misfit = grid.misfit(&backend.chains());
                assert!(misfit < MOST_SIGMAS, "{specs:?} by {sampler} given {given:?}: {misfit}");
            }
        }
    }
    assert!(far_starts >= 10, "most starts must differ from their goals");
}

#[test]
fn hidden_states_drawn_ahead_leave_the_product_invariant() {
    const CHAINS: usize = 20_000;
    let (product, reference) = product_of(&[Support::Real, Support::Binary], &["bernoulli:3", "unigauss:2"]);
    let grid = Grid::new(product.layout(), None, |rows| product.log_f(rows)).unwrap();
    let chains = grid.draw(CHAINS, &mut Random::new(Key::new(0)));
    let (data, state) = (Dataset::from_slots(product.layout(), &chains), fresh_state(&product, &reference, 0));
    let plan = Plan::new(&product, Default::default()).unwrap();
    let mut learner = plan.learner(&product, &reference, false, LearnerState { chains: chains.clone(), ..state });
    learner.learn(&even_batch(&data, &[0], CHAINS), Step { rate: 0.0, ..UNIT_STEP }, Key::new(1));
    assert_eq!(learner.state().hidden.dim(), (CHAINS, 5));
    learner.backend().sweep(1, Key::new(2));
    let moved = learner.backend().chains();
    assert!(moved != chains && grid.misfit(&moved) < MOST_SIGMAS);
}
