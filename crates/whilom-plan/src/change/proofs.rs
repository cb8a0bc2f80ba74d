//! Checks a tuple of a believed recursion by looking for a proof among the old beliefs.
//!
//! Demand passes on whichever columns are bound, and in a recursion with several recursive atoms that soon asks for
//! everything. The beliefs say which whole tuples a derivation can have used, so only those are asked for:
//!
//! ```text
//! open(X, Z) :- needed(X, Z), not base(X, Z).
//! step(X, Y, Z) :- open(X, Z), p[believed](X, Y), p[believed](Y, Z).
//! needed(X, Y), needed(Y, Z) :- step(X, Y, Z).
//! proved(X, Z) :- needed(X, Z), base(X, Z).
//! proved(X, Z) :- step(X, Y, Z), proved(X, Y), proved(Y, Z).
//! ```
//!
//! What it proves holds after the change. It misses only what rests on a tuple that the change has brought.

use crate::relation::Relation;
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Term, first_vars};
use crate::task::{Member, Task, TaskKind};

/// What the search knows of one relation of the recursion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guide {
    /// Its beliefs before the change.
    pub believed: RelationId,
    /// What its rules conclude that do not read the recursion.
    pub base: RelationId,
}

/// Each relation has these members, in this order.
const NEEDED: usize = 0;
const OPEN: usize = 1;
const PROVED: usize = 2;

/// The task that checks whole tuples of `wanted`, if each relation of its `stratum` has a guide.
pub(super) fn task(relations: &[Relation], stratum: &[RelationId], wanted: RelationId) -> Option<Task> {
    let guides: Vec<Guide> = stratum.iter().map(|&id| relations[id].guide).collect::<Option<_>>()?;
    let (arity, place) = (relations[wanted].arity, &relations[wanted].rules().first()?.place);
    let member = |at: usize, kind: usize| 2 + 3 * at + kind;
    let rule = |head: &[Term], atoms: &[(usize, &[Term])]| {
        let variables = atoms.iter().flat_map(|atom| atom.1).filter_map(|term| Some(term.var()? + 1)).max();
        let mut rule = Rule { head: head.to_vec(), ..Rule::empty(variables.unwrap_or(0), place) };
        atoms.iter().for_each(|&(member, terms)| rule.join_hidden(RelationRef::Member(member), terms.to_vec()));
        rule
    };
    let (own, all) = (stratum.binary_search(&wanted).ok()?, first_vars(arity));
    let answer = rule(&all, &[(member(own, PROVED), &all)]);
    let mut members = vec![Member::new(arity, Vec::new()), Member::new(arity, vec![answer])];
    for (at, (&id, guide)) in stratum.iter().zip(&guides).enumerate() {
        let all = first_vars(relations[id].arity);
        let [mut open, mut proved] = [(); 2].map(|()| rule(&all, &[(member(at, NEEDED), &all)]));
        let has_base = !relations[guide.base].rules().is_empty();
        if has_base {
            open.require_hidden(Condition::Subtract(Atom::new(RelationRef::Plan(guide.base), all.clone())));
            proved.join_hidden(RelationRef::Plan(guide.base), all.clone());
        }
        let needed = Vec::from_iter((at == own).then(|| rule(&all, &[(Task::KEYS, &all)])));
        members.extend(
            [needed, vec![open], Vec::from_iter(has_base.then_some(proved))].map(|rules| Member::new(all.len(), rules)),
        );
    }
    for (at, original) in
        stratum.iter().enumerate().flat_map(|(at, &id)| relations[id].rules().iter().map(move |own| (at, own)))
    {
        let (mut step, mut premises) = (original.clone(), Vec::new());
        for atom in step.body.iter_mut().filter_map(|literal| literal.condition.atom_mut()) {
            let Some(input) = atom.relation.id().and_then(|id| stratum.binary_search(&id).ok()) else { continue };
            atom.relation = RelationRef::Plan(guides[input].believed);
            for term in atom.terms.iter_mut().filter(|term| **term == Term::Any) {
                *term = Term::Var(step.variables);
                step.variables += 1;
            }
            premises.push((input, atom.terms.clone()));
        }
        if premises.is_empty() {
            continue;
        }
        step.join_hidden(RelationRef::Member(member(at, OPEN)), original.head.clone());
        let terms = premises.iter().flat_map(|premise| &premise.1).chain(&original.head);
        let mut variables = Vec::from_iter(terms.filter_map(|term| term.var()));
        variables.sort_unstable();
        variables.dedup();
        step.head = variables.into_iter().map(Term::Var).collect();
        let mut atoms = vec![(members.len(), &step.head[..])];
        for (input, terms) in &premises {
            members[member(*input, NEEDED)].rules.push(rule(terms, &atoms[..1]));
            atoms.push((member(*input, PROVED), terms));
        }
        members[member(at, PROVED)].rules.push(rule(&original.head, &atoms));
        members.push(Member::new(step.head.len(), vec![step]));
    }
    Some(Task::new(members, (0..arity).collect(), TaskKind::Magic))
}
