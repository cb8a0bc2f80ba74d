//! The triples of `CONSTRUCT` and `DESCRIBE`. The library's own would leave out those whose subject is a value.

use foldhash::{HashMap, HashSet};
use oxrdf::BlankNode;
use spargebra::term::{TermPattern, TriplePattern};
use whilom::front_end::Reader;
use whilom::{Name, Result, Value};
use whilom_core::Charge;
use whilom_import::rdf::{COLUMNS, as_iri, value_of};

use crate::goal::{Context, Goal};
use crate::rows::{Rows, bytes_of};

/// How many resources one goal describes.
const DESCRIBED_AT_ONCE: usize = 1024;

/// A set of triples, in the order in which they came.
struct Triples<'a> {
    reader: &'a Reader,
    seen: HashSet<[Value; 3]>,
    rows: Vec<Vec<Value>>,
    charge: Charge<'a>,
}

impl<'a> Triples<'a> {
    fn new(reader: &'a Reader) -> Self {
        Self { reader, seen: HashSet::default(), rows: Vec::new(), charge: reader.guard().no_charge() }
    }

    /// Adds one, unless a variable in it is unbound or its predicate is no IRI.
    fn add(&mut self, triple: [Value; 3]) -> Result<()> {
        if !triple.iter().any(Value::is_null) && as_iri(&triple[1]).is_some() && self.seen.insert(triple.clone()) {
            self.rows.push(triple.into());
            // The values themselves are shared with the solutions.
            self.charge.set(2 * self.rows.len() * bytes_of(&[Value::Null, Value::Null, Value::Null]))?;
        }
        self.reader.guard().check(1)
    }

    fn into_rows(self) -> Rows {
        Rows::listed(COLUMNS[..3].iter().map(|&name| Name::from(name)).collect(), self.rows)
    }
}

/// What stands in one place of a template.
enum Part<'q> {
    Value(Value),
    Column(usize),
    Blank(&'q BlankNode),
}

pub(crate) fn construct(template: &[TriplePattern], solutions: &Rows, reader: &Reader) -> Result<Rows> {
    let terms =
        |triple: &TriplePattern| [triple.subject.clone(), triple.predicate.clone().into(), triple.object.clone()];
    let terms = Vec::from_iter(template.iter().flat_map(terms));
    let parts = terms.iter().map(|term| part_of(term, solutions)).collect::<Result<Vec<_>>>()?;
    let (mut triples, mut blank_nodes) = (Triples::new(reader), HashMap::default());
    for row in 0..solutions.len() {
        blank_nodes.clear();
        for triple in parts.as_chunks::<3>().0 {
            let [subject, predicate, object] = triple.each_ref().map(|part| match part {
                Part::Value(value) => Ok(value.clone()),
                Part::Column(column) => Ok(solutions.cell(row, *column).into_owned()),
                Part::Blank(label) => {
                    value_of(blank_nodes.entry(*label).or_insert_with(BlankNode::default).as_ref().into())
                }
            });
            triples.add([subject?, predicate?, object?])?;
        }
    }
    Ok(triples.into_rows())
}

fn part_of<'q>(term: &'q TermPattern, solutions: &Rows) -> Result<Part<'q>> {
    Ok(match term {
        TermPattern::NamedNode(iri) => Part::Value(value_of(iri.into())?),
        TermPattern::Literal(literal) => Part::Value(value_of(literal.into())?),
        TermPattern::BlankNode(label) => Part::Blank(label),
        TermPattern::Variable(variable) => {
            let column = solutions.columns.iter().position(|name| **name == *variable.as_str());
            column.map_or(Part::Value(Value::Null), Part::Column)
        }
    })
}

/// The triples whose subject is one of the `resources`, or a blank node that those triples lead to.
pub(crate) fn describe(resources: &Rows, context: &Context, reader: &Reader) -> Result<Rows> {
    let cells = (0..resources.columns.len()).flat_map(|column| resources.column(column));
    let (mut triples, mut seen) = (Triples::new(reader), HashSet::default());
    let mut pending = Vec::from_iter(cells.map(|cell| cell.into_owned()).filter(|value| !value.is_null()));
    pending.retain(|value| seen.insert(value.clone()));
    while !pending.is_empty() {
        let subjects = pending.split_off(pending.len().saturating_sub(DESCRIBED_AT_ONCE));
        let found = Goal::about(subjects, context.site(reader))?.rows()?;
        for row in 0..found.len() {
            let triple = [0, 1, 2].map(|column| found.cell(row, column).into_owned());
            if matches!(triple[2], Value::Node(_)) && seen.insert(triple[2].clone()) {
                pending.push(triple[2].clone());
            }
            triples.add(triple)?;
        }
    }
    Ok(triples.into_rows())
}
