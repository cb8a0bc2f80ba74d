//! Pushes the `_`s of an atom into a copy of the rules that it reads, where the whole relation may be quadratic.
//!
//! Under `less(X, Y) :- a(X), a(Y), X < Y`, the atom `less(X, _)` needs one `Y` for each `X`, and not every pair. And
//! `path(_, Y)` needs no pairs either, if the recursion only carries the first column.

use foldhash::HashMap;

use super::{Rewrite, apart, conditions};
use crate::relation::{Definition, Relation, recursive_input};
use crate::rule::{Atom, RelationId, RelationRef, Rule, Term, pick};

/// The most copies in one plan.
const MOST_COPIES: usize = 64;

impl Rewrite {
    pub(super) fn push_projections(&mut self) {
        let (mut copies, mut id) = (HashMap::<_, Option<RelationId>>::default(), 0);
        let has_blank = |atom: &Atom| atom.terms.contains(&Term::Any);
        // The copies are visited too, so that a projection passes down through several layers.
        while id < self.plan.relations.len() && copies.len() < MOST_COPIES {
            let relations = &self.plan.relations;
            let is_derived = |atom: &Atom| atom.relation.id().is_some_and(|own| !relations[own].rules().is_empty());
            if relations[id].rules().iter().flat_map(Rule::atoms).any(|atom| has_blank(atom) && is_derived(atom)) {
                let project = |rewrite: &mut Self, original: &Rule| {
                    let mut rule = original.clone();
                    for atom in rule.atoms_mut().filter(|atom| has_blank(atom)) {
                        let is_lower = |_: &_| recursive_input(&rewrite.plan.relations, id, atom).is_none();
                        let Some(read) = atom.relation.id().filter(is_lower) else { continue };
                        let kept = Vec::from_iter((0..atom.terms.len()).filter(|&at| atom.terms[at] != Term::Any));
                        let copy = || rewrite.projected(read, &kept).map(|copy| rewrite.add_alone(copy));
                        if let Some(copy) = *copies.entry((read, kept.clone())).or_insert_with(copy) {
                            *atom = Atom::new(RelationRef::Plan(copy), pick(&atom.terms, &kept));
                        }
                    }
                    rule.atoms().ne(original.atoms()).then(|| vec![rule])
                };
                let rules = self.map_rules(id, |rule| rule.atoms().any(has_blank), project);
                self.define(id, rules);
            }
            id += 1;
        }
    }

    /// A copy of a relation with only the `kept` columns, if that may spare it most of its rows. The caller must add it
    /// next, since its own rules read it by that id.
    fn projected(&self, id: RelationId, kept: &[usize]) -> Option<Relation> {
        let (relations, own) = (&self.plan.relations, RelationRef::Plan(id));
        let whole = Some(&relations[id]).filter(|whole| whole.needs.is_empty() && !whole.is_in_selection())?;
        let is_quadratic = self.is_recursive(id) || whole.rules().iter().any(|rule| !apart::is_connected(rule));
        if !is_quadratic || !whole.rules().iter().all(Rule::is_plain) {
            return None;
        }
        let mut rules = Vec::new();
        for original in whole.rules() {
            let mut rule = Rule { head: pick(&original.head, kept), ..original.clone() };
            let (joins, vars) = (|| conditions(original).filter_map(|own| own.plain_join()), variables_of(&rule));
            let recursive = original.atoms().filter(|atom| recursive_input(relations, id, atom).is_some()).count();
            if recursive > joins().filter(|atom| atom.relation == own).count() {
                return None;
            }
            let concludes_premise = joins().any(|atom| atom.relation == own && pick(&atom.terms, kept) == rule.head);
            if concludes_premise && !conditions(original).any(|condition| condition.can_fail()) {
                continue;
            }
            for atom in rule.atoms_mut().filter(|atom| atom.relation == own) {
                let is_unused = |term: &Term| *term == Term::Any || vars.iter().filter(|&own| own == term).count() == 1;
                if !(0..whole.arity).all(|column| kept.contains(&column) || is_unused(&atom.terms[column])) {
                    return None;
                }
                *atom = Atom::new(RelationRef::Plan(relations.len()), pick(&atom.terms, kept));
            }
            rules.push(rule);
        }
        let definition = Definition::Rules((!rules.is_empty()).then_some(rules)?);
        Some(Relation { name: None, arity: kept.len(), definition, connects: None, ..whole.clone() })
    }
}

/// Each occurrence of a variable, in the head too.
fn variables_of(rule: &Rule) -> Vec<Term> {
    let in_body = conditions(rule).flat_map(|condition| condition.vars()).map(Term::Var);
    in_body.chain(rule.head.iter().copied().filter(|term| term.var().is_some())).collect()
}
