//! Aggregates in heads: what a relation's rules must agree on, what each aggregate takes, and how they may recurse.
//!
//! In `staff(C, count()) :- job(_, C).` the first column is a *key*, and each binding of the body is a *member* of the
//! group with that key.

mod extremes;
mod recursion;
mod totals;
mod trend;

use std::hash::{Hash, Hasher};
use std::ops::RangeFrom;

use whilom_core::{Comparison, Error, ErrorCode, Name, Place, Result, Value};

pub use self::recursion::{Recursion, check};
use crate::checked::{Aggregation, Body, Expr, Formula, Head, Literal, Rule, Var};

/// `count()`, `count(X)`, `sum(E)` or one of their kin. Two are equal wherever they stand.
#[derive(Clone, Debug)]
pub struct HeadAggregate {
    /// Which one.
    pub function: Aggregation,
    /// What it takes of each binding; `None` for `count()`.
    pub value: Option<Expr>,
    /// Its text.
    pub place: Place,
    /// The text of the whole argument that it stands in.
    pub argument: Place,
}

impl PartialEq for HeadAggregate {
    fn eq(&self, other: &Self) -> bool {
        (self.function, &self.value) == (other.function, &other.value)
    }
}

impl Eq for HeadAggregate {}

impl Hash for HeadAggregate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function, &self.value).hash(state);
    }
}

/// Whether two bindings with the same value count as two. They do not for `min`, `max` and `count(X)`.
pub(crate) fn takes_each_binding(function: Aggregation, has_value: bool) -> bool {
    match function {
        Aggregation::Min | Aggregation::Max => false,
        Aggregation::Count => !has_value,
        _ => true,
    }
}

impl HeadAggregate {
    fn counts_values(&self) -> bool {
        self.function == Aggregation::Count && self.value.is_some()
    }

    fn takes_each_binding(&self) -> bool {
        takes_each_binding(self.function, self.value.is_some())
    }
}

impl Expr {
    /// The aggregates in it, from the left.
    pub fn aggregates(&self) -> Vec<&HeadAggregate> {
        match self {
            Self::Aggregate(aggregate) => vec![aggregate],
            Self::Apply(_, arguments) => arguments.iter().flat_map(Self::aggregates).collect(),
            _ => Vec::new(),
        }
    }

    /// Replaces each of the `keys` by the variable of its position, and each aggregate by the next of `results`.
    fn of_row(&self, keys: &[&Self], results: &mut RangeFrom<Var>) -> Result<Self, Var> {
        // A constant stays one, though a key of this head may be the same constant.
        let key = keys.iter().position(|&key| key == self).filter(|_| !variables_of(self).is_empty());
        Ok(match self {
            _ if let Some(key) = key => Self::Var(key),
            Self::Var(var) => return Err(*var),
            Self::Aggregate(_) => Self::Var(results.next().unwrap_or_default()),
            Self::Apply(function, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.of_row(keys, results));
                Self::Apply(*function, arguments.collect::<Result<_, _>>()?)
            }
            other => other.clone(),
        })
    }
}

impl Head {
    /// Its aggregates, from the left.
    pub fn aggregates(&self) -> Vec<&HeadAggregate> {
        self.arguments.iter().flat_map(Expr::aggregates).collect()
    }

    /// The columns that have no aggregate.
    pub fn keys(&self) -> Vec<usize> {
        (0..self.arguments.len()).filter(|&column| self.arguments[column].aggregates().is_empty()).collect()
    }

    /// Its arguments in terms of a group's row, whose variables are the keys and then the results of the aggregates.
    ///
    /// Fails with a variable that stands beside an aggregate, and is no key. A checked head has none.
    pub fn of_row(&self) -> Result<Vec<Expr>, Var> {
        let columns = self.keys();
        let (keys, mut results) = (Vec::from_iter(columns.iter().map(|&at| &self.arguments[at])), columns.len()..);
        let argument = |(column, own): (usize, &Expr)| match columns.binary_search(&column) {
            Ok(key) => Ok(Expr::Var(key)),
            Err(_) => own.of_row(&keys, &mut results),
        };
        self.arguments.iter().enumerate().map(argument).collect()
    }

