//! What a store says of itself: its relations, programs and transactions.

use serde::Serialize;
use whilom_core::json::{as_object, is_default};
use whilom_core::{Name, Severity, Time, Type};

/// The relations and programs of one state of the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Schema {
    /// The transaction that was read.
    pub tx: u64,
    /// By name, without the `sys_` relations.
    pub relations: Vec<RelationSchema>,
    /// By name.
    pub programs: Vec<ProgramSchema>,
    /// By name.
    pub constraints: Vec<ConstraintSchema>,
}

/// A relation that is declared, stored or derived.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Relation"))]
#[non_exhaustive]
pub struct RelationSchema {
    /// Its name.
    pub name: Name,
    /// Its columns.
    pub columns: Vec<Column>,
    /// The names of its key's columns, if it has a key.
    pub key: Option<Vec<Name>>,
    /// Whether a `relation` declaration describes it.
    pub declared: bool,
    /// How many live statements it has.
    pub statements: u64,
    /// How many stored rules and program facts conclude it.
    pub rules: usize,
    /// Whether a program asks to `materialize` it.
    pub materialized: bool,
    /// How many beliefs the latest state keeps of it, one for each maximal interval of each tuple.
    pub beliefs: Option<u64>,
}

/// One column of a relation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Column {
    /// Its name, if a declaration or a file's header gave one.
    pub name: Option<Name>,
    /// The type of its values, or `None` if it takes any.
    #[serde(rename = "type")]
    pub kind: Option<Type>,
    /// Whether it was declared with a `?`. A column with no declared type takes `null` without one.
    #[serde(skip_serializing_if = "is_default")]
    pub nullable: bool,
}

impl From<&whilom_store::Column> for Column {
    fn from(column: &whilom_store::Column) -> Self {
        Self { name: column.name.clone(), kind: column.kind, nullable: column.nullable }
    }
}

/// A stored program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProgramSchema {
    /// Its name.
    pub name: Name,
    /// What stands between its braces.
    pub text: String,
}

/// A stored constraint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConstraintSchema {
    /// Its name.
    pub name: Name,
    /// Whether it refuses commits.
    pub severity: Severity,
    /// The program that holds it.
    pub program: Name,
    /// Its text.
    pub text: String,
}

/// Where a store stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "StoreStatus"))]
#[non_exhaustive]
pub struct Status {
    /// The transaction that was read.
    pub tx: u64,
    /// Its instant, unless the store is empty.
    pub time: Option<Time>,
    /// What `now` is in a read.
    pub now: Time,
    /// The last transaction that was an erasure, or 0. When it changes, so may every earlier state.
    pub last_erasure: u64,
}

/// One committed transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LogEntry {
    /// Its number.
    pub tx: u64,
    /// Its instant.
    pub time: Time,
    /// Whether it was an erasure, after which every earlier state may read differently.
    #[serde(skip_serializing_if = "is_default")]
    pub erasure: bool,
    /// How many statements it added.
    pub asserted: u64,
    /// How many statements it took validity from.
    pub retracted: u64,
    /// How many statements it rewrote under their own ids.
    #[serde(skip_serializing_if = "is_default")]
    pub rewritten: u64,
    /// Its metadata, by key.
    #[serde(serialize_with = "as_object")]
    #[cfg_attr(feature = "schema", schemars(with = "std::collections::BTreeMap<String, String>"))]
    pub meta: Vec<(String, String)>,
    /// The request id that it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// What the clock read, if not its instant: later under `tx_time`, and earlier if the clock was behind the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Time>,
}
