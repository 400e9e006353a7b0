//! Lines of text, from the file to every task.

use contradiv::{Method, SampleOptions, io::Format};

use super::*;

fn read_lines(text: &str, options: ReadOptions) -> Result<Table> {
    io::read_from("a.txt", text.as_bytes(), &options.format(Format::Lines), &mut Context::new())
}

fn lines(text: &str) -> Table {
    read_lines(text, ReadOptions::new()).unwrap()
}

/// Stretches of `abcabc...` and of `xyxy...`.
fn cycles(count: usize) -> Table {
    let line = |row: usize| ["abc", "xy"][row % 2].chars().cycle().skip(row % 5).take(4 + row % 7).chain(['\n']);
    lines(&(0..count).flat_map(line).collect::<String>())
}

#[test]
fn cd_the_exact_gradient_and_em_learn_to_restore_hidden_symbols() {
    let runs = [("hmm:12x3", Method::Cd), ("hmm:3x4", Method::Exact), ("hmm:1x16", Method::Em)];
    for (spec, method) in runs {
        let model = reloaded(&fit(&cycles(200), &experts(&[spec]).method(method).epochs(150)));
        let found = model.evaluate(&cycles(14), &LogZOptions::new().temperatures(100), &mut Context::new()).unwrap();
        assert!(found.bits_given_both_sides.unwrap() < 0.2, "{method}: {found:?}");
        assert!(found.log_likelihood > found.independent_log_likelihood + 4.0, "{method}: {found:?}");
        let filled = model.fill(&lines("ab?ab\nxyxy\ny_y?y\n"), &mut Context::new()).unwrap();
        assert_eq!(written("out", &filled).unwrap(), b"abcab\nxyxy\nyxyxy\n", "{method}");
    }
}

#[test]
fn every_task_takes_lines_and_a_resumed_run_is_the_unbroken_one() {
    let (table, context, options) =
        (cycles(60), &mut Context::new(), experts(&["hmm:11x2"]).method(Method::Pcd).batch(20).epochs(20));
    let model = fit(&table, &options);
    assert_eq!(bytes_of(&fit_in_two_parts(&table, &options, 7)), bytes_of(&model));
    assert_eq!(model.describe().summary, "lines of 4 to 10 symbols, from an alphabet of 5");

    let samples = cells_of(&model.sample(30, &SampleOptions::new(), context).unwrap());
    assert!(samples.iter().all(|row| (4..=10).contains(&row[0].len())) && samples.iter().any(|row| row[0].len() == 10));
    let again = cells_of(&model.reconstruct(&table, &SampleOptions::new(), context).unwrap());
    assert!(again.iter().zip(cells_of(&table)).all(|(new, old)| new[0].len() == old[0].len()));
    let hidden = read_lines("a*c\n", ReadOptions::new().missing('*')).unwrap();
    assert!(
        cells_of(&model.sample_given(&hidden, 5, context).unwrap())
            .iter()
            .all(|row| row[0].starts_with('a') && row[0].ends_with('c'))
    );
    let features = model.features(&lines("abca\nx?x\n"), context).unwrap().to_array().unwrap();
    assert!(features.dim() == (2, 22) && features.rows().into_iter().all(|row| (row.sum() - 11.0).abs() < 1e-3));

    assert_refused(model.fill(&lines("ab\n\naqc\n"), context), &["a.txt", "line 3, position 2", "'q'", "--missing"]);
    assert_refused(model.fill(&bits_table(2, 2, 0), context), &["--format lines"]);
    assert_refused(read_lines(&"a".repeat(1_000_001), ReadOptions::new()), &["line 1", "cut it"]);
}
