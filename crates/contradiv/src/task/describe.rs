//! What a model is made of, and how it came to be.

use serde::Serialize;

use crate::{data::ColumnKind, expert::ExpertSpec, model::Model, settings::Stage};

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
    /// The banks of experts.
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
        let history = self.history.iter().map(|&Stage { ref settings, rows, updates }| StageSummary {
            options: self.schema.reading.typed() + &settings.options().join(" "),
            rows,
            updates,
            planned_updates: settings.updates(rows),
        });
        Description {
            summary: self.schema.summary(),
            remarks: self.schema.remarks(),
            columns: columns.collect(),
            experts: self.product.specs(),
            parameters: self.product.parameters().len(),
            history: history.collect(),
        }
    }
}
