//! The sparse text of LIBSVM and SVMlight: on each line a label, then `index:value` for each cell that is not zero.

use std::io::{self, Write};

use crate::{
    data::table::{Origins, Table, TableKind, cell::Cell, matrix::CompactMatrix, text_column::TextColumn},
    io::{
        limits::{MOST_COLUMNS, check_shape},
        source::Source,
        text::TextLines,
    },
    support::{
        error::{Error, Result, quoted},
        message::message,
    },
};

fn pair(word: &str) -> Option<(usize, f64)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, value.parse().ok()?))
}

/// Whether the first line is a number and then only pairs. One pair alone could be a time of day.
pub(in crate::io) fn recognize(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let line = start.lines().find(|line| !line.starts_with('#')).unwrap_or_default();
    let words: Vec<&str> = line.split_whitespace().take_while(|word| !word.starts_with('#')).take(4).collect();
    words.len() >= 3 && words[0].parse::<f64>().is_ok() && words[1..].iter().all(|word| pair(word).is_some())
}

/// Indices count from 1 unless the file has an index 0, or `from_zero` says that the training file had.
pub(in crate::io) fn read(source: &mut Source<'_>, from_zero: bool) -> Result<Table> {
    let name = source.name.clone();
    let (mut text, mut entries, mut labels, mut lines) =
        (TextLines::new(source), Vec::new(), TextColumn::default(), Vec::new());
    while let Some((number, line)) = text.next()? {
        let content = line.split_once('#').map_or(line, |(content, _)| content);
        let mut words = content.split_whitespace().filter(|word| !word.starts_with("qid:")).peekable();
        if words.peek().is_none() {
            continue;
        }
        let fault = |word: &str| {
            let problem = format!(
                "line {number}: {} is not a label or index:value with an index up to {MOST_COLUMNS}",
                quoted(word)
            );
            Error::input(&name, message!("{problem}; correct it, or set {}", [Format]))
        };
        labels.push(words.next_if(|word| !word.contains(':')).map_or(Cell::Missing, Cell::Text));
        for word in words {
            let (index, value) = pair(word).filter(|&(index, _)| index <= MOST_COLUMNS).ok_or_else(|| fault(word))?;
            entries.push((lines.len(), index, value));
        }
        lines.push(number);
    }
    let from_zero = from_zero || entries.iter().any(|&(_, index, _)| index == 0);
    entries.iter_mut().for_each(|(_, index, _)| *index -= usize::from(!from_zero));
    let width = entries.iter().map(|&(_, column, _)| column + 1).max().unwrap_or(0);
    check_shape(&name, lines.len(), width)?;
    let mut table = Table::from_matrix(name, CompactMatrix::from_entries(lines.len(), width, entries));
    table.read_settings.from_zero = from_zero;
    Ok(Table {
        kind: TableKind::OpenEnded,
        keys: vec![("label".into(), labels)],
        origins: Origins::Lines(lines),
        ..table
    })
}

pub(in crate::io) fn write(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    let first_index = usize::from(!table.read_settings.from_zero);
    for row in 0..table.height() {
        let label = table.keys.first().and_then(|(_, labels)| labels.get(row));
        write!(writer, "{}", label.filter(|label| !label.contains([' ', '\t', '\n', ':', '#'])).unwrap_or("0"))?;
        let mut entries = table.numbers.entries(row);
        // Zeros in the first row keep the width, and the index from which columns count.
        if row == 0 {
            let ends = [0, table.width() - 1].into_iter().skip(first_index);
            entries.extend(ends.map(|column| (column, 0.0)));
            entries.sort_by_key(|&(column, _)| column);
            entries.dedup_by_key(|&mut (column, _)| column);
        }
        for (column, value) in entries {
            write!(writer, " {}:{}", first_index + column, Cell::Number(value))?;
        }
        writeln!(writer)?;
    }
    Ok(())
}
