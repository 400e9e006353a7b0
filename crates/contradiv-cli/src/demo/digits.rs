//! An RBM on small handwritten digits, with every setting chosen by a quick search.

use contradiv::{Context, Effort, LogZOptions, Result, SampleOptions, TrainOptions};
use serde_json::json;

use super::{
    Dice,
    gallery::Gallery,
    handwriting::{CREDIT, Handwriting, SHOWN, first},
};
use crate::outcome::{Outcome, describe_evaluation};

pub(super) fn run(mut gallery: Gallery<'_>, _dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let Handwriting { train, test, .. } = Handwriting::load(context)?;
    let model = contradiv::train(&train, &TrainOptions::new().effort(Effort::Quick), context)?.model;
    let fit = model.evaluate(&test, &LogZOptions::new(), context)?;

    gallery.model_and_report(&model, &test, context)?;
    gallery.table("held-out.csv", "the held-out rows", &test)?;
    gallery.table("data.png", "some training rows", &first(&train, SHOWN))?;
    gallery.table("samples.png", "new digits from the model", &model.sample(SHOWN, &SampleOptions::new(), context)?)?;
    gallery.table("filters.png", "what each expert looks for", &model.filters()?)?;
    let text = format!("Trained on {CREDIT}.\nOn held-out rows:\n\n{}", describe_evaluation(&fit));
    Ok(gallery.finish(text, json!({"data": CREDIT, "held_out": fit})))
}
