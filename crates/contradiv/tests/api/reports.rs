//! A report's verdict on good and bad models, and its page for every kind of row.

use contradiv::{ColumnOptions, Fault, Method, Report, ReportOptions, Verdict};
use serde_json::Value;

use super::*;

fn report_with(model: &Model, table: &Table, options: ReportOptions) -> Report {
    model.report(table, &options, &mut Context::new()).unwrap()
}

fn report(model: &Model, table: &Table) -> Report {
    report_with(model, table, ReportOptions::new())
}

fn numbers(report: &Report) -> Value {
    serde_json::to_value(report).unwrap()
}

#[track_caller]
fn assert_bad(report: &Report, fault: Fault, words: &str) {
    let first = report.findings.first();
    assert!(first.is_some_and(|first| first.fault == fault && first.message.contains(words)), "{:?}", report.findings);
    assert!(report.verdict == Verdict::Bad && report.to_html().contains(words));
}

fn mixture(states: usize) -> TrainOptions {
    experts(&[&format!("mixture:1x{states}")])
}

#[test]
fn a_good_model_is_called_good_on_its_own_rows_and_on_fresh_ones() {
    let (train, test) = (bits_table(2000, 40, 0), bits_table(1000, 40, 1));
    let model = fit(&train, &mixture(8).epochs(50).valid(test.clone()));
    let fresh = report_with(&model, &test, ReportOptions::new().train(train.clone()));
    for own in [&report(&model, &train), &fresh] {
        assert_eq!((own.verdict, &own.findings[..]), (Verdict::Good, &[][..]));
    }
    assert_eq!(fresh.evaluation, evaluate(&model, &test));
    let numbers = numbers(&report(&reloaded(&model), &test));
    let pairs = &numbers["comparison"]["moments"]["pairs"];
    assert!(pairs["error"].as_f64().unwrap() < 1.5 * pairs["noise_floor"].as_f64().unwrap(), "{}", pairs["error"]);
    let last = numbers["learning_curve"].as_array().unwrap().last().unwrap();
    assert!(
        last["update"] == 50 && last["train"].as_f64() > Some(0.03) && last["valid"].as_f64() > Some(0.03),
        "{last}"
    );
}

#[test]
fn an_untrained_model_is_named() {
    let table = bits_table(1000, 40, 0);
    for epochs in [0, 1] {
        let model = fit(&table, &experts(&["bernoulli:8"]).epochs(epochs).rate(1e-6));
        assert_bad(&report(&model, &table), Fault::Untrained, "untrained");
    }
}

#[test]
fn a_model_that_memorised_its_rows_is_named_with_or_without_them() {
    let (train, test) = (bits_table(40, 80, 0), bits_table(500, 80, 1));
    let model = fit(&train, &mixture(200).method(Method::Exact).epochs(400).rate(0.3));
    assert_bad(&report(&model, &train), Fault::Memorized, "memorised");
    assert_bad(&report(&model, &test), Fault::Memorized, "memorised");
    assert_bad(&report_with(&model, &test, ReportOptions::new().train(train)), Fault::Memorized, "the rows");
}

#[test]
fn a_model_that_lost_a_mode_is_named() {
    let table = bits_table(2000, 40, 0);
    let three_of_four = table.select_rows(&(0..2000).filter(|row| row % 4 != 3).collect::<Vec<_>>());
    let model = fit(&three_of_four, &mixture(6).epochs(50));
    assert_bad(&report(&model, &bits_table(1000, 40, 1)), Fault::LostMode, "lost a mode");
}

#[test]
fn every_kind_of_row_gets_its_own_figures() {
    let lines = ReadOptions::new().format(io::Format::Lines);
    let text =
        io::read_from("text", "one two\nthree four five\n".repeat(30).as_bytes(), &lines, &mut Context::new()).unwrap();
    let mostly_gaps = clustered_bits(100, 6, 0).mapv(f64::from)
        + Array2::from_shape_fn((100, 6), |(row, column)| if row % 6 == column { f64::NAN } else { 0.0 });
    let cases = [
        (csv(&mixed_csv(200, true, 0)), experts(&["bernoulli:3", "student-t:1"]), &["tree = ", "Tails"][..]),
        (
            csv(&mixed_csv(200, false, 0)),
            experts(&["unigauss:2"]).columns(ColumnOptions::new().label("tree")),
            &["class elm"],
        ),
        (
            bits_table(200, 16, 0).with_image_shape(4, 4),
            experts(&["bernoulli:3"]),
            &["data:image/png", "Population activity"],
        ),
        (Table::from_array(mostly_gaps.view()), experts(&["bernoulli:3"]), &["Pair correlations"]),
        (
            read("a.fasta", ">a\nMLWK-\n>b\nMLWRE\n".repeat(30)).unwrap(),
            experts(&["drelu:2"]),
            &["as tall as its weight", "; MLW"],
        ),
        (text, experts(&["hmm:2x3"]), &["<polygon", "nats a symbol"]),
        (csv("a,b\n0,1\n1,0\n"), experts(&["bernoulli:1"]), &["too few complete rows"]),
    ];
    for (table, options, phrases) in cases {
        let page = report(&fit(&table, &options.epochs(3)), &table).to_html();
        assert!(!page.contains("NaN "), "{phrases:?}");
        phrases.iter().for_each(|phrase| assert!(page.contains(phrase), "{phrase}"));
    }
}

#[test]
fn a_reports_size_does_not_grow_with_the_columns() {
    let [narrow, wide] = [2001, 20_001].map(|columns| {
        let table = bits_table(60, columns, 0);
        report_with(&fit(&table, &mixture(4).epochs(3)), &table, ReportOptions::new().samples(100)).to_html().len()
    });
    assert!(wide < narrow + narrow / 10, "{narrow} and {wide} bytes");
}

#[test]
fn a_shape_that_does_not_fit_is_refused() {
    let table = bits_table(50, 12, 0);
    let model = untrained(&table, ColumnOptions::new()).unwrap();
    assert_refused(
        model.report(&table, &ReportOptions::new().image_shape([5, 5]), &mut Context::new()),
        &["5 x 5", "--image-shape"],
    );
}
