//! Rows as a user has them: numbers and text in named columns, before any kind is assigned.

pub(crate) mod builder;
pub(crate) mod byte_row;
pub(crate) mod cell;
pub(crate) mod matrix;
pub(crate) mod positions;
pub(crate) mod read_settings;
pub(crate) mod spelling;
pub(crate) mod tally;
pub(crate) mod text_column;

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use indexmap::IndexSet;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use self::{
    builder::TableBuilder, cell::Cell, matrix::CompactMatrix, read_settings::ReadSettings, text_column::TextColumn,
};
use crate::support::{
    error::{Error, Result, counted, quoted},
    message::{Message, message},
};

/// Rows of numbers and text: what tasks take, and what they give back.
#[derive(Clone, Debug)]
pub struct Table {
    /// What messages call the table: usually its file.
    pub(crate) source: String,
    pub(crate) names: Option<Vec<String>>,
    /// Means nothing where `text_columns` has the column.
    pub(crate) numbers: Arc<CompactMatrix>,
    pub(crate) text_columns: BTreeMap<usize, TextColumn>,
    /// Each row's line in a text file, or its row before a selection.
    pub(crate) origins: Origins,
    /// Height and width, when each row is a picture.
    pub(crate) image: Option<[usize; 2]>,
    /// Named columns that only name the rows, such as record names. They are no part of the width.
    pub(crate) keys: Vec<(String, TextColumn)>,
    /// Each row's class, if that came from a file of its own.
    pub(crate) labels: Option<TextColumn>,
    /// Each row's weight, if that came from no column.
    pub(crate) weights: Option<Vec<f64>>,
    /// The columns that were declared categorical, with all their categories.
    pub(crate) categories: BTreeMap<usize, Vec<String>>,
    pub(crate) kind: TableKind,
    pub(crate) read_settings: ReadSettings,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Origins {
    #[default]
    InOrder,
    Rows(Vec<usize>),
    Lines(Vec<usize>),
}

/// What kind of thing the rows are, where their format says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TableKind {
    #[default]
    Table,
    /// Sparse rows whose file does not state their width, so any further columns are zero.
    OpenEnded,
    /// Aligned sequences, with a letter in each cell.
    Alignment,
    /// Lines of text, each whole in the only column.
    Lines,
    /// Lines of text, with a character in each cell and then [`positions::LINE_END`].
    Positions,
}

impl From<Table> for Cow<'_, Table> {
    fn from(table: Table) -> Self {
        Self::Owned(table)
    }
}

impl<'a> From<&'a Table> for Cow<'a, Table> {
    fn from(table: &'a Table) -> Self {
        Self::Borrowed(table)
    }
}

impl Table {
    /// A table of numbers, in which NaN marks a missing cell.
    pub fn from_array<T: Copy + Into<f64>>(rows: ArrayView2<'_, T>) -> Self {
        let (mut numbers, mut values) = (CompactMatrix::dense(rows.ncols()), ndarray::Array1::zeros(rows.ncols()));
        for row in rows.rows() {
            values.zip_mut_with(&row, |own, &value| *own = value.into());
            numbers.push(values.as_slice().expect("it is contiguous"));
        }
        Self::from_matrix("the table", numbers)
    }

    /// A sparse table, from rows, columns and values in any order. Entries for one cell add up, and any other cell is zero.
    pub fn from_entries(
        height: usize,
        width: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let entries: Vec<_> = entries.into_iter().collect();
        match entries.iter().find(|&&(row, column, _)| row >= height || column >= width) {
            Some((row, column, _)) => Err(Error::input(
                "the table",
                format_args!("the entry at {row}, {column} lies outside its {height} x {width}; count from 0"),
            )),
            None => Ok(Self::from_matrix("the table", CompactMatrix::from_entries(height, width, entries))),
        }
    }

