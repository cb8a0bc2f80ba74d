//! What a store says of itself: its relations, programs and transactions.

use whilom_core::{Name, Severity, Time, Type};

/// The relations and programs of one state of the store.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelationSchema {
    /// Its name.
    pub name: Name,
    /// Its columns.
    pub columns: Vec<Column>,
    /// The positions of its key's columns, if it has a key.
    pub key: Option<Vec<usize>>,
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    /// Its name, if a declaration or a file's header gave one.
    pub name: Option<Name>,
    /// The type of its values, or `None` if it takes any.
    pub kind: Option<Type>,
}

/// A stored program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramSchema {
    /// Its name.
    pub name: Name,
    /// What stands between its braces.
    pub text: String,
}

/// A stored constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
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

/// One committed transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogEntry {
    /// Its number.
    pub tx: u64,
    /// Its instant.
    pub time: Time,
    /// Whether it was an erasure, after which every earlier state may read differently.
    pub erasure: bool,
    /// How many statements it added.
    pub asserted: u64,
    /// How many statements it took validity from.
    pub retracted: u64,
    /// Its metadata, by key.
    pub meta: Vec<(String, String)>,
    /// The request id that it was given.
    pub request_id: Option<String>,
    /// What it took for `now`, where the clock was over a minute behind its instant.
    pub clock: Option<Time>,
}
