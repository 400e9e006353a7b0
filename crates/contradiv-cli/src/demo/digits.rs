//! An RBM on small handwritten digits, with every setting left to the defaults.

use std::path::Path;

use contradiv::{
    Context, LogZOptions, Result, SampleOptions, Table, TrainOptions,
    io::{self, ReadOptions, WriteOptions},
    ndarray::s,
};
use serde_json::json;

use crate::outcome::{Outcome, aligned, describe_evaluation};

const DIGITS: &[u8] = include_bytes!("../../assets/digits.csv.gz");
const CREDIT: &str = "handwritten digits by E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository";
const SIDE: usize = 8;
/// A pixel counts the inked dots in a square of 16.
const HALF_INKED: f64 = 8.0;
const SHOWN: usize = 100;

pub(super) fn run(folder: &Path, context: &mut Context<'_>) -> Result<Outcome> {
    let grey = io::read_from("digits.csv.gz", DIGITS, &ReadOptions::new(), context)?.to_array()?;
    let inked = grey.slice(s![.., ..SIDE * SIDE]).mapv(|dots| u8::from(dots >= HALF_INKED));
    let all = Table::from_array(inked.view()).with_image_shape(SIDE, SIDE);
    let (test, train): (Vec<usize>, Vec<usize>) = (0..all.height()).partition(|row| row % 7 == 6);

    let model = contradiv::train(&all.select_rows(&train), &TrainOptions::new(), context)?.model;
    let fit = model.evaluate(&all.select_rows(&test), &LogZOptions::new(), context)?;

    let model_path = folder.join("digits.safetensors");
    model.save(&model_path)?;
    let mut files = vec![(model_path.display().to_string(), "the model")];
    for (name, about, table) in [
        ("held-out.csv", "the held-out rows", all.select_rows(&test)),
        ("data.png", "some training rows", all.select_rows(&train[..SHOWN])),
        ("samples.png", "new digits from the model", model.sample(SHOWN, &SampleOptions::new(), context)?),
        ("filters.png", "what each expert looks for", model.filters()?),
    ] {
        io::write(folder.join(name), &table, &WriteOptions::new())?;
        files.push((folder.join(name).display().to_string(), about));
    }
    let listing = aligned(&files.iter().map(|(path, about)| (path.as_str(), (*about).into())).collect::<Vec<_>>());
    let text = format!("Trained on {CREDIT}.\nOn held-out rows:\n\n{}\n\n{listing}", describe_evaluation(&fit));
    let files: Vec<String> = files.into_iter().map(|(path, _)| path).collect();
    Ok(Outcome::new(text, json!({"demo": "digits", "data": CREDIT, "held_out": fit, "files": files})))
}