    /// A table of any cells, from their rows and columns. A column that has any text holds its numbers as text too.
    ///
    /// ```
    /// use contradiv::{Cell, Table};
    ///
    /// let rows = [[Cell::Text("oak"), Cell::Number(21.5)], [Cell::Text("elm"), Cell::Missing]];
    /// let table = Table::from_cells(2, 2, |row, column| rows[row][column])?.with_names(["tree", "height"])?;
    /// assert_eq!(table.cell(1, 0), Cell::Text("elm"));
    /// # Ok::<(), contradiv::Error>(())
    /// ```
    pub fn from_cells<'a>(height: usize, width: usize, mut cell: impl FnMut(usize, usize) -> Cell<'a>) -> Result<Self> {
        let mut builder = TableBuilder::new("the table", width);
        for row in 0..height {
            (0..width).for_each(|column| builder.set(column, cell(row, column)));
            builder.end_row()?;
        }
        Ok(Self::from_builder(builder))
    }

    /// Declares a column categorical, with these categories whether or not the rows show them all. The column counts from 0.
    pub fn with_categories(
        mut self,
        column: usize,
        categories: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let categories: IndexSet<String> = categories.into_iter().map(Into::into).collect();
        if column >= self.width() || categories.is_empty() {
            return Err(
                self.error(format_args!("column {column} needs to be below {}, and to have a category", self.width()))
            );
        }
        self.categories.insert(column, categories.into_iter().collect());
        Ok(self)
    }

    /// Names the columns, so that a model finds them in any order.
    pub fn with_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        if names.len() != self.width() {
            let (names, columns) = (counted(names.len(), "name"), counted(self.width(), "column"));
            return Err(self.error(format_args!("{names} were given for {columns}")));
        }
        Ok(Self { names: Some(names), ..self })
    }

    /// Says that each row is a picture of this height and width, stored line by line.
    pub fn with_image_shape(self, height: usize, width: usize) -> Self {
        Self { image: Some([height, width]), ..self }
    }

    /// Gives each row a weight of 0 or more. A row of weight 0 counts as absent.
    pub fn with_weights(self, weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        let weights: Vec<f64> = weights.into_iter().collect();
        if weights.len() != self.height() {
            return Err(self.error(format_args!(
                "{} were given for {}",
                counted(weights.len(), "weight"),
                counted(self.height(), "row")
            )));
        }
        match weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            Some(row) => Err(self.error(format_args!(
                "{} has the weight {}; give a number of 0 or more",
                self.place(row),
                weights[row]
            ))),
            None => Ok(Self { weights: Some(weights), ..self }),
        }
    }

    /// Gives each row a class, from a table of one column. Training then fits a product to each class.
    pub fn with_labels(self, labels: &Table) -> Result<Self> {
        if (labels.height(), labels.width()) != (self.height(), 1) {
            let (rows, columns) = (counted(labels.height(), "row"), counted(labels.width(), "column"));
            return Err(labels.error(format_args!(
                "it has {rows} of {columns}, but {} needs one label for each of its {}; check for a header row",
                self.source,
                counted(self.height(), "row")
            )));
        }
        Ok(Self { labels: Some(labels.column_as_text(0)), ..self })
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.numbers.height()
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.numbers.width()
    }

    /// The names of the columns, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// One cell.
    ///
    /// # Panics
    /// If the row or the column is out of range.
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        assert!(row < self.height() && column < self.width(), "no cell at row {row}, column {column}");
        match self.text_columns.get(&column) {
            Some(strings) => strings.cell(row),
            None => Cell::from_number(self.numbers.get(row, column)),
        }
    }

    /// The table as numbers, with NaN for missing cells. Fails if a column holds text.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        self.require_numbers("an array")?;
        Ok(Array2::from_shape_fn((self.height(), self.width()), |(row, column)| self.numbers.get(row, column)))
    }

    /// The given rows, in the given order.
    ///
    /// # Panics
    /// If a row is out of range.
    #[must_use]
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let pick = |origins: &[usize]| rows.iter().map(|&row| origins[row]).collect();
        Self {
            source: self.source.clone(),
            names: self.names.clone(),
            numbers: Arc::new(self.numbers.select(rows)),
            text_columns: self.text_columns.iter().map(|(&column, strings)| (column, strings.select(rows))).collect(),
            origins: match &self.origins {
                Origins::InOrder => Origins::Rows(rows.to_vec()),
                Origins::Rows(origins) => Origins::Rows(pick(origins)),
                Origins::Lines(origins) => Origins::Lines(pick(origins)),
            },
            image: self.image,
            keys: self.keys.iter().map(|(name, strings)| (name.clone(), strings.select(rows))).collect(),
            labels: self.labels.as_ref().map(|strings| strings.select(rows)),
            weights: self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect()),
            categories: self.categories.clone(),
            kind: self.kind,
            read_settings: self.read_settings.clone(),
        }
    }

    /// The table with the columns that name its rows, such as dates and record names, put first among the others.
    pub fn with_keys_as_columns(&self) -> Cow<'_, Self> {
        let added = self.keys.len();
        if added == 0 {
            return Cow::Borrowed(self);
        }
        let mut numbers = self.numbers.empty_like(added + self.width());
        for row in 0..self.height() {
            numbers.push_entries(self.numbers.entries(row).into_iter().map(|(column, value)| (added + column, value)));
        }
        let (names, keys): (Vec<String>, Vec<TextColumn>) = self.keys.iter().cloned().unzip();
        let shifted = self.text_columns.iter().map(|(column, strings)| (added + column, strings.clone()));
        Cow::Owned(Self {
            names: self.names.as_ref().map(|own| [&names[..], own].concat()),
            text_columns: (0..).zip(keys).chain(shifted).collect(),
            origins: self.origins.clone(),
            ..Self::from_matrix(&self.source, numbers)
        })
    }

    pub(crate) fn from_matrix(source: impl Into<String>, numbers: CompactMatrix) -> Self {
        let (source, numbers) = (source.into(), Arc::new(numbers));
        Self {
            source,
            names: None,
            numbers,
            text_columns: BTreeMap::new(),
            origins: Origins::InOrder,
            image: None,
            keys: Vec::new(),
            labels: None,
            weights: None,
            categories: BTreeMap::new(),
            kind: TableKind::Table,
            read_settings: ReadSettings::default(),
        }
    }

    pub(crate) fn from_builder(builder: TableBuilder) -> Self {
        let (source, numbers, text_columns) = builder.into_parts();
        Self { text_columns, ..Self::from_matrix(source, numbers) }
    }

    /// A table that is like this one in all but its cells, which are the builder's.
    pub(crate) fn with_cells(&self, builder: TableBuilder) -> Self {
        let (_, numbers, text_columns) = builder.into_parts();
        Self { numbers: Arc::new(numbers), text_columns, ..self.clone() }
    }

    /// One row of a table of [`TableKind::Lines`].
    pub(crate) fn line(&self, row: usize) -> &str {
        self.text_columns.get(&0).and_then(|strings| strings.get(row)).unwrap_or_default()
    }

    pub(crate) fn column_as_text(&self, column: usize) -> TextColumn {
        TextColumn::from_cells((0..self.height()).map(|row| self.cell(row, column)))
    }

    pub(crate) fn require_rows(&self) -> Result<()> {
        if self.height() == 0 || self.width() == 0 { Err(self.error("it has no rows of data")) } else { Ok(()) }
    }

    pub(crate) fn require_numbers(&self, container: &str) -> Result<()> {
        let Some(&column) = self.text_columns.keys().next() else { return Ok(()) };
        let name = quoted(&self.name(column));
        Err(Error::options(format_args!("column {name} holds text, which {container} cannot; use a .csv file")))
    }

    /// A column's name, or its number from 1.
    pub(crate) fn name(&self, column: usize) -> Cow<'_, str> {
        match &self.names {
            Some(names) => names[column].as_str().into(),
            None => (column + 1).to_string().into(),
        }
    }

    /// The column that an option means, by name, by name in any letter case, or by number from 1.
    pub(crate) fn find(&self, wanted: &str, option: impl Into<Message>) -> Result<usize> {
        let names = self.names().unwrap_or_default();
        let exact = names.iter().position(|name| name == wanted);
        exact
            .or_else(|| names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase()))
            .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < self.width()))
            .ok_or_else(|| {
                let (wanted, width) = (quoted(wanted), self.width());
                self.error(message!("{}: no column is {wanted}; give a name, or a number from 1 to {width}", option))
            })
    }

    pub(crate) fn error(&self, message: impl Into<Message>) -> Error {
        Error::input(&self.source, message)
    }

    /// A row as the user would look for it.
    pub(crate) fn place(&self, row: usize) -> String {
        match &self.origins {
            Origins::InOrder => format!("row {}", row + 1),
            Origins::Rows(rows) => format!("row {}", rows[row] + 1),
            Origins::Lines(lines) => format!("line {}", lines[row]),
        }
    }

    pub(crate) fn cell_error(&self, row: usize, column: usize, message: impl Into<Message>) -> Error {
        let place = self.place(row);
        let name = if self.names.is_some() { quoted(&self.name(column)) } else { self.name(column).into_owned() };
        let cell = quoted(&self.cell(row, column).to_string());
        self.error(message!("{place}, column {name}: {cell} {}", message))
    }
}
