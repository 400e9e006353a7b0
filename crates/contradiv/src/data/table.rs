//! Rows as a user has them: numbers and text in named columns, before any kind is assigned.

use std::{borrow::Cow, collections::BTreeMap, fmt, sync::Arc};

use indexmap::IndexSet;
use ndarray::{Array2, ArrayView2};

use super::matrix::Matrix;
use crate::error::{Error, Result, counted, quoted};

/// Rows of numbers and text: what tasks take, and what they give back.
#[derive(Clone, Debug)]
pub struct Table {
    /// What messages call the table: usually its file.
    pub(crate) source: String,
    pub(crate) names: Option<Vec<String>>,
    /// Means nothing where `words` has the column.
    pub(crate) numbers: Arc<Matrix>,
    pub(crate) words: BTreeMap<usize, Words>,
    /// Each row's line in a text file, or its row before a selection.
    pub(crate) origins: Origins,
    /// Height and width, when each row is a picture.
    pub(crate) image: Option<[usize; 2]>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Origins {
    #[default]
    InOrder,
    Rows(Vec<usize>),
    Lines(Vec<usize>),
}

/// A column of text, with each distinct string held once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Words {
    pub(crate) dictionary: IndexSet<String>,
    codes: Vec<u32>,
}

/// One value of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// An empty cell.
    Missing,
    /// A number.
    Number(f64),
    /// Anything else.
    Text(&'a str),
}

impl Table {
    /// A table of numbers, in which NaN marks a missing cell.
    pub fn from_array<T: Copy + Into<f64>>(rows: ArrayView2<'_, T>) -> Self {
        let mut numbers = Matrix::dense(rows.ncols());
        for row in rows.rows() {
            numbers.push(&row.iter().map(|&value| value.into()).collect::<Vec<_>>());
        }
        Self::from_matrix("the table", numbers)
    }

    pub(crate) fn from_matrix(source: impl Into<String>, numbers: Matrix) -> Self {
        let (source, numbers) = (source.into(), Arc::new(numbers));
        Self { source, names: None, numbers, words: BTreeMap::new(), origins: Origins::InOrder, image: None }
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
        match self.words.get(&column) {
            Some(words) => words.get(row).map_or(Cell::Missing, Cell::Text),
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
            words: self.words.iter().map(|(&column, words)| (column, words.select(rows))).collect(),
            origins: match &self.origins {
                Origins::InOrder => Origins::Rows(rows.to_vec()),
                Origins::Rows(origins) => Origins::Rows(pick(origins)),
                Origins::Lines(origins) => Origins::Lines(pick(origins)),
            },
            image: self.image,
        }
    }

    pub(crate) fn require_rows(&self) -> Result<()> {
        if self.height() == 0 || self.width() == 0 { Err(self.error("it has no rows of data")) } else { Ok(()) }
    }

    pub(crate) fn require_numbers(&self, container: &str) -> Result<()> {
        let Some(&column) = self.words.keys().next() else { return Ok(()) };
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
    pub(crate) fn find(&self, wanted: &str, option: &str) -> Result<usize> {
        let names = self.names().unwrap_or_default();
        let exact = names.iter().position(|name| name == wanted);
        exact
            .or_else(|| names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase()))
            .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < self.width()))
            .ok_or_else(|| {
                let (wanted, width) = (quoted(wanted), self.width());
                self.error(format_args!("{option}: no column is {wanted}; give a name, or a number from 1 to {width}"))
            })
    }

    pub(crate) fn error(&self, message: impl fmt::Display) -> Error {
        Error::input(&self.source, message)
    }

    /// An error about one cell, placed as the user would look for it.
    pub(crate) fn cell_error(&self, row: usize, column: usize, message: impl fmt::Display) -> Error {
        let place = match &self.origins {
            Origins::InOrder => format!("row {}", row + 1),
            Origins::Rows(rows) => format!("row {}", rows[row] + 1),
            Origins::Lines(lines) => format!("line {}", lines[row]),
        };
        let name = if self.names.is_some() { quoted(&self.name(column)) } else { self.name(column).into_owned() };
        self.error(format_args!("{place}, column {name}: {} {message}", quoted(&self.cell(row, column).to_string())))
    }
}

impl Words {
    const MISSING: u32 = u32::MAX;

    pub(crate) fn push(&mut self, text: Option<&str>) {
        let code = text.map(|text| {
            self.dictionary.get_index_of(text).unwrap_or_else(|| self.dictionary.insert_full(text.to_owned()).0)
        });
        self.codes.push(code.map_or(Self::MISSING, |code| code as u32));
    }

    /// The row's index in the dictionary.
    pub(crate) fn code(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != Self::MISSING).map(|code| code as usize)
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.code(row).map(|code| self.dictionary[code].as_str())
    }

    fn select(&self, rows: &[usize]) -> Self {
        rows.iter().map(|&row| self.get(row)).collect()
    }
}

impl<'a> FromIterator<Option<&'a str>> for Words {
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(texts: I) -> Self {
        let mut words = Self::default();
        texts.into_iter().for_each(|text| words.push(text));
        words
    }
}

impl Cell<'_> {
    pub(crate) fn from_number(value: f64) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Number(value) }
    }

    /// The number that the cell holds or spells.
    pub(crate) fn number(self) -> Option<f64> {
        match self {
            Self::Missing => None,
            Self::Number(value) => Some(value),
            Self::Text(text) => text.parse().ok().filter(|value: &f64| !value.is_nan()),
        }
    }
}

/// Shows a number in the shortest form that reads back the same, and a missing cell as nothing.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Missing => Ok(()),
            Self::Number(value) if value == 0.0 => formatter.write_str("0"),
            Self::Number(value) if (1e-5..1e16).contains(&value.abs()) => write!(formatter, "{value}"),
            Self::Number(value) => write!(formatter, "{value:e}"),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}
