//! Trees, pairs and synchrony, cells with some categories ruled out, and pseudo-likelihood, against enumeration.

use contradiv_kernels::Key;
use ndarray::{Axis, aview1};

use super::{backends::BackendKind, oracle::Oracle, *};
use crate::{
    engine::{
        backend::{Backend, Clampable, general::GeneralBackend, learner::UpdateOptions},
        exact::Exact,
        plan::{Plan, needs::Needs},
    },
    model::settings::{method::ModelTerm, sampler::Sampler},
    support::dense::row_slices,
};

const SAMPLES: usize = 20_000;
const SITES: [Support; 6] = [
    Support::Binary,
    Support::Categorical(4),
    Support::Binary,
    Support::Binary,
    Support::Categorical(3),
    Support::Binary,
];
const PRODUCTS: [&[&str]; 8] = [
    &["bernoulli:2"],
    &["tree"],
    &["tree", "bernoulli:2"],
    &["mixture:1x2", "tree"],
    &["pairwise"],
    &["synchrony"],
    &["tree", "synchrony"],
    &["pairwise", "bernoulli:2", "tree", "synchrony"],
];
/// A bit that is on and one that is off, a column without its first and last categories, and the rest free.
const GIVEN: [f32; 11] = [f32::NAN, 0.0, f32::NAN, f32::NAN, 0.0, 1.0, f32::NAN, f32::NAN, f32::NAN, f32::NAN, 0.0];

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

#[test]
fn sums_means_and_exact_samples_match_enumeration_with_any_cells_given() {
    for (specs, given) in PRODUCTS.into_iter().flat_map(|specs| [(specs, [f32::NAN; 11]), (specs, GIVEN)]) {
        let product = product_of(&SITES, specs).0;
        let (grid, sum) = (Oracle::of(&product).grid(Some(&given)), Exact::row(&product, &given).unwrap());
        assert_close(&[sum.log_sum()], &[grid.log_sum], 1e-4);
        let means = grid.points.mapv(f64::from).t().dot(&aview1(&grid.probabilities));
        assert_close(&widened(&sum.means(&product)), &means.to_vec(), 1e-4);
        assert!(grid.misfit(&sum.draw(&mut Random::for_rows(Key::new(0), 0, SAMPLES))) < MOST_SIGMAS, "{specs:?}");
    }
}

#[test]
fn every_sampler_keeps_to_the_categories_that_are_not_ruled_out() {
    let given = aview1(&GIVEN).insert_axis(Axis(0)).select(Axis(0), &[0; SAMPLES]);
    for specs in PRODUCTS {
        let (product, reference) = product_of(&SITES, specs);
        let grid = Oracle::of(&product).grid(Some(&GIVEN));
        let kinds = [BackendKind::General, BackendKind::Packed, BackendKind::Fixed];
        let metropolis: Box<dyn Clampable> =
            Box::new(GeneralBackend::new(product.clone(), &reference, Sampler::Metropolis));
        for (index, mut backend) in
            kinds.map(|kind| kind.factory().clampable(&product, &reference)).into_iter().chain([metropolis]).enumerate()
        {
            backend.clamp_chains(&given, &Vec::from_iter(0..SAMPLES as u64), Key::new(0));
            assert!(grid.misfit(&backend.chains()) > MOST_SIGMAS, "the reference is another distribution");
            backend.sweep(40, Key::new(1));
            assert!(grid.misfit(&backend.chains()) < MOST_SIGMAS, "{specs:?} by sampler {index}");
        }
    }
}

#[test]
fn one_step_draws_a_tree_exactly_even_where_its_columns_determine_each_other() {
    let (mut product, reference) = product_of(&[Support::Binary; 12], &["tree"]);
    let mut degrees = [0.0; 12];
    for run in product.direct().unwrap().forest().unwrap().0.runs() {
        (degrees[run.slot], degrees[run.partners.start]) = (degrees[run.slot] + 1.0, degrees[run.partners.start] + 1.0);
    }
    product.change(|_, all| {
        all.copy_from_slice(&[degrees.map(|degree| 0.1 - 11.0 * degree).to_vec(), vec![22.0; 11]].concat())
    });
    let grid = Oracle::of(&product).grid(None);
    assert!(grid.probabilities[0] > 0.2 && grid.probabilities[0] + grid.probabilities[4095] > 0.999);
    for kind in [BackendKind::General, BackendKind::Fixed] {
        let mut backend: Box<dyn Backend> = kind.backend(&product, &reference);
        backend.draw_chains(SAMPLES, Key::new(0));
        backend.sweep(1, Key::new(1));
        assert!(grid.misfit(&backend.chains()) < MOST_SIGMAS, "{kind:?}");
    }
}

