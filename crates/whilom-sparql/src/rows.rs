//! Solutions as rows of values, in which `null` is an unbound variable.

use std::borrow::Cow;

use oxrdf::Term;
use whilom::front_end::Reader;
use whilom::{Answer, Decimal, Name, Result, Time, Value};
use whilom_import::rdf::{as_iri, term_of};

use crate::text::XSD;

/// A bag of solutions, in order.
pub(crate) struct Rows {
    pub columns: Vec<Name>,
    cells: Cells,
    /// Whether a value may be a typed literal that is kept as a list.
    may_have_literals: bool,
}

enum Cells {
    /// A goal's own answer, which may have more columns than are shown.
    Answer(Box<Answer>),
    Listed(Vec<Vec<Value>>),
}

impl Rows {
    pub fn of_goal(columns: Vec<Name>, answer: Answer, reads_rdf: bool) -> Self {
        Self { columns, cells: Cells::Answer(answer.into()), may_have_literals: reads_rdf }
    }

    pub fn listed(columns: Vec<Name>, rows: Vec<Vec<Value>>) -> Self {
        Self { columns, cells: Cells::Listed(rows), may_have_literals: true }
    }

    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Answer(answer) => answer.len(),
            Cells::Listed(rows) => rows.len(),
        }
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, Value> {
        match &self.cells {
            Cells::Answer(answer) => answer.row(row).map_or(Cow::Owned(Value::Null), |row| row.cell(column)),
            Cells::Listed(rows) => Cow::Borrowed(&rows[row][column]),
        }
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = Cow<'_, Value>> {
        (0..self.len()).map(move |row| self.cell(row, column))
    }

    /// The same, with each number and time as a plain value, whatever its datatype and spelling.
    pub fn with_plain_values(self) -> Self {
        let columns = 0..self.columns.len();
        if !self.may_have_literals || columns.clone().all(|at| self.column(at).all(|cell| plain(&cell).is_none())) {
            return self;
        }
        let cell = |row, column| plain(&self.cell(row, column)).unwrap_or_else(|| self.cell(row, column).into_owned());
        let rows = (0..self.len()).map(|row| columns.clone().map(|column| cell(row, column)).collect()).collect();
        Self::listed(self.columns, rows)
    }

    /// As many as the call's options ask to show.
    pub fn shown(self, text: &str, reader: &Reader) -> Result<Answer> {
        match self.cells {
            Cells::Answer(answer) => Ok(reader.renamed(text, self.columns, *answer)),
            Cells::Listed(rows) => reader.listing(text, self.columns, rows),
        }
    }
}

/// About how much memory a row of listed values takes.
pub(crate) fn bytes_of(row: &[Value]) -> usize {
    size_of::<Vec<Value>>() + row.iter().map(|value| size_of::<Value>() + value.heap_bytes()).sum::<usize>()
}

/// The number or the time that a typed literal means, if it is kept as a list.
pub(crate) fn plain(value: &Value) -> Option<Value> {
    let Value::List(list) = value else { return None };
    let [Value::String(text), datatype] = &list[..] else { return None };
    // A store's own list may look like a literal that is kept as a plain value, and is then only a list.
    if !matches!(term_of(value)?, Term::Literal(own) if own.value() == &**text) {
        return None;
    }
    let number = || text.parse::<Decimal>().ok().map(Value::from);
    match as_iri(datatype)?.strip_prefix(XSD)? {
        "date" | "dateTime" | "dateTimeStamp" => Time::parse(text).filter(|time| time.is_finite()).map(Value::Time),
        "decimal" | "double" | "float" | "integer" | "long" | "int" | "short" | "byte" => number(),
        name if name.starts_with("unsigned") || name.ends_with("Integer") => number(),
        _ => None,
    }
}
