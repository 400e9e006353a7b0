//! Taking out of the rows the columns that have no slots of their own: those that others determine, and those in a group.

use std::{collections::BTreeMap, sync::Arc};

use crate::data::{
    layout::Layout,
    schema::{Schema, geometry::Dependent, groups::GroupCell},
    table::matrix::CompactMatrix,
};

/// Rows as they were before those columns were taken out.
#[derive(Clone, Debug)]
pub(super) struct FullRows {
    pub(super) codes: Arc<CompactMatrix>,
    /// What each row's log density over its given cells is below that over the columns that have slots.
    pub(super) log_stretches: Vec<f64>,
    pub(super) rows_with_unused_cells: usize,
    /// For each row that has any, the slots of its partly missing groups that are known to be off.
    pub(super) ruled_out: BTreeMap<usize, Vec<usize>>,
    pub(super) rows_that_break_a_group: usize,
}

impl FullRows {
    /// The codes of the columns that have slots.
    pub(super) fn reduce(
        codes: Arc<CompactMatrix>,
        schema: &Schema,
        layout: &Layout,
    ) -> (Arc<CompactMatrix>, Option<Arc<Self>>) {
        let geometry = &schema.geometry;
        if geometry.dependents.is_empty() && geometry.groups.is_empty() {
            return (codes, None);
        }
        let free: Vec<usize> = schema.free_columns().map(|(index, _)| index).collect();
        let reals: Vec<_> = schema.reals().collect();
        let log_stretch = if geometry.dependents.is_empty() { 0.0 } else { schema.log_stretch() };
        let rules: Vec<_> =
            reals.iter().filter_map(|&(column, _, scale)| Some((geometry.place(column).err()?, scale))).collect();
        let groups =
            geometry.groups.list().iter().filter_map(|group| Some((group, geometry.place(group.columns[0]).ok()?)));
        let groups: Vec<_> = groups.collect();
        let (mut reduced, mut values) = (codes.empty_like(free.len()), vec![0.0; codes.width()]);
        let mut full_rows = Self {
            codes: codes.clone(),
            log_stretches: Vec::new(),
            rows_with_unused_cells: 0,
            ruled_out: BTreeMap::new(),
            rows_that_break_a_group: 0,
        };
        for row in 0..codes.height() {
            codes.read_row(row, &mut values);
            let mut own_stretch = match reals.iter().any(|&(column, ..)| values[column].is_nan()) {
                true => rules.iter().map(|(rule, _)| recover_lone_gap(rule, &mut values)).sum(),
                false => log_stretch,
            };
            full_rows.rows_with_unused_cells += usize::from(rules.iter().any(|(rule, scale)| {
                let rests_on_gaps = !values[rule.column].is_nan() && rule.value(|column| values[column]).is_nan();
                rests_on_gaps || rule.is_broken(*scale, |column| values[column])
            }));
            let (mut kept, mut is_broken) = (Vec::from_iter(free.iter().map(|&column| values[column])), false);
            for &(group, place) in &groups {
                let GroupCell { code, ruled_out, log_share } = group.read(&values);
                for category in ruled_out {
                    full_rows.ruled_out.entry(row).or_default().push(layout.columns()[place].1.start + category);
                }
                is_broken |= code.is_nan() && log_share < 0.0;
                (kept[place], own_stretch) = (code, own_stretch - log_share);
            }
            full_rows.rows_that_break_a_group += usize::from(is_broken);
            full_rows.log_stretches.push(own_stretch);
            reduced.push(&kept);
        }
        (Arc::new(reduced), Some(Arc::new(full_rows)))
    }
}

/// A rule gives any one of its cells from the rest. Returns the log of the stretch from that cell to the dependent one.
fn recover_lone_gap(rule: &Dependent, values: &mut [f64]) -> f64 {
    let mut missing = rule.terms.iter().filter(|&&(column, _)| values[column].is_nan());
    let (Some(&(gap, coefficient)), None) = (missing.next(), missing.next()) else { return 0.0 };
    let rest = rule.value(|column| if column == gap { 0.0 } else { values[column] });
    values[gap] = (values[rule.column] - rest) / coefficient;
    if values[gap].is_nan() { 0.0 } else { coefficient.abs().ln() }
}
