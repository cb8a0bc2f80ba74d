//! Factoring: derives a linear recursion for some keys by walking from each key.
//!
//! In `path(X, Z) :- edge(X, Y), path(Y, Z)` the free column `Z` is carried up unchanged. So `path(1, Z)` needs only
//! the nodes that 1 reaches, and their edges. Magic sets would derive the answer of each of those nodes too, which on a
//! chain is quadratic.
//!
//! A rule may test the carried column, as with `Z > 5`. Since that column is the same all along a walk, the test can wait
//! for the answer. The walk only has to remember which tests it owes.

use foldhash::HashMap;

use crate::relation::{Relation, recursive_input};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Role, Rule, Term, Timing, first_vars, pick};
use crate::task::{Member, Task, TaskKind};

/// The most rules with tests of a carried column. There may be a walk for each set of them.
const MOST_TESTS: usize = 3;

/// Each relation `r` of the stratum gets a member `walk(Key, Bound)`, which says that the tuples of `r` with the values
/// `Bound` are answers for `Key`. `None` if the recursion does not have this form.
pub(crate) fn rewrite(relations: &[Relation], relation: RelationId, columns: &[usize]) -> Option<Task> {
    let arity = relations[relation].arity;
    let answer_free = others(arity, columns);
    let mut members = vec![Member::new(columns.len(), Vec::new()), Member::new(arity, Vec::new())];
    members.push(Member::new(2 * columns.len(), vec![start(relations[relation].rules().first()?, columns)]));
    // Each test, with the rule that it is from. A set of them is a bit for each.
    let mut tests: Vec<((RelationId, usize), Rule)> = Vec::new();
    // For each relation and set of tests: the walk, and the columns in which it carries the answer's free columns.
    let mut walks: HashMap<(RelationId, u8), (usize, Vec<usize>)> =
        [((relation, 0), (2, answer_free.clone()))].into_iter().collect();
    let (mut pending, mut is_recursive) = (vec![(relation, 0)], false);
    while let Some((id, owed)) = pending.pop() {
        let (walk, free) = walks[&(id, owed)].clone();
        for (at, original) in relations[id].rules().iter().enumerate() {
            let mut rule = original.clone();
            let input_of = |atom: &Atom| recursive_input(relations, id, atom);
            let recursive = take_linear_atom(&mut rule, |atom| input_of(atom).is_some())?;
            let key = rule.fresh_terms(columns.len());
            let bound = pick(&rule.head, &others(rule.head.len(), &free));
            rule.join_hidden(RelationRef::Member(walk), [&key[..], &bound].concat());
            let carried = pick(&rule.head, &free);
            let Some(atom) = recursive else {
                for (_, (_, test)) in tests.iter().enumerate().filter(|(bit, _)| owed >> bit & 1 == 1) {
                    rule.require_hidden(Condition::Join(
                        Atom::new(RelationRef::Member(walk), carried.clone()),
                        Timing::Same,
                    ));
                    rule.inline(rule.body.len() - 1, test);
                }
                rule.head = vec![Term::Any; arity];
                columns
                    .iter()
                    .zip(key)
                    .chain(answer_free.iter().zip(carried))
                    .for_each(|(&c, term)| rule.head[c] = term);
                members[Task::ANSWER].rules.push(rule);
                continue;
            };
            let (input, mut owed) = (input_of(&atom)?, owed);
            let test = take_test(&mut rule, &carried, &atom)?;
            if !test.body.is_empty() {
                let bit = tests.iter().position(|(own, _)| *own == (id, at)).unwrap_or(tests.len());
                match tests.get(bit) {
                    Some((_, known)) if known.head == test.head => {}
                    None if bit < MOST_TESTS => tests.push(((id, at), test)),
                    _ => return None,
                }
                owed |= 1 << bit;
            }
            let input_free = carried_columns(&rule, &carried, &atom)?;
            rule.head = [key, pick(&atom.terms, &others(atom.terms.len(), &input_free))].concat();
            let (input_walk, known_free) = walks.entry((input, owed)).or_insert_with(|| {
                pending.push((input, owed));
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
    is_recursive.then(|| Task::new(members, columns.to_vec(), TaskKind::Walk))
}

/// Takes from a step the literals that depend on the `carried` variables, as a rule with those as its head. `None` if
/// they also depend on where the walk is, or on where `atom` goes on from.
fn take_test(rule: &mut Rule, carried: &[Term], atom: &Atom) -> Option<Rule> {
    let mut test = Rule { head: carried.to_vec(), body: Vec::new(), ..rule.clone() };
    let mut is_tested = vec![false; rule.variables];
    carried.iter().filter_map(|term| term.var()).for_each(|var| is_tested[var] = true);
    while let Some(at) = rule.body.iter().position(|own| own.condition.vars().iter().any(|&var| is_tested[var])) {
        test.body.push_mut(rule.body.remove(at)).condition.bind(&mut is_tested);
    }
    let moves = |term: &Term| !carried.contains(term) && term.var().is_some_and(|var| is_tested[var]);
    let reads_walk = test.atoms().any(|own| own.relation.member().is_some());
    (!reads_walk && !atom.terms.iter().any(moves)).then_some(test)
}

pub(crate) fn others(arity: usize, columns: &[usize]) -> Vec<usize> {
    (0..arity).filter(|column| !columns.contains(column)).collect()
}

/// `walk(Key, Key) :- keys(Key)`.
fn start(like: &Rule, columns: &[usize]) -> Rule {
    let key = first_vars(columns.len());
    let mut rule = Rule { head: key.repeat(2), reach: like.reach, ..Rule::empty(key.len(), &like.place) };
    rule.join_hidden(RelationRef::Member(Task::KEYS), key);
    rule
}

/// Removes the rule's recursive atom, and returns it if there is one. The outer `None` means that the rule is no plain
/// linear one: it has several such atoms, moves in time, or is a demand rule.
pub(crate) fn take_linear_atom(rule: &mut Rule, is_recursive: impl Fn(&Atom) -> bool) -> Option<Option<Atom>> {
    if rule.role == Role::Demand || rule.shift.is_some() {
        return None;
    }
    let mut recursive = rule.body.extract_if(.., |literal| literal.condition.atom().is_some_and(&is_recursive));
    match (recursive.next().map(|literal| literal.condition), recursive.next()) {
        (None, _) => Some(None),
        (Some(Condition::Join(atom, Timing::Same)), None) => Some(Some(atom)),
        _ => None,
    }
}

/// The columns of `atom` that hold the `carried` variables, if those are distinct and the body reads none of them.
pub(crate) fn carried_columns(rule: &Rule, carried: &[Term], atom: &Atom) -> Option<Vec<usize>> {
    let mut is_used = vec![false; rule.variables];
    rule.body.iter().for_each(|literal| literal.condition.bind(&mut is_used));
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
pub(crate) fn bound_by(rule: &Rule, usable: impl Fn(&Condition) -> bool) -> (Vec<bool>, usize) {
    let mut bound = vec![false; rule.variables];
    let mut pending: Vec<&Condition> = rule.body.iter().map(|l| &l.condition).filter(|c| usable(c)).collect();
    let mut ran = 0;
    while let Some(at) = pending.iter().position(|condition| condition.is_ready(&bound)) {
        pending.swap_remove(at).bind(&mut bound);
        ran += 1;
    }
    (bound, ran)
}
