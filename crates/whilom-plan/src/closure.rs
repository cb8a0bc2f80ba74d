//! Makes a transitive rule linear, so that it can be partitioned, and a bound goal costs no more than its answer.

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::Comparison;
use whilom_lang::checked;

use crate::inline::branches;
use crate::lower::{Rulebook, lower};
use crate::relation::{Definition, Relation, add};
use crate::rule::{Atom, Literal, RelationId, RelationRef, Rule, Term};

/// Where `p(X, Z) :- p(X, Y), p(Y, Z)` is a rule, `p` is the closure of the union `base` of its other rules:
/// `p(X, Y) :- base(X, Y)` and `p(X, Z) :- p(X, Y), base(Y, Z)`.
///
/// If `p(X, Y) :- p(Y, X)` stayed among those, `base` would hold every pair, and the closure would be cubic. But the
/// closure of symmetric links is symmetric, so that rule need only turn the links. The same goes for a rule such as
/// `p(X, X) :- p(X, _)`.
pub(crate) fn make_linear(relations: &mut Vec<Relation>) {
    for id in 0..relations.len() {
        if relations[id].is_auxiliary || relations[id].is_in_selection() || reads(relations, id, id) < 2 {
            continue;
        }
        let rules = branches(relations, id, |union| reads(relations, union, id) > 0);
        let mut rules = rules.unwrap_or_else(|| relations[id].rules().to_vec());
        let Some((mut step, link)) = take_transitive(&mut rules, id) else { continue };
        let mirrors = Vec::from_iter(rules.extract_if(.., |rule| kind(rule, id, link.ends) == Link::Mirror));
        let loops = Vec::from_iter(rules.extract_if(.., |rule| kind(rule, id, link.ends) == Link::Loop));
        let (arity, place) = (relations[id].arity, step.place.clone());
        let mut base = add(relations, Relation::of_rules(arity, rules.into_iter().map(Rule::tightened).collect()));
        let is_open = |literal: &Literal| {
            !matches!(literal.condition.compares(Comparison::NotEqual), Some([_, Term::Constant(_)]))
        };
        relations[base].connects = Some(link.ends).filter(|_| !mirrors.is_empty() && step.body.iter().all(is_open));
        for mut layer in [mirrors, loops].into_iter().filter(|layer| !layer.is_empty()) {
            layer.iter_mut().flat_map(Rule::atoms_mut).for_each(|atom| atom.relation = RelationRef::Plan(base));
            layer.insert(0, Rule::copy(base, arity, &place));
            base = add(relations, Relation::of_rules(arity, layer));
        }
        if let Some(atom) = step.body[link.second].condition.atom_mut() {
            atom.relation = RelationRef::Plan(base);
        }
        relations[id].definition = Definition::Rules(vec![Rule::copy(base, arity, &place), step]);
    }
}

/// How many atoms read `read`, in the rules of `id` and in the formulas inside them.
fn reads(relations: &[Relation], id: RelationId, read: RelationId) -> usize {
    let (mut pending, mut met, mut count) = (vec![id], HashSet::default(), 0);
    while let Some(reader) = pending.pop() {
        count += relations[reader].inputs().filter(|&input| input == read).count();
        pending.extend(relations[reader].inputs().filter(|&input| relations[input].is_auxiliary && met.insert(input)));
    }
    count
}

/// What a rule does to the pairs of its own relation. Any further columns are the same variable throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// `p(X, Z) :- p(X, Y), p(Y, Z)`, perhaps with `X != Z`. It has the position of `p(Y, Z)` in the body.
    Transitive(usize),
    /// `p(X, Y) :- p(Y, X)`.
    Mirror,
    /// `p(X, X) :- p(X, _)` or `p(Y, Y) :- p(_, Y)`.
    Loop,
    /// None of those.
    Other,
}

/// What each of a relation's rules is, if one is transitive. Each rule has one head.
pub fn links_of(rules: &[&checked::Rule]) -> Option<Vec<Link>> {
    struct NoRules;
    impl Rulebook for NoRules {
        fn rules(&self, _: &str) -> Vec<Arc<checked::Rule>> {
            Vec::new()
        }

        fn is_stored(&self, _: &str) -> bool {
            true
        }

        fn has_copies(&self, _: &str) -> bool {
            false
        }

        fn null_columns(&self, _: &str) -> Vec<usize> {
            Vec::new()
        }
    }
    let lowered = |rule: &&checked::Rule| {
        let (relations, ..) = lower(rule, &NoRules);
        let own = relations.iter().position(|relation| relation.name.as_ref() == Some(&rule.heads[0].relation))?;
        let core = relations.last()?.rules()[0].clone();
        // Positions in the two bodies agree if each literal became one.
        (core.body.len() == rule.body.len()).then_some((core, own))
    };
    let lowered = Vec::from_iter(rules.iter().map(lowered));
    let ends = lowered.iter().flatten().find_map(|(rule, own)| transitive(rule, *own))?.ends;
    Some(lowered.iter().map(|each| each.as_ref().map_or(Link::Other, |(rule, own)| kind(rule, *own, ends))).collect())
}

