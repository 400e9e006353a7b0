//! What multiplying densities does that adding them cannot, in one dimension.

use std::{f64::consts::TAU, ops::Range};

use contradiv::{Context, Result, Table, TrainOptions, ndarray::Array2};
use contradiv_charts::{BLUE, GREEN, GREY, ORANGE, Panel, Point};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::{
    Dice,
    gallery::{Gallery, array},
};
use crate::outcome::{Outcome, aligned};

const SPAN: Range<f64> = -6.0..6.0;
const POINTS: usize = 400;
const STEP: f64 = (SPAN.end - SPAN.start) / POINTS as f64;
const SHARED_BY: usize = 4;

fn normal(mean: f64, spread: f64) -> impl Fn(f64) -> f64 + Copy {
    move |x| (-0.5 * ((x - mean) / spread).powi(2)).exp() / (spread * TAU.sqrt())
}

fn curve(function: impl Fn(f64) -> f64) -> Vec<Point> {
    (0..POINTS).map(|point| SPAN.start + (point as f64 + 0.5) * STEP).map(|x| (x, function(x))).collect()
}

fn density(function: impl Fn(f64) -> f64) -> Vec<Point> {
    let total: f64 = curve(&function).iter().map(|(_, height)| height * STEP).sum();
    curve(|x| function(x) / total)
}

fn both_ways(title: &str, top: f64, a: impl Fn(f64) -> f64, b: impl Fn(f64) -> f64) -> Panel {
    (Panel::new(title, SPAN, 0.0..top).line("two experts", GREY, curve(&a)).line("", GREY, curve(&b)))
        .line("mixture", ORANGE, density(|x| a(x) + b(x)))
        .line("product", BLUE, density(|x| a(x) * b(x)))
}

/// Uni-gauss experts are dimples in a flat energy. A product adds the dimples; a mixture takes about the deeper.
fn dimples(title: &str, apart: f64) -> Panel {
    let [a, b] = [-0.5, 0.5].map(|side| move |x| 1.0 + 30.0 * normal(side * apart, 0.6)(x));
    (Panel::new(title, SPAN, -6.5..2.5).line("two experts", GREY, curve(|x| -a(x).ln())).line(
        "",
        GREY,
        curve(|x| -b(x).ln()),
    ))
    .line("mixture", ORANGE, curve(|x| -(0.5 * (a(x) + b(x))).ln()))
    .line("product", BLUE, curve(|x| -(a(x) * b(x)).ln()))
}

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let (mut sharpening, mut variances) = (Panel::new("M equal experts multiplied", SPAN, 0.0..1.2), Vec::new());
    for (experts, color) in [(1, GREY), (4, GREEN), (16, BLUE)] {
        let product = density(|x| normal(0.0, 1.5)(x).powi(experts));
        variances.push((experts, product.iter().map(|(x, height)| x * x * height * STEP).sum::<f64>()));
        sharpening = sharpening.line(&format!("M = {experts}"), color, product);
    }

    let rows = Array2::from_shape_simple_fn((2000, 1), || dice.sample::<f64, _>(StandardNormal));
    let options = TrainOptions::new().experts(format!("gaussian:{SHARED_BY}").parse()?);
    let model = contradiv::train(Table::from_array(rows.view()), &options, context)?.model;
    let (mean, spread) =
        (array(&model, "real.center")[[0, 0]], array(&model, "experts.0.filters")[[0, 0]].abs().recip());
    let fitted = Panel::new(format!("{SHARED_BY} experts fitted to N(0, 1)"), SPAN, 0.0..0.55)
        .line("each expert", GREY, curve(normal(mean, spread)))
        .line("product", BLUE, density(|x| normal(mean, spread)(x).powi(SHARED_BY as i32)));

    let two_peaks = |x| 0.5 * (normal(-2.5, 0.7)(x) + normal(2.5, 0.7)(x));
    let panels = [
        both_ways("Adding against multiplying", 0.65, normal(-1.5, 1.2), normal(1.5, 1.2)),
        both_ways("One expert vetoes a peak", 0.8, two_peaks, normal(2.0, 1.5)),
        sharpening,
        dimples("Energy: far dimples stay apart", 6.0),
        dimples("Energy: near dimples deepen", 1.0),
        fitted,
    ];
    gallery.model(&model)?;
    gallery.chart("mixture-vs-product.svg", "densities and energies, added and multiplied", &panels, 3)?;
    let labels: Vec<String> = variances.iter().map(|(experts, _)| format!("M = {experts}")).collect();
    let lines: Vec<_> =
        labels.iter().zip(&variances).map(|(label, (_, variance))| (&label[..], format!("{variance:.3}"))).collect();
    let text = format!(
        "A mixture is vague where its parts disagree. In a product each can veto, and M equal ones have 1/M of the\n\
         variance:\n\n{}\n\nSo experts can be vague: each of {SHARED_BY} fitted to rows of variance {:.2} has variance {:.2}.",
        aligned(&lines),
        rows.var(0.0),
        spread * spread
    );
    let variances: Vec<_> =
        variances.iter().map(|(experts, variance)| json!({"experts": experts, "variance": variance})).collect();
    Ok(gallery.finish(text, json!({"products": variances, "fitted_expert_variance": spread * spread})))
}
