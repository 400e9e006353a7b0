//! Taking out of the rows the columns that others determine, and keeping their rules when cells are filled.

use std::sync::Arc;

use contradiv_kernels::linalg::{Cholesky, Lu};
use ndarray::{Array1, Array2, Axis};

use super::{dataset::Dataset, geometry::Dependent, matrix::CompactMatrix, schema::Schema};
use crate::support::dense::{as_rows, flat};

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
        let mut whole = Self { codes: codes.clone(), log_stretches: Vec::new(), rows_with_unused_cells: 0 };
        for row in 0..codes.height() {
            codes.read_row(row, &mut values);
            whole.log_stretches.push(match reals.iter().any(|&(column, ..)| values[column].is_nan()) {
                true => rules.iter().map(|(rule, _)| recover_lone_gap(rule, &mut values)).sum(),
                false => log_stretch,
            });
            whole.rows_with_unused_cells += usize::from(rules.iter().any(|(rule, scale)| {
                let rests_on_gaps = !values[rule.column].is_nan() && rule.value(|column| values[column]).is_nan();
                rests_on_gaps || rule.is_broken(*scale, |column| values[column])
            }));
            reduced.push(&free.iter().map(|&column| values[column]).collect::<Vec<_>>());
        }
        (Arc::new(reduced), Some(whole))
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

impl Schema {
    /// Moves the slots that were filled in a row until they give its dependent cells, by the least distance that the
    /// whitening sees. For a Gaussian model that turns a mean or a draw into the conditional one.
    pub(super) fn keep_rules(&self, data: &Dataset, row: usize, slots: &mut [f32]) -> Option<()> {
        let (whitening, layout, given) = (self.geometry.whitening.as_ref()?, data.layout(), data.slots(&[row]));
        let gaps: Vec<usize> =
            (0..whitening.mean.len()).filter(|&real| given[[0, layout.real_slots()[real]]].is_nan()).collect();
        let (mut rules, mut misses) = (Array2::zeros((0, gaps.len())), Vec::new());
        for (real, (column, _, scale)) in
            self.reals().enumerate().filter(|(_, (column, ..))| self.geometry.place(*column).is_err())
        {
            let (rule, given) = (whitening.embedding.row(real).select(Axis(0), &gaps) / scale, data.code(row, column));
            if !given.is_nan() && rule.iter().any(|&coefficient| coefficient != 0.0) {
                rules.push_row(rule.view()).ok()?;
                misses.push((given - self.real_value(layout, column, slots)) / scale);
            }
        }
        let count = Some(misses.len()).filter(|&count| count > 0)?;
        let covariance = Cholesky::new(&whitening.metric.precision_among(&gaps))?.inverse();
        let reach = rules.dot(&as_rows(&covariance, gaps.len()));
        // Two rules may say the same of the gaps.
        let overlaps: Array2<f64> = 1e-12 * Array2::eye(count) + reach.dot(&rules.t());
        let weights = as_rows(&Lu::new(flat(overlaps.view())).inverse(), count).dot(&Array1::from(misses));
        gaps.iter()
            .zip(weights.dot(&reach))
            .for_each(|(&real, shift)| slots[layout.real_slots()[real]] += shift as f32);
        Some(())
    }
}
