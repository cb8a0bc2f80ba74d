//! Finds the columns that may hold `null`.
//!
//! A join leaves out `null`, which takes a filter. Most data has none, and there the plan should have no filter either.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Comparison, Function, Name};
use whilom_lang::checked::{Aggregation, Atom, AtomTime, Expr, Formula, Literal, Rule, Var};
use whilom_lang::reach;

use super::Rulebook;

/// For each relation in which `null` may occur, the columns where.
#[derive(Default)]
pub(super) struct NullColumns(HashMap<Name, Vec<usize>>);

/// The columns in which a relation's stored rows or its rules may give `null`.
pub fn null_columns(relation: &Name, rulebook: &dyn Rulebook) -> Vec<usize> {
    let mut sources = Vec::new();
    let names = reach([relation], [], |name| sources.push_mut(rulebook.rules(name)).clone(), |_, _| true);
    NullColumns::find(names.iter(), &names, &sources, rulebook).0.remove(relation).unwrap_or_default()
}

impl NullColumns {
    /// `read` are all the relations that are read, and `sources` has the rules of each of `names`.
    pub fn find<'n>(
        read: impl Iterator<Item = &'n Name>,
        names: &[Name],
        sources: &[Vec<Arc<Rule>>],
        rulebook: &dyn Rulebook,
    ) -> Self {
        let stored = read.map(|name| (name.clone(), rulebook.null_columns(name)));
        let (mut found, mut has_grown) = (Self(stored.filter(|(_, columns)| !columns.is_empty()).collect()), true);
        while std::mem::take(&mut has_grown) {
            // A relation tends to come before those that it reads.
            for (name, rule) in
                names.iter().zip(sources).rev().flat_map(|(name, own)| own.iter().map(move |r| (name, r)))
            {
                let mut present = vec![false; rule.variables.len()];
                found.mark(&rule.body, &mut present);
                let heads = rule.heads.iter().filter(|head| head.relation == *name);
                for (column, argument) in heads.flat_map(|head| head.arguments.iter().enumerate()) {
                    if !is_present(argument, &present) && !found.has(name, column) {
                        found.0.entry(name.clone()).or_default().push(column);
                        has_grown = true;
                    }
                }
            }
        }
        found
    }

    /// Whether an expression may be `null` where a rule's body holds.
    pub fn may_be_null(&self, rule: &Rule, expr: &Expr) -> bool {
        let mut present = vec![false; rule.variables.len()];
        self.mark(&rule.body, &mut present);
        !is_present(expr, &present)
    }

    fn has(&self, relation: &str, column: usize) -> bool {
        self.0.get(relation).is_some_and(|columns| columns.contains(&column))
    }

    /// The variables that the atoms of `body` join, and that could be `null` if nothing filtered them.
    pub fn to_filter<'b>(&self, body: &'b [Literal]) -> Vec<(Var, &'b Literal)> {
        let atom = |literal: &'b Literal| {
            if let Formula::Atom(atom) = &literal.formula { Some((atom, literal)) } else { None }
        };
        let atoms = body.iter().filter_map(atom);
        let joined = atoms.clone().flat_map(|(atom, literal)| atom.joined.iter().map(move |&var| (var, literal)));
        let mut doubtful = Vec::from_iter(
            joined.filter(|(var, _)| !atoms.clone().any(|(atom, _)| self.never_null(atom).any(|own| own == *var))),
        );
        doubtful.sort_by_key(|&(var, _)| var);
        doubtful.dedup_by_key(|&mut (var, _)| var);
        doubtful
    }

    /// The variables that an atom binds to something other than `null`, with no filter.
    fn never_null(&self, atom: &Atom) -> impl Iterator<Item = Var> {
        let columns = atom.arguments.iter().chain(&atom.statement).enumerate();
        let ends = if let AtomTime::Episode(from, to) = atom.time { [from, to] } else { [None; 2] };
        let plain = columns.filter(|(column, _)| !self.has(&atom.relation, *column));
        plain.filter_map(|(_, argument)| argument.as_ref()?.as_var()).chain(ends.into_iter().flatten())
    }

    /// Marks the variables that are surely not `null` once `body` holds.
    fn mark(&self, body: &[Literal], present: &mut Vec<bool>) {
        for Literal { formula, .. } in body {
            let vars: Vec<Var> = match formula {
                Formula::Atom(atom) => self.never_null(atom).chain(atom.joined.iter().copied()).collect(),
                Formula::Compare(Comparison::Equal, left, right) => {
                    let sides = [(left, right), (right, left)].into_iter();
                    sides.filter_map(|(own, other)| own.as_var().filter(|_| is_present(other, present))).collect()
                }
                Formula::Between(.., each) | Formula::Every { each, .. } => each.as_var().into_iter().collect(),
                Formula::Member { each, index, .. } => [each, index].into_iter().filter_map(Expr::as_var).collect(),
                Formula::Aggregate { result, .. } => vec![*result],
                Formula::Any(branches) => {
                    let mut each = vec![present.clone(); branches.len()];
                    branches.iter().zip(&mut each).for_each(|(branch, own)| self.mark(branch, own));
                    (0..present.len()).filter(|&var| each.iter().all(|own| own[var])).collect()
                }
                Formula::Ever(inner)
                | Formula::Sometime(_, _, inner)
                | Formula::Throughout(_, _, inner)
                | Formula::Bridge { trigger: inner, .. } => {
                    self.mark(inner, present);
                    continue;
                }
                Formula::Compare(..) | Formula::Test(..) | Formula::Not(_) => continue,
            };
            vars.into_iter().for_each(|var| present[var] = true);
        }
    }
}

/// Whether an expression is surely not `null`, where the `present` variables are not.
fn is_present(expr: &Expr, present: &[bool]) -> bool {
    match expr {
        Expr::Var(var) => present[*var],
        Expr::Const(value) => !value.is_null(),
        Expr::Now | Expr::Apply(Function::List, _) => true,
        Expr::Param(_) | Expr::Any | Expr::Apply(Function::StrExtract | Function::Foreign(_), _) => false,
        Expr::Aggregate(own) if matches!(own.function, Aggregation::Count | Aggregation::Sum) => true,
        Expr::Aggregate(own) => own.value.iter().all(|value| is_present(value, present)),
        Expr::Apply(Function::Coalesce, arguments) => arguments.iter().any(|argument| is_present(argument, present)),
        Expr::Apply(_, arguments) => arguments.iter().all(|argument| is_present(argument, present)),
    }
}
