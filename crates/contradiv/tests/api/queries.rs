//! Evaluating, sampling and describing rows with a finished model.

use contradiv::{
    LogZMethod, SampleOptions,
    ndarray::{Array1, array},
};

use super::*;

fn small_rbm() -> Model {
    Model::from_rbm(
        array![[1.0, -2.0, 0.5], [0.3, 1.5, -1.0]].view(),
        array![0.2, -0.4, 0.1].view(),
        array![-0.5, 0.25].view(),
    )
    .unwrap()
}

/// The unnormalised probability that [`small_rbm`] gives a row, and those of its hidden units.
fn by_hand([a, b, c]: [f64; 3]) -> (f64, [f64; 2]) {
    let odds = [(a - 2.0 * b + 0.5 * c - 0.5).exp(), (0.3 * a + 1.5 * b - c + 0.25).exp()];
    ((0.2 * a - 0.4 * b + 0.1 * c).exp() * (1.0 + odds[0]) * (1.0 + odds[1]), odds.map(|odds| odds / (1.0 + odds)))
}

#[test]
fn zero_parameters_give_ten_fair_coins() {
    let model =
        Model::from_rbm(Array2::zeros((3, 10)).view(), Array1::zeros(10).view(), Array1::zeros(3).view()).unwrap();
    let found = evaluate(&model, &bits_table(7, 10, 0));
    assert!((found.log_likelihood + 10.0 * 2f64.ln()).abs() < 1e-12, "{found:?}");
    assert_eq!((found.rows, found.log_z_method, found.reliable), (7, LogZMethod::Exact, true));
}

#[test]
fn a_missing_cell_is_summed_out_and_is_not_zero() {
    let z: f64 = (0..8).map(|bits| by_hand([bits & 1, bits >> 1 & 1, bits >> 2].map(f64::from)).0).sum();
    let ((off, off_hidden), (on, on_hidden)) = (by_hand([1.0, 0.0, 0.0]), by_hand([1.0, 1.0, 0.0]));
    for (row, expected) in [("1,0,0", off), ("1,1,0", on), ("1,?,0", off + on)] {
        assert!((evaluate(&small_rbm(), &csv(row)).log_likelihood - (expected / z).ln()).abs() < 1e-6, "{row}");
    }
    let features = small_rbm().features(&csv("1,0,0\n1,?,0\n1,1,0"), &mut Context::new()).unwrap().to_array().unwrap();
    for unit in 0..2 {
        assert!(
            (features[[0, unit]] - off_hidden[unit]).abs() < 1e-6
                && (features[[2, unit]] - on_hidden[unit]).abs() < 1e-6
        );
        // 4.5 standard errors of a mean of 512 completions.
        let tolerance = 0.1 * (on_hidden[unit] - off_hidden[unit]).abs();
        assert!((features[[1, unit]] - (off * off_hidden[unit] + on * on_hidden[unit]) / (off + on)).abs() < tolerance);
    }
}

#[test]
fn a_row_has_the_same_score_and_features_alone_in_a_batch_and_after_reloading() {
    let folder = tempfile::tempdir().unwrap();
    for (table, specs) in [
        (bits_table(150, 70, 0), &["bernoulli:70"][..]),
        (csv(&mixed_csv(150, true, 0)), &["bernoulli:30", "mixture:1x3"]),
    ] {
        let model = fit(&table, &experts(specs).epochs(10));
        model.save(folder.path().join("model")).unwrap();
        let reloaded = Model::load(folder.path().join("model")).unwrap();
        let together = model.features(&table, &mut Context::new()).unwrap().to_array().unwrap();
        let all_scores = scores(&model, &table);
        for row in (0..150).step_by(37) {
            assert_eq!(scores(&reloaded, &table.select_rows(&[row])), [all_scores[row]]);
            let alone = reloaded.features(&table.select_rows(&[row]), &mut Context::new()).unwrap().to_array().unwrap();
            assert_eq!(alone.row(0), together.row(row));
        }
    }
}

