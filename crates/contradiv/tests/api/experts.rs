//! The conformance check: built-in families pass it, and faulty ones do not.

use contradiv::{
    Sampler, check_expert,
    expert::{Block, Expert, Field, Hidden, Layout, Random, Registry, Smooth, Support, Tail},
    ndarray::{ArrayView2, ArrayViewMut2, aview1},
};

use super::*;

const MIXED: [Support; 4] = [Support::Binary, Support::Categorical(3), Support::Real, Support::Binary];

#[test]
fn every_built_in_family_and_their_product_conform() {
    for specs in [&["bernoulli:3"][..], &["mixture:2x3"], &["bernoulli:2", "mixture:1x2"]] {
        let specs: Vec<_> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
        for supports in [&MIXED[..], &[Support::Binary; 5], &[Support::Real; 2], &[Support::Count(20), Support::Binary]]
        {
            check_expert(&Registry::default(), &specs, &Layout::new(supports.iter().copied())).unwrap();
        }
    }
}

fn assert_conform(products: &[&[&str]], supports: &[Support]) {
    for specs in products {
        let parsed: Vec<_> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
        let checked = check_expert(&Registry::default(), &parsed, &Layout::new(supports.iter().copied()));
        checked.unwrap_or_else(|fault| panic!("{specs:?}: {fault}"));
    }
}

#[test]
fn direct_families_conform_alone_and_times_hidden_units() {
    for family in ["tree", "pairwise", "synchrony"] {
        for supports in
            [&MIXED[..], &[Support::Binary; 5], &[Support::Binary, Support::Count(4), Support::Categorical(3)]]
        {
            assert_conform(&[&[family], &[family, "bernoulli:3"]], supports);
        }
    }
    assert_conform(
        &[&["tree", "pairwise", "synchrony", "mixture:1x2"], &["tree", "student-t:1"], &["unigauss:2", "pairwise"]],
        &MIXED,
    );
    assert_conform(&[&["tree", "hmm:2x2"], &["pairwise", "drelu:2"]], &[Support::Categorical(3); 4]);
}

#[test]
fn undercomplete_square_and_overcomplete_banks_conform() {
    let products: [&[&str]; 6] =
        [&["student-t:1"], &["student-t:2"], &["student-t:4"], &["logistic:1"], &["logistic:2"], &["logistic:3"]];
    assert_conform(&products, &[Support::Real; 2]);
}

#[test]
fn hidden_markov_models_conform_alone_and_with_other_families() {
    assert_conform(
        &[&["hmm:1x3"], &["hmm:9x2"], &["hmm:2x3", "bernoulli:2", "drelu:1"]],
        &[Support::Categorical(3); 4],
    );
    assert_refused(try_fit(&bits_table(20, 4, 0), &experts(&["hmm:2x2"])), &["hmm:2x2", "--format lines"]);
}

#[test]
fn agreement_trains_and_samples_a_small_product_and_gives_up_on_a_large_one() {
    let (table, options) = (bits_table(200, 3, 0), contradiv::SampleOptions::new().sampler(Sampler::Agreement));
    let model = fit(&table, &experts(&["bernoulli:2"]).sampler(Sampler::Agreement).epochs(100).rate(0.1));
    let (found, mut listener) = (evaluate(&model, &table), Listener::default());
    assert!(found.log_likelihood > found.independent_log_likelihood + 0.02, "{found:?}");
    assert_eq!(model.sample(50, &options, &mut Context::new().observer(&mut listener)).unwrap().height(), 50);
    assert!(listener.notes[0].contains("agreed 50 times"));

    let large = experts(&["bernoulli:8"]).epochs(1);
    assert_refused(
        fit(&bits_table(50, 30, 0), &large).sample(1, &options, &mut Context::new()),
        &["hopeless", "gibbs"],
    );
    assert_refused(try_fit(&bits_table(50, 30, 0), &large.sampler(Sampler::Agreement)), &["hopeless"]);
}

#[test]
fn gaussian_families_conform() {
    assert_conform(&[&["gaussian:1"], &["gaussian:2"], &["xca:1"], &["unigauss:3"]], &[Support::Real; 2]);
}

#[test]
fn double_rectified_units_conform_and_need_a_box_for_real_columns() {
    let discrete = [Support::Categorical(4), Support::Binary, Support::Categorical(3)];
    assert_conform(&[&["drelu:3"], &["drelu:2", "bernoulli:2"]], &discrete);
    assert_conform(&[&["drelu:2"]], &[Support::Count(3), Support::Binary]);
    assert_conform(&[&["drelu:2", "unigauss:2"]], &MIXED);
    assert_refused(try_fit(&csv(&mixed_csv(30, false, 0)), &experts(&["drelu:2"])), &["drelu:2", "no finite Z"]);
}

#[test]
fn the_sparsity_penalty_empties_weights_but_not_the_model() {
    // Half of the columns are noise.
    let rows = |seed| {
        let (mut rows, mut random) = (clustered_bits(400, 16, seed), SmallRng::seed_from_u64(seed));
        rows.slice_mut(contradiv::ndarray::s![.., 8..]).mapv_inplace(|_| random.random_bool(0.5).into());
        Table::from_array(rows.view())
    };
    // A binary unit varies less than a real one, so its weights earn less, and the same penalty would take them all.
    for (spec, penalty) in [("drelu:4", 0.2), ("bernoulli:4", 0.03)] {
        // The number of zeros varies by a fifth from seed to seed, so its mean is tested.
        let runs = |sparsity| {
            [0, 1, 2, 3, 4].map(|seed| fit_with_seed(&rows(0), &experts(&[spec]).epochs(400).sparsity(sparsity), seed))
        };
        let (plain, sparse) = (runs(0.0), runs(penalty));
        let zeros = |models: &[Model]| {
            let weights = models.iter().flat_map(|model| model.filters().unwrap().to_array().unwrap());
            weights.filter(|weight| weight.abs() < 1e-3).count() as f64 / models.len() as f64
        };
        assert!(zeros(&plain) < 5.0 && zeros(&sparse) > 10.0, "{spec}: {} and {}", zeros(&plain), zeros(&sparse));
        let fit = evaluate(&sparse[0], &rows(1));
        assert!(fit.log_likelihood > fit.independent_log_likelihood + 0.5, "{spec}: {fit:?}");
    }
}

