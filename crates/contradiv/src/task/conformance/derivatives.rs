//! A product's derivatives against central differences.

use ndarray::Array2;

use super::fault::require;
use crate::{
    model::product::{Product, tempered::TemperedProduct},
    support::{error::Result, random::Random},
};

const DIFFERENCE_STEP: f32 = 0.01;

/// The slope of a function of the step.
fn difference(function: impl Fn(f32) -> f64) -> f64 {
    (function(DIFFERENCE_STEP) - function(-DIFFERENCE_STEP)) / f64::from(2.0 * DIFFERENCE_STEP)
}

fn agree(slope: f32, expected: f64) -> bool {
    (f64::from(slope) - expected).abs() < 3e-4 + 3e-3 * expected.abs()
}

pub(super) fn check_gradient(product: &Product, rows: &Array2<f32>, random: &mut Random) -> Result<()> {
    let weights: Vec<f32> = (0..rows.nrows()).map(|_| (random.normal() / rows.nrows() as f64) as f32).collect();
    // Adding it in two halves catches a bank that overwrites the gradient.
    let (mut sums, halves): (_, Vec<f32>) =
        (vec![0.0; product.sums_len()], weights.iter().map(|weight| weight / 2.0).collect());
    (0..2).for_each(|_| product.add_sums(rows.view(), &halves, &mut sums));
    let gradient = product.pull_back(&mut sums);
    for (block, range) in product.blocks() {
        for index in range.clone() {
            let expected = difference(|step| {
                let mut shifted = product.clone();
                shifted.change(|_, parameters| parameters[index] += step);
                shifted.log_f(rows).iter().zip(&weights).map(|(log_f, &weight)| log_f * f64::from(weight)).sum()
            });
            let (slope, name, index) = (gradient[index], &block.name, index - range.start);
            require(agree(slope, expected), || {
                format!("the gradient in {name}[{index}] is {slope:.5}, but log f changes by {expected:.5}")
            })?;
        }
    }
    Ok(())
}

pub(super) fn check_slopes(tempered: &TemperedProduct<'_>, rows: &Array2<f32>) -> Result<()> {
    let reals = tempered.product.layout().real_slots();
    // The base's slopes, to which the experts must add theirs.
    let mut slopes = Array2::from_shape_fn((rows.nrows(), reals.len()), |(row, real)| {
        tempered.base.linear[reals[real]] - tempered.base.precision[reals[real]] * rows[[row, reals[real]]]
    });
    tempered.add_expert_slopes(rows, &mut slopes);
    for ((row, real), &slope) in slopes.indexed_iter() {
        let slot = reals[real];
        let expected = difference(|step| {
            let mut shifted = rows.clone();
            shifted[[row, slot]] += step;
            tempered.log_f(&shifted)[row]
        });
        // A step may leave the box.
        require(agree(slope, expected) || expected.is_infinite(), || {
            format!(
                "the slope in slot {slot} at beta {} is {slope:.5}, but log f changes by {expected:.5}",
                tempered.beta
            )
        })?;
    }
    Ok(())
}
