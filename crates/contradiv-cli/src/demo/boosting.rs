//! A product grown one expert at a time, beside products of the same sizes trained all at once.

use contradiv::{Context, LogZOptions, Method, Model, Result, TrainOptions};
use contradiv_charts::{BLUE, GREY, ORANGE, Panel};
use serde_json::json;

use super::{
    Dice,
    gallery::Gallery,
    handwriting::{CREDIT, Handwriting},
};
use crate::outcome::{Outcome, aligned};

const SIZES: [usize; 5] = [1, 2, 4, 8, 16];

pub(super) fn run(mut gallery: Gallery<'_>, _dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let Handwriting { train, test, .. } = Handwriting::load(context)?;
    let (mut boosted, mut together, mut last): (Vec<_>, Vec<_>, Option<(Model, f64)>) = Default::default();
    for size in SIZES {
        let options = TrainOptions::new().experts(format!("bernoulli:{size}").parse()?);
        let grown =
            contradiv::train(&train, &options.clone().method(Method::Boost).batch(300).chains(1000), context)?.model;
        let joint = contradiv::train(&train, &options.epochs(400), context)?.model;
        let (fit, joint_fit) = (
            grown.evaluate(&test, &LogZOptions::new(), context)?,
            joint.evaluate(&test, &LogZOptions::new(), context)?,
        );
        boosted
            .push((grown.describe().experts.iter().map(|spec| spec.count()).sum::<usize>() as f64, fit.log_likelihood));
        together.push((size as f64, joint_fit.log_likelihood));
        last = Some((grown, fit.independent_log_likelihood));
    }
    let ((model, independent), most) = (last.expect("there are sizes"), together[SIZES.len() - 1]);
    let from_none = |points: &[(f64, f64)]| [&[(0.0, independent)], points].concat();
    let panel = Panel::new("Held-out log-likelihood", 0.0..most.0 + 0.5, independent - 0.5..most.1 + 2.5)
        .axes("experts", "nats a row")
        .line("trained together", ORANGE, from_none(&together))
        .line("boosted", BLUE, from_none(&boosted))
        .line("independent", GREY, [(0.0, independent), (most.0, independent)]);
    gallery.model_and_report(&model, &test, context)?;
    gallery.chart("boosting.svg", "the likelihood as experts are added", &[panel], 1)?;
    gallery.table("boosted-filters.png", "the experts in the order that they were added", &model.filters()?)?;

    let grown = boosted[SIZES.len() - 1];
    let lines = [
        ("independent", format!("{independent:.2}")),
        ("boosted", format!("{:.2} with {} experts", grown.1, grown.0)),
        ("trained together", format!("{:.2} with {} experts", most.1, most.0)),
    ];
    let text = format!(
        "Trained on {CREDIT}.\nEach new expert learns what the product so far gets wrong. Held-out log-likelihood:\n\n{}",
        aligned(&lines)
    );
    Ok(gallery
        .finish(text, json!({"data": CREDIT, "independent": independent, "boosted": grown.1, "together": most.1})))
}