#[test]
fn products_of_three_families_conform() {
    let products: [&[&str]; 3] = [
        &["student-t:3", "unigauss:2", "bernoulli:2"],
        &["gaussian:1", "mixture:1x2", "bernoulli:2"],
        &["logistic:2", "student-t:1", "mixture:1x2"],
    ];
    assert_conform(&products, &[Support::Real; 2]);
    assert_conform(&products, &MIXED);
    assert_conform(&[&["student-t:1"], &["unigauss:2"]], &MIXED);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    UntemperedDensity,
    UntemperedStep,
    HalvedGradient,
    UntemperedSlope,
    OutgrowsTheBase,
    NoHiddenStates,
}

/// `log f(v, beta) = beta w . v`, give or take a fault.
#[derive(Debug)]
struct Tilt(Layout, Fault);

impl Expert for Tilt {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::weights("weights", 1, &self.0)]
    }

    fn tail(&self) -> Tail {
        if self.1 == Fault::OutgrowsTheBase { Tail::Quadratic } else { Tail::Linear }
    }

    fn initialize(&self, _: &mut [f32], _: ArrayView2<'_, f32>, _: &mut Random) {}

    fn add_log_f(&self, weights: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let beta = if self.1 == Fault::UntemperedDensity { 1.0 } else { beta };
        totals
            .iter_mut()
            .zip(rows.rows())
            .for_each(|(total, row)| *total += f64::from(beta * row.dot(&aview1(weights))));
    }

    fn add_gradient(&self, _: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        let scale = if self.1 == Fault::HalvedGradient { 0.5 } else { 1.0 };
        gradient.iter_mut().zip(aview1(weights).dot(&rows)).for_each(|(total, slope)| *total += scale * slope);
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        (self.1 != Fault::NoHiddenStates).then_some(self)
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }
}

impl Smooth for Tilt {
    fn add_slopes(&self, weights: &[f32], _: ArrayView2<'_, f32>, beta: f32, mut slopes: ArrayViewMut2<'_, f32>) {
        let reals: Vec<f32> = self.0.real_slots().iter().map(|&slot| weights[slot]).collect();
        slopes.scaled_add(if self.1 == Fault::UntemperedSlope { 1.0 } else { beta }, &aview1(&reals));
    }
}

impl Hidden for Tilt {
    fn add_draw(&self, weights: &[f32], _: ArrayView2<'_, f32>, beta: f32, _: &mut [Random], field: &mut Field) {
        field
            .linear_mut()
            .scaled_add(if self.1 == Fault::UntemperedStep { beta * beta } else { beta }, &aview1(weights));
    }

    fn features(&self) -> usize {
        0
    }

    fn expect(&self, _: &[f32], _: ArrayView2<'_, f32>, _: ArrayViewMut2<'_, f32>) {}
}

fn registry(fault: Fault) -> Registry {
    Registry::default().with("tilt", move |_, layout| Ok(Tilt(layout.clone(), fault)))
}

#[test]
fn each_fault_is_caught_and_named() {
    let check = |fault| check_expert(&registry(fault), &["tilt:1".parse().unwrap()], &Layout::new(MIXED));
    check(Fault::None).unwrap();
    check(Fault::NoHiddenStates).unwrap();
    assert_refused(check(Fault::UntemperedDensity), &["at beta 0"]);
    assert_refused(check(Fault::UntemperedStep), &["gibbs step at beta 0.3"]);
    assert_refused(check(Fault::UntemperedSlope), &["slope in slot 4 at beta 0.3"]);
    assert_refused(check(Fault::HalvedGradient), &["gradient in experts.0.weights"]);
}

#[test]
fn a_product_with_no_finite_z_is_refused() {
    let options = experts(&["tilt:1"]).registry(registry(Fault::OutgrowsTheBase)).epochs(1);
    assert_refused(try_fit(&csv(&mixed_csv(30, false, 0)), &options), &["tilt:1", "no finite Z"]);
    fit(&bits_table(30, 4, 0), &options);
}

#[test]
fn a_family_without_hidden_states_trains_by_metropolis_and_loads_by_its_tag() {
    let (table, folder) = (bits_table(100, 6, 0), tempfile::tempdir().unwrap());
    let options = experts(&["tilt:1", "bernoulli:2"]).registry(registry(Fault::NoHiddenStates)).epochs(5);
    assert_refused(try_fit(&table, &options.clone().sampler(Sampler::Gibbs)), &["--sampler metropolis"]);
    let (model, path) = (fit(&table, &options), folder.path().join("model"));
    assert!(model.describe().history[0].options.contains("--sampler metropolis"));
    model.save(&path).unwrap();
    assert_refused(Model::load(&path), &["'tilt'"]);
    assert_eq!(
        evaluate(&Model::load_with(&path, &registry(Fault::NoHiddenStates)).unwrap(), &table),
        evaluate(&model, &table)
    );
}
