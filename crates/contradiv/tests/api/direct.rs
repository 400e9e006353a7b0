//! The families `tree`, `pairwise` and `synchrony`, and pseudo-likelihood.

use contradiv::{Binarize, ColumnOptions, LogZMethod, Method, ReportOptions, SampleOptions};

use super::*;

/// The order in which each column copies the one before, with a tenth of the copies flipped.
const CHAIN: [usize; 8] = [3, 6, 0, 7, 1, 4, 2, 5];
/// The log odds ratio of two neighbours in the chain.
const LINK: f64 = 4.394;

fn chained_bits(rows: usize, seed: u64) -> Array2<u8> {
    let (mut random, mut bits) = (SmallRng::seed_from_u64(seed), Array2::zeros((rows, CHAIN.len())));
    for mut row in bits.rows_mut() {
        let mut last = random.random_bool(0.5);
        for column in CHAIN {
            last ^= random.random_bool(0.1);
            row[column] = last.into();
        }
    }
    bits
}

fn chained(rows: usize, seed: u64) -> Table {
    Table::from_array(chained_bits(rows, seed).view())
}

/// Each pair's coupling, and whether it is a link of the chain.
fn couplings_of(model: &Model, table: &Table) -> Vec<(f64, bool)> {
    let pairs = model.couplings(table, &mut Context::new()).unwrap().to_array().unwrap();
    let place = |number: f64| CHAIN.iter().position(|&column| column + 1 == number as usize).unwrap();
    pairs.rows().into_iter().map(|pair| (pair[2], place(pair[0]).abs_diff(place(pair[1])) == 1)).collect()
}

#[test]
fn every_way_of_fitting_pairs_finds_a_planted_chain() {
    let table = chained(8000, 0);
    let fits = [
        experts(&["tree"]),
        experts(&["pairwise"]).method(Method::Pseudo).epochs(20).rate(0.05),
        experts(&["pairwise"]).method(Method::Pcd).epochs(40).rate(0.05),
        experts(&["pairwise"]).method(Method::Exact).epochs(100).rate(0.1),
        experts(&["pairwise", "bernoulli:2"]).method(Method::Pseudo).epochs(20).rate(0.05),
    ];
    for options in fits {
        // The rarest cell of a pair's table, given the rest, has some 20 rows.
        for (coupling, is_link) in couplings_of(&fit(&table, &options), &table) {
            assert!((coupling - if is_link { LINK } else { 0.0 }).abs() < 0.6, "{options:?}: {coupling}");
        }
    }
}

#[test]
fn a_tree_alone_is_fitted_and_summed_exactly_however_wide_and_gappy() {
    let wide = |seed: u64| {
        let chains = Vec::from_iter((0..30).map(|chain| chained_bits(2000, 100 * seed + chain)));
        contradiv::ndarray::concatenate(
            contradiv::ndarray::Axis(1),
            &Vec::from_iter(chains.iter().map(|own| own.view())),
        )
        .unwrap()
    };
    let mut gappy = wide(0).mapv(f32::from);
    gappy.iter_mut().step_by(7).for_each(|cell| *cell = f32::NAN);
    let gappy = Table::from_array(gappy.view());
    let model = fit(&gappy, &experts(&["tree"]));
    let [fresh, own] = [Table::from_array(wide(1).view()), gappy].map(|table| evaluate(&model, &table));
    let entropy = 30.0 * (2f64.ln() - 7.0 * (0.1 * 0.1f64.ln() + 0.9 * 0.9f64.ln()));
    assert!((fresh.log_likelihood + entropy).abs() < 4.5 * fresh.log_likelihood_error, "{fresh:?}");
    assert_eq!(
        (fresh.log_z_method, own.estimated_rows, model.describe().history[0].updates),
        (LogZMethod::Exact, 0, 0)
    );
}

#[test]
fn weights_count_as_copies_in_a_trees_edges_and_its_fit() {
    let (rows, others) = (chained_bits(400, 0), clustered_bits(400, 8, 0));
    let both = contradiv::ndarray::concatenate![contradiv::ndarray::Axis(0), rows, others];
    let weighted = Table::from_array(both.view())
        .with_weights((0..800).map(|row| if row < 400 { 1.0 } else { 1e-6 }).collect::<Vec<_>>());
    let found = couplings_of(&fit(&weighted.unwrap(), &experts(&["tree"])), &chained(50, 1));
    assert!(found.iter().all(|&(coupling, is_link)| (coupling > 3.0) == is_link), "{found:?}");
}

