//! Small Potts and count products against enumeration, and agreement sampling.

use contradiv_kernels::Key;
use ndarray::s;

use super::{oracle::Oracle, *};
use crate::{
    engine::{
        context::Context,
        exact::Exact,
        inference::{completer::Completer, rows::completer::RowCompleter},
        plan::{Plan, needs::Needs},
        sampler::agreement::Agreement,
    },
    model::settings::method::ModelTerm,
    support::dense::{row_slices, row_slices_mut},
    task::conformance::grid::Grid,
};

const SAMPLES: usize = 20_000;

#[test]
fn potts_count_and_mixed_products_match_enumeration() {
    let potts = [Support::Categorical(4), Support::Categorical(3), Support::Categorical(5)];
    let mixed = [Support::Count(12), Support::Categorical(3), Support::Binary];
    for supports in [potts, [Support::Count(9); 3], mixed] {
        let (product, reference) = product_of(&supports, &["bernoulli:3", "mixture:1x2"]);
        let (oracle, mut rows) = (Oracle::of(&product), reference_rows(&product, &reference, 6, 0));
        for (row, (_, slots)) in product.layout().columns().iter().enumerate() {
            rows.slice_mut(s![row..row + 2, slots.clone()]).fill(f32::NAN);
        }
        let (data, sum) = (Dataset::from_slots(product.layout(), &rows), Exact::whole(&product).unwrap());
        assert_close(&[sum.log_sum()], &[oracle.grid(None).log_sum], 1e-4);
        let gaps = RowCompleter::new(&product, &reference, 0).unwrap();
        let (marginals, _) = gaps.log_marginals(&data, &all_rows(&data), &mut Context::new()).unwrap();
        assert_close(
            &marginals,
            &row_slices(&rows).map(|row| oracle.grid(Some(row)).log_sum).collect::<Vec<_>>(),
            1e-4,
        );

        let plan = Plan::new(&product, Needs { model_term: ModelTerm::Exact, ..Needs::default() }).unwrap();
        let mut learner = plan.learner(&product, &reference, false, fresh_state(&product, &reference, 0));
        let found = change(&mut *learner, &even_batch(&data, &all_rows(&data), 0), UNIT_STEP, Key::new(0));
        assert_close(&found, &oracle.gradient(&rows), 1e-3);

        let mut backend = plan.backend(&product, &reference);
        backend.draw_chains(SAMPLES, Key::new(0));
        backend.sweep(100, Key::new(1));
        for samples in [sum.draw(&mut Random::for_rows(Key::new(0), 0, SAMPLES)), backend.chains()] {
            assert!(oracle.grid(None).misfit(&samples) < MOST_SIGMAS, "{supports:?}");
        }
    }
}

#[test]
fn agreement_draws_exact_samples_at_the_rate_z() {
    let supports = [Support::Categorical(2); 3];
    let (product, _) = product_of(&supports, &["bernoulli:1", "mixture:1x2", "hmm:1x2"]);
    let log_sum = |log_f: &dyn Fn(&Array2<f32>) -> Vec<f64>| Grid::new(product.layout(), None, log_f).unwrap().log_sum;
    let alone = product.banks().map(|(bank, derived)| {
        log_sum(&|rows| {
            let mut totals = vec![0.0; rows.nrows()];
            bank.expert.add_log_f(derived, rows.view(), 1.0, &mut totals);
            totals
        })
    });
    let grid = Grid::new(product.layout(), None, |rows| product.log_f(rows)).unwrap();
    let z = (grid.log_sum - alone.sum::<f64>() - product.base().over(product.layout()).log_normalizer(None)).exp();

    let (agreement, mut random, mut rows) =
        (Agreement::new(&product).unwrap(), Random::new(Key::new(0)), Array2::zeros((SAMPLES, 6)));
    let tries: Vec<_> = row_slices_mut(&mut rows)
        .map(|row| vec![z * agreement.draw(usize::MAX, &mut random, row).unwrap() as f64])
        .collect();
    assert_unbiased(&tries, &[1.0], 0.01);
    assert!(grid.misfit(&rows) < MOST_SIGMAS);
}
