//! Models from the parameters of RBMs that were trained elsewhere.

use std::sync::Arc;

use indexmap::IndexSet;
use ndarray::{ArrayView1, ArrayView2, ArrayView3};

use crate::{
    data::{
        ingest::{encode::encode_table, grey::GreyValues, infer::infer_schema, options::ColumnOptions},
        schema::{Schema, summary::column_summary},
        table::{Table, TableKind},
    },
    engine::context::Context,
    model::{
        Model,
        expert::spec::ExpertSpec,
        families::registry::Registry,
        product::{Product, architecture::Architecture, reference::fit_independent},
    },
    support::{
        error::{Error, Result},
        message::message,
    },
};

impl Model {
    /// A binary RBM from scikit-learn's `components_` (hidden by visible), `intercept_visible_` and
    /// `intercept_hidden_`.
    pub fn from_rbm(
        weights: ArrayView2<'_, f32>,
        visible_bias: ArrayView1<'_, f32>,
        hidden_bias: ArrayView1<'_, f32>,
    ) -> Result<Self> {
        let (hidden, visible) = (hidden_bias.len(), visible_bias.len());
        if weights.dim() != (hidden, visible) || visible == 0 {
            let (rows, columns) = weights.dim();
            return Err(Error::input(
                "the RBM",
                format_args!(
                    "its weights are {rows} x {columns}, but its biases call for {hidden} hidden x {visible} visible"
                ),
            ));
        }
        imported_model(
            Schema::binary(visible),
            hidden,
            visible_bias.iter().chain(&weights).chain(&hidden_bias).copied().collect(),
        )
    }

    /// An RBM on categorical columns, from weights that are hidden by column by category. The categories are the letters of
    /// `alphabet`, which makes the rows an alignment, or else the numbers from 0.
    pub fn from_potts_rbm(
        weights: ArrayView3<'_, f32>,
        visible_bias: ArrayView2<'_, f32>,
        hidden_bias: ArrayView1<'_, f32>,
        alphabet: Option<&str>,
    ) -> Result<Self> {
        let (hidden, (columns, states)) = (hidden_bias.len(), visible_bias.dim());
        if weights.dim() != (hidden, columns, states) || visible_bias.is_empty() {
            let shape = weights.shape();
            return Err(Error::input(
                "the RBM",
                format_args!(
                    "its weights are {shape:?}, but its biases call for {hidden} hidden x {columns} columns x {states} categories"
                ),
            ));
        }
        let letters = alphabet.map(|letters| letters.chars().map(String::from).collect::<IndexSet<_>>());
        if letters.as_ref().is_some_and(|letters| letters.len() != states) {
            return Err(Error::input(
                "the RBM",
                format_args!("it has {states} categories; give an alphabet of as many distinct letters"),
            ));
        }
        let (kind, levels) = match letters {
            Some(letters) => (TableKind::Alignment, letters.into_iter().collect()),
            None => (TableKind::Table, (0..states).map(|state| state.to_string()).collect()),
        };
        let schema = Schema { kind, ..Schema::categorical(columns, levels) };
        imported_model(schema, hidden, visible_bias.iter().chain(&weights).chain(&hidden_bias).copied().collect())
    }

    /// Gives an imported model the column names and base rates of the data that it was trained on.
    pub fn with_training_data(
        mut self,
        table: &Table,
        options: &ColumnOptions,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        if self.reference.is_some() {
            return Err(Error::options("the model already knows its training data"));
        }
        // Categories have no order of their own, so they must keep that of the weights.
        let schema = if self.schema.layout().is_binary() { infer_schema(table, options)? } else { self.schema.clone() };
        if schema.layout() != self.schema.layout() {
            let (found, needed) = (column_summary(&schema), column_summary(&self.schema));
            return Err(table.error(message!(
                "its columns are {found}, but the model's are {needed}; use {} or {} to match them",
                [Binarize],
                [Drop]
            )));
        }
        let data = encode_table(table, &schema, GreyValues::Keep, context.chosen_seed())?;
        Ok(Self::single(schema, self.products.swap_remove(0).product, Some(fit_independent(&data))))
    }
}

fn imported_model(schema: Schema, hidden: usize, parameters: Vec<f32>) -> Result<Model> {
    if !parameters.iter().all(|parameter| parameter.is_finite()) {
        return Err(Error::input("the RBM", "some of its parameters are not finite, so its training diverged"));
    }
    let architecture =
        Architecture::new(Arc::new(schema.layout()), &[ExpertSpec::bernoulli(hidden)], &Registry::default())?;
    Ok(Model::single(schema, Product::new(architecture, parameters), None))
}
