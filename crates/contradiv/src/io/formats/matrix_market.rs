//! Matrix Market files. The coordinate kind stays sparse.

use std::io::{self, Write};

use crate::{
    data::table::{Table, cell::Cell, matrix::CompactMatrix},
    io::{
        limits::{check_shape, check_sparse_height},
        source::Source,
        text::TextLines,
    },
    support::{
        error::{Error, Result, quoted},
        message::message,
    },
};

struct Header {
    is_sparse: bool,
    has_values: bool,
    /// What an entry is multiplied by in its mirror place, if it has one.
    mirror: Option<f64>,
}

pub(in crate::io) fn read(source: &mut Source<'_>) -> Result<Table> {
    let name = source.name.clone();
    let fault =
        |line: usize, message: &dyn std::fmt::Display| Error::input(&name, format_args!("line {line}: {message}"));
    let mut text = TextLines::new(source);
    let header = loop {
        match text.next()? {
            Some((_, line)) if line.trim().is_empty() => {}
            found => break found.and_then(|(_, line)| parse_header(line)),
        }
    };
    let header = header.ok_or_else(|| {
        Error::input(
            &name,
            message!("it does not start as a Matrix Market file of real numbers does; set {}", [Format]),
        )
    })?;

    let (mut size, mut listed, mut entries) = (None::<[usize; 3]>, 0, Vec::new());
    while let Some((number, line)) = text.next()? {
        let words: Vec<&str> = line.split_whitespace().take(4).collect();
        if words.first().is_none_or(|first| first.starts_with('%')) {
            continue;
        }
        let Some([height, width, _]) = size else {
            let sizes @ [height, width, _] = parse_size(&words, &header)
                .ok_or_else(|| fault(number, &"this is not the size of the matrix; correct it"))?;
            check_shape(&name, height, width)?;
            size = Some(sizes);
            continue;
        };
        let index =
            |word: &str, count: usize| word.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < count);
        let entry = || match (header.is_sparse, header.has_values, &words[..]) {
            (true, true, [row, column, value]) => {
                Some((index(row, height)?, index(column, width)?, value.parse().ok()?))
            }
            (true, false, [row, column]) => Some((index(row, height)?, index(column, width)?, 1.0)),
            (false, _, [value]) if listed / height < width => {
                Some((listed % height, listed / height, value.parse().ok()?))
            }
            _ => None,
        };
        let (row, column, value): (usize, usize, f64) = entry().ok_or_else(|| {
            fault(number, &format_args!("{} is no entry of a {height} x {width} matrix; correct it", quoted(line)))
        })?;
        entries.push((row, column, value));
        entries.extend(header.mirror.filter(|_| row != column).map(|sign| (column, row, sign * value)));
        listed += 1;
    }
    let Some([height, width, _]) = size.filter(|&[_, _, promised]| promised == listed) else {
        let promised = size.map_or(1, |[_, _, promised]| promised);
        return Err(Error::input(
            name,
            format_args!("it has {listed} entries, not the {promised} that it promises; copy it again"),
        ));
    };
    check_sparse_height(&name, height)?;
    Ok(Table::from_matrix(name, CompactMatrix::from_entries(height, width, entries)))
}

fn parse_header(line: &str) -> Option<Header> {
    let line = line.to_lowercase();
    let ["%%matrixmarket", "matrix", layout, field, symmetry] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let mirror = match (symmetry, layout) {
        ("general", "coordinate" | "array") => None,
        ("symmetric", "coordinate") => Some(1.0),
        ("skew-symmetric", "coordinate") => Some(-1.0),
        _ => return None,
    };
    let is_known = ["real", "double", "integer", "unsigned-integer", "pattern"].contains(&field);
    is_known.then_some(Header { is_sparse: layout == "coordinate", has_values: field != "pattern", mirror })
}

/// The height, the width and the number of entries.
fn parse_size(words: &[&str], header: &Header) -> Option<[usize; 3]> {
    match words.iter().map(|word| word.parse().ok()).collect::<Option<Vec<usize>>>()?[..] {
        [height, width, entries] if header.is_sparse && (header.mirror.is_none() || height == width) => {
            Some([height, width, entries])
        }
        [height, width] if !header.is_sparse => Some([height, width, height.saturating_mul(width)]),
        _ => None,
    }
}

pub(in crate::io) fn write(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    let (height, width) = (table.height(), table.width());
    let entries: usize = (0..height).map(|row| table.numbers.entries(row).len()).sum();
    writeln!(writer, "%%MatrixMarket matrix coordinate real general\n{height} {width} {entries}")?;
    for row in 0..height {
        for (column, value) in table.numbers.entries(row) {
            writeln!(writer, "{} {} {}", row + 1, column + 1, Cell::Number(value))?;
        }
    }
    Ok(())
}
