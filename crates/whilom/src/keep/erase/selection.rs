//! Which statements an erasure takes.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use whilom_core::{Charge, Error, ErrorCode, Guard, Name, Result, Time, Value};
use whilom_lang::{Match, Script, Write, parse_erasure};
use whilom_store::{Record, Tx, View};

use super::pattern::{Column, Pattern};
use super::{Erase, Erased, with_items};
use crate::call::Call;
use crate::call::catalog::Catalog;
use crate::options::limits::checked_value;
use crate::{Database, Options, wording};

/// What the caller asked to erase, checked.
#[derive(Default)]
pub struct Selection {
    /// Each pattern under its first constant, so that a statement meets only those that could match it.
    patterns: HashMap<Option<Value>, Vec<Pattern>>,
    ids: HashSet<u64>,
    /// The values that go wherever they are.
    pub values: HashSet<Value>,
    /// Those, the constants of the patterns, and the items of both.
    pub named: HashSet<Value>,
}

impl Selection {
    pub fn new(what: &Erase, db: &Database, view: &View, now: Time, options: &Options, guard: &Guard) -> Result<Self> {
        let (mut selection, mut pending, call) = (Self::default(), vec![what], Call::new(options, guard, now));
        while let Some(what) = pending.pop() {
            guard.check(1)?;
            match what {
                Erase::All(all) => pending.extend(all.iter().rev()),
                Erase::Value(value) => _ = selection.values.insert(checked_value(value)?),
                Erase::Pattern(text) => selection.add(&check(text, db, view, options, guard)?, &call, view)?,
            }
        }
        if selection.patterns.is_empty() && selection.ids.is_empty() && selection.values.is_empty() {
            return Err(input(
                "say what to erase: either patterns, such as `job(alice, _)`, or values, or both".into(),
            ));
        }
        selection.named = with_items(selection.named.union(&selection.values)).cloned().collect();
        Ok(selection)
    }

    fn add(&mut self, script: &Script, call: &Call, view: &View) -> Result<()> {
        call.check_parameters(&script.parameters)?;
        let column = |column: &Match| match column {
            Match::Any => Ok(Column::Any),
            Match::SameAs(first) => Ok(Column::SameAs(*first)),
            Match::Value(expression) => call.value(expression).map(Column::Is),
        };
        match script.writes.first() {
            Some(Write::Retract(pattern)) => {
                let columns: Vec<_> = pattern.columns.iter().map(column).collect::<Result<_>>()?;
                let pattern = Pattern { relation: pattern.relation.clone(), columns, transactions: 0..Tx::MAX };
                self.named.extend(pattern.constants().cloned());
                for pattern in pattern.earlier(view)?.into_iter().chain([pattern]) {
                    let first = pattern.constants().next().cloned();
                    self.patterns.entry(first).or_default().push(pattern);
                }
            }
            Some(Write::RetractStatement { id, .. }) => match call.value(id)? {
                Value::Statement(id) if (1..=view.last_statement()).contains(&id) => _ = self.ids.insert(id),
                other => return Err(input(format!("there has never been a statement {}", wording::value(&other)))),
            },
            _ => return Err(input("`erase` takes one pattern, as in `job(alice, _)`".into())),
        }
        Ok(())
    }

    fn matches(&self, id: u64, tx: Tx, relation: &str, values: &[Value]) -> bool {
        let fits = |pattern: &Pattern| pattern.matches(tx, relation, values);
        let keys = values.iter().cloned().map(Some).chain([None]);
        self.ids.contains(&id)
            || with_items(values).any(|value| self.values.contains(value))
            || (!self.patterns.is_empty() && keys.filter_map(|key| self.patterns.get(&key)).flatten().any(fits))
    }
}

fn input(message: String) -> Error {
    Error::new(ErrorCode::Input, message)
}

/// A pattern is about all of history, so it may have the name, columns and types that its relation had at any time.
fn check(text: &str, db: &Database, view: &View, options: &Options, guard: &Guard) -> Result<Script> {
    let parsed = parse_erasure(options.source(text, "pattern"));
    let check = |view: &View| Catalog::new(view, &db.rules(view)?, None).check(parsed.clone());
    let error = match check(view) {
        Err(error) if matches!(error.code, ErrorCode::Type | ErrorCode::Arity | ErrorCode::UnknownRelation) => error,
        checked => return checked,
    };
    let names: Vec<_> = parsed.relations().into_iter().map(|relation| relation.name).collect();
    let definitions = view.definitions(guard)?.into_iter().rev();
    let is_named = |record: &Record| matches!(record, Record::Relation(own, _) if names.contains(&own.name));
    let mut earlier = definitions.filter(|(_, records)| records.iter().any(is_named));
    earlier.find_map(|(tx, _)| check(&view.as_of(tx).ok()?).ok()).ok_or(error)
}

