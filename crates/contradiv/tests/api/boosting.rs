//! Growing a product one expert at a time.

use contradiv::Method;

use super::*;

fn boosted(spec: &str) -> TrainOptions {
    experts(&[spec]).method(Method::Boost).chains(500).batch(200)
}

#[test]
fn boosting_nears_joint_training_stops_by_itself_and_resumes() {
    let (table, test) = (bits_table(1000, 12, 0), bits_table(2000, 12, 1));
    let model = fit(&table, &boosted("bernoulli:30"));
    let (count, stage) = (model.describe().experts[0].count(), model.describe().history.remove(0));
    assert!((2..30).contains(&count) && (stage.updates, stage.planned_updates) == (count, count), "{stage:?}");
    let together = fit(&table, &experts(&[&format!("bernoulli:{count}")]).epochs(300));
    let [boosted_fit, joint_fit] = [&model, &together].map(|model| evaluate(model, &test).log_likelihood);
    assert!(boosted_fit > joint_fit - 0.3, "{boosted_fit} against {joint_fit}");
    assert_eq!(bytes_of(&fit_in_two_parts(&table, &boosted("bernoulli:30"), 1)), bytes_of(&model));
}

#[test]
fn other_families_grow_too_and_noise_gets_hardly_any_experts() {
    for spec in ["drelu:2", "mixture:2x2"] {
        let found = evaluate(&fit(&bits_table(400, 24, 0), &boosted(spec)), &bits_table(400, 24, 1));
        assert!(found.log_likelihood > found.independent_log_likelihood + 2.0, "{spec}: {found:?}");
    }
    let mut random = SmallRng::seed_from_u64(0);
    let noise = Table::from_array(Array2::from_shape_simple_fn((800, 8), || u8::from(random.random_bool(0.3))).view());
    assert!(fit(&noise, &boosted("bernoulli:10")).describe().experts.iter().all(|spec| spec.count() <= 1));
    assert_refused(try_fit(&noise, &boosted("bernoulli:10").epochs(3)), &["--epochs"]);
    assert_refused(try_fit(&csv(&mixed_csv(60, true, 0)), &boosted("bernoulli:2")), &["missing cells"]);
}