    /// Whether two heads have the same keys, and compute the same from the same aggregates.
    fn agrees_with(&self, other: &Self) -> bool {
        let kinds = |own: &Self| Vec::from_iter(own.aggregates().iter().map(|a| (a.function, a.value.is_some())));
        kinds(self) == kinds(other) && (self.keys(), self.of_row()) == (other.keys(), other.of_row())
    }

    /// If its only aggregate is a `min` or a `max` that fills a column, that column and the aggregate.
    pub fn extreme(&self) -> Option<(usize, &HeadAggregate)> {
        let column = self.arguments.iter().position(|argument| matches!(argument, Expr::Aggregate(_)))?;
        let [only] = self.aggregates()[..] else { return None };
        matches!(only.function, Aggregation::Min | Aggregation::Max).then_some((column, only))
    }
}

impl Rule {
    /// Its head, if that has an aggregate. Such a rule has no other.
    pub fn aggregating_head(&self) -> Option<&Head> {
        self.heads.first().filter(|head| head.arguments.iter().any(|argument| !argument.aggregates().is_empty()))
    }

    /// Whether its head takes each binding of the body, so that a `_` or a copy there counts.
    pub(crate) fn counts_bindings(&self) -> bool {
        self.heads.iter().flat_map(Head::aggregates).any(HeadAggregate::takes_each_binding)
    }

    /// The rule with one head, which has these arguments and the time of `head`.
    fn offering(&self, head: &Head, arguments: Vec<Expr>) -> Self {
        self.with_head(&Head { relation: head.relation.clone(), arguments, time: head.time.clone() })
    }
}

/// For the rules of a relation that aggregates, rules that conclude the members of its aggregate at position `which`,
/// or with `None` those of a `count()`. A member is its keys, what tells it from the others, and then any value.
pub fn members(rules: &[&Rule], which: Option<usize>) -> Vec<Rule> {
    let parts = |(number, rule): (usize, &&Rule)| {
        let head = &rule.heads[0];
        let aggregate = which.map(|at| head.aggregates()[at]);
        let mut arguments = Vec::from_iter(head.keys().into_iter().map(|column| head.arguments[column].clone()));
        let value = aggregate.and_then(|own| own.value.clone());
        if aggregate.is_none_or(HeadAggregate::takes_each_binding) {
            let is_shown = |var: &Expr| arguments.contains(var) || value.as_ref() == Some(var);
            let others = Vec::from_iter(shared_by(&rule.body).into_iter().map(Expr::Var).filter(|var| !is_shown(var)));
            arguments.extend((rules.len() > 1).then(|| whole(number)).into_iter().chain(others));
        }
        (arguments, value)
    };
    let all = Vec::from_iter(rules.iter().enumerate().map(parts));
    let width = all.iter().map(|(arguments, _)| arguments.len()).max().unwrap_or(0);
    let member = |((mut arguments, value), rule): ((Vec<Expr>, Option<Expr>), &&Rule)| {
        arguments.resize(width, whole(0));
        arguments.extend(value);
        rule.offering(&rule.heads[0], arguments)
    };
    all.into_iter().zip(rules).map(member).collect()
}

/// One goal whose rows are the [`members`] of all those rules, none of whose heads may have a time. A member that a
/// `count(X)` would skip is left out.
pub fn members_goal(rules: &[&Rule], which: Option<usize>) -> Rule {
    let (all, place) = (members(rules, which), &rules[0].place);
    let first = all.iter().map(|rule| rule.variables.len()).max().unwrap_or(0);
    let columns = Vec::from_iter(first..first + all[0].heads[0].arguments.len());
    let is_count = which.is_some_and(|at| rules[0].heads[0].aggregates()[at].counts_values());
    let side = |mut rule: Rule| {
        if is_count {
            leave_out_null(&mut rule);
        }
        let assign = |(&column, value): (&Var, &Expr)| {
            let equal = Formula::Compare(Comparison::Equal, Expr::Var(column), value.clone());
            Literal { needs: variables_of(value), ..Literal::new(equal, place) }
        };
        rule.body.extend(columns.iter().zip(&rule.heads[0].arguments).map(assign));
        rule.body
    };
    let body = match <[Body; 1]>::try_from(Vec::from_iter(all.into_iter().map(side))) {
        Ok([only]) => only,
        Err(sides) => vec![Literal { shares: columns.clone(), ..Literal::new(Formula::Any(sides), place) }],
    };
    let mut goal = Rule::new(&"".into(), columns.iter().copied().map(Expr::Var).collect(), body, place);
    goal.variables.resize(first + columns.len(), "_".into());
    goal
}

