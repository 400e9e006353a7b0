//! Reading a table in the format that a file's name or first bytes show.

use std::path::Path;

use super::{
    format::Format,
    formats::{
        alignment, delimited, delimited::dialect::is_prose, idx, libsvm, matrix_market, npy, npz::Archive, parquet,
        pictures, sequences,
    },
    read_options::ReadOptions,
    source::Source,
};
use crate::{
    data::table::{Table, read_settings::ReadSettings},
    engine::context::Context,
    support::{
        error::{Error, Result},
        message::message,
    },
};

/// Reads a table from a file, gzipped or not, or from a folder of pictures.
///
/// A name with no known extension is read by its first bytes, and otherwise as delimited text.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions, context: &mut Context<'_>) -> Result<Table> {
    let path = path.as_ref();
    if path.is_dir() {
        let table = pictures::read_folder(path, patch_side(options)?, context)?;
        return recorded(table, Format::Png, options);
    }
    read_source(&mut Source::open(path)?, Format::of_path(path), options, context)
}

/// Reads a table from a stream, which messages call `name`. An extension on that name chooses the format.
pub fn read_from(
    name: &str,
    stream: impl std::io::Read,
    options: &ReadOptions,
    context: &mut Context<'_>,
) -> Result<Table> {
    read_source(&mut Source::new(name.into(), stream)?, Format::of_path(name), options, context)
}

fn read_source(
    source: &mut Source<'_>,
    named: Option<Format>,
    options: &ReadOptions,
    context: &mut Context<'_>,
) -> Result<Table> {
    if source.start.starts_with(b"\x89HDF\r\n") {
        return Err(
            source.error("it is an HDF5 file; read it in Python with contradiv.rbms.load_data, or save it as .npy")
        );
    }
    let format = options.format.or(named).unwrap_or_else(|| guess_format(source, options, context));
    if options.missing.is_some() && format != Format::Lines {
        return Err(source.error(message!(
            "{} is for lines of text; add {}, or in a table leave the cells empty",
            [Missing],
            [Format = Format::Lines]
        )));
    }
    let mut table = match format {
        Format::Csv | Format::Tsv => delimited::read(source, options, context)?,
        Format::Npy => npy::read(source)?,
        Format::Npz => Archive::open(source)?.read_table(options.array.as_deref())?,
        Format::Idx => idx::read(source)?,
        Format::Parquet => parquet::read(source, context)?,
        Format::Mtx => matrix_market::read(source)?,
        Format::Libsvm => libsvm::read(source, options.earlier.from_zero)?,
        Format::Fasta | Format::A3m => alignment::read_fasta(source, format == Format::A3m)?,
        Format::Stockholm => alignment::read_stockholm(source)?,
        Format::Lines => sequences::read_lines(source, options.missing)?,
        Format::Png => pictures::read_one(source, patch_side(options)?)?,
    };
    match (patch_side(options)?, table.image) {
        (Some(side), Some(shape)) if format != Format::Png && shape != [side, side] => {
            table = pictures::cut(&table, shape, side)?
        }
        (_, None) if options.patches.is_some() => {
            return Err(table.error(message!("{} needs pictures, and its rows have no shape", [Patches])));
        }
        _ => {}
    }
    recorded(table, format, options)
}

fn guess_format(source: &Source<'_>, options: &ReadOptions, context: &mut Context<'_>) -> Format {
    let earlier = options.earlier.format.as_deref().and_then(|name| name.parse().ok());
    match (earlier, Format::of_start(&source.start)) {
        (Some(format @ Format::Lines), _) | (Some(format @ Format::A3m), Some(Format::Fasta)) => format,
        (_, Some(format)) | (Some(format @ Format::Libsvm), None) => format,
        (None, None) if options.separator.is_none() && is_prose(&source.start) => {
            let name = &source.name;
            context.note(message!(
                "{name}: this is no table, so each line is read as a sequence ({})",
                [Format = Format::Lines]
            ));
            Format::Lines
        }
        (_, None) => Format::Csv,
    }
}

fn patch_side(options: &ReadOptions) -> Result<Option<usize>> {
    match options.patches.or(options.earlier.patches) {
        Some(0) => Err(Error::options(message!("{} must be at least 1", [Patches]))),
        side => Ok(side),
    }
}

/// The table with a record of how it was read, for a model to keep.
fn recorded(table: Table, format: Format, options: &ReadOptions) -> Result<Table> {
    table.require_rows()?;
    let read_settings = ReadSettings {
        // Text is text, whichever separator it has.
        format: Some(if format == Format::Tsv { Format::Csv } else { format }.to_string()),
        header: options.header,
        separator: options.separator.map(|separator| separator.to_string()),
        decimal: options.decimal.map(|decimal| decimal.to_string()),
        patches: patch_side(options)?,
        from_zero: table.read_settings.from_zero,
    };
    Ok(Table { read_settings, ..table })
}
