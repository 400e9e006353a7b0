//! The bias of contrastive divergence, on 3 x 3 bars and stripes, where everything can be summed exactly.

use std::ops::ControlFlow;

use contradiv::{
    Context, ErrorKind, Method, Model, Observer, Optimizer, Progress, Result, Schedule, Steps, Table, TrainOptions,
    ndarray::{Array1, Array2, Axis},
};
use contradiv_charts::{BLUE, GREEN, GREY, ORANGE, Panel, Point};
use rand::RngExt;
use serde_json::json;

use super::{
    Dice,
    gallery::{Gallery, array},
};
use crate::outcome::{Outcome, aligned};

const SIDE: usize = 3;
const PIXELS: usize = SIDE * SIDE;
const HIDDEN: usize = 6;
const UPDATES: u64 = 20_000;
/// Each point of a curve is a run cut short, so they lie evenly in the logarithm, which costs least.
const POINTS: i32 = 13;

/// Stops training at an update.
struct StopAt(u64);

impl Observer for StopAt {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if progress.done < self.0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

fn every_state(units: usize) -> Array2<f64> {
    Array2::from_shape_fn((1 << units, units), |(state, unit)| (state >> unit & 1) as f64)
}

/// The 16 patterns, of which the blank and the full one come twice, as indices among all rows.
fn patterns() -> Vec<usize> {
    let pattern = |lines: usize, line_of: fn(usize) -> usize| {
        (0..PIXELS).map(|pixel| (lines >> line_of(pixel) & 1) << pixel).sum()
    };
    (0..1 << SIDE)
        .flat_map(|lines| [pattern(lines, |pixel| pixel / SIDE), pattern(lines, |pixel| pixel % SIDE)])
        .collect()
}

/// The probability of every row with every hidden state.
fn joint(model: &Model, nudge: Option<(usize, f64)>) -> Array2<f64> {
    let (visible, hidden, mut weights) = (every_state(PIXELS), every_state(HIDDEN), array(model, "components_"));
    nudge.into_iter().for_each(|(index, size)| weights[[index / PIXELS, index % PIXELS]] += size);
    let biases = visible.dot(&array(model, "intercept_visible_")) + hidden.dot(&array(model, "intercept_hidden_")).t();
    let terms = (visible.dot(&weights.t()).dot(&hidden.t()) + biases).exp();
    &terms / terms.sum()
}

fn after_a_step(rows: &Array1<f64>, joint: &Array2<f64>) -> Array1<f64> {
    let hidden = (rows / joint.sum_axis(Axis(1))).dot(joint);
    joint.dot(&(hidden / joint.sum_axis(Axis(0))))
}

fn divergence(from: &Array1<f64>, to: &Array1<f64>) -> f64 {
    from.iter().zip(to).filter(|(share, _)| **share > 0.0).map(|(share, other)| share * (share / other).ln()).sum()
}

/// The lengths of CD-1's gradient in the weights, and of the term that it drops: the change in the second divergence that
/// comes from the reconstructions' own change.
fn gradient_terms(model: &Model, data: &Array1<f64>) -> [f64; 2] {
    const NUDGE: f64 = 1e-5;
    let here = joint(model, None);
    let (equilibrium, reconstructions) = (here.sum_axis(Axis(1)), after_a_step(data, &here));
    let slopes = (0..HIDDEN * PIXELS).map(|index| {
        let there = joint(model, Some((index, NUDGE)));
        let contrast = |model: &Array1<f64>| divergence(data, model) - divergence(&reconstructions, model);
        let dropped =
            divergence(&after_a_step(data, &there), &equilibrium) - divergence(&reconstructions, &equilibrium);
        [contrast(&there.sum_axis(Axis(1))) - contrast(&equilibrium), dropped].map(|change| change / NUDGE)
    });
    slopes.fold([0.0; 2], |lengths: [f64; 2], slope| [lengths[0].hypot(slope[0]), lengths[1].hypot(slope[1])])
}

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let (rows, seed) =
        (Table::from_array(every_state(PIXELS).select(Axis(0), &patterns()).view()), u64::from(dice.random::<u32>()));
    let mut data = Array1::zeros(1 << PIXELS);
    patterns().into_iter().for_each(|row| data[row] += 1.0 / rows.height() as f64);
    let shared = TrainOptions::new().experts(format!("bernoulli:{HIDDEN}").parse()?).epochs(UPDATES as usize);
    let shared = shared.optimizer(Optimizer::Sgd).rate(0.1).schedule(Schedule::Constant);
    let chains = |method: Method, steps: Steps| shared.clone().method(method).steps(steps);
    let runs = [
        ("CD-1", ORANGE, chains(Method::Cd, Steps::fixed(1))),
        ("CD-10", GREEN, chains(Method::Cd, Steps::fixed(10))),
        ("CD, 1 rising to 25", BLUE, chains(Method::Cd, Steps::rising(1, 25))),
        ("PCD", ORANGE, chains(Method::Pcd, Steps::fixed(1))),
        ("parallel tempering", GREEN, chains(Method::Pt, Steps::fixed(1))),
        ("unbiased CD", BLUE, chains(Method::UnbiasedCd, Steps::fixed(5))),
        ("exact gradient", GREY, shared.clone().method(Method::Exact)),
    ];
    let stops: Vec<f64> = (0..POINTS).rev().map(|halvings| (UPDATES as f64 * 0.6f64.powi(halvings)).round()).collect();
    let mut histories = Vec::new();
    for (_, _, options) in &runs {
        let cut_short = |&stop: &f64| {
            contradiv::train(
                &rows,
                options,
                &mut Context::new().seed(seed).threads(1).observer(&mut StopAt(stop as u64)),
            )
        };
        // Persistent chains can ruin the model for a while, which leaves a gap in their curve.
        let model = |stop| match cut_short(stop) {
            Err(error) if error.kind() == ErrorKind::Diverged => Ok(None),
            trained => trained.map(|trained| Some(trained.model)),
        };
        histories.push(stops.iter().map(model).collect::<Result<Vec<_>>>()?);
        // The caller's observer hears of the progress, and can stop the demo.
        histories[0][0].as_ref().map(|model| model.features(&rows, context)).transpose()?;
    }
    let curve = |run: usize, measure: &dyn Fn(&Model) -> f64| -> Vec<Point> {
        stops
            .iter()
            .zip(&histories[run])
            .map(|(stop, model)| (stop.log10(), model.as_ref().map_or(f64::NEG_INFINITY, measure)))
            .collect()
    };
    let likelihood = |model: &Model| data.dot(&joint(model, None).sum_axis(Axis(1)).ln());
    let panel = |title: &str, label, y| {
        Panel::new(title, stops[0].log10()..stops[stops.len() - 1].log10() + 0.1, y).axes("log10 updates", label)
    };
    let likelihoods = |title: &str, shown: [usize; 4]| {
        let add = |panel: Panel, run: usize| panel.line(runs[run].0, runs[run].1, curve(run, &likelihood));
        shown.into_iter().fold(panel(title, "exact log-likelihood", -6.5..-1.5), add)
    };
    let divergence_of = |steps: usize| {
        curve(0, &|model| {
            let joint = joint(model, None);
            divergence(&(0..steps).fold(data.clone(), |rows, _| after_a_step(&rows, &joint)), &joint.sum_axis(Axis(1)))
        })
    };
    let term = |term: usize| curve(0, &|model| gradient_terms(model, &data)[term]);
    let panels =
        [
            likelihoods("Chains from the data", [0, 1, 2, 6]),
            likelihoods("Chains that aim at the model", [3, 4, 5, 6]),
            (panel("CD-1 lowers only the gap", "nats", 0.0..4.5).line("KL(data, model)", ORANGE, divergence_of(0)))
                .line("KL(one step, model)", BLUE, divergence_of(1)),
            (panel("The term that CD-1 drops", "length", 0.0..0.3).line("its gradient", ORANGE, term(0))).line(
                "the dropped term",
                BLUE,
                term(1),
            ),
        ];
    histories[runs.len() - 1][stops.len() - 1].iter().try_for_each(|model| gallery.model(model))?;
    gallery.chart("bias.svg", "exact likelihoods during training, and the terms of CD", &panels, 2)?;

    let ends = |run: usize| {
        let mut values = curve(run, &likelihood).into_iter().map(|(_, value)| value);
        (values.clone().fold(f64::MIN, f64::max), values.next_back().unwrap_or_default())
    };
    let lines: Vec<_> =
        (0..runs.len()).map(|run| (runs[run].0, format!("best {:.2}, last {:.2}", ends(run).0, ends(run).1))).collect();
    let runs: Vec<_> =
        (0..runs.len()).map(|run| json!({"method": runs[run].0, "best": ends(run).0, "last": ends(run).1})).collect();
    let best = -divergence(&data, &Array1::ones(data.len())).abs();
    let text = format!(
        "Exact log-likelihood a row on bars and stripes, where no model can pass {best:.2}:\n\n{}\n\n\
         Once chains mix slowly, persistent ones lag behind the model, and unbiased CD's gradient becomes very noisy.",
        aligned(&lines)
    );
    Ok(gallery.finish(text, json!({"runs": runs})))
}