fn gradient_by(model_term: ModelTerm, (product, reference): &(Product, Independent), rows: &Array2<f32>) -> Vec<f64> {
    let (data, plan) =
        (Dataset::from_slots(product.layout(), rows), Plan::new(product, Needs { model_term, ..Needs::default() }));
    let mut learner = plan.unwrap().learner(product, reference, false, fresh_state(product, reference, 0));
    change(&mut *learner, &even_batch(&data, &all_rows(&data), 0), UNIT_STEP, Key::new(0))
}

#[test]
fn the_exact_and_the_pseudo_gradient_match_finite_differences() {
    for specs in PRODUCTS {
        let model = product_of(&SITES, specs);
        let (oracle, mut rows) = (Oracle::of(&model.0), reference_rows(&model.0, &model.1, 70, 0));
        let expected = oracle.gradient_of(|oracle| oracle.mean_pseudo_likelihood(&rows));
        assert_close(&gradient_by(ModelTerm::Conditionals, &model, &rows), &expected, 1e-4);
        rows = rows.select(Axis(0), &[0, 1, 2, 3]);
        rows.row_mut(0).iter_mut().take(7).for_each(|slot| *slot = f32::NAN);
        assert_close(&gradient_by(ModelTerm::Exact, &model, &rows), &oracle.gradient(&rows), 1e-4);
    }
}

#[test]
fn the_pseudo_gradient_of_wide_rows_is_the_sum_of_each_cells_own() {
    let model @ (product, reference) =
        &product_of(&[POTTS.to_vec(), vec![Support::Binary; 60]].concat(), &["pairwise", "bernoulli:3"]);
    let (rows, mut sums) = (reference_rows(product, reference, 5, 0), vec![0.0; product.sums_len()]);
    for (row, (_, slots)) in
        row_slices(&rows).flat_map(|row| product.layout().columns().iter().map(move |column| (row, column)))
    {
        let mut others = row.to_vec();
        others[slots.clone()].fill(f32::NAN);
        product.add_sums(aview1(row).insert_axis(Axis(0)), &[0.2], &mut sums);
        Exact::row(product, &others).unwrap().add_sums(-0.2, &mut sums);
    }
    assert_close(&gradient_by(ModelTerm::Conditionals, model, &rows), &widened(product.pull_back(&mut sums)), 1e-3);
}

#[test]
fn a_centred_step_is_a_plain_step_in_centred_slots_and_the_group_lasso_pulls_each_pair_by_its_norm() {
    let (product, reference) = product_of(&[Support::Categorical(2), Support::Binary], &["pairwise"]);
    let (rows, means) = (reference_rows(&product, &reference, 20, 0), [0.25, 0.75, 0.4]);
    let step = |options: UpdateOptions| {
        let mut learner =
            BackendKind::Packed.learner(&product, &reference, options, fresh_state(&product, &reference, 0));
        let data = Dataset::from_slots(product.layout(), &rows);
        learner.backend().draw_chains(7, Key::new(5));
        change(&mut *learner, &even_batch(&data, &all_rows(&data), 7), UNIT_STEP, Key::new(0))
    };
    let [a, b, c, ac, bc] = step(UpdateOptions::default())[..] else { panic!("three biases and two couplings") };
    let [own_ac, own_bc] = [ac - 0.25 * c - 0.4 * a, bc - 0.75 * c - 0.4 * b];
    let expected = [a - 0.4 * own_ac, b - 0.4 * own_bc, c - 0.25 * own_ac - 0.75 * own_bc, own_ac, own_bc];
    assert_close(
        &step(UpdateOptions { slot_means: Some(means.to_vec()), ..UpdateOptions::default() }),
        &expected,
        1e-6,
    );

    let [first, second] = [3, 4].map(|index| f64::from(product.parameters()[index]));
    let pull = 0.1 / first.hypot(second);
    let expected = [a, b, c, ac - pull * first, bc - pull * second];
    assert_close(&step(UpdateOptions { group_lasso: 0.1, ..UpdateOptions::default() }), &expected, 1e-5);
}
