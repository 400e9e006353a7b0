//! How columns are understood, in training and afterwards.

use contradiv::{Binarize, ColumnKind, ColumnKind::*, ColumnOptions, Method, SampleOptions};

use super::*;

fn kinds(model: &Model) -> Vec<(String, ColumnKind)> {
    model.describe().columns.into_iter().map(|column| (column.name, column.kind)).collect()
}

#[test]
fn kinds_are_inferred_and_labels_of_rows_are_set_aside() {
    let line = |row: usize| {
        let (spin, truth) = ([-1, 1][row % 2], ["TRUE", "false", "True"][row % 3]);
        format!(
            "{row},2024-01-{:02},s{row},{},{spin},{truth},{},{}.5,{},,5\n",
            row % 28 + 1,
            row % 2,
            2007 + row % 3,
            row * row,
            ["a", "b"][row % 2]
        )
    };
    let table = csv(&format!(
        ",day,name,bit,spin,truth,year,size,group,blank,constant\n{}",
        (0..40).map(line).collect::<String>()
    ));
    let model = untrained(&table, ColumnOptions::new()).unwrap();
    let expected = [
        ("bit", Binary),
        ("spin", Binary),
        ("truth", Binary),
        ("year", Categorical),
        ("size", Real),
        ("group", Categorical),
        ("constant", Categorical),
    ];
    assert_eq!(kinds(&model), expected.map(|(name, kind)| (name.to_owned(), kind)));
    assert!(
        model.describe().remarks[0].ends_with("'' (identifier), 'day' (date), 'name' (identifier), 'blank' (empty)")
    );

    let overridden = untrained(&table, ColumnOptions::new().kind("YEAR", Real).kind("9", Binary).drop("bit")).unwrap();
    assert_eq!(kinds(&overridden)[2..5], [("year".into(), Real), ("size".into(), Real), ("group".into(), Binary)]);
}

#[test]
fn a_grey_value_in_a_binary_column_is_refused_with_its_place() {
    for value in ["2.5", "255"] {
        let table = csv(&format!("a,b\n0,1\n\n1,{value}\n"));
        assert_refused(
            untrained(&table, ColumnOptions::new().kind("b", Binary)),
            &["rows.csv", "line 4", "'b'", value, "--binarize"],
        );
    }
}

#[test]
fn slips_in_numeric_columns_are_refused_with_their_place() {
    let numbers: String = (0..60).map(|row| format!("{row}.25,1\n")).collect();
    assert_refused(
        untrained(&csv(&format!("x,y\n{numbers}1O.5,1\n")), ColumnOptions::new()),
        &["line 62", "'x'", "'1O.5'"],
    );
    assert_refused(
        untrained(&csv(&format!("x,y\n{numbers}inf,1\n")), ColumnOptions::new()),
        &["line 62", "not a finite"],
    );
    assert_refused(untrained(&csv("x,x\n1,0\n"), ColumnOptions::new()), &["repeats the name 'x'"]);
    assert_refused(untrained(&csv("x,y\n1,0\n"), ColumnOptions::new().drop("z")), &["--drop", "'z'"]);
}

#[test]
fn constant_columns_stay_finite_and_an_unseen_category_is_named() {
    let table = csv(&format!("zero,same,level,pet\n{}", "0,2.5,7,cat\n0,2.5,7,dog\n".repeat(20)));
    let model = fit(&table, &TrainOptions::new().epochs(200).columns(ColumnOptions::new().kind("same", Real)));
    assert!(evaluate(&model, &csv("zero,same,level,pet\n1,2.6,7,Cat\n")).log_likelihood.is_finite());
    let unseen = model.evaluate(&csv("zero,same,level,pet\n0,2.5,7,fox\n"), &LogZOptions::new(), &mut Context::new());
    assert_refused(unseen, &["line 2", "'pet'", "'fox'"]);
}

#[test]
fn columns_are_matched_by_name_in_any_order() {
    let model = fit(&csv(&mixed_csv(90, false, 0)), &TrainOptions::new().epochs(20));
    let expected = evaluate(&model, &csv("tree,size,tall,old\nash,1.5,1,false\n"));
    assert_eq!(evaluate(&model, &csv("Old,note,tall,size,tree\nFALSE,x,1,1.5,ash\n")), expected);
    assert_eq!(evaluate(&model, &csv("ash,1.5,1,0\n")), expected);
    assert_refused(model.features(&csv("tree,size,old\nash,1.5,true\n"), &mut Context::new()), &["'tall'"]);
}

