//! A tiny product of both families, over binary, categorical and real columns, with missing cells.

use contradiv_kernels::Key;
use ndarray::{Axis, array};

use super::{oracle::Oracle, *};
use crate::{
    engine::{
        backend::{Backend, Clampable, general::GeneralBackend},
        context::Context,
        exact::{Exact, enumeration::Enumeration},
        inference::{completer::Completer, rows::completer::RowCompleter},
        plan::{Plan, needs::Needs},
    },
    model::settings::{method::ModelTerm, sampler::Sampler},
    support::dense::row_slices,
};

const GAP: f32 = f32::NAN;
const SAMPLES: usize = 30_000;
const SAMPLERS: [Sampler; 3] = [Sampler::Gibbs, Sampler::Metropolis, Sampler::Hmc];
const COLUMNS: [Support; 4] = [Support::Binary, Support::Categorical(3), Support::Real, Support::Binary];

fn tiny() -> (Product, Independent) {
    product_of(&COLUMNS, &["bernoulli:3", "mixture:2x2"])
}

fn rows() -> Array2<f32> {
    array![
        [1.0, 0.0, 1.0, 0.0, 0.7, 0.0],
        [0.0, 0.0, 0.0, 1.0, -1.2, 1.0],
        [GAP, 1.0, 0.0, 0.0, 0.1, 1.0],
        [1.0, GAP, GAP, GAP, 1.5, 0.0],
        [0.0, 0.0, 1.0, 0.0, GAP, 1.0],
        [GAP, GAP, GAP, GAP, GAP, 1.0],
    ]
}

/// The oracle's gradient, with a narrow component's mean in units of its variance.
fn expected_step(product: &Product, rows: &Array2<f32>) -> Vec<f64> {
    let (mut step, [.., (_, locations), (_, log_precisions)]) = (Oracle::of(product).gradient(rows), product.blocks())
    else {
        unreachable!("the mixture is last")
    };
    for (component, &log) in product.parameters()[log_precisions.clone()].iter().enumerate() {
        step[locations.start + 6 * component + 4] *= f64::from(-log.max(0.0)).exp();
    }
    step
}

#[test]
fn likelihoods_match_the_oracle() {
    let ((product, reference), rows) = (tiny(), rows());
    let (oracle, data) = (Oracle::of(&product), Dataset::from_slots(product.layout(), &rows));
    let log_z = Enumeration::new(&product, None, 1000).unwrap().log_sum();
    assert_close(&[log_z], &[oracle.grid(None).log_sum], 1e-5);

    let gaps = RowCompleter::new(&product, &reference, 0).unwrap();
    let (marginals, estimated) = gaps.log_marginals(&data, &all_rows(&data), &mut Context::new()).unwrap();
    assert_eq!(estimated, 0);
    assert_close(&marginals, &row_slices(&rows).map(|row| oracle.grid(Some(row)).log_sum).collect::<Vec<_>>(), 1e-5);
}

#[test]
fn the_exact_gradient_matches_the_oracle() {
    let ((product, reference), rows) = (tiny(), rows());
    let data = Dataset::from_slots(product.layout(), &rows);
    let plan = Plan::new(&product, Needs { model_term: ModelTerm::Exact, ..Needs::default() }).unwrap();
    let mut learner = plan.learner(&product, &reference, false, fresh_state(&product, &reference, 0));
    let found = change(&mut *learner, &even_batch(&data, &all_rows(&data), 0), UNIT_STEP, Key::new(0));
    assert_close(&found, &expected_step(&product, &rows), 1e-5);
}

#[test]
fn the_sampled_gradient_matches_the_oracle_on_average() {
    const CHAINS: usize = 200;
    let ((product, reference), rows) = (tiny(), rows());
    let data = Dataset::from_slots(product.layout(), &rows);
    let (expected, batch_rows) = (expected_step(&product, &rows), all_rows(&data).repeat(10));
    let plan = Plan::new(&product, Needs { data: Some(&data), ..Needs::default() }).unwrap();
    let estimate = |seed: u64| {
        let mut learner = plan.learner(&product, &reference, false, fresh_state(&product, &reference, 0));
        learner.backend().draw_chains(CHAINS, Key::new(seed).at(0));
        learner.backend().sweep(30, Key::new(seed).at(1));
        change(&mut *learner, &even_batch(&data, &batch_rows, CHAINS), UNIT_STEP, Key::new(seed).at(2))
    };
    assert_unbiased(&(0..200).map(estimate).collect::<Vec<_>>(), &expected, 0.015);
}

#[test]
fn long_chains_reach_the_oracle_with_and_without_clamps() {
    let ((product, reference), rows) = (tiny(), rows());
    let (oracle, ids): (_, Vec<u64>) = (Oracle::of(&product), (0..SAMPLES as u64).collect());
    for sampler in SAMPLERS {
        for given in [[GAP; 6].as_slice()].into_iter().chain(row_slices(&rows).skip(3).take(2)) {
            let mut backend = GeneralBackend::new(product.clone(), &reference, sampler);
            let clamps = ndarray::aview1(given).insert_axis(Axis(0)).select(Axis(0), &[0; SAMPLES]);
            backend.clamp_chains(&clamps, &ids, Key::new(0));
            let grid = oracle.grid(Some(given));
            assert!(grid.misfit(&backend.chains()) > MOST_SIGMAS, "the start must differ from the goal");
            backend.sweep(if sampler == Sampler::Gibbs { 25 } else { 80 }, Key::new(1));
            let misfit = grid.misfit(&backend.chains());
            assert!(misfit < MOST_SIGMAS, "{sampler} given {given:?}: {misfit}");
        }
    }
}

