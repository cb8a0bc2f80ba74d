//! Goals, constraints and stored programs.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use whilom_core::{Name, Place, Severity};

use crate::Order;
use crate::checked::Rule;
use crate::named::ColumnUses;

/// `?- Body.`
#[derive(Clone, Debug)]
pub struct Goal {
    /// The names of the answer's columns.
    pub columns: Vec<Name>,
    /// Its one head lists the columns, and then any that its order adds.
    pub rule: Rule,
    /// Its `order by` and `limit`, if it has either.
    pub order: Option<Order>,
}

/// Rules that are stored under one name.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its name.
    pub name: Name,
    /// What to store, and to give back to [`RuleSet::load`](crate::RuleSet::load): all that stands between the braces.
    pub body: Place,
    /// Its rules and facts.
    pub rules: Vec<Arc<Rule>>,
    /// Its constraints.
    pub constraints: Vec<Arc<Constraint>>,
    /// The relations that it materializes.
    pub materialized: Vec<(Name, Place)>,
    /// What it says about searching.
    pub search: crate::SearchSettings,
    /// The relations that it declares, each with its number of columns.
    pub declared: Vec<(Name, usize, Place)>,
    pub(crate) columns: ColumnUses,
}

impl Program {
    /// Whether it names a column, so that its rules follow the relation's columns and not only its own text.
    pub fn names_columns(&self) -> bool {
        !self.columns.named.is_empty()
    }
}

/// Something that must never hold. Two are equal if their names, severities and rules are.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// Unique among the stored programs.
    pub name: Name,
    /// Whether it refuses commits.
    pub severity: Severity,
    /// The names of a violation's columns.
    pub columns: Vec<Name>,
    /// All of it, free of comments and layout.
    pub text: String,
    /// Its one head lists the columns, and its body holds exactly at the violations.
    pub rule: Rule,
}

impl Constraint {
    /// Whether it says what `other` does. One that names columns has another rule once their relation has other columns.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other || (&self.name, self.severity, &self.text) == (&other.name, other.severity, &other.text)
    }
}

impl PartialEq for Constraint {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.severity, &self.rule) == (&other.name, other.severity, &other.rule)
    }
}

impl Eq for Constraint {}

impl Hash for Constraint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
