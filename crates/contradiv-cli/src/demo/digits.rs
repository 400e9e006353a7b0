//! An RBM on small handwritten digits, with every setting left to the defaults.

use contradiv::{
    Context, LogZOptions, Result, SampleOptions, Table, TrainOptions,
    io::{self, ReadOptions},
    ndarray::s,
};
use serde_json::json;

use super::{Dice, gallery::Gallery};
use crate::outcome::{Outcome, describe_evaluation};

const DIGITS: &[u8] = include_bytes!("../../assets/digits.csv.gz");
const CREDIT: &str = "handwritten digits by E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository";
const SIDE: usize = 8;
/// A pixel counts the inked dots in a square of 16.
const HALF_INKED: f64 = 8.0;
const SHOWN: usize = 100;

pub(super) fn run(mut gallery: Gallery<'_>, _dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let grey = io::read_from("digits.csv.gz", DIGITS, &ReadOptions::new(), context)?.to_array()?;
    let inked = grey.slice(s![.., ..SIDE * SIDE]).mapv(|dots| u8::from(dots >= HALF_INKED));
    let all = Table::from_array(inked.view()).with_image_shape(SIDE, SIDE);
    let (test, train): (Vec<usize>, Vec<usize>) = (0..all.height()).partition(|row| row % 7 == 6);

    let model = contradiv::train(&all.select_rows(&train), &TrainOptions::new(), context)?.model;
    let fit = model.evaluate(&all.select_rows(&test), &LogZOptions::new(), context)?;

    gallery.model(&model)?;
    gallery.table("held-out.csv", "the held-out rows", &all.select_rows(&test))?;
    gallery.table("data.png", "some training rows", &all.select_rows(&train[..SHOWN]))?;
    gallery.table("samples.png", "new digits from the model", &model.sample(SHOWN, &SampleOptions::new(), context)?)?;
    gallery.table("filters.png", "what each expert looks for", &model.filters()?)?;
    let text = format!("Trained on {CREDIT}.\nOn held-out rows:\n\n{}", describe_evaluation(&fit));
    Ok(gallery.finish(text, json!({"data": CREDIT, "held_out": fit})))
}
