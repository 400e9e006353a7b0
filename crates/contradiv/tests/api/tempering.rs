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
fn tempering_gives_far_modes_their_shares() {
    let context = &mut Context::new();
    // Far modes melt suddenly, so a ladder of temperatures needs nearer ones and a lower rate.
    for (method, columns, rate) in [(Method::Pt, 24, 0.01), (Method::Ptt, 40, 0.03)] {
        let table = far_modes(1000, columns);
        let model = reloaded(&fit(&table, &experts(&["bernoulli:4"]).method(method).epochs(400).rate(rate)));
        let exact = share_of_ones(model.sample(10_000, &SampleOptions::new(), context).unwrap());
        assert!((exact - 0.3).abs() < 0.05, "{method}: {exact}");
        if method == Method::Ptt {
            let by_chains = share_of_ones(model.sample(4000, &SampleOptions::new().steps(2000), context).unwrap());
            assert!((by_chains - exact).abs() < 0.05, "{by_chains} against {exact}");
            let annealed = model.evaluate(&table, &LogZOptions::new().method(LogZMethod::Ais), context).unwrap();
            assert!(annealed.reliable && (annealed.log_z - evaluate(&model, &table).log_z).abs() < 0.2, "{annealed:?}");
        }
    }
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
