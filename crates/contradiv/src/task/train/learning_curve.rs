//! The learning curve, by a measure that suits every kind of column and needs no log Z.
//!
//! One cell of a row is redrawn from the independent model, and the product must say which of the two rows is the true one.
//! Its log score, less that of a guess, is highest when it has each cell right given the rest (Gutmann and Hyvärinen 2010).

use std::f64::consts::LN_2;

use contradiv_kernels::Key;
use ndarray::s;
use rayon::prelude::*;

use crate::{
    data::dataset::Dataset,
    model::{field::factorial::Independent, product::Product},
    support::{dense::row_slices, numeric::log_sum_exp, random::Random},
    task::likelihood::nats_given_both_sides,
};

const POINTS: f64 = 12.0;
/// One cell is tried at each point for this many rows of training, which keeps the curve near a hundredth of the work.
const ROWS_PER_CELL: usize = 2500;
const CELLS: [usize; 2] = [256, 8192];
/// A line tries all of its symbols.
const CELLS_PER_LINE: usize = 16;
const ROWS_AT_ONCE: usize = 32;

/// How many of the curve's points should lie behind a run. They are closer at its start, where it learns fastest.
pub(super) fn points_by(done: usize, planned: usize) -> usize {
    (POINTS * (done as f64 / planned.max(1) as f64).sqrt()) as usize
}

/// The mean gain on the independent model, on the same cells at every call. There is none without complete rows.
pub(super) fn gain(product: &Product, reference: &Independent, data: &Dataset, rows_trained: usize) -> Option<f64> {
    let (layout, cells) = (product.layout(), (rows_trained / ROWS_PER_CELL).clamp(CELLS[0], CELLS[1]));
    let (independent, mut random) = (reference.over(layout), Random::new(Key::new(0)));
    let picks = if layout.is_lines() { (cells / CELLS_PER_LINE).min(data.len()) } else { cells };
    let rows: Vec<usize> = (0..picks).map(|_| random.below(data.len())).filter(|&row| !data.has_gap(row)).collect();
    if layout.is_lines() {
        let shares = independent.means();
        let codes: Vec<u16> = rows.iter().flat_map(|&row| data.line(row)).collect();
        let alone: f64 = codes.iter().map(|&code| -f64::from(shares[usize::from(code) % shares.len()]).ln()).sum();
        return nats_given_both_sides(product, data, &rows).map(|nats| alone / codes.len() as f64 - nats);
    }
    let score = |(group, rows): (usize, &[usize])| {
        let (mut pairs, mut random) = (data.slots(&[rows, rows].concat()), Random::new(Key::new(1).at(group as u64)));
        let (mut other, mut changed) = (ndarray::Array1::zeros(layout.slots()), Vec::new());
        for index in 0..rows.len() {
            independent.draw(None, &mut random, other.as_slice_mut().expect("it is contiguous"));
            let slots = layout.columns()[random.below(layout.columns().len())].1.clone();
            let (mut own, drawn) = (pairs.slice_mut(s![rows.len() + index, slots.clone()]), other.slice(s![slots]));
            if own != drawn {
                own.assign(&drawn);
                changed.extend([index, rows.len() + index]);
            }
        }
        let pairs = pairs.select(ndarray::Axis(0), &changed).as_standard_layout().into_owned();
        let log_f = if changed.is_empty() { Vec::new() } else { product.log_f(&pairs) };
        let odds: Vec<f64> =
            log_f.iter().zip(row_slices(&pairs)).map(|(log_f, row)| log_f - independent.log_f(row)).collect();
        let scores = odds
            .chunks(2)
            .zip(changed.chunks(2))
            .map(|(odds, pair)| f64::from(data.weight(rows[pair[0]])) * (LN_2 - log_sum_exp([0.0, odds[1] - odds[0]])));
        scores.sum::<f64>()
    };
    let scores: Vec<f64> = rows.par_chunks(ROWS_AT_ONCE).enumerate().map(score).collect();
    Some(scores.iter().sum::<f64>() / rows.iter().map(|&row| f64::from(data.weight(row))).sum::<f64>())
}