/// What a rule is, where the pairs are in the columns `ends`.
pub(crate) fn kind(rule: &Rule, id: RelationId, ends @ [from, to]: [usize; 2]) -> Link {
    if let Some(link) = transitive(rule, id).filter(|link| link.ends == ends) {
        return Link::Transitive(link.second);
    }
    let mut body = rule.body.iter().filter(|literal| !literal.condition.tells_apart(rule.head[from], rule.head[to]));
    let (Some(atom), None) = (body.next().and_then(|literal| own_atom(literal, id)), body.next()) else {
        return Link::Other;
    };
    let (head, read) = (&rule.head, &atom.terms);
    let is_carried = |column: usize| ends.contains(&column) || (head[column] == read[column]);
    if !rule.is_plain() || !(0..head.len()).all(is_carried) {
        Link::Other
    } else if [head[from], head[to]] == [read[to], read[from]] {
        Link::Mirror
    } else if head[from] == head[to] && [read[from], read[to]].contains(&head[from]) && rule.body.len() == 1 {
        Link::Loop
    } else {
        Link::Other
    }
}

/// A plain join with the relation `id` that selects nothing: it has no constant, and no variable twice.
pub(crate) fn own_atom(literal: &Literal, id: RelationId) -> Option<&Atom> {
    let atom = literal.condition.plain_join().filter(|atom| atom.relation.id() == Some(id))?;
    let is_free = |(at, term): (usize, &Term)| match term {
        Term::Var(_) => !atom.terms[..at].contains(term),
        other => *other == Term::Any,
    };
    atom.terms.iter().enumerate().all(is_free).then_some(atom)
}

struct Transitive {
    /// The columns of `X` and `Z` in the head.
    ends: [usize; 2],
    /// The position of `p(Y, Z)` in the body.
    second: usize,
}

/// Removes a transitive rule. In a symmetric relation, its atoms may be written either way round.
fn take_transitive(rules: &mut Vec<Rule>, id: RelationId) -> Option<(Rule, Transitive)> {
    let turned = |rule: &Rule, atoms: [bool; 2]| {
        let (ends, mut rule) = (moving_columns(rule, id)?, rule.clone());
        for (atom, _) in rule.atoms_mut().zip(atoms).filter(|(atom, turns)| *turns && atom.relation.id() == Some(id)) {
            rules.iter().find(|other| kind(other, id, ends) == Link::Mirror)?;
            atom.terms.swap(ends[0], ends[1]);
        }
        transitive(&rule, id).map(|link| (rule, link))
    };
    let ways = [[false, false], [false, true], [true, false]];
    let found =
        |(at, rule)| ways.into_iter().find_map(|atoms| turned(rule, atoms)).map(|(rule, link)| (at, rule, link));
    let (at, rule, link) = rules.iter().enumerate().find_map(found)?;
    rules.remove(at);
    Some((rule, link))
}

/// The columns in which the atoms that read `id` differ from the head, if there are two.
fn moving_columns(rule: &Rule, id: RelationId) -> Option<[usize; 2]> {
    let moves = |&column: &usize| {
        rule.atoms().any(|atom| atom.relation.id() == Some(id) && atom.terms[column] != rule.head[column])
    };
    Vec::from_iter((0..rule.head.len()).filter(moves)).try_into().ok()
}

fn transitive(rule: &Rule, id: RelationId) -> Option<Transitive> {
    let (head, ends @ [from, to]) = (&rule.head, moving_columns(rule, id)?);
    // A test that a link's middle or a further column is not some constant, such as `null`, holds of every step alike.
    // And a path between two nodes that differ need not come back to its start.
    let is_harmless = |literal: &Literal| match literal.condition.compares(Comparison::NotEqual) {
        Some([tested, Term::Constant(_)]) => ![head[from], head[to]].contains(&tested),
        _ => literal.condition.tells_apart(head[from], head[to]),
    };
    let others = rule.body.iter().enumerate().filter(|(_, literal)| !is_harmless(literal));
    let links: Vec<_> = others.map(|(at, literal)| Some((at, &own_atom(literal, id)?.terms))).collect::<Option<_>>()?;
    let &[a, b] = &links[..] else { return None };
    let chains = |[(_, first), (_, second)]: &[(usize, &Vec<Term>); 2]| {
        (first[from], first[to], second[to]) == (head[from], second[from], head[to])
            && first[to] != Term::Any
            && head[from] != head[to]
    };
    let [_, (second, _)] = [[b, a], [a, b]].into_iter().find(chains).filter(|_| rule.is_plain())?;
    Some(Transitive { ends, second })
}
