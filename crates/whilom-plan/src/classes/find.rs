//! Finds the linear recursions that follow the links of a graph.

use super::{Closure, Shape};
use crate::closure::{Link, kind, own_atom};
use crate::demand::factor::{is_finite_and_safe, others};
use crate::inline::branches;
use crate::plan::Plan;
use crate::relation::{Definition, Reduction, Relation, add, recursive_input};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Term, pick};

impl Plan {
    /// Adds the links and the classes of each closure. Nothing reads them until the engine asks.
    ///
    /// The rules of the links keep the sites of those that they are copied from. So a failure in one is judged by the
    /// rules as written, which may never come to that link.
    pub(crate) fn with_closures(self) -> Self {
        let only_named = |stratum: &Vec<RelationId>| {
            let mut named = stratum.iter().copied().filter(|&id| !self.relations[id].is_auxiliary);
            named.next().filter(|_| named.next().is_none())
        };
        let found = self.strata.iter().filter_map(only_named).filter_map(|id| recognise(&self.relations, id));
        let (mut closures, links): (Vec<Closure>, Vec<Vec<Rule>>) = found.unzip();
        if closures.is_empty() {
            return self;
        }
        let Self { mut relations, goal, constants, parameters, plain, .. } = self;
        for (at, (closure, links)) in closures.iter_mut().zip(links).enumerate() {
            let (arity, reach) = (closure.keys.len() + 2, relations[closure.relation].reach);
            closure.links = add(&mut relations, Relation::of_rules(arity, links));
            let classes = Relation::new(arity, Definition::Reduction(Reduction::Classes, closure.links));
            closure.classes = add(&mut relations, Relation { reach, ..classes });
            if let Definition::Rules(rules) = &mut relations[closure.relation].definition {
                rules.iter_mut().for_each(|rule| rule.closure = Some(at));
            }
        }
        let mut plan = Self::assemble(relations, goal, constants, parameters);
        (plan.closures, plan.plain) = (closures, plain);
        plan
    }

    /// The relations without those that [`Plan::with_closures`] added.
    pub(crate) fn as_written(&self) -> &[Relation] {
        &self.relations[..self.closures.first().map_or(self.relations.len(), |first| first.links)]
    }
}

/// A recursive rule that moves one column along a link, and carries the others.
struct Step {
    /// The rule without its recursive atom.
    rule: Rule,
    /// What that atom has in the moving column.
    old: Term,
    moving: usize,
    /// The carried columns that the link depends on.
    keys: Vec<usize>,
    /// Whether it had `X != Z`, where `Z` moves and `X` is carried.
    is_guarded: bool,
}

impl Step {
    fn new(mut rule: Rule, id: RelationId) -> Option<Self> {
        let (at, read) = rule.body.iter().enumerate().find_map(|(at, own)| Some((at, own_atom(own, id)?.clone())))?;
        rule.body.remove(at);
        let head = rule.head.clone();
        let [moving] = Vec::from_iter((0..head.len()).filter(|&column| head[column] != read.terms[column]))[..] else {
            return None;
        };
        let carried = others(head.len(), &[moving]);
        let guard = |condition: &Condition| carried.iter().find(|&&c| condition.tells_apart(head[c], head[moving]));
        let guarded = Vec::from_iter(rule.body.iter().filter_map(|literal| guard(&literal.condition)));
        rule.body.retain(|literal| guard(&literal.condition).is_none());
        let used = Vec::from_iter(rule.body.iter().flat_map(|literal| literal.condition.vars()).map(Term::Var));
        let keys = Vec::from_iter(carried.iter().copied().filter(|&column| used.contains(&head[column])));
        let fits = rule.is_plain() && keys.len() < carried.len() && !guarded.iter().any(|c| keys.contains(c));
        let step = Self { rule, old: read.terms[moving], moving, keys, is_guarded: !guarded.is_empty() };
        (fits && is_finite_and_safe(&step.link(true))).then_some(step)
    }

    /// The rule that concludes its links, in the direction in which the column moves or against it.
    fn link(&self, is_forward: bool) -> Rule {
        let (old, new) = (self.old, self.rule.head[self.moving]);
        let ends = if is_forward { vec![old, new] } else { vec![new, old] };
        Rule { head: [pick(&self.rule.head, &self.keys), ends].concat(), ..self.rule.clone() }
    }
}