#[test]
fn exact_samples_match_the_oracle() {
    let ((product, _), rows) = (tiny(), rows());
    for given in [None].into_iter().chain(row_slices(&rows).skip(2).map(Some)) {
        let sum = Enumeration::new(&product, given, 1000).unwrap();
        let samples = sum.draw(&mut Random::for_rows(Key::new(0), 0, SAMPLES));
        assert!(Oracle::of(&product).grid(given).misfit(&samples) < MOST_SIGMAS, "given {given:?}");
    }
}

#[test]
fn completions_weighed_by_inputs_equal_those_written_out() {
    let discrete = [Support::Binary, Support::Categorical(40), Support::Count(5), Support::Binary];
    let mixed = [Support::Binary, Support::Categorical(40), Support::Count(5), Support::Real];
    for (columns, specs) in [(discrete, ["drelu:3", "bernoulli:12"]), (mixed, ["mixture:2x3", "student-t:2"])] {
        let (product, _) = product_of(&columns, &specs);
        let mut given = [GAP; 43];
        given[42] = 1.0;
        let states = (0..2 * 40 * 6).map(|state| [state % 2, state / 2 % 40, state / 80]);
        let mut rows = Array2::zeros((states.len(), given.len()));
        for (row, [bit, category, count]) in row_slices_mut(&mut rows).zip(states) {
            [row[0], row[1 + category], row[41], row[42]] = [bit as f32, 1.0, count as f32, 1.0];
        }
        let log_terms = ndarray::Array1::from(product.log_f(&rows));
        let log_sum = crate::support::numeric::log_sum_exp(log_terms.iter().copied());
        let means = (log_terms - log_sum).exp().dot(&rows.mapv(f64::from));
        let sum = Exact::listed(Enumeration::by_inputs(&product, &given, 1e6).unwrap());
        assert_close(&[sum.log_sum()], &[log_sum], 1e-4);
        assert_close(&sum.means(&product).into_iter().map(f64::from).collect::<Vec<_>>(), &means.to_vec(), 1e-4);
    }
}

#[test]
fn a_cell_of_very_many_categories_is_summed_exactly() {
    let (product, _) = product_of(&[Support::Categorical(10_000), Support::Binary], &["bernoulli:40"]);
    assert!(Exact::row(&product, &[GAP; 10_001]).is_some());
}

#[test]
fn chains_with_every_cell_clamped_come_back_unchanged() {
    let (product, reference) = tiny();
    let complete = rows().select(Axis(0), &[0, 1]);
    for sampler in SAMPLERS {
        let mut backend = GeneralBackend::new(product.clone(), &reference, sampler);
        backend.clamp_chains(&complete, &[0, 1], Key::new(0));
        backend.sweep(5, Key::new(1));
        assert_eq!(backend.chains(), complete);
    }
}

#[test]
fn annealed_marginals_and_completions_match_the_oracle() {
    let (mut product, reference) = product_of(&COLUMNS, &["bernoulli:40"]);
    product.change(|_, all| all[7..].iter_mut().for_each(|parameter| *parameter *= 0.3));
    let given = rows().select(Axis(0), &[5]);
    let (data, grid) = (Dataset::from_slots(product.layout(), &given), Oracle::of(&product).grid(given.as_slice()));
    let ratio = |seed| {
        let gaps = RowCompleter::new(&product, &reference, seed).unwrap().without_exact_sums();
        let (marginals, estimated) = gaps.log_marginals(&data, &[0], &mut Context::new()).unwrap();
        assert_eq!(estimated, 1);
        vec![(marginals[0] - grid.log_sum).exp()]
    };
    assert_unbiased(&(0..100).map(ratio).collect::<Vec<_>>(), &[1.0], 0.02);
    let draws = RowCompleter::new(&product, &reference, 0)
        .unwrap()
        .without_exact_sums()
        .draws(&data, &[(0, Key::new(0))], 5000, || Ok(()))
        .unwrap();
    assert!(grid.misfit(&draws) < MOST_SIGMAS);
}

#[test]
fn a_gauge_change_of_a_categorical_column_changes_no_probability() {
    let ((product, _), complete) = (tiny(), rows().select(Axis(0), &[0, 1]));
    let block = |name: &str| product.blocks().iter().find(|(block, _)| block.name == name).unwrap().1.start;
    let mut shifted = product.clone();
    for (name, shift) in [("base.bias", 3.0), ("experts.0.weights", 2.0), ("experts.1.locations", -4.0)] {
        shifted.change(|_, all| all[block(name)..][1..4].iter_mut().for_each(|parameter| *parameter += shift));
    }
    shifted.change(|_, all| all[block("experts.0.bias")] -= 2.0);
    let log_probabilities = |product: &Product| {
        let log_z = Enumeration::new(product, None, 1000).unwrap().log_sum();
        product.log_f(&complete).iter().map(|log_f| log_f - log_z).collect::<Vec<_>>()
    };
    assert_close(&log_probabilities(&shifted), &log_probabilities(&product), 1e-5);
}

#[test]
fn two_unit_gaussians_multiply_to_a_narrower_one_between_them() {
    let (mut product, _) = product_of(&[Support::Real], &["mixture:2x1"]);
    // The flat base, then the mixing logits, the means and the log precisions.
    product.change(|_, all| all.copy_from_slice(&[0.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0]));
    let log_z = Enumeration::new(&product, None, 1).unwrap().log_sum();
    let pi = std::f64::consts::PI;
    assert_close(&[log_z], &[((-1f64).exp() / (2.0 * pi.sqrt())).ln()], 1e-6);
    let found: Vec<f64> = product.log_f(&array![[1.0], [-0.5]]).iter().map(|log_f| log_f - log_z).collect();
    assert_close(&found, &[1.0f64, -0.5].map(|x| -(x - 1.0).powi(2) - 0.5 * pi.ln()), 1e-6);
}
