//! Aggregates in heads: the rows that some rules conclude together, from a model that stands still.

use std::collections::BTreeMap;

use super::arithmetic::{self, Computed, Faults};
use super::instants::Instants;
use super::solve::{Binding, Solution, Solver, merged, stretches};
use super::syntax::{Atom, Expr, Formula, Head};
use super::table::{Rows, unite};
use super::value::{Tuple, Value};
use super::world::conclusion;

impl Expr {
    /// Its function and what that takes, if it is an aggregate.
    pub fn as_aggregate(&self) -> Option<(&str, Option<&Self>)> {
        let Self::Apply(name, arguments) = self else { return None };
        let is_named = matches!(name.as_str(), "count" | "sum" | "mean" | "min" | "max" | "median" | "collect");
        (is_named && arguments.len() < 2).then(|| (name.as_str(), arguments.first()))
    }

    /// The aggregates in it, from the left.
    pub fn aggregates(&self) -> Vec<(&str, Option<&Self>)> {
        match (self.as_aggregate(), self) {
            (Some(own), _) => vec![own],
            (None, Self::Apply(_, arguments)) => arguments.iter().flat_map(Self::aggregates).collect(),
            _ => Vec::new(),
        }
    }

    fn with_results(&self, results: &mut impl Iterator<Item = Value>) -> Self {
        match self {
            _ if self.as_aggregate().is_some() => Self::Const(results.next().expect("a result for each aggregate")),
            Self::Apply(name, all) => {
                Self::Apply(name.clone(), all.iter().map(|own| own.with_results(results)).collect())
            }
            _ => self.clone(),
        }
    }
}

impl Head {
    pub fn aggregates(&self) -> Vec<(&str, Option<&Expr>)> {
        self.atom.arguments.iter().flat_map(Expr::aggregates).collect()
    }

    pub fn with_arguments(&self, arguments: Vec<Expr>) -> Self {
        Self { atom: Atom { arguments, ..self.atom.clone() }, ..self.clone() }
    }

    /// Its keys, and then what each aggregate takes.
    fn of_members(&self) -> Self {
        let keys = self.atom.arguments.iter().filter(|argument| argument.aggregates().is_empty()).cloned();
        let values = self.aggregates().into_iter().map(|own| own.1.cloned().unwrap_or(Expr::Const(Value::whole(1))));
        self.with_arguments(keys.chain(values).collect())
    }
}

fn takes_each_binding((function, value): (&str, Option<&Expr>)) -> bool {
    !matches!((function, value), ("min" | "max" | "count", Some(_)))
}

/// The rows of one relation, from each of its heads with its ordered body.
pub fn conclude(solver: &Solver, clauses: &[(&Head, &Formula)]) -> (Rows, Faults) {
    let (mut members, mut faults) = (Vec::new(), Faults::NONE);
    for &(head, body) in clauses {
        let adds = head.aggregates().into_iter().any(takes_each_binding);
        let (clean, failed) =
            merged(Solver { counting: adds, adding: adds, ..*solver }.solve(body, &Binding::default()));
        let head = if head.aggregates().is_empty() { head.clone() } else { head.of_members() };
        let clean = clean.into_iter().map(|(binding, when)| Solution { binding, when, faults: Faults::NONE });
        for solution in clean.chain(failed) {
            match conclusion(solver, &head, &solution) {
                Ok(member) if !solution.faults.any() => members.push(member),
                failed => faults = faults | solution.faults | failed.err().unwrap_or_default(),
            }
        }
    }
    let (head, mut rows) = (clauses[0].0, Rows::new());
    let mut groups = BTreeMap::<Tuple, Vec<(Tuple, Instants)>>::new();
    for (mut tuple, when) in members {
        let values = tuple.split_off(tuple.len() - head.aggregates().len());
        groups.entry(tuple).or_default().push((values, when));
    }
    for (keys, members) in &groups {
        for (when, present) in stretches(members).into_iter().filter(|stretch| !stretch.1.is_empty()) {
            match row(solver, head, keys, &present) {
                Ok(tuple) => tuple.into_iter().for_each(|tuple| unite(&mut rows, tuple, &when)),
                Err(more) => faults = faults | more,
            }
        }
    }
    (rows, faults)
}

/// The row of a group that has these members. A lone aggregate that has no value gives none.
fn row(solver: &Solver, head: &Head, keys: &Tuple, members: &[&Tuple]) -> Computed<Option<Tuple>> {
    let (mut results, mut faults) = (Vec::new(), Faults::NONE);
    for (at, (function, value)) in head.aggregates().into_iter().enumerate() {
        let mut values = Vec::from_iter(members.iter().map(|member| &member[at]).filter(|own| **own != Value::Null));
        if !takes_each_binding((function, value)) {
            values.sort();
            values.dedup();
        }
        match solver.or_forgive(arithmetic::aggregate(function, &values), Some(Value::whole(1))) {
            Ok(result) => results.push(result),
            Err(more) => faults = faults | more,
        }
    }
    if faults.any() {
        return Err(faults);
    } else if results == [None] {
        return Ok(None);
    }
    let columns = head.atom.arguments.iter().filter(|own| own.aggregates().is_empty());
    let bound = |(column, key): (&Expr, &Value)| match column {
        Expr::Var(var) => Some((*var, key.clone())),
        _ => None,
    };
    let binding = Binding(columns.zip(keys).filter_map(bound).collect());
    let (mut keys, mut results) = (keys.iter().cloned(), results.into_iter().map(|own| own.unwrap_or(Value::Null)));
    let argument = |own: &Expr| match own.aggregates().is_empty() {
        true => Expr::Const(keys.next().expect("a value for each key")),
        false => own.with_results(&mut results),
    };
    solver.values(&Vec::from_iter(head.atom.arguments.iter().map(argument)), &binding).map(Some)
}
