//! A product for each class.

use contradiv::{ColumnOptions, SampleOptions};

use super::*;

const NAMES: [&str; 4] = ["ant", "bee", "cat", "dog"];

fn labelled(rows: usize, seed: u64) -> String {
    let line = |(row, bits): (usize, Vec<u8>)| {
        bits.iter().fold(NAMES[row % 4].to_owned(), |line, bit| format!("{line},{bit}")) + "\n"
    };
    let header: String = (0..16).map(|column| format!(",x{column}")).collect();
    format!(
        "kind{header}\n{}",
        clustered_bits(rows, 16, seed)
            .rows()
            .into_iter()
            .map(|row| row.to_vec())
            .enumerate()
            .map(line)
            .collect::<String>()
    )
}

fn options() -> TrainOptions {
    experts(&["bernoulli:3"]).epochs(40).columns(ColumnOptions::new().label("kind"))
}

#[test]
fn labels_from_a_column_or_a_file_are_predicted_after_a_save_and_a_resume() {
    let (table, context) = (csv(&labelled(400, 0)), &mut Context::new());
    let model = reloaded(&fit(&table, &options()));
    assert_eq!(bytes_of(&fit_in_two_parts(&table, &options(), 50)), bytes_of(&model));
    assert_eq!(model.describe().classes, NAMES);
    let found = model.predict(&csv(&labelled(200, 1)), context).unwrap();
    assert!(found.labelled_rows == 200 && found.error_rate.unwrap() < 0.04, "{:?}", found.error_rate);
    let cells = cells_of(&found.table);
    assert_eq!(cells[0][..2], ["predicted", "probability_ant"]);
    assert!((cells[1][1..].iter().map(|share| share.parse::<f64>().unwrap()).sum::<f64>() - 1.0).abs() < 1e-6);

    let labels = csv(&format!("kind\n{}", (0..400).map(|row| format!("{}\n", 10 - row % 4)).collect::<String>()));
    let numbered = fit(&bits_table(400, 16, 0).with_labels(&labels).unwrap(), &experts(&["bernoulli:3"]).epochs(40));
    assert_eq!(numbered.describe().classes, ["7", "8", "9", "10"]);
    let unlabelled = numbered.predict(&bits_table(200, 16, 1), context).unwrap();
    let right = unlabelled
        .table
        .to_array()
        .unwrap()
        .column(0)
        .iter()
        .zip(0..)
        .filter(|&(&class, row)| class == f64::from(10 - row % 4))
        .count();
    assert!(unlabelled.error_rate.is_none() && right > 192);
}

#[test]
fn the_other_tasks_see_the_mixture_of_the_classes() {
    let (context, table) =
        (&mut Context::new(), csv("kind,a,b\nx,0,0\nx,0,0\nx,0,1\nx,0,0\nx,0,0\nx,0,0\ny,1,1\ny,1,1\ny,1,1\n"));
    let model = fit(&table, &options().epochs(300));
    let total: f64 = scores(&model, &csv("a,b\n0,0\n0,1\n1,0\n1,1\n")).iter().map(|log| log.exp()).sum();
    assert!((total - 1.0).abs() < 1e-5, "{total}");
    assert_eq!(
        cells_of(&model.fill(&csv("kind,a,b\ny,,1\nx,,1\n"), context).unwrap())[1..],
        [["y", "1", "1"], ["x", "0", "1"]]
    );

    let samples = cells_of(&model.sample(900, &SampleOptions::new(), context).unwrap().with_keys_as_columns());
    let count = |kind: &str, a: &str| samples.iter().filter(|row| row[0] == kind && row[1] == a).count();
    assert!(samples[0][0] == "kind" && (500..660).contains(&count("x", "0")) && count("y", "1") > 4 * count("y", "0"));
    assert_eq!(model.features(&table, context).unwrap().names().unwrap()[3], "classes.1.bernoulli_1");
    assert_eq!(cells_of(&model.reconstruct(&table, &SampleOptions::new().steps(0), context).unwrap())[7], ["1", "1"]);
    assert_refused(model.score_unnormalized(&table, context), &["--unnormalized"]);
}

#[test]
fn unusable_labels_are_refused() {
    assert_refused(try_fit(&csv("kind,a\nx,0\n,1\ny,1\n"), &options()), &["line 3", "no label"]);
    assert_refused(try_fit(&csv("kind,a\nx,0\nx,1\ny,1\n"), &options()), &["'y'", "one row"]);
    assert_refused(try_fit(&csv("kind,a\nx,0\nx,1\n"), &options()), &["1 distinct label"]);
    assert_refused(bits_table(5, 2, 0).with_labels(&bits_table(4, 1, 0)), &["4 rows", "5 rows"]);
    let plain = fit(&bits_table(5, 2, 0), &experts(&["bernoulli:1"]).epochs(0));
    assert_refused(plain.predict(&bits_table(5, 2, 0), &mut Context::new()), &["--label"]);
}

#[test]
fn a_family_with_a_closed_form_fits_each_class_apart() {
    let line = |row: usize| {
        let noise = |step: usize| (row * step % 101) as f64 / 101.0;
        format!("{},{},{}\n", NAMES[row % 2], (row % 2 * 3) as f64 + noise(37), noise(59))
    };
    let table = csv(&format!("kind,x,y\n{}", (0..120).map(line).collect::<String>()));
    for family in ["gaussian:1", "xca:1"] {
        let model = fit(&table, &experts(&[family]).columns(ColumnOptions::new().label("kind")));
        assert_eq!(model.predict(&table, &mut Context::new()).unwrap().error_rate, Some(0.0), "{family}");
    }
}
