//! The library as its users see it.

mod boosting;
mod classes;
mod columns;
mod couplings;
mod direct;
mod experts;
mod files;
mod formats;
mod fuzz;
mod gaps;
#[cfg(feature = "gpu")]
mod gpu;
mod groups;
mod linear_units;
mod lines;
mod models;
mod queries;
mod ranks;
mod real;
mod released;
mod reports;
mod search;
mod splits;
mod tempering;
mod text;
mod training;
mod transforms;

use std::ops::ControlFlow;

use contradiv::{
    Context, Evaluation, LogZOptions, Model, Observer, Progress, Result, Table, TrainOptions,
    io::{self, ReadOptions},
    ndarray::Array2,
};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

/// Hears everything, and stops training at a chosen update.
#[derive(Default)]
struct Listener {
    stop_at: Option<u64>,
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Observer for Listener {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        let stops = progress.stage == "training" && Some(progress.done) == self.stop_at;
        if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn note(&mut self, message: &str) {
        self.notes.push(message.into());
    }

    fn warn(&mut self, message: &str) {
        self.warnings.push(message.into());
    }
}

/// Noisy copies of four binary prototypes.
fn clustered_bits(rows: usize, columns: usize, seed: u64) -> Array2<u8> {
    let mut random = SmallRng::seed_from_u64(seed);
    Array2::from_shape_fn((rows, columns), |(row, column)| u8::from((row % 4 == column % 4) != random.random_bool(0.1)))
}

fn bits_table(rows: usize, columns: usize, seed: u64) -> Table {
    Table::from_array(clustered_bits(rows, columns, seed).view())
}

/// Every kind of column, all driven by one hidden group, with a tenth of the cells missing if `gaps`.
fn mixed_csv(rows: usize, gaps: bool, seed: u64) -> String {
    let mut random = SmallRng::seed_from_u64(seed);
    let line = |row: usize| {
        let group = row % 3;
        let size = group as f64 * 10.0 + random.random_range(0.0..4.0);
        let cells = [
            ["ash", "elm", "oak"][group].into(),
            format!("{size:.3}"),
            u8::from(group == 0).to_string(),
            (group == 2).to_string(),
        ];
        cells.map(|cell| if gaps && random.random_bool(0.1) { "NA".into() } else { cell }).join(",") + "\n"
    };
    format!("tree,size,tall,old\n{}", (0..rows).map(line).collect::<String>())
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Table> {
    io::read_from(name, bytes.as_ref(), &ReadOptions::new(), &mut Context::new())
}

fn written(name: &str, table: &Table) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    io::write(folder.path().join(name), table, &io::WriteOptions::new())
        .map(|()| std::fs::read(folder.path().join(name)).unwrap())
}

fn try_csv(text: &str) -> Result<Table> {
    read("rows.csv", text)
}

fn csv(text: &str) -> Table {
    try_csv(text).unwrap()
}

fn experts(specs: &[&str]) -> TrainOptions {
    specs.iter().fold(TrainOptions::new(), |options, spec| options.experts(spec.parse().unwrap()))
}

fn try_fit(table: &Table, options: &TrainOptions) -> Result<Model> {
    contradiv::train(table, options, &mut Context::new()).map(|trained| trained.model)
}

fn fit(table: &Table, options: &TrainOptions) -> Model {
    try_fit(table, options).unwrap()
}

fn fit_with_seed(table: &Table, options: &TrainOptions, seed: u64) -> Model {
    contradiv::train(table, options, &mut Context::new().seed(seed)).unwrap().model
}

fn evaluate(model: &Model, table: &Table) -> Evaluation {
    model.evaluate(table, &LogZOptions::new(), &mut Context::new()).unwrap()
}

fn bytes_of(model: &Model) -> Vec<u8> {
    model.to_bytes().unwrap()
}

/// The model of a run that is interrupted at an update and resumed.
fn fit_in_two_parts(table: &Table, options: &TrainOptions, stop_at: u64) -> Model {
    let (folder, mut listener) =
        (tempfile::tempdir().unwrap(), Listener { stop_at: Some(stop_at), ..Listener::default() });
    let options = options.clone().checkpoint(folder.path().join("checkpoint"));
    let stopped = contradiv::train(table, &options, &mut Context::new().threads(1).observer(&mut listener)).unwrap();
    assert_eq!(stopped.stop, contradiv::Stop::Interrupted);
    fit(table, &options.resume(true))
}

fn reloaded(model: &Model) -> Model {
    Model::from_bytes(&bytes_of(model), &Default::default()).unwrap()
}

/// Every cell as text, with the names first if there are any.
fn cells_of(table: &Table) -> Vec<Vec<String>> {
    let row = |row| (0..table.width()).map(|column| table.cell(row, column).to_string()).collect();
    table.names().map(<[String]>::to_vec).into_iter().chain((0..table.height()).map(row)).collect()
}

/// Every row of so many bits, in the order of their numbers.
fn all_bit_rows(columns: usize) -> Array2<u8> {
    Array2::from_shape_fn((1 << columns, columns), |(row, column)| (row >> column & 1) as u8)
}

/// Every sample must be a row of bits.
#[track_caller]
fn assert_samples_follow_scores(model: &Model, samples: &Table) {
    let mut counts = vec![0.0; 1 << samples.width()];
    for row in samples.to_array().unwrap().rows() {
        counts[row.iter().rev().fold(0, |number, &bit| 2 * number + bit as usize)] += 1.0;
    }
    let scores = scores(model, &Table::from_array(all_bit_rows(samples.width()).view()));
    assert!((scores.iter().map(|score| score.exp()).sum::<f64>() - 1.0).abs() < 1e-4);
    for (row, (count, score)) in counts.into_iter().zip(scores).enumerate() {
        let expected = score.exp() * samples.height() as f64;
        assert!((count - expected).abs() < 4.5 * expected.sqrt() + 3.0, "row {row:b}: {count} against {expected}");
    }
}

fn array_named(model: &Model, name: &str) -> Vec<f64> {
    model.arrays().into_iter().find(|(own, _)| own == name).unwrap().1.into_iter().collect()
}

fn format_of(model: &Model) -> u64 {
    let bytes = bytes_of(model);
    let (_, header) = safetensors::SafeTensors::read_metadata(&bytes).unwrap();
    let description: serde_json::Value =
        serde_json::from_str(&header.metadata().as_ref().unwrap()["contradiv"]).unwrap();
    description["version"].as_u64().unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, phrases: &[&str]) {
    let message = result.err().expect("it should have been refused").to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)) && !message.contains('\n'), "{message}");
}

fn untrained(table: &Table, columns: contradiv::ColumnOptions) -> Result<Model> {
    try_fit(table, &experts(&["bernoulli:2"]).epochs(0).columns(columns))
}

fn scores(model: &Model, table: &Table) -> Vec<f64> {
    model
        .score(table, &LogZOptions::new(), &mut Context::new())
        .unwrap()
        .table
        .to_array()
        .unwrap()
        .into_iter()
        .collect()
}
