//! Facts that hold only constants, kept flat because a script may have millions.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Name, Place, SourceText, Value};

use crate::Ends;
use crate::span::Span;

/// Consecutive facts of a script, of any relations.
#[derive(Clone, Debug)]
pub struct Facts {
    source: Arc<SourceText>,
    relations: Vec<Name>,
    /// The position of each name in `relations`.
    positions: HashMap<Name, u32>,
    rows: Vec<Row>,
    /// The values of every row, end to end.
    values: Vec<Value>,
}

#[derive(Clone, Debug)]
struct Row {
    relation: u32,
    arity: u32,
    span: Span,
    ends: Ends,
}

/// One of some [`Facts`].
#[derive(Clone, Copy, Debug)]
pub struct Fact<'a> {
    /// Its relation.
    pub relation: &'a Name,
    /// The position of that in [`Facts::relations`].
    pub relation_index: usize,
    /// Its tuple.
    pub values: &'a [Value],
    /// Its validity, which is not empty.
    pub ends: Ends,
    source: &'a Arc<SourceText>,
    span: Span,
}

impl Fact<'_> {
    /// Its text.
    pub fn place(&self) -> Place {
        self.span.place(self.source)
    }
}

impl Facts {
    pub(crate) fn new(source: Arc<SourceText>) -> Self {
        Self { source, relations: Vec::new(), positions: HashMap::default(), rows: Vec::new(), values: Vec::new() }
    }

    pub(crate) fn push(&mut self, relation: &str, values: impl Iterator<Item = Value>, ends: Ends, span: Span) {
        let relation = self.positions.get(relation).copied().unwrap_or_else(|| {
            let (name, position) = (Name::from(relation), self.relations.len() as u32);
            self.relations.push(name.clone());
            self.positions.insert(name, position);
            position
        });
        let before = self.values.len();
        self.values.extend(values);
        self.rows.push(Row { relation, arity: (self.values.len() - before) as u32, span, ends });
    }

    /// Their relations, each once, in order of first appearance.
    pub fn relations(&self) -> &[Name] {
        &self.relations
    }

    /// The first fact of each relation.
    pub(crate) fn first_uses(&self) -> impl Iterator<Item = Fact<'_>> {
        let mut seen = 0;
        let is_first = move |fact: &Fact<'_>| {
            let is_first = fact.relation_index == seen;
            seen += usize::from(is_first);
            is_first
        };
        self.iter().filter(is_first).take(self.relations.len())
    }

    /// The facts, in the script's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Fact<'_>> {
        let mut rest = &self.values[..];
        self.rows.iter().map(move |row| {
            let values;
            (values, rest) = rest.split_at(row.arity as usize);
            let relation_index = row.relation as usize;
            let relation = &self.relations[relation_index];
            Fact { relation, relation_index, values, ends: row.ends, source: &self.source, span: row.span }
        })
    }
}