#[test]
fn tiny_and_huge_scales_are_both_learned_in_their_own_units() {
    let rows = |scales: [f64; 2], seed| {
        let mut random = SmallRng::seed_from_u64(seed);
        let cell = |(row, column): (usize, usize)| {
            scales[column] * ((row % 2) as f64 * 2.0 + random.random_range(0.0..0.5) + 100.0)
        };
        Table::from_array(Array2::from_shape_fn((400, 2), cell).view())
    };
    let options = experts(&["mixture:1x4"]).method(Method::Exact).epochs(600);
    let score = |scales| evaluate(&fit(&rows(scales, 0), &options), &rows(scales, 1));
    let (unit, scaled, stretched) = (score([1.0, 1.0]), score([0.001, 1000.0]), score([1.0, 1000.0]));
    assert!(unit.log_likelihood > unit.independent_log_likelihood + 2.5, "{unit:?}");
    assert!((scaled.log_likelihood - unit.log_likelihood).abs() < 1e-2);
    assert!((stretched.log_likelihood - unit.log_likelihood + 1000f64.ln()).abs() < 1e-2);
    assert!((stretched.independent_log_likelihood - unit.independent_log_likelihood + 1000f64.ln()).abs() < 1e-4);
}

#[test]
fn grey_values_are_cut_drawn_or_kept_and_samples_use_their_range() {
    // A quarter of the way up the range, after two rows that set the range.
    let grey =
        Table::from_array(Array2::from_shape_fn((2002, 1), |(row, _)| [-4, 12].get(row).copied().unwrap_or(0)).view());
    for (binarize, share) in [(Binarize::Threshold, 0.0), (Binarize::Sample, 0.25), (Binarize::Soft, 0.25)] {
        let model = fit(&grey, &experts(&["bernoulli:1"]).epochs(20).columns(ColumnOptions::new().binarize(binarize)));
        let samples = model.sample(4000, &SampleOptions::new(), &mut Context::new()).unwrap().to_array().unwrap();
        assert!(samples.iter().all(|&value| value == -4.0 || value == 12.0));
        assert!(((samples.mean().unwrap() + 4.0) / 16.0 - share).abs() < 0.055, "{binarize}");
        let entropy = if share == 0.0 { 0.0 } else { 0.562 };
        assert!((evaluate(&model, &grey).log_likelihood + entropy).abs() < 0.05, "{binarize}");
    }
}

#[test]
fn spellings_of_one_word_are_one_category_but_genotypes_are_not() {
    let table = csv("pet,gene\ncafé,Aa\nCAFÉ,aa\ncafe\u{301}.,AA\ncafé,aa\nDog,Aa\n");
    let levels: Vec<_> = untrained(&table, ColumnOptions::new())
        .unwrap()
        .describe()
        .columns
        .into_iter()
        .map(|column| column.levels.unwrap())
        .collect();
    assert_eq!(levels, [&["café", "Dog"][..], &["Aa", "aa", "AA"]]);
}

#[test]
fn numbers_with_units_are_refused_and_not_taken_for_names() {
    let rows: String = (0..50).map(|row| format!("{row}.5%,{}\n", row % 2)).collect();
    assert_refused(
        untrained(&csv(&format!("rate,y\n{rows}")), ColumnOptions::new()),
        &["line 2", "'rate'", "plain number"],
    );
}

#[test]
fn rare_events_are_counts_and_their_independent_model_is_poisson() {
    let counts =
        Array2::from_shape_fn((100, 40), |(row, column)| [0u8, 0, 0, 0, 1, 0, 2, 0, 0, 4][(row + column) % 10]);
    let table = Table::from_array(counts.view());
    let model = fit(&table, &experts(&["bernoulli:0"]).epochs(0));
    assert!(kinds(&model).iter().all(|(_, kind)| *kind == Count));
    let rate: f64 = 71.0 / 101.0;
    let (expected, found) = (40.0 * (0.7 * rate.ln() - rate - 0.1 * 48f64.ln()), evaluate(&model, &table));
    assert!(
        (found.log_likelihood - expected).abs() < 1e-4 && (found.independent_log_likelihood - expected).abs() < 1e-4
    );
    assert!(evaluate(&fit(&table, &experts(&["bernoulli:10"]).epochs(300)), &table).log_likelihood > expected + 5.0);
    assert_refused(untrained(&csv("a\n1\n2.5\n"), ColumnOptions::new().kind("a", Count)), &["line 3", "whole number"]);
}

#[test]
fn a_frames_index_is_set_aside_even_if_it_repeats() {
    assert_eq!(
        kinds(&untrained(&csv(",x\n0,1.5\n1,2.5\n0,3.5\n1,4.5\n"), ColumnOptions::new()).unwrap()),
        [("x".into(), Real)]
    );
}

#[test]
fn another_scale_of_grey_and_a_misspelt_given_column_draw_warnings() {
    let model = untrained(&csv("a,b\n0,255\n128,30\n"), ColumnOptions::new().binarize(Binarize::Threshold)).unwrap();
    let mut listener = Listener::default();
    for given in ["a,b\n0,200\n", "a,b\n0,0.9\n", "a,bb\n255,0\n"] {
        model.sample_given(&csv(given), 1, &mut Context::new().observer(&mut listener)).unwrap();
    }
    assert!(matches!(&listener.warnings[..], [scale, name] if scale.contains("0 to 0.9") && name.contains("'bb'")));
}
