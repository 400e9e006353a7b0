//! Tables, and their conversions from and to arrays and columns.

use std::path::PathBuf;

use contradiv::{Cell, internal, io};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ndarray::ArrayView1};
use pyo3::{prelude::*, pybacked::PyBackedStr};

use crate::{
    errors::to_exception,
    options::Options,
    task::{Task, detached, run},
};

#[pyclass(frozen, module = "contradiv._native")]
pub(crate) struct Table(pub(crate) contradiv::Table);

/// An array is read where it lies, with any strides.
#[derive(FromPyObject)]
enum Array<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
    Bytes(PyReadonlyArray2<'py, u8>),
    Signed(PyReadonlyArray2<'py, i8>),
    Shorts(PyReadonlyArray2<'py, i16>),
    Integers(PyReadonlyArray2<'py, i32>),
    Longs(PyReadonlyArray2<'py, i64>),
}

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Text(Vec<Option<PyBackedStr>>),
}

enum ColumnView<'a> {
    Numbers(ArrayView1<'a, f64>),
    Text(&'a [Option<PyBackedStr>]),
}

fn from_array<T: numpy::Element + Copy + Into<f64>>(array: &PyReadonlyArray2<'_, T>) -> contradiv::Table {
    let view = array.as_array();
    array.py().detach(|| contradiv::Table::from_array(view))
}

impl Table {
    /// The table that an option holds, if it is given.
    pub(crate) fn from_option(options: &Options<'_>, name: &str) -> PyResult<Option<contradiv::Table>> {
        Ok(options.get::<Py<Self>>(name)?.map(|table| table.get().0.clone()))
    }

    fn changed(&self, change: impl FnOnce(contradiv::Table) -> contradiv::Result<contradiv::Table>) -> PyResult<Self> {
        change(self.0.clone()).map(Self).map_err(to_exception)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.0.height()).map(move |row| self.0.cell(row, column))
    }
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn from_array(py: Python<'_>, array: Array<'_>) -> PyResult<Self> {
        Ok(Self(match &array {
            Array::Doubles(array) => from_array(array),
            Array::Singles(array) => from_array(array),
            Array::Bytes(array) => from_array(array),
            Array::Signed(array) => from_array(array),
            Array::Shorts(array) => from_array(array),
            Array::Integers(array) => from_array(array),
            Array::Longs(array) => {
                let view = array.as_array();
                detached(py, || {
                    contradiv::Table::from_cells(view.nrows(), view.ncols(), |row, column| {
                        Cell::Number(view[[row, column]] as f64)
                    })
                })?
            }
        }))
    }

    #[staticmethod]
    fn from_columns(py: Python<'_>, height: usize, columns: Vec<Column<'_>>) -> PyResult<Self> {
        let views = columns.iter().map(|column| match column {
            Column::Numbers(numbers) => ColumnView::Numbers(numbers.as_array()),
            Column::Text(texts) => ColumnView::Text(texts),
        });
        let views: Vec<_> = views.collect();
        let cell = |row: usize, column: usize| match &views[column] {
            ColumnView::Numbers(numbers) if numbers[row].is_nan() => Cell::Missing,
            ColumnView::Numbers(numbers) => Cell::Number(numbers[row]),
            ColumnView::Text(texts) => {
                texts[row].as_deref().filter(|text| !text.is_empty()).map_or(Cell::Missing, Cell::Text)
            }
        };
        detached(py, || contradiv::Table::from_cells(height, views.len(), cell)).map(Self)
    }

    #[staticmethod]
    fn from_entries(
        shape: [usize; 2],
        rows: PyReadonlyArray1<'_, i64>,
        columns: PyReadonlyArray1<'_, i64>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let entries = rows.as_array().into_iter().zip(columns.as_array()).zip(values.as_array());
        let entries = entries.map(|((&row, &column), &value)| (row as usize, column as usize, value));
        contradiv::Table::from_entries(shape[0], shape[1], entries).map(Self).map_err(to_exception)
    }

    fn write(&self, py: Python<'_>, path: PathBuf, options: Options<'_>) -> PyResult<()> {
        let options = options.writing()?;
        detached(py, || io::write(path, &self.0, &options))
    }

    fn split(&self, options: Options<'_>, task: &Task<'_>) -> PyResult<(Self, Self)> {
        let options = options.splitting()?;
        run(task, |context| contradiv::split(&self.0, &options, context))
            .map(|parts| (Self(parts.train), Self(parts.test)))
    }

    fn with_names(&self, names: Vec<String>) -> PyResult<Self> {
        self.changed(|table| table.with_names(names))
    }

    fn with_weights(&self, weights: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        self.changed(|table| table.with_weights(weights.as_array().iter().copied()))
    }

    fn with_labels(&self, labels: &Self) -> PyResult<Self> {
        self.changed(|table| table.with_labels(&labels.0))
    }

    fn with_categories(&self, categories: Vec<(usize, Vec<String>)>) -> PyResult<Self> {
        self.changed(|table| {
            categories.into_iter().try_fold(table, |table, (column, own)| table.with_categories(column, own))
        })
    }

    fn with_keys_as_columns(&self) -> Self {
        Self(self.0.with_keys_as_columns().into_owned())
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.height(), self.0.width())
    }

    #[getter]
    fn names(&self) -> Option<Vec<String>> {
        self.0.names().map(<[String]>::to_vec)
    }

    #[getter]
    fn kind(&self) -> &'static str {
        internal::table_kind(&self.0)
    }

    fn origins<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        internal::origins(&self.0).into_pyarray(py)
    }

    /// `None` if a column holds text.
    fn to_array<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray2<f64>>> {
        py.detach(|| self.0.to_array().ok()).map(|array| array.into_pyarray(py))
    }

    /// `None` if the column holds text.
    fn numbers<'py>(&self, py: Python<'py>, column: usize) -> Option<Bound<'py, PyArray1<f64>>> {
        let number = |cell| match cell {
            Cell::Number(value) => Some(value),
            Cell::Missing => Some(f64::NAN),
            _ => None,
        };
        self.cells(column).map(number).collect::<Option<Vec<f64>>>().map(|numbers| numbers.into_pyarray(py))
    }

    fn texts(&self, column: usize) -> Vec<Option<String>> {
        self.cells(column).map(|cell| (cell != Cell::Missing).then(|| cell.to_string())).collect()
    }

    fn sequences(&self) -> Vec<String> {
        internal::sequences(&self.0)
    }
}