#[test]
fn scores_annealing_and_samples_agree_for_each_family_times_hidden_units() {
    let table = bits_table(300, 7, 0);
    for specs in
        [["tree", "bernoulli:3"], ["pairwise", "bernoulli:3"], ["synchrony", "bernoulli:3"], ["pairwise", "synchrony"]]
    {
        let model = reloaded(&fit(&table, &experts(&specs).epochs(60).rate(0.03)));
        let annealed =
            model.evaluate(&table, &LogZOptions::new().method(LogZMethod::Ais), &mut Context::new()).unwrap();
        let exact = evaluate(&model, &table);
        assert!(exact.log_likelihood > exact.independent_log_likelihood + 0.4, "{specs:?}: {exact:?}");
        assert!((annealed.log_z - exact.log_z).abs() < 0.05 && annealed.reliable, "{specs:?}: {annealed:?}");
        for options in [SampleOptions::new(), SampleOptions::new().steps(200)] {
            assert_samples_follow_scores(&model, &model.sample(10_000, &options, &mut Context::new()).unwrap());
        }
        assert_eq!(format_of(&model), 2);
    }
    assert_eq!(format_of(&fit(&table, &experts(&["bernoulli:3"]).epochs(1))), 1);
}

#[test]
fn synchrony_learns_which_numbers_of_active_columns_occur() {
    let rows = all_bit_rows(8);
    let even = Vec::from_iter((0..256usize).filter(|row| [2, 4].contains(&row.count_ones())));
    let table = Table::from_array(rows.view()).select_rows(&even);
    let model = fit(&table, &experts(&["synchrony"]).method(Method::Exact).epochs(1000).rate(0.1));
    assert!((evaluate(&model, &table).log_likelihood + (even.len() as f64).ln()).abs() < 0.02);
}

#[test]
fn each_penalty_shrinks_the_couplings_in_its_own_way() {
    let table = chained(2000, 0);
    let couplings = |options: TrainOptions| {
        let model = fit(
            &table,
            &options.experts("pairwise".parse().unwrap()).method(Method::Pseudo).batch(2000).epochs(500).rate(0.1),
        );
        array_named(&model, "experts.0.couplings")
    };
    let count =
        |couplings: &[f64], is: fn(f64) -> bool| couplings.iter().filter(|&&coupling| is(coupling.abs())).count();
    let new = TrainOptions::new;
    let [plain, l1, l2, group] = [new(), new().l1(0.02), new().l2(0.02), new().group_lasso(0.02)].map(couplings);
    assert_eq!([&plain, &l2].map(|own| count(own, |size| size == 0.0)), [0, 0]);
    assert_eq!([&plain, &l2].map(|own| count(own, |size| size > 3.0)), [7, 0]);
    assert!(count(&l1, |size| size == 0.0) >= 7 && count(&l1, |size| size > 2.0) == 7, "{l1:?}");
    // Two bits have one coupling, whose norm is its size.
    assert!(l1.iter().zip(&group).all(|(l1, group)| (l1 - group).abs() < 0.1), "{l1:?} {group:?}");
}

#[test]
fn every_method_resumes_exactly_on_any_number_of_threads_with_gaps() {
    let mut rows = clustered_bits(130, 70, 0).mapv(f32::from);
    rows.iter_mut().step_by(23).for_each(|cell| *cell = f32::NAN);
    let table = Table::from_array(rows.view());
    for method in [Method::Cd, Method::Pcd, Method::Pt, Method::Ptt, Method::Pseudo] {
        for specs in [&["tree", "bernoulli:70"][..], &["pairwise", "synchrony"]] {
            let options = experts(specs).method(method).epochs(5).batch(40);
            assert!(
                bytes_of(&fit_in_two_parts(&table, &options, 9)) == bytes_of(&fit(&table, &options)),
                "{method} {specs:?}"
            );
        }
    }
}

