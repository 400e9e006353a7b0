//! Aligned sequences: FASTA, A3M and Stockholm, wrapped or not.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use super::sequences::{joined, sized_builder};
use crate::{
    data::table::{Origins, Table, TableKind, cell::Cell, text_column::TextColumn},
    io::{format::Format, source::Source, text::TextLines},
    support::{
        error::{Error, Result, quoted},
        message::{Message, message},
    },
};

struct Record {
    name: String,
    pub(super) line: usize,
    symbols: Vec<u8>,
}

impl Record {
    fn extend(&mut self, text: &str, line: usize, source: &str) -> Result<()> {
        if text.bytes().fold(true, |all, byte| all & (byte.is_ascii_alphabetic() | (byte == b'-'))) {
            self.symbols.extend(text.as_bytes());
            return Ok(());
        }
        let is_symbol = |c: char| c.is_ascii_alphabetic() || "-.~*?".contains(c) || c.is_whitespace();
        if let Some(stray) = text.chars().find(|&c| !is_symbol(c)) {
            let name = quoted(&self.name);
            return Err(Error::input(
                source,
                format_args!("line {line}: record {name} holds '{stray}', which is no residue or gap; remove it"),
            ));
        }
        self.symbols.extend(text.bytes().filter(u8::is_ascii_graphic));
        Ok(())
    }
}

/// With `has_insertions`, as in A3M, lower case and dots are left out.
pub(in crate::io) fn read_fasta(source: &mut Source<'_>, has_insertions: bool) -> Result<Table> {
    let source_name = source.name.clone();
    let (mut text, mut records) = (TextLines::new(source), Vec::<Record>::new());
    // HH-suite keeps secondary structure in records of these names.
    let mut is_annotation = false;
    while let Some((number, line)) = text.next()? {
        let line = line.trim();
        if let Some(name) = line.strip_prefix('>') {
            let name = name.trim_start_matches('>').trim();
            is_annotation =
                has_insertions && ["ss_pred", "ss_conf", "ss_dssp", "sa_dssp"].iter().any(|tag| name.starts_with(tag));
            records.extend((!is_annotation).then(|| Record { name: name.into(), line: number, symbols: Vec::new() }));
        } else if !(line.is_empty() || is_annotation || line.starts_with([';', '#'])) {
            let no_name = || {
                Error::input(
                    &source_name,
                    message!("line {number} comes before any >name; add one, or set {}", [Format]),
                )
            };
            records.last_mut().ok_or_else(no_name)?.extend(line, number, &source_name)?;
        }
    }
    // Some programs end each protein with a stop.
    if records.iter().all(|record| record.symbols.ends_with(b"*")) {
        records.iter_mut().for_each(|record| record.symbols.truncate(record.symbols.len() - 1));
    }
    for record in records.iter_mut().filter(|_| has_insertions) {
        record.symbols.retain(|symbol| !symbol.is_ascii_lowercase() && *symbol != b'.');
    }
    to_table(&source_name, &records)
}

pub(in crate::io) fn read_stockholm(source: &mut Source<'_>) -> Result<Table> {
    let source_name = source.name.clone();
    let (mut text, mut records, mut places) = (TextLines::new(source), Vec::new(), HashMap::new());
    let (mut reference, mut has_ended) = (Vec::new(), false);
    while let Some((number, line)) = text.next()? {
        let fault = |message: Message| Error::input(&source_name, message!("line {number} {}", message));
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            _ if has_ended => return Err(fault("begins a second alignment; put each in a file of its own".into())),
            ["//"] => has_ended = true,
            ["#=GC", "RF", marks] => reference.extend(marks.bytes()),
            [first, ..] if first.starts_with('#') => {}
            [name, symbols] => {
                let place = *places.entry(name.to_owned()).or_insert(records.len());
                records.extend((place == records.len()).then(|| Record {
                    name: name.into(),
                    line: number,
                    symbols: Vec::new(),
                }));
                records[place].extend(symbols, number, &source_name)?;
            }
            _ => return Err(fault(message!("is not a name and a sequence; correct it, or set {}", [Format]))),
        }
    }
    if !has_ended {
        return Err(Error::input(source_name, "it ends without the closing //; copy or download it again"));
    }
    let width = common_width(&source_name, &records)?;
    // Insert columns are those outside the reference line or, with none, those of only lower case and dots.
    let is_match = |column: usize| match reference.len() == width {
        true => reference[column].is_ascii_alphanumeric(),
        false => {
            records.iter().any(|record| record.symbols[column].is_ascii_uppercase() || record.symbols[column] == b'-')
        }
    };
    let matches: Vec<usize> = (0..width).filter(|&column| is_match(column)).collect();
    let has_upper_case = records.iter().any(|record| record.symbols.iter().any(u8::is_ascii_uppercase));
    if has_upper_case || reference.len() == width {
        records
            .iter_mut()
            .for_each(|record| record.symbols = matches.iter().map(|&column| record.symbols[column]).collect());
    }
    to_table(&source_name, &records)
}

fn common_width(source: &str, records: &[Record]) -> Result<usize> {
    let mut lengths: Vec<usize> = records.iter().map(|record| record.symbols.len()).collect();
    lengths.sort_unstable();
    let width = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
    match records.iter().find(|record| record.symbols.len() != width) {
        None => Ok(width),
        Some(Record { name, line, symbols }) => {
            let (name, length) = (quoted(name), symbols.len());
            Err(Error::input(
                source,
                message!(
                    "line {line}: record {name} has {length} columns, but the alignment has {width}; align the \
                     sequences, or use {} if lower case marks insertions",
                    [Format = Format::A3m]
                ),
            ))
        }
    }
}

fn to_table(source: &str, records: &[Record]) -> Result<Table> {
    let mut builder = sized_builder(source, records.len(), common_width(source, records)?)?;
    for record in records {
        for (column, symbol) in record.symbols.iter().enumerate() {
            let symbol = if b".~".contains(symbol) { '-' } else { char::from(symbol.to_ascii_uppercase()) };
            builder.set(column, Cell::Text(symbol.encode_utf8(&mut [0; 4])));
        }
        builder.end_row()?;
    }
    Ok(Table {
        kind: TableKind::Alignment,
        keys: vec![("name".into(), TextColumn::from_cells(records.iter().map(|record| Cell::Text(&record.name))))],
        origins: Origins::Lines(records.iter().map(|record| record.line).collect()),
        ..Table::from_builder(builder)
    })
}

fn record_name(table: &Table, row: usize) -> String {
    let label = table.keys.first().and_then(|(_, names)| names.get(row));
    label.map_or_else(|| format!("sample_{}", row + 1), |name| name.replace('\n', " "))
}

pub(in crate::io) fn write_fasta(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    (0..table.height())
        .try_for_each(|row| writeln!(writer, ">{}\n{}", record_name(table, row), joined(table, row, "X")))
}

pub(in crate::io) fn write_stockholm(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    writeln!(writer, "# STOCKHOLM 1.0")?;
    let mut uses = HashMap::new();
    for row in 0..table.height() {
        // A name is one word, and a repeated one would continue its first record.
        let name = record_name(table, row).trim_start_matches('#').replace(char::is_whitespace, "_");
        let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let suffix = if *count > 1 || name.is_empty() { format!("|{count}") } else { String::new() };
        writeln!(writer, "{name}{suffix} {}", joined(table, row, "X"))?;
    }
    writeln!(writer, "//")
}
