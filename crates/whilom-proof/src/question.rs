//! What the caller gives the search.

use whilom_core::{Guard, Interval, Place, Result, Time, Validity, Value};
use whilom_engine::{Source, Tuning};
use whilom_lang::{Environment, RuleSet};

use crate::proof::{Fact, Statement};

/// A fact to explain. The caller has evaluated it as a query, which raises any error that the rules have.
pub struct Question<'a> {
    /// The fact.
    pub fact: Fact,
    /// Its text, which also stands for the rules that the search makes up.
    pub place: &'a Place,
    /// The transaction that is read.
    pub tx: u64,
    /// The instant that was asked about, if it was one.
    pub at: Option<Time>,
    /// The instants that were asked about.
    pub asked: Interval,
    /// Those of them at which the fact holds.
    pub valid: Validity,
    /// The rules, stored and local.
    pub rules: &'a RuleSet,
    /// The values of parameters and of `now`.
    pub environment: Environment<'a>,
    /// How many of an aggregate's bindings to show.
    pub most_members: usize,
    /// The limit that the query had on rounds in which one tuple grows.
    pub max_growth: u32,
    /// The call's other limits.
    pub guard: &'a Guard,
    /// The engine's thresholds.
    pub tuning: &'static Tuning,
}

/// The state of the store that a proof is about.
pub trait Store: Source {
    /// Whether it may hold rows of `relation`.
    fn has(&self, relation: &str) -> bool;
    /// The columns in which those may have `null`.
    fn null_columns(&self, relation: &str) -> Vec<usize>;
    /// Whether any of those may be a copy of another.
    fn has_copies(&self, relation: &str) -> bool;

    /// The live statements of a fact, in order of id.
    fn statements(&self, fact: &Fact) -> Result<Vec<Statement>>;
    /// The id and validity of those of them that have this copy number.
    fn copies(&self, fact: &Fact, copy: &Value) -> Result<Vec<(u64, Validity)>>;
}
