//! A scenario's graph: made by its `CREATE`s, and stored through the mapping.

use std::collections::{BTreeMap, BTreeSet};

use open_cypher::ast::{
    ClauseKind, Expr, ExprKind, LabelExpression, LabelExpressionKind, PathFactorKind, Pattern, QueryKind,
    RelationshipDirection, StatementKind,
};
use whilom::{Database, Options, Records, Transaction, Type, Value};

pub type Properties = BTreeMap<String, Value>;
/// A relation's columns and rows.
type Table<'g> = (Vec<&'g str>, Vec<Vec<Value>>);
/// Why a graph cannot be made or stored.
type Result<T> = std::result::Result<T, String>;

/// A node is a value of the type `node`, which has its position.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<(BTreeSet<String>, Properties)>,
    relationships: Vec<(String, [Value; 2], Properties)>,
}

fn id(position: usize) -> Value {
    Value::Node((position as u128).to_be_bytes())
}

fn names(labels: Option<&LabelExpression>) -> BTreeSet<String> {
    match labels.map(|labels| &labels.kind) {
        Some(LabelExpressionKind::Name(name)) => [name.kind.text.clone()].into(),
        Some(LabelExpressionKind::And(parts)) => parts.iter().flat_map(|part| names(Some(part))).collect(),
        _ => BTreeSet::new(),
    }
}

impl Graph {
    /// A node's labels and properties.
    pub fn node(&self, node: &Value) -> Option<&(BTreeSet<String>, Properties)> {
        if let Value::Node(bytes) = node { self.nodes.get(u128::from_be_bytes(*bytes) as usize) } else { None }
    }

    /// Runs a set-up. Whilom answers its clauses that only read, about the graph so far.
    pub fn create(&mut self, text: &str) -> Result<()> {
        let parsed = open_cypher::parse(text).map_err(|errors| errors.render(text))?;
        let StatementKind::Query(statement) = &parsed.program.statements[0].kind else { return Err(text.into()) };
        let QueryKind::Regular(query) = &statement.query.kind else { return Err(text.into()) };
        let (mut rows, mut reads) = (vec![Properties::new()], String::new());
        for clause in &query.head.kind.clauses {
            let ClauseKind::Create(create) = &clause.kind else {
                reads.extend([clause.span.text(text).unwrap_or_default(), " "]);
                continue;
            };
            if !reads.is_empty() {
                rows = ask(&self.store()?, &rows, &format!("{} RETURN *", std::mem::take(&mut reads)))?;
            }
            rows.iter_mut().try_for_each(|row| self.create_pattern(&create.pattern, text, row))?;
        }
        if reads.is_empty() { Ok(()) } else { Err(format!("its set-up ends in {reads}")) }
    }

    fn create_pattern(&mut self, pattern: &Pattern, text: &str, row: &mut Properties) -> Result<()> {
        for part in &pattern.parts {
            let (mut last, mut link) = (Value::Null, None);
            for factor in &part.kind.path.kind.factors {
                let PathFactorKind::Node(node) = &factor.kind else {
                    link = if let PathFactorKind::Relationship(own) = &factor.kind { Some(own) } else { None };
                    continue;
                };
                let name = node.variable.as_ref().map(|name| name.kind.text.clone());
                let mut here = name.as_ref().and_then(|name| row.get(name)).cloned();
                if here.is_none() {
                    let properties = self.properties(node.properties.as_deref(), text, row)?;
                    self.nodes.push((names(node.labels.as_ref()), properties));
                    here = Some(id(self.nodes.len() - 1));
                }
                let here = Value::from(here);
                row.extend(name.map(|name| (name, here.clone())));
                if let Some(link) = link.take() {
                    let ends = if link.direction.kind == RelationshipDirection::Left {
                        [here.clone(), last]
                    } else {
                        [last, here.clone()]
                    };
                    let properties = self.properties(link.properties.as_deref(), text, row)?;
                    self.relationships.push((String::from_iter(names(link.labels.as_ref())), ends, properties));
                }
                last = here;
            }
        }
        Ok(())
    }

    fn properties(&self, map: Option<&Expr>, text: &str, row: &Properties) -> Result<Properties> {
        let mut properties = Properties::new();
        for entry in if let Some(ExprKind::Map(entries)) = map.map(|map| &map.kind) { &entries[..] } else { &[] } {
            let value = self.evaluate(entry.value.span.text(text).unwrap_or_default(), row)?;
            properties.extend((!value.is_null()).then(|| (entry.key.kind.text.clone(), value)));
        }
        Ok(properties)
    }

