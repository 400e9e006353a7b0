//! Binary columns that exclude each other.

use contradiv::{Effort, ReportOptions, SampleOptions};

use super::*;

/// Exactly one of the first is on, and at most one of the second. Columns 3 and 7 are in no group.
const ALL_LEVELS: [usize; 3] = [0, 5, 2];
const FIRST_DROPPED: [usize; 3] = [6, 1, 4];

fn dummies(rows: usize, seed: u64) -> Array2<f32> {
    let (mut random, mut cells) = (SmallRng::seed_from_u64(seed), Array2::zeros((rows, 8)));
    for mut row in cells.rows_mut() {
        let first = random.random_range(0..3);
        let second = if random.random_bool(0.5) { first } else { random.random_range(0..4) };
        row[ALL_LEVELS[first]] = 1.0;
        FIRST_DROPPED.get(second).into_iter().for_each(|&column| row[column] = 1.0);
        row[3] = f32::from(random.random_bool(if first == 0 { 0.8 } else { 0.3 }));
        row[7] = f32::from(random.random_bool(0.4));
    }
    cells
}

fn merged(cells: &Array2<f32>, specs: &[&str]) -> Model {
    reloaded(&fit(&Table::from_array(cells.view()), &experts(specs).merge_exclusive(true).epochs(30).rate(0.03)))
}

fn keeps_the_rules(table: &Table) -> bool {
    let on = |row: contradiv::ndarray::ArrayView1<'_, f64>, group: [usize; 3]| {
        group.map(|column| row[column]).iter().sum::<f64>()
    };
    table.to_array().unwrap().rows().into_iter().all(|row| on(row, ALL_LEVELS) == 1.0 && on(row, FIRST_DROPPED) <= 1.0)
}

fn remark(model: &Model) -> String {
    model.describe().remarks.join("\n")
}

#[test]
fn groups_are_found_among_gaps_and_samples_keep_them_while_all_rows_sum_to_one() {
    let mut gappy = dummies(600, 0);
    gappy.iter_mut().step_by(11).for_each(|cell| *cell = f32::NAN);
    for (cells, specs) in
        [(dummies(600, 0), &["bernoulli:4"][..]), (gappy.clone(), &["tree", "bernoulli:2"]), (gappy, &["mixture:1x3"])]
    {
        let model = merged(&cells, specs);
        assert!(
            remark(&model).contains("6 binary columns exclude each other in 2 groups, as in '1|3|6'"),
            "{}",
            remark(&model)
        );
        for options in [SampleOptions::new(), SampleOptions::new().steps(100)] {
            let samples = model.sample(10_000, &options, &mut Context::new()).unwrap();
            assert!(keeps_the_rules(&samples));
            assert_samples_follow_scores(&model, &samples);
        }
        assert_eq!(format_of(&model), 2);
    }
}

#[test]
fn the_score_of_any_given_cells_is_the_sum_over_the_rest_whether_or_not_they_break_a_rule() {
    let (model, all) = (merged(&dummies(600, 0), &["pairwise", "bernoulli:2"]), all_bit_rows(8).mapv(f32::from));
    let whole = scores(&model, &Table::from_array(all.view()));
    let broken = whole.iter().filter(|&&score| score < -14.0).map(|score| score.exp());
    assert!(whole.iter().all(|score| score.is_finite()) && (broken.sum::<f64>() / 2e-6 - 1.0).abs() < 1e-3);

    let patterns =
        Array2::from_shape_fn((6561, 8), |(row, column)| [0.0, 1.0, f32::NAN][row / 3usize.pow(column as u32) % 3]);
    for (pattern, score) in patterns.rows().into_iter().zip(scores(&model, &Table::from_array(patterns.view()))) {
        let fits = |row: usize| pattern.iter().zip(all.row(row)).all(|(given, own)| given.is_nan() || given == own);
        let expected = (0..256).filter(|&row| fits(row)).map(|row| whole[row].exp()).sum::<f64>().ln();
        assert!((score - expected).abs() < 1e-3, "{pattern}: {score} against {expected}");
    }
}

#[test]
fn filled_and_drawn_cells_keep_the_rules_and_the_given_cells() {
    let (model, mut cells) = (merged(&dummies(600, 0), &["bernoulli:30"]), dummies(200, 1));
    let mut random = SmallRng::seed_from_u64(0);
    cells.iter_mut().filter(|_| random.random_bool(0.5)).for_each(|cell| *cell = f32::NAN);
    let (table, context) = (Table::from_array(cells.view()), &mut Context::new());
    for completed in [model.fill(&table, context).unwrap(), model.sample_given(&table, 1, context).unwrap()] {
        assert!(keeps_the_rules(&completed));
        assert!(
            completed
                .to_array()
                .unwrap()
                .iter()
                .zip(&cells)
                .all(|(&own, &given)| given.is_nan() || own == f64::from(given))
        );
    }
}

#[test]
fn the_search_merges_and_its_options_say_so_but_a_named_family_keeps_its_columns() {
    let (table, fresh) = (Table::from_array(dummies(600, 0).view()), Table::from_array(dummies(600, 1).view()));
    let (open, named) =
        (fit(&table, &TrainOptions::new().effort(Effort::Quick)), fit(&table, &experts(&["bernoulli:4"]).epochs(30)));
    assert!(open.describe().history[0].options.contains("--merge-exclusive yes") && remark(&named).is_empty());
    assert!(keeps_the_rules(&open.sample(2000, &SampleOptions::new(), &mut Context::new()).unwrap()));
    let [open, named] = [open, named].map(|model| evaluate(&model, &fresh));
    assert!((open.independent_log_likelihood - named.independent_log_likelihood).abs() < 0.005, "{open:?} {named:?}");
}

#[test]
fn other_tasks_speak_of_the_users_columns() {
    let (table, context) = (Table::from_array(dummies(600, 0).view()), &mut Context::new());
    let model = merged(&dummies(600, 0), &["bernoulli:4"]);
    assert_eq!((model.filters().unwrap().width(), model.describe().columns.len()), (8, 8));
    assert_eq!(cells_of(&model.couplings(&table, context).unwrap())[1][..2], ["1|3|6", "2|5|7"]);
    assert!(model.report(&table, &ReportOptions::new().samples(300), context).unwrap().to_html().contains("column 6"));
}

#[test]
fn rare_columns_that_miss_each_other_by_chance_stay_apart_and_a_rare_level_joins_its_group() {
    let mut random = SmallRng::seed_from_u64(0);
    for (rows, columns, share) in [(2000, 300, 0.01), (12, 300, 0.5), (40, 300, 0.1)] {
        let noise = Array2::from_shape_simple_fn((rows, columns), || f32::from(random.random_bool(share)));
        assert_eq!(remark(&merged(&noise, &["bernoulli:1"])), "");
    }
    // Level `n` has `n + 1` rows, among columns of rare noise.
    let levels = Vec::from_iter((0..40).flat_map(|level| vec![level; level + 1]));
    let cell = |(row, column): (usize, usize)| {
        if column % 2 == 0 { levels[row] == column / 2 } else { random.random_bool(0.01) }
    };
    let model = merged(&Array2::from_shape_fn((levels.len(), 80), cell).mapv(f32::from), &["bernoulli:1"]);
    assert!(remark(&model).contains("40 binary columns exclude each other in 1 group,"), "{}", remark(&model));
}
