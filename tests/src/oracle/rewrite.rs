//! `alter`, `drop relation`, `replace` and `merge`, on a plain list of statements whose ids count up from 1.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::instants::Instants;
use super::print::list;
use super::value::{Tuple, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    /// Whether it is declared a `number`, and if so whether with a `?`.
    pub number: Option<bool>,
    pub is_key: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub columns: Vec<Column>,
    /// Whether it has had a repeated row.
    has_copies: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub relation: String,
    pub tuple: Tuple,
    pub valid: Instants,
    /// A count takes each tuple once for each of these numbers that it has.
    pub copy: usize,
}

#[derive(Clone, Debug)]
pub enum Write {
    Declare(String, Vec<Column>),
    /// Of a fact that has nothing to do with any live statement.
    Assert(String, Tuple, (i64, i64)),
    Retract(u64),
    AddColumn(String, Column, Option<Value>),
    DropColumn(String, String),
    Rename(String, String),
    Drop(String),
    Replace(u64, String, Tuple),
    Merge(Value, Value),
}

/// The error code of a write that is refused.
type Refused = &'static str;

#[derive(Clone, Default)]
pub struct Ledger {
    pub shapes: BTreeMap<String, Shape>,
    pub live: BTreeMap<u64, Statement>,
    pub last_id: u64,
    /// For each statement that became one with another, that other.
    pub heirs: BTreeMap<u64, u64>,
    /// What has happened since this was last cleared.
    pub events: BTreeSet<&'static str>,
}

impl Column {
    fn takes(&self, value: &Value) -> bool {
        match value {
            Value::Null => !self.is_key && self.number != Some(false),
            _ => self.number.is_none() || matches!(value, Value::Number(_)),
        }
    }
}

impl Shape {
    pub fn is_keyed(&self) -> bool {
        self.columns.iter().any(|column| column.is_key)
    }

    pub fn takes(&self, tuple: &[Value]) -> bool {
        self.columns.iter().zip(tuple).all(|(column, value)| column.takes(value))
    }

    /// Whether two tuples agree on the key or, if there is none, on everything.
    pub fn share_key(&self, a: &[Value], b: &[Value]) -> bool {
        (0..a.len()).all(|at| a[at] == b[at] || (self.is_keyed() && !self.columns[at].is_key))
    }
}

