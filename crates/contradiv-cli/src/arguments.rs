//! Groups of options that several commands share.

use std::path::{Path, PathBuf};

use clap::{Args, builder::BoolishValueParser};
use contradiv::{
    Binarize, ColumnKind, ColumnOptions, Context, Error, ErrorKind, Model, Result, Returns, Table,
    io::{self, Decimal, Format, ReadOptions, Separator, WriteOptions},
};
use serde_json::json;

use crate::outcome::Outcome;

const STANDARD_STREAM: &str = "-";

#[derive(Args)]
#[command(next_help_heading = "Every command")]
pub(crate) struct Shared {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The seed of every random choice [default: 0]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) seed: Option<u64>,
    /// How many threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) threads: Option<usize>,
    /// Show warnings and errors, but no progress or notes
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
}

#[derive(Args)]
pub(crate) struct Mpi {
    /// Share the work among the ranks that mpiexec or srun started; needs the Python package, with its mpi extra
    #[arg(long)]
    pub(crate) mpi: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Reading data")]
pub(crate) struct Reading {
    /// csv, tsv, npy, npz, idx, parquet, mtx, libsvm, fasta, a3m, stockholm, lines or png [default: from the name]
    #[arg(long)]
    format: Option<Format>,
    /// Which array of an NPZ file to take
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
    /// Whether the first row of a text table names the columns
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// comma, tab, semicolon, bar or space
    #[arg(long)]
    separator: Option<Separator>,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Cut pictures into patches of N x N
    #[arg(long, value_name = "N")]
    patches: Option<usize>,
    /// The character that stands for a hidden symbol in lines of text [default: ? and _, if the model has no such symbols]
    #[arg(long, value_name = "SYMBOL")]
    missing: Option<char>,
}

impl Reading {
    pub(crate) fn read(&self, path: &Path, context: &mut Context<'_>) -> Result<Table> {
        read(path, &self.options(), context)
    }

    /// Reads a file the way that the model's training file was read.
    pub(crate) fn read_for(&self, model: &Model, path: &Path, context: &mut Context<'_>) -> Result<Table> {
        read(path, &self.options().like(model), context)
    }

    /// Reads a file the way that a table was read.
    pub(crate) fn read_beside(&self, table: &Table, path: &Path, context: &mut Context<'_>) -> Result<Table> {
        read(path, &self.options().like_table(table), context)
    }