/// The closure that a relation is, and the rules of its links.
fn recognise(relations: &[Relation], id: RelationId) -> Option<(Closure, Vec<Rule>)> {
    let recursive = |rule: &Rule| rule.atoms().filter_map(|atom| recursive_input(relations, id, atom)).count();
    if relations[id].arity < 2
        || relations[id].is_in_selection()
        || relations[id].rules().iter().all(|rule| recursive(rule) == 0)
    {
        return None;
    }
    let (mut base, mut steps, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for rule in branches(relations, id, |_| true)? {
        match recursive(&rule) {
            0 => base.push(rule),
            1 if let Some(step) = Step::new(rule.clone(), id) => steps.push(step),
            1 => rest.push(rule),
            _ => return None,
        }
    }
    let Step { ref keys, moving, is_guarded, .. } = *steps.first().filter(|_| !base.is_empty())?;
    if steps.iter().any(|step| (&step.keys, step.is_guarded) != (keys, is_guarded)) {
        return None;
    }
    let (shape, links) = match paths(relations, id, &mut base, &steps, &rest) {
        Some(found) => found,
        None if is_guarded || !rest.is_empty() || steps.iter().any(|step| step.moving != moving) => return None,
        None => {
            // A loop gives a class to a node at which a walk starts, even if no link has it.
            let starts = base.iter().map(|rule| as_link(rule, keys, [moving; 2]));
            (Shape::Walk { moving }, steps.iter().map(|step| step.link(true)).chain(starts).collect())
        }
    };
    let base = base.into_iter().map(Rule::tightened).collect();
    let closure = Closure { relation: id, links: 0, classes: 0, keys: keys.clone(), shape, base };
    Some((closure, links.into_iter().map(Rule::tightened).collect()))
}

/// The shape and the links, if the base rules conclude only loops and either all of the steps' links or none. The
/// `rest` may only make more loops, whose rules then join the base.
fn paths(
    relations: &[Relation],
    id: RelationId,
    base: &mut Vec<Rule>,
    steps: &[Step],
    rest: &[Rule],
) -> Option<(Shape, Vec<Rule>)> {
    let Step { ref keys, moving, is_guarded, .. } = steps[0];
    let ends @ [from, to] = others(relations[id].arity, keys).try_into().ok()?;
    let form = |link: Rule| form(relations, link, is_guarded);
    let is_loop = |rule: &&Rule| rule.head[from] == rule.head[to];
    let firsts = Vec::from_iter(base.iter().filter(|rule| !is_loop(rule)).map(|rule| as_link(rule, keys, ends)));
    let links_at = |end| steps.iter().filter(move |step| step.moving == end).map(|step| step.link(step.moving == to));
    let (mut links, mut start) = (Vec::new(), None);
    if firsts.is_empty() && rest.is_empty() && steps.iter().all(|step| step.moving == moving) {
        (links, start) = (links_at(moving).collect(), Some(from + to - moving));
    } else {
        let firsts = Vec::from_iter(firsts.into_iter().map(form));
        let are_same = |end| {
            let own = Vec::from_iter(links_at(end).map(form));
            own.is_empty() || own.iter().all(|link| firsts.contains(link)) && firsts.iter().all(|l| own.contains(l))
        };
        if !ends.into_iter().all(are_same) || rest.iter().any(|rule| kind(rule, id, ends) != Link::Loop) {
            return None;
        }
    }
    let mut loops = Vec::new();
    for rule in rest {
        let end = if rule.atoms().any(|atom| atom.terms[from] == rule.head[from]) { from } else { to };
        for mut rule in base.iter().cloned() {
            (rule.head[from], rule.head[to]) = (rule.head[end], rule.head[end]);
            loops.push(rule);
        }
    }
    base.extend(loops);
    links.extend(base.iter().map(|rule| as_link(rule, keys, ends)));
    Some((Shape::Paths { ends, start, is_guarded }, links))
}

fn as_link(rule: &Rule, keys: &[usize], ends: [usize; 2]) -> Rule {
    Rule { head: pick(&rule.head, &[keys, &ends].concat()), ..rule.clone() }
}

/// What is equal for two rules that conclude the same links. Under a guard, loops make no difference.
fn form(relations: &[Relation], mut link: Rule, is_guarded: bool) -> (Vec<Term>, Vec<Condition>, bool) {
    if let ([.., from, to], true) = (&link.head[..], is_guarded) {
        link.body.retain(|literal| !literal.condition.tells_apart(*from, *to));
    }
    link.merge_equal_variables();
    let whole = |atom: &Atom| Some(relations[atom.relation.id()?].narrowing.as_ref()?.whole);
    link.atoms_mut().for_each(|atom| atom.relation = whole(atom).map_or(atom.relation, RelationRef::Plan));
    let is_plain = link.is_plain();
    (link.head, link.body.into_iter().map(|literal| literal.condition).collect(), is_plain)
}
