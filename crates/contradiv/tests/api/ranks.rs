//! Several ranks, played by threads.

use std::sync::{Arc, Barrier, Mutex};

use contradiv::{ColumnOptions, ErrorKind, LogZMethod, Ranks, Stop};

use super::*;

/// What each of `count` ranks gets from the work.
fn on_ranks<T: Send>(count: usize, work: impl Fn(Ranks, usize) -> T + Sync) -> Vec<T> {
    let (parts, barrier) = (Arc::new(Mutex::new(vec![Vec::new(); count])), Arc::new(Barrier::new(count)));
    let ranks = |rank: usize| {
        let (parts, barrier) = (parts.clone(), barrier.clone());
        let sum = move |values: &mut [f32]| {
            parts.lock().unwrap()[rank] = values.to_vec();
            barrier.wait();
            let all = parts.lock().unwrap().clone();
            barrier.wait();
            assert!(all.iter().all(|part| part.len() == values.len()), "the ranks are out of step");
            (0..values.len()).for_each(|index| values[index] = all.iter().map(|part| part[index]).sum());
            Ok(())
        };
        Ranks::new(rank, count, sum).unwrap()
    };
    let (work, ranks) = (&work, &ranks);
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|rank| scope.spawn(move || work(ranks(rank), rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn among<'a>(ranks: Ranks) -> Context<'a> {
    Context::new().threads(1).ranks(ranks)
}

fn fit_on_ranks(count: usize, table: &Table, options: &TrainOptions) -> Model {
    let mut models = on_ranks(count, |ranks, _| contradiv::train(table, options, &mut among(ranks)).unwrap().model);
    assert!(models.iter().all(|model| bytes_of(model) == bytes_of(&models[0])));
    models.swap_remove(0)
}

fn largest_gap(first: &Model, second: &Model) -> f64 {
    let pairs = first.arrays().into_iter().zip(second.arrays());
    pairs.flat_map(|((_, first), (_, second))| (first - second).abs()).fold(0.0, f64::max)
}

fn by(method: &str, specs: &[&str]) -> TrainOptions {
    experts(specs).method(method.parse::<contradiv::Method>().unwrap())
}

fn sentences() -> Table {
    read("book.lines", "the cat sat\non the mat\nat ten\n".repeat(12)).unwrap()
}

#[test]
fn three_ranks_make_the_updates_of_one_process_to_rounding() {
    let weighted = bits_table(50, 70, 0).with_weights((0..50).map(|row| f64::from(row % 3))).unwrap();
    // Only the last rank has a gap, and a batch of 2 leaves some rank without a row.
    let (gappy, mixed) = (csv(&(mixed_csv(30, false, 0) + "oak,NA,0,true\n")), csv(&mixed_csv(60, true, 0)));
    let sgd = |options: TrainOptions| options.optimizer(contradiv::Optimizer::Sgd).rate(0.1);
    let runs = [
        (&weighted, sgd(by("pcd", &["bernoulli:70"])).batch(20).chains(70).l1(0.001)),
        (&weighted, by("cd", &["bernoulli:5"]).batch(2).optimizer(contradiv::Optimizer::Momentum)),
        (&gappy, sgd(by("cd", &["bernoulli:3", "mixture:1x2"])).batch(2)),
        (&weighted, sgd(by("pcd", &["drelu:3", "mixture:1x2"])).batch(25).sparsity(0.01)),
        (&weighted, sgd(by("pcd", &["pairwise", "bernoulli:3", "tree", "synchrony"])).batch(25).group_lasso(0.01)),
        (&weighted, sgd(by("pseudo", &["pairwise", "bernoulli:3"])).batch(25)),
        (&mixed, sgd(by("pcd", &["gaussian:1", "bernoulli:3"])).batch(30)),
        (
            &csv(&mixed_csv(60, false, 0)),
            sgd(by("exact", &["bernoulli:3"])).columns(ColumnOptions::new().label("old").drop("tall")).batch(20),
        ),
        (&mixed, by("em", &["mixture:1x3"])),
        (&sentences(), sgd(by("pcd", &["hmm:2x2"])).batch(12)),
        (&sentences(), sgd(by("exact", &["hmm:2x2"])).batch(12)),
    ];
    for (index, (table, options)) in runs.into_iter().enumerate() {
        let once = options.clone().epochs(1);
        let (start, alone, shared) = (fit(table, &options.epochs(0)), fit(table, &once), fit_on_ranks(3, table, &once));
        let (moved, gap) = (largest_gap(&start, &alone), largest_gap(&shared, &alone));
        assert!(moved > 0.01 && gap < 1e-3 * moved, "run {index}: {gap} of {moved}");
    }
}

#[test]
fn tempering_coupling_and_the_search_learn_as_much_on_ranks() {
    let table = bits_table(300, 8, 0);
    let fixed = ["pt", "ptt", "unbiased-cd"].map(|method| by(method, &["bernoulli:6"]).epochs(150).rate(0.03));
    for options in fixed.into_iter().chain([experts(&["mixture:1x4"]).effort(contradiv::Effort::Quick)]) {
        let [alone, shared] =
            [fit(&table, &options), fit_on_ranks(2, &table, &options)].map(|model| evaluate(&model, &table));
        assert!(shared.log_likelihood > shared.independent_log_likelihood + 0.3);
        assert!((shared.log_likelihood - alone.log_likelihood).abs() < 0.1, "{options:?}");
    }
}

#[test]
fn ranks_restart_their_stuck_chains_together() {
    let copies = Array2::from_shape_fn((400, 60), |(row, column)| (row >> (column / 20)) as u8 & 1);
    let (table, options) = (Table::from_array(copies.view()), by("pcd", &["bernoulli:8"]).epochs(200).rate(0.01));
    let warnings = on_ranks(3, |ranks, _| {
        let mut listener = Listener::default();
        contradiv::train(&table, &options, &mut among(ranks).observer(&mut listener)).unwrap();
        listener.warnings.concat()
    });
    assert!(warnings[0].contains("were stuck"), "{warnings:?}");
}

#[test]
fn one_rank_stops_them_all_and_any_number_resume() {
    let bits = bits_table(60, 8, 0);
    for (table, method, spec) in [
        (&bits, "pcd", "bernoulli:4"),
        (&bits, "ptt", "bernoulli:4"),
        (&bits, "pt", "mixture:2x2"),
        (&sentences(), "pcd", "hmm:2x2"),
    ] {
        let (folder, plain) = (tempfile::tempdir().unwrap(), by(method, &[spec]).batch(11).epochs(8));
        let options = plain.clone().checkpoint(folder.path().join("checkpoint"));
        let stops = on_ranks(3, |ranks, rank| {
            let mut listener = Listener { stop_at: (rank == 2).then_some(9), ..Listener::default() };

            contradiv::train(table, &options, &mut among(ranks).observer(&mut listener)).unwrap().stop
        });
        assert_eq!(stops, [Stop::Interrupted; 3]);
        let resumed = options.resume(true);
        assert!(
            largest_gap(&fit_on_ranks(3, table, &resumed), &fit_on_ranks(3, table, &plain)) == 0.0,
            "{method} {spec}"
        );
        for other in [fit(table, &resumed), fit_on_ranks(2, table, &resumed)] {
            assert_eq!(other.describe().history[0].updates, other.describe().history[0].planned_updates);
        }
    }
}

#[test]
fn annealing_on_ranks_gives_the_very_result_of_one_process() {
    let (bits, mixed) = (bits_table(60, 8, 0), csv(&mixed_csv(60, false, 0)));
    let options = LogZOptions::new().method(LogZMethod::Ais).temperatures(50).chains(70);
    for (table, method, spec) in
        [(&bits, "ptt", "bernoulli:4"), (&mixed, "pcd", "bernoulli:3"), (&sentences(), "cd", "hmm:2x2")]
    {
        let model = fit(table, &by(method, &[spec]).epochs(20));
        let alone = model.evaluate(table, &options, &mut Context::new()).unwrap();
        assert_eq!(
            on_ranks(3, |ranks, _| model.evaluate(table, &options, &mut among(ranks)).unwrap()),
            [(); 3].map(|()| alone.clone())
        );
    }
}

#[test]
fn what_ranks_cannot_do_is_refused_and_a_broken_sum_is_an_error() {
    let table = bits_table(60, 8, 0);
    let refusals = [
        (by("boost", &["bernoulli:2"]), "one process"),
        (by("pcd", &["bernoulli:2"]).chains(1).epochs(1), "raise --chains"),
        (by("pcd", &["bernoulli:2"]).device(contradiv::Device::Gpu).epochs(1), "--device cpu"),
    ];
    for (options, cure) in refusals {
        on_ranks(2, |ranks, _| assert_refused(contradiv::train(&table, &options, &mut among(ranks)), &[cure]));
    }
    let broken = Ranks::new(0, 2, |_| Err(contradiv::Error::new(ErrorKind::Failed, "no route"))).unwrap();
    assert_refused(contradiv::train(&table, &TrainOptions::new(), &mut Context::new().ranks(broken)), &["no route"]);
}

#[test]
fn a_search_runs_on_more_ranks_than_it_has_rows_to_train_on() {
    let options = experts(&["bernoulli:1"]).chains(9).effort(contradiv::Effort::Quick);
    // A third of the rows are held out.
    assert!(fit_on_ranks(9, &bits_table(12, 4, 0), &options).describe().history[0].options.contains("--chains 9"));
}