/// Has a rule of [`members`] conclude none whose value is `null`, which a `count` would take.
pub fn leave_out_null(member: &mut Rule) {
    let is_present = |value: &Expr| {
        let test = Formula::Compare(Comparison::NotEqual, value.clone(), Expr::Const(Value::Null));
        Literal { needs: variables_of(value), ..Literal::new(test, &member.place) }
    };
    member.body.extend(member.heads[0].arguments.last().map(is_present));
}

fn whole(number: usize) -> Expr {
    Expr::Const((number as u32).into())
}

fn shared_by(body: &[Literal]) -> Vec<Var> {
    let mut vars = Vec::from_iter(body.iter().flat_map(|literal| &literal.shares).copied());
    vars.sort_unstable();
    vars.dedup();
    vars
}

fn variables_of(expr: &Expr) -> Vec<Var> {
    let mut vars = Vec::new();
    expr.for_each_leaf(&mut |leaf| vars.extend(leaf.as_var()));
    vars
}

/// Each head on `relation`, with its rule.
fn clauses<'r>(relation: &'r Name, rules: &[&'r Rule]) -> Vec<(&'r Rule, &'r Head)> {
    let heads = rules.iter().flat_map(|&rule| rule.heads.iter().map(move |head| (rule, head)));
    heads.filter(|(_, head)| head.relation == *relation).collect()
}

/// Fails unless all heads on a relation have the same aggregates in the same columns.
fn check_agreement(relation: &Name, rules: &[&Rule]) -> Result<()> {
    let Some(model) = rules.iter().find_map(|rule| rule.aggregating_head()) else { return Ok(()) };
    // A head of another arity, or with a variable that is no key, has been refused for that.
    let is_sound = |head: &Head| head.arguments.len() == model.arguments.len() && head.of_row().is_ok();
    let agrees = |head: &Head| head.agrees_with(model) || !is_sound(head) || !is_sound(model);
    let Some((rule, _)) = clauses(relation, rules).into_iter().find(|(_, head)| !agrees(head)) else { return Ok(()) };
    let message = format!(
        "another rule gives `{relation}` the {}, and all its rules and facts must agree on that: write the same here, \
         or give this head another name",
        describe(model)
    );
    Err(Error::new(ErrorCode::Ambiguous, message).at(&rule.place))
}

/// As in "aggregate `min(D + Km)` in column 2".
fn describe(head: &Head) -> String {
    let column = |(at, argument): (usize, &Expr)| {
        let text = crate::diagnostics::excerpt(argument.aggregates().first()?.argument.text());
        Some(format!("`{text}` in column {}", at + 1))
    };
    let columns = Vec::from_iter(head.arguments.iter().enumerate().filter_map(column));
    format!("aggregate{} {}", if columns.len() > 1 { "s" } else { "" }, columns.join(" and "))
}

/// The error for a statement of a relation whose rules aggregate. `rule` is one of those.
pub fn stated(rule: &Rule) -> Error {
    let (relation, aggregates) = (&rule.heads[0].relation, describe(&rule.heads[0]));
    let message = format!(
        "a rule gives `{relation}` the {aggregates}, so it can have no stored facts: write such a fact with the \
         aggregate too, beside the rules, or store it in another relation that a rule of `{relation}` reads"
    );
    Error::new(ErrorCode::Ambiguous, message)
}
