//! Independent components analysis as a square product, by the exact gradient and by contrastive divergence.

use std::time::Instant;

use contradiv::{
    Context, Method, Result, Table, TrainOptions,
    ndarray::{Array2, Axis},
};
use contradiv_charts::{BLUE, GREY, Panel};
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use serde_json::json;

use super::{
    Dice,
    gallery::{Gallery, array},
};
use crate::outcome::{Outcome, aligned};

const SOURCES: usize = 8;
const ROWS: usize = 5000;
const PLOTTED: usize = 1500;

/// How far a matrix is from a permutation with scales: from 0 to 1 (Amari, Cichocki and Yang 1996).
fn amari_distance(matrix: &Array2<f64>) -> f64 {
    let sizes = matrix.mapv(f64::abs);
    let excess = |axis| sizes.map_axis(Axis(axis), |lane| lane.sum() / lane.fold(0.0, |a, &b| b.max(a)) - 1.0).sum();
    (excess(0) + excess(1)) / (2 * SOURCES * (SOURCES - 1)) as f64
}

/// The first source against the column that follows it most closely, both standardised.
fn against_the_source(title: String, sources: &Array2<f64>, columns: &Array2<f64>) -> Panel {
    let [sources, columns] = [sources, columns].map(|rows| rows / rows.std_axis(Axis(0), 0.0));
    let agreements = sources.column(0).dot(&columns);
    let best = (0..SOURCES).max_by(|&a, &b| agreements[a].abs().total_cmp(&agreements[b].abs())).unwrap_or(0);
    let points = (0..PLOTTED).map(|row| (sources[[row, 0]], agreements[best].signum() * columns[[row, best]]));
    Panel::new(title, -5.0..5.0, -5.0..5.0).line("", GREY, [(-4.9, -4.9), (4.9, 4.9)]).dots(BLUE, points)
}

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let sources =
        Array2::from_shape_simple_fn((ROWS, SOURCES), || dice.sample::<f64, _>(Exp1) - dice.sample::<f64, _>(Exp1));
    let mixing = Array2::from_shape_simple_fn((SOURCES, SOURCES), || dice.sample::<f64, _>(StandardNormal));
    let mixed = sources.dot(&mixing.t());
    let table = Table::from_array(mixed.view());

    let mut lines = vec![("as mixed", format!("{:.4}", amari_distance(&mixing)))];
    let (mut results, mut panels) = (Vec::new(), vec![against_the_source("as mixed".into(), &sources, &mixed)]);
    let mut matrices = vec![mixing.clone()];
    for (name, method) in [("exact gradient", Method::Exact), ("CD-1 with HMC", Method::Cd)] {
        let options = TrainOptions::new().experts(format!("logistic:{SOURCES}").parse()?).method(method).epochs(400);
        let started = Instant::now();
        let model = contradiv::train(&table, &options, context)?.model;
        let (seconds, matrix) = (started.elapsed().as_secs_f64(), array(&model, "experts.0.filters").dot(&mixing));
        let distance = amari_distance(&matrix);
        lines.push((name, format!("{distance:.4}, in {seconds:.2} s")));
        results.push(json!({"name": name, "amari_distance": distance, "seconds": seconds}));
        panels.push(against_the_source(name.into(), &sources, &model.features(&table, context)?.to_array()?));
        matrices.push(matrix);
        if method == Method::Exact {
            gallery.model_and_report(&model, &table, context)?;
        }
    }
    gallery.chart("ica.svg", "one true source, across, against its best match", &panels, panels.len())?;
    let scaled = |(index, cell): (usize, usize)| {
        let row = matrices[index].row(cell / SOURCES);
        row[cell % SOURCES].abs() / row.dot(&row).sqrt()
    };
    let pictures = Table::from_array(Array2::from_shape_fn((matrices.len(), SOURCES * SOURCES), scaled).view());
    gallery.table("ica-matrices.png", "each output's share of each source, in the same order", &pictures)?;
    let text = format!(
        "{SOURCES} Laplace sources, mixed, and unmixed by as many logistic experts. The Amari distance is 0 when every\n\
         output is one source:\n\n{}",
        aligned(&lines)
    );
    Ok(gallery.finish(text, json!({"runs": results})))
}
