//! Training: that it learns, repeats, resumes and fails well.

use std::time::Duration;

use contradiv::{ColumnOptions, ErrorKind, Method, Optimizer, Sampler, Schedule, Steps, Stop};

use super::*;

/// Runs that between them reach both backends, every method and every optimiser.
fn varied_runs() -> Vec<(Table, TrainOptions)> {
    let (bits, mixed) = (bits_table(130, 70, 0), csv(&mixed_csv(130, true, 0)));
    let (rbm, product) =
        (experts(&["bernoulli:70"]).batch(13).epochs(10), experts(&["bernoulli:3", "mixture:1x3"]).epochs(50));
    vec![
        (bits.clone(), rbm.clone().optimizer(Optimizer::Adam).chains(150).l1(1e-4)),
        (
            bits,
            rbm.method(Method::Cd).steps(Steps::rising(1, 3)).optimizer(Optimizer::Momentum).schedule(Schedule::Cosine),
        ),
        (mixed.clone(), product.clone().steps(Steps::fixed(1))),
        (mixed.clone(), product.clone().method(Method::Cd).sampler(Sampler::Metropolis).optimizer(Optimizer::Sgd)),
        (mixed, product.method(Method::Exact).batch(100)),
    ]
}

#[test]
fn one_seed_gives_the_same_file_with_any_number_of_threads() {
    for (table, options) in varied_runs() {
        let run = |seed, threads| {
            bytes_of(
                &contradiv::train(&table, &options, &mut Context::new().seed(seed).threads(threads)).unwrap().model,
            )
        };
        let alone = run(7, 1);
        assert!([2, 3, 8].into_iter().all(|threads| run(7, threads) == alone), "{options:?}");
        assert!(run(8, 1) != alone);
    }
}

#[test]
fn fifty_updates_and_fifty_more_equal_a_hundred() {
    for (table, options) in varied_runs() {
        let folder = tempfile::tempdir().unwrap();
        let kept = options.clone().checkpoint(folder.path().join("checkpoint")).resume(true);
        for (stop_at, threads) in [(0, 1), (50, 2), (53, 3)] {
            let mut listener = Listener { stop_at: Some(stop_at), ..Listener::default() };
            let stopped =
                contradiv::train(&table, &kept, &mut Context::new().threads(threads).observer(&mut listener)).unwrap();
            assert_eq!(
                (stopped.stop, stopped.model.describe().history[0].updates as u64),
                (Stop::Interrupted, stop_at)
            );
        }
        let mut listener = Listener::default();
        let resumed = contradiv::train(&table, &kept, &mut Context::new().observer(&mut listener)).unwrap();
        assert!(listener.notes.contains(&"resuming from update 53 of 100".into()), "{:?}", listener.notes);
        assert!(bytes_of(&resumed.model) == bytes_of(&fit(&table, &options)), "{options:?}");
    }
}

#[test]
fn resuming_refuses_other_data_and_fixed_settings_but_records_a_new_rate() {
    let (folder, table) = (tempfile::tempdir().unwrap(), bits_table(100, 8, 0));
    let kept = TrainOptions::new().checkpoint(folder.path().join("checkpoint")).resume(true);
    let mut listener = Listener { stop_at: Some(5), ..Listener::default() };
    contradiv::train(&table, &kept.clone().epochs(10).rate(0.01), &mut Context::new().observer(&mut listener)).unwrap();
    assert_refused(try_fit(&bits_table(100, 8, 1), &kept), &["not the rows", "--resume"]);
    assert_refused(try_fit(&table, &kept.clone().batch(7)), &["--batch differs"]);
    assert_refused(try_fit(&table, &kept.clone().epochs(2)), &["update 5", "--epochs"]);
    let history = fit(&table, &kept.rate(0.002)).describe().history;
    assert_eq!(history.iter().map(|stage| stage.updates).collect::<Vec<_>>(), [5, 10]);
    assert!(history[0].options.contains("--rate 0.01 ") && history[1].options.contains("--rate 0.002 "));
}

#[test]
fn a_time_limit_gives_a_model_and_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let options = TrainOptions::new()
        .epochs(usize::MAX)
        .time_limit(Duration::from_millis(20))
        .checkpoint(folder.path().join("kept"));
    let trained = contradiv::train(bits_table(100, 8, 0), &options, &mut Context::new()).unwrap();
    assert_eq!(trained.stop, Stop::TimeLimit);
    assert_eq!(Model::load(folder.path().join("kept")).unwrap().arrays(), trained.model.arrays());
}

#[test]
fn every_method_and_optimizer_comes_near_the_true_likelihood() {
    let (table, fresh) = (bits_table(1000, 12, 0), bits_table(4000, 12, 1));
    // An upper bound on the entropy, from which overlapping clusters take very little.
    let truth = -(4f64.ln() - 12.0 * (0.1 * 0.1f64.ln() + 0.9 * 0.9f64.ln()));
    let rbm = experts(&["bernoulli:8"]).epochs(200);
    for options in [
        rbm.clone(),
        rbm.clone().method(Method::Cd).steps(Steps::rising(1, 10)),
        rbm.clone().method(Method::Exact),
        rbm.clone().optimizer(Optimizer::Sgd).rate(0.3).centering(false),
        rbm.optimizer(Optimizer::Momentum).rate(0.03),
        experts(&["mixture:1x6"]).epochs(200).method(Method::Exact),
        experts(&["mixture:2x3"]).epochs(100).sampler(Sampler::Metropolis).steps(Steps::fixed(1)),
    ] {
        let found = evaluate(&fit(&table, &options), &fresh);
        assert!((found.log_likelihood - truth).abs() < 0.3, "{} against {truth}: {options:?}", found.log_likelihood);
        assert!(found.independent_log_likelihood < truth - 2.0);
    }
}

