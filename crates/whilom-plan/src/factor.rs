//! Factoring: a linear recursion that hands its free columns up unchanged is a walk from each key.
//!
//! Magic sets would derive the answer of every key that the walk passes, which on a chain is quadratic.

use foldhash::HashMap;

use crate::rule::{pick, terms_of};
use crate::{Atom, Condition, Member, Plan, RelationId, Role, Rule, Target, Task, Term, Timing};

/// For each relation `r` of the stratum there is a member `walk(Key, Bound)`: at these instants, the tuples of `r`
/// with `Bound` answer `Key`.
pub(crate) fn rewrite(plan: &Plan, relation: RelationId, columns: &[usize]) -> Option<Task> {
    let arity = plan.relations[relation].arity;
    let answer_free = others(arity, columns);
    let mut members = vec![Member::new(columns.len(), Vec::new()), Member::new(arity, Vec::new())];
    members.push(Member::new(2 * columns.len(), vec![start(plan.relations[relation].rules().first()?, columns)]));
    // Each relation's walk, and the columns in which it carries the answer's free columns.
    let mut walks: HashMap<RelationId, (usize, Vec<usize>)> =
        [(relation, (2, answer_free.clone()))].into_iter().collect();
    let (mut pending, mut is_recursive) = (vec![relation], false);
    while let Some(id) = pending.pop() {
        let (walk, free) = walks[&id].clone();
        for original in plan.relations[id].rules().iter() {
            let mut rule = original.clone();
            let recursive = take_recursive_atom(plan, id, &mut rule)?;
            let key = terms_of(&Vec::from_iter(columns.iter().map(|_| rule.fresh())));
            let bound = pick(&rule.head, &others(rule.head.len(), &free));
            rule.join_hidden(Target::Member(walk), [&key[..], &bound].concat());
            let carried = pick(&rule.head, &free);
            let Some((input, atom)) = recursive else {
                rule.head = vec![Term::Any; arity];
                columns
                    .iter()
                    .zip(key)
                    .chain(answer_free.iter().zip(carried))
                    .for_each(|(&c, term)| rule.head[c] = term);
                members[Task::ANSWER].rules.push(rule);
                continue;
            };
            let input_free = carried_columns(&rule, &carried, &atom)?;
            rule.head = [key, pick(&atom.terms, &others(atom.terms.len(), &input_free))].concat();
            let (input_walk, known_free) = walks.entry(input).or_insert_with(|| {
                pending.push(input);
                members.push(Member::new(rule.head.len(), Vec::new()));
                (members.len() - 1, input_free.clone())
            });
            if *known_free != input_free || !is_finite_and_safe(&rule) {
                return None;
            }
            members[*input_walk].rules.push(rule);
            is_recursive = true;
        }
    }
    is_recursive.then(|| Task::new(members, columns.to_vec()))
}

pub(crate) fn others(arity: usize, columns: &[usize]) -> Vec<usize> {
    (0..arity).filter(|column| !columns.contains(column)).collect()
}

/// `walk(Key, Key) :- seed(Key)`.
fn start(like: &Rule, columns: &[usize]) -> Rule {
    let key = terms_of(&Vec::from_iter(0..columns.len()));
    let mut rule = Rule { head: key.repeat(2), reach: like.reach, ..Rule::empty(key.len(), &like.place) };
    rule.join_hidden(Target::Member(Task::SEED), key);
    rule
}

/// Removes the rule's recursive atom, if it has one. `None` if the rule is not linear, or moves in time.
fn take_recursive_atom(plan: &Plan, head: RelationId, rule: &mut Rule) -> Option<Option<(RelationId, Atom)>> {
    if rule.role == Role::Demand {
        return None;
    }
    let input_of = |condition: &Condition| plan.recursive_input(head, condition.atom()?.target);
    let mut recursive = rule.body.extract_if(.., |literal| input_of(&literal.condition).is_some());
    match (recursive.next().map(|literal| literal.condition), recursive.next(), rule.shift) {
        (None, _, None) => Some(None),
        (Some(Condition::Join(atom, Timing::Same)), None, None) => {
            Some(Some((plan.recursive_input(head, atom.target)?, atom)))
        }
        _ => None,
    }
}

/// The columns of `atom` that hold the `carried` variables, if those are distinct and the body reads none of them.
pub(crate) fn carried_columns(rule: &Rule, carried: &[Term], atom: &Atom) -> Option<Vec<usize>> {
    let mut is_used = vec![false; rule.variables];
    rule.body.iter().for_each(|literal| literal.condition.each_var(|var| is_used[var] = true));
    let column = |term: &Term| {
        let is_free = !std::mem::replace(&mut is_used[term.var()?], true);
        atom.terms.iter().position(|own| own == term).filter(|_| is_free)
    };
    carried.iter().map(column).collect()
}

/// Whether every literal can run, and the head holds only values that some relation does.
pub(crate) fn is_finite_and_safe(rule: &Rule) -> bool {
    let binds_known_values = |condition: &Condition| match condition {
        Condition::Join(atom, _) => atom.needs.is_empty(),
        _ => !condition.can_fail(),
    };
    let (known, _) = bound_by(rule, binds_known_values);
    rule.head.iter().all(|term| term.is_bound(&known)) && bound_by(rule, |_| true).1 == rule.body.len()
}

/// The variables that the `usable` literals bind, and how many of those can run.
fn bound_by(rule: &Rule, usable: impl Fn(&Condition) -> bool) -> (Vec<bool>, usize) {
    let mut bound = vec![false; rule.variables];
    let mut pending: Vec<&Condition> = rule.body.iter().map(|l| &l.condition).filter(|c| usable(c)).collect();
    let mut ran = 0;
    while let Some(at) = pending.iter().position(|condition| condition.is_ready(&bound)) {
        pending.swap_remove(at).each_var(|var| bound[var] = true);
        ran += 1;
    }
    (bound, ran)
}
