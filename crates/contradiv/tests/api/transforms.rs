//! Returns, mean removal and reweighting: each equals doing it by hand, and a saved model does it again.

use contradiv::{ColumnOptions, Returns, expert::Registry};

use super::*;

fn reloaded(table: &Table, columns: ColumnOptions) -> Model {
    Model::from_bytes(
        &bytes_of(&fit(table, &experts(&["bernoulli:2"]).epochs(20).columns(columns))),
        &Registry::default(),
    )
    .unwrap()
}

fn assert_same_scores(found: &[f64], expected: &[f64]) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4),
        "{found:?} against {expected:?}"
    );
}

#[test]
fn prices_become_returns_under_the_later_date() {
    let prices =
        csv("day,a,b\n2024-01-01,100,8\n2024-01-02,110,4\n2024-01-03,99,\n2024-01-04,99,5\n2024-01-05,120,6\n");
    let percent = |ratio: f64| 100.0 * ratio.ln();
    let by_hand = csv(&format!(
        "a,b\n{},{}\n{},\n0,\n{},{}\n",
        percent(1.1),
        percent(0.5),
        percent(0.9),
        percent(120.0 / 99.0),
        percent(1.2)
    ));
    let model = reloaded(&prices, ColumnOptions::new().returns(Returns::PercentLog));
    assert_same_scores(&scores(&model, &prices), &scores(&reloaded(&by_hand, ColumnOptions::new()), &by_hand));
    assert_eq!(
        cells_of(&model.features(&prices, &mut Context::new()).unwrap().with_keys_as_columns())[1][0],
        "2024-01-02"
    );

    let returns = || ColumnOptions::new().returns(Returns::Log);
    assert_refused(untrained(&csv("a\n5\n0\n7\n"), returns()), &["line 3", "not a price"]);
    assert_refused(untrained(&prices.select_rows(&[4, 3, 1]), returns()), &["line 5", "oldest first"]);
}

#[test]
fn removing_the_mean_makes_brightness_irrelevant() {
    let by_hand = csv("-1.5,0.25,1.25\n2.5,-2.25,-0.25\n0.5,0.75,-1.25\n");
    let table =
        Table::from_array((by_hand.to_array().unwrap() + contradiv::ndarray::array![[7.0], [-3.0], [100.0]]).view());
    let model = reloaded(&table, ColumnOptions::new().remove_mean(true));
    assert_same_scores(&scores(&model, &table), &scores(&reloaded(&by_hand, ColumnOptions::new()), &by_hand));
    assert_same_scores(&scores(&model, &by_hand), &scores(&model, &table));
    assert_refused(model.features(&csv("1,?,3"), &mut Context::new()), &["--remove-mean"]);
}

#[test]
fn rows_that_are_alike_share_one_weight() {
    // The first two agree in exactly four columns of five, as do the second and third.
    let table = read("a.fa", ">a\nMKLVW\n>b\nMKLVF\n>c\nMKLEF\n>d\nPPPPP\n").unwrap();
    let model = reloaded(&table, ColumnOptions::new().reweight(0.8));
    let (each, weights) = (scores(&model, &table), [0.5, 1.0 / 3.0, 0.5, 1.0]);
    let expected =
        each.iter().zip(weights).map(|(score, weight)| score * weight).sum::<f64>() / weights.iter().sum::<f64>();
    assert!((evaluate(&model, &table).log_likelihood - expected).abs() < 1e-5);
    assert!(each[3] > scores(&reloaded(&table, ColumnOptions::new()), &table)[3] + 0.5);
    assert_refused(untrained(&table, ColumnOptions::new().reweight(80.0)), &["0.8"]);
}
