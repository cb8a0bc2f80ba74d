//! Splits a rule at its classes, so that no order of its joins can pair their members before it must.
//!
//! In `q(X) :- a(X), class(X, C), reach(C, D), class(Y, D), b(Y)`, the literals about `Y` are a *side*. They become a
//! relation of their own, `side(D) :- class(Y, D), b(Y)`, which has one row for each class. So do those about `X`.

use whilom_core::Comparison;

use super::Rewrite;
use crate::demand::factor::bound_by;
use crate::relation::{Definition, Reduction, Relation, add};
use crate::rule::{Atom, Condition, Expr, RelationRef, Rule, Term, Timing, Var, terms_of};

/// Literals that have a class atom among them, and meet the rest of their rule only in classes and tests.
pub(super) struct Side {
    /// Positions in the body.
    pub literals: Vec<usize>,
    /// Its variables that hold a class, or a key of one.
    pub labels: Vec<Var>,
    /// Its other variables that the head or another literal uses.
    pub members: Vec<Var>,
}

impl Side {
    /// The other literals that use a member.
    pub fn tests<'r>(&self, rule: &'r Rule) -> Vec<&'r Condition> {
        let outside = (0..rule.body.len()).filter(|at| !self.literals.contains(at)).map(|at| &rule.body[at].condition);
        outside.filter(|condition| condition.vars().iter().any(|var| self.members.contains(var))).collect()
    }

    /// How many of its members are among `terms`.
    pub fn members_in(&self, terms: &[Term]) -> usize {
        self.members.iter().filter(|&&var| terms.contains(&Term::Var(var))).count()
    }
}

/// The parts that a condition's variables are in.
pub(super) fn parts_of(condition: &Condition, parts: &[Option<usize>]) -> Vec<usize> {
    let mut own = Vec::from_iter(condition.vars().into_iter().filter_map(|var| parts[var]));
    own.sort_unstable();
    own.dedup();
    own
}

/// The rule without the literals at these positions.
pub(super) fn without(rule: &Rule, literals: &[usize]) -> Rule {
    let kept = (0..rule.body.len()).filter(|at| !literals.contains(at));
    Rule { body: kept.map(|at| rule.body[at].clone()).collect(), ..rule.clone() }
}

/// Whether the body can run with no value from outside, and binds the head.
pub(super) fn is_safe(rule: &Rule) -> bool {
    let (bound, ran) = bound_by(rule, |_| true);
    ran == rule.body.len() && rule.head.iter().all(|term| term.is_bound(&bound))
}

