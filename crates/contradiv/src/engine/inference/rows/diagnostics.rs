//! Cheap measures of fit over rows of fixed columns, of whatever kinds.

use std::f64::consts::LN_2;

use contradiv_kernels::Key;
use ndarray::s;
use rayon::prelude::*;

use super::RowInference;
use crate::{
    data::{dataset::Dataset, layout::Layout},
    engine::{
        exact::Exact,
        inference::{
            anneal::{anneal_chains, log_mean_weight, log_sum_at_beta_zero},
            interface::Diagnostics,
            ladder::{Direction, Ladder},
        },
        plan::{Plan, needs::Needs},
    },
    model::{field::factorial::Independent, product::Product},
    support::{dense::row_slices, error::Result, estimate::Estimate, numeric::log_sum_exp, random::Random},
};

const ROWS_AT_ONCE: usize = 32;
/// The size of the brief annealing that finds a shortfall.
const CHAINS: usize = 16;
const RUNGS: usize = 50;

impl Diagnostics for RowInference {
    /// One cell of a row is redrawn from the independent model, and the product must say which of the two rows is the true
    /// one. Its log score, less that of a guess, is highest when it has each cell right given the rest (Gutmann and
    /// Hyvärinen 2010).
    fn conditional_gain(
        &self,
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        cells: usize,
    ) -> Option<f64> {
        let layout = product.layout();
        let (independent, mut random) = (reference.over(layout), Random::new(Key::new(0)));
        let rows: Vec<usize> = (0..cells).map(|_| random.below(data.len())).filter(|&row| !data.has_gap(row)).collect();
        let score = |(group, rows): (usize, &[usize])| {
            let (mut pairs, mut random) =
                (data.slots(&[rows, rows].concat()), Random::new(Key::new(1).at(group as u64)));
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
            let scores = odds.chunks(2).zip(changed.chunks(2)).map(|(odds, pair)| {
                f64::from(data.weight(rows[pair[0]])) * (LN_2 - log_sum_exp([0.0, odds[1] - odds[0]]))
            });
            scores.sum::<f64>()
        };
        let scores: Vec<f64> = rows.par_chunks(ROWS_AT_ONCE).enumerate().map(score).collect();
        Some(scores.iter().sum::<f64>() / rows.iter().map(|&row| f64::from(data.weight(row))).sum::<f64>())
    }

    /// Brief annealing understates log Z, so the likelihood found here is too high. There is a shortfall only if even that
    /// lies far below the independent model's.
    fn shortfall(
        &self,
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        picked: &[usize],
        key: Key,
    ) -> Result<Option<String>> {
        let layout = data.layout();
        let mut backend =
            Plan::new(product, Needs { data: Some(data), ..Needs::default() })?.backend(product, reference);
        // Both are counted from beta 0, where the product is the independent model.
        let log_z = match Exact::closed(product) {
            Some(sum) => sum.log_sum() - log_sum_at_beta_zero(product, reference, None),
            None => {
                backend.draw_chains(CHAINS, key.at(0));
                let steps = Ladder::even(RUNGS).steps(Direction::Forward, key.at(1));
                log_mean_weight(&anneal_chains(&mut *backend, CHAINS, steps, |_| Ok(()))?).value
            }
        };
        backend.set_chains(data, picked, key.at(3));
        let shortfall = log_z
            - Estimate::weighted_mean(&backend.log_f_change(0.0, 1.0), |index| data.weight(picked[index]).into()).value;
        let tolerance = 5.0 + 0.25 * layout.columns().len() as f64;
        Ok(match shortfall {
            _ if shortfall <= tolerance => None,
            _ if shortfall < 1e9 => {
                Some(format!("it fell at least {shortfall:.0} nats a row below the independent model"))
            }
            _ => Some("its likelihood overflowed".into()),
        })
    }

    fn bits_given_both_sides(&self, _: &Product, _: &Dataset) -> Option<f64> {
        None
    }

    fn expected_chain_means(&self, layout: &Layout, reference: &Independent) -> Option<Vec<f32>> {
        Some(reference.over(layout).means())
    }
}
