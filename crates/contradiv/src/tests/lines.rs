//! Products of hidden Markov models over lines, against sums over every path and every line.

use contradiv_kernels::Key;

use super::*;
use crate::{
    data::{
        ingest::{encode::encode_rows, grey::GreyValues, infer::infer_schema},
        layout::lines::row_to_line,
        table::{Table, TableKind, builder::TableBuilder, cell::Cell},
    },
    engine::{
        backend::{AnnealStep, Backend, Scorer, text::TextBackend},
        context::Context,
        exact::joint_states::JointStates,
        inference::{
            completer, find_log_z,
            log_z::{LogZMethod, LogZOptions},
        },
        plan::{Plan, needs::Needs},
    },
    model::{
        product::tempered_lines::{LineWorkspace, TemperedLines},
        settings::method::ModelTerm,
    },
    support::{dense::row_slices, numeric::log_sum_exp},
    task::conformance::grid::Grid,
};

const SYMBOLS: usize = 3;
const SAMPLES: usize = 20_000;

fn dataset(text: &[&str]) -> Dataset {
    let table = |text: &[&str]| {
        let mut builder = TableBuilder::new("the lines", 1);
        for line in text {
            builder.set(0, Cell::Text(line));
            builder.end_row().unwrap();
        }
        Table { kind: TableKind::Lines, ..Table::from_builder(builder) }
    };
    let schema = infer_schema(&table(&["abca"]), &Default::default()).unwrap();
    encode_rows(&table(text), &schema, GreyValues::Keep, 0).unwrap()
}

fn hmms(specs: &[&str]) -> (Product, Independent) {
    let specs: Vec<_> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
    random_product(&Registry::default(), &specs, dataset(&["a"]).layout(), &mut Random::new(Key::new(0))).unwrap()
}

fn every(count: usize, length: usize) -> impl Iterator<Item = Vec<usize>> + Clone {
    (0..count.pow(length as u32))
        .map(move |index| (0..length).map(|place| index / count.pow(place as u32) % count).collect())
}

/// From the definition, in `f64`.
fn log_f(product: &Product, parameters: &[f64], line: &[usize]) -> f64 {
    let share =
        |logits: &[f64], index: usize| logits[index].exp() / logits.iter().map(|logit| logit.exp()).sum::<f64>();
    let (bias, mut rest) = parameters.split_at(SYMBOLS);
    let mut total: f64 = line.iter().map(|&symbol| bias[symbol]).sum();
    for (count, states) in product.specs().iter().map(|spec| (spec.count(), spec.states().unwrap())) {
        let [start, moves, emissions] =
            [1, states, SYMBOLS].map(|width| rest.split_off(..count * states * width).unwrap());
        for first in (0..count).map(|expert| expert * states) {
            let of_path = |path: Vec<usize>| {
                let steps = path.windows(2).map(|pair| share(&moves[(first + pair[0]) * states..][..states], pair[1]));
                let emitted = path
                    .iter()
                    .zip(line)
                    .map(|(state, &symbol)| share(&emissions[(first + state) * SYMBOLS..][..SYMBOLS], symbol));
                share(&start[first..][..states], path[0]) * steps.chain(emitted).product::<f64>()
            };
            total += every(states, line.len()).map(of_path).sum::<f64>().ln();
        }
    }
    total
}

fn wide(product: &Product) -> Vec<f64> {
    product.parameters().iter().map(|&parameter| parameter.into()).collect()
}

/// Over the lines that match a pattern such as `a?c`.
fn log_sum(product: &Product, parameters: &[f64], pattern: &str) -> f64 {
    let fits = |line: &Vec<usize>| {
        pattern.bytes().zip(line).all(|(byte, &symbol)| byte == b'?' || usize::from(byte - b'a') == symbol)
    };
    log_sum_exp(every(SYMBOLS, pattern.len()).filter(fits).map(|line| log_f(product, parameters, &line)))
}

fn one_hot(lines: impl ExactSizeIterator<Item = Vec<u16>>) -> Array2<f32> {
    let mut rows = Array2::zeros((lines.len(), 4 * SYMBOLS));
    for (row, line) in lines.enumerate() {
        (0..)
            .zip(line)
            .for_each(|(position, code)| rows[[row, position * SYMBOLS + usize::from(code) % SYMBOLS]] = 1.0);
    }
    rows
}

fn grid_of_four(log_f: impl Fn(&[usize]) -> f64) -> Grid {
    let line = |row: &[f32]| {
        row.chunks(SYMBOLS).map(|slots| Support::Categorical(SYMBOLS).read_state(slots)).collect::<Vec<_>>()
    };
    Grid::new(&Layout::new([Support::Categorical(SYMBOLS); 4]), None, |rows| {
        row_slices(rows).map(|row| log_f(&line(row))).collect()
    })
    .unwrap()
}

/// The first has few joint states, and the second too many, with lanes to spare.
const PRODUCTS: [&[&str]; 2] = [&["hmm:2x3", "hmm:1x2"], &["hmm:11x2"]];

