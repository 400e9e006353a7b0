//! The forest whose edges carry the most mutual information (Chow and Liu 1968).

use contradiv_kernels::Kernels;
use rayon::prelude::*;

use crate::{
    data::{
        dataset::{Dataset, bit_columns::BitColumns},
        layout::{forest::Forest, support::Support},
    },
    support::budgets::FOREST_COMPARISONS,
};

/// Within these numbers of rows, as many are used as can be afforded.
const ROWS: [usize; 2] = [1 << 10, 1 << 16];
const SITES_IN_A_TASK: usize = 64;

/// Prim's algorithm, which needs no table of all the pairs. An edge must gain more likelihood than it has parameters, as
/// Akaike's criterion asks, or columns of many categories would win by chance.
pub(super) fn find_forest(data: &Dataset) -> Forest {
    let columns = data.layout().columns().iter().enumerate();
    let is_site = |support: &Support| matches!(support, Support::Binary | Support::Categorical(_));
    let (sites, states): (Vec<usize>, Vec<usize>) = columns
        .filter(|(_, (support, _))| is_site(support))
        .filter_map(|(column, (support, _))| Some((column, support.states()?)))
        .unzip();
    let pairs = (states.iter().sum::<usize>() as f64).powi(2) / 2.0;
    let rows = rows_by_weight(data, ((FOREST_COMPARISONS / pairs) as usize).clamp(ROWS[0], ROWS[1]).min(data.len()));
    let columns = BitColumns::new(data, &sites, &rows);
    let entropy_terms: Vec<f64> = (0..=rows.len()).map(|count| count as f64 * (count.max(1) as f64).ln()).collect();

    // Each site that is not yet in the forest, with the gain of its best edge into it.
    let (mut outside, mut parents): (Vec<_>, _) =
        ((0..sites.len()).map(|site| (site, 0.0, None)).collect(), vec![None; sites.len()]);
    while let Some(best) = (0..outside.len()).max_by(|&a, &b| f64::total_cmp(&outside[a].1, &outside[b].1)) {
        let (joined, _, parent) = outside.swap_remove(best);
        parents[joined] = parent;
        outside.par_chunks_mut(SITES_IN_A_TASK).for_each(|chunk| {
            let mut totals = Vec::new();
            for (site, best_gain, parent) in chunk {
                let gain = gain(&columns, [joined, *site], &entropy_terms, &mut totals);
                if gain > *best_gain {
                    (*best_gain, *parent) = (gain, Some(joined));
                }
            }
        });
    }
    Forest(parents)
}

/// So many rows, evenly spaced along their summed weights.
fn rows_by_weight(data: &Dataset, count: usize) -> Vec<usize> {
    let (spacing, mut passed, mut rows) = (data.len() as f64 / count as f64, 0.0, Vec::new());
    for row in 0..data.len() {
        passed += f64::from(data.weight(row));
        rows.resize(((passed / spacing).round() as usize).max(rows.len()), row);
    }
    rows
}

/// The log-likelihood that an edge gains over the rows that have both cells, less its number of parameters.
fn gain(
    columns: &BitColumns,
    [first, second]: [usize; 2],
    entropy_terms: &[f64],
    second_totals: &mut Vec<usize>,
) -> f64 {
    second_totals.clear();
    second_totals.resize(columns.states_of(second).len(), 0);
    let (mut gain, mut seen_states) = (0.0, 0usize);
    Kernels::detect().vectorize(
        #[inline(always)]
        || {
            for own in columns.states_of(first) {
                let mut own_total = 0;
                for (other, other_total) in columns.states_of(second).zip(&mut *second_totals) {
                    let mut both = 0;
                    for (own, other) in own.iter().zip(other) {
                        both += (own & other).count_ones() as usize;
                    }
                    (gain, own_total, *other_total) =
                        (gain + entropy_terms[both], own_total + both, *other_total + both);
                }
                (gain, seen_states) = (gain - entropy_terms[own_total], seen_states + usize::from(own_total > 0));
            }
        },
    );
    gain += entropy_terms[second_totals.iter().sum::<usize>()]
        - second_totals.iter().map(|&total| entropy_terms[total]).sum::<f64>();
    let parameters =
        seen_states.saturating_sub(1) * second_totals.iter().filter(|&&total| total > 0).count().saturating_sub(1);
    if parameters == 0 { 0.0 } else { gain - parameters as f64 }
}
