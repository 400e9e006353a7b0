//! A product of small hidden Markov models on made-up sentences, against one large one with as many parameters.

use contradiv::{
    Context, LogZOptions, Model, Result, SampleOptions, Table, TrainOptions,
    io::{self, Format, ReadOptions},
};
use contradiv_charts::{BLUE, ORANGE, Panel};
use rand::seq::IndexedRandom;
use serde_json::json;

use super::{Dice, gallery::Gallery};
use crate::outcome::{Outcome, aligned};

const WORDS: [&[&str]; 6] = [
    &["the", "a", "one", "that", "every"],
    &["small", "quiet", "hungry", "old", "brown", "clever", "young", "wild"],
    &["fox", "heron", "badger", "otter", "rabbit", "weasel", "sparrow", "mouse"],
    &["sleeps", "hunts", "waits", "hides", "plays", "wanders", "sings"],
    &["in", "under", "behind", "near", "beyond"],
    &["winter", "water", "meadows", "shadow", "thickets", "moonlight"],
];
/// Products of four-state experts, each with the one model that has about as many parameters.
const SIZES: [(usize, usize); 3] = [(3, 10), (8, 21), (20, 38)];

fn lines(text: &str, context: &mut Context<'_>) -> Result<Table> {
    io::read_from("the sentences", text.as_bytes(), &ReadOptions::new().format(Format::Lines), context)
}

fn sentences(count: usize, dice: &mut Dice) -> String {
    (0..count).map(|_| WORDS.map(|words| words.choose(dice).copied().unwrap_or_default()).join(" ") + "\n").collect()
}

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let (train, held_out) = (lines(&sentences(600, dice), context)?, sentences(100, dice));
    let test = lines(&held_out, context)?;
    let mut fit = |spec: String| -> Result<(Model, (f64, f64))> {
        let model = contradiv::train(&train, &TrainOptions::new().experts(spec.parse()?).epochs(100), context)?.model;
        // The measure needs no log Z, so that gets the least work, and its warning goes unheard.
        let found = model.evaluate(&test, &LogZOptions::new().temperatures(1).chains(2), &mut Context::new())?;
        let point = (model.describe().parameters as f64, found.bits_given_both_sides.unwrap_or_default());
        Ok((model, point))
    };
    let (mut products, mut singles) = (Vec::new(), Vec::new());
    for (experts, states) in SIZES {
        products.push(fit(format!("hmm:{experts}x4"))?);
        singles.push(fit(format!("hmm:1x{states}"))?.1);
    }
    let ((model, (parameters, ours)), single) = (&products[SIZES.len() - 1], singles[SIZES.len() - 1].1);
    let panel = Panel::new("A symbol given both sides", 0.0..1.1 * parameters, 0.0..3.5)
        .axes("parameters", "bits")
        .line("one HMM", ORANGE, singles)
        .line("product of HMMs", BLUE, products.iter().map(|(_, point)| *point));

    let hide = |(position, symbol): (usize, char)| if position % 6 == 2 { '_' } else { symbol };
    let damaged: Vec<String> = held_out.lines().take(4).map(|line| line.char_indices().map(hide).collect()).collect();
    let restored = model.fill(&lines(&damaged.join("\n"), context)?, context)?;
    let pairs: Vec<_> =
        damaged.iter().zip(0..).map(|(line, row)| (&line[..], restored.cell(row, 0).to_string())).collect();
    gallery.model(model)?;
    gallery.chart("text.svg", "bits against parameters", &[panel], 1)?;
    gallery.table("sentences.txt", "new lines from the product", &model.sample(20, &SampleOptions::new(), context)?)?;
    let text = format!(
        "On made-up sentences, a symbol given both sides needs {ours:.2} bits from a product of {} small HMMs,\n\
         and {single:.2} from one HMM with as many parameters. The product restores hidden symbols:\n\n{}",
        SIZES[SIZES.len() - 1].0,
        aligned(&pairs)
    );
    Ok(gallery.finish(text, json!({"product_bits": ours, "single_bits": single})))
}
