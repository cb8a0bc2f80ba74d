//! Reads that are about the store itself: its log, schema, violations and dependency graph.

mod changes;
mod graph;
mod lint;
mod samples;

use std::collections::BTreeMap;

use whilom_core::{Name, Result, Value};
use whilom_lang::{RuleSet, parse_query};
use whilom_store::{Relation, Transaction};

pub use self::changes::Changes;
pub use self::graph::Graph;
pub use self::lint::Lint;
pub use self::samples::SampleRow;
use crate::call::Call;
use crate::call::schema::{Column, ConstraintSchema, LogEntry, ProgramSchema, RelationSchema, Schema, Status};
use crate::call::shapes;
use crate::call::state::{NO_TABLES, State};
use crate::options::QUERY;
use crate::write::constraints;
use crate::write::receipt;
use crate::{Check, Database, Options};

impl Database {
    /// Every violation of the stored constraints, `warn` ones too, over the whole timeline unless it is narrowed.
    pub fn check(&self, options: &Options) -> Result<Check> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let rules = self.rules(reading.rules_view())?;
        let state = State { view: reading.view(), rules: &rules, tables: &NO_TABLES, guard: &guard };
        let goals = || rules.constraints().map(|constraint| &constraint.rule);
        let mut names = shapes::named_by_stored(&rules, &rules, goals(), None);
        names.extend(goals().flat_map(|goal| goal.reads()).map(|read| read.atom.relation.clone()));
        shapes::check_fit(&names, reading.rules_view(), reading.view())?;
        let believes = reading.version(options)?.believes;
        let mut check = constraints::check(&mut Call::new(options, &guard, reading.now), state, believes)?;
        check.warnings.extend(reading.warning.clone().filter(|_| options.when == Some(crate::When::Now)));
        Ok(check)
    }

    /// The transaction that the options ask to read, and what `now` is there.
    pub fn status(&self, options: &Options) -> Result<Status> {
        let reading = self.reading(options)?;
        let (view, now) = (reading.view(), reading.now);
        let time = Some(view.time()?).filter(|_| view.tx() > 0);
        Ok(Status { tx: view.tx(), time, now, last_erasure: view.last_erasure() })
    }

    /// The transactions up to `as_of`, oldest first. `limit` keeps the newest ones, but for the last `offset`.
    pub fn log(&self, options: &Options) -> Result<Vec<LogEntry>> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let last = reading.view().tx().saturating_sub(options.offset as u64);
        let skipped = options.limit.map_or(0, |limit| last.saturating_sub(limit as u64));
        reading.view().log(skipped + 1..=last, &guard)?.into_iter().map(log_entry).collect()
    }

    /// The relations, programs and constraints.
    pub fn schema(&self, options: &Options) -> Result<Schema> {
        let reading = self.reading(options)?;
        let rules = self.rules(reading.rules_view())?;
        let stored = reading.view().relations()?;
        let mut relations: BTreeMap<_, _> = rules.relations().into_iter().map(|name| (name, None)).collect();
        relations.extend(stored.iter().map(|relation| (relation.name.clone(), Some(&**relation))));
        let describe = |(name, stored): (Name, _)| {
            let beliefs = reading.view().beliefs(&name)?.map(|beliefs| beliefs.rows);
            Ok(relation_schema(name, stored, beliefs, &rules))
        };
        let relations = relations.into_iter().map(describe).collect::<Result<_>>()?;
        let mut schema = Schema { tx: reading.view().tx(), relations, programs: Vec::new(), constraints: Vec::new() };
        for (name, program) in rules.programs() {
            schema.programs.push(ProgramSchema { name: name.clone(), text: program.body.text().to_owned() });
            schema.constraints.extend(program.constraints.iter().map(|constraint| ConstraintSchema {
                name: constraint.name.clone(),
                severity: constraint.severity,
                program: name.clone(),
                text: constraint.text.clone(),
            }));
        }
        schema.constraints.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(schema)
    }

    /// The dependency graph, as DOT, of the stored rules and of the query `text`, which may be empty.
    pub fn graph(&self, text: &str, options: &Options) -> Result<String> {
        let reading = self.reading(options)?;
        let rules = self.rules(reading.rules_view())?;
        if text.trim().is_empty() {
            return Ok(rules.dot(&[]));
        }
        let script = reading.check(parse_query(options.source(text, QUERY)), &rules, options)?;
        Ok(script.rules.dot(&script.goals))
    }
}

fn log_entry(transaction: Transaction) -> Result<LogEntry> {
    let report = receipt::read(&transaction)?;
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(LogEntry {
        tx: transaction.tx,
        time: transaction.time,
        erasure: transaction.is_erasure,
        asserted: report.asserted,
        retracted: report.retracted,
        rewritten: report.rewritten,
        meta: transaction.meta.iter().map(|(key, value)| (key.to_string(), text(value))).collect(),
        request_id: transaction.request_id,
        clock: transaction.clock,
    })
}

fn relation_schema(name: Name, stored: Option<&Relation>, beliefs: Option<u64>, rules: &RuleSet) -> RelationSchema {
    let columns: Vec<_> = match stored {
        Some(stored) => stored.columns.iter().map(Column::from).collect(),
        None => vec![Column::default(); rules.arity(&name).unwrap_or(0)],
    };
    let key = stored.and_then(|stored| stored.key.as_ref());
    RelationSchema {
        key: key.map(|key| key.iter().filter_map(|&at| columns[at].name.clone()).collect()),
        columns,
        declared: stored.is_some_and(|stored| stored.declared),
        statements: stored.map_or(0, |stored| stored.statements),
        rules: rules.rules(&name).count(),
        materialized: rules.materialized().contains(&name),
        beliefs,
        name,
    }
}