impl Ledger {
    pub fn of<'a>(&'a self, relation: &'a str) -> impl Iterator<Item = (&'a u64, &'a Statement)> {
        self.live.iter().filter(move |(_, statement)| statement.relation == relation)
    }

    fn note(&mut self, event: &'static str, has_happened: bool) {
        self.events.extend(has_happened.then_some(event));
    }

    /// After an error the ledger is of no use.
    pub fn apply(&mut self, write: &Write) -> Result<(), Refused> {
        match write.clone() {
            Write::Declare(name, columns) => _ = self.shapes.insert(name, Shape { columns, has_copies: false }),
            Write::Assert(relation, tuple, (from, to)) => {
                self.last_id += 1;
                self.live
                    .insert(self.last_id, Statement { relation, tuple, valid: Instants::between(from, to), copy: 0 });
            }
            Write::Retract(id) => {
                self.make_last_copy(id);
                self.live.remove(&id);
            }
            Write::AddColumn(name, column, value) => self.add_column(&name, column, value)?,
            Write::DropColumn(name, column) => self.drop_column(&name, &column)?,
            Write::Rename(old, new) => {
                if self.shapes.contains_key(&new) {
                    return Err("input");
                }
                let shape = self.shapes.remove(&old).expect("the relation exists");
                self.shapes.insert(new.clone(), Shape { has_copies: false, ..shape });
                self.note("rename", self.of(&old).count() > 0);
                self.live.values_mut().filter(|own| own.relation == old).for_each(|own| own.relation = new.clone());
            }
            Write::Drop(name) => {
                self.note("drop relation", self.of(&name).count() > 0);
                self.shapes.remove(&name);
                self.live.retain(|_, statement| statement.relation != name);
            }
            Write::Replace(id, relation, tuple) => self.replace(id, &relation, tuple)?,
            Write::Merge(from, into) => {
                let changed = self.substitute(&BTreeMap::from([(from, into)]))?;
                self.note("merge", !changed.is_empty());
                self.settle(changed)?;
            }
        }
        for statement in self.live.values().filter(|statement| statement.copy > 0) {
            self.shapes.entry(statement.relation.clone()).or_default().has_copies = true;
        }
        Ok(())
    }

    fn add_column(&mut self, name: &str, column: Column, value: Option<Value>) -> Result<(), Refused> {
        let (has_rows, columns) =
            (self.of(name).count() > 0, &mut self.shapes.get_mut(name).expect("it exists").columns);
        if columns.iter().any(|own| own.name == column.name) {
            return Err("input");
        } else if (has_rows || value.is_some()) && !column.takes(value.as_ref().unwrap_or(&Value::Null)) {
            return Err("type");
        }
        columns.push(column);
        self.note(if value.is_some() { "add with a value" } else { "add with null" }, has_rows);
        let statements = self.live.values_mut().filter(|statement| statement.relation == name);
        statements.for_each(|statement| statement.tuple.push(value.clone().unwrap_or(Value::Null)));
        Ok(())
    }

    fn drop_column(&mut self, name: &str, column: &str) -> Result<(), Refused> {
        let columns = &mut self.shapes.get_mut(name).expect("the relation exists").columns;
        let at = columns.iter().position(|own| own.name == column).ok_or("input")?;
        if columns.remove(at).is_key || columns.is_empty() {
            return Err("input");
        }
        // Statements that were the same copy of a tuple, and overlap, are one row.
        let mut rows: Vec<(Statement, Vec<u64>)> = Vec::new();
        let mut statements = Vec::from_iter(self.of(name));
        statements.sort_by_key(|(id, own)| (own.valid.intervals()[0].0, **id));
        for (&id, own) in statements {
            let is_same = |row: &Statement| (&row.tuple, row.copy) == (&own.tuple, own.copy) && overlap(row, own);
            match rows.iter_mut().find(|(row, _)| is_same(row)) {
                Some((row, ids)) => (row.valid, *ids) = (row.valid.or(&own.valid), [&ids[..], &[id]].concat()),
                None => rows.push((own.clone(), vec![id])),
            }
        }
        let mut numbered: Vec<Statement> = Vec::new();
        for (mut row, ids) in rows {
            row.tuple.remove(at);
            row.copy = free_number(&row, numbered.iter());
            for id in ids {
                self.live.entry(id).and_modify(|own| (own.tuple, own.copy) = (row.tuple.clone(), row.copy));
            }
            self.note("drop column", true);
            self.note("rows differ only in a dropped column", row.copy > 0);
            numbered.push(row);
        }
        Ok(())
    }

    /// Of several equal copies, it is the last that goes or changes, whichever is named.
    fn make_last_copy(&mut self, id: u64) {
        let own = self.live[&id].clone();
        let equal = self.live.iter().filter(|(_, other)| Statement { copy: own.copy, ..(*other).clone() } == own);
        if let Some((&last, copy)) = equal.map(|(id, other)| (id, other.copy)).max_by_key(|(_, copy)| *copy) {
            self.live.entry(last).and_modify(|other| other.copy = own.copy);
            self.live.entry(id).and_modify(|own| own.copy = copy);
        }
    }

    fn replace(&mut self, id: u64, relation: &str, tuple: Tuple) -> Result<(), Refused> {
        let shape = self.shapes[relation].clone();
        let old = self.live.get(&id).filter(|old| old.relation == relation).ok_or("input")?.clone();
        if !shape.takes(&tuple) {
            return Err("type");
        } else if old.tuple == tuple {
            return Ok(());
        }
        self.make_last_copy(id);
        let mut new = Statement { tuple, copy: 0, ..old };
        if shape.has_copies {
            new.copy = free_number(&new, self.live.values());
        }
        self.note("replace", true);
        self.note("replaced by a further copy", new.copy > 0);
        self.live.insert(id, new);
        let ended = self.heirs.len();
        self.settle([id].into())?;
        self.note("replaced by an equal", self.heirs.len() > ended);
        Ok(())
    }

    /// Returns the statements that changed.
    fn substitute(&mut self, pairs: &BTreeMap<Value, Value>) -> Result<BTreeSet<u64>, Refused> {
        fn put(value: &Value, pairs: &BTreeMap<Value, Value>) -> Value {
            match (pairs.get(value), value) {
                (None, Value::List(items)) => Value::List(items.iter().map(|item| put(item, pairs)).collect()),
                (new, _) => new.unwrap_or(value).clone(),
            }
        }
        let mut changed = BTreeSet::new();
        for (id, statement) in self.live.clone() {
            let tuple = Vec::from_iter(statement.tuple.iter().map(|value| put(value, pairs)));
            if !self.shapes[&statement.relation].takes(&tuple) {
                return Err("type");
            }
            changed.extend((tuple != statement.tuple).then_some(id));
            let is_inside = |(old, new): (&Value, &Value)| old != new && !pairs.contains_key(old);
            self.note("inside a list", statement.tuple.iter().zip(&tuple).any(is_inside));
            self.live.insert(id, Statement { tuple, ..statement });
        }
        Ok(changed)
    }

    /// Makes one of the statements that have become equal, has their citations follow, and then checks the keys.
    fn settle(&mut self, mut changed: BTreeSet<u64>) -> Result<(), Refused> {
        for round in 0.. {
            let mut heirs = BTreeMap::new();
            while let Some((heir, other)) = self.next_pair(&changed, &heirs) {
                let ended = self.live.remove(&other).expect("it is live");
                self.note("united", true);
                self.note("united in a chain", round > 0);
                self.note("united under a key", ended.valid != self.live[&heir].valid);
                self.note("copies kept", self.live.values().any(|own| own.copy > 0 && own.tuple == ended.tuple));
                self.live.entry(heir).and_modify(|own| own.valid = own.valid.or(&ended.valid));
                heirs.values_mut().filter(|own| **own == other).for_each(|own| *own = heir);
                heirs.insert(other, heir);
            }
            if heirs.is_empty() {
                break;
            }
            changed =
                self.substitute(&heirs.iter().map(|(a, b)| (Value::Statement(*a), Value::Statement(*b))).collect())?;
            self.note("citation follows", !changed.is_empty());
            self.heirs.extend(heirs);
        }
        let clash = |a: &Statement, b: &Statement| {
            a.relation == b.relation
                && self.shapes[&a.relation].share_key(&a.tuple, &b.tuple)
                && a.tuple != b.tuple
                && overlap(a, b)
        };
        if self.live.values().any(|a| self.live.values().any(|b| clash(a, b))) { Err("ambiguous") } else { Ok(()) }
    }

    /// Two statements that are to be one, the heir first: one that did not change, or else the older.
    fn next_pair(&self, changed: &BTreeSet<u64>, heirs: &BTreeMap<u64, u64>) -> Option<(u64, u64)> {
        let is_touched = |id: &u64| changed.contains(id) || heirs.values().any(|heir| heir == id);
        let are_one = |a: &Statement, b: &Statement| match self.shapes[&a.relation].is_keyed() {
            true => (&a.relation, &a.tuple) == (&b.relation, &b.tuple) && overlap(a, b),
            false => a == b,
        };
        let pairs = self.live.keys().flat_map(|a| self.live.keys().map(move |b| (*a, *b)));
        let rank = |id: u64| (changed.contains(&id), id);
        pairs
            .filter(|(a, b)| rank(*a) < rank(*b) && (is_touched(a) || is_touched(b)))
            .find(|(a, b)| are_one(&self.live[a], &self.live[b]))
    }
}

