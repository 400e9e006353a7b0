//! A trained model, and the state of a run that is not finished.

pub(crate) mod checkpoint;
pub(crate) mod classifier_head;
pub(crate) mod expert;
pub(crate) mod families;
pub(crate) mod field;
pub(crate) mod file;
pub(crate) mod product;
pub(crate) mod settings;
pub(crate) mod step_size;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use self::{
    classifier_head::ClassifierHead,
    field::factorial::Independent,
    product::{Product, reference::fit_independent},
    settings::Stage,
};
use crate::data::{dataset::Dataset, schema::Schema};

/// A product of experts, or one for each class, with how its data is read and how it was trained.
///
/// Get one from [`train`](crate::train()), [`Model::load`] or [`Model::from_rbm`].
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) schema: Schema,
    /// One, unless there is a classifier.
    pub(crate) products: Vec<FittedProduct>,
    /// The independent model of all the training data. An import may have come without that data.
    pub(crate) reference: Option<Independent>,
    pub(crate) classifier: Option<Classifier>,
    pub(crate) history: Vec<Stage>,
    pub(crate) curve: Vec<CurvePoint>,
}

/// How well the model knew a cell from the rest of its row, at one update.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct CurvePoint {
    pub(crate) update: usize,
    pub(crate) train: Option<f64>,
    pub(crate) valid: Option<f64>,
}

/// One of a model's products.
#[derive(Clone, Debug)]
pub(crate) struct FittedProduct {
    pub(crate) product: Product,
    /// The independent model of its own training rows, where annealing starts.
    pub(crate) reference: Option<Independent>,
    /// Checkpoints from its training, oldest first, along which it is annealed. Usually there are none.
    pub(crate) trajectory: Vec<Product>,
    /// Its share of the training rows.
    pub(crate) share: f64,
    /// How many of the run's updates went to it.
    pub(crate) updates: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Classifier {
    /// One for each product.
    pub(crate) labels: Vec<String>,
    pub(crate) head: ClassifierHead,
}

impl FittedProduct {
    /// Where annealing starts. An import that came without its data borrows the base rates of the rows at hand.
    pub(crate) fn reference_for(&self, data: &Dataset) -> Cow<'_, Independent> {
        own_or_fitted(self.reference.as_ref(), data)
    }
}

fn own_or_fitted<'a>(reference: Option<&'a Independent>, data: &Dataset) -> Cow<'a, Independent> {
    reference.map_or_else(|| Cow::Owned(fit_independent(data)), Cow::Borrowed)
}

impl Model {
    /// A model of one product.
    pub(crate) fn single(schema: Schema, product: Product, reference: Option<Independent>) -> Self {
        let products = vec![FittedProduct {
            product,
            reference: reference.clone(),
            trajectory: Vec::new(),
            share: 1.0,
            updates: 0,
        }];
        Self { schema, products, reference, classifier: None, history: Vec::new(), curve: Vec::new() }
    }

    /// As [`FittedProduct::reference_for`], over all the classes.
    pub(crate) fn reference_for(&self, data: &Dataset) -> Cow<'_, Independent> {
        own_or_fitted(self.reference.as_ref(), data)
    }

    /// Each product, with what goes before the names of its arrays and features.
    pub(crate) fn named_products(&self) -> impl Iterator<Item = (String, &FittedProduct)> {
        self.products
            .iter()
            .enumerate()
            .map(|(index, fitted)| (product_prefix(self.classifier.is_some(), index), fitted))
    }
}

pub(crate) fn product_prefix(has_classes: bool, index: usize) -> String {
    if has_classes { format!("classes.{index}.") } else { String::new() }
}