    fn options(&self) -> ReadOptions {
        let options = ReadOptions::new().format(self.format).array(self.array.clone()).patches(self.patches);
        options.header(self.header).separator(self.separator).decimal(self.decimal).missing(self.missing)
    }
}

/// The table with the classes that a file of labels gives it, if there is one.
pub(crate) fn with_labels(table: Table, labels: Option<&PathBuf>, context: &mut Context<'_>) -> Result<Table> {
    let Some(path) = labels else { return Ok(table) };
    let mut labels = read(path, &ReadOptions::new().header(false), context)?;
    // Words cannot show whether the first is a header, but their number can.
    if labels.height() == table.height() + 1 {
        labels = labels.select_rows(&(1..labels.height()).collect::<Vec<_>>());
    }
    table.with_labels(&labels)
}

fn read(path: &Path, options: &ReadOptions, context: &mut Context<'_>) -> Result<Table> {
    match path == Path::new(STANDARD_STREAM) {
        true => io::read_from("standard input", std::io::stdin().lock(), options, context),
        false => io::read(path, options, context),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Columns (each is its name, or its number from 1)")]
pub(crate) struct Columns {
    /// Make grey values binary: threshold, sample or soft
    #[arg(long, value_name = "HOW")]
    binarize: Option<Binarize>,
    /// The values that --binarize takes for off and on, as in 0..255 [default: the training range]
    #[arg(long, value_name = "LOW..HIGH", value_parser = range, allow_hyphen_values = true)]
    grey_range: Option<[f64; 2]>,
    /// Override a column's kind: binary, categorical, count or real
    #[arg(long, value_name = "NAME=KIND", value_parser = column_kind)]
    columns: Vec<(String, ColumnKind)>,
    /// Leave a column out
    #[arg(long, value_name = "NAME")]
    drop: Vec<String>,
    /// Take each row's weight from a column
    #[arg(long, value_name = "NAME")]
    weights: Option<String>,
    /// Take each row's class from a column, and fit a product to each class
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Take the numbers for prices, oldest first, and model their returns: log or percent-log
    #[arg(long, value_name = "KIND")]
    returns: Option<Returns>,
    /// Subtract each row's mean from it
    #[arg(long)]
    remove_mean: bool,
    /// Let rows that are at least this identical share one row's weight, as in 0.8
    #[arg(long, value_name = "IDENTITY")]
    reweight: Option<f64>,
}

impl Columns {
    pub(crate) fn options(&self) -> ColumnOptions {
        let options = ColumnOptions::new().binarize(self.binarize).returns(self.returns).reweight(self.reweight);
        let options = options.grey_range(self.grey_range).remove_mean(self.remove_mean.then_some(true));
        let options = self.columns.iter().fold(options, |options, (name, kind)| options.kind(name, *kind));
        let options = self.drop.iter().fold(options, ColumnOptions::drop);
        let options = self.label.iter().fold(options, ColumnOptions::label);
        self.weights.iter().fold(options, ColumnOptions::weights)
    }
}

fn range(text: &str) -> Result<[f64; 2]> {
    let range = text.split_once("..").and_then(|(low, high)| Some([low.parse().ok()?, high.parse().ok()?]));
    range.ok_or_else(|| bad_call("write LOW..HIGH, as in 0..255"))
}

fn column_kind(text: &str) -> Result<(String, ColumnKind)> {
    let (name, kind) = text.rsplit_once('=').ok_or_else(|| bad_call("write NAME=KIND, as in year=real"))?;
    Ok((name.into(), kind.parse()?))
}

/// Where a table goes.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// The file to write, or - for standard output; its extension chooses the format, and .gz compresses it
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub(crate) path: PathBuf,
    /// Any format that --format takes, whatever the name says
    #[arg(long, value_name = "FORMAT")]
    pub(crate) output_format: Option<Format>,
    /// The shape of each picture in a PNG mosaic [default: that of the data, or square]
    #[arg(long, value_name = "HEIGHTxWIDTH", value_parser = image_shape)]
    image_shape: Option<[usize; 2]>,
}

impl Output {
    /// See [`check_output`].
    pub(crate) fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        if self.path == Path::new(STANDARD_STREAM) { Ok(()) } else { check_output(&self.path, inputs) }
    }

    pub(crate) fn write(&self, table: &Table) -> Result<Outcome> {
        let options = WriteOptions::new().format(self.output_format).image_shape(self.image_shape);
        if self.path == Path::new(STANDARD_STREAM) {
            return io::write_to(std::io::stdout().lock(), table, &options).map(|()| Outcome::already_printed());
        }
        io::write(&self.path, table, &options)?;
        let (rows, columns) = (table.height(), table.width());
        let text = format!("wrote {} ({rows} x {columns})", self.path.display());
        Ok(Outcome::new(text, json!({"output": self.path.to_string_lossy(), "rows": rows, "columns": columns})))
    }
}

pub(crate) fn image_shape(text: &str) -> Result<[usize; 2]> {
    let shape =
        text.split_once(['x', 'X']).and_then(|(height, width)| Some([height.parse().ok()?, width.parse().ok()?]));
    shape.ok_or_else(|| bad_call("write HEIGHTxWIDTH, as in 28x28"))
}

pub(crate) fn bad_call(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Options, message)
}

/// Refuses, before any work, an output that cannot be written or that is one of the inputs.
pub(crate) fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    // Comparing opens both files, which would disturb a pipe.
    let is_output = |input: &&PathBuf| {
        input.is_file() && output.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
    };
    if output == Path::new(STANDARD_STREAM) {
        return Err(bad_call("this output must be a file, and not standard output; give -o a name"));
    }
    match inputs.into_iter().find(is_output) {
        Some(input) => {
            Err(bad_call(format_args!("the output would overwrite the input {}; choose another name", input.display())))
        }
        None => contradiv::internal::check_writable(output),
    }
}

pub(crate) fn make_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| {
        bad_call(format_args!("cannot make the folder {}: {cause}; choose another with -o", folder.display()))
    })
}