#[test]
fn evaluation_and_samples_do_not_depend_on_the_thread_count() {
    let table = bits_table(100, 40, 0);
    let model = fit(&table, &experts(&["bernoulli:40"]).epochs(50));
    let run = |threads| {
        let context = &mut Context::new().threads(threads);
        let samples = model.sample(70, &SampleOptions::new().steps(20), context).unwrap();
        (model.evaluate(&table, &LogZOptions::new(), context).unwrap(), cells_of(&samples))
    };
    assert_eq!(run(1).0.log_z_method, LogZMethod::Ais);
    assert!(run(2) == run(1) && run(3) == run(1));
}

#[test]
fn far_apart_modes_keep_their_shares_or_draw_a_warning() {
    const VISIBLE: usize = 40;
    let (weights, visible_bias) = (Array2::from_elem((1, VISIBLE), 8.0), Array1::from_elem(VISIBLE, -4.0));
    let model =
        Model::from_rbm(weights.view(), visible_bias.view(), array![-160.0 + (0.3f32 / 0.7).ln()].view()).unwrap();
    let mut listener = Listener::default();
    let exact = model
        .sample(5000, &SampleOptions::new(), &mut Context::new().observer(&mut listener))
        .unwrap()
        .to_array()
        .unwrap();
    let share = exact.rows().into_iter().filter(|row| row.sum() > 20.0).count() as f64 / 5000.0;
    assert!((share - 0.3).abs() < 0.03 && listener.warnings.is_empty(), "{share}");

    let stuck = Table::from_array(exact.view());
    let model = model.with_training_data(&stuck, &contradiv::ColumnOptions::new(), &mut Context::new()).unwrap();
    model.sample(500, &SampleOptions::new().steps(200), &mut Context::new().observer(&mut listener)).unwrap();
    assert!(listener.warnings.iter().any(|warning| warning.contains("did not mix")));
}

#[test]
fn chains_that_mix_draw_no_warning() {
    let mut listener = Listener::default();
    let samples =
        small_rbm().sample(3, &SampleOptions::new().steps(40), &mut Context::new().observer(&mut listener)).unwrap();
    assert_eq!((samples.height(), listener.warnings.len()), (3, 0));
}

#[test]
fn samples_come_in_the_columns_labels_and_units_of_the_data() {
    let model = fit(&csv(&mixed_csv(300, false, 0)), &experts(&["mixture:1x6"]).method(contradiv::Method::Exact));
    let samples = cells_of(&model.sample(300, &SampleOptions::new(), &mut Context::new()).unwrap());
    assert_eq!(samples[0], ["tree", "size", "tall", "old"]);
    let is_typical_oak = |row: &&Vec<String>| {
        row[0] == "oak" && (18.0..26.0).contains(&row[1].parse::<f64>().unwrap()) && row[2..] == ["0", "true"]
    };
    assert!((65..135).contains(&samples.iter().filter(is_typical_oak).count()));
}

#[test]
fn reconstructions_start_at_the_rows() {
    let table = bits_table(400, 40, 0);
    let model = fit(&table, &experts(&["bernoulli:8"]).epochs(300));
    let changed = |steps| {
        let moved = model.reconstruct(&table, &SampleOptions::new().steps(steps), &mut Context::new()).unwrap();
        (moved.to_array().unwrap() - table.to_array().unwrap()).abs().mean().unwrap()
    };
    // Redrawing the noise changes 18% of the cells, and forgetting the cluster 42%.
    assert!(changed(0) == 0.0 && (0.15..0.25).contains(&changed(1)), "{}", changed(1));
}

#[test]
fn too_few_chains_are_not_made_up_for_with_more_temperatures() {
    let table = bits_table(100, 8, 0);
    let model = fit(&table, &experts(&["bernoulli:2"]).epochs(5));
    let anneal = |chains| {
        let options = contradiv::LogZOptions::new().method(contradiv::LogZMethod::Ais).chains(chains);
        model.evaluate(&table, &options, &mut Context::new()).unwrap()
    };
    let (few, enough) = (anneal(10), anneal(20));
    assert!(!few.reliable && enough.reliable);
    assert_eq!(few.annealing.unwrap().temperatures, enough.annealing.unwrap().temperatures);
}
