//! The schema of lines of varying length.

use std::collections::{BTreeMap, BTreeSet};

use super::coding::coding_of_levels;
use crate::{
    data::{
        ingest::options::ColumnOptions,
        schema::{Schema, column::Column},
        table::{Table, TableKind, positions::HIDDEN},
    },
    support::{
        error::{Error, Result},
        message::message,
    },
};

/// One categorical column stands for every position.
pub(super) fn schema_of_lines(table: &Table, options: &ColumnOptions) -> Result<Schema> {
    if let Some(option) = options.given().next() {
        return Err(Error::options(message!("lines of varying length have no columns; leave out {}", option)));
    }
    let (mut symbols, mut lengths) = (BTreeSet::new(), BTreeMap::new());
    for line in (0..table.height()).map(|row| table.line(row)) {
        symbols.extend(line.chars().filter(|&symbol| symbol != HIDDEN));
        *lengths.entry(line.chars().count()).or_default() += 1;
    }
    if symbols.is_empty() {
        return Err(table.error("every symbol in it is hidden; give lines that show some"));
    }
    let coding = coding_of_levels(table, 0, symbols.into_iter().map(String::from).collect())?;
    Ok(Schema {
        columns: vec![Column { name: "1".into(), coding }],
        kind: TableKind::Lines,
        read_settings: table.read_settings.clone(),
        lengths: Some(lengths.into_iter().collect()),
        ..Schema::default()
    })
}
