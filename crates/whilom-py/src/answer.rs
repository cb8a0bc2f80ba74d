//! Answers and their rows, which make Python objects only for the cells that are read.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyKeyError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyIterator, PyList, PySlice, PyString, PyTuple};

use whilom::History;
use whilom::output::write_json;

use crate::calling::{Result, helper, json, worded, written};
use crate::values::{Cell, object, position, validity};

/// The sorted rows of one goal. It is a sequence of `Row`, and an Arrow stream.
#[pyclass(frozen, sequence, module = "whilom")]
pub struct Answer(whilom::Answer, Option<Vec<Run>>);

/// In a history, the first transaction in which a row was so, and the first after that in which it was not.
pub type Run = (u64, Option<u64>);

impl From<whilom::Answer> for Answer {
    fn from(answer: whilom::Answer) -> Self {
        Self(answer, None)
    }
}

impl From<History> for Answer {
    fn from(history: History) -> Self {
        let runs = history.runs().map(|run| (run.first, run.end)).collect();
        Self(history.answer, Some(runs))
    }
}

#[pymethods]
impl Answer {
    /// The goal's text.
    #[getter]
    fn goal(&self) -> &str {
        &self.0.goal
    }

    /// The transaction that was read.
    #[getter]
    fn tx(&self) -> u64 {
        self.0.tx
    }

    /// The instant that the rows hold at, if the goal was about one.
    #[getter]
    fn at<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.at.map(|time| object(py, &time.into())).transpose()
    }

    /// The interval that validity is clipped to, if `from_` or `to` asked for one. An open end is `None`.
    #[getter]
    fn during<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.during.map(|span| validity(py, &[span])?.get_item(0)).transpose()
    }

    /// The goal's variables.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.columns.iter().map(|name| &**name).collect()
    }

    /// The rows, as a list.
    #[getter]
    fn rows(this: &Bound<'_, Self>) -> Vec<Row> {
        (0..this.get().0.len()).map(|position| Row::new(this, position)).collect()
    }

    /// How many rows the goal has, whatever `limit` and `count` leave to read.
    #[getter]
    fn tuples(&self) -> usize {
        self.0.tuples
    }

    /// How many maximal intervals those rows have.
    #[getter]
    fn intervals(&self) -> usize {
        self.0.intervals
    }

    /// Whether `limit` left rows out.
    #[getter]
    fn truncated(&self) -> bool {
        self.0.cut
    }

    /// What is allowed in the query and is probably a mistake.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        helper(py, "_results", "read_warnings")?.call1((json(&worded(self.0.warnings.clone())),))
    }

    /// The rows and time of each step, if `explain` was asked for.
    #[getter]
    fn explanation<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let read = |explanation| helper(py, "_results", "read_explanation")?.call1((json(explanation),));
        self.0.explanation.as_ref().map(read).transpose()
    }

    /// The line of JSON that the command line prints.
    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        written(py, |line| match self.1 {
            Some(_) => write_json(line, &History { answer: self.0.clone() }),
            None => write_json(line, &self.0),
        })
    }

    /// A `pyarrow.Table`, with a row for each interval.
    fn to_arrow<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("pyarrow")?.call_method1("table", (this,))
    }

    /// A `pandas.DataFrame`, with a row for each interval. Like pandas's own reader of Arrow, it needs pyarrow.
    fn to_pandas<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::to_arrow(this)?.call_method0("to_pandas")
    }

    /// A `polars.DataFrame`, with a row for each interval.
    fn to_polars<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        // Given the answer itself, Polars would take it for a sequence, and hide the cause of a failure.
        let stream =
            helper(this.py(), "_arrow", "Stream")?.call1((this.get().__arrow_c_stream__(this.py(), None)?,))?;
        this.py().import("polars")?.call_method1("DataFrame", (stream,))
    }

    /// The rows through the Arrow C stream interface, in their own schema whichever is requested.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        crate::to_arrow::stream(py, &self.0, self.1.as_deref())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __bool__(&self) -> bool {
        self.0.tuples > 0
    }

    fn __iter__(this: Py<Self>) -> Rows {
        Rows { answer: this, next: AtomicUsize::new(0) }
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, len) = (this.py(), this.get().0.len());
        if let Ok(slice) = index.cast::<PySlice>() {
            let slice = slice.indices(len as isize)?;
            let row = |at: usize| Row::new(this, (slice.start + at as isize * slice.step) as usize);
            return Ok(PyList::new(py, (0..slice.slicelength).map(row))?.into_any());
        }
        let missing = || PyIndexError::new_err(format!("no row {index} among {len}"));
        Row::new(this, position(index, len)?.ok_or_else(missing)?).into_bound_py_any(py)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "_display", "as_text")?.call1((this,))
    }

    /// The table that a notebook shows.
    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "_display", "as_html")?.call1((this,))
    }
}

/// The rows of an answer, in order.
#[pyclass(frozen, module = "whilom._native")]
pub struct Rows {
    answer: Py<Answer>,
    next: AtomicUsize,
}

#[pymethods]
impl Rows {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> Option<Row> {
        let position = self.next.fetch_add(1, Relaxed);
        (position < self.answer.get().0.len()).then(|| Row::new(self.answer.bind(py), position))
    }
}

/// One row of an answer: `row.values`, `row["C"]`, `row[0]` and `row.valid`. It unpacks to its values.
#[pyclass(frozen, sequence, module = "whilom")]
pub struct Row {
    answer: Py<Answer>,
    position: usize,
}

impl Row {
    fn new(answer: &Bound<'_, Answer>, position: usize) -> Self {
        Self { answer: answer.clone().unbind(), position }
    }

    fn view(&self) -> whilom::Row<'_> {
        self.answer.get().0.row(self.position).expect("rows are made within their answer")
    }

    fn spans(&self) -> Option<&[whilom::Interval]> {
        self.answer.get().0.at.is_none().then(|| self.view().intervals())
    }
}

#[pymethods]
impl Row {
    /// The value of each column.
    #[getter]
    fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.view().cells().map(Cell))
    }

    /// The half-open `(start, end)` intervals on which it holds, with `None` for an open end.
    ///
    /// It is `None` if the goal was about one instant: ask with `ever=True`.
    #[getter]
    fn valid<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        self.spans().map(|spans| validity(py, spans)).transpose()
    }

    /// In a history, the `(first, end)` transactions in which it was so; `end` is `None` if it still is.
    #[getter]
    fn tx(&self) -> Option<Run> {
        self.answer.get().1.as_ref().map(|runs| runs[self.position])
    }

    /// The value of each column, by its name.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (dict, mut cells) = (PyDict::new(py), self.answer.get().0.columns.iter().zip(self.view().cells()));
        cells.try_for_each(|(name, cell)| dict.set_item(&**name, Cell(cell)))?;
        Ok(dict)
    }

    fn __getitem__<'py>(&self, column: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, columns) = (column.py(), &self.answer.get().0.columns);
        let Ok(name) = column.cast::<PyString>() else { return self.values(py)?.as_any().get_item(column) };
        let missing = || PyKeyError::new_err(format!("no column {name} among {}", columns.join(", ")));
        object(py, &self.view().get(name.to_str()?).ok_or_else(missing)?)
    }

    fn __len__(&self) -> usize {
        self.answer.get().0.columns.len()
    }

    fn __bool__(&self) -> bool {
        true
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.values(py)?.try_iter()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.view().cells().eq(other.view().cells()) && (self.spans(), self.tx()) == (other.spans(), other.tx())
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.values(py)?.hash()
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "_display", "row_as_text")?.call1((this,))
    }
}