/// The statements that go.
pub struct Doomed<'g> {
    pub ids: HashSet<u64>,
    /// All their values, and the items of their lists.
    pub values: HashSet<Value>,
    /// The first of them.
    pub listed: BTreeMap<u64, Erased>,
    /// The ids that the history has, as ascending runs. It lacks those that ended in the transaction that made them.
    known: Vec<Range<u64>>,
    most_listed: usize,
    bytes: usize,
    charge: Charge<'g>,
}

/// About what an id or a value costs in a set.
const ENTRY_BYTES: usize = 64;

impl<'g> Doomed<'g> {
    pub fn find(view: &View, selection: &Selection, most_listed: usize, guard: &'g Guard) -> Result<Self> {
        let (ids, values, listed, known) = Default::default();
        let mut doomed = Self { ids, values, listed, known, most_listed, bytes: 0, charge: guard.no_charge() };
        let (mut citers, mut charge) = (HashMap::<u64, Vec<u64>>::default(), guard.no_charge());
        // Those that have yet to be listed, or of which some version has been passed over.
        let mut citing = HashSet::default();
        each_statement(view, guard, |id, said| {
            let (tx, relation, values) = match said {
                Said::Fact(tx, relation, values) => (tx, relation, values),
                // It is part of its heir's past, and goes with it.
                Said::Heir(heir) => {
                    citers.entry(heir).or_default().push(id);
                    return charge.set(citers.len() * ENTRY_BYTES);
                }
            };
            let is_first = doomed.know(id);
            if *relation == *"sys_program" {
                let fix = || input(format!("#{id} is a program, and no program can be erased; drop it instead"));
                return if selection.ids.contains(&id) { Err(fix()) } else { Ok(()) };
            } else if doomed.ids.contains(&id) || selection.matches(id, tx, &relation, &values) {
                citing.extend((!is_first && !doomed.ids.contains(&id)).then_some(id));
                return doomed.add(id, relation, values);
            }
            for value in with_items(&values) {
                if let Value::Statement(cited) = value {
                    citers.entry(*cited).or_default().push(id);
                    charge.set(citers.len() * ENTRY_BYTES)?;
                }
            }
            Ok(())
        })?;
        let mut open = Vec::from_iter(doomed.ids.iter().copied());
        open.extend(&selection.ids);
        while let Some(id) = open.pop() {
            open.extend(citers.remove(&id).into_iter().flatten().filter(|citer| citing.insert(*citer)));
        }
        if !citing.is_empty() {
            each_statement(view, guard, |id, said| match said {
                Said::Fact(_, relation, values) if citing.contains(&id) => doomed.add(id, relation, values),
                _ => Ok(()),
            })?;
        }
        Ok(doomed)
    }

    /// Returns whether the id is new.
    fn know(&mut self, id: u64) -> bool {
        if self.known.last().is_some_and(|run| id < run.end) {
            return false;
        }
        let start = self.known.pop_if(|run| run.end == id).map_or(id, |run| run.start);
        self.known.push(start..id + 1);
        true
    }

    fn add(&mut self, id: u64, relation: Name, values: Vec<Value>) -> Result<()> {
        self.ids.insert(id);
        let is_new = |value: &&Value| self.values.insert((*value).clone());
        let sizes = with_items(&values).filter(is_new).map(|value| ENTRY_BYTES + value.as_str().map_or(0, str::len));
        self.bytes += ENTRY_BYTES + sizes.sum::<usize>();
        self.listed.entry(id).or_insert(Erased { statement: id, relation, values });
        if self.listed.len() > self.most_listed {
            self.listed.pop_last();
        }
        self.charge.set(self.bytes)
    }

    /// Whether the history that is left has this statement.
    pub fn spares(&self, id: u64) -> bool {
        let run = self.known.get(self.known.partition_point(|run| run.end <= id));
        run.is_some_and(|run| run.start <= id) && !self.ids.contains(&id)
    }
}

/// What the history says of a statement.
enum Said {
    /// A version, with its transaction, its relation and its values.
    Fact(Tx, Name, Vec<Value>),
    /// That it became one with this statement.
    Heir(u64),
}

/// Visits all that has been said of each statement, in order of transaction. Any version may have values of its own.
fn each_statement(view: &View, guard: &Guard, mut visit: impl FnMut(u64, Said) -> Result<()>) -> Result<()> {
    let mut tx = 0;
    view.history(guard, &mut |record| match record {
        Record::Transaction(transaction) => {
            tx = transaction.tx;
            Ok(())
        }
        Record::Version { id, relation, values, .. } => visit(id, Said::Fact(tx, relation, values)),
        Record::End(id, Some(heir)) => visit(id, Said::Heir(heir)),
        _ => Ok(()),
    })
}
