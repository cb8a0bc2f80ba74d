//! What one transaction did to statements, declarations and programs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::json;
use whilom_core::Guard;
use whilom_store::{Change, Statement, View};

use super::reply::{Reply, write_tree};
use super::{Request, Service, refuse};
use crate::inspect::log_entry;
use crate::output::{Json, ToJson, value_to_json};
use crate::{Database, Options, RelationSchema, Result, Schema};

const DEFAULT_LIMIT: usize = 100;

/// Up to this many written statements are counted exactly, which leaves out those that ended as they began.
const FEW: u64 = 10_000;

pub(super) fn changes(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let (reading, guard) = (service.db.reading(&request.options)?, reply.guard);
    let (view, tx) = (reading.view(), reading.view().tx());
    let transaction = view.log(tx..=tx, guard)?.pop();
    let transaction = transaction.ok_or_else(|| refuse("transaction 0 is the empty store: ask for 1 or more"))?;

    let end = request.offset.saturating_add(request.options.limit.unwrap_or(DEFAULT_LIMIT));
    let (mut relations, mut statements, mut total) = (Vec::new(), Vec::new(), 0);
    for name in transaction.relations.iter().filter(|name| ***name != *"sys_program") {
        let wanted = request.offset.saturating_sub(total)..end.saturating_sub(total);
        let (count, page) = page_of(view, name, wanted, guard)?;
        relations.extend((count > 0).then(|| json!({"name": **name, "statements": count})));
        statements.extend(page);
        total += count;
    }

    let mut document = log_entry(transaction)?.to_json();
    let [declarations, programs] = match view.schema_version()? == Some(tx) {
        true => changed_shapes(&service.db, tx)?,
        false => [json!([]), json!([])],
    };
    (document["declarations"], document["programs"]) = (declarations, programs);
    (document["relations"], document["total"]) = (relations.into(), total.into());
    reply.document(&document)?;
    reply.field("statements", |reply| reply.list(write_tree, &statements))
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

impl ToJson for Change {
    fn to_json(&self) -> Json {
        let valid = |version: &Option<Statement>| version.as_ref().map(|version| version.valid.to_json());
        let statement = self.after.as_ref().or(self.before.as_ref());
        statement.map_or(Json::Null, |statement| {
            json!({
                "statement": statement.id,
                "relation": *statement.relation,
                "values": statement.values.iter().map(value_to_json).collect::<Json>(),
                "before": valid(&self.before),
                "after": valid(&self.after),
            })
        })
    }
}

/// The declarations and the programs that differ from those of the transaction before.
fn changed_shapes(db: &Database, tx: u64) -> Result<[Json; 2]> {
    let schemas = [db.schema(&Options::new().as_of(tx - 1))?, db.schema(&Options::new().as_of(tx))?];
    let programs = |schema: &Schema| schema.programs.iter().map(|it| (it.name.to_string(), json!(it.text))).collect();
    let declarations = |schema: &Schema| schema.relations.iter().filter(|it| it.declared).map(declaration).collect();
    Ok([differences(schemas.each_ref().map(declarations)), differences(schemas.each_ref().map(programs))])
}

fn declaration(relation: &RelationSchema) -> (String, Json) {
    let all = relation.to_json();
    (relation.name.to_string(), json!({"name": all["name"], "columns": all["columns"], "key": all["key"]}))
}

fn differences([before, after]: [BTreeMap<String, Json>; 2]) -> Json {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = names.into_iter().filter(|&name| before.get(name) != after.get(name));
    changed.map(|name| json!({"name": name, "before": before.get(name), "after": after.get(name)})).collect()
}
