//! A model's parameters as plain arrays and as pictures.

use ndarray::{Array1, Array2, ArrayD};

use crate::{
    data::{
        schema::column::ColumnKind,
        table::{Table, matrix::CompactMatrix},
    },
    model::{
        FittedProduct, Model,
        expert::BlockRole,
        product::{Product, linear_bank::LinearBank},
    },
    support::{
        dense::as_rows,
        error::{Error, Result},
    },
};

/// What scikit-learn calls a binary RBM's visible biases, weights and hidden biases.
pub(crate) const RBM_ARRAYS: [&str; 3] = ["intercept_visible_", "components_", "intercept_hidden_"];

impl Model {
    /// A copy of the parameters, by name.
    ///
    /// A binary RBM has scikit-learn's three arrays. Any other model has those of its file, and with real columns also
    /// `real.center` and `real.scale`, which turn a value into the `(value - center) / scale` that the experts see.
    /// A bank of linear filters also has `experts.N.filters`, over the real columns in their own units.
    pub fn arrays(&self) -> Vec<(String, ArrayD<f64>)> {
        let mut arrays = Vec::new();
        for (prefix, FittedProduct { product, .. }) in self.named_products() {
            for (block, range) in product.blocks().iter().filter(|(_, range)| !range.is_empty()) {
                let values = product.parameters()[range.clone()].iter().map(|&value| value.into()).collect();
                let array = ArrayD::from_shape_vec(block.shape.clone(), values).expect("sized by the block");
                arrays.push((format!("{prefix}{}", block.name), array));
            }
            arrays.extend(
                linear_filters(product)
                    .map(|(bank, filters)| (format!("{prefix}experts.{bank}.filters"), filters.into_dyn())),
            );
        }
        match &self.classifier {
            Some(classifier) => {
                arrays.push(("head.weights".into(), classifier.head.weights.mapv(f64::from).into_dyn()))
            }
            None if is_binary_rbm(&self.products[0].product) => {
                arrays.iter_mut().zip(RBM_ARRAYS).for_each(|((name, _), theirs)| *name = theirs.into())
            }
            None => {}
        }
        let (centers, scales): (Vec<f64>, Vec<f64>) =
            self.schema.reals().map(|(_, center, scale)| (center, scale)).unzip();
        for (name, values) in [("real.center", centers), ("real.scale", scales)] {
            arrays.extend((!values.is_empty()).then(|| (name.into(), Array1::from(values).into_dyn())));
        }
        arrays
    }

    /// A row for each expert's weights, mean or filter, scaled so that the largest is 1 or -1: what it looks for, as a
    /// picture.
    pub fn filters(&self) -> Result<Table> {
        let (layout, width) = (self.schema.layout(), self.schema.columns.len());
        if self.schema.columns.iter().any(|column| column.coding.kind() == ColumnKind::Categorical) {
            return Err(Error::options("categorical columns have no single weight to draw; export to .npz instead"));
        }
        let mut filters = CompactMatrix::dense(width);
        let mut add = |rows: Array2<f64>, columns: &[Option<usize>]| {
            for row in rows.rows() {
                let entries = || columns.iter().zip(row).filter_map(|(&column, &weight)| Some((column?, weight)));
                let peak = entries().fold(f64::MIN_POSITIVE, |peak, (_, weight)| peak.max(weight.abs()));
                filters.push_entries(entries().map(|(column, weight)| (column, weight / peak)));
            }
        };
        let slots = Vec::from_iter(self.schema.slot_columns().into_iter().map(|own| own.map(|(column, _)| column)));
        let real_slots: Vec<_> = layout.real_slots().iter().map(|&slot| slots[slot]).collect();
        let reals: Vec<_> = self.schema.reals().map(|(column, ..)| Some(column)).collect();
        for FittedProduct { product, .. } in &self.products {
            for (block, range) in product
                .blocks()
                .iter()
                .filter(|(block, _)| [BlockRole::Weights, BlockRole::Means].contains(&block.role))
            {
                let rows = as_rows(&product.parameters()[range.clone()], block.shape[0]).mapv(f64::from);
                add(rows, if block.role == BlockRole::Weights { &slots } else { &real_slots });
            }
            linear_filters(product).for_each(|(_, rows)| add(rows, &reals));
        }
        Ok(Table { image: self.schema.image, ..Table::from_matrix("the filters", filters) })
    }
}

/// Each bank of linear filters, by its number.
fn linear_filters(product: &Product) -> impl Iterator<Item = (usize, Array2<f64>)> {
    product.banks().enumerate().filter_map(|(index, (bank, derived))| {
        let parameters = &product.parameters()[bank.parameters.clone()];
        Some((index, bank.expert.capabilities().linear_filters?.filters(parameters, derived)))
    })
}

fn is_binary_rbm(product: &Product) -> bool {
    LinearBank::rbm_shape(product).is_some() && product.layout().is_binary()
}
