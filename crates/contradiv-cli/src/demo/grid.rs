//! Clusters on a grid, which a product makes from stripes and a mixture must list one by one (Hinton 2002).

use std::{f64::consts::TAU, time::Instant};

use contradiv::{
    Context, ErrorKind, LogZOptions, Method, Model, Result, SampleOptions, Table, TrainOptions, ndarray::Array2,
};
use contradiv_charts::{BLUE, GREY, ORANGE, Panel, Point};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::{
    Dice,
    gallery::{Gallery, array},
};
use crate::outcome::{Outcome, aligned};

const EXPERTS: usize = 15;
const SPREAD: f64 = 0.04 / 6.0;
const MISSING: (usize, usize) = (2, 3);
/// The side of a picture of the unit square.
const PIXELS: usize = 180;

fn clusters(count: usize, dice: &mut Dice) -> Array2<f64> {
    let centers: Vec<_> = (1..=5).flat_map(|i| (1..=5).map(move |j| (i, j))).filter(|&at| at != MISSING).collect();
    let mut rows = Array2::zeros((count, 2));
    for mut row in rows.rows_mut() {
        let (i, j) = centers[dice.random_range(0..centers.len())];
        row.iter_mut()
            .zip([i, j])
            .for_each(|(cell, at)| *cell = at as f64 / 6.0 + SPREAD * dice.sample::<f64, _>(StandardNormal));
    }
    rows
}

fn points(rows: &Array2<f64>) -> impl Iterator<Item = Point> {
    rows.rows().into_iter().map(|row| (row[0], row[1]))
}

fn square(title: impl Into<String>) -> Panel {
    Panel::new(title, 0.0..1.0, 0.0..1.0)
}

/// Draws each Gaussian at two standard deviations.
fn with_ellipses(panel: Panel, model: &Model, means: &str) -> Panel {
    let [centers, scales] = ["real.center", "real.scale"].map(|name| array(model, name).reversed_axes());
    let means = array(model, means) * &scales + centers;
    let radii = array(model, "experts.0.log_precisions").mapv(|log| 2.0 * (-0.5 * log).exp()) * scales;
    points(&means).zip(points(&radii)).fold(panel, |panel, (mean, radius)| {
        let turns = (0..=2000).map(|step| TAU * f64::from(step) / 2000.0);
        let mut outline: Vec<Point> =
            turns.map(|turn| (mean.0 + radius.0 * turn.cos(), mean.1 + radius.1 * turn.sin())).collect();
        outline.dedup_by(|a, b| (a.0 - b.0).hypot(a.1 - b.1) < 0.004);
        panel.line("", BLUE, outline)
    })
}

/// A picture for each expert, of how likely it is to be on.
fn stripes(model: &Model, context: &mut Context<'_>) -> Result<Table> {
    let pixel =
        |(index, axis): (usize, usize)| [index % PIXELS, PIXELS - 1 - index / PIXELS][axis] as f64 / PIXELS as f64;
    let pixels = Table::from_array(Array2::from_shape_fn((PIXELS * PIXELS, 2), pixel).view());
    Ok(Table::from_array(model.features(&pixels, context)?.to_array()?.t()).with_image_shape(PIXELS, PIXELS))
}

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let (rows, fresh) = (clusters(1000, dice), Table::from_array(clusters(5000, dice).view()));
    let truth = -(24.0 * TAU * SPREAD * SPREAD).ln() - 1.0;
    let [mixture, product] = [format!("mixture:1x{EXPERTS}"), format!("unigauss:{EXPERTS}")];
    let runs = [
        ("mixture by EM", mixture, Method::Em, "experts.0.locations"),
        ("product by quadrature", product.clone(), Method::Exact, "experts.0.means"),
        ("product by CD-1", product, Method::Cd, "experts.0.means"),
    ];
    let (mut lines, mut results, mut experts, mut samples) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (name, spec, method, means) in runs {
        let epochs = if method == Method::Em { 300 } else { 1000 };
        let (options, started) =
            (TrainOptions::new().experts(spec.parse()?).method(method).epochs(epochs), Instant::now());
        let model = match contradiv::train(Table::from_array(rows.view()), &options, context) {
            Err(error) if error.kind() == ErrorKind::Diverged => {
                lines.push((name, "fell far below independent columns".into()));
                continue;
            }
            trained => trained?.model,
        };
        let (seconds, updates) = (started.elapsed().as_secs_f64(), model.describe().history[0].updates);
        let score = model.evaluate(&fresh, &LogZOptions::new(), context)?.log_likelihood;
        lines.push((name, format!("{score:6.2} nats, after {updates} updates in {seconds:.2} s")));
        results.push(json!({"name": name, "log_likelihood": score, "updates": updates, "seconds": seconds}));
        experts.push(with_ellipses(square(format!("{name}: {score:.2}")), &model, means).dots(ORANGE, points(&rows)));
        let drawn = model.sample(1000, &SampleOptions::new(), context)?.to_array()?;
        samples.push(square("its samples").dots(GREY, points(&drawn)));
        if method == Method::Exact {
            gallery.model(&model)?;
            gallery.table("grid-stripes.png", "where each of its experts is on", &stripes(&model, context)?)?;
        }
    }
    let across = experts.len();
    experts.extend(samples);
    gallery.chart("grid.svg", "each model's Gaussians over the data, and its samples", &experts, across)?;
    lines.push(("the truth", format!("{truth:6.2} nats")));
    let text = format!(
        "24 tight clusters on a grid of 5 x 5, and {EXPERTS} Gaussians to model them. On fresh rows:\n\n{}\n\n\
         The mixture has too few Gaussians to go round. The product's become stripes, whose crossings are the clusters,\n\
         the missing one included. CD's chains never move between clusters, so it cannot learn their shares.",
        aligned(&lines)
    );
    Ok(gallery.finish(text, json!({"truth": truth, "runs": results})))
}
