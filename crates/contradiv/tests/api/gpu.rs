//! Training, sampling and annealing on a GPU, or on whatever software adapter stands in for one.

use std::io::Write;

use contradiv::{Binarize, ColumnOptions, Device, ErrorKind, Method, Optimizer, SampleOptions, Sampler, Steps, Stop};

use super::*;

fn on_gpu(options: &TrainOptions) -> TrainOptions {
    options.clone().device(Device::Gpu)
}

/// Says so if there is none, where the harness would hide `eprintln!`. `CONTRADIV_REQUIRE_GPU` makes that a failure.
fn has_gpu(test: &str) -> bool {
    let Err(error) = try_fit(&bits_table(10, 2, 0), &on_gpu(&experts(&["bernoulli:2"]).epochs(0))) else { return true };
    assert!(error.to_string().contains("no GPU") && std::env::var_os("CONTRADIV_REQUIRE_GPU").is_none(), "{error}");
    let _ = writeln!(std::io::stderr(), "SKIPPED: the test of {test} on a GPU, since {error}");
    false
}

/// Four groups, seen through two categorical columns and a binary one.
fn categories_table(rows: usize, seed: u64) -> Table {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut group = |row: usize| if random.random_bool(0.1) { random.random_range(0..4) } else { row % 4 };
    let line =
        |row| format!("{},{},{}\n", ["a", "b", "c", "d"][group(row)], group(row) % 2, ["x", "y", "z"][group(row) % 3]);
    csv(&format!("first,odd,last\n{}", (0..rows).map(line).collect::<String>()))
}

#[test]
fn it_learns_as_well_as_the_cpu_and_names_its_adapter() {
    if !has_gpu("learning") {
        return;
    }
    let rbm = experts(&["bernoulli:8"]).batch(50).epochs(40).rate(0.05).steps(Steps::fixed(1));
    for (table, options) in [(bits_table(500, 12, 0), rbm.clone()), (categories_table(500, 0), rbm.method(Method::Cd))]
    {
        let mut listener = Listener::default();
        let model =
            contradiv::train(&table, &on_gpu(&options), &mut Context::new().observer(&mut listener)).unwrap().model;
        let (found, expected) = (evaluate(&model, &table), evaluate(&fit(&table, &options), &table));
        assert!((found.log_likelihood - expected.log_likelihood).abs() < 0.1, "{found:?} against {expected:?}");
        assert!(found.log_likelihood > found.independent_log_likelihood + 0.8, "{found:?}");
        let is_named = listener.notes.iter().any(|note| note.starts_with("the GPU is "));
        assert!(is_named != listener.warnings.iter().any(|warning| warning.contains("a software adapter")));

        let options = SampleOptions::new().steps(40).device(Device::Gpu);
        let samples = evaluate(&model, &model.sample(1000, &options, &mut Context::new()).unwrap());
        assert!((samples.log_likelihood - found.log_likelihood).abs() < 0.5, "{samples:?} against {found:?}");
        let unmoved = model.reconstruct(&table, &options.steps(0), &mut Context::new()).unwrap();
        assert_eq!(cells_of(&unmoved), cells_of(&table));
    }
}

#[test]
fn a_checkpoint_resumes_exactly_and_moves_whole_between_devices() {
    if !has_gpu("checkpoints") {
        return;
    }
    let (folder, table) = (tempfile::tempdir().unwrap(), bits_table(130, 70, 0));
    let (options, path) = (experts(&["bernoulli:35"]).batch(13).chains(40).epochs(2), folder.path().join("checkpoint"));
    let options = options.optimizer(Optimizer::Adam).steps(Steps::fixed(1));
    let kept = options.clone().checkpoint(path.clone()).resume(true);
    let stop_at = |update: u64, device: Device| {
        let mut listener = Listener { stop_at: Some(update), ..Listener::default() };
        let trained =
            contradiv::train(&table, &kept.clone().device(device), &mut Context::new().observer(&mut listener));
        assert_eq!(trained.unwrap().stop, Stop::Interrupted);
        std::fs::read(&path).unwrap()
    };
    // A visit to the other device, with no update, changes no byte.
    assert!(stop_at(7, Device::Gpu) == stop_at(7, Device::Cpu));
    assert!(bytes_of(&fit(&table, &on_gpu(&kept))) == bytes_of(&fit(&table, &on_gpu(&options))));
    assert!(stop_at(12, Device::Cpu) == stop_at(12, Device::Gpu));
}

#[test]
fn an_overflow_is_reported_as_divergence() {
    if has_gpu("divergence") {
        let options = on_gpu(&experts(&["bernoulli:4"]).epochs(10).optimizer(Optimizer::Sgd).rate(1e30));
        assert_eq!(try_fit(&bits_table(100, 8, 0), &options).unwrap_err().kind(), ErrorKind::Diverged);
    }
}

#[test]
fn independent_columns_need_no_device() {
    let (bits, options) = (bits_table(100, 8, 0), experts(&["bernoulli:0"]).epochs(1).valid(bits_table(20, 8, 1)));
    let model = fit(&bits, &on_gpu(&options));
    assert!(bytes_of(&model) == bytes_of(&fit(&bits, &options)));
    assert!(model.evaluate(&bits, &LogZOptions::new().device(Device::Gpu), &mut Context::new()).unwrap().reliable);
}

#[test]
fn what_it_cannot_do_is_refused_before_it_is_opened() {
    let (bits, rbm) = (bits_table(100, 8, 0), experts(&["bernoulli:2"]));
    let greys =
        Table::from_array(Array2::from_shape_fn((50, 4), |(row, column)| (row * column % 7) as f64 / 7.0).view());
    for (table, options, cause) in [
        (&greys, rbm.clone(), "binary and categorical"),
        (&greys, rbm.clone().columns(ColumnOptions::new().binarize(Binarize::Soft)), "--binarize sample"),
        (&bits, experts(&["bernoulli:2", "mixture:1x2"]), "one bank"),
        (&bits, rbm.clone().method(Method::Exact), "--method pcd"),
        (&bits, rbm.clone().sampler(Sampler::Metropolis), "Gibbs"),
        (&csv("a,b\n0,1\n1,NA\n1,0\n"), rbm, "missing cells"),
    ] {
        assert_refused(try_fit(table, &on_gpu(&options)), &[cause, "--device cpu"]);
    }
    let mixture = fit(&bits, &experts(&["mixture:1x2"]).epochs(1));
    let options = LogZOptions::new().device(Device::Gpu);
    assert_refused(mixture.evaluate(&bits, &options, &mut Context::new()), &["one bank"]);
}
