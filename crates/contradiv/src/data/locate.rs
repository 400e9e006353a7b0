//! Finding a model's columns in a later file.

use std::sync::Arc;

use super::{
    cell::Cell,
    schema::{Coding, Column, ColumnRole, Schema},
    spelling::NameFinder,
    survey::Survey,
    table::{Table, TableKind},
    words::Words,
};
use crate::support::error::{Result, counted, quoted};

impl Schema {
    /// Where in `table` each modelled column is: by name when both have names, otherwise by position.
    pub(crate) fn locate(&self, table: &Table) -> Result<Vec<usize>> {
        if let (true, Some(names)) = (self.named, table.names()) {
            let finder = NameFinder::new(names);
            let find = |column: &Column| {
                finder.find(&column.name).ok_or_else(|| {
                    let name = quoted(&column.name);
                    table.error(format_args!("the model's column {name} is not in the header; add or rename it"))
                })
            };
            return self.columns.iter().map(find).collect();
        }
        if table.width() == self.columns.len() {
            return Ok((0..table.width()).collect());
        }
        let (found, needed) = (table.width(), self.file_width());
        if found == needed {
            let is_aside =
                |position: &usize| self.set_aside.binary_search_by_key(position, |aside| aside.position).is_ok();
            return Ok((0..found).filter(|position| !is_aside(position)).collect());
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
    pub(crate) fn locate_role(&self, table: &Table, role: ColumnRole) -> Option<usize> {
        let column = self.set_aside.iter().find(|column| column.role == role)?;
        match table.names() {
            Some(names) if self.named => NameFinder::new(names).find(&column.name),
            _ => (table.width() == self.file_width()).then_some(column.position),
        }
    }

    /// The names in a table's header that the training file did not have.
    pub(crate) fn unknown_names<'a>(&self, table: &'a Table) -> Vec<&'a String> {
        let known: Vec<String> = self
            .columns
            .iter()
            .map(|column| &column.name)
            .chain(self.set_aside.iter().map(|column| &column.name))
            .cloned()
            .collect();
        let finder = NameFinder::new(&known);
        table.names().into_iter().flatten().filter(|name| self.named && finder.find(name).is_none()).collect()
    }

    /// A warning if the table's grey values seem to be on another scale than the training file's.
    pub(crate) fn doubt_about(&self, table: &Table) -> Option<String> {
        let (grey, sources, surveys) = (self.grey?, self.locate(table).ok()?, Survey::of_columns(table));
        let greys = sources
            .iter()
            .zip(&self.columns)
            .filter(|(_, column)| column.coding == Coding::Grey)
            .map(|(&at, _)| &surveys[at]);
        let (low, high) =
            greys.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), own| (low.min(own.low), high.max(own.high)));
        let ratio = (high - low) / (grey.high - grey.low);
        (ratio > 2.0 || (ratio > 0.0 && ratio < 0.02)).then(|| {
            format!(
                "{}: its values run from {low} to {high}, but the training file's ran from {} to {}; check their scale",
                table.source, grey.low, grey.high
            )
        })
    }

    /// The table with an empty column for each of the model's that its header lacks, provided that it has some.
    pub(crate) fn with_absent_columns(&self, table: &Table) -> Table {
        let mut extended = table.clone();
        let Some(names) = table.names().filter(|_| self.named) else { return extended };
        let finder = NameFinder::new(names);
        let absent: Vec<&Column> = self.columns.iter().filter(|column| finder.find(&column.name).is_none()).collect();
        if !absent.is_empty() && absent.len() < self.columns.len() {
            let empty = Words::spelling(vec![Cell::Missing; table.height()]);
            extended.numbers = Arc::new(table.numbers.widened_to(table.width() + absent.len()));
            extended.words.extend((table.width()..extended.width()).map(|column| (column, empty.clone())));
            extended.names = Some(names.iter().chain(absent.iter().map(|column| &column.name)).cloned().collect());
        }
        extended
    }
}
