//! The packed backend on every kind of unit and column, against the general backend and against enumeration.

use contradiv_kernels::Key;
use ndarray::{Axis, aview1};

use super::{backends::BackendKind, *};
use crate::{
    engine::backend::{AnnealStep, learner::UpdateOptions, states::States},
    model::product::tempered::TemperedProduct,
    support::dense::row_slices_mut,
    task::conformance::grid::Grid,
};

const PACKED: [BackendKind; 2] = [BackendKind::Packed, BackendKind::Fixed];

/// Columns of every discrete kind, which straddle words.
fn discrete_columns() -> Vec<Support> {
    let kinds = [Support::Binary, Support::Count(6), Support::Categorical(3), Support::Binary, Support::Count(40)];
    [&[Support::Binary; 70][..], &kinds.repeat(9), &[Support::Categorical(70), Support::Binary]].concat()
}

fn real_columns() -> Vec<Support> {
    [&[Support::Categorical(66)][..], &[Support::Real; 70], &[Support::Binary, Support::Count(9), Support::Real]]
        .concat()
}

/// Banks that fill whole, partial and several strips, in an order that the backend changes. The weights are small, and need
/// no rounding.
fn models() -> Vec<(Product, Independent)> {
    let shapes: [(Vec<Support>, &[&str]); 11] = [
        (vec![Support::Binary; 130], &["bernoulli:70", "bernoulli:200"]),
        (vec![Support::Binary; 130], &["drelu:133"]),
        (vec![Support::Binary; 70], &["mixture:2x40"]),
        (discrete_columns(), &["mixture:1x5", "drelu:7", "bernoulli:66"]),
        (vec![Support::Count(30); 70], &["bernoulli:20"]),
        (vec![Support::Real; 130], &["bernoulli:70"]),
        (real_columns(), &["bernoulli:9", "bernoulli:64"]),
        (discrete_columns(), &["tree", "bernoulli:66"]),
        (discrete_columns(), &["synchrony", "drelu:7", "pairwise", "tree"]),
        (vec![Support::Binary; 130], &["pairwise"]),
        (real_columns(), &["bernoulli:9", "tree", "synchrony"]),
    ];
    let model = |(supports, specs): (Vec<Support>, &[&str])| {
        let (mut product, reference) = product_of(&supports, specs);
        product.change(|architecture, parameters| {
            for (_, range) in architecture.blocks().iter().filter(|(block, _)| block.role.is_penalized()) {
                parameters[range.clone()].iter_mut().for_each(|weight| *weight = (*weight * 24.0).round() / 512.0);
            }
        });
        (product, reference)
    };
    shapes.into_iter().map(model).collect()
}

/// With probabilities in a third of the binary cells, unless direct terms rule those out.
fn softened(product: &Product, mut rows: Array2<f32>) -> Array2<f32> {
    let mut random = Random::new(Key::new(7));
    for row in row_slices_mut(&mut rows) {
        for (_, slots) in product.layout().columns().iter().filter(|(support, _)| *support == Support::Binary) {
            if random.below(3) == 0 && product.direct().is_none() {
                row[slots.start] = random.uniform() as f32;
            }
        }
    }
    rows
}

fn widened<'a>(values: impl IntoIterator<Item = &'a f32>) -> Vec<f64> {
    values.into_iter().map(|&value| value.into()).collect()
}

