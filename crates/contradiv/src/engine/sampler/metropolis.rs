//! Metropolis sampling, one column at a time, which needs only `log f`.

use ndarray::s;

use super::chains::Chains;
use crate::{
    data::layout::support::{Support, is_free},
    model::product::tempered::TemperedProduct,
    support::{
        dense::{row_slices, row_slices_mut},
        random::Random,
    },
};

pub(super) fn step(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>, moves: impl Fn(Support) -> bool) {
    let (rows, given, random) = (&mut *chains.rows, chains.given, &mut *chains.random);
    let mut current = tempered.log_f(rows);
    for (support, slots) in tempered.product.layout().columns() {
        let given_in = |row: usize| given.and_then(|given| row_slices(given).nth(row));
        let is_free = |row: usize| given_in(row).is_none_or(|given| is_free(given, slots));
        if !moves(*support) || !(0..rows.nrows()).any(is_free) {
            continue;
        }
        let before = rows.slice(s![.., slots.clone()]).to_owned();
        for (index, (row, random)) in row_slices_mut(rows).zip(&mut *random).enumerate() {
            if is_free(index) {
                propose(*support, &mut row[slots.clone()], random);
            }
        }
        for (row, proposed) in tempered.log_f(rows).into_iter().enumerate().filter(|&(row, _)| is_free(row)) {
            let is_ruled_out =
                given_in(row).is_some_and(|given| slots.clone().any(|slot| given[slot] < rows[[row, slot]]));
            if random[row].uniform().ln() < proposed - current[row] && !is_ruled_out {
                current[row] = proposed;
            } else {
                rows.slice_mut(s![row, slots.clone()]).assign(&before.row(row));
            }
        }
    }
}

/// A symmetric proposal.
fn propose(support: Support, cells: &mut [f32], random: &mut Random) {
    match (support, support.states()) {
        // One up, one down or the same. A move out of range is rejected here.
        (Support::Count(maximum), _) => cells[0] = (cells[0] + random.below(3) as f32 - 1.0).clamp(0.0, maximum as f32),
        // The present value is among the choices, or a flat distribution would flip bits back and forth for ever.
        (_, Some(states)) => support.write_state(random.below(states), cells),
        // Sizes from 0.03 to 3 standard deviations, so that one of them fits with no tuning.
        (_, None) => cells[0] += (3.0 * 0.01f64.powf(random.uniform()) * random.normal()) as f32,
    }
}
