//! The expected hidden states of rows.

use crate::{
    data::{Matrix, Soft, Table},
    dense::lines,
    error::{Error, Result},
    host::Context,
    memory,
    model::Model,
    partition::Gaps,
    plan::{Needs, Plan},
    random::Key,
};

impl Model {
    /// Each row's expected hidden states: the probability of every `bernoulli` unit, `unigauss` expert and `mixture`
    /// component. The other families give their filters' outputs, which for ICA are the sources.
    ///
    /// A row with missing cells gets the mean over draws of those cells.
    pub fn features(&self, table: &Table, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (product, names) = (&self.product, self.feature_names());
            if names.is_empty() {
                return Err(Error::options("the model has no hidden states, so it has no features"));
            }
            let (table, data) = self.read_rows(table, Soft::Keep, context)?;
            memory::ensure(table.height().saturating_mul(8 * names.len()))
                .map_err(|need| table.error(format_args!("{need}; use fewer rows")))?;

            let reference = self.reference_for(&data);
            let gaps = Gaps::new(product, &reference, context.chosen_seed())?;
            let gappy = gaps.features(&data, data.gappy_rows(), context)?;
            let mut gappy = gappy.iter();

            let needs = Needs { data: Some(&data).filter(|data| data.is_soft()), ..Needs::default() };
            let mut backend = Plan::new(product, needs)?.scorer(product, &reference);
            let mut features = Matrix::dense(names.len());
            for rows in (0..data.len()).collect::<Vec<_>>().chunks(self.rows_at_once()) {
                context.progress("features", rows[0], data.len())?;
                let complete: Vec<usize> = rows.iter().copied().filter(|&row| !data.has_gap(row)).collect();
                backend.set_chains(&data, &complete, Key::new(0));
                let complete = backend.features();
                let mut complete = lines(&complete);
                for &row in rows {
                    let values = if data.has_gap(row) { gappy.next().map(Vec::as_slice) } else { complete.next() };
                    features.push(&values.into_iter().flatten().map(|&value| value.into()).collect::<Vec<_>>());
                }
            }
            self.schema.carry_over(&table, Table::from_matrix("the features", features).with_names(names)?)
        })
    }

    /// As in `bernoulli_1`, numbered through all the banks.
    fn feature_names(&self) -> Vec<String> {
        let banks = self.product.banks().zip(self.product.feature_counts());
        let kinds = banks.flat_map(|((bank, _), count)| std::iter::repeat_n(bank.spec.kind(), count));
        kinds.zip(1..).map(|(kind, number)| format!("{kind}_{number}")).collect()
    }
}
