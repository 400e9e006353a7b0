//! Training and using the families for real columns.

use std::f64::consts::TAU;

use contradiv::{
    ColumnOptions, LogZMethod, Method, SampleOptions, Sampler,
    ndarray::{Axis, array, s},
};
use rand_distr::{Exp1, StandardNormal};

use super::*;

fn normals(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut random = SmallRng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || random.sample(StandardNormal))
}

fn laplace(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut random = SmallRng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || random.sample::<f64, _>(Exp1) - random.sample::<f64, _>(Exp1))
}

fn table(rows: &Array2<f64>) -> Table {
    Table::from_array(rows.view())
}

/// Rows whose covariance is exactly diagonal, with these standard deviations.
fn with_spreads(spreads: &[f64]) -> Array2<f64> {
    let mut rows = normals(400, spreads.len(), 0);
    rows -= &rows.mean_axis(Axis(0)).unwrap();
    for column in 0..spreads.len() {
        let (earlier, mut own) = rows.multi_slice_mut((s![.., ..column], s![.., column]));
        own -= &(earlier.dot(&own.dot(&earlier)) / 400.0);
        own /= own.std(0.0);
    }
    rows * contradiv::ndarray::aview1(spreads)
}

/// An orthogonal matrix that mixes every column with every other.
fn reflection(side: usize) -> Array2<f64> {
    let normal = normals(side, 1, 1);
    Array2::eye(side) - 2.0 * normal.dot(&normal.t()) / normal.powi(2).sum()
}

fn gaussian_likelihood(variances: impl IntoIterator<Item = f64>) -> f64 {
    variances.into_iter().map(|variance| -0.5 * ((TAU * variance).ln() + 1.0)).sum()
}

fn options_of(model: &Model) -> String {
    model.describe().history[0].options.clone()
}

#[test]
fn gaussians_reach_the_maximum_likelihood_in_the_users_units() {
    let rows = table(
        &(with_spreads(&[1e-3, 1.0, 1e3]).dot(&array![[1.0, 0.0, 0.0], [1e-3, 1.0, 0.0], [0.0, 2e-3, 1.0]]) + 7.0),
    );
    for spec in ["gaussian:1", "gaussian:3"] {
        let fit = evaluate(&fit(&rows, &experts(&[spec])), &rows);
        assert!((fit.log_likelihood - gaussian_likelihood([1e-6, 1.0, 1e6])).abs() < 1e-4, "{spec}");
        assert_eq!(fit.log_z_method, LogZMethod::Exact);
    }
}

#[test]
fn extreme_components_match_a_search_over_every_subset() {
    let spectra = [
        [9.0, 5.0, 1.2, 1.1, 1.0, 0.9, 0.8],
        [1.3, 1.2, 1.1, 1.0, 0.9, 0.1, 0.02],
        [30.0, 4.0, 1.1, 1.0, 0.9, 0.3, 0.05],
    ];
    for spreads in spectra {
        let rows = table(&with_spreads(&spreads).dot(&reflection(7)));
        for kept in 1..7 {
            let likelihood = |subset: u32| {
                let is_kept = |index: &usize| subset >> index & 1 == 1;
                let rest = (0..7).filter(|index| !is_kept(index)).map(|index| spreads[index].powi(2)).sum::<f64>()
                    / f64::from(7 - kept);
                gaussian_likelihood((0..7).map(|index| if is_kept(&index) { spreads[index].powi(2) } else { rest }))
            };
            let best =
                (0..128u32).filter(|subset| subset.count_ones() == kept).map(likelihood).fold(f64::MIN, f64::max);
            let found = evaluate(&fit(&rows, &experts(&[&format!("xca:{kept}")])), &rows).log_likelihood;
            assert!((found - best).abs() < 1e-3, "{kept} of {spreads:?}: {found} against {best}");
        }
    }
}

