//! Lines of text to codes, and back.

use std::{collections::HashMap, sync::Arc};

use crate::{
    data::{
        layout::lines::row_to_line,
        schema::Schema,
        table::{Table, TableKind, matrix::CompactMatrix, positions::HIDDEN},
    },
    support::{
        error::{Result, quoted},
        memory,
        message::message,
    },
};

/// So do these, for a model that has never seen them.
const PLACEHOLDERS: [char; 2] = ['?', '_'];

/// A sparse row for each line.
pub(super) fn encode_lines(schema: &Schema, table: &Table) -> Result<Arc<CompactMatrix>> {
    if table.kind != TableKind::Lines {
        return Err(
            table.error(message!("the model is one of lines of text; read this file with {}", [Format = "lines"]))
        );
    }
    let hidden = PLACEHOLDERS.into_iter().chain([HIDDEN]).map(|symbol| (symbol, f64::NAN));
    let known = schema.symbols().iter().zip(1..).filter_map(|(text, code)| Some((text.chars().next()?, code.into())));
    let numbers: HashMap<char, f64, foldhash::fast::RandomState> = hidden.chain(known).collect();
    let lengths = || (0..table.height()).map(|row| table.line(row).chars().count());
    memory::check_available(32 * lengths().sum::<usize>())
        .map_err(|need| table.error(format_args!("{need}; use less text")))?;
    let mut codes = CompactMatrix::from_entries(0, lengths().max().unwrap_or(0), Vec::new());
    for row in 0..table.height() {
        let number = |(position, symbol): (usize, char)| {
            numbers.get(&symbol).map(|&number| (position, number)).ok_or_else(|| {
                let (place, position, symbol) = (table.place(row), position + 1, quoted(&symbol.to_string()));
                table.error(message!(
                    "{place}, position {position}: {symbol} is not among the training lines' symbols; remove it, \
                     or treat it as hidden with {}",
                    [Missing]
                ))
            })
        };
        codes.push_entries(table.line(row).chars().enumerate().map(number).collect::<Result<Vec<_>>>()?);
    }
    Ok(Arc::new(codes))
}

pub(super) fn decode_line(schema: &Schema, row: &[f32]) -> String {
    row_to_line(row).into_iter().map(|code| schema.symbols()[usize::from(code)].as_str()).collect()
}
