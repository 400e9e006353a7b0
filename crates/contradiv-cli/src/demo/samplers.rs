//! Three ways to sample one small product, beside the one easy way to sample a mixture.

use contradiv::{
    Context, LogZOptions, Model, Result, SampleOptions, Sampler, Table, TrainOptions,
    ndarray::{Array2, arr1, arr2},
};
use contradiv_charts::{BLUE, GREEN, GREY, ORANGE, Panel};
use serde_json::json;

use super::{Dice, gallery::Gallery};
use crate::outcome::{Outcome, aligned};

const BITS: usize = 4;
const STATES: usize = 1 << BITS;
const SAMPLES: usize = 5000;
/// Two experts that like much the same rows, so that either one's being on makes the other's likelier.
const WEIGHTS: [[f32; BITS]; 2] = [[2.5, 2.5, 2.0, -1.0], [2.5, 2.0, -1.0, 2.5]];
const VISIBLE_BIAS: [f32; BITS] = [-2.5, -2.0, -0.5, -0.5];
const HIDDEN_BIAS: [f32; 2] = [-3.0, -3.0];

fn every_row() -> Table {
    Table::from_array(Array2::from_shape_fn((STATES, BITS), |(state, bit)| (state >> bit) as u8 & 1).view())
}

fn probabilities(model: &Model, context: &mut Context<'_>) -> Result<Vec<f64>> {
    Ok(model.score(&every_row(), &LogZOptions::new(), context)?.table.to_array()?.iter().map(|log| log.exp()).collect())
}

/// The samples' shares against the true ones, and the total variation between them.
fn compare(title: &str, truth: &[f64], samples: &Table) -> Result<(Panel, f64)> {
    let mut shares = [0.0; STATES];
    for row in samples.to_array()?.rows() {
        shares[row.iter().rfold(0, |state, &bit| 2 * state + bit as usize)] += 1.0 / SAMPLES as f64;
    }
    let points = |shares: &[f64]| (0..).map(f64::from).zip(shares.to_vec());
    let panel = Panel::new(title, -0.5..STATES as f64 - 0.5, 0.0..0.3).axes("row, as a binary number", "share");
    let distance = shares.iter().zip(truth).map(|(share, truth)| (share - truth).abs() / 2.0).sum();
    Ok((panel.line("exact", GREY, points(truth)).discs(BLUE, points(&shares)), distance))
}

/// The joint probabilities of the two hidden units, from each one's given each row.
fn joint_probabilities(rows: &[f64], on: &Array2<f64>) -> [f64; 4] {
    let given = |row: usize, pair: usize| {
        (0..2).map(|unit| if pair >> unit & 1 == 1 { on[[row, unit]] } else { 1.0 - on[[row, unit]] }).product::<f64>()
    };
    std::array::from_fn(|pair| rows.iter().enumerate().map(|(row, share)| share * given(row, pair)).sum())
}

fn dependence(title: &str, joint: [f64; 4]) -> (Panel, f64) {
    let [first, second] = [joint[1] + joint[3], joint[2] + joint[3]];
    let apart = [(1.0 - first) * (1.0 - second), first * (1.0 - second), (1.0 - first) * second, first * second];
    let points = |shares: [f64; 4]| (0..).map(f64::from).zip(shares);
    let panel = Panel::new(title, -0.3..3.3, 0.0..0.7).axes("both switches, as a binary number", "probability");
    let correlation = (joint[3] - apart[3]) / (apart[0] * apart[3]).sqrt();
    (panel.line("if independent", GREEN, points(apart)).discs(ORANGE, points(joint)), correlation)
}

pub(super) fn run(mut gallery: Gallery<'_>, _dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let product = Model::from_rbm(arr2(&WEIGHTS).view(), arr1(&VISIBLE_BIAS).view(), arr1(&HIDDEN_BIAS).view())?;
    let (truth, mut panels, mut distances) = (probabilities(&product, context)?, Vec::new(), Vec::new());
    let ways = [
        ("agreement: all must agree", Sampler::Agreement),
        ("Metropolis: needs only f", Sampler::Metropolis),
        ("Gibbs: layer by layer", Sampler::Gibbs),
    ];
    for (title, sampler) in ways {
        let samples = product.sample(SAMPLES, &SampleOptions::new().sampler(sampler).steps(100), context)?;
        let (panel, distance) = compare(title, &truth, &samples)?;
        panels.push(panel);
        distances.push((title, distance));
    }
    let rows = product.sample(SAMPLES, &SampleOptions::new(), context)?;
    let mixture =
        contradiv::train(&rows, &TrainOptions::new().experts("mixture:1x2".parse()?).epochs(300), context)?.model;
    let title = "a mixture: pick a part, draw";
    let (panel, distance) =
        compare(title, &probabilities(&mixture, context)?, &mixture.sample(SAMPLES, &SampleOptions::new(), context)?)?;
    distances.push((title, distance));

    let on = product.features(&every_row(), context)?.to_array()?;
    let (alone, correlation) = dependence("Hidden states alone", joint_probabilities(&truth, &on));
    let one_row: Vec<f64> = (0..STATES).map(|state| f64::from(state == 0b0001)).collect();
    panels.extend([panel, alone, dependence("Hidden states given a row", joint_probabilities(&one_row, &on)).0]);
    gallery.model(&product)?;
    gallery.chart("samplers.svg", "each sampler's rows against the truth, and the hidden states", &panels, 3)?;
    let text = format!(
        "Total variation between {SAMPLES} samples and the truth:\n\n{}\n\nThe two hidden states have a correlation of {correlation:.2}, \
         so a product cannot draw them first.\nGiven a row they are independent, which makes Gibbs sampling easy.",
        aligned(&distances.iter().map(|&(title, distance)| (title, format!("{distance:.3}"))).collect::<Vec<_>>())
    );
    let distances: Vec<f64> = distances.into_iter().map(|(_, distance)| distance).collect();
    Ok(gallery.finish(text, json!({"total_variations": distances, "hidden_correlation": correlation})))
}