    pub fn evaluate(&self, expression: &str, row: &Properties) -> Result<Value> {
        let mentioned = row.iter().filter(|(name, _)| expression.contains(&***name));
        let row = Properties::from_iter(mentioned.map(|(name, value)| (name.clone(), value.clone())));
        let database = if row.is_empty() { Database::memory() } else { self.store()? };
        Ok(ask(&database, &[row], &format!("RETURN {expression} AS value"))?[0]["value"].clone())
    }

    /// `node` lists the nodes. Each label, key of a node's property and type is a relation, so none may share a name.
    pub fn store(&self) -> Result<Database> {
        let mut tables: BTreeMap<(&str, &str), Table> = BTreeMap::new();
        tables.insert(("node", "list"), (vec!["_node"], (0..self.nodes.len()).map(|node| vec![id(node)]).collect()));
        for (node, (labels, properties)) in self.nodes.iter().enumerate() {
            for label in labels {
                tables.entry((label, "label")).or_insert((vec!["_node"], Vec::new())).1.push(vec![id(node)]);
            }
            for (key, value) in properties {
                tables
                    .entry((key, "key"))
                    .or_insert((vec!["_node", "value"], Vec::new()))
                    .1
                    .push(vec![id(node), value.clone()]);
            }
        }
        for (name, ends, properties) in &self.relationships {
            let (columns, rows) = tables.entry((name, "type")).or_insert_with(|| {
                let keys = self.relationships.iter().filter(|other| other.0 == *name).flat_map(|other| other.2.keys());
                (
                    ["_from", "_to"].into_iter().chain(BTreeSet::from_iter(keys.map(String::as_str))).collect(),
                    Vec::new(),
                )
            });
            rows.push(
                ends.iter()
                    .cloned()
                    .chain(columns[2..].iter().map(|key| properties.get(*key).cloned().into()))
                    .collect(),
            );
        }
        let (database, mut names) = (Database::memory(), BTreeSet::new());
        for ((name, _), (columns, rows)) in tables {
            if !names.insert(name) {
                return Err(format!("`{name}` would name two relations"));
            }
            store_table(&database, name, &columns, &rows).map_err(|error| error.message.clone())?;
        }
        Ok(database)
    }
}

/// A column whose name starts with `_` holds nodes. Any other has a type if all its values do.
fn store_table(database: &Database, name: &str, columns: &[&str], rows: &[Vec<Value>]) -> whilom::Result<()> {
    let names = Vec::from_iter(
        columns.iter().map(|column| column.strip_prefix('_').map_or(column.to_string(), |end| format!("{end}_id"))),
    );
    let kind = |at: usize| {
        let kinds = BTreeSet::from_iter(rows.iter().map(|row| row[at].kind()));
        if columns[at].starts_with('_') {
            Some(Type::Node)
        } else {
            kinds.first().copied().filter(|_| kinds.len() == 1)
        }
    };
    let mut declaration = Transaction::new();
    declaration.declare(name, &Vec::from_iter(names.iter().enumerate().map(|(at, name)| (&**name, kind(at)))), None);
    database.commit(&declaration)?;
    let mut records = Records::named(names);
    for row in rows {
        row.iter().enumerate().try_for_each(|(at, value)| records.push(at, value))?;
    }
    if rows.is_empty() { Ok(()) } else { database.load(name, records).map(drop) }
}

/// The rows that some clauses make of others.
fn ask(database: &Database, rows: &[Properties], clauses: &str) -> Result<Vec<Properties>> {
    let names = rows.first().into_iter().flat_map(Properties::keys);
    let names = Vec::from_iter(names.enumerate().map(|(at, name)| format!("row[{at}] AS `{name}`")));
    let start =
        if names.is_empty() { String::new() } else { format!("UNWIND $rows AS row WITH {} ", names.join(", ")) };
    let run = || {
        let rows = rows.iter().map(|row| Value::list(row.values().cloned())).collect::<whilom::Result<Vec<_>>>()?;
        let answer =
            whilom_cypher::query(database, &(start + clauses), &Options::new().param("rows", Value::list(rows)?))?;
        Ok(answer
            .rows()
            .map(|row| answer.columns.iter().map(ToString::to_string).zip(row.values()).collect())
            .collect())
    };
    run().map_err(|error: whilom::Error| error.message.clone())
}