fn overlap(a: &Statement, b: &Statement) -> bool {
    !a.valid.and(&b.valid).is_empty()
}

/// The least copy number that none of `others` has for the same fact at the same instant.
fn free_number<'a>(own: &Statement, others: impl Iterator<Item = &'a Statement>) -> usize {
    let alike =
        others.filter(|other| (&other.relation, &other.tuple) == (&own.relation, &own.tuple) && overlap(own, other));
    let taken = BTreeSet::from_iter(alike.map(|other| other.copy));
    (0..).find(|number| !taken.contains(number)).unwrap_or_default()
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.number.map_or("", |nullable| if nullable { ": number?" } else { ": number" }))
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Declare(name, columns) => {
                let key = list(columns.iter().filter(|column| column.is_key).map(|column| &column.name));
                write!(
                    f,
                    "relation {name}({}){}.",
                    list(columns),
                    if key.is_empty() { key } else { format!(" key({key})") }
                )
            }
            Self::Assert(relation, tuple, (from, to)) => {
                write!(f, "{relation}({}) from {} to {}.", list(tuple), Value::Time(*from), Value::Time(*to))
            }
            Self::Retract(id) => write!(f, "retract #{id} from -inf to inf."),
            Self::AddColumn(name, column, None) => write!(f, "alter relation {name} add {column}."),
            Self::AddColumn(name, column, Some(value)) => write!(f, "alter relation {name} add {column} = {value}."),
            Self::DropColumn(name, column) => write!(f, "alter relation {name} drop {column}."),
            Self::Rename(old, new) => write!(f, "alter relation {old} rename to {new}."),
            Self::Drop(name) => write!(f, "drop relation {name}."),
            Self::Replace(id, relation, tuple) => write!(f, "replace #{id} with {relation}({}).", list(tuple)),
            Self::Merge(from, into) => write!(f, "merge {from} into {into}."),
        }
    }
}