impl Rewrite {
    pub(super) fn class_atoms<'r>(&self, rule: &'r Rule) -> Vec<&'r Atom> {
        rule.body.iter().filter_map(|literal| literal.condition.plain_join()).filter(|a| self.is_class(a)).collect()
    }

    /// For each variable, a number that is the same for those that literals other than tests tie together. A label has
    /// none, and ties nothing.
    pub(super) fn parts(&self, rule: &Rule) -> Vec<Option<usize>> {
        let mut parts = Vec::from_iter((0..rule.variables).map(Some));
        for atom in self.class_atoms(rule) {
            let labels = atom.terms.iter().enumerate().filter(|&(column, _)| column + 2 != atom.terms.len());
            labels.filter_map(|(_, term)| term.var()).for_each(|var| parts[var] = None);
        }
        let ties = |condition: &&Condition| match condition {
            Condition::Compare(how, ..) => *how == Comparison::Equal,
            Condition::Test(..) => false,
            other => !self.rules_out_one(other),
        };
        for condition in rule.body.iter().map(|literal| &literal.condition).filter(ties) {
            let own = parts_of(condition, &parts);
            parts.iter_mut().flatten().filter(|part| own.contains(part)).for_each(|part| *part = own[0]);
        }
        parts
    }

    /// Whether a condition is false only where two terms are equal.
    pub(super) fn rules_out_one(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Subtract(atom) => atom.relation.id().is_some_and(|id| self.holes.contains(&id)),
            _ => condition.compares(Comparison::NotEqual).is_some(),
        }
    }

    pub(super) fn sides(&self, rule: &Rule) -> Vec<Side> {
        let parts = self.parts(rule);
        let part_of_node = |atom: &Atom| parts[atom.terms[atom.terms.len() - 2].var()?];
        let mut wanted = Vec::from_iter(self.class_atoms(rule).into_iter().filter_map(part_of_node));
        wanted.sort_unstable();
        wanted.dedup();
        let side = |part: usize| {
            let (literals, outside): (Vec<usize>, Vec<usize>) =
                (0..rule.body.len()).partition(|&at| parts_of(&rule.body[at].condition, &parts) == [part]);
            let vars_of = |all: &[usize]| Vec::from_iter(all.iter().flat_map(|&at| rule.body[at].condition.vars()));
            let (own, others) = (vars_of(&literals), vars_of(&outside));
            let labels = (0..rule.variables).filter(|var| parts[*var].is_none() && own.contains(var)).collect();
            let is_used = |var: &Var| others.contains(var) || rule.head.contains(&Term::Var(*var));
            let members = (0..rule.variables).filter(|var| parts[*var] == Some(part) && is_used(var)).collect();
            is_safe(&Rule { head: Vec::new(), ..without(rule, &outside) }).then_some(Side { literals, labels, members })
        };
        wanted.into_iter().filter_map(side).collect()
    }

    /// Adds the relation of a side, and returns an atom that reads it: the labels, then the members.
    pub(super) fn detach(&mut self, rule: &Rule, side: &Side) -> Atom {
        let head = terms_of(&[&side.labels[..], &side.members].concat());
        // A key that the rule fixes is fixed here too.
        let fixes_label = |&at: &usize| match rule.body[at].condition.compares(Comparison::Equal) {
            Some([Term::Var(var), Term::Constant(_)] | [Term::Constant(_), Term::Var(var)]) => {
                side.labels.contains(&var)
            }
            _ => false,
        };
        let literals = side.literals.iter().copied().chain((0..rule.body.len()).filter(fixes_label));
        let body = literals.map(|at| rule.body[at].clone()).collect();
        let own = Rule { head: head.clone(), body, ..Rule::empty(rule.variables, &rule.place) }.tightened();
        Atom::new(RelationRef::Plan(add(&mut self.relations, Relation::of_rules(head.len(), vec![own]))), head)
    }

    /// The rule in the core form, reading a relation for each side. If it `may_trim`, a side of which only a few
    /// members can matter keeps just those. Of the variable `extreme`, only the least or the greatest value is wanted.
    pub(super) fn split(&mut self, rule: &Rule, may_trim: bool, extreme: Option<Var>) -> Rule {
        let (mut top, mut moved) = (rule.clone(), Vec::new());
        for side in self.sides(rule) {
            let is_trimmed = may_trim && self.needs_only_extremes(rule, &side, extreme);
            if !is_trimmed && [1, rule.body.len()].contains(&side.literals.len()) {
                continue;
            }
            let mut atom = self.detach(rule, &side);
            if let Some(input) = atom.relation.id().filter(|_| is_trimmed) {
                let extremes = Relation::new(atom.terms.len(), Definition::Reduction(Reduction::Extremes, input));
                atom.relation = RelationRef::Plan(add(&mut self.relations, extremes));
            }
            top.require(Condition::Join(atom, Timing::Same), &rule.body[side.literals[0]].place);
            moved.extend(side.literals);
        }
        without(&top, &moved).tightened()
    }

    /// If any member of a class passes one comparison, or fails on it, then one of its extremes does.
    fn needs_only_extremes(&self, rule: &Rule, side: &Side, extreme: Option<Var>) -> bool {
        let &[member] = &side.members[..] else { return false };
        let in_head = rule.head.iter().filter(|&&term| term == Term::Var(member)).count();
        let is_extreme = extreme == Some(member) && in_head == 1;
        match side.tests(rule)[..] {
            [] => is_extreme,
            [test] if self.rules_out_one(test) => is_extreme || in_head == 0,
            [Condition::Compare(_, Expr::Term(_), Expr::Term(_))] => in_head == 0,
            _ => false,
        }
    }
}