#[test]
fn scores_features_and_annealing_weights_equal_the_general_ones() {
    for (product, reference) in models() {
        let plain = reference_rows(&product, &reference, 133, 1);
        for rows in [softened(&product, plain.clone()), plain] {
            let data = Dataset::from_slots(product.layout(), &rows);
            let mut scorer = BackendKind::Packed.factory().scorer(&product, &reference);
            scorer.set_chains(&data, &all_rows(&data), Key::new(0));
            assert_eq!(scorer.chains(), rows);
            assert_close(&scorer.log_f(), &product.log_f(&rows), 5e-4);
            assert_close(&widened(&scorer.features()), &widened(&product.features(&rows)), 1e-4);
            for (kind, [from, to]) in PACKED.into_iter().flat_map(|kind| [(kind, [0.7, 0.4]), (kind, [0.997, 1.0])]) {
                let [before, after] =
                    [from, to].map(|beta| TemperedProduct::new(&product, &reference, beta).log_f(&rows));
                let expected: Vec<f64> = after.iter().zip(before).map(|(after, before)| after - before).collect();
                let (mut backend, mut log_weights) = (kind.backend(&product, &reference), vec![0.0; rows.nrows()]);
                backend.set_states(&States::from_rows(&rows));
                assert_close(&backend.log_f_change(from, to), &expected, 1e-3);
                backend.anneal(&[AnnealStep { from, to, key: Key::new(0) }], &mut log_weights);
                assert_close(&log_weights, &expected, 1e-3);
            }
        }
    }
}

/// Two chunks of rows and chains, with uneven weights. The number of chains is prime, so that no pair's count among them ties
/// with the rows' and leaves a gradient of pure rounding.
fn updated(
    kind: BackendKind,
    (product, reference): &(Product, Independent),
    rows: &Array2<f32>,
    options: &UpdateOptions,
    steps: &[Step],
    key: Key,
) -> Box<dyn Learner> {
    let moments = [Rule::Sgd, Rule::Momentum].iter().position(|rule| *rule == steps[0].rule).unwrap_or(2);
    let mut learner = kind.learner(product, reference, options.clone(), fresh_state(product, reference, moments));
    let (data, chains) = (Dataset::from_slots(product.layout(), rows), reference_rows(product, reference, 173, 2));
    let picked = all_rows(&data);
    let mut batch = even_batch(&data, &picked, chains.nrows());
    batch.row_weights[0] += 0.005;
    batch.row_weights[1] -= 0.005;
    for &step in steps {
        learner.backend().set_states(&States::from_rows(&chains));
        learner.learn(&batch, step, key);
    }
    learner
}

#[test]
fn updates_equal_the_general_ones_with_every_rule_and_penalty_on_hard_and_soft_rows() {
    for model @ (product, reference) in &models() {
        let plain = reference_rows(product, reference, 100, 1);
        let centered = UpdateOptions {
            slot_means: Some(reference.over(product.layout()).means()),
            sparsity: 0.5,
            group_lasso: 0.0,
        };
        let rules: [fn(u64) -> Rule; 3] = [|_| Rule::Sgd, |_| Rule::Momentum, |updates| Rule::Adam { updates }];
        let cases = [(plain.clone(), UpdateOptions::default(), 0.0), (softened(product, plain), centered, 0.01)];
        for ((rows, options, penalty), rule) in cases.iter().flat_map(|case| rules.map(|rule| (case, rule))) {
            let steps = [0, 1, 2].map(|update| Step { rule: rule(update), rate: 0.002, l1: *penalty, l2: *penalty });
            let [general, packed] = [BackendKind::General, BackendKind::Packed]
                .map(|kind| updated(kind, model, rows, options, &steps, Key::new(0)));
            // Adam magnifies the rounding of a gradient that is nearly zero.
            let tolerance = if matches!(rule(0), Rule::Adam { .. }) { 1e-3 } else { 1e-5 };
            assert_close(&widened(packed.product().parameters()), &widened(general.product().parameters()), tolerance);
            assert_close(&widened(&packed.state().moments), &widened(&general.state().moments), 1e-3);
            assert_close(&widened(&packed.state().unit_means), &widened(&general.state().unit_means), 1e-4);
        }
    }
}

