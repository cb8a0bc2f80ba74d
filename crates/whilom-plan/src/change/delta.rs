//! Delta rules: each rule once for each atom that may have changed, starting from that atom's deltas.

use whilom_core::{Comparison, Place, Shift};

use super::{Rewrite, Sign};
use crate::relation::{Constant, Definition, Relation, add};
use crate::rule::{Atom, Condition, Expr, RelationId, RelationRef, Role, Rule, Term, Timing, bound_columns, pick};

/// A rule that yields at least what a relation gained, or at least what it lost. Its readers inline its body.
///
/// If `e` gained rows, `p(X) :- e(X, Y), f(Y)` has the delta `p(X) :- e[gained](X, Y), f(Y)`. The head may have
/// [`Term::Any`] in a column of which the delta knows nothing, such as the result of an aggregate.
#[derive(Clone)]
pub(super) struct Delta {
    pub rule: Rule,
    /// Whether every row that it yields is truly in the relation: after the change if gained, before it if lost. It can
    /// then take the relation's place in a join. If not, it only narrows where to look, and the join stays.
    pub is_sound: bool,
    /// Whether it also yields no row of the other state, and so is just what changed.
    pub is_exact: bool,
}

impl Delta {
    pub fn of_relation(id: RelationId, arity: usize, place: &Place) -> Self {
        Self { rule: Rule::copy(id, arity, place), is_sound: true, is_exact: false }
    }

    /// Adds its body to `rule`, under new variables, with its head equal to `terms`.
    pub fn inline(&self, terms: &[Term], rule: &mut Rule) {
        let own = self.rule.renamed(rule.variables);
        rule.variables = own.variables;
        rule.body.extend(own.body);
        for (&term, own) in terms.iter().zip(own.head).filter(|(term, own)| ![**term, *own].contains(&Term::Any)) {
            rule.require_hidden(Condition::Compare(Comparison::Equal, Expr::Term(term), Expr::Term(own)));
        }
    }
}

