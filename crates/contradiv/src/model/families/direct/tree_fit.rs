//! The fit of a tree alone, in closed form: each column's frequencies given its parent.

use contradiv_kernels::{ForestNode, Site};
use ndarray::Array2;

use crate::{
    data::{
        dataset::Dataset,
        layout::sites::{slot_of_state, state_count},
    },
    support::dense::row_slices,
};

/// Each state of a parent gets this many made-up rows, spread evenly over its child's states.
const PRIOR_ROWS: f64 = 0.5;
const ROWS_AT_ONCE: usize = 256;

/// `biases` must be those of the independent model.
pub(super) fn fit(nodes: &[ForestNode], data: &Dataset, couplings: &mut [f32], biases: &mut [f32]) {
    let edges: Vec<(&ForestNode, &Site)> =
        nodes.iter().filter_map(|node| Some((node, node.parent.as_ref()?))).collect();
    let independent = biases.to_vec();
    for (&(ForestNode { site, first_coupling, .. }, parent), counts) in edges.iter().zip(count_pairs(&edges, data)) {
        let slot = |site: &Site, state: usize| slot_of_state(site, state).map(|slot| site.slots.start + slot);
        // The log of the child's conditional over its marginal, up to a constant.
        let log_ratios = Array2::from_shape_fn(counts.dim(), |(state, parent_state)| {
            let share = (counts[[state, parent_state]] + PRIOR_ROWS / counts.nrows() as f64)
                / (counts.column(parent_state).sum() + PRIOR_ROWS);
            share.ln() as f32 - slot(site, state).map_or(0.0, |slot| independent[slot])
        });
        // A binary column has no slot for being off, so those terms go into the other column's biases.
        let if_off = |parent_state: usize| if site.is_binary { log_ratios[[0, parent_state]] } else { 0.0 };
        let if_parent_off = |state: usize| if parent.is_binary { log_ratios[[state, 0]] - if_off(0) } else { 0.0 };
        let on = |site: &Site| site.slots.clone().zip(usize::from(site.is_binary)..);
        for (own, parent_state) in on(parent) {
            biases[own] += if_off(parent_state) - if parent.is_binary { if_off(0) } else { 0.0 };
        }
        let mut couplings = couplings[*first_coupling..].iter_mut();
        for (own, state) in on(site) {
            biases[own] += if_parent_off(state);
            for ((_, parent_state), coupling) in on(parent).zip(&mut couplings) {
                *coupling = log_ratios[[state, parent_state]] - if_off(parent_state) - if_parent_off(state);
            }
        }
    }
}

/// For each edge, the weight of the rows with each state of the child and of the parent.
fn count_pairs(edges: &[(&ForestNode, &Site)], data: &Dataset) -> Vec<Array2<f64>> {
    let table = |(node, parent): &(&ForestNode, &Site)| Array2::zeros((state_count(&node.site), state_count(parent)));
    let mut counts: Vec<Array2<f64>> = edges.iter().map(table).collect();
    let state_in = |row: &[f32], site: &Site| {
        let on =
            row[site.slots.clone()].iter().position(|&slot| slot == 1.0).map(|slot| slot + usize::from(site.is_binary));
        on.or((site.is_binary && row[site.slots.start] == 0.0).then_some(0))
    };
    for rows in Vec::from_iter(0..data.len()).chunks(ROWS_AT_ONCE) {
        let slots = data.slots(rows);
        for (&(node, parent), counts) in edges.iter().zip(&mut counts) {
            for (&index, row) in rows.iter().zip(row_slices(&slots)) {
                if let Some(states) = state_in(row, &node.site).zip(state_in(row, parent)) {
                    counts[states] += f64::from(data.weight(index));
                }
            }
        }
    }
    counts
}
