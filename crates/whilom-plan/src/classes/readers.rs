//! Rewrites the rules that read a closure, or another relation of pairs that is made from one.

use whilom_core::Shift;

use super::Rewrite;
use crate::relation::{Definition, Relation, add};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Role, Rule, Term, Timing, terms_of};

/// A rule of more literals than this is not copied into its readers, or layers of rules would grow exponentially.
const MOST_LITERALS: usize = 24;

impl Rewrite {
    /// Gives a relation these rules, rewritten.
    pub(super) fn define(&mut self, id: RelationId, rules: &[Rule], is_recursive: bool) {
        let rewritten = |rule: &Rule| {
            let Some(expanded) = self.expand(rule) else { return rule.clone() };
            // The other form of the rules would list the pairs that this one spares.
            self.relations[id].bulk = None;
            let split = self.split(&expanded, !is_recursive, None);
            if rules.len() == 1 && !is_recursive && rule.is_plain() && !self.relations[id].is_in_selection() {
                self.expanded.insert(id, expanded);
            }
            split
        };
        let rules = rules.iter().map(rewritten).collect();
        self.relations[id].definition = Definition::Rules(rules);
    }

    /// The rule of the atom's relation, if deriving that would pair the members of classes.
    fn view(&self, atom: &Atom) -> Option<&Rule> {
        let rule = self.expanded.get(&atom.relation.id().filter(|_| atom.needs.is_empty())?)?;
        let parts = self.parts(rule);
        let mut in_head = rule.head.iter().filter_map(|term| parts[term.var()?]);
        let first = in_head.next()?;
        (rule.body.len() <= MOST_LITERALS && in_head.any(|part| part != first)).then_some(rule)
    }

    /// The rule, loose, with the body of each view in place of its atom. `None` if it reads no view.
    fn expand(&mut self, rule: &Rule) -> Option<Rule> {
        // `always_…` needs the maximal intervals of its one atom.
        let is_fixed = rule.role == Role::Demand || matches!(rule.shift, Some(Shift::Within(..)));
        if is_fixed || !rule.atoms().any(|atom| self.view(atom).is_some()) {
            return None;
        }
        let mut rule = rule.clone();
        for at in (0..rule.body.len()).rev() {
            match rule.body[at].condition.clone() {
                Condition::Join(atom, Timing::Same) if let Some(view) = self.view(&atom) => rule.inline(at, view),
                Condition::Subtract(atom) if self.view(&atom).is_some() => {
                    rule.body[at].condition = Condition::Subtract(self.tested(atom, &rule, at));
                }
                _ => {}
            }
        }
        self.simplify(&mut rule);
        Some(rule)
    }

    /// An atom that holds when a view's does, and whose relation is derived only for the pairs that are asked about.
    fn tested(&mut self, atom: Atom, outer: &Rule, at: usize) -> Atom {
        let mut vars = Vec::from_iter(atom.terms.iter().filter_map(|term| term.var()));
        vars.sort_unstable();
        vars.dedup();
        let mut rule = Rule { head: terms_of(&vars), ..Rule::empty(outer.variables, &outer.place) };
        rule.join(atom, Timing::Same, &outer.body[at].place);
        let relation = Relation::of_rules(vars.len(), Vec::new()).auxiliary((0..vars.len()).collect());
        let id = add(&mut self.relations, relation);
        self.define(id, &[rule], false);
        Atom { relation: RelationRef::Plan(id), terms: terms_of(&vars), needs: vars }
    }

    /// Uses that a node has one class, and that no path leads from a class back to it through another.
    pub(super) fn simplify(&self, rule: &mut Rule) {
        rule.merge_equal_variables();
        while let Some([a, b]) = self.same_class(rule) {
            rule.require_hidden(Condition::equality(a, b));
            rule.merge_equal_variables();
        }
        for atom in rule.atoms_mut() {
            if let Some(step) = self.step_of(atom).filter(|_| atom.terms[0] == atom.terms[1]) {
                atom.relation = RelationRef::Plan(step);
            }
        }
        for at in (0..rule.body.len()).rev() {
            let own = &rule.body[at].condition;
            if own.plain_join().is_some() && rule.body[..at].iter().any(|earlier| earlier.condition == *own) {
                rule.body.remove(at);
            }
        }
    }

    /// Two variables that must hold the same class.
    fn same_class(&self, rule: &Rule) -> Option<[Term; 2]> {
        let atoms = || rule.body.iter().filter_map(|literal| literal.condition.plain_join());
        let mut pairs = atoms().flat_map(|a| atoms().filter(|b| b.relation == a.relation).map(move |b| (a, b)));
        pairs.find_map(|(a, b)| {
            let ((&own, node), (&other, other_node)) = (a.terms.split_last()?, b.terms.split_last()?);
            let is_same_node = self.is_class(a) && node == other_node;
            let is_mutual = self.step_of(a).is_some() && (node[0], own) == (other, other_node[0]);
            (own != other && (is_same_node || is_mutual)).then_some([own, other])
        })
    }

    pub(super) fn is_class(&self, atom: &Atom) -> bool {
        atom.relation.id().is_some_and(|id| self.classes.contains(&id))
    }

    /// If the atom reads the paths between classes, the relation of their links.
    fn step_of(&self, atom: &Atom) -> Option<RelationId> {
        self.reaches.iter().find(|(reach, _)| atom.relation.id() == Some(*reach)).map(|&(_, step)| step)
    }
}
