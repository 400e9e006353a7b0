//! Missing cells in queries, and the labels that outputs carry.

use contradiv::{Method, ndarray::array};

use super::*;

fn trees() -> Model {
    fit(&csv(&mixed_csv(300, true, 0)), &experts(&["mixture:1x6"]).method(Method::Exact).epochs(500))
}

#[test]
fn the_filled_value_is_the_likelier_one_and_draws_follow_its_probability() {
    for bias in [-0.8, 2.0] {
        let model = Model::from_rbm(array![[1.0, -2.0, 0.5]].view(), array![0.2, bias, 0.1].view(), array![0.5].view())
            .unwrap();
        let [off, on] = scores(&model, &csv("1,0,0\n1,1,0"))[..] else { unreachable!() };
        let share = 1.0 / (1.0 + (off - on).exp());
        assert_eq!(
            model.fill(&csv("1,?,0"), &mut Context::new()).unwrap().to_array().unwrap(),
            array![[1.0, share.round(), 0.0]]
        );
        let means = model
            .sample_given(&csv("1,?,0"), 10_000, &mut Context::new())
            .unwrap()
            .to_array()
            .unwrap()
            .mean_axis(contradiv::ndarray::Axis(0))
            .unwrap();
        assert!(means[0] == 1.0 && means[2] == 0.0 && (means[1] - share).abs() < 0.0225, "{means} against {share}");
    }
}

#[test]
fn filling_changes_only_the_missing_cells() {
    let table = csv("note,old,size,tree,tall\n=x,TRUE,21.123456789012,,\n007,,,ash,1\n,False,11,Elm,0\n");
    let filled = cells_of(&trees().fill(&table, &mut Context::new()).unwrap());
    assert_eq!(filled[..2], [["note", "old", "size", "tree", "tall"], ["=x", "TRUE", "21.123456789012", "oak", "0"]]);
    assert!(
        filled[2][..2] == ["007", "false"] && (1.5..2.5).contains(&filled[2][2].parse::<f64>().unwrap()),
        "{:?}",
        filled[2]
    );
    assert_eq!(filled[3], ["", "False", "11", "Elm", "0"]);
}

#[test]
fn a_model_too_large_to_list_fills_by_clamped_chains() {
    let model = fit(&csv(&mixed_csv(300, false, 0)), &experts(&["bernoulli:40"]).epochs(500));
    let filled = cells_of(&model.fill(&csv("tree,size,tall,old\noak,,0,\n"), &mut Context::new()).unwrap());
    assert!((20.0..24.0).contains(&filled[1][1].parse::<f64>().unwrap()) && filled[1][3] == "true", "{filled:?}");
}

#[test]
fn given_rows_may_leave_out_columns_and_full_ones_come_back() {
    let model = trees();
    let drawn = cells_of(&model.sample_given(&csv("Tree\noak\nash\n"), 100, &mut Context::new()).unwrap());
    assert_eq!(drawn[0], ["Tree", "size", "tall", "old"]);
    let is_large = |row: &&Vec<String>| row[1].parse::<f64>().unwrap() > 15.0;
    assert!(drawn[1..=100].iter().filter(is_large).count() > 90 && drawn[101..].iter().filter(is_large).count() < 10);
    let full = csv(&mixed_csv(5, false, 1));
    assert_eq!(cells_of(&model.sample_given(&full, 1, &mut Context::new()).unwrap()), cells_of(&full));
}

#[test]
fn dates_and_names_are_carried_to_every_row_of_output() {
    let line = |row: usize| format!("2024-03-{:02},{},id{row},{}\n", row + 1, row % 2, row / 2 % 2);
    let table = csv(&format!("day,a,name,b\n{}", (0..20).map(line).collect::<String>()));
    let (model, context) = (fit(&table, &experts(&["bernoulli:1"]).epochs(1)), &mut Context::new());
    let outputs = [
        ("log_probability", model.score(&table, &LogZOptions::new(), context).unwrap().table),
        ("unnormalized_log_probability", model.score_unnormalized(&table, context).unwrap()),
        ("bernoulli_1", model.features(&table, context).unwrap()),
        ("a", model.reconstruct(&table, &Default::default(), context).unwrap()),
    ];
    for (first, output) in outputs {
        let cells = cells_of(&read("a.csv", written("a.csv", &output).unwrap()).unwrap());
        assert!(cells[0][..3] == ["day", "name", first] && cells[20][..2] == ["2024-03-20", "id19"], "{cells:?}");
        assert_eq!(read("a.npy", written("a.npy", &output).unwrap()).unwrap().width(), output.width());
    }
}