#[test]
fn a_mixed_table_with_gaps_trains_with_no_options() {
    let found = evaluate(&fit(&csv(&mixed_csv(300, true, 0)), &TrainOptions::new()), &csv(&mixed_csv(300, false, 1)));
    assert!(found.reliable && found.log_likelihood > found.independent_log_likelihood + 1.5, "{found:?}");
}

#[test]
fn with_no_experts_the_model_is_the_independent_one() {
    let table = csv(&mixed_csv(300, true, 0));
    let found = evaluate(&fit(&table, &experts(&["bernoulli:0"]).epochs(0)), &table);
    assert!((found.log_likelihood - found.independent_log_likelihood).abs() < 1e-5, "{found:?}");
    let trained = evaluate(&fit(&table, &experts(&["bernoulli:0"]).method(Method::Exact).epochs(50)), &table);
    assert!((trained.log_likelihood - found.log_likelihood).abs() < 1e-2, "{trained:?}");
}

#[test]
fn rows_of_weight_zero_are_as_if_absent() {
    let options = experts(&["bernoulli:2"]).batch(2).epochs(20).columns(ColumnOptions::new().weights("w"));
    let absent = fit(&csv("a,b,w\n1,0.5,1\n0,1.5,1\n"), &options);
    assert!(bytes_of(&fit(&csv("a,b,w\n7,99.5,0\n1,-3.5,0\n1,0.5,1\n0,1.5,1\n"), &options)) == bytes_of(&absent));
    assert_refused(try_fit(&csv("a,b,w\n1,0.5,0\n0,1.5,0\n"), &options), &["rows.csv", "every weight", "'w'"]);
    assert_refused(try_fit(&csv("a,b,w\n1,0.5,1\n0,1.5,-2\n"), &options), &["line 3", "not a weight"]);
}

#[test]
fn weights_set_the_shares_even_in_batches_of_one_row() {
    let table = csv(&format!("a,b,w\n{}", "1,1,9\n0,0,1\n".repeat(50)));
    for (method, batch) in [(Method::Pcd, 1), (Method::Cd, 1), (Method::Pcd, 30), (Method::Exact, 100)] {
        let options = experts(&["bernoulli:0"]).method(method).batch(batch).epochs(200).optimizer(Optimizer::Sgd);
        let model = fit(&table, &options.columns(ColumnOptions::new().weights("w")));
        let share = evaluate(&model, &csv("a,b\n1,NA\n")).log_likelihood.exp();
        assert!((share - 0.9).abs() < 0.02, "{method} in batches of {batch}: {share}");
    }
}

#[test]
fn penalties_shrink_the_weights_and_l1_zeroes_them() {
    let weights = |options: TrainOptions| fit(&bits_table(400, 12, 0), &options.epochs(100)).arrays().remove(1).1;
    let rbm = experts(&["bernoulli:8"]);
    let (free, ridge, lasso) = (weights(rbm.clone()), weights(rbm.clone().l2(0.1)), weights(rbm.l1(0.1)));
    assert!(ridge.pow2().sum() < 0.5 * free.pow2().sum());
    assert!(lasso.iter().any(|&weight| weight == 0.0) && !free.iter().any(|&weight| weight == 0.0));
}

#[test]
fn a_ruinous_rate_fails_and_leaves_the_last_good_checkpoint() {
    for (table, rate, cause) in
        [(bits_table(200, 20, 0), 1e3, "below the independent"), (csv(&mixed_csv(200, false, 0)), 1e38, "overflowed")]
    {
        let folder = tempfile::tempdir().unwrap();
        let options =
            experts(&["bernoulli:8"]).epochs(40).optimizer(Optimizer::Sgd).checkpoint(folder.path().join("kept"));
        let failure =
            try_fit(&table, &options.clone().rate(rate).schedule(Schedule::Constant).checkpoint_every(Duration::ZERO));
        assert_eq!(failure.as_ref().unwrap_err().kind(), ErrorKind::Diverged);
        assert_refused(failure, &[cause, "--rate", "last good checkpoint"]);
        let rescued = evaluate(&fit(&table, &options.resume(true).rate(0.05)), &table);
        assert!(rescued.log_likelihood > rescued.independent_log_likelihood - 10.0);
    }
}

#[test]
fn impossible_options_are_refused_with_the_cure() {
    let table = bits_table(50, 40, 0);
    let refused = |options: TrainOptions, phrases: &[&str]| assert_refused(try_fit(&table, &options), phrases);
    refused(experts(&["bernoulli:40"]).method(Method::Exact), &["--method exact", "--method pcd"]);
    refused(experts(&["bernouli:4"]), &["'bernouli'", "bernoulli, drelu"]);
    refused(experts(&["mixture:15"]), &["mixture:1x15"]);
    refused(experts(&["mixture:4000000000x4000000000"]), &["fewer experts"]);
    refused(TrainOptions::new().batch(0), &["--batch"]);
    refused(TrainOptions::new().rate(f64::NAN), &["--rate"]);
    refused(TrainOptions::new().method(Method::Cd).chains(3), &["--chains"]);
    refused(TrainOptions::new().valid(bits_table(5, 3, 0)), &["3 columns", "40"]);
}