#[test]
fn likelihoods_and_marginals_match_enumeration_exactly_or_by_annealing() {
    let (whole, gappy) = (["a", "cb", "abca", "ccb"], ["a?c", "??b?", "?"]);
    for (specs, tolerance) in PRODUCTS.into_iter().zip([1e-4, 0.1]) {
        let ((product, reference), data, context) = (hmms(specs), dataset(&whole), &mut Context::new());
        let expected = |patterns: &[&str]| {
            patterns.iter().map(|pattern| log_sum(&product, &wide(&product), pattern)).collect::<Vec<_>>()
        };
        let mut backend = TextBackend::new(product.clone(), &reference);
        backend.set_chains(&data, &all_rows(&data), Key::new(0));
        assert_close(&backend.log_f(), &expected(&whole), 1e-4);

        let options = LogZOptions::new().temperatures(200);
        let (by_row, mean) =
            find_log_z(target(&product, &reference), &data, &all_rows(&data), &options, context).unwrap();
        assert_eq!((mean.method == LogZMethod::Exact, mean.why_unreliable()), (tolerance < 0.01, None));
        assert_close(&by_row, &expected(&["?", "??", "????", "???"]), tolerance);

        let data = dataset(&gappy);
        let gaps = completer(&product, &reference, &data, 0).unwrap();
        assert_close(
            &gaps.log_marginals(&data, &all_rows(&data), context).unwrap().0,
            &expected(&gappy),
            2.0 * tolerance,
        );
    }
}

#[test]
fn the_exact_gradient_matches_finite_differences() {
    let ((product, reference), text) = (hmms(PRODUCTS[0]), ["a", "cb", "abca", "ccb"]);
    let nudged = |index: usize, nudge: f64| {
        let mut parameters = wide(&product);
        parameters[index] += nudge;
        let log_p = |line: &&str| {
            log_sum(&product, &parameters, line) - log_sum(&product, &parameters, &"?".repeat(line.len()))
        };
        text.iter().map(log_p).sum::<f64>() / text.len() as f64
    };
    let expected: Vec<f64> =
        (0..product.parameters().len()).map(|index| (nudged(index, 1e-5) - nudged(index, -1e-5)) / 2e-5).collect();
    let (data, plan) =
        (dataset(&text), Plan::new(&product, Needs { model_term: ModelTerm::Exact, ..Needs::default() }).unwrap());
    let mut learner = plan.learner(&product, &reference, false, fresh_state(&product, &reference, 0));
    assert_close(
        &change(&mut *learner, &even_batch(&data, &all_rows(&data), 0), UNIT_STEP, Key::new(0)),
        &expected,
        1e-4,
    );

    // Long chains from the rows give the same on average.
    let (plan, rows) = (Plan::new(&product, Needs::default()).unwrap(), all_rows(&data).repeat(20));
    let estimate = |seed| {
        let mut learner = plan.learner(&product, &reference, false, fresh_state(&product, &reference, 0));
        learner.backend().set_chains(&data, &rows, Key::new(0));
        learner.backend().sweep(10, Key::new(seed));
        change(&mut *learner, &even_batch(&data, &rows, rows.len()), UNIT_STEP, Key::new(0))
    };
    assert_unbiased(&(0..100).map(estimate).collect::<Vec<_>>(), &expected, 0.02);
}

#[test]
fn samples_match_enumeration_at_every_temperature_and_with_clamps() {
    for specs in PRODUCTS {
        let (product, reference) = hmms(specs);
        let parameters = wide(&product);
        for beta in [0.0, 0.3, 1.0] {
            let tempered_model = TemperedLines::new(&product, &reference, beta);
            let grid = grid_of_four(|line| match beta {
                1.0 => log_f(&product, &parameters, line),
                _ => tempered_model.log_f(
                    &line.iter().map(|&symbol| symbol as u16).collect::<Vec<_>>(),
                    &mut LineWorkspace::default(),
                ),
            });
            let mut backend = TextBackend::new(product.clone(), &reference);
            backend.draw_chains(SAMPLES, Key::new(0));
            assert_eq!(
                grid.misfit(&one_hot(row_slices(&backend.chains()).map(row_to_line))) < MOST_SIGMAS,
                beta == 0.0
            );
            let steps: Vec<AnnealStep> =
                (1..15).map(|step| AnnealStep { from: beta, to: beta, key: Key::new(step) }).collect();
            backend.anneal(&steps, &mut vec![0.0; SAMPLES]);
            assert!(
                grid.misfit(&one_hot(row_slices(&backend.chains()).map(row_to_line))) < MOST_SIGMAS,
                "{specs:?} at {beta}"
            );
        }
        assert_eq!(JointStates::new(&product, 4).is_some(), specs == PRODUCTS[0]);
        let (data, keyed): (_, Vec<_>) =
            (dataset(&["?b??"]), (0..SAMPLES as u64 / 4).map(|copy| (0, Key::new(copy))).collect());
        let draws =
            completer(&product, &reference, &data, 0).unwrap().completions(&data, &keyed, &mut Context::new()).unwrap();
        let grid = grid_of_four(|line| if line[1] == 1 { log_f(&product, &parameters, line) } else { -1e3 });
        assert!(grid.misfit(&one_hot(draws.iter().map(|row| row_to_line(row)))) < MOST_SIGMAS, "{specs:?}");
    }
}

#[test]
fn a_line_of_100_000_symbols_does_not_underflow() {
    let ((product, _), data) = (hmms(&["hmm:3x3"]), dataset(&[&"abcca".repeat(20_000)]));
    let found = TemperedLines::untempered(&product).log_f(&data.line(0), &mut LineWorkspace::default());
    let expected = JointStates::new(&product, 100_000).unwrap().log_sums(&data.line(0))[99_999];
    assert!(expected < -1e5 && (found / expected - 1.0).abs() < 1e-6, "{found} against {expected}");
}
