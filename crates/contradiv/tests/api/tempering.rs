//! Methods that move mass between modes.

use contradiv::{LogZMethod, Method, SampleOptions, Steps};

use super::*;

/// Seven in ten rows are nearly all zeros, and the others nearly all ones.
fn far_modes(rows: usize, columns: usize) -> Table {
    let mut random = SmallRng::seed_from_u64(0);
    Table::from_array(
        Array2::from_shape_fn((rows, columns), |(row, _)| u8::from((row % 10 < 3) != random.random_bool(0.05))).view(),
    )
}

fn share_of_ones(samples: Table) -> f64 {
    let rows = samples.to_array().unwrap();
    rows.rows().into_iter().filter(|row| 2.0 * row.sum() > row.len() as f64).count() as f64 / rows.nrows() as f64
}

#[test]
fn parallel_tempering_gives_far_modes_their_shares() {
    // Far modes melt suddenly, so a ladder of temperatures needs near ones and a low rate. The shares still vary with the seed.
    let (table, options) = (far_modes(1000, 24), experts(&["bernoulli:4"]).epochs(400).rate(0.005));
    let mean_error = |method| {
        let options = options.clone().method(method).schedule(contradiv::Schedule::Cosine);
        let error = |seed| {
            let samples =
                fit_with_seed(&table, &options, seed).sample(10_000, &SampleOptions::new(), &mut Context::new());
            (share_of_ones(samples.unwrap()) - 0.3).abs()
        };
        (0..8).map(error).sum::<f64>() / 8.0
    };
    let [tempered, plain] = [Method::Pt, Method::Pcd].map(mean_error);
    assert!(tempered < 0.05 && plain > 0.1, "{tempered} and {plain}");
}

#[test]
fn trajectory_tempering_gives_far_modes_their_shares() {
    let (context, table) = (&mut Context::new(), far_modes(1000, 40));
    let model = reloaded(&fit(&table, &experts(&["bernoulli:4"]).method(Method::Ptt).epochs(400).rate(0.03)));
    let exact = share_of_ones(model.sample(10_000, &SampleOptions::new(), context).unwrap());
    assert!((exact - 0.3).abs() < 0.05, "{exact}");
    let by_chains = share_of_ones(model.sample(4000, &SampleOptions::new().steps(2000), context).unwrap());
    assert!((by_chains - exact).abs() < 0.05, "{by_chains} against {exact}");
    let annealed = model.evaluate(&table, &LogZOptions::new().method(LogZMethod::Ais), context).unwrap();
    assert!(annealed.reliable && (annealed.log_z - evaluate(&model, &table).log_z).abs() < 0.2, "{annealed:?}");
}

#[test]
fn every_method_resumes_to_the_same_bytes_on_both_backends() {
    let tables = [far_modes(300, 12), csv(&mixed_csv(300, false, 0))];
    let runs = [(Method::Pt, 0), (Method::Pt, 1), (Method::Ptt, 0), (Method::Ptt, 1), (Method::UnbiasedCd, 0)];
    for (method, table) in runs.map(|(method, table)| (method, &tables[table])) {
        let options = experts(&["bernoulli:5"]).method(method).steps(Steps::fixed(2)).epochs(50).rate(0.03);
        let (model, found) = (fit(table, &options), fit_in_two_parts(table, &options, 97));
        assert_eq!(bytes_of(&found), bytes_of(&model), "{method}");
        let found = evaluate(&model, table);
        assert!(found.log_likelihood > found.independent_log_likelihood + 0.5, "{method}: {found:?}");
    }
    assert_refused(
        try_fit(&tables[1], &experts(&["bernoulli:2"]).method(Method::UnbiasedCd).epochs(1)),
        &["unbiased-cd", "pcd"],
    );
}