#[test]
fn the_fixed_point_gradient_is_near_the_general_one_and_nearer_on_average() {
    const ROUNDINGS: usize = 64;
    for model @ (product, reference) in &models() {
        let rows = softened(product, reference_rows(product, reference, 100, 1));
        let options = UpdateOptions {
            slot_means: Some(reference.over(product.layout()).means()),
            sparsity: 0.0,
            group_lasso: 0.0,
        };
        let after = |kind, seed| {
            aview1(updated(kind, model, &rows, &options, &[UNIT_STEP], Key::new(seed)).product().parameters())
                .mapv(f64::from)
        };
        let expected = after(BackendKind::General, 0);
        let errors: Vec<_> = (0..ROUNDINGS as u64).map(|seed| after(BackendKind::Fixed, seed) - &expected).collect();
        let size = |values: ndarray::Array1<f64>| values.pow2().mean().unwrap().sqrt();
        let [first, change] = [errors[0].clone(), &expected - aview1(product.parameters()).mapv(f64::from)].map(size);
        let mean = size(errors.iter().fold(0.0 * &expected, |sum, error| sum + error) / ROUNDINGS as f64);
        // Unbiased errors average to an eighth.
        assert!(
            first < 0.02 * change && mean < 0.25 * first + 1e-5,
            "{:?}: {first}, {mean}, {change}",
            product.specs()
        );
    }
}

/// A row with a gap in a few columns of each kind.
fn gappy_row(product: &Product, rows: &Array2<f32>) -> Vec<f32> {
    let (mut row, mut states) = (rows.row(0).to_vec(), 1);
    let columns = product.layout().columns();
    for column in [1, 65, 73, 72, 71, 0].map(|column| column % columns.len()) {
        let (support, slots) = &columns[column];
        let more = states * support.states().unwrap_or(200);
        if more <= 2000 {
            row[slots.clone()].fill(f32::NAN);
            states = more;
        }
    }
    row
}

#[test]
fn clamped_chains_pass_the_chi_square_test_that_another_temperature_fails() {
    const CHAINS: usize = 20_000;
    for ((product, reference), is_soft) in models().into_iter().zip([true, false].into_iter().cycle()) {
        let rows = reference_rows(&product, &reference, 1, 1);
        let row = gappy_row(&product, &if is_soft { softened(&product, rows) } else { rows });
        let given = aview1(&row).insert_axis(Axis(0)).select(Axis(0), &[0; CHAINS]);
        for (kind, beta) in [(BackendKind::Packed, 1.0), (BackendKind::Fixed, 1.0), (BackendKind::Fixed, 0.3)] {
            let grid = |beta| {
                let tempered = TemperedProduct::new(&product, &reference, beta);
                Grid::new(product.layout(), Some(&row), |rows| tempered.log_f(rows)).unwrap()
            };
            let mut backend = kind.factory().clampable(&product, &reference);
            backend.clamp_chains(&given, &Vec::from_iter(0..CHAINS as u64), Key::new(0));
            let ladder = (1..=20).map(|rung| beta * rung as f32 / 20.0);
            ladder.zip(0..).for_each(|(beta, rung)| backend.sweep_at(beta, 1, Key::new(2).at(rung)));
            backend.sweep_at(beta, 20, Key::new(1));
            let [right, wrong] = [beta, 0.7 * beta - 0.1].map(|beta| grid(beta).misfit(&backend.chains()));
            assert!(
                right < MOST_SIGMAS && wrong > MOST_SIGMAS,
                "{:?}, {kind:?} at {beta}: {right}, {wrong}",
                product.specs()
            );
        }
    }
}

