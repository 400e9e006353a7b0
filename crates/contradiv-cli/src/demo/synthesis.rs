//! Analysis by synthesis: a damaged digit is explained by the hidden units, and redrawn from them.

use contradiv::{
    Context, Result, TrainOptions,
    ndarray::{Array2, Axis, s, stack},
};
use rand::RngExt;
use serde_json::json;

use super::{
    Dice,
    gallery::{Gallery, array},
    handwriting::{CREDIT, Handwriting, SIDE, pictures},
};
use crate::outcome::{Outcome, aligned};

const HIDDEN_LINES: usize = 3;
const SHOWN: usize = 16;

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let Handwriting { train, test, .. } = Handwriting::load(context)?;
    let model =
        contradiv::train(&train, &TrainOptions::new().experts("bernoulli:64".parse()?).epochs(500).l2(0.002), context)?
            .model;
    let whole = test.to_array()?;
    let mut damaged = whole.clone();
    for mut row in damaged.rows_mut() {
        let top = dice.random_range(0..=SIDE - HIDDEN_LINES);
        row.slice_mut(s![top * SIDE..(top + HIDDEN_LINES) * SIDE]).fill(f64::NAN);
    }
    let explanation = model.features(&pictures(damaged.view()), context)?.to_array()?;
    let logits = explanation.dot(&array(&model, "components_")) + array(&model, "intercept_visible_").t();
    let redrawn = logits.mapv(|logit| 1.0 / (1.0 + (-logit).exp()));
    let filled = model.fill(&pictures(damaged.view()), context)?.to_array()?;

    let usual =
        train.to_array()?.mean_axis(Axis(0)).expect("there are rows").round() + Array2::<f64>::zeros(whole.dim());
    let share_right = |guesses: &Array2<f64>| {
        let hidden = guesses.iter().zip(&whole).zip(&damaged).filter(|(_, seen)| seen.is_nan());
        hidden.filter(|((guess, truth), _)| guess == truth).count() as f64
            / (whole.nrows() * HIDDEN_LINES * SIDE) as f64
    };
    let (ours, baseline) = (share_right(&filled), share_right(&usual));

    let grey = damaged.mapv(|pixel| if pixel.is_nan() { 0.5 } else { pixel });
    let stages =
        stack(Axis(1), &[&whole, &grey, &redrawn, &filled].map(|rows| rows.slice(s![..SHOWN, ..]))).expect("one shape");
    let stages = stages.to_shape((4 * SHOWN, SIDE * SIDE)).expect("the same length");
    gallery.model_and_report(&model, &test, context)?;
    gallery.table(
        "synthesis.png",
        "in fours: a digit, its damage, the hidden units' drawing, the repair",
        &pictures(stages.view()),
    )?;
    let shares = [("by the model", ours), ("by each pixel's usual value", baseline)];
    let text = format!(
        "Trained on {CREDIT}.\nWith {HIDDEN_LINES} of {SIDE} lines hidden in held-out digits, pixels restored correctly:\n\n{}",
        aligned(&shares.map(|(name, share)| (name, format!("{:.1}%", 100.0 * share))))
    );
    Ok(gallery.finish(text, json!({"data": CREDIT, "restored": ours, "restored_by_usual_value": baseline})))
}
