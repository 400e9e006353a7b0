//! A product for each digit, and a classifier on their scores.

use contradiv::{
    Context, Result, SampleOptions, TrainOptions,
    ndarray::{Array2, ArrayView1},
};
use contradiv_charts::{BLUE, ORANGE, Panel};
use serde_json::json;

use super::{
    Dice,
    gallery::Gallery,
    handwriting::{CREDIT, Handwriting, SHOWN, pictures},
};
use crate::outcome::{Outcome, aligned};

const PAIR: [usize; 2] = [3, 8];

fn nearest(rows: &Array2<f64>, row: ArrayView1<'_, f64>) -> usize {
    let distance = |other: usize| rows.row(other).iter().zip(row).filter(|(a, b)| a != b).count();
    (0..rows.nrows()).min_by_key(|&other| distance(other)).unwrap_or(0)
}

pub(super) fn run(mut gallery: Gallery<'_>, _dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let Handwriting { train, test, train_labels, test_labels } = Handwriting::load(context)?;
    let (rows, labels, test_rows, truth) =
        (train.to_array()?, train_labels.to_array()?, test.to_array()?, test_labels.to_array()?);
    let options = TrainOptions::new().experts("bernoulli:16".parse()?).epochs(600).l2(0.01);
    let model = contradiv::train(&train.with_labels(&train_labels)?, &options, context)?.model;
    let predictions = model.predict(&test.with_labels(&test_labels)?, context)?;
    let misses =
        test_rows.rows().into_iter().zip(&truth).filter(|(row, truth)| labels[[nearest(&rows, *row), 0]] != **truth);
    let (ours, neighbour) = (predictions.error_rate.unwrap_or_default(), misses.count() as f64 / truth.len() as f64);

    let samples = model.sample(SHOWN, &SampleOptions::new(), context)?;
    let labelled = samples.with_keys_as_columns();
    let mut order: Vec<usize> = (0..SHOWN).collect();
    order.sort_by_key(|&row| labelled.cell(row, 0).to_string());
    let shares = predictions.table.to_array()?;
    let points = |digit: usize| {
        let own = shares.rows().into_iter().zip(&truth).filter(move |(_, truth)| **truth == digit as f64);
        own.map(|(shares, _)| PAIR.map(|digit| shares[1 + digit].max(1e-8).log10()).into())
    };
    let panel = Panel::new("Held-out threes (blue) and eights", -8.2..0.2, -8.2..0.2).axes("log10 P(3)", "log10 P(8)");

    gallery.model(&model)?;
    gallery.table(
        "class-samples.png",
        "new digits, class after class",
        &pictures(samples.select_rows(&order).to_array()?.view()),
    )?;
    gallery.chart(
        "classes.svg",
        "how two classes are told apart",
        &[panel.discs(BLUE, points(PAIR[0])).discs(ORANGE, points(PAIR[1]))],
        1,
    )?;
    let rates = [("a product for each class", ours), ("nearest neighbour", neighbour)];
    let text = format!(
        "Trained on {CREDIT}.\nWrong on held-out rows:\n\n{}",
        aligned(&rates.map(|(name, rate)| (name, format!("{:.1}%", 100.0 * rate))))
    );
    Ok(gallery.finish(text, json!({"data": CREDIT, "error_rate": ours, "nearest_neighbour_error_rate": neighbour})))
}
