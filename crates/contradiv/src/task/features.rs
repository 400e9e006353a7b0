//! The expected hidden states of rows.

use contradiv_kernels::Key;
use ndarray::{Array2, aview1};

use super::rows::prepare_rows;
use crate::{
    data::{
        dataset::Dataset,
        ingest::{decode::carry_over, grey::GreyValues},
        table::{Table, matrix::CompactMatrix},
    },
    engine::{
        context::Context,
        inference::completer,
        plan::{Plan, needs::Needs},
    },
    model::{FittedProduct, Model},
    support::{
        dense::row_slices,
        error::{Error, Result},
        memory,
    },
};

impl Model {
    /// The names of the columns that [`Self::features`] gives, as in `bernoulli_1`.
    pub fn feature_names(&self) -> Vec<String> {
        self.named_products().flat_map(|(prefix, fitted)| feature_names_of(fitted, prefix)).collect()
    }

    /// Each row's expected hidden states: the probability of every `bernoulli` unit, `unigauss` expert and `mixture`
    /// component, and the share of a line that each `hmm` spends in each state. The other families
    /// give their filters' outputs, which for ICA are the sources.
    ///
    /// A row with missing cells gets the mean over draws of those cells.
    pub fn features(&self, table: &Table, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let names = self.feature_names();
            if names.is_empty() {
                return Err(Error::options(
                    "the model has no hidden states, so it has no features; train it with bernoulli experts too",
                ));
            }
            let (table, data) = prepare_rows(self, table, GreyValues::Keep, context)?;
            memory::check_available(table.height().saturating_mul(8 * names.len()))
                .map_err(|need| table.error(format_args!("{need}; use fewer rows")))?;

            let parts =
                self.products.iter().map(|fitted| features_of(fitted, &data, context)).collect::<Result<Vec<_>>>()?;
            let mut features = CompactMatrix::dense(names.len());
            for row in 0..data.len() {
                features.push(&parts.iter().flat_map(|part| part.row(row)).copied().collect::<Vec<_>>());
            }
            carry_over(&self.schema, &table, Table::from_matrix("the features", features).with_names(names)?)
        })
    }
}

fn features_of(fitted: &FittedProduct, data: &Dataset, context: &mut Context<'_>) -> Result<Array2<f32>> {
    let (product, reference) = (&fitted.product, fitted.reference_for(data));
    let mut features = Array2::zeros((data.len(), product.feature_counts().sum()));
    let mut set = |row: usize, values: &[f32]| features.row_mut(row).assign(&aview1(values));
    let gappy =
        completer(product, &reference, data, context.chosen_seed())?.features(data, data.gappy_rows(), context)?;
    data.gappy_rows().iter().zip(gappy).for_each(|(&row, values)| set(row, &values));
    let mut backend = Plan::new(product, Needs::default())?.scorer(product, &reference);
    for rows in data.complete_rows().chunks(product.rows_at_once()) {
        context.progress("features", rows[0], data.len())?;
        backend.set_chains(data, rows, Key::new(0));
        rows.iter().zip(row_slices(&backend.features())).for_each(|(&row, values)| set(row, values));
    }
    Ok(features)
}

/// As in `bernoulli_1`, numbered through all the banks.
fn feature_names_of(fitted: &FittedProduct, prefix: String) -> impl Iterator<Item = String> {
    let banks = fitted.product.banks().zip(fitted.product.feature_counts());
    let kinds = banks.flat_map(|((bank, _), count)| std::iter::repeat_n(bank.spec.kind(), count));
    kinds.zip(1..).map(move |(kind, number)| format!("{prefix}{kind}_{number}"))
}
