//! Finding a model's columns in a later file.

use std::sync::Arc;

use super::{
    cell::Cell,
    schema::{Column, Role, Schema},
    spelling::NameFinder,
    table::{Nature, Table},
    words::Words,
};
use crate::error::{Result, counted, quoted};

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
        Err(table.error(match table.nature {
            Nature::Lines => format!("it has a line of {found} symbols, but the model's longest had {needed}; cut it"),
            _ => format!(
                "it has {}, but the model was trained on a file of {needed}; give it the same ones",
                counted(found, "column")
            ),
        }))
    }

    /// Where in `table` the first column with this role is, if the table has it.
    pub(crate) fn locate_role(&self, table: &Table, role: Role) -> Option<usize> {
        let column = self.set_aside.iter().find(|column| column.role == role)?;
        match table.names() {
            Some(names) if self.named => NameFinder::new(names).find(&column.name),
            _ => (table.width() == self.file_width()).then_some(column.position),
        }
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