impl Rewrite<'_> {
    /// The deltas whose rows may make a condition newly true, or newly false.
    pub(super) fn deltas_for(&self, condition: &Condition, sign: Sign) -> impl Iterator<Item = &Delta> {
        let id = condition.atom().and_then(|atom| atom.relation.id());
        let matters = move |&own: &Sign| match condition {
            Condition::Subtract(_) => own != sign,
            // An episode that grows or shrinks has other ends, so one binding goes and another comes.
            Condition::Join(_, Timing::Episode { bridge: None, .. }) => true,
            _ => own == sign,
        };
        id.into_iter()
            .flat_map(move |id| Sign::BOTH.into_iter().filter(matters).flat_map(move |own| self.deltas_of(id, own)))
    }

    /// The delta rules of all of a relation's rules.
    pub(super) fn delta_rules(&mut self, id: RelationId, sign: Sign) -> Vec<Rule> {
        let rules = self.relations[id].rules().to_vec();
        rules.iter().flat_map(|rule| self.differentiate(rule, sign)).collect()
    }

    /// The delta rules of one rule.
    pub(super) fn differentiate(&mut self, original: &Rule, sign: Sign) -> Vec<Rule> {
        let mut rules = Vec::new();
        for (at, literal) in original.body.iter().enumerate() {
            let Some(atom) = literal.condition.atom() else { continue };
            let is_pointwise = !matches!(original.shift, Some(Shift::Within(..)))
                && matches!(literal.condition, Condition::Join(_, Timing::Same) | Condition::Subtract(_));
            for mut delta in Vec::from_iter(self.deltas_for(&literal.condition, sign).cloned()) {
                let mut rule = self.rule_in_state(original, sign);
                if !is_pointwise {
                    delta = self.affected_ever(&delta.rule);
                } else if delta.is_sound && matches!(literal.condition, Condition::Join(..)) {
                    rule.body.remove(at);
                }
                delta
                    .rule
                    .body
                    .iter_mut()
                    .filter(|own| own.place.range.is_empty())
                    .for_each(|own| own.place = literal.place.clone());
                delta.inline(&atom.terms, &mut rule);
                rules.push(rule);
            }
        }
        rules
    }

    /// Whether exact deltas of what a relation reads give exact ones of it. They do if each of its rules copies one
    /// relation, and no two can conclude the same tuple.
    pub(super) fn keeps_exactness(&self, id: RelationId, sign: Sign) -> bool {
        let rules = self.relations[id].rules();
        let copies = |rule: &Rule| match &rule.body[..] {
            [only] if let Some(atom) = only.condition.plain_join() => {
                (rule.shift, rule.role) == (None, Role::Conclude)
                    && atom.terms.iter().all(|term| matches!(term, Term::Constant(_)) || rule.head.contains(term))
                    && self.deltas_for(&only.condition, sign).all(|delta| delta.is_exact)
            }
            _ => false,
        };
        let differ = |a: &Rule, b: &Rule| match (a.head.first(), b.head.first()) {
            (Some(&Term::Constant(a)), Some(&Term::Constant(b))) => {
                matches!((&self.constants[a], &self.constants[b]), (Constant::Value(a), Constant::Value(b)) if a != b)
            }
            _ => false,
        };
        rules.iter().enumerate().all(|(at, rule)| copies(rule) && rules[..at].iter().all(|other| differ(rule, other)))
    }

    /// The rule for the rows of `id` that `other` lacks.
    pub(super) fn without(&self, id: RelationId, other: RelationId) -> Rule {
        let mut rule = Rule::copy(id, self.relations[id].arity, self.place);
        rule.require_hidden(Condition::Subtract(Atom::new(RelationRef::Plan(other), rule.head.clone())));
        rule
    }

    /// Takes the rows of `other` out of a delta, so that nothing follows from them. The delta's own rules still run in
    /// full, and so meet any error that the change brings.
    pub(super) fn leave_out(&mut self, delta: RelationId, other: RelationId) {
        let found = self.relations[delta].clone();
        let found = add(&mut self.relations, found);
        self.relations[delta].definition = Definition::Rules(vec![self.without(found, other)]);
    }

    /// [`Rewrite::affected`] for a reader that a change can affect at other instants than its own.
    pub(super) fn affected_ever(&mut self, original: &Rule) -> Delta {
        self.affected(&Rule { shift: Some(Shift::EVER), ..original.clone() })
    }

    /// A delta that only says where to look. It has those columns of the rule's head that plain joins can reach from a
    /// change, and holds always.
    pub(super) fn affected(&mut self, original: &Rule) -> Delta {
        // The shift keeps a change outside the instants asked for within reach.
        let shift = original.shift.map(|_| Shift::EVER);
        let mut rule = Rule { body: Vec::new(), shift, role: Role::Demand, ..original.clone() };
        let (mut bound, mut pending) = (vec![false; rule.variables], original.body.clone());
        let can_run = |condition: &Condition, bound: &[bool]| match condition {
            Condition::Join(atom, Timing::Same | Timing::Episode { .. }) => {
                let is_change = atom.relation.id().is_some_and(|id| self.relations[id].is_change);
                is_change || (atom.has_bound_variable(bound) && atom.needs.is_empty())
            }
            Condition::Compare(..) => !condition.can_fail() && condition.is_ready(bound),
            _ => false,
        };
        let is_known = |bound: &[bool]| original.head.iter().all(|term| *term == Term::Any || term.is_bound(bound));
        while let Some(at) = pending.iter().position(|literal| can_run(&literal.condition, &bound))
            && (rule.atoms().next().is_none() || !is_known(&bound))
        {
            let mut literal = pending.remove(at);
            if let Condition::Join(_, timing) = &mut literal.condition {
                *timing = Timing::Same;
            }
            literal.condition.bind(&mut bound);
            rule.body.push(literal);
        }
        let known = bound_columns(&original.head, &bound);
        rule.head = pick(&original.head, &known);
        let id = add(&mut self.relations, Relation { is_change: true, ..Relation::of_rules(known.len(), vec![rule]) });
        let mut delta = Delta { is_sound: false, ..Delta::of_relation(id, known.len(), self.place) };
        let term = |column| known.iter().position(|&own| own == column).map_or(Term::Any, Term::Var);
        delta.rule.head = (0..original.head.len()).map(term).collect();
        delta
    }
}
