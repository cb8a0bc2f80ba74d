//! The rules for writes, said as simply as they can be.

use std::collections::BTreeMap;

use whilom_core::{ErrorCode, Interval, Time, Validity, Value};

use crate::{Statement, Term, Tx, When};

pub type Row = (Vec<Value>, Interval);

/// The values, validity and copy number of a statement that is to be made.
pub type New = (Vec<Value>, Validity, u32);

/// The store after one transaction.
#[derive(Clone, Default)]
pub struct Model {
    pub tx: Tx,
    pub last_id: u64,
    pub live: BTreeMap<u64, Statement>,
    pub keys: BTreeMap<&'static str, Option<Vec<usize>>>,
    pub beliefs: BTreeMap<&'static str, BTreeMap<Vec<Value>, Validity>>,
}

impl Model {
    pub fn of<'a>(&'a self, relation: &'a str) -> impl Iterator<Item = &'a Statement> {
        self.live.values().filter(move |statement| *statement.relation == *relation)
    }

    pub fn same_key(&self, relation: &str, a: &[Value], b: &[Value]) -> bool {
        self.keys[relation].as_ref().is_some_and(|key| key.iter().all(|&column| a[column] == b[column]))
    }

    pub fn rows(&self, relation: &str) -> Vec<Row> {
        self.of(relation).flat_map(|s| s.valid.intervals().iter().map(|span| (s.values.clone(), *span))).collect()
    }

    /// The first start after `from` of the rows with the key of `values`.
    pub fn next_start(&self, relation: &str, rows: &[Row], values: &[Value], from: Time) -> Time {
        let starts = rows.iter().filter(|(other, _)| self.same_key(relation, other, values)).map(|(_, span)| span.from);
        starts.filter(|start| *start > from).min().unwrap_or(Time::INF)
    }

    pub fn clash(&self, relation: &str, a: &Row, b: &Row) -> bool {
        self.same_key(relation, &a.0, &b.0) && a.0 != b.0 && a.1.overlaps(b.1)
    }

    /// Whether two statements break the key, as two copies of a tuple do.
    pub fn breaks_key(&self, relation: &str) -> bool {
        let clash = |a: &Statement, b: &Statement| {
            self.same_key(relation, &a.values, &b.values)
                && (&a.values, a.copy) != (&b.values, b.copy)
                && !a.valid.intersect(&b.valid).is_empty()
        };
        self.of(relation).any(|a| self.of(relation).any(|b| clash(a, b)))
    }

    pub fn any_clash(&self, relation: &str, rows: &[Row]) -> bool {
        rows.iter().any(|a| rows.iter().any(|b| self.clash(relation, a, b)))
    }

    /// Takes `span` from the chosen statements, and returns the ids of those that lost some.
    pub fn subtract(
        &mut self,
        when: When,
        is_chosen: impl Fn(&Self, &Statement) -> bool,
    ) -> Result<Vec<u64>, ErrorCode> {
        let is_touched = |s: &&Statement| is_chosen(self, s) && !s.valid.overlapping(when.interval()).is_empty();
        let ids: Vec<_> = self.live.values().filter(is_touched).map(|statement| statement.id).collect();
        if when == When::UNNAMED && ids.iter().any(|id| !self.live[id].valid.is_always()) {
            return Err(ErrorCode::Ambiguous);
        }
        for statement in self.live.values_mut().filter(|statement| ids.contains(&statement.id)) {
            (statement.valid, statement.since) = (statement.valid.subtract(&when.interval().into()), self.tx);
        }
        self.live.retain(|_, statement| !statement.valid.is_empty());
        Ok(ids)
    }

    pub fn displace(&mut self, relation: &str, values: &[Value], when: When) -> Result<Vec<u64>, ErrorCode> {
        self.subtract(when, |model, s| {
            *s.relation == *relation && model.same_key(relation, &s.values, values) && s.values != values
        })
    }

    pub fn add(&mut self, relation: &str, (values, valid, copy): New) -> u64 {
        self.last_id += 1;
        let (id, relation) = (self.last_id, relation.into());
        self.live.insert(id, Statement { id, relation, values, valid, copy, added: self.tx, since: self.tx });
        id
    }

    /// A statement that is about to be retracted trades numbers with the last of its equal copies.
    pub fn make_last_copy(&mut self, id: u64) {
        let own = self.live[&id].clone();
        let equal = self.of(&own.relation).filter(|s| s.values == own.values && s.valid == own.valid);
        if let Some((last, other)) = equal.map(|s| (s.copy, s.id)).max().filter(|(last, _)| *last > own.copy) {
            for (id, copy) in [(id, last), (other, own.copy)] {
                self.live.entry(id).and_modify(|s| (s.copy, s.since) = (copy, self.tx));
            }
        }
    }

    pub fn retract(&mut self, relation: &str, pattern: &[Term], when: When) -> Result<Vec<u64>, ErrorCode> {
        self.subtract(when, |_, statement| *statement.relation == *relation && matches(pattern, &statement.values))
    }
}

pub fn matches(pattern: &[Term], values: &[Value]) -> bool {
    pattern.iter().zip(values).all(|(term, value)| match term {
        Term::Value(wanted) => wanted == value,
        Term::Any => true,
        Term::Variable(_) => pattern.iter().zip(values).all(|(other, again)| other != term || again == value),
    })
}
