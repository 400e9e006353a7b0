//! What the command and the Python package need beyond the public API. It follows no version promise.

#[cfg(feature = "io")]
pub use crate::io::formats::parquet::is_panic_handled;
pub use crate::support::{
    atomic_file::check_writable,
    flags::as_flag,
    mention::{Mention, OptionName, OptionValue},
    message::Spelling,
};
use crate::{
    data::table::{Origins, Table, TableKind},
    engine::context::Context,
    model::Model,
    support::error::Error,
    task::{report::Report, train::options::TrainOptions},
};

/// Every option that a message can name.
pub const OPTION_NAMES: &[OptionName] = <OptionName as strum::VariantArray>::VARIANTS;

/// A context whose observer hears options in this spelling.
pub fn spelling_options(context: Context<'_>, spelling: Spelling) -> Context<'_> {
    context.spelling(spelling)
}

/// An error's message, with its options in this spelling.
pub fn spelled_error(error: &Error, spelling: Spelling) -> String {
    error.spelled(spelling)
}

/// The messages of a report's findings, with their options in this spelling.
pub fn spelled_findings(report: &Report, spelling: Spelling) -> Vec<String> {
    report.finding_messages.iter().map(|message| message.spelled(spelling)).collect()
}

fn kind_name(kind: TableKind) -> &'static str {
    match kind {
        TableKind::Table | TableKind::OpenEnded => "table",
        TableKind::Alignment => "alignment",
        TableKind::Lines | TableKind::Positions => "lines",
    }
}

/// `table`, `alignment` or `lines`.
pub fn table_kind(table: &Table) -> &'static str {
    kind_name(table.kind)
}

/// The kind of a model's training file, the names of all its columns, and whether those came from a header.
pub fn training_columns(model: &Model) -> (&'static str, Vec<String>, bool) {
    let mut names: Vec<String> = model.schema.columns.iter().map(|column| column.name.clone()).collect();
    model.schema.unmodelled.iter().for_each(|column| names.insert(column.position, column.name.clone()));
    (kind_name(model.schema.kind), names, model.schema.named)
}

/// Whether the units start with weights of about unit length, as those of the drop-in RBM do.
pub fn starting_wide(options: TrainOptions, starts_wide: bool) -> TrainOptions {
    TrainOptions { starts_wide, ..options }
}

/// For each row, its place in the table that it was selected from.
pub fn origins(table: &Table) -> Vec<usize> {
    match &table.origins {
        Origins::Rows(rows) => rows.clone(),
        Origins::InOrder | Origins::Lines(_) => (0..table.height()).collect(),
    }
}

/// Each row of an alignment or of text, as a string.
#[cfg(feature = "io")]
pub fn sequences(table: &Table) -> Vec<String> {
    let missing = if table.kind == TableKind::Alignment { "X" } else { "?" };
    (0..table.height()).map(|row| crate::io::formats::sequences::joined(table, row, missing)).collect()
}
