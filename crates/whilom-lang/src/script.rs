//! A text that has passed the static checks: its writes, goals and rules.

use std::sync::Arc;

use whilom_core::{Name, Place, Warning};

use crate::checked::{Expr, Rule};
use crate::{Column, Facts, Goal, Parameters, Program, Relation, RuleSet, Timing};

/// A checked script or query.
#[derive(Clone, Debug)]
pub struct Script {
    /// To apply in order. A query has none.
    pub writes: Vec<Write>,
    /// To answer after the writes. A query has exactly one.
    pub goals: Vec<Goal>,
    /// The stored programs after the writes.
    pub stored: RuleSet,
    /// What the goals see: `stored` with the text's local rules, and in `run` its local constraints.
    pub rules: RuleSet,
    /// In `run`, the language that it names outside any program.
    pub language: Option<whilom_text::Language>,
    /// What the caller must bind.
    pub parameters: Parameters,
    /// The transaction that each `as of` came to.
    pub moments: Vec<(Expr, u64)>,
    /// In the text's order.
    pub warnings: Vec<Warning>,
}

/// One step of a transaction.
#[derive(Clone, Debug)]
pub enum Write {
    /// `relation …`. Those of a program come as writes of their own, just before it.
    Declare(Relation, Place),
    /// A run of asserted facts that hold only constants.
    Facts(Facts),
    /// Any other asserted fact.
    Assert(Assertion),
    /// `retract pattern`.
    Retract(Pattern),
    /// `retract #42`.
    RetractStatement {
        /// A constant or a parameter.
        id: Expr,
        /// The instants to take.
        timing: Timing,
        /// The whole statement.
        place: Place,
    },
    /// `assert head :- Body` or `retract head :- Body`.
    Derive(Derivation),
    /// `program NAME { … }`.
    Define(Arc<Program>),
    /// `drop program NAME`, of a program that exists.
    Drop(Name, Place),
    /// `alter relation NAME …` or `drop relation NAME`.
    Alter(Name, Alteration, Place),
    /// `replace #42 with fact`. No variable occurs in it.
    Replace {
        /// A constant or a parameter.
        id: Expr,
        /// The fact's relation.
        relation: Name,
        /// The fact's values.
        arguments: Vec<Expr>,
        /// The whole statement.
        place: Place,
    },
    /// `merge A into B`. No variable occurs in it.
    Merge(Expr, Expr, Place),
}

/// A change to a relation and to all its live statements. A `T` gives a value, and has no variable.
#[derive(Clone, Debug)]
pub enum Alteration<T = Expr> {
    /// `add COLUMN = VALUE`: a last column, and what the statements get there. With no value they get `null`.
    AddColumn(Column, Option<T>),
    /// `drop COLUMN`.
    DropColumn(Name),
    /// `rename to NAME`.
    Rename(Name),
    /// `drop relation`.
    Drop,
}

/// An asserted fact with a parameter, `now`, a computed value or `as S`.
#[derive(Clone, Debug)]
pub struct Assertion {
    /// Where it goes.
    pub relation: Name,
    /// No variable occurs in them.
    pub arguments: Vec<Expr>,
    /// Its validity.
    pub timing: Timing,
    /// For `as S`: the parameter to bind to the statement's id, which later writes read. It is spelled `#S`, so it
    /// is none of the caller's.
    pub binds: Option<Name>,
    /// The whole fact.
    pub place: Place,
}

/// The statements that a `retract` or an `erase` is about.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Their relation.
    pub relation: Name,
    /// One for each column.
    pub columns: Vec<Match>,
    /// The instants to take.
    pub timing: Timing,
    /// The whole statement.
    pub place: Place,
}

/// What a [`Pattern`] asks of one column.
#[derive(Clone, Debug)]
pub enum Match {
    /// Nothing.
    Any,
    /// That it equal the column at this earlier position.
    SameAs(usize),
    /// That it equal this, in which no variable occurs.
    Value(Expr),
}

/// A write of whatever a body finds.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// Whether it is a `retract`.
    pub retracts: bool,
    /// All are evaluated before any is written.
    pub heads: Vec<DerivedHead>,
    /// The stored programs at this point of the script.
    pub rules: RuleSet,
}

/// One head of a [`Derivation`].
#[derive(Clone, Debug)]
pub struct DerivedHead {
    /// For each column of the relation, whether the head gives it; false is a retraction's `_`.
    pub given: Vec<bool>,
    /// Its one head names the relation, and has the given columns and the time.
    pub goal: Rule,
}