#[test]
fn a_product_for_each_class_tells_rows_apart_by_their_pairs_alone() {
    let labelled = |seed: u64| {
        let mut rows = chained_bits(600, seed);
        rows.rows_mut().into_iter().step_by(2).for_each(|mut row| row[CHAIN[3]] ^= 1);
        let line = |(index, row): (usize, contradiv::ndarray::ArrayView1<'_, u8>)| {
            format!("{},{}\n", row.map(u8::to_string).to_vec().join(","), ["odd", "even"][index % 2])
        };
        csv(&format!("a,b,c,d,e,f,g,h,kind\n{}", rows.rows().into_iter().enumerate().map(line).collect::<String>()))
    };
    let model =
        fit(&labelled(0), &experts(&["pairwise"]).epochs(100).rate(0.05).columns(ColumnOptions::new().label("kind")));
    // The flipped column's two neighbours disagree in 18% of the rows, and mislead in 1%.
    assert!(model.predict(&labelled(1), &mut Context::new()).unwrap().error_rate.unwrap() < 0.15);
}

#[test]
fn a_report_shows_the_strongest_pairs_by_name() {
    let table = chained(500, 0).with_names(["a", "b", "c", "d", "e", "f", "g", "<h>"]).unwrap();
    let model = fit(&table, &experts(&["tree", "synchrony"]).epochs(5));
    let page = model.report(&table, &ReportOptions::new().samples(200), &mut Context::new()).unwrap().to_html();
    assert!(["d, g", "g, d"].iter().any(|pair| page.contains(pair)) && page.contains("8 on") && !page.contains("<h>"));
}

#[test]
fn what_they_cannot_do_is_refused_with_a_cure() {
    let (bits, mixed) = (chained(50, 0), csv(&mixed_csv(50, false, 0)));
    let reals =
        Table::from_array(Array2::from_shape_fn((50, 3), |(row, column)| (row * 7 % 11 + column) as f64 / 3.3).view());
    let soft = ColumnOptions::new().binarize(Binarize::Soft);
    assert_refused(try_fit(&bits, &experts(&["tree:3"])), &["tree:3", "write tree"]);
    assert_refused(try_fit(&bits, &experts(&["pairwise", "pairwise"])), &["pairwise", "once"]);
    assert_refused(try_fit(&reals, &experts(&["pairwise"])), &["binary and categorical", "bernoulli"]);
    assert_refused(try_fit(&reals, &experts(&["synchrony"])), &["binary columns", "bernoulli"]);
    assert_refused(try_fit(&reals, &experts(&["tree"]).columns(soft)), &["soft cells", "--binarize sample"]);
    assert_refused(
        try_fit(&mixed, &experts(&["pairwise"]).method(Method::Pseudo)),
        &["--method pseudo", "--method pcd"],
    );
    assert_refused(try_fit(&bits, &experts(&["pairwise"]).method(Method::Pseudo).chains(5)), &["runs no chains"]);
    assert_refused(
        try_fit(&bits, &experts(&["bernoulli:2"]).group_lasso(0.1)),
        &["--group-lasso", "--experts pairwise"],
    );
    assert_refused(try_fit(&bits, &experts(&["pairwise"]).sparsity(0.1)), &["--sparsity"]);
    assert_refused("bernoulli".parse::<contradiv::ExpertSpec>(), &["KIND:COUNT"]);
}

#[test]
fn stuck_chains_are_reported_and_resume_exactly_and_a_tree_frees_them() {
    let copies = Array2::from_shape_fn((400, 60), |(row, column)| (row >> (column / 20)) as u8 & 1);
    let table = Table::from_array(copies.view());
    let options = |specs: &[&str]| experts(specs).method(Method::Pcd).epochs(200).rate(0.01);
    let heard = |specs: &[&str]| {
        let mut listener = Listener::default();
        let trained = contradiv::train(&table, &options(specs), &mut Context::new().observer(&mut listener));
        (trained.unwrap().model, listener.warnings.concat())
    };
    let [(stuck, warning), (freed, silence)] = [&["bernoulli:8"][..], &["tree", "bernoulli:8"]].map(heard);
    assert!(warning.contains("were stuck") && warning.contains("--experts tree") && silence.is_empty(), "{warning}");
    assert!(bytes_of(&fit_in_two_parts(&table, &options(&["bernoulli:8"]), 603)) == bytes_of(&stuck));
    assert!(evaluate(&freed, &table).log_likelihood > -3.0 * 2f64.ln() - 0.2);
}
