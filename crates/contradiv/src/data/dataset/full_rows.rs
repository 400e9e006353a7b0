//! Taking out of the rows the columns that others determine.

use std::sync::Arc;

use crate::data::{
    schema::{Schema, geometry::Dependent},
    table::matrix::CompactMatrix,
};

/// Rows as they were before their dependent columns were taken out.
#[derive(Clone, Debug)]
pub(super) struct FullRows {
    pub(super) codes: Arc<CompactMatrix>,
    /// What each row's log density over its given cells is below that over the columns that have slots.
    pub(super) log_stretches: Vec<f64>,
    pub(super) rows_with_unused_cells: usize,
}

impl FullRows {
    /// The codes of the columns that have slots.
    pub(super) fn reduce(codes: Arc<CompactMatrix>, schema: &Schema) -> (Arc<CompactMatrix>, Option<Self>) {
        if schema.geometry.dependents.is_empty() {
            return (codes, None);
        }
        let free: Vec<usize> = schema.free_columns().map(|(index, _)| index).collect();
        let (reals, log_stretch): (Vec<_>, _) = (schema.reals().collect(), schema.log_stretch());
        let rules: Vec<_> = reals
            .iter()
            .filter_map(|&(column, _, scale)| Some((schema.geometry.place(column).err()?, scale)))
            .collect();
        let (mut reduced, mut values) = (CompactMatrix::dense(free.len()), vec![0.0; codes.width()]);
        let mut full_rows = Self { codes: codes.clone(), log_stretches: Vec::new(), rows_with_unused_cells: 0 };
        for row in 0..codes.height() {
            codes.read_row(row, &mut values);
            full_rows.log_stretches.push(match reals.iter().any(|&(column, ..)| values[column].is_nan()) {
                true => rules.iter().map(|(rule, _)| recover_lone_gap(rule, &mut values)).sum(),
                false => log_stretch,
            });
            full_rows.rows_with_unused_cells += usize::from(rules.iter().any(|(rule, scale)| {
                let rests_on_gaps = !values[rule.column].is_nan() && rule.value(|column| values[column]).is_nan();
                rests_on_gaps || rule.is_broken(*scale, |column| values[column])
            }));
            reduced.push(&free.iter().map(|&column| values[column]).collect::<Vec<_>>());
        }
        (Arc::new(reduced), Some(full_rows))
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
