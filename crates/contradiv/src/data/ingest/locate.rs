//! Finding a model's columns in a later file.

use std::sync::Arc;

use crate::{
    data::{
        schema::{Schema, column::Column, unmodelled::ColumnRole},
        table::{Table, TableKind, cell::Cell, spelling::NameFinder, text_column::TextColumn},
    },
    support::error::{Result, counted, quoted},
};

/// Where in `table` each modelled column is: by name when both have names, otherwise by position.
pub(crate) fn locate(schema: &Schema, table: &Table) -> Result<Vec<usize>> {
    if let (true, Some(names)) = (schema.named, table.names()) {
        let finder = NameFinder::new(names);
        let find = |column: &Column| {
            finder.find(&column.name).ok_or_else(|| {
                let name = quoted(&column.name);
                table.error(format_args!("the model's column {name} is not in the header; add or rename it"))
            })
        };
        return schema.columns.iter().map(find).collect();
    }
    if table.width() == schema.columns.len() {
        return Ok((0..table.width()).collect());
    }
    let (found, needed) = (table.width(), schema.file_width());
    if found == needed {
        let is_unmodelled =
            |position: &usize| schema.unmodelled.binary_search_by_key(position, |column| column.position).is_ok();
        return Ok((0..found).filter(|position| !is_unmodelled(position)).collect());
    }
    Err(table.error(match table.kind {
        TableKind::Positions => {
            format!("it has a line of {found} symbols, but the model's longest had {needed}; cut it")
        }
        _ => format!(
            "it has {}, but the model was trained on a file of {needed}; give it the same ones",
            counted(found, "column")
        ),
    }))
}

/// Where in `table` the first column with this role is, if the table has it.
pub(crate) fn locate_role(schema: &Schema, table: &Table, role: ColumnRole) -> Option<usize> {
    let column = schema.unmodelled.iter().find(|column| column.role == role)?;
    match table.names() {
        Some(names) if schema.named => NameFinder::new(names).find(&column.name),
        _ => (table.width() == schema.file_width()).then_some(column.position),
    }
}

/// The names in a table's header that the training file did not have.
pub(crate) fn unknown_names<'a>(schema: &Schema, table: &'a Table) -> Vec<&'a String> {
    let known: Vec<String> = schema
        .columns
        .iter()
        .map(|column| &column.name)
        .chain(schema.unmodelled.iter().map(|column| &column.name))
        .cloned()
        .collect();
    let finder = NameFinder::new(&known);
    table.names().into_iter().flatten().filter(|name| schema.named && finder.find(name).is_none()).collect()
}

/// The table with an empty column for each of the model's that its header lacks, provided that it has some.
pub(crate) fn with_absent_columns(schema: &Schema, table: &Table) -> Table {
    let mut extended = table.clone();
    let Some(names) = table.names().filter(|_| schema.named) else { return extended };
    let finder = NameFinder::new(names);
    let absent: Vec<&Column> = schema.columns.iter().filter(|column| finder.find(&column.name).is_none()).collect();
    if !absent.is_empty() && absent.len() < schema.columns.len() {
        let empty = TextColumn::from_cells(vec![Cell::Missing; table.height()]);
        extended.numbers = Arc::new(table.numbers.widened_to(table.width() + absent.len()));
        extended.text_columns.extend((table.width()..extended.width()).map(|column| (column, empty.clone())));
        extended.names = Some(names.iter().chain(absent.iter().map(|column| &column.name)).cloned().collect());
    }
    extended
}
