//! The rows of goals, as the dataset that `spareval` reads.
//!
//! It knows only triple patterns. So a table has a triple `row column value` for each cell, and [`Tables::add`] gives
//! the pattern that reads them back row by row.

use std::cell::OnceCell;
use std::convert::Infallible;
use std::iter::{empty, once};

use foldhash::HashMap;
use oxrdf::{Literal, NamedNode, Term, Variable};
use spareval::{ExpressionTerm, InternalQuad, QueryableDataset};
use spargebra::algebra::GraphPattern;
use spargebra::term::{TermPattern, TriplePattern};
use whilom::Value;
use whilom_import::rdf::{as_iri, term_of, value_of};

use super::meter::{Meter, or_stop};
use crate::rows::Rows;

/// What `spareval` holds for a term.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    Value(Value),
    Row(u32),
    /// The predicate of a table's column. The one past its last column has each row's own number.
    Column {
        table: u32,
        column: u32,
    },
    /// The predicate by which a join reports a solution with so many variables.
    Joined(u32),
}

/// The IRI of a predicate that is no value. It has spaces, so no query can write it.
fn predicate(table: Option<usize>, number: usize) -> NamedNode {
    NamedNode::new_unchecked(format!(" {} {number}", table.map_or(String::new(), |table| table.to_string())))
}

fn read_predicate(iri: &str) -> Option<Cell> {
    let (table, number) = iri.strip_prefix(' ')?.split_once(' ')?;
    let number = number.parse().ok()?;
    Some(table.parse().map_or(Cell::Joined(number), |table| Cell::Column { table, column: number }))
}

fn triple(subject: impl Into<TermPattern>, predicate: NamedNode, object: impl Into<TermPattern>) -> GraphPattern {
    GraphPattern::Bgp {
        patterns: vec![TriplePattern { subject: subject.into(), predicate: predicate.into(), object: object.into() }],
    }
}

fn then(left: GraphPattern, right: GraphPattern) -> GraphPattern {
    GraphPattern::Lateral { left: left.into(), right: right.into() }
}

/// The same pattern, but each solution counts against the call's limits. Joins would not look at the dataset otherwise.
pub(super) fn metered(join: GraphPattern, width: usize) -> GraphPattern {
    let report = predicate(None, width);
    then(join, triple(report.clone(), report.clone(), report))
}

struct Table {
    rows: Rows,
    /// The rows of each value in the column that is read first.
    index: OnceCell<HashMap<Value, Vec<u32>>>,
}

pub(super) struct Tables {
    tables: Vec<Table>,
    pub meter: Meter,
}

impl Tables {
    pub fn new(meter: Meter) -> Self {
        Self { tables: Vec::new(), meter }
    }

    /// The pattern whose solutions are these rows. `outer` are the variables that may be bound when it is read.
    pub fn add(&mut self, rows: Rows, outer: &[Variable]) -> whilom::Result<GraphPattern> {
        let (table, width, row) = (Some(self.tables.len()), rows.columns.len(), Variable::new_unchecked(" row"));
        self.meter.hold(rows.len(), width)?;
        let names = Vec::from_iter(rows.columns.iter().map(|name| Variable::new_unchecked(&**name)));
        let read =
            |column: usize| triple(row.clone(), predicate(table, column), names.get(column).unwrap_or(&row).clone());
        let is_whole = Vec::from_iter((0..width).map(|column| rows.column(column).all(|cell| !cell.is_null())));
        // The first column is the one that is looked up, so it should be bound, and have many values.
        let variety = |&column: &usize| {
            const SAMPLE: usize = 256;
            let sample = || rows.column(column).step_by(rows.len().div_ceil(SAMPLE).max(1));
            outer.contains(&names[column]).then(|| foldhash::HashSet::from_iter(sample()).len())
        };
        let first = (0..width).filter(|&column| is_whole[column]).max_by_key(variety).unwrap_or(width);
        let inner = (0..width).filter(|&column| column != first).fold(read(first), |before, column| {
            let optional =
                || GraphPattern::LeftJoin { left: Box::default(), right: read(column).into(), expression: None };
            let cell = if is_whole[column] { read(column) } else { optional() };
            then(before, cell)
        });
        self.tables.push(Table { rows, index: OnceCell::new() });
        // The optimiser takes a projection as one operand, and joins it by hashing.
        let mut seen = foldhash::HashSet::default();
        let variables = names.iter().filter(|name| seen.insert(*name)).cloned().collect();
        Ok(GraphPattern::Project { inner: inner.into(), variables })
    }

