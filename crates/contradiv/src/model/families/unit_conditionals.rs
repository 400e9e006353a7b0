//! Each slot's log odds given the rest of its row, under a layer of binary units.
//!
//! A change of one cell adds one column of weights to the units' inputs and may take another away, so no row is written out.

use contradiv_kernels::{Kernels, elementary::add_scaled};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::linear_layer::LinearLayer;
use crate::{
    data::layout::sites::{Change, Sites, changes},
    support::dense::{Scratch, flat, flat_mut, row_slices, row_slices_mut, rows_of},
};

/// The weights, with a row for each slot.
fn by_slot(layer: &LinearLayer, parameters: &[f32]) -> Scratch {
    let mut by_slot = Scratch::zeros(layer.layout.slots(), layer.units);
    by_slot.assign(&layer.weights(parameters).t());
    by_slot
}

#[inline(always)]
fn write_changed(by_slot: &[f32], Change { slot, sign, replaced }: Change, inputs: &[f32], changed: &mut [f32]) {
    changed.copy_from_slice(inputs);
    add_scaled(changed, sign, &by_slot[slot * inputs.len()..]);
    if let Some(replaced) = replaced {
        add_scaled(changed, -1.0, &by_slot[replaced * inputs.len()..]);
    }
}

pub(super) fn add_log_odds(
    layer: &LinearLayer,
    parameters: &[f32],
    sites: &Sites,
    rows: ArrayView2<'_, f32>,
    logits: &mut Array2<f32>,
) {
    let (kernels, by_slot, inputs) = (Kernels::detect(), by_slot(layer, parameters), layer.inputs(parameters, rows));
    let mut changed = vec![0.0; layer.units];
    for ((row, inputs), logits) in rows_of(rows).zip(row_slices(&inputs)).zip(row_slices_mut(logits)) {
        let log_f = kernels.softplus_sum(inputs, 1.0);
        for change in sites.list.iter().flat_map(|site| changes(site, row)) {
            write_changed(flat(by_slot.view()), change, inputs, &mut changed);
            logits[change.slot] += change.sign * (kernels.softplus_sum(&changed, 1.0) - log_f) as f32;
        }
    }
}

/// Each changed row is the row itself but for one or two slots. So the units' activities are summed for the row, and
/// corrected in those slots.
pub(super) fn add_log_odds_gradient(
    layer: &LinearLayer,
    parameters: &[f32],
    sites: &Sites,
    rows: ArrayView2<'_, f32>,
    residuals: &Array2<f32>,
    sums: &mut [f32],
) {
    let (kernels, units) = (Kernels::detect(), layer.units);
    let (by_slot, inputs) = (by_slot(layer, parameters), layer.inputs(parameters, rows));
    let (mut by_row, mut corrections) = (Scratch::zeros(rows.nrows(), units), Scratch::zeros(by_slot.nrows(), units));
    let mut activities = vec![0.0; units];
    let each = rows_of(rows).zip(row_slices(&inputs)).zip(row_slices(residuals)).zip(row_slices_mut(&mut by_row));
    for (((row, inputs), residuals), total) in each {
        let (mut all_weights, corrections) = (0.0, flat_mut(&mut corrections));
        for change @ Change { slot, sign, replaced } in sites.list.iter().flat_map(|site| changes(site, row)) {
            let weight = sign * residuals[slot];
            write_changed(flat(by_slot.view()), change, inputs, &mut activities);
            kernels.sigmoid(&mut activities);
            add_scaled(total, weight, &activities);
            add_scaled(&mut corrections[slot * units..], sign * weight, &activities);
            replaced.into_iter().for_each(|own| add_scaled(&mut corrections[own * units..], -weight, &activities));
            all_weights += weight;
        }
        activities.copy_from_slice(inputs);
        kernels.sigmoid(&mut activities);
        add_scaled(total, -all_weights, &activities);
    }
    layer.add_gradient(by_row, rows, &vec![1.0; rows.nrows()], sums);
    let mut by_unit = ArrayViewMut2::from_shape((units, by_slot.nrows()), sums).expect("the weights come first");
    by_unit += &corrections.t();
}
