//! The options of reading, which each format takes what it needs from.

use super::{
    format::Format,
    formats::delimited::{cell::Decimal, records::Separator},
};
use crate::{
    data::table::{Table, read_settings::ReadSettings},
    model::Model,
    support::options::options,
};

options! {
    /// How to read a file. What is left unset is worked out from the file, or refused where that is ambiguous.
    pub struct ReadOptions {
        /// The format, whatever the name says.
        format: Format,
        /// Which array of an NPZ file to take.
        array: String,
        /// Whether the first row of a text table names the columns.
        header: bool,
        /// What stands between the cells of a text table.
        separator: Separator,
        /// The decimal mark of a text table.
        decimal: Decimal,
        /// Cuts pictures into square patches of this side, each a row.
        patches: usize,
        /// The character that stands for a hidden symbol in lines of text.
        missing: char,
    } and {
        earlier: ReadSettings,
        earlier_names: Vec<String>,
    }
}

impl ReadOptions {
    /// Reads as the model's training file was read, wherever these options and the file itself leave that open.
    pub fn like(self, model: &Model) -> Self {
        let named = model.schema.columns.iter().filter(|_| model.schema.named);
        Self {
            earlier: model.schema.read_settings.clone(),
            earlier_names: named.map(|column| column.name.clone()).collect(),
            ..self
        }
    }

    /// The same, for a file that goes with a table and comes before there is a model: held-out rows, say.
    pub fn like_table(self, table: &Table) -> Self {
        Self { earlier: table.read_settings.clone(), earlier_names: table.names().unwrap_or_default().to_vec(), ..self }
    }
}
