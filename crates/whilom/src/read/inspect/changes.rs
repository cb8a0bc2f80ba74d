//! What one transaction did to statements, declarations and programs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;
use whilom_core::Guard;
use whilom_store::{Change, View};

use super::{Column, LogEntry, Schema, log_entry};
use crate::{Database, Error, ErrorCode, Name, Options, Result, Validity, Value};

const DEFAULT_LIMIT: usize = 100;

/// Up to this many written statements are counted exactly, which leaves out those that ended as they began.
const FEW: u64 = 10_000;

/// What one transaction did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Changes {
    #[serde(flatten)]
    entry: LogEntry,
    declarations: Vec<Revision<Declaration>>,
    programs: Vec<Revision<String>>,
    relations: Vec<Written>,
    /// How many `statements` there are on all pages.
    total: usize,
    statements: Vec<StatementChange>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct Revision<T> {
    name: Name,
    before: Option<T>,
    after: Option<T>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Declaration {
    name: Name,
    columns: Vec<Column>,
    key: Option<Vec<Name>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct Written {
    name: Name,
    statements: usize,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct StatementChange {
    statement: u64,
    relation: Name,
    values: Vec<Value>,
    /// The values that it had before, if they were others.
    #[serde(skip_serializing_if = "Option::is_none")]
    was: Option<Vec<Value>>,
    before: Option<Validity>,
    after: Option<Validity>,
}

impl Database {
    /// What the transaction `as_of` did. `limit`, by default 100, and `offset` page through its statements.
    pub fn changes(&self, options: &Options) -> Result<Changes> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let (view, tx) = (reading.view(), reading.view().tx());
        let empty = || Error::new(ErrorCode::Input, "transaction 0 is the empty store: ask for 1 or more");
        let transaction = view.log(tx..=tx, &guard)?.pop().ok_or_else(empty)?;

        let end = options.offset.saturating_add(options.limit.unwrap_or(DEFAULT_LIMIT));
        let (mut relations, mut statements, mut total) = (Vec::new(), Vec::new(), 0);
        for name in transaction.relations.iter().filter(|name| ***name != *"sys_program") {
            let wanted = options.offset.saturating_sub(total)..end.saturating_sub(total);
            let (count, page) = page_of(view, name, wanted, &guard)?;
            relations.extend((count > 0).then(|| Written { name: name.clone(), statements: count }));
            statements.extend(page.into_iter().filter_map(StatementChange::of));
            total += count;
        }

        let (mut declarations, mut programs) = (Vec::new(), Vec::new());
        if view.schema_version()? == Some(tx) {
            let schemas = [self.schema(&Options::new().as_of(tx - 1))?, self.schema(&Options::new().as_of(tx))?];
            let mut altered = BTreeSet::new();
            for name in schemas.iter().flat_map(|schema| &schema.relations).map(|relation| &relation.name) {
                for shape in view.shapes(name, tx - 1)? {
                    let is_altered = shape.transactions.start == tx && view.origin(&shape)?.is_some();
                    altered.extend((is_altered || shape.transactions.end == tx).then_some(name));
                }
            }
            declarations = revisions(schemas.each_ref().map(|schema| declarations_of(schema, &altered)));
            programs = revisions(schemas.map(|it| it.programs.into_iter().map(|it| (it.name, it.text)).collect()));
        }
        Ok(Changes { entry: log_entry(transaction)?, declarations, programs, relations, total, statements })
    }
}

/// How many of a relation's statements the view's transaction changed, and those at the `wanted` positions.
fn page_of(view: &View, relation: &str, wanted: Range<usize>, guard: &Guard) -> Result<(usize, Vec<Change>)> {
    let since = view.tx() - 1;
    let written = view.written(relation, since, guard)?;
    if written > FEW {
        let is_reached = !wanted.is_empty() && (wanted.start as u64) < written;
        let page = if is_reached { view.some_changes(relation, since, wanted, guard)? } else { Vec::new() };
        return Ok((written as usize, page));
    }
    let all = view.changes(relation, since, guard)?;
    Ok((all.len(), all.into_iter().take(wanted.end).skip(wanted.start).collect()))
}

impl StatementChange {
    fn of(Change { before, after }: Change) -> Option<Self> {
        let valid = [&before, &after].map(|version| version.as_ref().map(|version| version.valid.clone()));
        let was = before.as_ref().zip(after.as_ref()).filter(|(old, new)| old.values != new.values);
        let was = was.map(|(old, _)| old.values.clone());
        let (statement, [before, after]) = (after.or(before)?, valid);
        Some(Self {
            statement: statement.id,
            relation: statement.relation,
            values: statement.values,
            was,
            before,
            after,
        })
    }
}

/// The relations that are declared or `altered`.
fn declarations_of(schema: &Schema, altered: &BTreeSet<&Name>) -> BTreeMap<Name, Declaration> {
    let declared =
        schema.relations.iter().filter(|relation| relation.declared || altered.contains(&relation.name)).cloned();
    declared.map(|it| (it.name.clone(), Declaration { name: it.name, columns: it.columns, key: it.key })).collect()
}

/// The items that differ between two states, by name.
fn revisions<T: PartialEq>([mut before, mut after]: [BTreeMap<Name, T>; 2]) -> Vec<Revision<T>> {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).cloned().collect();
    let both =
        names.into_iter().map(|name| Revision { before: before.remove(&name), after: after.remove(&name), name });
    both.filter(|revision| revision.before != revision.after).collect()
}