#[test]
fn a_square_product_unmixes_by_the_exact_gradient_and_by_each_sampler() {
    let (sources, mixing) = (laplace(2000, 3, 0), normals(3, 3, 1));
    let rows = table(&sources.dot(&mixing));
    let cd = |spec| experts(&[spec]).method(Method::Cd).epochs(60).rate(0.03);
    for options in [experts(&["logistic:3"]).epochs(300), cd("logistic:3"), cd("student-t:3").sampler(Sampler::Gibbs)] {
        let model = fit(&rows, &options);
        let (_, filters) = model.arrays().into_iter().find(|(name, _)| name == "experts.0.filters").unwrap();
        let recovered = filters.into_shape_with_order((3, 3)).unwrap().dot(&mixing.t());
        for row in recovered.powi(2).rows() {
            assert!(row.fold(0.0, |peak, &share| share.max(peak)) > 0.98 * row.sum(), "{}: {row}", options_of(&model));
        }
    }
}

#[test]
fn a_null_direction_is_dropped_reported_and_restored() {
    // A plane in three dimensions, through a point away from the origin.
    let rows = with_spreads(&[2.0, 0.5]).dot(&reflection(3).slice(s![..2, ..])) + array![1.0, -20.0, 300.0];
    let (normal, mut listener) = (reflection(3).row(2).to_owned(), Listener::default());
    let options = experts(&["xca:1"]);
    let model = contradiv::train(table(&rows), &options, &mut Context::new().observer(&mut listener)).unwrap().model;
    assert!(listener.notes.iter().any(|note| note.contains("1 null direction") && note.contains("2 real dimensions")));
    let model = Model::from_bytes(&bytes_of(&model), &Default::default()).unwrap();
    assert!((evaluate(&model, &table(&rows)).log_likelihood - gaussian_likelihood([4.0, 0.25])).abs() < 1e-4);

    let samples = model.sample(100, &SampleOptions::new(), &mut Context::new()).unwrap().to_array().unwrap();
    assert!(samples.dot(&normal).iter().all(|height| (height - rows.row(0).dot(&normal)).abs() < 1e-4));
    let mut gappy = rows.slice(s![..3, ..]).to_owned();
    gappy.diag_mut().fill(f64::NAN);
    let filled = model.fill(&table(&gappy), &mut Context::new()).unwrap().to_array().unwrap();
    assert!((filled - rows.slice(s![..3, ..])).iter().all(|miss| miss.abs() < 1e-3));

    let lifted = table(&(&rows.slice(s![..5, ..]) + &normal));
    model.evaluate(&lifted, &LogZOptions::new(), &mut Context::new().observer(&mut listener)).unwrap();
    assert!(listener.warnings.iter().any(|warning| warning.contains("in 5 rows, scored without it")));
}

