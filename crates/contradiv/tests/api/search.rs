//! Settings that are chosen on held-out rows.

use std::time::Duration;

use contradiv::{Effort, Stop};

use super::*;

fn quick() -> TrainOptions {
    TrainOptions::new().effort(Effort::Quick)
}

#[test]
fn noise_gets_the_independent_model_and_heavy_tails_get_their_family() {
    let mut random = SmallRng::seed_from_u64(0);
    let noise = Table::from_array(Array2::from_shape_simple_fn((200, 20), || u8::from(random.random_bool(0.3))).view());
    let model = fit(&noise, &quick());
    let found = evaluate(&model, &noise);
    assert!(
        model.describe().experts.is_empty() && (found.log_likelihood - found.independent_log_likelihood).abs() < 1e-4
    );

    let sources = Array2::from_shape_simple_fn((1500, 6), || {
        random.random_range(-1.0..1.0) / random.random_range(0.0..1f64).sqrt()
    });
    let rows = sources.dot(&Array2::from_shape_simple_fn((6, 6), || random.random_range(-1.0..1.0)));
    assert_eq!(fit(&Table::from_array(rows.view()), &quick()).describe().experts[0].kind(), "student-t");
}

#[test]
fn what_is_given_is_kept_and_the_rule_is_told() {
    let (mut listener, options) = (Listener::default(), quick().experts("bernoulli:5".parse().unwrap()).rate(0.02));
    let model =
        contradiv::train(bits_table(400, 12, 0), &options, &mut Context::new().observer(&mut listener)).unwrap().model;
    let chosen = &model.describe().history[0];
    assert!(
        chosen.options.contains("bernoulli:5 ") && chosen.options.contains("--rate 0.02 ") && chosen.rows == 400,
        "{chosen:?}"
    );
    assert!(
        listener.notes.iter().any(|note| note.contains("133 rows, held out by the rule random")),
        "{:?}",
        listener.notes
    );
}

struct StopInSearch;

impl Observer for StopInSearch {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if progress.stage == "choosing settings" && progress.done > 20 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

#[test]
fn an_interrupted_search_gives_its_best_model_and_resumes_to_the_same_bytes() {
    let (table, folder) = (bits_table(400, 12, 0), tempfile::tempdir().unwrap());
    let options = quick().checkpoint(folder.path().join("checkpoint"));
    let stopped =
        contradiv::train(&table, &options, &mut Context::new().seed(7).threads(1).observer(&mut StopInSearch)).unwrap();
    let found = evaluate(&Model::load(folder.path().join("checkpoint")).unwrap(), &table);
    assert!(
        stopped.stop == Stop::Interrupted && found.log_likelihood > found.independent_log_likelihood + 1.0,
        "{found:?}"
    );

    let mut listener = Listener::default();
    let resumed = contradiv::train(&table, &options.resume(true), &mut Context::new().observer(&mut listener)).unwrap();
    assert!(listener.notes.iter().any(|note| note.starts_with("resuming the search after")));
    let unbroken = contradiv::train(&table, &quick(), &mut Context::new().seed(7)).unwrap();
    assert_eq!(bytes_of(&resumed.model), bytes_of(&unbroken.model));
}

#[test]
fn a_trial_that_stands_in_for_the_final_run_has_its_bytes() {
    let (table, folder) = (bits_table(400, 12, 0), tempfile::tempdir().unwrap());
    let options = quick().valid(bits_table(200, 12, 1)).experts("bernoulli:4".parse().unwrap());
    let mut listener = Listener { stop_at: Some(1), ..Listener::default() };
    let found = contradiv::train(&table, &options, &mut Context::new().observer(&mut listener)).unwrap();
    assert_eq!(found.stop, Stop::Finished);

    // A resumed search holds no model of the trials before, so it makes the final run itself.
    let options = options.checkpoint(folder.path().join("checkpoint")).checkpoint_every(Duration::ZERO);
    fit(&table, &options);
    assert_eq!(bytes_of(&fit(&table, &options.resume(true))), bytes_of(&found.model));
}
