//! What a model is made of, and how it came to be.

use serde::Serialize;

use crate::{
    data::schema::{
        column::ColumnKind,
        summary::{column_summary, schema_remarks},
    },
    model::{Model, expert::spec::ExpertSpec, product::Product, settings::Stage},
    support::message::Message,
};

/// A model's columns, experts and history.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The columns in a line or two.
    pub summary: String,
    /// What else there is to say about how files are read, a sentence each.
    pub remarks: Vec<String>,
    /// The modelled columns.
    pub columns: Vec<ColumnSummary>,
    /// The classes, if it has a product for each.
    pub classes: Vec<String>,
    /// The banks of experts. Where boosting left the classes with different numbers, they are the largest product's.
    pub experts: Vec<ExpertSpec>,
    /// The number of parameters.
    pub parameters: usize,
    /// One entry for a plain run, another for each resume that changed a setting, and none for an import.
    pub history: Vec<StageSummary>,
}

/// One modelled column.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name, or its number from 1.
    pub name: String,
    /// What its values are taken to be.
    pub kind: ColumnKind,
    /// Its categories, or the cells that stand for off and on if they are not 0 and 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<String>>,
}

/// A stretch of training under one set of options.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StageSummary {
    /// The options, as the command takes them.
    pub options: String,
    /// The training rows.
    pub rows: usize,
    /// The updates made since training began, when the stage ended.
    pub updates: usize,
    /// The updates that the options ask for.
    pub planned_updates: usize,
}

impl Model {
    /// The model's columns, experts and history.
    pub fn describe(&self) -> Description {
        let columns = self.schema.columns.iter().map(|column| ColumnSummary {
            name: column.name.clone(),
            kind: column.coding.kind(),
            levels: column.coding.labels().map(<[String]>::to_vec),
        });
        let history = self.history.iter().map(|&Stage { ref settings, rows, updates, planned }| StageSummary {
            options: settings.flags(&self.schema.read_settings),
            rows,
            updates,
            planned_updates: planned,
        });
        let products = || self.products.iter().map(|fitted| &fitted.product);
        Description {
            summary: column_summary(&self.schema),
            remarks: schema_remarks(&self.schema).iter().map(Message::with_flags).collect(),
            columns: columns.collect(),
            classes: self.classifier.iter().flat_map(|classifier| classifier.labels.clone()).collect(),
            experts: products()
                .max_by_key(|product| product.parameters().len())
                .map(Product::specs)
                .unwrap_or_default(),
            parameters: products().map(|product| product.parameters().len()).sum(),
            history: history.collect(),
        }
    }
}