#[test]
fn a_given_total_steers_its_missing_parts() {
    let rows =
        with_spreads(&[1.0, 2.0, 3.0]).dot(&array![[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]);
    let (model, gap) = (fit(&table(&rows), &experts(&["gaussian:1"])), f64::NAN);
    let given = table(&array![[gap, gap, gap, 14.0], [gap, gap, 4.0, 14.0]]);
    // Each part takes a share of the rest in proportion to its variance.
    let filled = model.fill(&given, &mut Context::new()).unwrap().to_array().unwrap();
    assert!((filled - array![[1.0, 4.0, 9.0, 14.0], [2.0, 8.0, 4.0, 14.0]]).iter().all(|miss| miss.abs() < 1e-3));
    let drawn = model.sample_given(&given, 20, &mut Context::new()).unwrap().to_array().unwrap();
    assert!(drawn.sum_axis(Axis(1)).iter().all(|sum| (sum - 28.0).abs() < 1e-3));
    let marginals = scores(&model, &table(&array![[gap, gap, gap, gap], [0.0, gap, gap, gap]]));
    assert!(marginals[0].abs() < 1e-4 && (marginals[1] + 0.5 * TAU.ln()).abs() < 1e-4, "{marginals:?}");
}

#[test]
fn a_column_that_is_constant_only_in_the_complete_rows_is_kept() {
    let mut rows = normals(200, 3, 0);
    rows.slice_mut(s![..100, 2]).fill(0.0);
    rows.slice_mut(s![100.., 1]).fill(f64::NAN);
    assert!(fit(&table(&rows), &experts(&["gaussian:1"])).describe().remarks.is_empty());
}

#[test]
fn gaps_among_close_columns_cost_a_family_little() {
    let whole = 0.01 * normals(300, 5, 0) + normals(300, 1, 1);
    let mut gappy = whole.clone();
    (0..100).for_each(|row| [row % 5, (row + 2) % 5].iter().for_each(|&column| gappy[[row, column]] = f64::NAN));
    for spec in ["gaussian:1", "xca:1", "logistic:5"] {
        let options = if spec.starts_with("logistic") { experts(&[spec]).epochs(150) } else { experts(&[spec]) };
        let [best, found] =
            [&whole, &gappy].map(|rows| evaluate(&fit(&table(rows), &options), &table(&whole)).log_likelihood);
        assert!(found > best - 0.05, "{spec}: {found} against {best}");
    }
}

#[test]
fn an_outlier_that_swamps_a_column_is_warned_of() {
    let (mut rows, mut listener) = (normals(300, 2, 0), Listener::default());
    rows[[7, 1]] = 1e6;
    contradiv::train(table(&rows), &experts(&["gaussian:1"]), &mut Context::new().observer(&mut listener)).unwrap();
    assert!(listener.warnings.iter().any(|warning| warning.contains("extreme values set the scale of column '2'")));
}

#[test]
fn rows_less_their_mean_lose_one_dimension() {
    let options = experts(&["student-t:3"]).epochs(5).columns(ColumnOptions::new().remove_mean(true));
    let model = fit(&table(&laplace(200, 4, 0)), &options);
    assert!(options_of(&model).contains("--method exact"));
    let filters = model.filters().unwrap().to_array().unwrap();
    assert!(filters.dim() == (3, 4) && filters.sum_axis(Axis(1)).iter().all(|sum| sum.abs() < 1e-4));
}

#[test]
fn uni_gauss_experts_make_a_grid_from_stripes_and_score_rows_outside_their_box() {
    let lattice = |seed| {
        0.05 * normals(450, 2, seed)
            + Array2::from_shape_fn((450, 2), |(row, axis)| [row % 3, row / 3 % 3][axis] as f64)
    };
    let model = fit(&table(&lattice(0)), &experts(&["unigauss:8"]));
    let truth = gaussian_likelihood([0.0025; 2]) - 9f64.ln();
    assert!(evaluate(&model, &table(&lattice(1))).log_likelihood > truth - 0.2);

    let (far, mut listener) = (table(&array![[1.0, 1.0], [1.0, 4.0], [1.0, 400.0]]), Listener::default());
    let scored = model.score(&far, &LogZOptions::new(), &mut Context::new().observer(&mut listener)).unwrap();
    let scored = scored.table.to_array().unwrap();
    assert!(scored.iter().is_sorted_by(|a, b| *a - 5.0 > **b) && scored[[2, 0]].is_finite(), "{scored}");
    assert!(listener.warnings.iter().any(|warning| warning.contains("leaves out 2 rows")));
}

#[test]
fn em_fits_a_lone_mixture_with_gaps_and_never_loses_likelihood() {
    let rows = csv(&mixed_csv(300, true, 0));
    let likelihood = |epochs| evaluate(&fit(&rows, &experts(&["mixture:1x6"]).epochs(epochs)), &rows);
    let fits = [1, 2, 3, 5, 10, 40].map(likelihood);
    assert!(fits.is_sorted_by(|a, b| a.log_likelihood < b.log_likelihood + 1e-3) && fits[5].log_z.abs() < 1e-4);
    // A group, and a size that is uniform within it, of which a tenth is missing.
    assert!(fits[5].log_likelihood > -3f64.ln() - 0.9 * 4f64.ln() - 0.2, "{}", fits[5].log_likelihood);
    assert!(options_of(&fit(&rows, &experts(&["mixture:1x2"]).epochs(1))).contains("--method em --epochs 1"));
}

/// These are large enough for spare threads to cut their products and their groups of chains.
#[test]
fn a_batch_of_a_hundred_gives_the_same_file_on_any_number_of_threads() {
    let mut rows = laplace(300, 100, 0);
    rows.slice_mut(s![..;50, 7]).fill(f64::NAN);
    let rows = table(&rows);
    let products: [&[&str]; 4] =
        [&["student-t:300"], &["logistic:100", "bernoulli:300"], &["unigauss:300"], &["mixture:30x10"]];
    for (specs, method) in products.into_iter().flat_map(|specs| [(specs, Method::Cd), (specs, Method::Pcd)]) {
        let options = experts(specs).method(method).steps(contradiv::Steps::fixed(1)).batch(100).epochs(1);
        let [one, others @ ..] = [1, 2, 5, 16].map(|threads| {
            bytes_of(&contradiv::train(&rows, &options, &mut Context::new().threads(threads)).unwrap().model)
        });
        assert!(others.iter().all(|bytes| *bytes == one), "{specs:?} by {method}");
    }
}

#[test]
fn every_family_serves_every_task_whatever_the_threads_and_after_a_reload() {
    let mut rows = laplace(150, 4, 0).dot(&normals(4, 4, 1));
    rows.slice_mut(s![..;9, ..3]).fill(f64::NAN);
    rows.slice_mut(s![1..;9, 2]).fill(f64::NAN);
    let rows = table(&rows);
    let products: [&[&str]; 6] = [
        &["gaussian:2"],
        &["unigauss:30"],
        &["student-t:6"],
        &["logistic:2"],
        &["xca:2"],
        &["student-t:2", "unigauss:2", "bernoulli:3"],
    ];
    for specs in products {
        let trained = |threads| {
            contradiv::train(&rows, &experts(specs).epochs(10), &mut Context::new().threads(threads)).unwrap().model
        };
        let bytes = bytes_of(&trained(1));
        assert_eq!(bytes, bytes_of(&trained(3)), "{specs:?}");
        let (model, context) = (Model::from_bytes(&bytes, &Default::default()).unwrap(), &mut Context::new());
        let some = rows.select_rows(&[0, 1, 2]);
        let tables = [
            model.score(&some, &LogZOptions::new().temperatures(20), context).unwrap().table,
            model.fill(&some, context).unwrap(),
            model.features(&some, context).unwrap(),
            model.sample_given(&some, 2, context).unwrap(),
            model.reconstruct(&some, &SampleOptions::new(), context).unwrap(),
            model.sample(3, &SampleOptions::new().steps(20), context).unwrap(),
            model.filters().unwrap(),
        ];
        assert!(
            tables
                .iter()
                .all(|table| table.height() > 0 && table.to_array().unwrap().iter().all(|cell| cell.is_finite())),
            "{specs:?}"
        );
    }
}

#[test]
fn a_resumed_run_keeps_its_step_size_and_its_hidden_states() {
    let (rows, folder) = (table(&laplace(200, 5, 0)), tempfile::tempdir().unwrap());
    for specs in [&["student-t:8"][..], &["unigauss:30", "bernoulli:5"]] {
        let options =
            experts(specs).method(Method::Pcd).epochs(10).checkpoint(folder.path().join(specs[0].replace(':', "")));
        let (whole, mut listener) = (fit(&rows, &options), Listener { stop_at: Some(9), ..Listener::default() });
        contradiv::train(&rows, &options, &mut Context::new().observer(&mut listener)).unwrap();
        assert_eq!(bytes_of(&fit(&rows, &options.resume(true))), bytes_of(&whole), "{specs:?}");
    }
}

#[test]
fn what_a_family_or_method_cannot_do_is_refused_with_a_cure() {
    let rows = table(&laplace(50, 4, 0));
    assert_refused(try_fit(&bits_table(30, 4, 0), &experts(&["student-t:4"])), &["student-t:4", "NAME=real"]);
    assert_refused(
        try_fit(&bits_table(30, 4, 0), &experts(&[]).sampler(Sampler::Hmc)),
        &["real columns", "--sampler gibbs"],
    );
    assert_refused(try_fit(&table(&laplace(4, 9, 0)), &experts(&["gaussian:1"])), &["4 rows", "9 real columns"]);
    assert_refused(try_fit(&rows, &experts(&["student-t:4"]).l1(0.1)), &["--l1", "leave them out"]);
    assert_refused(try_fit(&rows, &experts(&["xca:4"])), &["gaussian:1"]);
    assert_refused(try_fit(&rows, &experts(&["unigauss:2x3"])), &["write unigauss:2"]);
    assert_refused(try_fit(&rows, &experts(&["logistic:4"]).sampler(Sampler::Gibbs)), &["--sampler hmc"]);
    assert_refused(try_fit(&rows, &experts(&["student-t:5"]).method(Method::Exact)), &["--method pcd"]);
    assert_refused(try_fit(&rows, &experts(&["mixture:2x2"]).method(Method::Em)), &["mixture:1x15"]);
    assert_refused(try_fit(&rows, &experts(&["mixture:1x2"]).method(Method::Em).rate(0.1)), &["leave out", "--rate"]);
}
