//! Cheap measures of fit over lines of text, from the exact probability of each symbol given the rest of its line.

use std::f64::consts::LN_2;

use contradiv_kernels::Key;
use rayon::prelude::*;

use super::LineInference;
use crate::{
    data::{dataset::Dataset, layout::Layout},
    engine::inference::interface::Diagnostics,
    model::{
        field::factorial::Independent,
        product::{
            Product,
            tempered_lines::{LineWorkspace, TemperedLines},
        },
    },
    support::{error::Result, random::Random},
};

/// A line tries all of its symbols, so it counts as this many cells.
const CELLS_PER_LINE: usize = 16;

impl Diagnostics for LineInference {
    fn conditional_gain(
        &self,
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        cells: usize,
    ) -> Option<f64> {
        let (picks, mut random) = ((cells / CELLS_PER_LINE).min(data.len()), Random::new(Key::new(0)));
        let rows: Vec<usize> = (0..picks).map(|_| random.below(data.len())).filter(|&row| !data.has_gap(row)).collect();
        let shares = reference.over(product.layout()).means();
        let codes: Vec<u16> = rows.iter().flat_map(|&row| data.line(row)).collect();
        let alone: f64 = codes.iter().map(|&code| -f64::from(shares[usize::from(code) % shares.len()]).ln()).sum();
        nats_given_both_sides(product, data, &rows).map(|nats| alone / codes.len() as f64 - nats)
    }

    fn shortfall(
        &self,
        product: &Product,
        reference: &Independent,
        data: &Dataset,
        picked: &[usize],
        _: Key,
    ) -> Result<Option<String>> {
        let entropy: f32 = reference.over(data.layout()).means().iter().map(|share| -share * share.ln()).sum();
        let excess = nats_given_both_sides(product, data, picked).map_or(0.0, |nats| nats - f64::from(entropy));
        Ok((excess > 1.0).then(|| format!("it fell {excess:.1} nats a symbol below the independent model")))
    }

    fn bits_given_both_sides(&self, product: &Product, data: &Dataset) -> Option<f64> {
        nats_given_both_sides(product, data, &data.complete_rows()).map(|nats| nats / LN_2)
    }

    fn expected_chain_means(&self, _: &Layout, _: &Independent) -> Option<Vec<f32>> {
        None
    }
}

/// The mean negative log-probability of a symbol of these lines, given the rest of its line.
///
/// Lines with hidden symbols are left out.
fn nats_given_both_sides(product: &Product, data: &Dataset, rows: &[usize]) -> Option<f64> {
    let (tempered, symbols) = (TemperedLines::untempered(product), product.layout().slots() as u16);
    let of_line = |workspace: &mut LineWorkspace, &row: &usize| {
        let (mut line, mut nats): (Vec<u16>, _) = (data.line(row).iter().map(|code| code % symbols).collect(), 0.0);
        tempered.scan(&mut line, workspace, |_, shares, code| nats -= f64::from(shares[usize::from(*code)]).ln());
        (nats, line.len())
    };
    let lines: Vec<_> =
        rows.par_iter().filter(|&&row| !data.has_gap(row)).map_init(LineWorkspace::default, of_line).collect();
    let (nats, count) = lines.into_iter().fold((0.0, 0), |totals, own| (totals.0 + own.0, totals.1 + own.1));
    (count > 0).then(|| nats / count as f64)
}