    /// The rows that may have this value in a column.
    fn candidates<'a>(
        &'a self,
        table: &'a Table,
        column: usize,
        value: Option<&Cell>,
    ) -> Box<dyn Iterator<Item = u32> + 'a> {
        let Some(Cell::Value(value)) = value else { return Box::new(0..table.rows.len() as u32) };
        let index = table.index.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for (row, cell) in (0..).zip(table.rows.column(column)) {
                self.meter.tick();
                index.entry(cell.into_owned()).or_default().push(row);
            }
            index
        });
        Box::new(index.get(value).into_iter().flatten().copied())
    }
}

type Quads<'a> = Box<dyn Iterator<Item = Result<InternalQuad<Cell>, Infallible>> + 'a>;

impl<'a> QueryableDataset<'a> for &'a Tables {
    type InternalTerm = Cell;
    type Error = Infallible;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Cell>,
        predicate: Option<&Cell>,
        object: Option<&Cell>,
        _: Option<Option<&Cell>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Cell>, Infallible>> + use<'a> {
        let tables: &'a Tables = self;
        let (table, column) = match predicate {
            Some(&Cell::Column { table, column }) => (table, column),
            Some(report @ &Cell::Joined(width)) => {
                or_stop(tables.meter.hold(1, width as usize));
                tables.meter.tick();
                let [subject, predicate, object] = [(); 3].map(|()| report.clone());
                return Box::new(once(Ok(InternalQuad { subject, predicate, object, graph_name: None }))) as Quads;
            }
            _ => return Box::new(empty()),
        };
        let (predicate, table, column) =
            (Cell::Column { table, column }, &tables.tables[table as usize], column as usize);
        // The evaluator itself drops a quad that differs from what is bound.
        let quad = move |row: u32| {
            tables.meter.tick();
            let value = (column < table.rows.columns.len()).then(|| table.rows.cell(row as usize, column).into_owned());
            let object = value.map_or(Cell::Row(row), Cell::Value);
            let is_bound = object != Cell::Value(Value::Null);
            is_bound.then(|| {
                Ok(InternalQuad { subject: Cell::Row(row), predicate: predicate.clone(), object, graph_name: None })
            })
        };
        match subject {
            Some(&Cell::Row(row)) => Box::new(quad(row).into_iter()),
            _ => Box::new(tables.candidates(table, column, object).filter_map(quad)),
        }
    }

    fn internalize_term(&self, term: Term) -> Result<Cell, Infallible> {
        if let Term::NamedNode(iri) = &term
            && let Some(predicate) = read_predicate(iri.as_str())
        {
            return Ok(predicate);
        }
        let value = or_stop(value_of(term.as_ref()));
        or_stop(self.meter.hold_bytes(value.heap_bytes()));
        Ok(Cell::Value(value))
    }

    fn externalize_term(&self, cell: Cell) -> Result<Term, Infallible> {
        self.meter.tick();
        // No projection has a row or a column.
        let term = if let Cell::Value(value) = cell { term_of(&value) } else { None };
        Ok(term.unwrap_or_else(|| Literal::new_simple_literal("").into()))
    }

    fn externalize_expression_term(&self, cell: Cell) -> Result<ExpressionTerm, Infallible> {
        self.meter.tick();
        Ok(match &cell {
            Cell::Value(Value::Int(int)) => ExpressionTerm::IntegerLiteral((*int).into()),
            Cell::Value(Value::String(text)) => ExpressionTerm::StringLiteral((**text).into()),
            Cell::Value(value) if let Some(iri) = as_iri(value) => NamedNode::new_unchecked(iri).into(),
            Cell::Value(value) if let Some(number) = value.as_decimal() => {
                match ExpressionTerm::from(self.externalize_term(cell.clone())?) {
                    // The library has 18 digits after the point. A longer whole number may be an id, so it is not rounded.
                    ExpressionTerm::OtherTypedLiteral { .. } if number.exponent() < 0 => {
                        ExpressionTerm::DoubleLiteral(number.to_f64().into())
                    }
                    term => term,
                }
            }
            _ => self.externalize_term(cell)?.into(),
        })
    }

    fn internalize_expression_term(&self, term: ExpressionTerm) -> Result<Cell, Infallible> {
        match term {
            ExpressionTerm::IntegerLiteral(int) => Ok(Cell::Value(Value::Int(int.into()))),
            _ => self.internalize_term(term.into()),
        }
    }
}