#[test]
fn training_completes_each_gappy_row_from_its_conditional_and_leaves_the_others() {
    const PAIRS: usize = 10_000;
    let (product, reference) = product_of(&discrete_columns()[68..76], &["bernoulli:3", "drelu:1"]);
    let mut rows = reference_rows(&product, &reference, 2, 1);
    for (_, slots) in [0, 2, 4].map(|column| &product.layout().columns()[column]) {
        rows.slice_mut(ndarray::s![0, slots.clone()]).fill(f32::NAN);
    }
    let grid = Grid::new(product.layout(), rows.row(0).as_slice(), |rows| product.log_f(rows)).unwrap();
    let data = Dataset::from_slots(product.layout(), &rows);
    for kind in PACKED {
        let mut backend = kind.backend(&product, &reference);
        backend.set_chains(&data, &[0, 1].repeat(PAIRS), Key::new(0));
        let [gappy, whole] =
            [0, 1].map(|first| backend.chains().select(Axis(0), &Vec::from_iter((first..2 * PAIRS).step_by(2))));
        assert!(grid.misfit(&gappy) < MOST_SIGMAS, "{kind:?}");
        assert_eq!(whole, rows.select(Axis(0), &[1; PAIRS]));
    }
}

#[test]
fn hidden_states_that_an_update_drew_keep_exact_samples_exact() {
    const CHAINS: usize = 30_000;
    let supports = [Support::Binary, Support::Categorical(3), Support::Count(3), Support::Binary];
    let (product, reference) = product_of(&supports, &["mixture:2x3", "drelu:2", "bernoulli:3"]);
    let grid = Grid::new(product.layout(), None, |rows| product.log_f(rows)).unwrap();
    let data = Dataset::from_slots(product.layout(), &grid.draw(37, &mut Random::new(Key::new(0))));
    for kind in PACKED {
        let chains = grid.draw(CHAINS, &mut Random::new(Key::new(1)));
        let state = LearnerState { chains, ..fresh_state(&product, &reference, 0) };
        let mut learner = kind.learner(&product, &reference, UpdateOptions::default(), state);
        learner.learn(&even_batch(&data, &all_rows(&data), CHAINS), Step { rate: 0.0, ..UNIT_STEP }, Key::new(2));
        let mut resumed = kind.learner(&product, &reference, UpdateOptions::default(), learner.state());
        let [own, again] = [&mut learner, &mut resumed].map(|learner| {
            learner.backend().sweep(1, Key::new(3));
            learner.backend().chains()
        });
        assert!(grid.misfit(&own) < MOST_SIGMAS && own == again, "{kind:?}");
    }
}

#[test]
fn updates_and_annealing_give_the_same_bytes_on_any_number_of_threads() {
    for (product, reference) in &models() {
        let mut rows = softened(product, reference_rows(product, reference, 90, 1));
        for (row, (_, slots)) in product.layout().columns().iter().step_by(3).enumerate() {
            rows.slice_mut(ndarray::s![2 * row % 90, slots.clone()]).fill(f32::NAN);
        }
        let data = Dataset::from_slots(product.layout(), &rows);
        let options = UpdateOptions {
            slot_means: Some(reference.over(product.layout()).means()),
            sparsity: 0.1,
            group_lasso: 0.0,
        };
        let run = |kind: BackendKind| {
            let mut learner = kind.learner(product, reference, options.clone(), fresh_state(product, reference, 2));
            learner.backend().draw_chains(41, Key::new(0));
            for updates in 0..4 {
                learner.backend().sweep(1 + updates as usize / 3, Key::new(1).at(updates));
                let step = Step { rule: Rule::Adam { updates }, rate: 0.002, l1: 0.0, l2: 0.01 };
                learner.learn(&even_batch(&data, &all_rows(&data), 41), step, Key::new(2).at(updates));
            }
            let (state, mut log_weights) = (learner.state(), vec![0.0; 41]);
            learner.backend().anneal(&[AnnealStep { from: 1.0, to: 0.5, key: Key::new(3) }], &mut log_weights);
            (learner.product().parameters().to_vec(), state, log_weights, learner.backend().chains())
        };
        for kind in PACKED {
            let on =
                |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| run(kind));
            let alone = on(1);
            assert!([2, 3, 7].into_iter().all(|threads| on(threads) == alone), "{:?}, {kind:?}", product.specs());
        }
    }
}
